"""Every second of every thread is accounted for, on every engine."""

import os
import tempfile

from harness import AS_NOBODY, ENGINES, Case, engines, line_of, program

STATES = "user_s", "kernel_s", "runnable_s", "blocked_s"


class Ledger(Case):
    def on_every_engine(self, *words, flags=(), more_prefix=()):
        for prefix, options in engines().values():
            yield self.record(program("waiting.c", *flags), *words, prefix=[*more_prefix, *prefix], options=options)

    def assert_wall_times(self, profile, margin=0.15):
        for name, seconds in profile.truth.items():
            self.assertAlmostEqual(profile.seconds(name) + profile.seconds(name, "total_wait_s"), seconds,
                                   delta=0.03 + margin * seconds, msg=(name, profile.run["engine"]))

    def test_waits_have_stacks_and_kinds(self):
        for profile in self.on_every_engine("every-kind"):
            self.assert_wall_times(profile)
            main = min(profile.report["threads"], key=lambda thread: -thread["wall_s"])
            self.assertAlmostEqual(sum(main[state] for state in STATES), sum(profile.truth.values()) - 0.1, delta=0.06)
            self.assertAlmostEqual(main["kernel_s"], 0.24, delta=0.08)
            waits = {wait["function"]: wait for wait in reversed(profile.report["waits"])}
            for function, kind, call in [("sleeps", "sleep", "clock_nanosleep"), ("locks", "lock", "futex"),
                                         ("joins", "join", "futex"),
                                         ("reads_pipe", "pipe-or-network", "read")]:
                self.assertEqual((waits[function]["kind"], waits[function]["system_call"]), (kind, call))
            self.assertEqual(waits["sleeps"]["line"], line_of("waiting.c", "the sleep"))
            self.assertAlmostEqual(main["blocked"]["join"], 0.25, delta=0.06)
            read = next(row for row in profile.report["system_calls"] if row["name"] == "read")
            self.assertAlmostEqual(read["cpu_s"], 0.23, delta=0.08)
            self.assertAlmostEqual(read["blocked_s"], profile.truth["reads_pipe"], delta=0.04)

    def test_waits_in_code_that_needs_its_frame_pointer(self):
        for flags in ["-O0"], ["-fno-omit-frame-pointer"], ["-m32"], ["-static"]:
            with self.subTest(flags):
                profile = self.record(program("waiting.c", *flags), "every-kind")
                self.assert_wall_times(profile)
                self.assertGreater(profile.seconds("main", "total_wait_s"), 0.6)

    def test_waits_shorter_than_the_time_between_looks(self):
        self.assert_wall_times(self.record(program("waiting.c"), "brief-waits", prefix=AS_NOBODY), margin=0.3)

    def test_waiting_for_a_cpu_goes_to_the_code_that_waited(self):
        for profile in self.on_every_engine("crowd", more_prefix=["taskset", "-c", "0"]):
            self.assert_wall_times(profile)
            self.assertGreater(profile.seconds("crowded", "total_wait_s"), 0.6)
            self.assertLess(sum(thread["blocked_s"] for thread in profile.report["threads"] if thread["tid"] != thread["pid"]),
                            0.2)

    def test_files_and_paging(self):
        with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
            profile = self.record(program("waiting.c"), "disk", file.name)
        self.assert_wall_times(profile, margin=0.3)
        waits = {wait["function"]: wait["kind"] for wait in reversed(profile.report["waits"])}
        self.assertEqual((waits["syncs"], waits["pages_in"]), ("file", "paging"))

    def test_a_time_range_adds_up_too(self):
        profile = self.record(program("waiting.c"), "every-kind")
        parts = [profile.again("--thread", "main", *limits) for limits in (["--to", 0.2], ["--from", 0.2, "--to", 0.5],
                                                                           ["--from", 0.5])]
        for name in "sleeps", "locks", "joins":
            self.assertAlmostEqual(sum(part.seconds(name, "total_wait_s") for part in parts),
                                   profile.seconds(name, "total_wait_s"), delta=0.02)
        self.assertAlmostEqual(parts[1].report["threads"][0]["blocked_s"], 0.3, delta=0.04)
        self.assertAlmostEqual(sum(profile.folded("--wall").values()) / 1e6,
                               sum(thread["wall_s"] for thread in profile.report["threads"]), delta=0.02)

    def test_threads_shorter_than_a_period_are_counted_and_charged(self):
        for name in "perf", "perf without privileges", "timer":
            with self.subTest(name):
                prefix, options = ENGINES[name]
                profile = self.record(program("tasks.c"), "many", 2000, 0.0003, 2, prefix=prefix, options=options)
                self.assertEqual(len(profile.report["threads"]), 2001)
                self.assertAlmostEqual(profile.seconds("brief_thread") / profile.truth["briefly"], 1.15, delta=0.35)

    def test_the_first_screen_says_whether_it_is_the_cpu(self):
        self.assertRegex(self.whyslow("sleep", "0.3").stderr, r"\nIt is not the CPU: .* \d+% of the run sleeping")
        self.assertRegex(self.whyslow(program("shapes.c"), "shares").stderr, r"\nIt is (the|short of) CPU")

    def test_gauges(self):
        profile = self.record(program("waiting.c"), "memory")
        timeline = profile.report["timeline"]
        self.assertAlmostEqual(max(moment["resident_bytes"] or 0 for moment in timeline) / 4096, 50000, delta=3000)
        self.assertAlmostEqual(sum(moment["minor_faults"] for moment in timeline), 50000, delta=3000)
        self.assertAlmostEqual(sum(moment["length_s"] for moment in timeline), profile.run["wall_s"], delta=0.02)
        self.assertGreaterEqual(len(timeline[0]["cpu_loads"]), len(os.sched_getaffinity(0)))
        self.assertRegex(self.whyslow("report", "--timeline", profile.capture).stdout, r"resident(?s:.*)20\d MB")
        copied = self.record("sh", "-c", "head -c 30000000 /dev/zero | cat >/dev/null").report["timeline"]
        self.assertAlmostEqual(sum(moment["written_bytes"] for moment in copied), 60e6, delta=1e6)

    def test_events_by_function(self):
        for prefix in [], AS_NOBODY:
            profile = self.record(program("waiting.c"), "memory", options=["-e", "page-faults,major-faults"], prefix=prefix)
            self.assertAlmostEqual(profile.report["events"][0]["count"], 50000, delta=1000)
            touches = next(row for row in profile.report["functions"] if row["name"] == "touches")
            self.assertAlmostEqual(touches["events"]["page-faults"]["self"], 50000, delta=5000)
            self.assertAlmostEqual(profile.seconds("touches") / profile.truth["touches"], 1, delta=0.3)
            self.assertRegex(self.whyslow("report", profile.capture).stdout, r"page-faults.*\nAll .*\ntouches +[45]\d,\d+ +\d+%")
