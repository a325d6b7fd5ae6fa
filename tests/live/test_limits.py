"""Input at a limit works, and input past it is dealt with in 300 MB and 5 s of CPU time."""

import os
import shutil
from pathlib import Path

from harness import TESTS, Case

CAPTURE = TESTS / "captures/version-1.whyslow"
CAPPED = ["prlimit", f"--data={300 << 20}", "--cpu=5"]


def repeated(option, values):
    return [word for value in values for word in (option, value)]


class Limits(Case):
    def assert_refused(self, words, status, limit, caps=CAPPED):
        done = self.whyslow(*words, prefix=caps, status=status)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr.replace(",", ""), rf"\b{limit}\b")

    def assert_limit_of_recording(self, options, limit):
        self.assertEqual(self.whyslow("record", *options(limit), "echo", "ran").stdout, "ran\n")
        self.assert_refused(["record", *options(limit + 1), "echo", "ran"], 125, limit)

    def test_the_rate(self):
        self.assert_limit_of_recording(lambda rate: ["--engine", "pause", "-F", rate], 20000)

    def test_events(self):
        events = ["page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations", "cycles", "branches"]
        self.assert_refused(["record", *repeated("-e", events), "echo", "ran"], 125, 6)

    def test_timed_functions(self):
        profile = self.record("true", options=repeated("--stage", [f"f{number}" for number in range(66)]), prefix=CAPPED)
        self.assertRegex(str(profile.report["warnings"]), r"at most 64 names.*: 2 more")

    def test_captured_frames_and_shaders(self):
        Path("small").write_text("void main() {}")
        self.assert_limit_of_recording(lambda count: repeated("--gl-frame", range(1, count + 1)), 32)
        self.assert_limit_of_recording(lambda count: repeated("--gl-shader", [f"{id}=small" for id in range(1, count + 1)]), 32)
        os.truncate("small", 2 ** 33)  # the agent, which GL needs, stays out under a cap on memory
        self.assert_refused(["record", "--gl-shader", "1=small", "echo", "ran"], 125, 256, ["prlimit", "--cpu=1"])

    def test_the_parts_of_a_merge(self):
        shutil.copy(CAPTURE, "a")
        self.assert_refused(["merge", "-o", "all", *["a"] * 65537], 2, 65536)
        os.truncate("a", 2 ** 30 + 1)
        self.assert_refused(["merge", "-o", "all", "a", CAPTURE], 2, "1 GB")

    def test_imported_text(self):
        Path("long").write_text("main;work 1\n" * 50000)
        os.truncate("long", 2 ** 30 + 1)
        self.assert_refused(["report", "long"], 2, "1 GB")
        Path("deep").write_text("a 1\n" + "a;" * 10 ** 6 + "a 1\n")
        self.assert_refused(["report", "deep"], 2, "1000000")

    def test_a_capture_with_gigabytes_of_nothing_after_it(self):
        shutil.copy(CAPTURE, "padded")
        os.truncate("padded", 2 ** 30)
        self.assertIn("damaged", self.whyslow("report", "padded", prefix=CAPPED).stderr)
