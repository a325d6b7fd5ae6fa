"""compare, on programs that change in a known way."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

from harness import Case, named, program
from terminal import Terminal


def versions(*flags):
    return program("versions.c", "-fopenmp", *flags)


def said(result, key, kind):
    return " ".join(row["message"] for row in result[key] if row["kind"] == kind)


class CompareCase(Case):
    def runs(self, before, after, *options, rounds=8, **more):
        return self.whyslow("compare", "--runs", rounds, "--no-warm-up", *options, "--run", before, "--run", after, **more)

    def result(self, *words, **more):
        return json.loads(self.runs(*words, "--json", **more).stdout)

    def capture(self, *words, **more):
        return self.record(*words, **more).capture

    def of_captures(self, *words, **more):
        return json.loads(self.whyslow("compare", "--json", *words, **more).stdout)


class Commands(CompareCase):
    def test_a_change_is_found_where_it_is_and_trips_the_gate(self):
        result = self.result(f"{versions()} parts 0.04", f"{versions()} parts 0.16", "--fail-above", "20%", status=1)
        self.assertEqual((result["wall"]["verdict"], result["cpu"]["verdict"], result["failed"]), ("slower", "slower", True))
        self.assertAlmostEqual(result["cpu"]["ratio"], 2.5, delta=0.3)
        self.assertAlmostEqual(result["wall"]["ratio"], result["wall"]["after_s"] / result["wall"]["before_s"], places=5)
        changing = named(result["functions"], "changing")
        self.assertEqual((changing["verdict"], named(result["stages"], "filter")["verdict"]), ("slower", "slower"))
        self.assertAlmostEqual(changing["ratio"], 4, delta=0.6)
        self.assertIn(named(result["functions"], "steady")["verdict"], ("same", "unclear"))
        self.assertRegex(said(result, "explanations", "accounts"), r"filter \(\+.* changing \(\+")
        self.assertEqual((result["rounds"], len(result["after"]["wall_s"])), (8, 8))

    def test_it_ends_early_when_the_answer_is_plain_and_keeps_the_output_away(self):
        done = self.whyslow("compare", "--json", "--budget", 100, "--fail-above", "10%", "--keep", "kept", "--run",
                            "echo noise; echo more >&2; sleep 0.2", "--run", "sleep 0.02")
        result = json.loads(done.stdout)
        self.assertEqual((result["ended"], result["wall"]["verdict"], result["failed"]), ("narrow", "faster", False))
        self.assertNotIn("more", done.stderr)
        self.assertEqual(sorted(os.listdir("kept")), ["after.whyslow", "before.whyslow"])
        self.assertEqual(self.of_captures("kept/before.whyslow", "kept/after.whyslow")["wall"]["verdict"], "faster")

    def test_both_warm_up_and_then_take_turns_in_no_fixed_order(self):
        result = json.loads(self.whyslow("compare", "--json", "--runs", 24, "--run", "printf a >>log", "--run",
                                         "printf b >>log").stdout)
        log = Path("log").read_text()
        self.assertEqual((len(log), result["rounds"]), (50, 24))
        self.assertEqual({log[at:at + 2] for at in range(2, 50, 2)}, {"ab", "ba"})

    def test_the_budget_ends_it_but_not_before_three_rounds(self):
        result = json.loads(self.whyslow("compare", "--json", "--budget", 0.01, "--run", "true", "--run", "true").stdout)
        self.assertEqual((result["ended"], result["rounds"]), ("budget", 3))

    def test_how_text_is_split(self):
        Path("a script").write_text('#!/bin/sh\nprintf "[%s]" "$MODE" "$@" >words\n')
        Path("a script").chmod(0o755)
        self.runs("true", r"""MODE='x y' ./a\ script 'it''s' "a \"b\" \n" '' '$HOME|*'""", rounds=1)
        self.assertEqual(Path("words").read_text(), r'[x y][its][a "b" \n][][$HOME|*]')
        self.runs("true", "'./a script' $((6 * 7)) | cat", rounds=1)
        self.assertEqual(Path("words").read_text(), "[][42]")

    def test_a_failure_stops_it_with_the_commands_own_words(self):
        os.mkdir("scratch")
        done = self.runs("true", "echo no such image >&2; exit 3", status=2, env={"TMPDIR": "scratch"})
        self.assertRegex(done.stderr, r"no such image\n.*after: .*exit status 3.*--ignore-failure")
        self.assertEqual((done.stdout, os.listdir("scratch")), ("", []))
        self.assertIn("not found", self.runs("no-such-program", "true", "--ignore-failure", status=2).stderr)
        self.runs("true", "kill -SEGV $$", "--ignore-failure", status=2)
        result = self.result("true", "false", "--ignore-failure", rounds=2)
        self.assertIn("0, and then 1", said(result, "warnings", "exit-status"))

    def test_bad_usage(self):
        both = "--run", "true", "--run", "true"
        for words, message in [((), "two things"), (both[:2], "two things"), (("a", "b", *both), "either two captures"),
                               (("--run", "a 'b", *both[:2]), "never closed"), (("--run", " ", *both[:2]), "no program"),
                               (("--runs", 3, "a", "b"), "need --run"), (("--runs", 0, *both), "whole number"),
                               (("--runs", 3, "--budget", 3, *both), "not both"), (("missing", "b"), "cannot open missing"),
                               *((("--fail-above", bad, *both), "percentage") for bad in ("5", "-5%", "x%", "%", "5%%", "nan%"))]:
            with self.subTest(words):
                self.assertIn(message, self.whyslow("compare", *words, status=2).stderr)

    def test_ctrl_c_gives_the_result_so_far(self):
        terminal = Terminal(self, [self.executable, "compare", "--runs", "900", "--run", "sleep 0.02", "--run", "sleep 0.03"])
        terminal.expect(r"round ([4-9]|\d\d+) of 900")
        terminal.type("\x03")
        self.assertRegex(terminal.finish(), r"(?s)Wall time.*until it was interrupted")
        self.assertEqual(terminal.process.returncode, 0)

    def test_a_signal_before_any_result_ends_the_program_too(self):
        process = self.start("compare", "--run", "echo $$ >pid; exec sleep 100", "--run", "true")
        while not Path("pid").exists() or not Path("pid").read_text():
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        self.assertIn("no result", process.communicate(timeout=30)[1])
        self.assertEqual((process.returncode, os.path.exists(f"/proc/{Path('pid').read_text().strip()}")), (2, False))


class Explanations(CompareCase):
    def test_time_that_moves_into_a_wait(self):
        result = self.result(f"{versions()} paced 0.12", f"{versions()} paced 0.02", rounds=6)
        self.assertRegex(said(result, "explanations", "moved"), r"from changing \(−.* into sleeping in paced \(\+")

    def test_time_that_moves_to_another_thread(self):
        result = self.result(f"{versions()} handed_over 0", f"{versions()} handed_over 1")
        self.assertIn("from the main thread to other threads", said(result, "explanations", "moved"))

    def test_findings_that_come_and_go(self):
        reasons = program("reasons.c", "-fno-tree-vectorize", "-lm")
        result = self.of_captures(self.capture(reasons, "naps"), self.capture(reasons, "remainders"))
        self.assertEqual([(row["cause"], row["change"]) for row in result["findings"]],
                         [("sleep", "went"), ("slow-arithmetic", "appeared")])


class Captures(CompareCase):
    def test_one_run_each_shows_a_large_change_and_says_what_it_cannot(self):
        before, after = (self.capture(versions(), "parts", seconds) for seconds in (0.1, 0.4))
        result = self.of_captures(before, after)
        self.assertEqual((result["cpu"]["verdict"], named(result["functions"], "changing")["verdict"]), ("slower", "slower"))
        self.assertIn("cannot show", said(result, "warnings", "one-run"))
        self.assertFalse(said(result, "warnings", "unrelated"))
        itself = self.of_captures("--fail-above", "0%", before, before)
        self.assertEqual({row["verdict"] for row in [itself["wall"], *itself["functions"], *itself["stages"]]}, {"unclear"})
        self.assertLess(itself["wall"]["low"], 0.95)

    def test_functions_are_matched_where_inlining_changed(self):
        before = self.capture(versions(), "parts", 0.2)
        row = named(self.of_captures(before, self.capture(versions("-DINLINED"), "parts", 0.2))["functions"], "changing")
        self.assertEqual((row["matched"], row["verdict"]), ("name", "unclear"))
        result = self.of_captures(before, self.capture(versions("-DINLINED", "-g0"), "parts", 0.2))
        row = named(result["functions"], "changing")
        self.assertEqual((row["matched"], row["verdict"], row["ratio"]), ("absorbed", "unclear", None))
        self.assertAlmostEqual(named(result["functions"], "step")["self"]["ratio"], 1, delta=0.2)

    def test_stripped_code_is_matched_after_it_has_moved(self):
        after = self.capture(versions("-s", "-DPADDING=300"), "parts", 0.4)
        for flag in "-s", "-g":
            with self.subTest(flag):
                rows = self.of_captures(self.capture(versions(flag), "parts", 0.1), after)["functions"]
                self.assertEqual(rows[0]["verdict"], "slower")
                self.assertAlmostEqual(rows[0]["self"]["ratio"], 4, delta=0.8)
                self.assertEqual(rows[0]["before_name"] == "changing", flag == "-g")
                self.assertIn(rows[0]["matched"], ("code", "place"))

    def test_sides_that_differ_in_more_than_the_change(self):
        one = self.capture(versions(), "fixed_threads", 1)
        other = self.capture(versions(), "fixed_threads", 3, options=["--engine", "pause", "--cpus", "1"])
        kinds = {row["kind"] for row in self.of_captures(one, other)["warnings"]}
        self.assertLessEqual({"engine", "threads"} | ({"machine"} if len(os.sched_getaffinity(0)) > 1 else set()), kinds)
        done = self.whyslow("compare", one, self.capture("sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"))
        self.assertIn("unrelated programs", done.stderr)

    def test_a_cut_capture_decides_nothing(self):
        whole = self.capture(versions(), "parts", 0.6)
        Path("cut").write_bytes(Path(whole).read_bytes()[:os.path.getsize(whole) // 4])
        result = self.of_captures("--fail-above", "5%", "cut", whole, status=2)
        self.assertEqual(({row["verdict"] for row in [result["wall"], result["cpu"], *result["functions"]]}, result["failed"]),
                         ({"unclear"}, False))

    def test_exact_counts_need_no_margin(self):
        for name, count in ("old", 1000), ("new", 1030):
            Path(name).write_text(f"# callgrind format\nevents: Ir\nfl=a.c\nfn=main\n3 {count}\n")
        self.assertAlmostEqual(self.of_captures("--fail-above", "2%", "old", "new", status=1)["cpu"]["low"], 1.03, places=4)

    def test_a_renamed_function_and_a_stripped_copy(self):
        before = self.capture(versions(), "parts", 0.2)
        rows = self.of_captures(before, self.capture(versions("-Dchanging=altering"), "parts", 0.2))["functions"]
        self.assertEqual(named(rows, "altering")["before_name"], "changing")
        self.command("strip", versions(), "-o", "bare")
        self.assertFalse(said(self.of_captures(before, self.capture("./bare", "parts", 0.2)), "warnings", "unrelated"))

    def test_imports_and_their_units(self):
        Path("old").write_text("main;parse 100\nmain;draw 1000\n")
        Path("new").write_text("main;parse 100\nmain;draw 3000\n")
        result = self.of_captures("--unit", "bytes", "--fail-above", "50%", "old", "new", status=1)
        self.assertEqual((result["wall"]["ratio"], result["unit"]), (None, "bytes"))
        self.assertAlmostEqual(named(result["functions"], "draw")["after"], 3000)
        self.whyslow("import", "old", "--unit", "bytes", "-o", "old.whyslow")
        self.assertIn("two of one kind", self.whyslow("compare", "old.whyslow", self.capture("true"), status=2).stderr)

    def test_names_stay_text_in_markdown_and_on_a_terminal(self):
        name = "a|b `c` <i>@d\x1b[2J"
        shutil.copy(self.capture(versions(), "parts", 0.02, name), "old|one")
        after = self.capture(versions(), "parts", 0.4, name)
        lines = self.whyslow("compare", "--markdown", "--limit", 5, "old|one", after).stdout.splitlines()
        self.assertTrue(any(line.startswith(r"| `` a\|b `c` <i>@d?[2J `` |") for line in lines), lines)
        self.assertEqual({line.replace(r"\|", "").count("|") for line in lines if line.startswith("|")}, {7})
        self.assertFalse([line for line in lines if line.startswith("- ") and ("<i>" in line.replace(r"\<", "") or "@d" in line)])
        text = self.whyslow("compare", "old|one", after, env={"COLUMNS": "60"}).stdout
        self.assertNotIn("\x1b", text)
        self.assertLessEqual(max(map(len, text.splitlines())), 60)
