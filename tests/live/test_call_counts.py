"""Programs built with -pg or -finstrument-functions get exact call counts, and run as they would have."""

import re

from harness import Case, compile_to, engines, line_of, program, variants

PG, HOOKED = "-pg", "-finstrument-functions"


def calls(profile, name):
    counts = [row["calls"] for row in profile.report["functions"] if row["name"] == name and row["calls"] is not None]
    return sum(counts) if counts else None


class CallCounts(Case):
    def assert_calls(self, profile, **expected):
        self.assertEqual({name: calls(profile, name) for name in expected}, expected)
        self.assertEqual(profile.warning("calls-lost") + profile.warning("calls-uncounted"), "")

    def on_each_engine(self, *words, **more):
        for name, (prefix, options) in engines().items():
            yield name, self.record(*words, options=options, prefix=prefix, **more)
            (self.folder / "gmon.out").unlink(missing_ok=True)

    def library(self, name, *flags):
        return compile_to(f"lib{name}.so", "counted_library.c", "-shared", "-fPIC", f"-DNAME={name}", *flags)

    def test_each_way_of_building(self):
        for compiler in variants(["gcc", "clang"]):
            for flags in [PG], [PG, "-mfentry"], [PG, "-fno-pie", "-no-pie"], [HOOKED], [HOOKED, "-g0"], [HOOKED, PG]:
                with self.subTest(compiler=compiler, flags=flags):
                    built = program("counted.c", "-fno-optimize-sibling-calls", *flags, compiler=compiler)
                    self.assert_calls(self.record(built, "plain"), main=1, leaf=1001, call_leaf=1, descend=41, split=500,
                                      folded=70 if HOOKED in flags else None)
                    self.assert_calls(self.record(built, "arguments"), weigh=3)

    def test_a_head_that_jumps_to_its_part_is_one_call(self):
        built = program("counted.c", PG)
        self.assertIn("split.part", self.command("nm", built).stdout)
        self.assert_calls(self.record(built, "plain"), split=500)

    def test_an_uninstrumented_program_has_none(self):
        profile = self.record(program("counted.c"), "busy", 50_000_000)
        self.assertEqual({row["calls"] for row in profile.report["functions"]}, {None})
        self.assertNotIn("calls", [row["kind"][:5] for row in profile.report["warnings"]])

    def test_threads(self):
        for name, profile in self.on_each_engine(program("counted.c", PG), "threads", 1, 1_000_000):
            with self.subTest(name):
                self.assert_calls(profile, leaf=4_000_000, work=4)
                self.assert_calls(profile.again("--thread", "main"), leaf=None, in_threads=1)
                worker = max(row["tid"] for row in profile.report["threads"])
                self.assert_calls(profile.again("--thread", str(worker)), leaf=1_000_000, in_threads=None)

    def test_brief_threads(self):
        self.assert_calls(self.record(program("counted.c", HOOKED), "threads", 1000, 3), leaf=12_000, work=4000)

    def test_children_that_exec_exit_or_are_killed(self):
        for name, profile in self.on_each_engine(program("counted.c", PG), "children", status=137):
            with self.subTest(name):
                self.assert_calls(profile, leaf=10 + 30 * 100 + 10 * 1001, main=11, in_children=1)

    def test_libraries_that_take_turns_at_one_address(self):
        for flag in PG, HOOKED:
            paths = self.library("east", flag), self.library("west", flag)
            for name, profile in self.on_each_engine(program("counted.c", flag), "plugins", *paths):
                with self.subTest(name, flag=flag):
                    self.assert_calls(profile, east=800, west=400, enter=200, leaf=200)

    def test_a_library_that_runs_before_the_agent(self):
        built = compile_to("linked", "counted.c", PG, "-Wl,--no-as-needed", self.library("east", PG))
        self.assert_calls(self.record(built, "plain"), east=1, on_load=1, leaf=1001)

    def test_signal_handlers(self):
        profile = self.record(program("counted.c", PG), "signals")
        alarms = int(profile.truth["alarms"])
        self.assert_calls(profile, on_alarm=alarms, leaf=10_000_000 + 10 * alarms)

    def test_times_and_pauses(self):
        profile = self.record(program("counted.c", PG), "phases")
        self.assert_calls(profile, two_milliseconds=100, leaf=320)
        each = next(row["per_call_s"] for row in profile.report["functions"] if row["name"] == "two_milliseconds")
        self.assertAlmostEqual(each, 0.002, delta=0.0005)
        middle = str(profile.run["wall_s"] - 1)
        self.assert_calls(profile.again("--to", middle), two_milliseconds=100, leaf=None)
        self.assert_calls(profile.again("--from", middle), two_milliseconds=None, leaf=320)
        self.assertIsNone(calls(profile.again("--stage", "late"), "leaf"))
        sliver = profile.again("--from", "0.100", "--to", "0.104")
        self.assertIsNone(calls(sliver, "two_milliseconds"))

    def test_the_text_report(self):
        capture = self.record(program("counted.c", HOOKED), "plain").capture
        callers = self.whyslow("report", "--callers", "leaf", capture).stdout
        self.assertRegex(callers, r"Called +1,001 times")
        self.assertRegex(callers, rf"call_leaf +1,000 +counted.c:{line_of('counted.c', 'calls leaf')}\n")
        self.assertRegex(self.whyslow("report", "--callers", "folded", capture).stdout, r"plain +70 ")
        capture = self.record(program("counted.c", PG), "phases").capture
        self.assertRegex(self.whyslow("report", capture).stdout, r"two_milliseconds .* 100 +\d\.\d ms")

    def test_the_instrumentation_is_a_row_of_its_own(self):
        for flag in PG, HOOKED:
            for name, profile in self.on_each_engine(program("counted.c", flag), "busy", 30_000_000):
                with self.subTest(name, flag=flag):
                    self.assertGreater(profile.share_of(r"main;call_leaf;leaf;\[instrumentation\]$"), 0.2)
                    self.assertEqual([name for name in profile.names() if re.search("mcount|cyg_prof|counting", name)], [])
                    self.assertLess(profile.share_of(r"\[cut.*\[instrumentation\]"), 0.01)

    def test_gmon_out_is_as_it_would_be(self):
        for flags in [PG], [PG, "-mfentry"]:
            built = program("counted.c", *flags)
            self.record(built, "plain")
            self.assertRegex(self.command("gprof", "-b", "-p", built).stdout, r" 1001 .* leaf\n")
            (self.folder / "gmon.out").unlink()

    def test_the_hooks_of_a_library_still_run(self):
        built = compile_to("linked", "counted.c", HOOKED, self.library("hooks", "-DHOOKS"))
        profile = self.record(built, "plain")
        self.assert_calls(profile, leaf=1001)
        self.assertEqual(profile.output, self.command(built, "plain").stdout)
        self.assertGreater(profile.truth["entries"], 1001)

    def test_a_variable_named_mcount(self):
        library = self.library("east", "-DCOUNTER=mcount")
        self.record(compile_to("linked", "counted.c", "-Wl,--no-as-needed", library), "plain")

    def test_a_static_program_is_counted_from_its_gmon_out(self):
        for flags, env in ((["-static"], {}), (["-static-pie"], {}), (["-static", "-m32"], {}),
                           (["-static"], {"GMON_OUT_PREFIX": "counts"})):
            with self.subTest(flags=flags, env=env):
                profile = self.record(program("counted.c", PG, "-fno-optimize-sibling-calls", *flags), "plain", env=env)
                self.assert_calls(profile, main=1, leaf=1001, call_leaf=1, descend=41)
                self.assertIn(calls(profile, "split"), (500, 501))  # once more where the program's sum overflows
                self.assertIn("several threads", profile.warning("calls-gmon"))

    def test_a_gmon_out_of_another_run_or_program_is_not_believed(self):
        static = program("counted.c", PG, "-static")
        self.command(program("counted.c", PG), "plain")
        (self.folder / "gmon.out").rename("foreign")
        self.command(static, "plain")
        (self.folder / "short").write_bytes((self.folder / "gmon.out").read_bytes()[:-3])
        for afterwards in "true", "cp foreign gmon.out", "cp short gmon.out":
            profile = self.record("sh", "-c", f"GMON_OUT_PREFIX=aside {static} busy 20000000; {afterwards}")
            self.assertIsNone(calls(profile, "leaf"))
            self.assertIn("no gmon.out", profile.warning("calls-uncounted"))

    def test_what_cannot_be_counted_is_warned_of(self):
        for flags, options, words in (([HOOKED, "-DOWN_HOOKS"], [], "defines the hooks"), ([HOOKED, "-static"], [], "statically"),
                                      ([PG], ["--no-agent"], "--no-agent")):
            profile = self.record(program("counted.c", *flags), "busy", 20_000_000, options=options)
            self.assertIn(words, profile.warning("calls-uncounted"))
            self.assertIsNone(calls(profile, "leaf"))
        self.assertIn("10 calls were not counted", self.record(program("counted.c", PG), "unseen").warning("calls-lost"))
