"""Runs whyslow and perf, and reads what they recorded."""

import json
import re
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Words = Sequence[str | Path]
PERF = ["perf", "record", "-q", "--no-bpf-event", "-o", "perf.data"]
THREAD_ENTRIES = re.compile(r"\b(_start|_dl_start|_dl_start_user|__libc_start_main\w*|_*clone3?|start_thread)\b")


def run(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SystemExit(f"{words[0]} failed: {done.stderr[-500:]}")
    return done.stdout


def timed(*words: str | Path) -> float:
    start = time.monotonic()
    run(*words)
    return time.monotonic() - start


def cost(*words: str | Path) -> tuple[float, float]:
    """Seconds, and the megabytes of its largest process. A child of Python's would start with Python's peak as its own."""
    start = time.monotonic()
    done = subprocess.run(["/usr/bin/time", "-f", "\n%M", *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"{words[0]} failed: {done.stderr[-500:].decode(errors='replace')}")
    return time.monotonic() - start, int(done.stderr.split()[-1]) * 1024 / 1e6


def own_seconds(*words: str | Path) -> float:
    """How long a program says that its work took."""
    return float(run(*words).rsplit("seconds: ", 1)[1])


@dataclass
class Whyslow:
    path: Path

    def recorder(self, *options: str) -> Words:
        return [self.path, "record", *options, "--"]

    def last_report(self) -> Any:
        return json.loads(run(self.path, "report", "--json"))

    def last_run(self) -> Any:
        return self.last_report()["run"]

    def step_through(self, words: Words) -> dict[str, int]:
        """Holds the unwinder against a shadow stack, at some thousands of single instructions."""
        output = run(self.path.parent / "tests/step", "400", "250", *words)
        return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", output)}


def perf_stacks() -> list[str]:
    return run("perf", "script", "--no-inline", "-F", "ip,sym", "-i", "perf.data").strip().split("\n\n")


def perf_whole_stacks(words: Words) -> float:
    run(*PERF, "-F", "1000", "--call-graph", "dwarf", "--", *words)
    stacks = perf_stacks()
    return sum(bool(THREAD_ENTRIES.search(stack)) for stack in stacks) / len(stacks)
