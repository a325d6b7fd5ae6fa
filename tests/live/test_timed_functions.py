"""`--stage FUNCTION` counts every call, and the program cannot tell."""

import os
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import AS_NOBODY, Case, Profile, engines, program


class TimingCase(Case):
    def timed(self, names, *words, options=(), **more):
        stages = [word for name in names for word in ("--stage", name)]
        capture = self.folder / f"{len(list(self.folder.iterdir()))}.whyslow"
        done = self.whyslow("record", "-o", capture, *stages, *options, "--", *words, **more)
        profile = Profile(self, capture, done.stdout)
        profile.said = done.stderr
        profile.timed = {row["name"]: row for row in profile.report["stages"] if row["source"] == "function"}
        profile.calls = {name: row["calls"] for name, row in profile.timed.items()}
        return profile

    def counted(self, names, *words, flags=(), compiler=None, **more):
        profile = self.timed(names, program("timed.c", *flags, compiler=compiler), *words, **more)
        truth = Counter()
        for name, calls in re.findall(r"^calls (\S+) (\d+)$", profile.output, re.M):
            truth[name] += int(calls)
        self.assertEqual(profile.calls, dict(truth), words)
        return profile


class TimedFunctions(TimingCase):
    def test_times_and_callers_are_true_on_every_engine(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                profile = self.counted(["outer", "busy"], "plain", prefix=prefix, options=options)
                self.assertAlmostEqual(profile.timed["outer"]["wall_s"] / profile.truth["outer"], 1, delta=0.1)
                self.assertEqual(profile.warning("stage-function") + profile.said, "")
                # A sample in the first call may be on a cut stack. It then names no caller, rather than a wrong one.
                whole, cut = r";main;(.*;)?plain;outer;busy", r"^\[cut[^;]*((;plain)?;outer)?;busy"
                self.assertEqual(profile.share_of(";busy"), profile.share_of(f"{whole}|{cut}"))
                self.assertGreater(profile.share_of(whole), 0.95 * profile.share_of(";busy"))
                self.assertNotIn("hook_stubs", profile.names())

    def test_stacks_are_whole_within_the_timing_itself(self):
        profile = self.counted(["tiny"], "often", 10_000_000)
        self.assertGreater(profile.run["complete_stacks"], 0.99)
        self.assertGreater(profile.share_of(";often"), 0.9)
        self.assertFalse({"hook_stubs", "[generated code]"} & profile.names())

    def test_recursion_and_tail_calls_however_built(self):
        for compiler, *flags in (["gcc"], ["gcc", "-O0"], ["gcc", "-Os"], ["gcc", "-no-pie", "-fcf-protection"], ["clang"]):
            with self.subTest(compiler=compiler, flags=flags):
                profile = self.counted(["descend", "ping", "pong"], "recursion", flags=flags, compiler=compiler)
                self.assertLess(profile.timed["descend"]["wall_s"], profile.run["wall_s"])

    def test_longjmp_ends_a_call(self):
        for flags in (), ("-D_FORTIFY_SOURCE=2",):
            profile = self.counted(["run_up", "leap"], "jumps", flags=flags)
            self.assertLess(profile.timed["run_up"]["wall_s"], 0.1)
            self.assertEqual(profile.warning("stage-function") + profile.warning("stage-nesting"), "")

    def test_threads_that_return_exit_or_are_cancelled(self):
        self.assertEqual(self.counted(["quit", "tiny", "pthread_create"], "threads").warning("stage-open"), "")

    def test_forks_and_execs(self):
        self.counted(["split", "tiny"], "children")

    def test_signal_handlers(self):
        self.counted(["tiny"], "signals")

    def test_a_handler_that_jumps_out_leaves_no_call_open(self):
        profile = self.timed(["tiny"], program("timed.c"), "escapes")
        self.assertLess(profile.timed["tiny"]["wall_s"], profile.run["wall_s"] - 0.4)
        self.assertEqual(profile.warning("stage-open"), "")

    def test_coroutines_that_change_threads(self):
        self.counted(["step_aside"], "coroutines")

    def test_backtrace_sees_the_callers(self):
        self.counted(["sees"], "traced")

    def test_a_library_is_timed_each_time_that_it_is_loaded(self):
        library = program("timed.c", "-shared", "-fPIC", "-DAS_LIBRARY")
        profile = self.counted(["exported"], "loading", library, flags=["-Dexported=renamed"])
        self.assertIn("later library", profile.said)
        self.assertEqual(profile.warning("stage-function"), "")

    def test_dlopen_still_searches_its_callers_path(self):
        library = program("timed.c", "-shared", "-fPIC", "-DAS_LIBRARY")
        profile = self.timed(["open_library"], program("timed.c", f"-Wl,-rpath,{library.parent}"), "loading", library.name)
        self.assertEqual(profile.calls, {"open_library": 3})
        self.assertIn("jump to dlopen", profile.warning("stage-function"))

    def test_every_register_is_kept(self):
        if " avx " not in Path("/proc/cpuinfo").read_text():
            self.skipTest("needs AVX")
        self.counted(["keeps_all"], "registers")

    def test_awkward_prologues_are_moved_or_refused(self):
        moved = ["compares_global", "branches", "calls_at_once", "calls_pointer", "loops_early", "loops_to_start",
                 "short_padded", "loops_over_call"]
        profile = self.timed([*moved, "too_short", "entered_late", "strlen", "vfork"], program("timed.c"), "prologues")
        self.assertEqual(profile.calls, dict.fromkeys(moved, 10))
        for name, why in (("too_short", "too short"), ("entered_late", "jumps among"), ("strlen", "loader chooses"),
                          ("vfork", "who calls")):
            for text in profile.said, profile.warning("stage-function"):
                self.assertRegex(text, f"{name} in \\S+ cannot be timed: [^.]*{why}")
        self.assertEqual(self.timed(["reads_global"], program("timed.c"), "prologues").calls, {"reads_global": 50})

    def test_names_as_reports_print_them_and_exceptions(self):
        truth = {"blur": 40, "scale": 40, "cloned": 20, "versioned": 20, "decode": 20, "load": 20, "leave": 1, "both": 20}
        truth = {f"image::{name}": calls for name, calls in truth.items()}
        for flags in (), ("-O3", "-static-libstdc++", "-static-libgcc"):
            profile = self.timed(truth, program("timed_names.cpp", *flags))
            self.assertEqual(profile.calls, truth)
            self.assertLess(profile.timed["image::load"]["wall_s"], 0.1)
            self.assertRegex(profile.warning("stage-function"), r"^image::both is inlined in places[^:]*$")
        profile = self.timed(["image::scale<float>", "blur", "image::decdoe"], program("timed_names.cpp"))
        self.assertEqual(profile.calls, {"image::scale<float>": 20})
        self.assertRegex(profile.said, "named blur .* nearest names: image::blur")
        self.assertRegex(profile.warning("stage-function"), "named image::decdoe .* nearest names: image::decode")

    def test_a_static_function_is_found_in_a_debug_file(self):
        self.command("objcopy", "--only-keep-debug", program("timed.c"), "timed.debug")
        self.command("objcopy", "--strip-all", "--add-gnu-debuglink=timed.debug", program("timed.c"), "timed")
        self.assertEqual(self.timed(["tiny"], "./timed", "often", 50).calls, {"tiny": 50})

    def test_the_debug_file_of_another_build_places_no_patch(self):
        unmarked = "-Wl,--build-id=none"
        self.command("objcopy", "--only-keep-debug", program("timed.c", unmarked), "timed.debug")
        self.command("objcopy", "--strip-all", "--add-gnu-debuglink=timed.debug", program("timed.c", unmarked), "timed")
        self.assertEqual(self.timed(["tiny"], "./timed", "often", 50).calls, {"tiny": 50})
        self.command("objcopy", "--only-keep-debug", program("timed.c", unmarked, "-O0"), "timed.debug")
        profile = self.timed(["tiny"], "./timed", "often", 50)
        self.assertEqual(profile.calls, {})
        self.assertIn("named tiny", profile.warning("stage-function"))

    def test_an_inlined_function_is_explained(self):
        profile = self.timed(["vanishes"], program("timed.c"), "inlined")
        for text in profile.said, profile.warning("stage-function"):
            self.assertIn("vanishes is inlined in timed", text)


class TimedWithoutAgent(TimingCase):
    """Hardware breakpoints stand in for the patches."""

    def assert_from_samples(self, profile, name, why):
        self.assertNotIn(name, profile.calls)
        self.assertRegex(profile.warning("stage-function"), f"{name} (in \\S+ )?cannot be timed: [^.]*{why}")

    def await_capture(self, recorder, path):
        while not Path(path).exists() and recorder.poll() is None:
            time.sleep(0.01)

    def test_times_are_true_however_linked(self):
        for flags, options in (["-static"], []), (["-static-pie"], []), ([], ["--no-agent"]), (["-fsanitize=thread"], []):
            with self.subTest(flags):
                profile = self.counted(["outer", "busy"], "plain", flags=flags, options=options, prefix=AS_NOBODY)
                self.assertAlmostEqual(profile.timed["outer"]["wall_s"] / profile.truth["outer"], 1, delta=0.1)
                self.assertEqual(profile.warning("stage-function") + profile.said, "")

    def test_recursion(self):
        profile = self.timed(["descend"], program("timed.c", "-static"), "recursion")
        self.assertEqual(profile.calls, {"descend": 20001})
        self.assertLess(profile.timed["descend"]["wall_s"], profile.run["wall_s"])
        self.assertEqual(profile.warning("stage-function"), "")

    def test_threads_that_share_a_cpu_keep_their_counts_and_cpu_times(self):
        one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        static = program("timed_exits.cpp", "-static")
        profile = self.timed(["served", "may_throw"], static, "obey", prefix=one_cpu, input="\n" * 8)
        self.assertEqual(profile.calls, {"served": 400})
        self.assertEqual(profile.warning("stage-function"), "")
        self.assertLess(profile.run["cpu_s"], profile.run["wall_s"])

    def test_the_cost_to_brief_calls_is_told(self):
        profile = self.counted(["tiny"], "often", 5000, flags=["-static"])
        lost = float(re.search(r"brief.*lost about (\S+) s", profile.warning("stage-cost"))[1])
        self.assertAlmostEqual(lost / profile.run["cpu_s"], 1, delta=0.55)

    def test_a_call_that_throws_is_counted_and_one_that_jumps_on_is_timed(self):
        profile = self.timed(["may_throw", "hands_over"], program("timed_exits.cpp", "-static"))
        self.assertEqual(profile.calls, {"may_throw": 20, "hands_over": 20})
        self.assertLess(profile.timed["may_throw"]["wall_s"], 0.3)
        self.assertGreater(profile.timed["hands_over"]["wall_s"], 0.02)
        self.assertRegex(profile.warning("stage-function"), "^may_throw was called 20 times, and the end of 5 was not seen")

    def test_constructors_of_libraries_are_seen(self):
        library = program("timed_exits.cpp", "-shared", "-fPIC", "-DAS_LIBRARY")
        built = program("timed_exits.cpp", "-Wl,--no-as-needed", library)
        self.assertEqual(self.timed(["early"], built, options=["--no-agent"]).calls, {"early": 2})

    def test_attaching_follows_old_and_new_threads_in_a_library(self):
        with subprocess.Popen([program("timed_exits.cpp"), "obey"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            server.stdout.readline()
            recorder = self.start("record", "-o", "attached.whyslow", "--stage", "usleep", "--stage", "served",
                                  "-p", str(server.pid))
            self.await_capture(recorder, "attached.whyslow")
            for is_recorded in True, False:
                server.stdin.write(b"\n")
                server.stdin.flush()
                self.assertEqual(server.stdout.readline(), b"ready\n")
                if is_recorded:
                    recorder.terminate()
                    recorder.wait()
        self.assertEqual(server.returncode, 0)
        stages = Profile(self, "attached.whyslow").report["stages"]
        self.assertEqual({row["name"]: row["calls"] for row in stages if row["source"] == "function"},
                         {"usleep": 50, "served": 50})

    def test_what_breakpoints_cannot_do_is_left_to_samples(self):
        static = program("timed.c", "-static")
        profile = self.timed(["outer", "busy", "main"], static, "plain")
        self.assertEqual(profile.calls, {"outer": 100, "busy": 100})
        self.assert_from_samples(profile, "main", "only four")
        self.assert_from_samples(self.timed(["tiny"], static, "often", 200_000_000), "tiny", "so often")
        self.assert_from_samples(self.timed(["run_up"], static, "jumps"), "run_up", "")
        self.assert_from_samples(self.timed(["split"], static, "children"), "split", "other programs")
        self.assert_from_samples(self.timed(["loops_to_start"], static, "prologues"), "loops_to_start", "own start")
        profile = self.timed(["outer"], static, "plain", options=["--engine", "pause"])
        self.assert_from_samples(profile, "outer", "statically.*perf engine")
        self.assertGreater(profile.stage("outer")["wall_s"], 0.1)

    def test_lost_hits_leave_no_partial_count(self):
        recorder = self.start("record", "-o", "lost.whyslow", "--stage", "tiny", program("timed.c", "-static"), "often",
                              "200000")
        self.await_capture(recorder, "lost.whyslow")
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate()
        profile = Profile(self, "lost.whyslow")
        self.assertEqual(profile.stage("tiny")["source"], "sampled")
        self.assertRegex(profile.warning("stage-function"), "some were lost|so often")

    def test_a_library_that_is_loaded_later_is_left_to_samples(self):
        library = program("timed.c", "-shared", "-fPIC", "-DAS_LIBRARY")
        profile = self.timed(["exported"], program("timed.c"), "loading", library, options=["--no-agent"])
        self.assert_from_samples(profile, "exported", "loaded later")

    def test_a_program_that_cannot_run_is_still_explained(self):
        Path("broken").write_bytes(b"\x7fELF\0")
        Path("broken").chmod(0o755)
        self.assertIn("damaged", self.whyslow("record", "--stage", "main", "./broken", status=126).stderr)
