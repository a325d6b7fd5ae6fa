"""Stages from the timers that a program with OpenCV has already."""

from harness import Case, ENGINES, line_of, program

OPENCV = ("-I/usr/include/opencv4", "-lopencv_core")
AS_LIBRARY = ("-shared", "-fPIC")


class Meters(Case):
    def assert_timers(self, profile, calls):
        """The program and whyslow use the same readings, so only rounding sets them apart."""
        found = {row["name"]: row for row in profile.report["stages"] if row["source"] == "tickmeter"}
        marks = {f"meters.cpp:{line_of('meters.cpp', mark)}": mark for mark in profile.truth if mark != "ignored"}
        self.assertEqual(sorted(found), sorted(marks))
        for name, mark in marks.items():
            self.assertAlmostEqual(found[name]["wall_s"], profile.truth[mark], delta=2e-5, msg=mark)
            self.assertEqual(found[name]["calls"], calls[mark] if isinstance(calls, dict) else calls, mark)

    def test_each_start_is_paired_with_its_own_stop(self):
        builds = [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0"), ("clang++", "-O2")]
        for compiler, level in builds:
            with self.subTest(compiler=compiler, level=level):
                profile = self.record(program("meters.cpp", level, *OPENCV, compiler=compiler), "pairs")
                self.assertEqual(len(profile.truth), 21)
                self.assert_timers(profile, 5)
                self.assertEqual(profile.warning("timer-unpaired"), "")

    def test_in_a_library_that_comes_and_goes(self):
        library = program("meters.cpp", *AS_LIBRARY, *OPENCV)
        for engine in "perf", "timer":
            with self.subTest(engine):
                prefix, options = ENGINES[engine]
                self.assert_timers(self.record(program("opens_opencv.c"), library, "pairs", prefix=prefix, options=options), 10)

    def test_a_long_timer_outlasts_many_brief_ones(self):
        self.assert_timers(self.record(program("meters.cpp", "-O2", *OPENCV, compiler="g++"), "flood"),
                           {"whole": 1, "brief": 200000})

    def test_what_has_no_sure_pair_is_left_out(self):
        profile = self.record(program("meters.cpp", "-O2", *OPENCV, compiler="g++"), "loose_ends")
        self.assert_timers(profile, 1)
        self.assertIn(", 7 times.", profile.warning("timer-unpaired"))
        self.assertIn(", once.", profile.warning("timer-moved"))

    def test_a_total_is_not_added_to_its_first_part(self):
        profile = self.record(program("meters.cpp", "-O2", *OPENCV, compiler="g++"), "total")
        self.assert_timers(profile, 1)
        self.assertIn(", once.", profile.warning("timer-reused"))


class Regions(Case):
    FLAGS = ("-lopencv_imgproc", *OPENCV)

    def assert_regions(self, profile, calls):
        counted = {row["name"]: row for row in profile.report["stages"] if row["calls"]}
        for name in "cv::resize", "cv::GaussianBlur", "cv::cvtColor":
            self.assertEqual(counted[name]["calls"], calls, name)
        for name, seconds in profile.truth.items():
            self.assertAlmostEqual(counted[name]["wall_s"], seconds, delta=0.01 + 0.05 * seconds, msg=name)
        self.assertEqual([name for name in counted if "parallel" in name or "hal::" in name or name == "cv::flip"], [])

    def test_only_the_outermost_is_a_call(self):
        self.assert_regions(self.record(program("regions.cpp", *self.FLAGS)), 10)

    def test_in_a_library_that_comes_and_goes(self):
        self.assert_regions(self.record(program("opens_opencv.c"), program("regions.cpp", *AS_LIBRARY, *self.FLAGS)), 20)

    def test_what_a_stripped_class_calls_is_part_of_its_region(self):
        profile = self.record(program("regions.cpp", *self.FLAGS), "hidden")
        self.assertEqual([profile.stage(name)["calls"] for name in ("cv::LineSegmentDetectorImpl::detect", "cv::GaussianBlur")],
                         [10, 10])
        nameless = [row for row in profile.report["stages"] if row["name"].startswith("libopencv")]
        self.assertLess(sum(row["wall_s"] for row in nameless), 0.02)

    def test_opencv_still_writes_its_own_trace(self):
        self.assert_regions(self.record(program("regions.cpp", *self.FLAGS), env={"OPENCV_TRACE": "1"}), 10)
        events = [line[0] for path in self.folder.glob("OpenCVTrace-*.txt") for line in path.read_text().splitlines()]
        self.assertGreaterEqual(events.count("b"), 30)
        self.assertEqual(events.count("b"), events.count("e"))
