"""Each export is read back by the viewer that it is for, and held against the report."""

import functools
import gzip
import json
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import readers
from harness import SHARED, TESTS, Case, Profile, compile_to, line_of, program
from readers import csv_rows, query
from terminal import Terminal

FORMATS = "folded pprof firefox trace callgrind gprof csv sqlite".split()
OLD_CAPTURE = TESTS / "captures/version-1.whyslow"
FUNCTIONS = "main unpack mix smooth ping pong descend help".split()


@functools.cache
def recording(executable, built, *arguments, options=()):
    """Made once, for tests that only read it."""
    capture = SHARED / f"exported-{random.getrandbits(64):x}.whyslow"
    subprocess.run([executable, "record", "-o", capture, *options, "--", built, *arguments], check=True, capture_output=True)
    return capture


def protobuf_fields(data):
    """Enough of the wire format to add up a pprof file without starting Go for each."""
    numbers = iter(data)
    for key in varints(numbers):
        value = next(varints(numbers))
        yield key >> 3, bytes(next(numbers) for _ in range(value)) if key & 7 else value


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def read_json(path):
    return json.loads(Path(path).read_bytes().decode("utf-8"))


def flat_rows(text):
    """Self seconds and calls, by name. It suits gprof's own output too."""
    rows = re.findall(r"^ *\d+\.\d+ +\d+\.\d+ +(\d+\.\d+) +(?:(\d+) +\d+\.\d+ +\d+\.\d+)? +(\S.*)$", text.split("\f")[0], re.M)
    return [(name, float(seconds), calls) for seconds, calls, name in rows]


def total_seconds(format, path, is_wall):
    if format == "folded":
        return sum(int(line.rsplit(" ", 1)[1]) for line in Path(path).read_text().splitlines()) / 1e6
    if format == "pprof":
        samples = [dict(protobuf_fields(value)) for key, value in protobuf_fields(gzip.open(path).read()) if key == 2]
        return sum(list(varints(sample[2]))[2 if is_wall else 1] for sample in samples) / 1e9
    if format == "firefox":
        return sum(sum(thread["samples"]["weight"]) for thread in read_json(path)["threads"]) / 1e3
    if format == "trace":
        states = [event["args"] for event in read_json(path)["traceEvents"] if event["cat"] == "state"]
        return sum(state["cpu_us"] + is_wall * state["wait_us"] for state in states) / 1e6
    if format == "callgrind":
        without_calls = re.sub(r"^calls=.*\n.*\n", "", Path(path).read_text(), flags=re.M)
        return sum(map(int, re.findall(r"^\d+ (\d+)$", without_calls, re.M))) / 1e6
    if format == "gprof":
        return sum(seconds for _, seconds, _ in flat_rows(Path(path).read_text()))
    if format == "csv":
        return sum(float(row["self_s"]) for row in csv_rows(path))
    return query(path, f"SELECT total(cpu_s + {is_wall} * wait_s) FROM samples")[0][0]


class ExportCase(Case):
    def profile(self, *flags):
        return Profile(self, recording(self.executable, program("exported.c", *flags)))

    def export(self, format, profile, *options):
        self.whyslow("export", "--format", format, "-o", format, *profile.options, *options, profile.capture)
        return format

    def assert_like_report(self, seconds, profile, *fields):
        for name in FUNCTIONS:
            self.assertAlmostEqual(seconds[name], sum(profile.seconds(name, field) for field in fields), delta=2e-5, msg=name)


class ExportTotals(ExportCase):
    def assert_totals(self, profile, *options):
        is_wall = "--wall" in options
        wait = sum(thread["runnable_s"] + thread["blocked_s"] for thread in profile.report["threads"])
        whole = profile.run["cpu_s"] + is_wall * wait
        self.assertGreater(whole, 0)
        for format in FORMATS:
            half_a_unit = {"gprof": 5e-4, "folded": 5e-7, "callgrind": 5e-7}.get(format, 0)
            with self.subTest(format=format, options=(*profile.options, *options)):
                self.assertAlmostEqual(total_seconds(format, self.export(format, profile, *options), is_wall), whole,
                                       delta=half_a_unit + (2e-6 if is_wall else 1e-8))

    def test_they_agree_under_every_filter(self):
        for options in ([], ["--stage", "filter"], ["--stage", "descend"], ["--thread", "helper"],
                        ["--from", "0.05", "--to", "0.15"]):
            profile = self.profile().again(*options)
            self.assert_totals(profile)
            self.assert_totals(profile, "--wall")

    def test_they_include_time_that_has_no_samples(self):
        profile = Profile(self, recording(self.executable, program("exported.c"), options=("-F", "1")))
        self.assertGreater(profile.share_of("sampled?]$"), 0.1)
        self.assert_totals(profile)
        self.assert_totals(profile, "--wall")
        sums = query("sqlite", "SELECT tid, total(cpu_s + wait_s) FROM samples JOIN threads ON id = thread_id GROUP BY id")
        for thread in profile.report["threads"]:
            self.assertAlmostEqual(dict(sums)[thread["tid"]], thread["wall_s"], delta=1e-5)


