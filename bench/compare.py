"""How often compare raises a false alarm, and how often it finds a small change, beside hyperfine."""

import json
from pathlib import Path
from typing import Any

from measure import Whyslow, run
from table import row

SOURCE = Path(__file__).resolve().parent / "tunable.c"
SELF_COMPARISONS, SMALL_CHANGES = 100, 10
BRIEF_BUDGET_S = "2"
CHANGED = "slower", "faster"


def ours(whyslow: Whyslow, before: str, after: str, *options: str) -> Any:
    return json.loads(run(whyslow.path, "compare", "--json", *options, "--run", before, "--run", after))


def has_alarm(result: Any) -> bool:
    rows = [result["wall"], result["cpu"], *result["main_thread"], *result["stages"], *result["functions"]]
    return any(each["verdict"] in CHANGED for each in rows + [each["self"] for each in result["functions"]])


def hyperfines_verdict(before: str, after: str, *options: str) -> str:
    """It gives no verdict, but a ratio ± its spread. This takes that as people do: a change, if 1 is outside."""
    run("hyperfine", "--shell=none", "--warmup=1", "--export-json=hyperfine.json", *options, before, after)
    one, other = json.loads(Path("hyperfine.json").read_text())["results"]
    ratio = other["mean"] / one["mean"]
    spread = ratio * ((one["stddev"] / one["mean"]) ** 2 + (other["stddev"] / other["mean"]) ** 2) ** 0.5
    return "unclear" if abs(ratio - 1) <= spread else "slower" if ratio > 1 else "faster"


def steps_for(seconds: float) -> int:
    trial = 20_000_000
    return int(trial * seconds / min(float(run("./tunable", str(trial))) for _ in range(5)))


def measure_false_alarms(whyslow: Whyslow) -> None:
    command = f"./tunable {steps_for(0.04)}"
    results = [ours(whyslow, command, command, "--budget", BRIEF_BUDGET_S) for _ in range(SELF_COMPARISONS)]
    theirs = sum(hyperfines_verdict(command, command, "--runs=10") in CHANGED for _ in range(SELF_COMPARISONS))
    alarms = sum(result["wall"]["verdict"] in CHANGED for result in results)
    row(f"False alarms in {SELF_COMPARISONS} comparisons with itself", str(alarms), str(theirs), "5", alarms <= 5)
    alarms = sum(map(has_alarm, results))
    row("    in any row", str(alarms), "", "5", alarms <= 5)
    alarms = 0
    for _ in range(SELF_COMPARISONS):
        for name in "one", "other":
            run(*whyslow.recorder("-o", name), *command.split())
        alarms += has_alarm(json.loads(run(whyslow.path, "compare", "--json", "one", "other")))
    row("    in any row, from two captures", str(alarms), "", "5", alarms <= 5)


def measure_small_change(whyslow: Whyslow) -> None:
    steps = steps_for(0.5)
    before, after = f"./tunable {steps}", f"./tunable {int(1.03 * steps)}"
    results = [ours(whyslow, before, after) for _ in range(SMALL_CHANGES)]
    found = sum(result["wall"]["verdict"] == "slower" for result in results)
    theirs = sum(hyperfines_verdict(before, after) == "slower" for _ in range(SMALL_CHANGES))
    row(f"3% more work in half a second: found, of {SMALL_CHANGES}", str(found), str(theirs), "9", found >= 9)
    rounds = [result["rounds"] for result in results]
    row("    rounds that it took", f"{min(rounds)} to {max(rounds)}", "10")
    row("    intervals that hold 1.03", str(sum(each["wall"]["low"] <= 1.03 <= each["wall"]["high"] for each in results)))


def measure_compare(whyslow: Whyslow) -> None:
    run("cc", "-O2", "-g", SOURCE, "-o", "tunable")
    measure_false_alarms(whyslow)
    measure_small_change(whyslow)
