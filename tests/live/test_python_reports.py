"""Stages, findings and every view of a script."""

import json
import shutil
import sqlite3

from harness import TESTS, build_folder
from scripts import SYSTEM_PYTHON, ScriptCase, line, script, words_for


class ScriptFindings(ScriptCase):
    def arrays(self, scene, **more):
        return self.record(SYSTEM_PYTHON, script("arrays.py"), scene, **more)

    def assert_blames(self, profile, cause, function, number):
        finding = self.finding(profile, cause)
        self.assertEqual((finding["function"], finding["line"]), (function, number))
        return finding

    def test_a_loop_over_pixels_and_imports(self):
        profile = self.arrays("pixels")
        finding = self.assert_blames(profile, "interpreter", "pixels", line("pixel", "arrays.py"))
        self.assertGreater(finding["share"] * profile.run["wall_s"], 0.45)
        self.assertEqual(self.finding(profile, "warm-up")["source"], "import cv2")
        self.assertGreater(profile.stage("[import]")["cpu_s"], 0.5 * (profile.run["cpu_s"] - profile.seconds("pixels")))
        self.assertEqual(profile.share_of("_find_and_load"), 0)
        self.assertGreater(profile.again("--interpreter").share_of("_PyEval_EvalFrameDefault;_find_and_load"), 0.05)

    def test_long_calls_are_not_the_interpreters_fault(self):
        arrays, sorts = self.arrays("whole_arrays"), self.scene("sorts")
        self.assertGreater(arrays.stage("numpy.sort")["wall_s"], 0.2)
        self.assertIn("built-in", self.assert_blames(sorts, "scalar-compute", "sorts", line("sorts"))["headline"])
        for profile in arrays, sorts:
            self.assertLess(sum(each["share"] for each in profile.report["findings"] if each["cause"] == "interpreter"), 0.1)

    def test_copies_and_allocations_have_their_python_line(self):
        self.assertIn("view", self.assert_blames(self.arrays("copies"), "copying", "copies", line("copy", "arrays.py"))["advice"])
        self.assertIn("out=", self.assert_blames(self.arrays("temporaries"), "page-faults", "temporaries",
                                                 line("fresh", "arrays.py"))["advice"])
        finding = self.assert_blames(self.scene("garbage"), "allocation", "builds", line("collects"))
        self.assertIn("collector", finding["headline"])

    def test_a_finding_that_spans_stages_is_not_pinned_on_one(self):
        profile = self.arrays("three_temporaries", env={"NUMPY_MADVISE_HUGEPAGE": "0"})
        finding = next(each for each in profile.report["findings"] if each["cause"] == "page-faults")
        self.assertRegex(finding["explanation"], r"[2-6]\d% of that time is in numpy.\w+, and the rest is in other stages")
        self.assertIn("partly in numpy.", self.whyslow("report", profile.capture).stdout)

    def test_a_pools_jobs_are_stages_and_a_collection_is_its_own_threads(self):
        profile = self.scene("pooled")
        self.assertGreater(profile.stage("bottom")["cpu_s"], 0.25)
        self.assertLess(profile.share_of("bottom.*garbage collection"), 0.06)
        profile = self.scene("pooled", options=["--stage", "spin"])
        self.assertIn("spin is a Python function", profile.warning("stage-function"))
        self.assertGreater(profile.stage("spin")["cpu_s"], 0.25)

    def test_the_gil(self):
        profile = self.scene("gil")
        finding = self.assert_blames(profile, "lock-contention", "wants_a_turn", line("comes back"))
        self.assertIn(f"by spin, at script.py:{line('hot')}", finding["explanation"])
        self.assertRegex(self.whyslow("report", "--waits", profile.capture).stdout, r"GIL was held by.*\nspin ")

    def test_workers_are_charged_to_the_line_that_set_them_to_work(self):
        profile = self.arrays("workers")
        self.assert_true_to_itself(profile)
        self.assertGreater(profile.share_of(r";blur_much;\[worker thread\];"), 0.05)
        stage = profile.stage("cv::GaussianBlur")
        self.assertEqual(stage["calls"], 30)
        self.assertAlmostEqual(stage["cpu_s"] / sum(profile.truth.values()), 1, delta=0.15)
        self.assertIn("cv2.GaussianBlur", profile.names())

    def test_opencvs_timers(self):
        for engine in "perf", "pause":
            profile = self.arrays("timers", options=["--engine", engine])
            for name in "one", "other", "inner", "outer", "lap":
                with self.subTest(name, engine=engine):
                    stage = profile.stage(f"arrays.py:{line(name, 'arrays.py')}")
                    self.assertEqual((stage["source"], stage["calls"]), ("tickmeter", 19 if name == "lap" else 20))
                    self.assertAlmostEqual(stage["wall_s"] / profile.truth[name], 1, delta=0.3 if name == "lap" else 0.001)
            self.assertEqual(profile.warning("timer-unpaired"), "")