class ExportViewers(ExportCase):
    @readers.needs_pprof
    def test_pprof(self):
        profile = self.profile()
        path = self.export("pprof", profile)
        own, total = readers.pprof_seconds(self, path)
        self.assert_like_report(own, profile, "self_cpu_s")
        self.assert_like_report(total, profile, "total_cpu_s")
        self.assertAlmostEqual(sum(own.values()), profile.run["cpu_s"], delta=1e-6)
        for label, seconds in (("stage=^blur$", profile.stage("blur")["cpu_s"]),
                               ("stages=^filter", profile.stage("filter")["cpu_s"]),
                               ("thread=helper", profile.again("--thread", "helper").run["cpu_s"])):
            self.assertAlmostEqual(sum(readers.pprof_seconds(self, path, f"-tagfocus={label}")[0].values()), seconds, delta=1e-6)
        _, wall = readers.pprof_seconds(self, path, "-sample_index=wall")
        self.assert_like_report(wall, profile, "total_cpu_s", "total_wait_s")
        self.assertIn(f"of {profile.run['samples']} total", readers.pprof(self, path, "-top", "-sample_index=samples"))

        raw = readers.pprof(self, path, "-raw")
        build_id = re.search(r"Build ID: (\w+)", self.command("readelf", "-n", program("exported.c")).stdout)[1]
        self.assertRegex(raw, rf"Mappings\n1: \S+ \S+/exported {build_id} ")
        mixing, call = line_of("exported.c", "the mixing"), line_of("exported.c", "the call of mix")
        address = re.search(rf"(0x\w+) M=1 mix \S+:{mixing} .*\n +unpack \S+:{call} ", raw)[1]
        self.assertIn(f"exported.c:{mixing}", self.command("addr2line", "-e", program("exported.c"), address).stdout)
        self.assertIn("wall/nanoseconds[dflt]", readers.pprof(self, self.export("pprof", profile, "--wall"), "-raw"))

    @readers.needs_firefox
    def test_firefox(self):
        profile = self.profile()
        with readers.firefox(self, self.export("firefox", profile, "--wall")) as ask:
            threads = {thread["name"]: thread for thread in ask("thread", "list")["threads"]}
            functions = [function for name in ("exported", "helper") for function in ask(
                "thread", "functions", "--include-idle", "--thread", threads[name]["threadHandle"])["functions"]]
            markers = {row["markerName"]: row for row in ask("thread", "markers", "--thread", "t-0")["byType"]}
            self.assertEqual([counter["label"] for counter in ask("counter", "list")["counters"]], ["Resident memory"])
        seconds = {row["name"]: row["totalSamples"] / 1e3 for row in functions}
        self.assert_like_report(seconds, profile, "total_cpu_s", "total_wait_s")
        self.assertIn("exported!mix", [row["nameWithLibrary"] for row in functions])
        self.assertAlmostEqual(threads["helper"]["cpuMs"], 40, delta=8)
        self.assertEqual([markers[name]["count"] for name in ("decode", "filter", "blur", "frame", "descend")],
                         [20, 20, 20, 20, 1])
        self.assertAlmostEqual(markers["decode"]["durationStats"]["avg"] * 20 / 1e3,
                               profile.stage("decode")["wall_s"], delta=1e-6)

    def test_firefox_tables_are_whole_and_have_lines(self):
        document = read_json(self.export("firefox", self.profile()))
        shared = document["shared"]
        tables = [table for table in shared.values() if isinstance(table, dict)]
        for table in tables + [thread[key] for thread in document["threads"] for key in ("samples", "markers")]:
            self.assertEqual({len(column) for column in table.values() if isinstance(column, list)}, {table["length"]})
        for thread in document["threads"]:
            self.assertEqual(thread["samples"]["time"], sorted(thread["samples"]["time"]))
        text, functions, frames = shared["stringArray"], shared["funcTable"], shared["frameTable"]
        main = functions["name"].index(text.index("main"))
        self.assertRegex(text[shared["sources"]["filename"][functions["source"][main]]], r"/exported\.c$")
        self.assertIn((main, line_of("exported.c", "the call of unpack")), list(zip(frames["func"], frames["line"])))

    @readers.needs_speedscope
    def test_folded_in_speedscope(self):
        profile = self.profile()
        for options, fields in ([], ["total_cpu_s"]), (["--wall"], ["total_cpu_s", "total_wait_s"]):
            frames = readers.speedscope(self, self.export("folded", profile, *options))[0]["frames"]
            self.assert_like_report({frame["name"]: frame["total"] / 1e6 for frame in frames}, profile, *fields)
            self.assertEqual("[sleeping]" in [frame["name"] for frame in frames], "--wall" in options)

    @readers.needs_speedscope
    def test_trace_in_speedscope(self):
        profile = self.profile()
        seconds = Counter()
        for row in readers.speedscope(self, self.export("trace", profile)):
            for frame in row["frames"]:
                seconds[re.search(r", (.*) \(tid", row["name"])[1], frame["name"].split(" {")[0]] += frame["total"] / 1e6
        for stage in "decode", "filter", "blur":
            self.assertAlmostEqual(seconds["exported", stage], profile.stage(stage)["wall_s"], delta=1e-5)
        sampled = profile.stage("descend")["wall_s"]
        self.assertAlmostEqual(seconds["exported (sampled stages)", "descend"], sampled, delta=0.01 + sampled / 2)
        self.assertGreater(seconds["exported (state)", "sleeping"], 0)
        self.assertGreater(seconds["helper (state)", "running"], 0.02)

    def test_trace_spans_and_counters(self):
        def events(*options):
            return read_json(self.export("trace", self.profile(), *options))["traceEvents"]

        whole = events()
        kinds = Counter((event["cat"], event["name"], event["args"].get("sampled")) for event in whole if event["ph"] == "X")
        self.assertEqual([kinds["call", "decode", None], kinds["frame", "frame", None], kinds["sampled", "descend", True]],
                         [20, 20, 1])
        self.assertAlmostEqual(sum(event["args"]["wait_us"] for event in whole if event["name"] == "sleeping") / 1e6,
                               self.profile().seconds("[sleeping]", "total_wait_s"), delta=1e-6)
        self.assertGreater(max(event["args"]["level"] for event in whole if event["name"] == "resident_bytes"), 1e5)
        self.assertEqual(Counter(event["name"] for event in events("--stage", "filter") if event["cat"] == "call"),
                         {"filter": 20, "blur": 20})
        self.assertEqual([event for event in events("--thread", "helper") if event["cat"] == "call"], [])
        slices = [event for event in events("--from", "0.05", "--to", "0.1") if event["ph"] == "X"]
        self.assertGreaterEqual(min(event["ts"] for event in slices), 50000)
        self.assertLessEqual(max(event["ts"] + event["dur"] for event in slices), 100000)

    @readers.needs_speedscope
    def test_calls_that_overlap_without_nesting(self):
        profile = self.profile("-DODDITIES")
        self.assertTrue(readers.speedscope(self, self.export("trace", profile)))
        phases = [event["ph"] for event in read_json("trace")["traceEvents"] if event["name"] in ("early", "late")]
        self.assertEqual(phases, ["X", "b", "e"])

    def test_a_pools_work_is_shown_on_its_threads(self):
        profile = self.record(program("pools.cpp", "-fopenmp"), "library", "background")
        spans = [event for event in read_json(self.export("trace", profile))["traceEvents"] if event["name"] == "for heavy"]
        self.assertEqual({(event["cat"], event["args"]["sampled"]) for event in spans}, {("pool", True)})
        self.assertGreater(sum(event["dur"] for event in spans) / 1e6, profile.stage("heavy")["pool_cpu_s"] / 2)

    @readers.needs_callgrind_annotate
    @readers.needs_gprof2dot
    def test_a_function_that_starts_threads_and_is_called(self):
        profile = self.profile("-DODDITIES")
        start = next(stack for stack in profile.stacks if ";start_thread" in stack).split(";")[0]
        self.assertGreater(profile.share_of(f";main;.*;{start}"), 0)
        self.assertAlmostEqual(readers.callgrind_seconds(self, self.export("callgrind", profile), "--inclusive=yes")[start],
                               profile.seconds(start), delta=1e-4)
        self.assertIn(("[thread start]", start), readers.gprof2dot(self, self.export("gprof", profile))[1])

    @readers.needs_callgrind_annotate
    def test_callgrind(self):
        profile = self.profile("-pg")
        path = self.export("callgrind", profile)
        self.assert_like_report(readers.callgrind_seconds(self, path), profile, "self_cpu_s")
        self.assert_like_report(readers.callgrind_seconds(self, path, "--inclusive=yes"), profile, "total_cpu_s")
        source = readers.callgrind_annotate(self, path)
        self.assertRegex(source, r"\d \(.*%\) +CRUNCH\(3000000\); /\* the mixing")
        self.assertRegex(source, r"the call of unpack \*/\n.*=> \S+:unpack \(20x\)")

    def test_gprof_beside_gprof(self):
        built = program("exported.c", "-pg")
        self.command(built)
        theirs = self.command("gprof", "-b", built).stdout
        ours = Path(self.export("gprof", self.profile("-pg"))).read_text()

        def headings(text):
            return [re.sub(r"\w?s/call", "", line).split() for line in text.splitlines()
                    if re.match(r"Flat|  %| time|\s+Call graph|index|Index", line)]

        def counts(text):
            """With their columns."""
            ends = re.finditer(r"^.{28} +(\d+(?:[/+]\d+)?) +(unpack|smooth|descend|<cycle 1 as a whole>) \[", text, re.M)
            return sorted((end[2], end[1], end.end(1) - end.start(), end.start(2) - end.start()) for end in ends
                          if not end[0].startswith(" " * 28))

        self.assertEqual(headings(ours), headings(theirs))
        self.assertLessEqual(set(counts(theirs)), set(counts(ours)))
        self.assertIn(("<cycle 1 as a whole>", "1+8"), [count[:2] for count in counts(theirs)])
        calls = [{name: count for name, _, count in flat_rows(text) if name in ("unpack", "smooth", "ping", "pong", "descend")}
                 for text in (ours, theirs)]
        self.assertEqual(calls, [{"unpack": "20", "smooth": "25", "ping": "5", "pong": "4", "descend": "1"}] * 2)

    @readers.needs_gprof2dot
    def test_gprof_in_gprof2dot(self):
        for profile in self.profile(), self.profile("-pg"):
            nodes, edges = readers.gprof2dot(self, self.export("gprof", profile))
            for name in "main", "unpack", "smooth", "descend", "help":
                self.assertAlmostEqual(float(nodes[name][0][:-1]),
                                       100 * profile.seconds(name) / profile.run["cpu_s"], delta=3, msg=name)
            self.assertLessEqual({("ping", "pong"), ("pong", "ping"), ("unpack", "mix")}, set(edges))
        self.assertEqual(edges["main", "smooth"][-1], "20×")


