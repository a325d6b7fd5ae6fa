"""whyslow-record on each ARM target, under emulation: its memory, and how many stacks are whole."""

import sys
from pathlib import Path

from measure import Whyslow, run
from table import row

PROJECT = Path(__file__).resolve().parent.parent
sys.path.append(str(PROJECT / "tests/live"))
import boards  # noqa: E402


def measure_boards(whyslow: Whyslow) -> None:
    Path("symbols").mkdir()
    for target, triplet in boards.TRIPLETS.items():
        whole = Path("symbols", f"library-{target}")
        run(f"{triplet}-gcc", "-O2", "-static", "-pthread", PROJECT / "bench/library.c", "-o", whole, "-lm")
        run(f"{triplet}-strip", whole, "-o", whole.name)
        recorder = boards.BUILD / target / "whyslow-record"
        command = f"/recorder /{whole.name}"
        outcomes = boards.boot("arm64" if target == "aarch64" else "armhf", {"recorder": recorder, whole.name: Path(whole.name)},
                               {"as root": command, "as a user": f"guest {command}"})
        size = recorder.stat().st_size
        row(f"The recorder for {target}", f"{size / 1e3:.0f} kB", "", "under 1 MB", size < 1e6)
        for outcome in outcomes.values():
            Path("profile.whyslow").write_bytes(outcome.capture)
            report = whyslow.last_report()
            facts = report["run"]
            # An emulator's timer skips ticks when both of the host's cores are busy, which says nothing of unwinding.
            unsampled = sum(each["self_cpu_s"] for each in report["functions"] if "sampled]" in each["name"]) / facts["cpu_s"]
            share, megabytes = facts["complete_stacks"] / (1 - unsampled), facts["recorder_peak_bytes"] / 1e6
            row(f"    whole stacks, on the {facts['engine']} engine", f"{share:.1%}", "", "95%", share >= 0.95)
            row("    time with no samples, which that leaves out", f"{unsampled:.1%}")
            row("    its memory", f"{megabytes:.1f} MB", "", "under 16 MB", megabytes < 16)