class Module(ScriptCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(TESTS.parent / "python/whyslow", "whyslow")
        self.environment["PYTHONPATH"] = str(self.folder)

    def test_its_stages(self):
        for options in [], ["--no-agent"]:
            if options:
                shutil.copy(build_folder() / "libwhyslow-marks.so", "whyslow")
            profile = self.scene("marks", options=options)
            calls = {name: profile.stage(name)["calls"] for name in ("block ✓", "decorated", "stepped", "awaited", "nap")}
            for name, count in calls.items():  # with no agent, the process is found a little late
                self.assertAlmostEqual(count, 90 if name == "stepped" else 30, delta=6 if options else 0, msg=name)
            self.assertAlmostEqual(profile.stage("nap")["wall_s"] / profile.truth["nap"], 1, delta=0.1)
            self.assertGreater(profile.stage("ticked")["wall_s"], 0.05)
            self.assertGreater(profile.stage("awaited")["median_s"], 0.002)
            self.assertGreater(profile.in_stage("decorated", "native_a"), 0.05)
            self.assertAlmostEqual(profile.report["frames"]["count"], 30, delta=2 if options else 0)
            self.assertEqual(profile.share_of("timed_call|;_begin|whyslow_marks"), 0)

    def test_without_the_profiler(self):
        for has_library in False, True:
            if has_library:
                shutil.copy(build_folder() / "libwhyslow-marks.so", "whyslow")
            done = self.command(SYSTEM_PYTHON, *words_for("marks"), env={"WHYSLOW_LOG": "1", "PATH": "/nowhere"})
            self.assertGreater(float(done.stdout.split()[-1]), 0.06)
            self.assertEqual("whyslow:   decorated: " in done.stderr, has_library)
        failure = self.command(SYSTEM_PYTHON, "-c", "import whyslow\n@whyslow.stage\ndef f(): pass", status=1).stderr
        self.assertIn('whyslow.stage("resize")', failure)


class Views(ScriptCase):
    def test_each_has_python_lines(self):
        profile, hot = self.scene("mixed"), line("hot")
        capture = profile.capture
        self.assertRegex(self.whyslow("report", "--lines", capture).stdout, rf"script.py:{hot} .* spin +total = \(total")
        self.assertRegex(self.whyslow("annotate", "spin", capture).stdout, rf"% .*{hot}.* total = \(total")
        self.assertRegex(self.whyslow("export", "--format", "callgrind", capture).stdout, rf"(?s)script\.py\n.*\n{hot} \d+")
        self.assertIn(f";spin (script.py:{hot}) ", self.whyslow("export", "--format", "folded", capture).stdout)
        self.whyslow("export", "--format", "sqlite", "-o", "all.db", capture)
        with sqlite3.connect("all.db") as database:
            self.assertIn((hot,), database.execute("select line from lines where file like '%script.py'").fetchall())
        for form in "pprof", "firefox", "trace", "gprof":
            self.whyslow("export", "--format", form, "-o", f"out.{form}", capture)
        self.assertIn("script.py", self.command("sh", "-c", "gzip -dcf out.firefox").stdout)
        compared = json.loads(self.whyslow("compare", "--json", capture, self.scene("gil").capture).stdout)
        self.assertGreater(next(row for row in compared["functions"] if row["name"] == "spin")["ratio"], 2)

    def test_a_recording_that_was_killed_has_its_names(self):
        recorder = self.start("record", SYSTEM_PYTHON, *words_for("serving"))
        recorder.stdout.readline()
        [server] = [pid for pid in map(int, open(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read().split())
                    if b"serving" in open(f"/proc/{pid}/cmdline", "rb").read() and b"record" not in open(
                        f"/proc/{pid}/cmdline", "rb").read()]
        self.addCleanup(self.command, "kill", "-9", server)
        self.command("sleep", 1)
        recorder.kill()
        self.command("sleep", 0.2)
        self.assertNotIn(" Z ", open(f"/proc/{server}/stat").read())
        self.assertIn("native.native_a(0.002)", self.whyslow("annotate", "called_back").stdout)
