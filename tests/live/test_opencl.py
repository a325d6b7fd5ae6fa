"""OpenCL on PoCL, held against the programs' own event timers."""

import functools
import json
import re
import subprocess
import tempfile

from harness import PROGRAMS, SHARED, Case, Profile, build_folder, engines, line_of, named, program, variants
from pages import PageCase
from scripts import SYSTEM_PYTHON, line


def work():
    return program("opencl_work.c", "-lOpenCL")


def odd():
    return program("opencl_odd.c", "-lOpenCL")


def at(mark):
    return line_of("opencl_work.c", mark)


@functools.cache
def cold_run(build):
    """It fills the driver's cache for all the others."""
    cache = tempfile.mkdtemp(dir=SHARED)
    capture = f"{cache}/cold.whyslow"
    env = {"POCL_CACHE_DIR": cache, "XDG_CACHE_HOME": cache, "OPENCV_OPENCL_DEVICE": ":CPU:"}
    done = subprocess.run([build / "whyslow", "record", "-o", capture, "--", work(), "first_launches"], check=True,
                          capture_output=True, text=True, env={**env, "PATH": "/usr/bin"})
    subprocess.run(["chmod", "-R", "a+rwX", cache], check=True)
    return env, capture, done.stdout


class UsesOpenCL:
    def setUp(self):
        super().setUp()
        self.environment.update(cold_run(build_folder())[0])

    def kernel(self, profile, name):
        return named(profile.report["opencl"]["kernels"], name)

    def finding(self, profile, cause):
        findings = profile.report["findings"]
        self.assertIn(cause, [finding["cause"] for finding in findings], findings)
        return next(finding for finding in findings if finding["cause"] == cause)

    def waited(self, profile, mark, command):
        return sum(wait["wait_s"] for wait in profile.report["opencl"]["waits"]
                   if (wait["waiter"]["line"], wait["command"]) == (at(mark), command) and wait["while"] == "running")


