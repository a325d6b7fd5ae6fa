"""What the report says, and how it fits the screen."""

import json
import os
import re
import shlex
import shutil
import unicodedata
from pathlib import Path

from harness import TESTS, Case, Profile, program
from terminal import Terminal

CAPTURE = TESTS / "captures/version-1.whyslow"
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in COLOUR.sub("", line))


class Report(Case):
    def text(self, *options):
        return self.whyslow("report", *options, CAPTURE).stdout

    def test_the_bare_form_reports_on_stderr(self):
        done = self.whyslow(program("shapes.c"), "shares")
        self.assertRegex(done.stdout, r"\A(truth .*\n)+\Z")
        self.assertRegex(done.stderr, r"shares +[\d.]+ s wall, [\d.]+ s CPU, 1 thread +"
                                      r"\d+ samples by perf, [\d.]+% whole stacks, overhead")
        self.assertRegex(done.stderr, r"\nlarge +0\.2\d+ s +\d+% +0\.2\d+ s +\d+% ±\d")
        self.assertRegex(done.stderr, r"shapes\.c:\d+ .* WORK\(0\.24\)")
        self.assertEqual(done.stderr.strip(), self.whyslow("report").stdout.strip())

    def test_the_suggested_command_works(self):
        shutil.copy(CAPTURE, "it's $mine")
        suggested = re.search(r"Next: whyslow (.*?)( ·|\n)", self.whyslow("report", "it's $mine").stdout)[1]
        self.assertIn("Called from", self.command("sh", "-c", f"{shlex.quote(self.executable)} {suggested}").stdout)

    def test_sections(self):
        self.assertRegex(self.text("--callers", "in_helper"), r"\nhelper .* tasks\.c:\d+\n")
        self.assertRegex(self.text("--tree"), r"helper › in_helper")
        self.assertRegex(self.text("--tree", "--limit", "all"), r"\n[ │]+[├└] in_helper")
        self.assertRegex(self.text("--modules"), r"\ntasks .*\nshapes |\nshapes .*\ntasks ")
        self.assertRegex(self.text("--threads"), r"\nhelper +\d+ +0\.2")
        self.assertRegex(self.text("--functions", "--limit", "1"), r"Function.*\n.*\n… \d+ more")

    def test_times_add_up(self):
        profile = Profile(self, CAPTURE)
        whole = profile.run["cpu_s"]
        self.assertAlmostEqual(sum(row["self_cpu_s"] for row in profile.report["functions"]), whole, places=6)
        self.assertAlmostEqual(sum(profile.stacks.values()) / 1e6, whole, places=3)
        parts = [profile.again("--to", 0.2), profile.again("--from", 0.2, "--to", 0.4), profile.again("--from", 0.4)]
        self.assertEqual(sum(part.run["samples"] for part in parts), profile.run["samples"])
        self.assertAlmostEqual(sum(part.seconds("in_helper") for part in parts), profile.seconds("in_helper"), places=6)
        self.assertAlmostEqual(parts[1].run["wall_s"], 0.2)
        for key, field in ("functions", "total_cpu_s"), ("lines", "self_cpu_s"):
            costs = [row[field] for row in profile.report[key]]
            self.assertEqual(costs, sorted(costs, reverse=True))

    def test_a_thread_by_name_id_or_role(self):
        profile = self.record(program("tasks.c"), "threads", "two words")
        tid = re.search(r"two words +(\d+)", self.whyslow("report", "--threads", profile.capture).stdout)[1]
        for thread, expected in ("two words", "in_helper"), (tid, "in_helper"), ("main", "in_main"):
            self.assertEqual(profile.again("--thread", thread).names() & {"in_helper", "in_main"}, {expected})

    def test_it_fits_the_terminal(self):
        shutil.copy(CAPTURE, "profile.whyslow")
        for columns, rows in (40, 40), (60, 24), (80, 24), (200, 50):
            for options in [], ["--functions", "--tree", "--lines", "--modules", "--threads", "--waits", "--syscalls",
                                "--timeline", "--callers", "in_helper"]:
                with self.subTest([columns, rows, *options]):
                    lines = Terminal(self, [self.executable, "report", *options], columns, rows).finish().splitlines()
                    self.assertLessEqual(max(map(width, lines)), columns)
                    self.assertLess(len(lines), 1000 if options else rows)

    def test_colour_only_on_a_terminal_that_wants_it(self):
        words = [self.executable, "report", CAPTURE]
        self.assertRegex(Terminal(self, words).finish(), COLOUR)
        self.assertNotIn("\x1b", self.text() + Terminal(self, words, env={"NO_COLOR": "1"}).finish()
                         + Terminal(self, words, env={"TERM": "dumb"}).finish())

    def test_names_from_a_program_stay_text(self):
        name = "a\x1b[2J;\"b\\ 画像処理 $(touch owned) %s%n \u202e \udcff"
        binary = shutil.copy(program("jit.c"), "./\x1b]0;x\x07\n'")
        profile = self.record(binary, name)
        os.remove(profile.output.split()[0])
        self.assertEqual(profile.hottest()["name"], name.replace("\udcff", "ÿ"))
        self.assertGreater(profile.share_of(r"calls_generated;[^;]+(;\[kernel.*)?$"), 0.9)
        for options in [], ["--functions", "--tree", "--modules", "--threads"], ["--json"]:
            text = self.whyslow("report", *options, profile.capture, env={"COLUMNS": "120"}).stdout
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\u202e\udc80-\udcff]")
            if options != ["--json"]:
                self.assertLessEqual(max(width(line) for line in text.splitlines()), 120)

    def test_captures_pass_through_pipes(self):
        script = 'mkfifo pipe; "$0" record -o pipe -- "$1" shares >/dev/null & "$0" report --json - <pipe; wait'
        report = json.loads(self.command("sh", "-c", script, self.executable, program("shapes.c")).stdout)
        self.assertTrue(report["run"]["finished"])

    def test_export_to_a_file(self):
        self.whyslow("export", "--format", "folded", "-o", "out.folded", CAPTURE)
        self.assertEqual(Path("out.folded").read_text(), self.whyslow("export", "--format", "folded", CAPTURE).stdout)

    def test_help_and_version(self):
        self.assertRegex(self.whyslow("--version").stdout, r"^whyslow \d+\.\d+\.\d+\n$")
        for command in [], ["record"], ["report"], ["export"], ["compare"], ["sweep"], ["import"], ["merge"]:
            text = self.whyslow(*command, "--help").stdout
            self.assertRegex(text, r"(?s)\nExamples?\n.*  whyslow " + "".join(command))
            self.assertLessEqual(max(map(width, text.splitlines())), 80)
