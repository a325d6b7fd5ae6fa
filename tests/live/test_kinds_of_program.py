"""Programs that are put together in ways that once misled the report."""

import os
import shutil
import unittest
from pathlib import Path

from harness import PROGRAMS, Case, compile_to, line_of


class Kinds(Case):
    @unittest.skipUnless(shutil.which("go"), "needs Go, which `make test` installs")
    def test_goroutines_are_whole_and_the_standard_library_is_not_the_users(self):
        self.command("go", "build", "-o", "counting", PROGRAMS / "counting.go", env={"GOCACHE": os.path.abspath("cache")})
        profile = self.record("./counting")
        self.assertGreater(profile.run["complete_stacks"], 0.8)
        finding = profile.report["findings"][0]
        self.assertEqual(finding["line"], line_of("counting.go", "search"))
        self.assertNotIn("-O3", finding["advice"])

    def test_the_stages_of_a_launcher_are_those_of_its_library(self):
        worker = compile_to("libworker.so", "layers.c", "-DLAYER=3", "-shared", "-fPIC", "-s")
        application = compile_to("libapplication.so", "layers.c", "-DLAYER=2", "-shared", "-fPIC", "-s", worker)
        profile = self.record(compile_to("launcher", "layers.c", "-DLAYER=1", "-s", application))
        for name in "sharpen", "rotate":
            self.assertAlmostEqual(profile.stage(name)["cpu_s"], 0.15, delta=0.04)

    def test_an_allocators_idle_thread_is_no_cause(self):
        allocator = compile_to("libjemalloc.so", "layers.c", "-DLAYER=3", "-DSECONDS=0.01", "-shared", "-fPIC", "-s")
        Path("main.c").write_text('#include "work.h"\nvoid sharpen(void); int main(void) { sharpen(); WORK(0.4); }')
        findings = self.record(compile_to("main", self.folder / "main.c", allocator)).report["findings"]
        self.assertEqual([finding["cause"] for finding in findings if finding["share"] > 0.15], ["scalar-compute"])
