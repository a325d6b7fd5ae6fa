"""Other tools' profiles, as those tools write them, give the right figures and no invented ones."""

import csv
import functools
import gzip
import os
import random
import re
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SHARED, TESTS, Case, Profile, compile_to, line_of, needs_root, program, works
from perf_files import CPU_CLOCK, CYCLES, INSTRUCTIONS, PerfFile

FOREIGN = TESTS / "foreign"
PERF = ["perf", "record", "-q", "--no-bpf-event", "--no-buildid-cache", "-F", "997"]
CLOCK, DWARF = ("-e", "cpu-clock"), ("--call-graph", "dwarf")
CALLGRIND = ("valgrind", "--tool=callgrind", "--callgrind-out-file=made")
CACHES = ("--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=262144,8,64")

needs_perf = unittest.skipUnless(works("perf", "stat", "-e", "cpu-clock:u", "true"), "needs perf, and leave to use it")
needs_valgrind = unittest.skipUnless(works("valgrind", "--version"), "needs valgrind")


@functools.cache
def made_by(*words, name="made"):
    """The file that a tool writes, and the program's output. It is run once for all the tests."""
    folder = Path(tempfile.mkdtemp(dir=SHARED))
    done = subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True)
    return folder / name, done.stdout


def by_perf(*words):
    return made_by(*PERF, "-o", "made", *words)


def by_gprof(*flags, words=("300000",)):
    binary = program("call_graph.c", "-pg", *flags)
    return made_by(binary, *words, name="gmon.out")[0], binary


def by_callgrind(*options):
    return made_by(*CALLGRIND, *options, program("call_graph.c"))[0]


def unpacked(name):
    Path(name).write_bytes(gzip.decompress((FOREIGN / f"{name}.gz").read_bytes()))
    return name


class ImportCase(Case):
    def setUp(self):
        super().setUp()
        self.environment["HOME"] = str(self.folder)

    def read(self, path, *options, output=""):
        return Profile(self, path, output, options)

    def assert_refused(self, words, *parts):
        done = self.whyslow(*words, status=2)
        self.assertEqual(done.stdout, "")
        for part in parts:
            self.assertIn(part, done.stderr)

    def assert_invents_nothing(self, profile, has_times=False):
        for field in "overhead_s", "exit_status", *(() if has_times else ("wall_s", "complete_stacks")):
            self.assertIsNone(profile.run[field], field)
        for rows, field in ("threads", "wall_s"), ("threads", "blocked_s"), ("functions", "total_wait_s"), ("stages", "wall_s"):
            self.assertEqual([row for row in profile.report[rows] if row[field] is not None], [])
        self.assertTrue(profile.warning("imported"))
        for sections in [], ["--threads", "--stages", "--waits", "--syscalls", "--timeline", "--modules"]:
            figures = self.whyslow("report", *sections, *profile.options, profile.capture).stdout.split("\n! ")[0]
            self.assertNotRegex(figures, "It is|overhead|Main thread|blocked" + ("" if has_times else "|wall|whole stacks"))
            if profile.run["unit"]:
                self.assertNotRegex(figures.split("\n", 1)[1], r"\d m?s\b")

    def calls(self, profile):
        return {row["name"]: row["calls"] for row in profile.report["functions"]}


