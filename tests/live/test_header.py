"""whyslow.h by itself: how it compiles, and what it does without the profiler."""

from pathlib import Path

from harness import PROGRAMS, TESTS, Case, compile_to, program
from wine import msvc_flags

INCLUDE = f"-I{TESTS.parent}/include"
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror", "-DWHYSLOW_WARNINGS_"]


class Header(Case):
    def test_it_compiles_cleanly_and_links_with_nothing(self):
        for compiler, *flags in (["gcc", "-std=c99"], ["clang", "-std=c11"], ["g++", "-xc++", "-std=c++11"],
                                 ["clang++", "-xc++", "-std=c++20"]):
            with self.subTest(compiler):
                self.command(compiler, *flags, *STRICT, "-O2", INCLUDE, PROGRAMS / "timers.c", PROGRAMS / "timers_tic.c")
                self.assertEqual(self.command("./a.out").stderr, "")

    def test_under_the_rules_of_msvc(self):
        for language in "c", "c++":
            self.command("clang", f"-x{language}", *msvc_flags(), "-Wall", "-Wextra", "-Werror", "-c", PROGRAMS / "timers.c")

    def test_under_mingw_it_agrees_with_windows_h_before_or_after(self):
        for compiler in "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-g++":
            for headers in ("windows.h", "whyslow.h"), ("whyslow.h", "windows.h"):
                self.command(compiler, *STRICT, "-O2", INCLUDE, *(f"-include{name}" for name in headers), PROGRAMS / "timers.c",
                             PROGRAMS / "timers_tic.c")

    def test_timers_work_and_log_without_the_profiler(self):
        library = compile_to("libtic.so", "timers_tic.c", "-shared", "-fPIC", "-fvisibility=hidden")
        binary = compile_to("timers", "timers.c", library)
        self.assertRegex(self.command(binary, env={"WHYSLOW_LOG": "1"}).stderr,
                         r"\Awhyslow:     inner\?line: [\d.]+ ms\nwhyslow:   outer: [\d.]+ ms\nwhyslow: scope: [\d.]+ ms\n\Z")
        profile = self.record(binary)
        self.assertEqual(profile.stage("inner\nline")["parent"], "outer")

    def test_on_android_it_logs_through_syslog(self):
        self.command("gcc", "-D__ANDROID__", INCLUDE, "-c", PROGRAMS / "timers.c")
        needed = self.command("nm", "-u", "timers.o").stdout.split()
        self.assertEqual(("syslog" in needed, "stderr" in needed), (True, False))

    def test_a_stale_variable_does_no_harm(self):
        Path("other").write_text("stg1" * 10)
        for path in "other", "/dev/null", "missing":
            self.assertIn("truth descend", self.command(program("staged.c"), "recursion", env={"WHYSLOW_STAGES_1": path}).stdout)
