"""Exports stream: each needs about the memory of a report, however much it writes."""

import os

from measure import Whyslow, cost, run
from table import row

FORMATS = [["folded"], ["pprof"], ["firefox"], ["trace"], ["callgrind"], ["gprof"], ["csv", "--table", "samples"], ["sqlite"]]


def measure_exports(whyslow: Whyslow) -> None:
    run(*whyslow.recorder("-F", "20000"), "./faces", "40")
    report_s, report_megabytes = cost(whyslow.path, "report")
    costs = [cost(whyslow.path, "export", "--format", *words, "-o", words[0]) for words in FORMATS]
    row(f"Peak memory of exports of {whyslow.last_run()['samples']:,} samples (peer: report, {report_s:.2f} s)", "")
    for words, (seconds, megabytes) in zip(FORMATS, costs):
        row(f"    {' '.join(words)}: {os.path.getsize(words[0]) / 1e6:.1f} MB in {seconds:.2f} s", f"{megabytes:.0f} MB",
            f"{report_megabytes:.0f} MB", "within 25%", megabytes <= 1.25 * report_megabytes)
