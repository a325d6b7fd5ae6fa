"""Whether merging, and reporting what was merged, grow in step with the number of captures."""

from measure import Whyslow, cost, run
from table import row

FEW, MANY, DIFFERENT = 32, 256, 8


def measure_merging(whyslow: Whyslow) -> None:
    for number in range(DIFFERENT):
        run(*whyslow.recorder("-o", f"part{number}"), "./faces", "1")
    merging, reporting = {}, {}
    for count in FEW, MANY:
        parts = [f"part{number % DIFFERENT}" for number in range(count)]
        merging[count] = min(cost(whyslow.path, "merge", *parts, "-o", "profile.whyslow") for _ in range(3))
        reporting[count] = min(cost(whyslow.path, "report") for _ in range(3))
    for what, costs in ("Merging", merging), ("Reporting", reporting):
        (few_s, _), (many_s, megabytes) = costs[FEW], costs[MANY]
        growth = many_s / few_s / (MANY / FEW)
        row(f"{what} {MANY} captures of the OpenCV pipeline", f"{many_s:.2f} s")
        row(f"    time for each, over that among {FEW}", f"{growth:.2f}", "", "linear: under 1.3", growth < 1.3)
        row("    memory", f"{megabytes:.0f} MB")
