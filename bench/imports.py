"""How soon, and in how much memory, a large perf.data gives a report."""

import os

from measure import PERF, Whyslow, cost, run
from table import row

SAMPLES = 40000


def record_enough(whyslow: Whyslow) -> int:
    """A short trial tells how many frames it takes."""
    frames, samples = 2, 0
    while samples < SAMPLES:
        frames = int(1.05 * frames * SAMPLES / samples) + 1 if samples else frames
        run(*PERF, "-e", "cpu-clock", "-F", "10000", "--call-graph", "dwarf", "--", "./faces", str(frames))
        run(whyslow.path, "import", "perf.data", "-o", "profile.whyslow")
        samples = whyslow.last_run()["samples"]
    return samples


def measure_imports(whyslow: Whyslow) -> None:
    samples = record_enough(whyslow)
    importing, import_megabytes = min(cost(whyslow.path, "import", "perf.data", "-o", "profile.whyslow") for _ in range(3))
    reporting, report_megabytes = min(cost(whyslow.path, "report") for _ in range(3))
    theirs, their_megabytes = min(cost("perf", "report", "--stdio") for _ in range(2))
    without_inlines, _ = min(cost("perf", "report", "--stdio", "--no-inline") for _ in range(2))
    ours, megabytes = importing + reporting, max(import_megabytes, report_megabytes)
    row(f"Importing and reporting {samples:,} DWARF samples", f"{ours:.2f} s", f"{theirs:.2f} s", "a tenth", 10 * ours <= theirs)
    row("    perf with --no-inline", "", f"{without_inlines:.2f} s")
    row("    memory", f"{megabytes:.0f} MB", f"{their_megabytes:.0f} MB", "under 100 MB", megabytes < 100)
    row("    the file", f"{os.path.getsize('profile.whyslow') / 1e6:.1f} MB", f"{os.path.getsize('perf.data') / 1e6:.0f} MB")