class ExportTables(ExportCase):
    def test_sqlite(self):
        profile = self.profile("-pg")
        path = self.export("sqlite", profile)
        self.assertEqual(query(path, "PRAGMA integrity_check") + query(path, "PRAGMA foreign_key_check"), [("ok",)])
        self.assert_like_report(dict(query(path, "SELECT name, total_s FROM functions")), profile, "total_cpu_s")
        self.assert_like_report(dict(query(path, "SELECT callee, sum(total_s) FROM calls GROUP BY 1")), profile, "total_cpu_s")
        for table in "functions", "lines", "stacks", "calls":
            self.assertAlmostEqual(query(path, f"SELECT sum(self_s) FROM {table}")[0][0], profile.run["cpu_s"], delta=1e-6)
        self.assertEqual(query(path, "SELECT line, calls FROM calls WHERE callee = 'unpack'"),
                         [(line_of("exported.c", "the call of unpack"), 20)])
        (calls, seconds), = query(path, "SELECT count(*), sum(length_s) FROM spans WHERE stage = 'decode'")
        self.assertEqual(calls, 20)
        self.assertAlmostEqual(seconds, profile.stage("decode")["wall_s"], delta=1e-6)
        self.assertEqual(query(path, "SELECT function, system_call FROM waits WHERE state = 'sleep'"),
                         [("main", "clock_nanosleep")])
        findings = profile.report["findings"]
        self.assertTrue(findings)
        self.assertEqual(query(path, "SELECT cause, function, line, stage FROM findings"),
                         [(row["cause"], row["function"], row["line"], row["stage"]) for row in findings])
        self.assertEqual([name for name, in query(path, "SELECT name FROM evidence WHERE finding_id = 1")],
                         list(findings[0]["evidence"]))

    def test_events(self):
        profile = Profile(self, recording(self.executable, program("waiting.c"), "memory", options=("-e", "page-faults")))
        rows = csv_rows(self.export("csv", profile, "--table", "events"))
        self.assertEqual({row["event"] for row in rows}, {"page-faults"})
        self.assertAlmostEqual(sum(float(row["self"]) for row in rows), profile.report["events"][0]["count"], delta=1)

    def test_csv_sqlite_the_help_and_the_manual_have_one_schema(self):
        profile = self.profile()
        path = self.export("sqlite", profile)
        manual, help = (TESTS.parent / "docs/exchange.md").read_text(), self.whyslow("export", "--help").stdout
        for table, in query(path, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            with self.subTest(table):
                columns = [column[1] for column in query(path, f"PRAGMA table_info({table})")]
                rows = csv_rows(self.export("csv", profile, "--table", table))
                self.assertEqual(Path("csv").read_text().splitlines()[0], ",".join(columns))
                self.assertEqual([len([cell for cell in row.values() if cell]) for row in rows],
                                 [len(row) - row.count(None) for row in query(path, f"SELECT * FROM {table}" + (
                                     " ORDER BY self_s DESC, total_s DESC, id" if table == "functions" else ""))])
                self.assertRegex(manual, rf"\| `{table}` \|.*\| {', '.join(columns)} \|")
                self.assertIn(table, help)

    def test_the_manuals_query_runs(self):
        statement = re.search(r"```sql\n(.*?)```", (TESTS.parent / "docs/exchange.md").read_text(), re.S)[1]
        rows = query(self.export("sqlite", self.profile()), statement)
        self.assertIn(("decode", "mix"), [row[:2] for row in rows])

    def test_a_database_goes_through_a_pipe(self):
        Path("scratch").mkdir()
        self.whyslow("export", "--format", "sqlite", "--table", "threads", OLD_CAPTURE, env={"TMPDIR": "scratch"},
                     prefix=["sh", "-c", '"$@" | cat >piped', "sh"])
        self.assertEqual(query("piped", "SELECT name FROM sqlite_master"), [("threads",)])
        self.assertIn(("helper",), query("piped", "SELECT name FROM threads"))
        self.assertEqual(os.listdir("scratch"), [])


class ExportNames(ExportCase):
    RENAMED = {"unpack": b"=cmd|'/c calc'!A0", "smooth": b"(1) a;b\nfn=c\r\x1b[2J",
               "descend": b"\"x\",'); DROP TABLE run; --\xff\\"}
    STAGES = "@stage", " +1", "-2", "a\"\n\udcff'"
    PLAIN = {"=cmd|'/c calc'!A0", "(1) a;b?fn=c??[2J", "\"x\",'); DROP TABLE run; --\ufffd\\"}
    WHOLE = {name.decode(errors="replace") for name in RENAMED.values()}
    built = None

    def profile(self):
        if not ExportNames.built:
            ExportNames.built = compile_to(SHARED / "awkward", "exported.c", "-g0")
            for old, new in self.RENAMED.items():
                subprocess.run(["objcopy", "--redefine-sym", old.encode() + b"=" + new, self.built], check=True)
        return Profile(self, recording(self.executable, self.built, *self.STAGES))

    def test_text_formats_are_valid_and_move_no_cursor(self):
        for format in set(FORMATS) - {"pprof", "sqlite"}:
            self.assertNotIn("\x1b", Path(self.export(format, self.profile())).read_bytes().decode("utf-8"))
        self.assertLessEqual({name.replace(";", ":") for name in self.PLAIN},
                             {frame for stack in self.profile().stacks for frame in stack.split(";")})
        self.assertLessEqual(self.PLAIN, {name for name, _, _ in flat_rows(Path("gprof").read_text())})
        self.assertLessEqual(self.WHOLE, set(read_json("firefox")["shared"]["stringArray"]))
        self.assertIn("a\"\n\ufffd'", [event["name"] for event in read_json("trace")["traceEvents"]])

    def test_no_cell_is_a_formula_and_no_name_is_sql(self):
        profile = self.profile()
        self.assertLessEqual({"'" * name.startswith("=") + name for name in self.PLAIN},
                             {row["name"] for row in csv_rows(self.export("csv", profile))})
        self.assertLessEqual({"'@stage", "' +1", "'-2", "a\"?\ufffd'"},
                             {row["name"] for row in csv_rows(self.export("csv", profile, "--table", "stages"))})
        self.assertLessEqual(self.WHOLE, {name for name, in query(self.export("sqlite", profile), "SELECT name FROM functions")})
        self.assertEqual(query("sqlite", "SELECT count(*) FROM run"), [(1,)])

    @readers.needs_callgrind_annotate
    def test_callgrind(self):
        self.assertLessEqual(self.PLAIN, set(readers.callgrind_seconds(self, self.export("callgrind", self.profile()))))

    @readers.needs_pprof
    def test_pprof(self):
        raw = readers.pprof(self, self.export("pprof", self.profile()), "-raw")
        for name in self.WHOLE:
            self.assertIn(name.replace("\r", "\n"), raw)


class ExportFailures(ExportCase):
    def refused(self, format, *words, **options):
        return self.whyslow("export", "--format", format, *words, status=2, **options).stderr

    def test_a_failed_export_leaves_the_earlier_file_and_no_other(self):
        for format in FORMATS:
            with self.subTest(format):
                Path("out").write_text("earlier")
                message = self.refused(format, "-o", "out", self.profile().capture, prefix=["prlimit", "--fsize=100"])
                self.assertRegex(message, "cannot write out: .*(ulimit -f|space)")
                self.assertEqual((os.listdir(), Path("out").read_text()), (["out"], "earlier"))
                self.assertIn("No space", self.refused(format, OLD_CAPTURE, prefix=["sh", "-c", 'exec "$@" >/dev/full', "sh"]))

    def test_an_interrupted_export_leaves_nothing(self):
        capture = recording(self.executable, program("staged.c"), "pipeline", options=("-F", "20000"))
        for _ in range(20):  # until one is caught while it writes
            process = self.start("export", "--format", "sqlite", "-o", "out", capture)
            while not os.listdir() and process.poll() is None:
                time.sleep(0.0005)
            process.terminate()
            if process.wait() == -signal.SIGTERM and not Path("out").exists():
                break
            Path("out").unlink()
        else:
            self.fail("every export was complete before the signal")
        self.assertEqual(os.listdir(), [])

    def test_the_shell_cannot_aim_it_at_its_input(self):
        Path("mine").write_bytes(OLD_CAPTURE.read_bytes())
        self.assertIn("overwrite", self.refused("csv", "mine", prefix=["sh", "-c", 'exec "$@" >>mine', "sh"]))
        self.assertIn("overwrite", self.refused("sqlite", "-o", "mine", "-", prefix=["sh", "-c", 'exec "$@" <mine', "sh"]))
        self.assertEqual(Path("mine").read_bytes(), OLD_CAPTURE.read_bytes())

    def test_binary_formats_keep_off_a_terminal(self):
        for format in "pprof", "sqlite":
            terminal = Terminal(self, [self.executable, "export", "--format", format, OLD_CAPTURE])
            self.assertRegex(terminal.finish(), rf"\Awhyslow: the {format} format is binary.* -o profile\.\S+\n\Z")
            self.assertEqual(terminal.process.returncode, 2)

    def test_bad_usage(self):
        self.assertRegex(self.refused("csv", "--table", "chairs", OLD_CAPTURE), "chairs.*functions")
        self.assertIn("csv or sqlite", self.refused("pprof", "--table", "lines", OLD_CAPTURE))
        self.assertRegex(self.refused("sqlite", OLD_CAPTURE, env={"TMPDIR": "absent"}), "absent.*TMPDIR")

    def test_a_cut_capture_gives_what_is_readable(self):
        whole = self.profile().capture.read_bytes()
        for size in len(whole) // 16, len(whole) // 2:
            Path("cut").write_bytes(whole[:size])
            report = Profile(self, "cut")
            for format in FORMATS:
                with self.subTest(format=format, size=size):
                    self.assertIn("warning", self.whyslow("export", "--format", format, "-o", "out", "cut").stderr)
                    self.assertAlmostEqual(total_seconds(format, "out", False), report.run["cpu_s"], delta=0.001)
