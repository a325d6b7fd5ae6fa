"""The usual size and ten times that: time and memory should grow no faster than the input."""

import os
from typing import NamedTuple

from measure import Whyslow, Words, cost, run
from table import row


class Cost(NamedTuple):
    samples: int
    capture_bytes: int
    recorder_mb: float
    report_s: float
    report_mb: float


def cost_of(whyslow: Whyslow, options: list[str], words: Words) -> Cost:
    run(*whyslow.recorder(*options), *words)
    facts = whyslow.last_run()
    return Cost(facts["samples"], os.path.getsize("profile.whyslow"), facts["recorder_peak_bytes"] / 1e6,
                *cost(whyslow.path, "report"))


def compare_sizes(name: str, usual: Cost, large: Cost) -> None:
    growth = max(10, large.samples / usual.samples)
    row(f"{name}: samples", f"{large.samples:,}", f"{usual.samples:,}")
    for what, field, unit in (("the capture, bytes", "capture_bytes", ",.0f"),
                              ("the recorder's memory, MB", "recorder_mb", ".0f"),
                              ("the report's time, s", "report_s", ".2f"), ("the report's memory, MB", "report_mb", ".0f")):
        before, after = getattr(usual, field), getattr(large, field)
        row(f"    {what}", format(after, unit), format(before, unit), "in proportion", after <= 1.25 * growth * before)


def measure_scale(whyslow: Whyslow) -> None:
    row("", "ten times", "usual")
    compare_sizes("An hour's worth", *(cost_of(whyslow, ["-F", "20000"], ["./faces", frames]) for frames in ("35", "350")))
    compare_sizes("2,000 busy threads", *(cost_of(whyslow, [], ["./threads", "busy", count, "3"]) for count in ("200", "2000")))
    loop = "for i in $(seq {}); do /bin/true; done"
    compare_sizes("5,000 processes", *(cost_of(whyslow, [], ["sh", "-c", loop.format(count)]) for count in (500, 5000)))
