"""What each engine and the ledger cost at the default rate, also on programs that are hard on them."""

from statistics import median

from measure import PERF, Whyslow, Words, own_seconds, run
from table import row

ENGINES = "perf", "timer", "pause"


def slowdowns(whyslow: Whyslow, name: str, words: Words, rounds: int, limit: float | None, prefix: Words = ()) -> None:
    recorders: list[Words] = [[], [*PERF, "-F", "1000", "--call-graph", "dwarf", "--"],
                              *(whyslow.recorder("--engine", engine) for engine in ENGINES)]
    times = [[own_seconds(*recorder, *prefix, *words) for recorder in recorders] for _ in range(rounds)]
    perf, *ours = (median(each[index] / each[0] for each in times) - 1 for index in range(1, len(recorders)))
    for engine, extra in zip(ENGINES, ours):
        has_target = limit is not None and engine != "pause"
        row(f"Slowdown: {name}, {engine} engine", f"{extra:+.1%}", f"{perf:+.1%}", f"{limit:.0%}" if has_target else "",
            not has_target or extra <= (limit or 0))


def idle_threads(whyslow: Whyslow) -> None:
    """The difference between two runs leaves out the cost of meeting each thread."""
    for engine in ENGINES:
        costs = []
        for seconds in "2", "8":
            run(*whyslow.recorder("--engine", engine), "./threads", "idle", "1000", seconds)
            costs.append(whyslow.last_run()["recorder_cpu_s"])
        share = (costs[1] - costs[0]) / 6
        row(f"1,000 idle threads, share of a core: {engine} engine", f"{share:.1%}", "", "under 2%", share < 0.02)


def busy_threads(whyslow: Whyslow) -> None:
    for engine in ENGINES:
        run(*whyslow.recorder("--engine", engine), "./threads", "busy", "200", "3")
        lost = whyslow.last_run()["lost_samples"]
        row(f"200 busy threads, samples lost: {engine} engine", str(lost), "", "0", not lost)


def memory_growth(whyslow: Whyslow) -> None:
    peaks = []
    for count in "10000", "60000":
        run(*whyslow.recorder("-F", "10000"), "./threads", "brief", count, "0")
        peaks.append(whyslow.last_run()["recorder_peak_bytes"] / 1e6)
    row(f"The recorder's memory, from {peaks[0]:.0f} MB, in a run 6 times as long", f"{peaks[1]:.0f} MB", "", "no growth",
        peaks[1] < 1.2 * peaks[0] + 2)


def measure_engines(whyslow: Whyslow) -> None:
    slowdowns(whyslow, "arithmetic", ["./arithmetic"], 11, 0.04)
    slowdowns(whyslow, "the OpenCV pipeline", ["./faces", "6"], 9, 0.04)
    slowdowns(whyslow, "200,000 switches a second", ["./threads", "switching", "160000", "0"], 9, 0.1, ["taskset", "-c", "0"])
    slowdowns(whyslow, "threads of 0.3 ms", ["./threads", "brief", "1500", "0"], 5, None)
    idle_threads(whyslow)
    busy_threads(whyslow)
    memory_growth(whyslow)
