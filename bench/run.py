"""Measures whyslow beside perf, on the same work in one run. Wants a quiet machine, and about ten minutes."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from causes import measure_causes
from compare import measure_compare
from engines import measure_engines
from exports import measure_exports
from gles import measure_gles
from imports import measure_imports
from measure import PERF, Whyslow, Words, own_seconds, perf_whole_stacks, run, timed
from merging import measure_merging
from opencl import measure_opencl
from page import measure_page
from scale import measure_scale
from scripts import measure_python
from stages import measure_stages
from swapping import measure_swapping
from table import missed, row
from targets import measure_boards
from windows import measure_windows

PROJECT = Path(__file__).resolve().parent.parent
FACES = ["./faces", "20"]
FFMPEG = "ffmpeg -v error -f lavfi -i testsrc2=size=1280x720:rate=30 -t 5 -c:v libx264".split()
OPENSSL = "openssl speed -seconds 1 -bytes 4096 sha256 sha512 aes-128-cbc ghash rsa2048 ecdsap256".split()


def build_programs() -> None:
    libraries = [f"-lopencv_{part}" for part in ("core", "imgproc", "imgcodecs", "objdetect")]
    for source in PROJECT / "examples/faces.cpp", PROJECT / "bench/marks.cpp":
        run("c++", "-O2", "-g", f"-I{PROJECT}/include", source, "-o", source.stem,
            *run("pkg-config", "--cflags", "opencv4").split(), *libraries)
    for name in "arithmetic", "threads":
        run("cc", "-O2", "-g", "-pthread", PROJECT / f"bench/{name}.c", "-o", name)
    run("cmake", "-S", PROJECT, "-B", "compiling")


def whole_stacks(whyslow: Whyslow) -> None:
    work: list[tuple[str, Words, float]] = [
        ("the OpenCV pipeline", FACES, 0.99), ("ffmpeg with x264", [*FFMPEG, "-f", "null", "-"], 0.95),
        ("openssl speed", OPENSSL, 0.95), ("gcc through make", ["make", "-B", "-j2", "-C", "compiling", "recording"], 0.95)]
    for name, words, target in work:
        run(*whyslow.recorder(), *words)
        facts = whyslow.last_run()
        whole, share = facts["complete_stacks"], facts["recorder_cpu_s"] / facts["wall_s"]
        megabytes = facts["recorder_peak_bytes"] / 1e6
        row(f"Whole stacks: {name}", f"{whole:.1%}", f"{perf_whole_stacks(words):.1%}", f"{target:.0%}", whole >= target)
        row("    the recorder's share of a core", f"{share:.1%}", "", "under 5%", share < 0.05)
        row("    the recorder's memory", f"{megabytes:.0f} MB", "", "under 100 MB", megabytes < 100)


def invented_callers(whyslow: Whyslow) -> None:
    for name, words in ("ffmpeg", [*FFMPEG, "-threads", "1", "-f", "null", "-"]), ("openssl", OPENSSL):
        counts = whyslow.step_through(words)
        row(f"Wrong callers, of {counts['checked']:,} single-stepped: {name}", str(counts["wrong"]), "", "0",
            not counts["wrong"] and counts["checked"] > 0)


def slowdown(whyslow: Whyslow, name: str, words: Words, rounds: int) -> None:
    rate = "10000"
    recorders: list[Words] = [[], [*PERF, "-F", rate, "--"], whyslow.recorder("-F", rate),
                              [*PERF, "-F", rate, "--call-graph", "dwarf", "--"]]
    times, lost = [], 0
    for _ in range(rounds):
        times.append([own_seconds(*recorder, *words) for recorder in recorders])
        lost += whyslow.last_run()["lost_samples"]

    def extra(index: int, base: int) -> float:
        return median(each[index] / each[base] for each in times) - 1

    row(f"Slowdown at {rate} Hz with stacks: {name}", f"{extra(2, 0):+.1%}", f"{extra(3, 0):+.1%}")
    row("    over perf without stacks", f"{extra(2, 1):+.1%}", f"{extra(3, 1):+.1%}", "within 3%", extra(2, 1) <= 0.03)
    row("    samples lost", str(lost), "", "0", not lost)


def size_and_wait(whyslow: Whyslow) -> None:
    def wait(recorder: Words, *report: str | Path) -> float:
        start = time.monotonic()
        working = own_seconds(*recorder, *FACES)
        run(*report)
        return time.monotonic() - start - working

    ours = wait(whyslow.recorder("-F", "10000"), whyslow.path, "report")
    theirs = wait([*PERF, "-F", "10000", "--call-graph", "dwarf", "-z", "--"], "perf", "report", "--stdio", "-i", "perf.data")
    samples = whyslow.last_run()["samples"]
    size = os.path.getsize("profile.whyslow") / samples
    perf_samples = run("perf", "script", "-G", "-F", "tid", "-i", "perf.data").count("\n")
    row("Bytes a sample (perf compressed)", f"{size:.1f}", f"{os.path.getsize('perf.data') / perf_samples:.0f}", "40", size <= 40)
    row(f"Wait for the first report, {samples:,} samples", f"{ours:.2f} s", f"{theirs:.2f} s",
        "6 times as soon", theirs >= 6 * ours)


def start_up(whyslow: Whyslow) -> None:
    ours = median(timed(*whyslow.recorder(), "true") for _ in range(9))
    theirs = median(timed(*PERF, "true") for _ in range(9))
    row("Recording a program that exits at once", f"{ours * 1000:.0f} ms", f"{theirs * 1000:.0f} ms",
        "5 times as fast", theirs >= 5 * ours)


def measure_sampling(whyslow: Whyslow) -> None:
    whole_stacks(whyslow)
    invented_callers(whyslow)
    slowdown(whyslow, "arithmetic", ["./arithmetic"], 15)
    slowdown(whyslow, "the OpenCV pipeline", ["./faces", "8"], 7)
    size_and_wait(whyslow)
    start_up(whyslow)


def main() -> None:
    whyslow = Whyslow(Path(sys.argv[1]).resolve())
    parts: dict[str, Callable[[Whyslow], None]] = {
        "sampling": measure_sampling, "engines": measure_engines, "stages": measure_stages, "causes": measure_causes,
        "swapping": measure_swapping, "compare": measure_compare, "exports": measure_exports, "imports": measure_imports,
        "merging": measure_merging, "page": measure_page, "python": measure_python, "opencl": measure_opencl,
        "gles": measure_gles, "boards": measure_boards, "windows": measure_windows, "scale": measure_scale}
    if not set(sys.argv[2:]) <= set(parts):
        raise SystemExit(f"The parts are: {' '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        build_programs()
        row("", "whyslow", "peer", "target")
        for name in sys.argv[2:] or parts:
            parts[name](whyslow)
    print(f"{len(missed)} targets missed" if missed else "Every target is met")


if __name__ == "__main__":
    main()
