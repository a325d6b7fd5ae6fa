"""Choosing an engine, attaching, pausing, and what happens when the recorder dies."""

import os
import signal
import subprocess
import time
from pathlib import Path

from harness import AS_NOBODY, Case, Profile, engines, needs_root, program


def wait_for(path):
    for _ in range(3000):
        if os.path.exists(path):
            return
        time.sleep(0.005)


class Control(Case):
    def server(self, *prefix):
        server = subprocess.Popen([*prefix, program("waiting.c"), "serving"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(server.__exit__, None, None, None)
        server.stdout.readline()
        time.sleep(0.1)
        return server

    def assert_unharmed(self, server):
        for status in Path(f"/proc/{server.pid}/task").glob("*/status"):
            self.assertRegex(status.read_text(), r"State:\t[RS](?s:.*)TracerPid:\t0\n")
        server.stdin.close()
        self.assertEqual(server.wait(), 0)

    def assert_served_for(self, profile, seconds):
        self.assertAlmostEqual(profile.run["wall_s"], seconds, delta=0.08)
        for thread in profile.report["threads"]:
            self.assertLessEqual(thread["wall_s"], profile.run["wall_s"] + 0.01)
        for name in "computes", "reads_pipe":
            self.assertAlmostEqual(profile.seconds(name) + profile.seconds(name, "total_wait_s"), profile.run["wall_s"],
                                   delta=0.08)

    def test_the_engine_is_chosen_unaided(self):
        refuse, dynamic, static = program("refuse.c"), program("shapes.c"), program("shapes.c", "-static")
        for binary, options, engine in (dynamic, [], "timer"), (dynamic, ["--no-agent"], "pause"), (static, [], "pause"):
            with self.subTest(engine):
                profile = self.record(binary, "shares", prefix=[*AS_NOBODY, refuse, "perf"], options=options)
                self.assertEqual(profile.run["engine"], engine)
                self.assertIn("PERFMON", profile.warning("fallback"))
                self.assertIn(engine, profile.warning("engine"))
                self.assert_true_to_itself(profile)
        self.forgo_leak_check()
        self.assertRegex(self.whyslow(static, "shares", prefix=[refuse, "both"], status=125).stderr,
                         "PERFMON.*statically.*SYS_PTRACE")

    def test_the_other_engines_follow_programs_too(self):
        plugins = [program("plugin.c", "-shared", "-fPIC", f"-DHIDDEN={name}") for name in ("first", "second")]
        for engine in "timer", "pause":
            for words in ([program("tasks.c"), "children"], [program("tasks.c"), "plugins", *plugins],
                          [program("shapes.c"), "big-frame"],
                          [program("shapes.c"), "deep", 9000], [program("assembly.c")], [program("tasks.c"), "exec-in-thread"]):
                with self.subTest([engine, *words[1:2]]):
                    self.assert_true_to_itself(self.record(*words, options=["--engine", engine]), whole=0.8)

    def test_attaching_leaves_the_process_as_it_was(self):
        for prefix, engine in ([], "perf"), ([program("refuse.c"), "perf"], "pause"):
            with self.subTest(engine):
                server = self.server()
                self.whyslow("record", "-p", server.pid, "--delay", 0.1, "--duration", 0.4, prefix=prefix)
                profile = Profile(self, "profile.whyslow")
                self.assertEqual((profile.run["engine"], profile.run["exit_status"], profile.run["command"][1]),
                                 (engine, None, "serving"))
                self.assert_served_for(profile, 0.4)
                self.assert_unharmed(server)

    def test_attaching_ends_with_ctrl_c_or_with_the_process(self):
        for engine in "perf", "pause":
            server = self.server()
            for end in lambda recorder: recorder.send_signal(signal.SIGINT), lambda _: server.stdin.close():
                Path("profile.whyslow").unlink(missing_ok=True)
                recorder = self.start("--engine", engine, "-p", str(server.pid))
                wait_for("profile.whyslow")
                time.sleep(0.2)
                end(recorder)
                self.assertIn("computes", recorder.communicate(timeout=30)[1])
                self.assertEqual(recorder.returncode, 0)

    def test_what_cannot_be_attached_to(self):
        gone = subprocess.Popen(["true"])
        gone.wait()
        server = self.server()
        thread = max(int(name) for name in os.listdir(f"/proc/{server.pid}/task") if int(name) != server.pid)
        for words, cause in [([gone.pid], "no process"), ([thread], f"thread of process {server.pid}"), (["12x"], "process id"),
                             ([server.pid, "true"], "not both"), ([server.pid, "--engine", "timer"], "already running")]:
            self.assertIn(cause, self.whyslow("record", "-p", *words, status=125).stderr)

    @needs_root
    def test_a_process_that_is_not_ours(self):
        self.assertIn("not yours", self.whyslow("record", "-p", self.server().pid, prefix=AS_NOBODY, status=125).stderr)

    def test_a_window_of_a_launched_program(self):
        for name, (prefix, options) in engines().items():
            with self.subTest(name):
                profile = self.record(program("waiting.c"), "every-kind", prefix=prefix,
                                      options=[*options, "--delay", 0.2, "--duration", 0.3])
                self.assertIn("in_kernel", profile.truth)
                self.assertAlmostEqual(profile.run["wall_s"], 0.3, delta=0.05)
                self.assertEqual(profile.names() & {"sleeps", "reads_pipe", "in_kernel"}, {"reads_pipe"})

    def test_pause_resume_and_stop(self):
        for engine in "perf", "timer", "pause":
            with self.subTest(engine):
                recorder = self.start("record", "--engine", engine, "--paused", "-o", engine, program("waiting.c"), "serving",
                                      stdin=subprocess.PIPE)
                recorder.stdout.readline()
                wait_for(engine)
                recorded = 0
                for last in "pause", "stop":
                    time.sleep(0.25)
                    self.whyslow("resume", engine)
                    start = time.monotonic()
                    time.sleep(0.2)
                    recorded += time.monotonic() - start
                    self.whyslow(last, engine)
                profile = Profile(self, engine)
                self.assertTrue(profile.run["finished"])
                self.assertGreater(profile.run["wall_s"], recorded)
                self.assertGreater(profile.run["paused_s"], 0.45)
                self.assert_served_for(profile, profile.run["wall_s"])
                self.assertIsNone(recorder.poll())
                recorder.stdin.close()
                self.assertEqual(recorder.wait(), 0)
                self.assertIn("nothing is recording", self.whyslow("pause", engine, status=2).stderr)

    def test_a_request_waits_for_a_recorder_that_is_starting(self):
        request = self.start("resume", "late")
        time.sleep(0.1)
        self.whyslow("record", "--paused", "-o", "late", "sleep", 0.5)
        self.assertEqual(request.wait(), 0)
        self.assertGreater(Profile(self, "late").run["wall_s"], 0.2)

    def test_a_killed_recorder_never_leaves_the_program_stopped(self):
        server = self.server()
        for turn in range(8):
            recorder = self.start("record", "--engine", "pause", "-F", "4000", "-o", f"{turn}", "-p", str(server.pid))
            wait_for(f"{turn}")
            time.sleep(0.02)
            recorder.kill()
            recorder.wait()
        self.assert_unharmed(server)

    def test_a_program_outlives_its_recorder_on_every_engine(self):
        for engine in "timer", "pause":
            script = '"$0" shares; "$0" shares; "$0" shares; "$0" shares 2>&1; env | grep -ci whyslow_ch; echo end'
            recorder = self.start("record", "--engine", engine, "sh", "-c", script, program("shapes.c"))
            output = "".join(recorder.stdout.readline() for _ in range(5))
            recorder.kill()
            self.assertRegex(recorder.stdout.read(), r"\A(truth .*\n){3}0\nend\n\Z")
            self.assertGreater(Profile(self, "profile.whyslow", output).seconds("large"), 0.15)

    def test_bad_events_and_rates(self):
        for words, cause in [(["-e", "cycle"], "cache-misses"), (["-e", "page-faults", "--engine", "timer"], "perf engine"),
                             (["-F", "900000"], "20000"), (["--duration", "0"], "more than 0"),
                             (["--paused", "--delay", "1"], "not both")]:
            self.assertIn(cause, self.whyslow(*words, "true", status=125).stderr)
        done = self.whyslow("-e", "cycles,instructions", program("shapes.c"), "shares", status=None)
        self.assertRegex(done.stderr, "no counter for cycles" if done.returncode else "IPC")
        self.assertIn("reaches only", self.record("true", options=["--engine", "timer", "-F", 10000]).warning("rate"))

    def test_doctor(self):
        self.forgo_leak_check()
        self.assertRegex(self.whyslow("doctor").stdout, r"yes perf engine(?s:.*)will use the perf engine")
        self.assertRegex(self.whyslow("doctor", prefix=[*AS_NOBODY, program("refuse.c"), "both"]).stdout,
                         r"(?s)NO  perf engine.*PERFMON.*yes timer engine.*NO  pause engine.*SYS_PTRACE.*use the timer engine")
