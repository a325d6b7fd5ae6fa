"""The program cannot tell that it is being profiled."""

import os
import shlex
import signal
import subprocess
import time

from harness import Case, Profile, program
from terminal import Terminal


class Unbothered(Case):
    def test_input_output_and_status(self):
        done = self.whyslow("sh", "-c", "cat; echo own >&2; exit 42", input="in\0put\n", status=42)
        self.assertEqual(done.stdout, "in\0put\n")
        self.assertTrue(done.stderr.startswith("own\n"))
        self.assertEqual(Profile(self, "profile.whyslow").run["exit_status"], 42)

    def test_record_adds_nothing_to_either_stream(self):
        done = self.whyslow("record", "--", "true")
        self.assertEqual((done.stdout, done.stderr), ("", ""))

    def test_death_by_a_signal(self):
        self.assertIn("signal 9", self.whyslow("sh", "-c", "kill -9 $$", status=137).stderr)

    def test_it_inherits_what_it_would_have(self):
        views = [["grep", "-E", "^(Sig(Blk|Ign)|Umask|Cpus_allowed|TracerPid|NoNewPrivs)", "/proc/self/status"],
                 ["cat", "/proc/self/limits", "/proc/self/timerslack_ns"], ["ls", "/proc/self/fd"], ["env"], ["nice"]]
        odd_parent = ["prlimit", "--nofile=200:900", "sh", "-c", 'exec "$@" 7</dev/null 0<&-', "sh",
                      "env", "--ignore-signal=CHLD,PIPE,INT", "--block-signal=USR2"]
        for view in views:
            for prefix in [], odd_parent:
                with self.subTest([view[0], bool(prefix)]):
                    self.assertEqual(self.whyslow("record", "--", *view, prefix=prefix).stdout,
                                     self.command(*prefix, *view).stdout)

    def test_options_after_the_program_are_its_own(self):
        self.assertEqual(self.whyslow("printf", "%s|", "-o", "--help", "", "a b").stdout, "-o|--help||a b|")

    def test_a_reader_sees_the_end_of_output_when_the_program_closes_it(self):
        process = self.start("record", "--", "sh", "-c", "exec >&-; read line", stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.read(), "")
        self.assertIsNone(process.poll())
        process.stdin.close()

    def test_each_signal_arrives_once(self):
        for send in os.kill, os.killpg:
            with self.subTest(send.__name__):
                process = self.start(program("count_signals.c"), start_new_session=True)
                self.assertEqual(process.stdout.readline(), "ready\n")
                for name in "USR1", "HUP", "TERM":
                    send(process.pid, getattr(signal, "SIG" + name))
                    self.assertEqual(process.stdout.readline(), f"got {name}\n")
                    time.sleep(0.05)
                output, report = process.communicate()
                self.assertEqual((output, process.returncode), ("", 3))
                self.assertIn("main", report)

    def test_ctrl_c_reaches_a_handler_once(self):
        terminal = Terminal(self, [self.executable, program("count_signals.c")])
        terminal.expect("ready")
        terminal.type("\x03")
        self.assertEqual(terminal.finish().count("got INT"), 1)
        self.assertEqual(terminal.process.returncode, 3)

    def test_ctrl_c_still_gives_a_report(self):
        terminal = Terminal(self, [self.executable, program("shapes.c"), "endless"])
        terminal.expect("truth")
        terminal.type("\x03")
        self.assertIn("shapes.c:", terminal.finish())
        self.assertEqual(terminal.process.returncode, 130)

    def test_job_control(self):
        shell = Terminal(self, ["bash", "--norc", "-i"], env={"PS1": "prompt> ", "HISTFILE": "/dev/null"})
        shell.expect("prompt> ")
        shell.type(shlex.join([self.executable, "sh", "-c", 'test -t 0 && echo "rea"dy; read x; echo "<$x>"']) + "\n")
        shell.expect("ready")
        shell.type("\x1a")
        shell.expect("Stopped(?s:.*)prompt> ")
        shell.type("fg\n")
        shell.expect("read x")
        shell.type("typed\n")
        shell.expect("<typed>(?s:.*)wall(?s:.*)prompt> ")
        shell.type("exit\n")
        shell.finish()
        self.assertEqual(shell.process.returncode, 0)
