"""Bad input gets a clear message and the right exit status, and nothing is lost."""

import os
import random
from pathlib import Path

from harness import AS_NOBODY, IN_NEW_MOUNTS, TESTS, Case, needs_namespaces, program

CAPTURE = TESTS / "captures/version-1.whyslow"


class BadInput(Case):
    def assert_refused(self, words, status, *parts, **options):
        done = self.whyslow(*words, status=status, **options)
        self.assertEqual(done.stdout, "")
        for part in parts:
            self.assertIn(part, done.stderr)

    def test_what_is_no_capture(self):
        Path("empty").touch()
        Path("text").write_text("Dear diary,\n" * 9)
        Path("as text").write_bytes(CAPTURE.read_bytes().replace(b"\r\n", b"\n"))
        for command in ["report"], ["export", "--format", "folded"]:
            for path, cause in [("missing", "No such file"), ("empty", "empty"), ("text", "not a whyslow capture"),
                                ("as text", "binary mode"), ("/dev/zero", "not a whyslow"), ("/usr", "directory")]:
                with self.subTest([command[0], path]):
                    self.assert_refused([*command, path], 2, path, cause)

    def test_every_cut_and_flip_is_mentioned(self):
        whole, chance = CAPTURE.read_bytes(), random.Random(3)
        statuses = set()
        for turn in range(60):
            damaged, at = bytearray(whole), chance.randrange(len(whole))
            damaged[at] ^= 1 << chance.randrange(8)
            Path("bad.whyslow").write_bytes(damaged if turn % 2 else whole[:at])
            done = self.whyslow("report", "bad.whyslow", status=None)
            statuses.add(done.returncode)
            self.assertIn("bad.whyslow", done.stderr, at)
        self.assertIn(statuses, [{0}, {0, 2}])

    def test_a_recording_that_cannot_start_leaves_the_earlier_capture(self):
        Path("profile.whyslow").write_text("earlier")
        for name, text, mode in [("plain", "true", 0o644), ("crlf", "#!/bin/sh\r\n", 0o755), ("junk", "\x7fELF\0\0", 0o755)]:
            Path(name).write_text(text)
            Path(name).chmod(mode)
        for words, status, cause in [(["./missing"], 127, "no such file"), (["no-such-command"], 127, "PATH"),
                                     (["junk"], 127, "./junk"), (["./plain"], 126, "chmod"), (["./crlf"], 126, "CRLF"),
                                     (["./junk"], 126, "damaged"), (["/usr"], 126, "directory"),
                                     (["--engine", "steam", "true"], 125, "steam"), (["-F", "0", "true"], 125, "-F"),
                                     (["-F", "nan", "true"], 125, "-F"), (["-x", "true"], 125, "-x"), (["--"], 125, "program")]:
            with self.subTest(words):
                self.assert_refused(["record", *words], status, cause)
                self.assertEqual(Path("profile.whyslow").read_text(), "earlier")
        self.assertEqual(sorted(os.listdir()), ["crlf", "junk", "plain", "profile.whyslow"])

    def test_an_unwritable_place_is_refused_before_the_program_starts(self):
        for path in "/usr/profile.whyslow", "no/such/folder", ".", "/dev/full":
            with self.subTest(path):
                self.assert_refused(["-o", path, "echo", "ran"], 125, path, "-o", prefix=AS_NOBODY)

    @needs_namespaces
    def test_a_disk_that_fills_up_lets_the_program_finish(self):
        script = 'mkdir small && mount -t tmpfs -o size=4k none small && exec "$@"'
        done = self.whyslow("-F", 10000, "-o", "small/p", "sh", "-c", '"$0" shares; "$0" shares; echo end', program("shapes.c"),
                            prefix=[*IN_NEW_MOUNTS, "sh", "-c", script, "sh"], status=125)
        self.assertTrue(done.stdout.endswith("end\n"))
        self.assertIn("No space", done.stderr)

    def test_a_limit_on_file_size_lets_the_program_finish(self):
        done = self.whyslow(program("shapes.c"), "shares", prefix=["prlimit", "--fsize=1000"], status=125)
        self.assertIn("truth small", done.stdout)
        self.assertIn("ulimit -f", done.stderr)

    def test_no_output_overwrites_its_input(self):
        Path("script").write_text("true")
        Path("script").chmod(0o755)
        self.assert_refused(["-o", "script", "./script"], 125, "overwrite")
        Path("mine").write_bytes(CAPTURE.read_bytes())
        self.assert_refused(["export", "--format", "folded", "-o", "./mine", "mine"], 2, "overwrite")

    def test_bad_usage(self):
        for words, cause in [(["--bogus"], "--bogus"), (["--func"], "--func"), (["--from", "soon"], "soon"),
                             (["--from", "2", "--to", "1"], "later"), (["--from", "900"], "ends at"),
                             (["--thread", "nobody"], "helper"), (["--callers", "absent"], "absent"),
                             (["--limit", "-1"], "--limit"), (["--symbols", "absent"], "absent"),
                             (["--json", "--tree"], "--json"), (["second"], "one capture")]:
            with self.subTest(words):
                self.assert_refused(["report", *words, CAPTURE], 2, cause)
        self.assert_refused(["report", "--thread"], 2, "--thread needs a value")
        self.assert_refused(["export", CAPTURE], 2, "folded")
        self.assert_refused(["export", "--format", "xml", CAPTURE], 2, "xml", "folded")

    def test_a_full_standard_output_is_an_error(self):
        self.assert_refused(["report", CAPTURE], 2, "No space", prefix=["sh", "-c", 'exec "$@" >/dev/full', "sh"])