class Times(UsesOpenCL, Case):
    def test_kernels_go_to_the_stages_and_stacks_that_queued_them(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                profile = self.record(work(), "pipeline", prefix=prefix, options=options)
                kernel, truth = self.kernel(profile, "first"), profile.truth
                self.assertEqual((kernel["calls"], kernel["work_sizes"][0]["sizes"]), (16, "16384 by 64"))
                for stage, mark in ("blur", "blurs"), ("sharpen", "sharpens"):
                    self.assertAlmostEqual(profile.stage(stage)["device_s"], truth[stage], delta=1e-6)
                    self.assertLess(profile.stage(stage)["cpu_s"], 0.2 * truth[stage])
                    place = named(kernel["places"], stage)
                    self.assertEqual((place["calls"], place["line"], place["callers"][1]["line"]), (8, at("queues"), at(mark)))
                self.assertGreater(named(kernel["places"], "sharpen")["queued_s"], 0.7 * truth["blur"])
                self.assertLess(profile.stage("fetch")["cpu_s"], 0.2 * truth["blur"])
                self.assertGreater(profile.report["opencl"]["driver_cpu_s"], 0.3 * truth["blur"])
                self.assertAlmostEqual(self.waited(profile, "fetches", "first"), profile.stage("fetch")["wall_s"],
                                       delta=0.15 * profile.stage("fetch")["wall_s"])
                finding = self.finding(profile, "device-wait")
                self.assertEqual((finding["stage"], finding["line"]), ("blur", at("queues")))
                self.assertIn(f"fetch (opencl_work.c:{at('fetches')})", finding["explanation"])
                self.assertEqual([row for row in profile.report["warnings"] if "opencl" in row["kind"]], [])

    def test_filters_the_text_the_trace_and_a_merge(self):
        profile = self.record(work(), "pipeline")
        self.assertAlmostEqual(self.kernel(profile.again("--stage", "sharpen"), "first")["device_s"], profile.truth["sharpen"],
                               delta=1e-6)
        middle = profile.run["wall_s"] - profile.truth["blur"] / 2
        halves = [self.kernel(profile.again(option, middle), "first") for option in ("--from", "--to")]
        self.assertEqual(halves[0]["calls"] + halves[1]["calls"], 16)
        self.assertAlmostEqual(halves[0]["device_s"] + halves[1]["device_s"], self.kernel(profile, "first")["device_s"],
                               delta=1e-6)
        for options in [], ["--opencl"]:
            self.assertRegex(self.whyslow("report", *options, profile.capture).stdout,
                             r"(?s)\nfirst +kernel .* 16 .*\nfetch \(opencl_work.c:\d+\) .* 8 +blur's kernel first\n")

        events = json.loads(self.whyslow("export", "--format", "trace", profile.capture).stdout)["traceEvents"]
        kernels = sorted((event for event in events if event["cat"] == "kernel"), key=lambda event: event["ts"])
        self.assertEqual(len(kernels), 16)
        self.assertIn("queue 1", next(event["args"]["name"] for event in events if event["tid"] == kernels[0]["tid"]))
        blurs, fetches = ([event for event in events if (event["name"], event["ph"]) == (name, "X")]
                          for name in ("blur", "fetch"))
        for blur, first, last, fetch in zip(blurs, kernels[::2], kernels[1::2], fetches, strict=True):
            self.assertLessEqual(blur["ts"], first["ts"])
            self.assertLessEqual(last["ts"] + last["dur"], fetch["ts"] + fetch["dur"])

        other = self.record(work(), "pipeline")
        self.whyslow("merge", profile.capture, other.capture, "-o", "both.whyslow")
        both = Profile(self, "both.whyslow")
        self.assertEqual((self.kernel(both, "first")["calls"], len(both.report["opencl"]["queues"])), (32, 2))
        self.assertAlmostEqual(both.stage("blur")["device_s"], profile.truth["blur"] + other.truth["blur"], delta=1e-6)

    def test_waits_follow_events_across_queues_and_leave_other_devices_out(self):
        profile = self.record(work(), "queues", env={"POCL_DEVICES": "basic pthread"})
        for name, calls in ("first", 5), ("second", 20):
            self.assertEqual(self.kernel(profile, name)["calls"], calls)
            self.assertAlmostEqual(self.kernel(profile, name)["device_s"], profile.truth[name], delta=1e-6)
        queues = profile.report["opencl"]["queues"]
        self.assertEqual((len({queue["device_id"] for queue in queues}), sorted(queue["out_of_order"] for queue in queues)),
                         (2, [False, False, True]))
        waits = [wait for wait in profile.report["opencl"]["waits"] if wait["waiter"]["line"] == at("waits across")]
        self.assertNotIn("second", [wait["command"] for wait in waits])
        self.assertGreater(sum(wait["wait_s"] for wait in waits if wait["command"] == "first"),
                           0.8 * sum(wait["wait_s"] for wait in waits))

    def test_bytes_of_every_kind_of_transfer(self):
        seen = self.record(work(), "transfers").report["opencl"]
        self.assertEqual(seen["to_device_bytes"], 2**15 + 1 + 4 + 16 + 128 + 256)
        self.assertEqual(seen["to_host_bytes"], 2 + 8 + 32 + 64 + 128)
        self.assertEqual(seen["mapped_bytes"], 64 + 2 * 128 + 256)
        self.assertEqual(sum(row["bytes"] for row in seen["other_commands"]), 512 + 1024)

    def test_many_launches_are_exact_in_a_small_capture(self):
        profile = self.record(work(), "many")
        self.assertEqual(self.kernel(profile, "second")["calls"], 40000)
        self.assertAlmostEqual(profile.stage("batch")["device_s"], profile.truth["second"], delta=2e-6)
        trace = json.loads(self.whyslow("export", "--format", "trace", profile.capture).stdout)["traceEvents"]
        self.assertLess(sum(event["cat"] == "kernel" for event in trace), 22000)
        self.assertIn("more to launch than to run", self.finding(profile, "device-wait")["headline"])

    def test_compiling_includes_first_launches(self):
        profile = Profile(self, *cold_run(build_folder())[1:])
        seen, truth = profile.report["opencl"], profile.truth
        self.assertAlmostEqual(seen["compile_s"] - seen["first_launch_s"], truth["build"], delta=0.05 * truth["build"])
        self.assertAlmostEqual(self.kernel(profile, "first")["first_launch_s"], truth["first_launch"],
                               delta=0.2 * truth["first_launch"])
        self.assertEqual(self.kernel(profile, "second")["first_launch_s"], 0)
        finding = profile.report["findings"][0]
        self.assertEqual((finding["cause"], finding["line"]), ("kernel-compile", line_of("opencl.h", "builds")))
        self.assertNotIn("LLVM", profile.warning("unnamed-code"))

    def test_round_trips(self):
        finding = self.finding(self.record(work(), "round_trips"), "device-transfer")
        self.assertIn(finding["line"], [at("sends"), at("takes back")])
        self.assertEqual((finding["evidence"]["round_trips"], finding["evidence"]["to_host_bytes"]), (25, 25 << 25))

    def test_a_wait_for_a_callback(self):
        self.assertEqual(self.finding(self.record(work(), "calls_back"), "device-wait")["line"], at("launches unawaited"))


class Hazards(UsesOpenCL, Case):
    def test_the_program_and_its_own_layers_see_nothing_of_it(self):
        def seen(output):
            return re.sub("truth .*", "", output)

        for env in {}, {"OPENCL_LAYERS": str(program("opencl_layer.c", "-shared", "-fPIC"))}:
            with self.subTest(env):
                profile = self.record(odd(), "looks", env=env)
                self.assertEqual(seen(profile.output), seen(self.command(odd(), "looks", env=env).stdout))
                self.assertEqual("the user's layer sees a queue with 0" in profile.output, bool(env))
                self.assertEqual(self.kernel(profile, "first")["calls"], 1)
                self.assertGreater(self.kernel(profile, "first")["device_s"], 0)

    def assert_sound_work_is_timed(self, profile):
        self.assertEqual((self.kernel(profile, "first")["calls"], self.kernel(profile, "first")["untimed_calls"]), (3, 0))

    def test_a_failed_build_a_stuck_event_and_work_in_flight(self):
        for words, status in (["goes_wrong"], 0), (["goes_wrong", "killed"], 137), (["leaves_early"], 0):
            with self.subTest(words):
                profile = self.record(odd(), *words, status=status)
                self.assert_sound_work_is_timed(profile)
                self.assertIsNone(self.kernel(profile, "second")["device_s"])
                self.assertRegex(profile.warning("opencl-unfinished"), "^1 of")
                self.assertEqual(f"opencl_odd.c:{line_of('opencl_odd.c', 'fails')}" in profile.warning("opencl-build"),
                                 "goes_wrong" in words)

    def test_stamps_that_cannot_be_true(self):
        for lie in variants(["zero", "fast", "backwards", "made-up"]):
            with self.subTest(lie):
                profile = self.record(odd(), "lies", lie)
                self.assertEqual((self.kernel(profile, "first")["calls"], self.kernel(profile, "first")["device_s"]), (3, None))
                self.assertRegex(profile.warning("opencl-timestamps"), " 3 of")
                self.assertGreater(profile.report["opencl"]["wait_s"], 0.003)
        self.assert_sound_work_is_timed(self.record(odd(), "lies", "offset"))

    def test_a_coroutine_and_a_fork(self):
        profile = self.record(odd(), "wanders")
        self.assert_sound_work_is_timed(profile)
        self.assertEqual(self.kernel(profile, "first")["places"][0]["function"], "work_soundly")

    def test_a_callback_that_queues(self):
        profile = self.record(odd(), "queues_from_a_callback")
        self.assert_sound_work_is_timed(profile)
        self.assertEqual(profile.report["opencl"]["to_device_bytes"], 4)

    def test_waits_after_a_queue_is_released_and_behind_a_user_event(self):
        for scene, part in ("lets_queues_go", "running"), ("stands_at_a_gate", "untraced"):
            with self.subTest(scene):
                profile = self.record(odd(), scene)
                self.assert_sound_work_is_timed(profile)
                self.assertEqual(profile.report["opencl"]["waits"][0]["while"], part)

    def test_what_cannot_be_seen_is_said(self):
        self.assertIn("takes no layers", self.record(odd(), "passes_the_loader_by").warning("opencl-unseen"))
        self.assertIn("--no-agent", self.record(work(), "transfers", options=["--no-agent"]).warning("opencl-unseen"))

    def test_without_a_driver_nothing_is_said(self):
        done = self.whyslow(work(), "pipeline", env={"OCL_ICD_VENDORS": str(self.folder)}, status=1)
        self.assertNotIn("opencl",
                         done.stderr.lower().replace("opencl_work", "").replace("opencl error", "").replace("libopencl", ""))
        self.assertIsNone(Profile(self, "profile.whyslow").report["opencl"])


class OpenCV(UsesOpenCL, Case):
    def test_a_scripts_lines_and_umat_against_mat(self):
        profile = self.record(SYSTEM_PYTHON, PROGRAMS / "umat.py")
        [kernel] = profile.report["opencl"]["kernels"][:1]
        self.assertEqual((kernel["places"][0]["name"], kernel["places"][0]["line"], kernel["places"][0]["calls"]),
                         ("cv::medianBlur", line("large", "umat.py"), 4))
        self.assertEqual({place["line"] for row in profile.report["opencl"]["kernels"] for place in row["places"]},
                         {line("large", "umat.py"), line("small", "umat.py")})
        self.assertAlmostEqual(profile.stage("cv::medianBlur")["device_s"], profile.report["opencl"]["kernel_s"], delta=1e-6)
        self.assertIn(f"cv::medianBlur's kernel {kernel['name']}",
                      [wait["for"] for wait in profile.report["opencl"]["waits"] if "copyTo" in wait["waiter"]["name"]])
        self.assertEqual(profile.warning("umat-no-kernel"), "")

        plain = self.record(SYSTEM_PYTHON, PROGRAMS / "umat.py", env={"OPENCV_OPENCL_DEVICE": "disabled"})
        self.assertIn("no OpenCL kernel ran", plain.warning("umat-no-kernel"))
        compared = json.loads(self.whyslow("compare", "--json", plain.capture, profile.capture).stdout)
        row = named(compared["kernels"], kernel["name"])
        self.assertEqual((row["before_s"], row["after_s"]), (0, kernel["device_s"]))
        self.assertGreater(named(compared["stages"], "cv::medianBlur")["after_device_s"], 0)
        self.assertIn("kernels run only after", self.whyslow("compare", plain.capture, profile.capture).stdout)

    def test_cpp_with_and_without_umat(self):
        executable = program("umat.cpp", "-I/usr/include/opencv4", "-lopencv_core", "-lopencv_imgproc")
        profile = self.record(executable, "umat")
        place = profile.report["opencl"]["kernels"][0]["places"][0]
        self.assertEqual((place["name"], place["line"], place["calls"]), ("cv::medianBlur", line_of("umat.cpp", "filters"), 4))
        self.assertEqual(self.record(executable, "mat").warning("umat-no-kernel"), "")
        self.assertTrue(self.record(executable, "umat", env={"OPENCV_OPENCL_DEVICE": "disabled"}).warning("umat-no-kernel"))

    def test_the_umats_of_opencv_itself_are_no_cause_for_a_warning(self):
        script = "import cv2; hog = cv2.HOGDescriptor(); hog.setSVMDetector(hog.getDefaultPeopleDetector()); del hog"
        profile = self.record(SYSTEM_PYTHON, "-c", script, env={"OPENCV_OPENCL_DEVICE": "disabled"})
        self.assertEqual(profile.warning("umat-no-kernel"), "")


class Page(UsesOpenCL, PageCase):
    def test_the_panel_the_stages_and_a_lane(self):
        profile = self.record(work(), "pipeline")
        self.open_page(profile.capture)
        self.assertIn("blur's kernel first", self.every_tab()["OpenCL"])
        rows = {row["From"].split()[0]: row for row in self.browser.table("Commands") if row["Command"].startswith("first")
                and row["Calls"]}
        self.assert_shows(rows["blur"]["Time"], profile.truth["blur"])
        self.tab("Stages")
        self.assert_shows(self.rows("Stages", "Stage")["sharpen"]["Device"], profile.truth["sharpen"])
        self.assertGreater(self.pixels(".lanes canvas", "outside"), 100)
        middle = profile.run["wall_s"] - profile.truth["blur"] / 2
        self.open_page(profile.capture, state=f"view=stages&from={middle}&to={profile.run['wall_s']}")
        self.assert_shows(self.rows("Stages", "Stage")["blur"]["Device"],
                          profile.again("--from", middle).stage("blur")["device_s"])
