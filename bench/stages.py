"""What stages cost, and how true their CPU times are."""

import os

from measure import PERF, Whyslow, perf_stacks, run
from table import row


def figures(output: str) -> dict[str, float]:
    return {name: float(value) for name, value in (line.split() for line in output.splitlines())}


def costs(whyslow: Whyslow) -> None:
    alone = figures(run("./marks", "costs"))
    recorded = figures(run(*whyslow.recorder("--stage", "hooked"), "./marks", "costs"))
    extra = recorded["scope"] - recorded["bare_ticks"]
    row("A recorded stage, over two bare clock reads (peer: TickMeter)", f"{extra:.1f} ns",
        f"{alone['meter'] - alone['bare_ticks']:.0f} ns", "6 ns", extra <= 6)
    extra = recorded["tic"] - recorded["bare_clock"]
    row("    tic and toc, over their two", f"{extra:.1f} ns", "", "6 ns", extra <= 6)
    extra = alone["scope"] - alone["empty"]
    row("    a stage that is not recorded", f"{extra:.1f} ns", "", "under 2 ns", extra < 2)
    row("    added to a TickMeter pair", f"{recorded['meter'] - alone['meter']:.0f} ns", "")
    row("    added to a call by --stage", f"{recorded['hooked'] - recorded['unhooked']:.0f} ns", "")


def many_calls(whyslow: Whyslow) -> None:
    run(*whyslow.recorder(), "./marks", "100000000")
    report = whyslow.last_report()
    calls = next(stage["calls"] for stage in report["stages"] if stage["name"] == "scope")
    megabytes = report["run"]["recorder_peak_bytes"] / 1e6
    row("100 million calls: counted", f"{calls:,}", "", "all", calls == 100000000)
    row("    the recorder's memory", f"{megabytes:.0f} MB", "", "under 100 MB", megabytes < 100)
    row("    the capture", f"{os.path.getsize('profile.whyslow') / 1e3:.0f} kB", "")


def worst_share_error(found: dict[str, float], truth: dict[str, float]) -> float:
    return 100 * max(abs(found[name] / sum(found.values()) - truth[name] / sum(truth.values())) for name in truth)


def cpu_shares(whyslow: Whyslow) -> None:
    """perf's share of a stage is that of the stacks which have its name."""
    truth = figures(run(*PERF, "-F", "1000", "--call-graph", "dwarf,32768", "--", "./marks", "pipeline"))
    stacks = perf_stacks()
    theirs = 100 * max(abs(sum(name in stack for stack in stacks) / len(stacks) - seconds / sum(truth.values()))
                       for name, seconds in truth.items())
    ways: dict[str, list[str]] = {"by default": [], "from samples alone": ["--no-agent"], "timer engine": ["--engine", "timer"]}
    for name, options in ways.items():
        truth = figures(run(*whyslow.recorder(*options), "./marks", "pipeline"))
        found = {stage["name"]: stage["cpu_s"] for stage in whyslow.last_report()["stages"] if stage["name"] in truth}
        error = worst_share_error(found, truth)
        row(f"OpenCV stages, worst CPU share: {name}", f"{error:.1f} points", f"{theirs:.0f} points", "2 points", error <= 2)


def measure_stages(whyslow: Whyslow) -> None:
    costs(whyslow)
    many_calls(whyslow)
    cpu_shares(whyslow)
