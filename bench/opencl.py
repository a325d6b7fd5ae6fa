"""What the OpenCL layer costs, and how true it is. The peer is the same program with no profiler."""

import os
import sys
from pathlib import Path
from statistics import median

from measure import Whyslow, Words, own_seconds, run
from table import row

HERE = Path(__file__).resolve().parent
SCRIPT = """
import cv2, numpy, time
image = cv2.UMat(numpy.zeros((16, 16), numpy.uint8))
cv2.bitwise_not(image, image).get()
start = time.perf_counter()
for _ in range(100):
    for _ in range(100):
        cv2.bitwise_not(image, image)
    cv2.ocl.finish()
print("seconds:", time.perf_counter() - start)
"""


def launch(recorder: Words, count: int, steps: int = 0) -> list[float]:
    """Microseconds in each call and in the wait for each, seconds on the device, and the peak in kB."""
    return [float(word) for word in run(*recorder, "./launches", str(count), str(steps)).split()]


def measure_opencl(whyslow: Whyslow) -> None:
    os.environ.update(POCL_CACHE_DIR=os.getcwd(), OPENCV_OPENCL_CACHE_DIR=os.getcwd(), OPENCV_OPENCL_DEVICE=":CPU:")
    run("cc", "-O2", "-g", HERE / "launches.c", "-o", "launches", "-lOpenCL")
    own_s = launch(whyslow.recorder(), 2000, 2000)[2]
    error = abs(whyslow.last_report()["opencl"]["kernels"][0]["device_s"] / own_s - 1)
    row("OpenCL: a kernel's time, off the program's own timers", f"{error:.4%}", "", "under 1%", error < 0.01)

    rounds = [(launch([], 40000), launch(whyslow.recorder(), 40000)) for _ in range(7)]
    for index, what in enumerate(["added to an enqueue", "added to the later wait, for each launch"]):
        added, plain = median(ours[index] - own[index] for own, ours in rounds), median(own[index] for own, _ in rounds)
        row(f"    {what}", f"{added:.1f} µs", f"of {plain:.1f} µs", "" if index else "under 5 µs", added < 5 or index > 0)

    peaks = []
    for count in 100_000, 1_000_000:
        program_mb = launch(whyslow.recorder(), count)[3] / 1e3
        report = whyslow.last_report()
        peaks.append((program_mb, report["run"]["recorder_peak_bytes"] / 1e6))
        lost = count - report["opencl"]["kernels"][0]["calls"]
        row(f"    {count:,} launches: lost", str(lost), "", "0", not lost)
        row("        the capture", f"{os.path.getsize('profile.whyslow') / 1e6:.1f} MB")
    for index, whose in enumerate(["program's", "recorder's"]):
        growth = peaks[1][index] - peaks[0][index]
        row(f"    the {whose} memory, from the one to the other", f"{growth:+.1f} MB", f"of {peaks[0][index]:.0f} MB", "flat",
            growth < 10)

    script = [sys.executable, "-c", SCRIPT]
    pairs = [(own_seconds(*script), own_seconds(*whyslow.recorder(), *script)) for _ in range(5)]
    row("    added to a cv2 call on a UMat, sampling included", f"{median(ours - own for own, ours in pairs) * 100:.1f} µs",
        f"of {median(own for own, _ in pairs) * 100:.1f} µs")