@needs_perf
class ImportsOfPerf(ImportCase):
    def shares(self, *options, flags=()):
        path, output = by_perf(*options, program("shapes.c", *flags), "shares")
        return self.read(path, output=output)

    def test_copied_stacks_get_our_unwinder_and_lines(self):
        for options, flags in ((), ()), (("-z",), ()), ((), ("-m32",)):
            with self.subTest([options, flags]):
                profile = self.shares(*CLOCK, *DWARF, *options, flags=flags)
                self.assert_true_to_itself(profile, whole=0.9)
                self.assertGreater(profile.share_of("main;play_scene;shares;large"), 0.55)
                self.assertEqual(profile.report["lines"][0]["line"], line_of("shapes.c", "large's line"))
                self.assertEqual(profile.run["command"][1:], ["shares"])
        self.assert_invents_nothing(profile, has_times=True)

    def test_a_capture_is_the_same_and_outlives_the_binary(self):
        binary = compile_to("shapes", "shapes.c")
        self.command(*PERF, *CLOCK, *DWARF, "-o", "perf.data", binary, "shares")
        direct = self.read("perf.data").report
        self.whyslow("import", "perf.data", "-o", "saved")
        Path("kept").mkdir()
        shutil.move(binary, "kept")
        self.assertEqual(self.read("saved").report, direct)
        compile_to("shapes", "shapes.c", "-O1")
        rebuilt = self.read("perf.data")
        self.assertNotIn("large", rebuilt.names())
        self.assertIn("another build", rebuilt.warning("debug-info"))
        self.assertIn("another build", self.whyslow("import", "perf.data", "-o", "saved").stderr)
        self.assertEqual(self.read("perf.data", "--symbols", "kept").hottest()["name"], "large")
        self.command("perf", "buildid-cache", "--add", "kept/shapes")
        self.assertEqual(self.read("perf.data").hottest()["name"], "large")

    def test_with_no_build_id_debug_info_of_another_build_is_not_used(self):
        for folder, level in ("other", "-O1"), ("same", "-O2"):
            Path(folder).mkdir()
            compile_to("shapes", "shapes.c", level, "-Wl,--build-id=none")
            self.command("objcopy", "--only-keep-debug", "shapes", f"{folder}/shapes.debug")
        self.command("strip", "shapes")
        self.command("objcopy", "--add-gnu-debuglink=same/shapes.debug", "shapes")
        self.command(*PERF, *CLOCK, "-o", "perf.data", "./shapes", "shares")
        self.assertEqual(self.read("perf.data", "--symbols", "same").hottest()["name"], "large")
        refused = self.read("perf.data", "--symbols", "other")
        self.assertRegex(refused.hottest()["name"], r"^shapes\+0x")
        self.assertIn("another build", refused.warning("debug-info"))

    def test_a_pipe_with_threads_forks_and_execs(self):
        script = f"({program('shapes.c')} shares; exec {program('tasks.c')} threads) >output"
        with subprocess.Popen([*PERF, *CLOCK, *DWARF, "-o", "-", "sh", "-c", script], stdout=subprocess.PIPE) as perf:
            self.whyslow("import", "-", "-o", "saved", stdin=perf.stdout, input=None)
        profile = self.read("saved", output=Path("output").read_text())
        self.assert_true_to_itself(profile)
        self.assertIn("shapes", [thread["name"] for thread in profile.report["threads"]])
        self.assertEqual(profile.again("--thread", "shapes").hottest()["name"], "large")
        self.assertLess(profile.again("--to", "0.1").run["cpu_s"], 0.11)

    def test_frame_pointers_and_a_second_event(self):
        profile = self.shares("-g", "-e", "page-faults,cpu-clock", flags=("-fno-omit-frame-pointer",))
        self.assertAlmostEqual(profile.seconds("large"), profile.truth["large"], delta=0.05)
        self.assertGreater(profile.share_of("main;play_scene;shares;large"), 0.55)
        self.assertIsNone(profile.run["complete_stacks"])
        self.assertEqual([(row["name"], row["count"] > 10) for row in profile.report["events"]], [("page-faults", True)])

    def test_a_caller_that_frame_pointers_pass_over_is_put_back(self):
        path, _ = by_perf(*CLOCK, "-g", program("call_graph.c", "-fno-omit-frame-pointer"), "300000")
        self.assertAlmostEqual(self.read(path).share_of("main;once;shared"), 0.5, delta=0.12)

    def test_no_call_graph_and_a_group_that_its_leader_samples(self):
        profile = self.shares("-e", "{cpu-clock,task-clock}:S")
        self.assertAlmostEqual(profile.seconds("large"), profile.truth["large"], delta=0.05)
        self.assertAlmostEqual(profile.report["events"][0]["count"] / 1e9, profile.run["cpu_s"], delta=0.05)
        self.assertIn("--call-graph dwarf", profile.warning("cut-stacks"))

    @needs_root
    def test_kernel_frames(self):
        profile = self.read(by_perf(*CLOCK, *DWARF, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000")[0])
        self.assertGreater(profile.share_of(r"\[kernel: read\];.*vfs_read"), 0.02)
        self.assertGreater(profile.report["threads"][0]["kernel_s"], 0)

    def test_what_is_cut_damaged_or_unfinished_is_read_with_a_warning(self):
        path, _ = by_perf(*CLOCK, *DWARF, program("shapes.c"), "shares")
        whole, count = path.read_bytes(), self.read(path).run["samples"]
        start, size = struct.unpack_from("QQ", whole, 40)
        half = start + size // 2
        for content, kind, part in [(whole[:half], "cut-short", 0.5), (whole[:start + size], "damaged", 1),
                                    (whole[:48] + bytes(8) + whole[56:start + size], "cut-short", 1),
                                    (whole[:half] + bytes(30001) + whole[half + 30001:], "damaged", 1),
                                    (gzip.compress(whole, 1)[:-20], "cut-short", 1)]:
            Path("bad").write_bytes(content)
            self.assertIn("warning: bad", self.whyslow("import", "bad", "-o", "saved").stderr)
            profile = self.read("saved")
            self.assertTrue(profile.warning(kind))
            self.assertEqual(profile.run["finished"], kind != "cut-short")
            self.assertAlmostEqual(profile.run["samples"] / count, part, delta=0.05)
            self.assertEqual(profile.hottest()["name"], "large")


class ImportsOfOtherMachines(ImportCase):
    def test_arm(self):
        for name in "aarch64", "thumb", "arm":
            with self.subTest(name):
                unpacked(name)
                profile = self.read(FOREIGN / f"{name}.data.gz", "--sysroot", ".")
                self.assertAlmostEqual(profile.share_of("start;left;middle;leaf$"), 0.75, delta=0.05)
                self.assertAlmostEqual(profile.share_of("start;right;middle;leaf$"), 0.25, delta=0.05)
                self.assertIsNone(profile.report["threads"][0]["kernel_s"])
        self.assertIn("not on this machine", self.read(FOREIGN / "arm.data.gz").warning("debug-info"))

    def test_big_endian_gprof(self):
        for name, shared_s in ("powerpc", 0.16), ("s390x", 0.45):  # as their own gprof reads them
            profile = self.read(FOREIGN / f"{name}.gmon.gz", "--binary", unpacked(f"{name}-pg"))
            self.assertAlmostEqual(profile.seconds("shared"), shared_s)
            self.assertEqual(self.calls(profile)["shared"], 101)
            self.assertEqual(profile.report["lines"][0]["line"], line_of("call_graph.c", "shared's line"))
        self.assert_refused(["report", FOREIGN / "s390x.gmon.gz", "--binary", program("call_graph.c", "-pg")], "big-endian")

    def made_up(self, order, *events):
        binary = program("call_graph.c", "-no-pie")
        at = {line.split()[-1]: int(line[:16], 16) for line in self.command("nm", "--defined-only", binary).stdout.splitlines()}
        file = PerfFile(order, *events)
        # One CPU's samples come a round before the mapping that another CPU saw first.
        for time in range(1, 4):
            file.sample(5000 + time * 10 ** 6, 7, [at["shared"]], 2000)
        file.end_round()
        file.execute(5000, 7, "made")
        file.map(5001, 7, binary, 0x400000, 0x10000)
        file.sample(5000 + 4 * 10 ** 6, 7, [at["tiny"]], 500)
        file.sample(5000 + 4 * 10 ** 6, 7, [at["tiny"]], 70, event=len(events))
        file.lose(5000 + 4 * 10 ** 6, 12)
        return file

    def test_both_byte_orders_with_cycles_and_losses(self):
        for order in "<>":
            file = self.made_up(order, CYCLES, INSTRUCTIONS)
            forms = [file.as_file(), file.as_pipe()]
            file.compress()
            for content in *forms, file.as_file():
                Path("made").write_bytes(content)
                profile = self.read("made")
                self.assertEqual((profile.run["unit"], profile.run["cpu_s"], profile.run["wall_s"]), ("cycles", None, 0.004))
                self.assertEqual([profile.seconds(name, "self") for name in ("shared", "tiny")], [6000, 500])
                self.assertEqual(profile.report["events"], [{"name": "instructions", "count": 70, "estimated": True}])
                self.assertEqual(profile.run["lost_samples"], 12)
                self.assertIn("call_graph", profile.warning("unverified"))
        self.assertTrue(profile.warning("lost-samples"))
        self.assertIn("6,500 cycles", self.command("sh", "-c", f"cat made | {self.executable} report -").stdout)

    def test_with_no_build_id_a_newer_file_is_not_used(self):
        Path("made").write_bytes(self.made_up("<", CPU_CLOCK).as_pipe())
        os.utime("made", (1e9, 1e9))
        profile = self.read("made")
        self.assertNotIn("shared", profile.names())
        self.assertIn("newer than the recording", profile.warning("debug-info"))


class ImportsOfGprof(ImportCase):
    def test_times_are_gprofs_and_calls_are_true(self):
        for flags in (), ("-no-pie",), ("-m32",):
            with self.subTest(flags):
                path, binary = by_gprof(*flags)
                profile = self.read(path, "--binary", binary)
                flat = self.command("gprof", "-b", "-p", binary, path).stdout
                self.assertAlmostEqual(profile.seconds("shared"), float(re.search(r"(\S+) +101 .*shared", flat)[1]), delta=0.011)
                self.assertAlmostEqual(profile.seconds("main"), profile.run["cpu_s"], delta=0.011)
                self.assertEqual([self.calls(profile)[name] for name in ("shared", "once", "descend")], [101, 1, 10])
                self.assertIn("shared libraries", profile.warning("imported"))
        self.assert_invents_nothing(profile)
        callers = self.whyslow("report", "--callers", "shared", "--binary", binary, path).stdout
        self.assertRegex(callers, r"often +100 +call_graph.c:" + str(line_of("call_graph.c", "often's call")))
        self.assertIn("est. total", callers)

    def test_mcount_is_set_apart(self):
        path, binary = by_gprof("-static", words=("1", "20000000"))
        self.whyslow("import", path, "--binary", binary, "-o", "saved")
        profile = self.read("saved")
        self.assertGreater(profile.seconds("[instrumentation]"), 0.5 * profile.run["cpu_s"])
        self.assertLess(profile.seconds("main"), 0.5 * profile.run["cpu_s"])
        self.assertIn("20,000,1", profile.warning("mcount"))

    def test_the_wrong_program_is_refused_with_the_cause(self):
        path, binary = by_gprof()
        self.assert_refused(["report", path], "gmon.out", "--binary")
        for other, cause in [(program("call_graph.c"), "not linked with -pg"), (by_gprof("-m32")[1], "64-bit program"),
                             (by_gprof("-no-pie")[1], "code that ends at"), (__file__, "not an ELF"), ("gone", "No such file")]:
            self.assert_refused(["import", path, "--binary", other, "-o", "saved"], "gmon.out", str(other), cause)
        self.assertFalse(Path("saved").exists())
        Path("cut").write_bytes(path.read_bytes()[:-5])
        self.assertTrue(self.read("cut", "--binary", binary).warning("cut-short"))
        Path("newer").write_bytes(b"gmon\2" + path.read_bytes()[5:])
        self.assert_refused(["report", "newer", "--binary", binary], "version 2")


@needs_valgrind
class ImportsOfCallgrind(ImportCase):
    def test_counts_are_valgrinds(self):
        for options in CACHES, ("--dump-instr=yes", "--collect-jumps=yes", "--dump-every-bb=100000", "--combine-dumps=yes"):
            with self.subTest(options):
                path = by_callgrind(*options)
                profile = self.read(path)
                totals = re.findall(r"^totals: (\d+)", path.read_text(), re.M)
                self.assertEqual(len(totals) > 1, options != CACHES)
                self.assertEqual((profile.run["unit"], profile.run["total"]), ("instructions", sum(map(int, totals))))
                self.assertEqual([row["kind"] for row in profile.report["warnings"] if "import" not in row["kind"]], [])
                self.assertAlmostEqual(profile.seconds("once", "total") / profile.seconds("often", "total"), 3, delta=0.03)
                self.assertAlmostEqual(profile.seconds("descend", "total") / profile.seconds("shared", "self"), 0.5, delta=0.01)
                self.assertEqual([self.calls(profile)[name] for name in ("shared", "descend")], [101, 10])
                self.assertEqual(profile.report["lines"][0]["line"], line_of("call_graph.c", "shared's line"))
        self.assert_invents_nothing(profile)
        self.assertIsNone(profile.report["functions"][0]["error_s"])

    def test_totals_are_valgrinds_where_the_graph_has_cycles(self):
        """As it has here, through the dynamic loader's callbacks."""
        path = by_callgrind(*CACHES)
        profile = self.read(path)
        listing = self.command("callgrind_annotate", "--inclusive=yes", "--show=Ir", "--threshold=100", "--auto=no", path).stdout
        rows = re.findall(r"^ *([\d,]+) \(.*?\) +\S+:(\w+) ?(?:\[.*)?$", listing, re.M)
        theirs = {name: int(count.replace(",", "")) for count, name in reversed(rows)}
        once = {name for name in theirs if sum(row["name"] == name for row in profile.report["functions"]) == 1}
        self.assertGreater(len(once), 20)
        self.assertEqual({name for name in once if abs(profile.seconds(name, "total") - theirs[name]) > 5}, set())

    def test_cache_misses_are_events(self):
        events = {row["name"]: row["events"] for row in self.read(by_callgrind(*CACHES)).report["functions"]}
        self.assertAlmostEqual(events["misses"]["DLmr"]["self"], 20000, delta=10)
        self.assertAlmostEqual(events["main"]["D1mr"]["total"], 20000, delta=200)

    def test_a_cut_file_says_so(self):
        whole = by_callgrind(*CACHES).read_bytes()
        Path("cut").write_bytes(whole[:len(whole) // 2])
        self.assertTrue(self.read("cut").warning("cut-short"))


GRAPH = """events: Ticks Misses
fl=(1) a.c
fn=(1) main
10 5
cfi=(2) b.c
cfn=(2) résumé(int, char)
calls=2 20
+1 95 4

fl=(2)
fn=(2)
0x14 90
+2 3
* 2 4
"""
STACKS = "main;résumé 30\nmain;ns::work(int);read_[k] 12.5\n# a remark\nmain;run (app.py:7) 7\nmain;libc.so`memcpy\t1\n"


class ImportsOfText(ImportCase):
    def test_folded_stacks_of_several_tools(self):
        Path("stacks").write_text(STACKS)
        profile = self.read("stacks")
        self.assertEqual({(row["name"], row["module"], row["total"]) for row in profile.report["functions"]},
                         {("main", "", 50.5), ("résumé", "", 30), ("ns::work", "", 12.5), ("read", "[kernel]", 12.5),
                          ("run", "", 7), ("memcpy", "libc.so", 1)})
        self.assertEqual([(row["file"], row["line"]) for row in profile.report["lines"]], [("app.py", 7)])
        self.assert_invents_nothing(profile)
        self.assertNotIn("±", self.whyslow("report", "stacks").stdout)
        self.assertIn("--unit", profile.warning("imported"))
        by_rate = profile.again("--unit", "100Hz")
        self.assertAlmostEqual(by_rate.seconds("résumé"), 0.3)
        self.assertGreater(by_rate.report["functions"][1]["error_s"], 0.05)

    def test_our_own_export_comes_back(self):
        original = self.read(TESTS / "captures/version-1.whyslow")
        self.whyslow("export", "--format", "folded", "-o", "stacks", original.capture)
        self.assertEqual(self.read("stacks", "--unit", "us").stacks, original.stacks)
        self.assertEqual(self.read("stacks").stacks, original.stacks)

    def test_tables_invent_nothing(self):
        Path("stacks").write_text(STACKS)
        for table, columns in [("run", ["wall_s", "samples", "rate_hz", "complete_stacks"]), ("functions", ["error_s"]),
                               ("threads", ["wall_s", "kernel_s", "blocked_s"])]:
            rows = csv.DictReader(self.whyslow("export", "--format", "csv", "--table", table, "stacks").stdout.splitlines())
            self.assertEqual({row[column] for row in rows for column in columns}, {""})

    def test_as_people_save_them(self):
        for text, total in (STACKS, 30), (GRAPH, 95):
            windows = text.replace("\n", "\r\n")
            for content in [windows.encode("utf-8-sig"), windows.encode("utf-16"), windows.encode("cp1252"),
                            text.rstrip().encode(), gzip.compress(text[:20].encode()) + gzip.compress(text[20:].encode())]:
                Path("saved.txt").write_bytes(content)
                profile = self.read("saved.txt")
                self.assertEqual((profile.seconds("résumé", "self"), profile.warning("damaged")), (total, ""), content)

    def test_a_graph_with_countless_paths_keeps_its_sums(self):
        depth, lines = 60, ["events: Ticks"]
        for level in range(depth):
            for side in "ab":
                lines += [f"fn={side}{level}", "1 1000"]
                for callee in "ab" if level + 1 < depth else "":
                    lines += [f"cfn={callee}{level + 1}", "calls=1 1", f"1 {500 * (depth - level - 1)}"]
        Path("graph").write_text("\n".join(lines))
        profile = self.read("graph")
        self.assertEqual({row["self"] for row in profile.report["functions"]}, {1000})
        self.assertAlmostEqual(profile.seconds("a30", "total"), 30000, delta=600)

    def test_bad_input_and_bad_usage(self):
        for name, text in {"stacks": STACKS + "main;cut", "two": "a;b 1 2\na;c 3 4\n", "huge": "a;b 1e30\n", "zero": "a;b 0\n",
                           "future": "version: 2\n" + GRAPH, "old": "PERFFILE" + "\0" * 200, "header": "PERFILE2h"}.items():
            Path(name).write_text(text)
        self.assertIn("Line 6", self.whyslow("report", "stacks").stderr)
        for name, cause in [("two", "differential"), ("huge", "limit"), ("zero", "above 0"), ("future", "version 2"),
                            ("old", "PERFFILE"), ("header", "damaged"), ("/bin/sh", "nor a perf.data"), ("gone", "No such file"),
                            (str(TESTS / "captures/version-1.whyslow"), "already")]:
            self.assert_refused(["import", name, "-o", "saved"], name, cause)
        os.symlink("stacks", "link")
        for words, cause in [(["import", "stacks", "-o", "link"], "overwrite"), (["import", "stacks"], "-o FILE"),
                             (["import", "stacks", "-o", "/dev/full"], "No space"), (["report", "stacks", "--wall"], "no waits"),
                             (["report", "stacks", "--from", "1"], "when"), (["report", "stacks", "--unit", "5"], "99Hz"),
                             (["report", "stacks", "--binary", "x"], "no gmon.out")]:
            self.assert_refused(words, cause)
        self.assertEqual(Path("stacks").read_text(), STACKS + "main;cut")
        self.assertEqual([name for name in os.listdir() if name == "saved" or name.startswith(".")], [])


class ImportsPastLimits(ImportCase):
    def assert_past_limit(self, name):
        self.assert_refused(["report", name], "limit")

    def test_size_is_judged_before_a_file_is_read_or_unpacked(self):
        Path("long").write_text(STACKS * 5000)
        os.truncate("long", 2 ** 30 + 1)
        self.assert_past_limit("long")
        Path("zeroes").write_bytes(gzip.compress(bytes(2 ** 24)) * 1100)
        done = self.whyslow("report", "zeroes", prefix=["prlimit", "--fsize=2000000"], status=2)
        self.assertIn("nor a perf.data", done.stderr)

    def test_totals_and_depth(self):
        for text in GRAPH + f"3 {10 ** 16}\n", "a 1\n" + "a;" * 10 ** 6 + "a 1\n":
            Path("made").write_text(text)
            self.assert_past_limit("made")

    def test_compressed_records_that_repeat_without_end(self):
        file = PerfFile("<", CPU_CLOCK)
        file.sample(5000, 7, [4096], 1000)
        runs_of_zeroes = (struct.pack("<I", 2 ** 17 << 3 | 2)[:3] + b"\0") * 16000
        file.data += file.framed(81, b"\x28\xb5\x2f\xfd\x00\x58" + runs_of_zeroes) + file.framed(81, runs_of_zeroes) * 15
        Path("made").write_bytes(file.as_pipe())
        self.assert_past_limit("made")

    def test_many_threads_with_a_function_each(self):
        Path("made").write_text("events: Ticks\n" + "".join(f"thread: {id}\nfn=f{id}\n1 {id}\n" for id in range(1, 20001)))
        self.assertIn("f20000", self.whyslow("report", "--functions", "made").stdout)


class ImportsOfMutants(ImportCase):
    def test_no_crash_and_no_hang(self):
        """WHYSLOW_MUTANTS sets how many there are of each kind."""
        chance = random.Random(7)
        originals = [(STACKS.encode(), []), (GRAPH.encode() * 3, []),
                     (Path(unpacked("s390x.gmon")).read_bytes(), ["--binary", unpacked("s390x-pg")])]
        originals += [(Path(unpacked(f"{name}.data")).read_bytes(), ["--sysroot", Path(unpacked(name)).parent])
                      for name in ("aarch64", "arm")]
        for original, options in originals:
            statuses = set()
            for _ in range(int(os.environ.get("WHYSLOW_MUTANTS", 12))):
                mutant = bytearray(original)
                for _ in range(chance.choice([1, 4, 30])):
                    at = chance.randrange(min(len(mutant), chance.choice([2000, len(mutant)])))
                    mutant[at:at + 1] = chance.choice([chance.randbytes(1), b"\xff", b"\0", b"9", b"9" * 19, mutant[at // 2:at]])
                Path("mutant").write_bytes(mutant)
                done = self.whyslow("report", *options, "mutant", status=None)
                self.assertNotIn("cannot be right", done.stderr)
                statuses.add(done.returncode)
            self.assertIn(statuses, [{0}, {0, 2}])
