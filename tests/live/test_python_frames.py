"""Python frames among the native ones, in every version and on every engine."""

import re
import signal
import subprocess
import sysconfig
from pathlib import Path

from harness import PROGRAMS, TESTS, Profile, compile_to, engines, program, variants
from scripts import PYTHONS, SYSTEM_PYTHON, VERSIONS, ScriptCase, line, needs_pythons, python, words_for


class EveryVersion(ScriptCase):
    def assert_mixed(self, profile, version="3.11"):
        self.assertEqual(profile.report["python"]["version"], version)
        self.assert_true_to_itself(profile, slack=0.06 if profile.run["engine"] == "timer" else 0.03)
        self.assert_one_moment(profile)
        self.assertGreater(profile.share_of(r";<module>;mixed;timed;consume;relay;produce;.*native_b"), 0.03)
        self.assertGreater(profile.share_of(r";timed;drive;outer;inner;.*native_a"), 0.03)
        self.assertIn("apply" if version == "3.10" else "Filter.apply", profile.names())
        lines = {(row["function"], row["line"]): row for row in profile.report["lines"]}
        self.assertGreater(lines["spin", line("hot")]["self_cpu_s"], 0.6 * profile.seconds("spin", "self_cpu_s"))
        self.assertGreater(lines["second", line("calls b")]["total_cpu_s"], 0.9 * profile.seconds("second"))
        [wait] = [wait for wait in profile.report["waits"] if wait["kind"] == "sleep"]
        self.assertEqual((wait["function"], wait["line"]), ("naps", line("sleeps")))

    def test_debians_build_on_every_engine(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                profile = self.scene("mixed", prefix=prefix, options=options)
                self.assert_mixed(profile)
                if engine.startswith("perf"):
                    self.assertGreater(profile.run["rate_hz"], 700)

    @needs_pythons
    def test_each_version(self):
        for version in variants(VERSIONS):
            for engine in variants(["pause", "perf"]):
                with self.subTest(version, engine=engine):
                    self.assert_mixed(self.scene("mixed", interpreter=python(version), options=["--engine", engine]), version)

    @needs_pythons
    def test_frames_caught_half_built_are_dropped_and_counted(self):
        callers = {"leaf": "middle", "middle": "churn", "churn.<locals>.<genexpr>": "churn", "<genexpr>": "churn"}
        dropped = 0
        for version in variants(VERSIONS):
            with self.subTest(version):
                profile = self.scene("churn", interpreter=python(version), options=["-F", "5000"])
                for stack in profile.stacks:
                    for caller, callee in zip(stack.split(";"), stack.split(";")[1:]):
                        self.assertEqual(callers.get(callee, caller), caller, stack)
                self.assertLess(profile.share_of("Python frames unknown"), 0.03)
                self.assertGreater(profile.share_of(";middle;leaf"), 0.01)  # 2% and up, by the CPU
                dropped += profile.report["python"]["dropped_frames"]
        self.assertGreater(dropped, 10)

    @needs_pythons
    def test_the_gil_the_collector_and_the_limit_of_recursion(self):
        for version in variants(VERSIONS):
            with self.subTest(version):
                profile = self.scene("gil", interpreter=python(version))
                [main, other] = sorted(profile.report["threads"], key=lambda thread: thread["tid"])
                self.assertGreater(main["blocked"]["gil"], 0.25)
                holder = profile.report["python"]["gil_holders"][0]
                self.assertEqual((holder["tid"], holder["function"], holder["line"]), (other["tid"], "spin", line("hot")))
                self.assert_true_to_itself(self.scene("garbage", interpreter=python(version)))
                profile = self.scene("deep", interpreter=python(version))
                self.assert_true_to_itself(profile, slack=0.06)
                self.assertGreater(profile.share_of(r";deep(;descend){980,990};timed;bottom;spin"), 0.5)

    @needs_pythons
    def test_layouts_are_those_of_the_headers(self):
        for headers in [sysconfig.get_path("include"), *(PYTHONS / each / f"include/python{each}" for each in VERSIONS)]:
            with self.subTest(headers):
                oracle = compile_to("layout", TESTS / "oracles/python_layout.c", TESTS.parent / "src/python/layouts.c", "-O0",
                                    f"-I{TESTS.parent}/src", f"-I{headers}", f"-I{headers}/internal")
                rows = [row.split() for row in self.command(oracle).stdout.splitlines()]
                self.assertGreater(len(rows), 25)
                self.assertEqual([row for row in rows if row[1] != row[2]], [])

    @needs_pythons
    def test_lines_are_those_that_python_gives(self):
        library = compile_to("lines.so", TESTS.parent / "src/python/lines.c", "-shared", "-fPIC", f"-I{TESTS.parent}/src")
        for version in variants(VERSIONS):
            checked, wrong = self.command(python(version), PROGRAMS / "line_tables.py", library).stdout.split()
            self.assertEqual((version, wrong), (version, "0"))
            self.assertGreater(int(checked), 5000)

    @needs_pythons
    def test_a_free_threaded_build_gets_its_native_profile(self):
        profile = self.scene("sorts", interpreter=python("3.14t"))
        self.assertIn("free-threaded", profile.warning("python-unread"))
        self.assertEqual((profile.report["python"], "sorts" in profile.names()), (None, False))
        self.assertGreater(profile.share_of("_PyEval_EvalFrameDefault"), 0.5)

    def test_so_do_other_versions_and_pypy(self):
        loop = "void _PyEval_EvalFrameDefault(void) {} char _PyRuntime[9999], PyCode_Type[999];"
        for exports, words in ((f"{loop} const long Py_Version = 0x030f00f0;", "version 3.15"), (loop, "older than 3.10"),
                               (f"{loop} const long Py_Version = 0x030e00a1;", "before its release"),
                               ("void pypy_main_startup(void) {}", "PyPy")):
            Path("other.c").write_text(exports + "int main(void) { for (volatile int i = 0; i < 30000000; i++); }")
            profile = self.record(compile_to("python3", self.folder / "other.c", "-rdynamic"))
            self.assertIn(words, profile.warning("python-unread"))
            self.assertEqual(profile.hottest()["name"], "main")


class Launches(ScriptCase):
    def test_a_shared_libpython_that_is_linked_or_opened_later(self):
        library = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
        for flags in [], ["-Wl,--no-as-needed", str(library)]:
            with self.subTest(flags):
                profile = self.record(program("embeds.c", *flags), library, SYSTEM_PYTHON, *words_for("mixed"))
                self.assert_true_to_itself(profile, slack=0.03)
                self.assert_one_moment(profile)
                self.assertGreater(profile.share_of(";main;<module>;mixed;"), 0.7)

    def test_a_libpython_that_is_closed_and_opened_again(self):
        library = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
        script = ("import time\ndef spin(end):\n while time.process_time() < end: sum(range(9999))\n"
                  "spin(time.process_time() + 0.2)")
        profile = self.record(program("unloads_python.c"), library, SYSTEM_PYTHON, "-S", "-c", script)
        self.assertGreater(profile.share_of(";main;without_python"), 0.35)
        self.assertGreater(profile.share_of(";<module>;spin"), 0.35)

    def test_a_virtual_environment_behind_a_shell_with_children(self):
        self.command(SYSTEM_PYTHON, "-m", "venv", "--without-pip", "my venv")
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                profile = self.record("sh", "-c", '"$@"; true', "sh", "my venv/bin/python", *words_for("children"),
                                      prefix=prefix, options=options)
                self.assertEqual(profile.output.count("first_in_child"), 2)
                self.assert_true_to_itself(profile)

    def test_attaching(self):
        for interpreter in [SYSTEM_PYTHON, *filter(Path.exists, map(python, ["3.10", "3.14"]))]:
            with self.subTest(interpreter), subprocess.Popen([interpreter, *words_for("serving")],
                                                             stdout=subprocess.PIPE) as server:
                self.addCleanup(server.kill)
                server.stdout.readline()
                self.whyslow("record", "-p", server.pid, "--duration", 0.5)
                self.whyslow("record", "-p", server.pid, "--duration", 0.1, "--engine", "perf", "-o", "native.whyslow")
                self.assertIsNone(server.poll())
                server.kill()
                profile = Profile(self, "profile.whyslow")
                self.assertEqual(profile.run["engine"], "pause")
                self.assert_one_moment(profile)
                self.assertTrue(any("Thread.run;" in stack or ";run;" in stack for stack in profile.folded("--wall")))
                self.assertIn("--engine pause", Profile(self, "native.whyslow").warning("python-unread"))

    def test_names_that_are_not_ascii_and_code_from_exec(self):
        folder = Path("dossier é \udcff")
        folder.mkdir()
        (folder / "größe.py").write_bytes("\ufeffdef 计算𐐀(spin):\r\n    spin(0.2)  # größer\r\n".encode())
        profile = self.scene("named", folder.resolve())
        self.assert_true_to_itself(profile)
        self.assertIn("spin(0.2)  # größer", self.whyslow("annotate", "计算𐐀", profile.capture).stdout)
        for engine in "perf", "pause":
            profile = self.scene("generated", options=["--engine", engine])
            self.assertEqual(profile.share_of("made_a.*native_b|made_b.*native_a"), 0)
            self.assertGreater(min(profile.share_of(f"made_{each}.*native_{each}") for each in "ab"), 0.25)

    def test_the_scripts_signals_are_its_own(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                done = self.whyslow("record", "-o", f"{engine}.whyslow", *options, SYSTEM_PYTHON, *words_for("signals"),
                                    prefix=prefix, status=128 + signal.SIGINT)
                self.assertRegex(done.stderr, r"in spin\n(.*\n)+KeyboardInterrupt")

    def test_no_signal_outlives_an_exec_or_piles_up(self):
        profile = self.scene("executes", program("brief.c", "-static"))
        self.assertAlmostEqual(profile.seconds("busy"), profile.truth["busy"], delta=0.3 * profile.truth["busy"])
        queued = self.scene("deaf", program("brief.c", "-static"), options=["-F", "10000"]).output
        self.assertLess(int(re.match(r"\d+", queued)[0]), 1500)

    def test_a_sandbox_that_is_set_up_through_ctypes(self):
        self.assertGreater(self.scene("sandboxed").run["cpu_s"], 0.15)
