"""Stages that whyslow.h marks: their times, their contents, and what becomes of mistakes."""

import os
import signal
import subprocess
import time
from pathlib import Path

from harness import AS_NOBODY, IN_NEW_MOUNTS, Case, Profile, engines, line_of, needs_namespaces, needs_root, program, variants


def staged(*flags):
    return program("staged.c", *flags)


def oddly(*flags):
    return program("staged_oddly.c", *flags)


class Marked(Case):
    def assert_pipeline(self, profile):
        for name, seconds in profile.truth.items():
            stage = profile.stage(name)
            self.assertEqual((stage["source"], stage["calls"]), ("api", 80))
            self.assertLessEqual(stage["wall_s"], seconds * 1.001)
            self.assertGreater(stage["wall_s"], seconds * 0.95 - 0.01)
        self.assertEqual(profile.stage("blur")["parent"], "filter")
        self.assertAlmostEqual(profile.in_stage("decode", "decode_kernel"), 0.25, delta=0.06)
        self.assertLess(profile.in_stage("filter", "decode_kernel") + profile.in_stage("decode", "blur_kernel"), 0.006)
        self.assertAlmostEqual(profile.stage("send")["blocked"]["sleep"] + profile.stage("send")["runnable_s"],
                               profile.truth["send"], delta=0.4 * profile.truth["send"])
        self.assertEqual(profile.stage("decode")["blocked"]["sleep"], 0)

    def test_on_every_engine(self):
        for name, (prefix, options) in engines().items():
            with self.subTest(name):
                self.assert_pipeline(self.record(staged(), "pipeline", prefix=prefix, options=options))

    def test_however_it_is_built_and_started(self):
        for flags in variants([["-m32"], ["-O0"], ["-static", "-s"], ["-flto", "-Wl,--gc-sections", "-static"],
                               ["-fsanitize=address"]]):
            with self.subTest(flags):
                profile = self.record("sh", "-c", '"$0" recursion; true', staged(*flags))
                self.assertEqual((profile.stage("descend")["calls"], profile.warning("stages-lost")), (1500, ""))
        profile = self.record(staged(), "recursion", options=["--no-agent"])
        self.assertEqual(profile.stage("descend")["calls"], 1500)
        self.assertAlmostEqual(profile.stage("descend")["wall_s"] / profile.truth["descend"], 0.95, delta=0.051)

    def test_a_process_that_is_found_late_is_warned_of(self):
        profile = self.record("sh", "-c", '"$0" pipeline; true', staged(), options=["--no-agent"])
        self.assertGreater(profile.stage("send")["calls"], 40)
        self.assertTrue(profile.stage("decode")["calls"] == 80 or profile.warning("stages-lost"))

    def test_warm_up_slow_calls_and_frames(self):
        profile = self.record(staged(), "pipeline")
        decode, filter_, frames = profile.stage("decode"), profile.stage("filter"), profile.report["frames"]
        self.assertAlmostEqual(decode["warmup_calls"], 5, delta=1)
        self.assertTrue(0.003 < decode["median_s"] < (profile.truth["decode"] - 0.06) / 80)
        self.assertEqual(decode["warmup"]["differences"][0]["function"], "load_tables")
        self.assertTrue(decode["warmup"]["differences"][0]["only_then"])
        self.assertEqual(filter_["slow"]["differences"][0]["function"], "collect_garbage")
        self.assertLess(filter_["p95_s"], 0.04)
        self.assertGreater(filter_["p99_s"], 0.04)
        self.assertEqual(frames["count"], 80)
        self.assertAlmostEqual(frames["per_second"] * frames["median_s"], 0.75, delta=0.25)
        slowest = {frame["number"]: frame["stages"][0]["name"] for frame in frames["slowest"]}
        self.assertEqual((slowest[31], slowest[61]), ("filter", "filter"))
        screen = self.whyslow("report", profile.capture).stdout
        self.assertRegex(screen, r"\nfilter .* 80 .*\n  blur ")
        self.assertRegex(screen, r"\nFrames +80\b")
        self.assertRegex(self.whyslow("report", "--stages", profile.capture).stdout, r"decode's first . calls.*load_tables")

    def test_one_stage_narrows_every_view(self):
        whole = self.record(staged(), "pipeline")
        part = whole.again("--stage", "filter")
        self.assertEqual(part.names() & {"decode_kernel", "blur_kernel", "collect_garbage"}, {"blur_kernel", "collect_garbage"})
        self.assertEqual([stage["name"] for stage in part.report["stages"]], ["filter", "blur"])
        self.assertEqual([stage["name"] for stage in whole.again("--stage", "blur").report["stages"]], ["blur"])
        for field in "wall_s", "cpu_s":
            self.assertAlmostEqual(part.run[field], whole.stage("filter")[field], places=6)
        self.assertAlmostEqual(sum(part.stacks.values()) / 1e6, part.run["cpu_s"], delta=0.001)
        self.assertEqual(part.report["lines"][0]["line"], line_of("staged.c", "the blur"))
        self.assertEqual(whole.again("--stage", "send").report["waits"][0]["kind"], "sleep")
        halves = whole.again("--to", 0.3), whole.again("--from", 0.3)
        self.assertAlmostEqual(sum(half.stage("decode")["wall_s"] for half in halves), whole.stage("decode")["wall_s"], places=6)
        self.assertIn("filter", self.whyslow("report", "--stage", "filt", whole.capture, status=2).stderr)

    def test_millions_of_brief_calls(self):
        profile = self.record(staged(), "brief", 2000000)
        both, one, three = (profile.stage(name) for name in ("both", "one", "three"))
        self.assertEqual([both["calls"], one["calls"], three["calls"]], [2000000] * 3)
        self.assertAlmostEqual(both["wall_s"] / profile.truth["both"], 0.9, delta=0.101)
        self.assertAlmostEqual(three["cpu_s"] / one["cpu_s"], 4.4, delta=1.6)
        self.assertAlmostEqual(three["p95_s"] / three["median_s"], 34, delta=20)
        self.assertLess(os.path.getsize(profile.capture), 1e6)

    def test_a_recorder_that_falls_behind_loses_no_count(self):
        recorder = self.start("record", staged(), "brief", "1000000")
        while not Path("profile.whyslow").exists():
            time.sleep(0.005)
        recorder.send_signal(signal.SIGSTOP)
        told = recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        recorder.wait()
        profile = Profile(self, "profile.whyslow", told)
        self.assertEqual(profile.stage("three")["calls"], 1000000)
        self.assertAlmostEqual(profile.stage("both")["wall_s"] / profile.truth["both"], 0.9, delta=0.101)
        self.assertIn("Counts and wall times are right", profile.warning("stages-full"))

    def test_more_threads_than_there_are_blocks(self):
        for engine in "perf", "timer", "pause":
            profile = self.record(staged(), "threads", options=["--engine", engine])
            self.assertEqual(profile.stage("in a thread")["calls"], 61000, engine)

    def test_bad_names(self):
        profile = self.record(staged(), "names")
        calls = {stage["name"]: stage["calls"] for stage in profile.report["stages"] if stage["source"] == "api"}
        self.assertEqual(sum(calls.values()), 1000003)
        self.assertEqual([calls[name] for name in ("(null)", "x" * 251, '\x1b[31m"a;b\n\ufffd', "name 2")], [1, 1, 1, 10])
        self.assertGreater(calls["[other stages]"], 990000)
        self.assertRegex(profile.warning("stage-name"), "NULL.*251.*4,080")
        self.assertNotIn("\x1b", self.whyslow("report", "--stages", "--limit", "all", profile.capture).stdout)

    def test_mistakes(self):
        profile = self.record(staged(), "mistakes")
        self.assertEqual(profile.truth["lone"], 0)
        self.assertEqual([profile.stage(name)["calls"] for name in ("around a jump", "around a fork", "in a thread",
                                                                    "once forgotten", "left open")], [1, 1, 10, 5, 1])
        self.assertLess(profile.stage("once forgotten")["wall_s"], 0.1)
        self.assertGreater(profile.stage("left open")["wall_s"], 0.1)
        for kind, words in [("lone-toc", "no whyslow_tic"), ("stage-nesting", "longjmp"), ("stages-lost", "64 deep"),
                            ("stage-open", 'fork.*"left open"')]:
            self.assertRegex(profile.warning(kind), words)

    def test_a_coroutine_takes_its_stage_to_another_thread(self):
        profile = self.record(staged(), "migration")
        self.assertEqual(profile.stage("travels")["calls"], 1)
        self.assertLess(profile.stage("travels")["wall_s"], 0.15)
        self.assertIn("another thread", profile.warning("stage-nesting"))

    def test_the_program_pauses_the_recording(self):
        for name, (prefix, options) in engines().items():
            with self.subTest(name):
                profile = self.record(staged(), "regions", prefix=prefix, options=options)
                self.assertNotIn("unwanted", profile.names())
                self.assertAlmostEqual(profile.seconds("wanted"), profile.truth["wanted"], delta=0.06)
                self.assertEqual(profile.stage("tiny")["calls"], 20000)
                self.assertLessEqual(profile.stage("all")["wall_s"], profile.run["wall_s"])
                self.assertGreater(profile.run["paused_s"], 0.2)

    def test_attaching_again_and_again(self):
        with subprocess.Popen([staged(), "serving"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            server.stdout.readline()
            for engine in "perf", "pause", "perf":
                self.whyslow("record", "--engine", engine, "-p", server.pid, "--duration", 0.3)
                profile = Profile(self, "profile.whyslow")
                self.assertAlmostEqual(profile.stage("request")["wall_s"], 0.27, delta=0.08)
                self.assertEqual(profile.warning("stage-open") + profile.warning("stages-lost"), "")
        self.assertEqual(server.returncode, 0)

    def test_an_open_stage_outlasts_a_killed_recorder(self):
        recorder = self.start("record", staged(), "serving", stdin=subprocess.PIPE)
        recorder.stdout.readline()
        time.sleep(1.4)
        recorder.kill()
        recorder.wait()
        profile = Profile(self, "profile.whyslow")
        self.assertEqual(profile.stage("serving")["calls"], 1)
        self.assertGreater(profile.stage("serving")["wall_s"], 0.4)
        self.assertEqual(profile.stage("request")["parent"], "serving")

    def test_a_program_that_scribbles_on_its_stages(self):
        profile = self.record(staged(), "scribbles")
        self.assertIn("unharmed", profile.output)
        self.assertIn("not its own", profile.warning("bad-messages"))
        self.whyslow("report", "--stages", profile.capture)

    @needs_namespaces
    def test_a_machine_with_no_steady_cycle_counter(self):
        Path("sources").write_text("hpet acpi_pm \n")
        script = 'mount --bind sources /sys/devices/system/clocksource/clocksource0/available_clocksource && exec "$@"'
        profile = self.record(staged(), "pipeline", prefix=[*IN_NEW_MOUNTS, "sh", "-c", script, "sh"])
        self.assert_pipeline(profile)
        self.assertIn("steady", profile.warning("stage-clock"))


class MarkedOddly(Case):
    def test_a_tallied_stage_is_divided_between_its_parents(self):
        whole = self.record(oddly(), "two-parents")
        self.assertEqual((whole.stage("shared")["calls"], whole.stage("shared")["prorated"]), (1000000, False))
        self.assertEqual(whole.again("--stage", "shared").stage("shared")["calls"], 1000000)
        for parent in "first", "second":
            part = whole.again("--stage", parent)
            shared = part.stage("shared")
            self.assertAlmostEqual(shared["wall_s"] / whole.stage("shared")["wall_s"],
                                   whole.truth[parent] / sum(whole.truth.values()), delta=0.15)
            self.assertEqual((shared["calls"], shared["median_s"], shared["prorated"]), (None, None, True))
            self.assertIn("shared", part.warning("stage-prorated"))

    def test_a_tally_is_divided_in_time(self):
        whole = self.record(oddly(), "burst")
        middle = whole.stage("burst")["slowest_at_s"] + whole.stage("burst")["wall_s"] / 2
        for option in "--from", "--to":
            half = whole.again(option, middle)
            self.assertAlmostEqual(half.stage("shared")["calls"], 150000, delta=75000)
            self.assertIn("estimates", half.warning("stage-prorated"))
        self.assertRegex(self.whyslow("report", "--stages", "--to", middle, whole.capture).stdout, r"shared .* ~[\d,]+ ")

    def test_a_long_warm_up_of_a_tallied_stage(self):
        self.assertAlmostEqual(self.record(oddly(), "long-warm-up").stage("shared")["warmup_calls"], 3000, delta=100)

    def test_frames_from_several_threads(self):
        for how in [], ["together"]:
            profile = self.record(oddly(), "frames", *how)
            self.assertAlmostEqual(profile.report["frames"]["per_second"] / profile.truth["rate"], 1.2, delta=0.5, msg=how)

    def test_percentiles_are_of_the_outermost_calls(self):
        profile = self.record(oddly(), "tree")
        branch = profile.stage("branch")
        self.assertEqual(branch["calls"], 70000 * 31)
        self.assertAlmostEqual(branch["wall_s"] / profile.truth["branch"], 0.9, delta=0.101)
        self.assertAlmostEqual(branch["median_s"] * 70000 / profile.truth["branch"], 0.7, delta=0.45)

    @needs_root
    def test_a_program_that_drops_its_privileges(self):
        with_library = oddly("-Wl,--no-as-needed", oddly("-DAS_PLUGIN", "-shared", "-fPIC"))
        for options in [], ["--no-agent"]:
            profile = self.record(with_library, "as-nobody", options=options)
            self.assertEqual((profile.stage("as nobody")["calls"], profile.warning("stages-lost")), (20, ""))
        self.assertIn("same user", self.record(*AS_NOBODY, oddly(), "frames").warning("stages-lost"))

    def test_the_wait_for_a_pause_is_not_the_programs(self):
        thread = self.record(oddly(), "toggles").report["threads"][0]
        self.assertLess(thread["blocked_s"], 0.3 * (thread["user_s"] + thread["kernel_s"]))
        self.assertIn("not the program's", self.record(oddly(), "toggles", "beside").warning("pause-cost"))

    def test_a_plugin_that_is_loaded_again_and_again(self):
        profile = self.record(oddly("-DAS_HOST"), oddly("-DAS_PLUGIN", "-shared", "-fPIC"))
        self.assertEqual(profile.stage("plugged")["calls"], 200)
        self.assertLess(profile.truth["leaked"], 5)

    def test_stages_in_a_signal_handler(self):
        profile = self.record(oddly(), "signals")
        handled = profile.truth["handler"]
        self.assertGreater(handled, 1000)
        self.assertEqual([profile.stage(name)["calls"] for name in ("loop", "handler", "both")],
                         [150000, handled, 150000 + handled])
        self.assertEqual(profile.warning("bad-messages") + profile.warning("stage-nesting"), "")
        self.assertIn("once", profile.warning("lone-toc"))

    def test_exec_ends_a_stage(self):
        for options in ["--engine", "perf"], ["--engine", "timer"], ["--engine", "pause"], ["--engine", "pause", "--no-agent"]:
            profile = self.record(oddly(), "executes", options=options)
            self.assertLess(profile.stage("before exec")["wall_s"], profile.run["wall_s"] - 0.2, options)


class Pools(Case):
    def assert_charged(self, profile, margin=0.15):
        for name, other in ("heavy", "light"), ("light", "heavy"):
            self.assertAlmostEqual(profile.in_stage(name, f"{name}_kernel") / profile.truth[name], 1, delta=margin, msg=name)
            self.assertLess(profile.in_stage(name, f"{other}_kernel"), margin * profile.truth[other])
            self.assertLess(profile.in_stage(name, "background_work"), 0.01)

    def test_work_goes_to_the_stage_that_handed_it_out(self):
        for flags, kind in variants([(["-fopenmp"], "own"), (["-fopenmp"], "fresh"), (["-fopenmp"], "library"),
                                     (["-DWITH_TBB", "-ltbb"], "library")]):
            for scene in "background", "together":
                with self.subTest([flags, kind, scene]):
                    profile = self.record(program("pools.cpp", *flags), kind, scene)
                    self.assert_charged(profile, margin=0.25 if scene == "together" else 0.15)
                    if scene == "background":
                        self.assertLess(profile.stage("serial")["pool_cpu_s"], 0.02)
                        self.assertEqual(profile.warning("stage-estimate"), "")

    def test_without_marks(self):
        profile = self.record(program("pools.cpp", "-fopenmp", "-DUNMARKED"), "library", "background")
        self.assert_charged(profile, margin=0.3)
        self.assertEqual((profile.stage("heavy")["source"], profile.stage("heavy")["calls"]), ("sampled", None))


class Helpers(Case):
    def played(self, *words):
        return self.record(program("helpers.c"), *words)

    def test_a_background_thread_beside_a_stage_that_always_waits(self):
        profile = self.played("background", "rests")
        self.assertEqual(profile.in_stage("request", "chores"), 0)
        self.assertAlmostEqual(profile.in_stage("request", "kernel") / profile.truth["request"], 1, delta=0.15)
        profile = self.played("background", "toils")
        self.assertGreaterEqual(profile.stage("request")["doubtful_cpu_s"], 0.99 * profile.in_stage("request", "chores"))
        self.assertIn("own accord", profile.warning("stage-estimate"))

    def test_running_the_same_function_proves_nothing(self):
        self.assertEqual(self.played("same-function").stage("compute")["pool_cpu_s"], 0)

    def test_work_that_is_collected_in_a_later_stage(self):
        for scene in "ahead", "joined-later":
            profile = self.played(scene)
            collect = profile.stage("collect")
            self.assertAlmostEqual(collect["doubtful_cpu_s"], collect["pool_cpu_s"], delta=0.01, msg=scene)
            self.assertTrue(collect["pool_cpu_s"] < 0.01 or "earlier" in profile.warning("stage-estimate"), scene)

    def test_a_marked_job_is_still_its_submitters(self):
        for more in [], ["and chores"]:
            profile = self.played("marked-jobs", *more)
            self.assertAlmostEqual(profile.stage("request")["pool_cpu_s"] / profile.truth["request"], 1, delta=0.15)
            job = profile.stage("job")
            self.assertEqual((job["parent"], job["calls"], job["pool_cpu_s"]), ("request", 120, 0))
        self.assertEqual(profile.warning("stage-estimate"), "")

    def test_a_producer_with_stages_of_its_own_is_no_sure_worker(self):
        consume = self.played("producer").stage("consume")
        self.assertAlmostEqual(consume["pool_cpu_s"], consume["doubtful_cpu_s"], delta=0.01)

    def test_two_submitters_on_one_worker(self):
        profile = self.played("two-submitters")
        for name in "heavy", "light":
            self.assertAlmostEqual(profile.stage(name)["pool_cpu_s"], profile.truth[name], delta=0.075)
        self.assertIn("one pool at once", profile.warning("stage-estimate"))


class Found(Case):
    def test_phases_of_a_program_without_libraries(self):
        profile = self.record(program("waiting.c"), "every-kind")
        for name in "sleeps", "locks", "reads_pipe", "joins", "computes", "in_kernel":
            self.assertAlmostEqual(profile.stage(name)["wall_s"], profile.truth[name], delta=0.03 + 0.15 * profile.truth[name])

    def test_calls_into_a_library(self):
        profile = self.record("openssl", "speed", "-seconds", "1", "-bytes", "16384", "-evp", "sha256")
        first = profile.report["stages"][0]
        self.assertRegex(first["name"], "^EVP_Digest")
        self.assertGreater(first["share"], 0.8)
