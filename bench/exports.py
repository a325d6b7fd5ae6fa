"""Exports stream: each needs about the memory of a report, however much it writes."""

import os
import subprocess
import time

from measure import Whyslow, run
from table import row

FORMATS = [["folded"], ["pprof"], ["firefox"], ["trace"], ["callgrind"], ["gprof"], ["csv", "--table", "samples"], ["sqlite"]]


def peak_and_time(whyslow: Whyslow, *words: str) -> tuple[float, float]:
    """In megabytes and seconds."""
    start = time.monotonic()
    with subprocess.Popen([whyslow.path, *words], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"whyslow {' '.join(words)} failed")
    return usage.ru_maxrss * 1024 / 1e6, time.monotonic() - start


def measure_exports(whyslow: Whyslow) -> None:
    run(*whyslow.recorder("-F", "20000"), "./faces", "40")
    report_megabytes, report_s = peak_and_time(whyslow, "report")
    peaks = [peak_and_time(whyslow, "export", "--format", *words, "-o", words[0]) for words in FORMATS]
    row(f"Peak memory of exports of {whyslow.last_run()['samples']:,} samples (peer: report, {report_s:.2f} s)", "")
    for words, (megabytes, seconds) in zip(FORMATS, peaks):
        row(f"    {' '.join(words)}: {os.path.getsize(words[0]) / 1e6:.1f} MB in {seconds:.2f} s", f"{megabytes:.0f} MB",
            f"{report_megabytes:.0f} MB", "within 25%", megabytes <= 1.25 * report_megabytes)
