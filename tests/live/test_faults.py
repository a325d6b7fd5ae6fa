"""Kills, and allocations and writes that fail. `make test` takes a seeded few of each, and `make faults` all."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

from harness import TESTS, Case, Profile, program

IS_THOROUGH = bool(os.environ.get("WHYSLOW_TEST_THOROUGHLY"))
CAPTURE = TESTS / "captures/version-1.whyslow"


class FaultCase(Case):
    def setUp(self):
        super().setUp()
        self.steady = program("steady.c")
        self.result = self.command(self.steady).stdout.split("\n")[1]


class Kills(FaultCase):
    def kill_once(self, generator):
        engine = generator.choice(["perf", "timer", "pause"])
        attaches = engine != "timer" and generator.random() < 0.3
        options = ["record", "--engine", engine, "-F", str(generator.choice([1000, 10000]))]
        options += ["--stage", "stir"] if engine == "perf" and generator.random() < 0.3 else []
        if attaches:
            running = subprocess.Popen([self.steady], stdout=subprocess.PIPE, text=True)
            self.addCleanup(running.__exit__, None, None, None)
            recorder = self.start(*options, "-p", str(running.pid))
        else:
            running = recorder = self.start(*options, "--", self.steady)
        pid = os.pidfd_open(int(running.stdout.readline()))
        time.sleep(generator.uniform(0, 0.3))
        kills_program = generator.random() < 0.3
        try:
            signal.pidfd_send_signal(pid, signal.SIGKILL) if kills_program else recorder.kill()
        except ProcessLookupError:
            pass
        os.close(pid)
        output = running.communicate(timeout=60)[0]
        if attaches:
            recorder.communicate(timeout=60)
        if not kills_program:
            self.assertEqual(output, self.result + "\n", options)
        if Path("profile.whyslow").exists():
            self.assertTrue(Profile(self, "profile.whyslow").run["finished"] or not kills_program)
            Path("profile.whyslow").unlink()
        else:
            self.assertTrue(attaches or not kills_program)

    def test_every_capture_opens_and_the_program_comes_to_no_harm(self):
        for seed in range(200 if IS_THOROUGH else 10):
            with self.subTest(seed=seed):
                self.kill_once(random.Random(seed))


class Failures(FaultCase):
    def each_failure(self, variable, *words):
        shim = {"LD_PRELOAD": str(program("fails_once.c", "-shared", "-fPIC"))}
        Path("out").write_text("earlier")
        count = int(re.findall(r"there were (\d+)", self.whyslow(*words, env={**shim, variable: "0"}).stderr)[-1])
        self.assertGreater(count, 0)
        for number in random.Random(1).sample(range(1, count + 1), count if IS_THOROUGH else min(count, 8)):
            Path("out").write_text("earlier")
            yield number, self.whyslow(*words, status=None, env={**shim, variable: str(number)})

    def test_a_result_is_whole_or_else_refused_with_the_earlier_file_kept(self):
        for words in (["report", "--html", "out"], ["export", "--format", "pprof", "-o", "out"], ["merge", "-o", "out", CAPTURE],
                      ["export", "--format", "firefox", "-o", "out"]):
            Path("out").write_text("earlier")
            self.whyslow(*words, CAPTURE)
            whole = Path("out").stat().st_size
            for variable in "FAIL_ALLOCATION", "FAIL_WRITE":
                for number, done in self.each_failure(variable, *words, CAPTURE):
                    with self.subTest(words=words, variable=variable, number=number):
                        self.assertIn(done.returncode, (0, 2), done.stderr)
                        if done.returncode:
                            self.assertRegex(done.stderr, "memory|space|full")
                            self.assertEqual(Path("out").read_text(), "earlier")
                        else:
                            self.assertAlmostEqual(Path("out").stat().st_size, whole, delta=20)
                        self.assertEqual(os.listdir(), ["out"])

    def test_a_program_that_was_started_runs_to_its_end(self):
        result = self.command(self.steady, 10).stdout.split("\n")[1]
        for engine in "perf", "timer", "pause":
            for variable in "FAIL_ALLOCATION", "FAIL_WRITE":
                for number, done in self.each_failure(variable, "record", "--engine", engine, "-o", "out", self.steady, 10):
                    with self.subTest(engine=engine, variable=variable, number=number):
                        self.assertIn(done.returncode, (0, 125), done.stderr)
                        if done.stdout or not done.returncode:
                            self.assertEqual(done.stdout.split("\n")[1], result)
                        if not done.returncode or Path("out").read_bytes() != b"earlier":
                            self.whyslow("report", "out")


class Races(FaultCase):
    """These start each thread that whyslow has, and count most when it is built with ThreadSanitizer."""

    def test_the_doorbell_and_the_servers_of_hooks_and_breakpoints(self):
        self.environment["TSAN_OPTIONS"] = f"log_path={self.folder}/sanitizer"
        for options in [], ["--no-agent"]:
            profile = self.record(self.steady, options=["--stage", "stir", *options])
            self.assertEqual((profile.stage("turn")["calls"], profile.stage("stir")["calls"] >= 300), (300, True))

    def test_the_header_in_threads(self):
        self.environment["TSAN_OPTIONS"] = f"log_path={self.folder}/sanitizer"
        profile = self.record(program("steady.c", "-fsanitize=thread", "-Wno-tsan"), options=["--no-agent"])
        self.assertEqual(profile.stage("turn")["calls"], 300)
