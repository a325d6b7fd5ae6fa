"""True names and lines from every kind of debug info, and none from the wrong build."""

import os
import random
import re
import shutil
from pathlib import Path

from harness import PROGRAMS, Case, compile_to, line_of, program


class Names(Case):
    def assert_has_lines(self, profile):
        hottest = profile.report["lines"][0]
        self.assertEqual((Path(hottest["file"]), hottest["line"], hottest["function"]),
                         (PROGRAMS / "shapes.c", line_of("shapes.c", "large's line"), "large"))

    def assert_is_unnamed(self, profile):
        self.assertRegex(profile.hottest()["name"], r"^shapes\+0x[0-9a-f]+$")

    def split(self, *flags):
        """Leaves ./shapes stripped, and its debug info in ./shapes.debug."""
        compile_to("shapes", "shapes.c", *flags)
        self.command("objcopy", "--only-keep-debug", "shapes", "shapes.debug")
        self.command("strip", "shapes")

    def build_id(self):
        return re.search(r"Build ID: (\w+)", self.command("readelf", "-n", "shapes").stdout)[1]

    def move_debug_file(self, to):
        Path(to).parent.mkdir(parents=True, exist_ok=True)
        os.rename("shapes.debug", to)

    def test_every_kind_of_dwarf(self):
        kinds = [("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-gz"), ("gcc", "-gz=zlib-gnu"), ("gcc", "-gdwarf64"),
                 ("gcc", "-Wl,--compress-debug-sections=zstd"), ("gcc", "-gsplit-dwarf"), ("gcc", "-flto"), ("gcc", "-m32"),
                 ("gcc", "-gsplit-dwarf", "-gdwarf-4"), ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5"),
                 ("clang", "-gsplit-dwarf"), ("gcc", "-ffunction-sections", "-Wl,--gc-sections")]
        for compiler, *flags in kinds:
            with self.subTest([compiler, *flags]):
                profile = self.record(program("shapes.c", *flags, compiler=compiler), "inlined")
                self.assertGreater(profile.share_of("inlined;outer;inner"), 0.4)
                call = [row for row in profile.report["lines"] if row["line"] == line_of("shapes.c", "inner's call")
                        and row["file"].endswith("shapes.c")]
                self.assertEqual([(Path(row["file"]), row["function"]) for row in call], [(PROGRAMS / "shapes.c", "outer")])

    def test_dwarf_shared_by_dwz(self):
        for name in "shapes", "twin":
            compile_to(name, "shapes.c")
        self.command("dwz", "-m", "common.debug", "shapes", "twin")
        self.assert_has_lines(self.record("./shapes", "shares"))
        os.remove("common.debug")
        self.assertIn("common.debug", self.record("./shapes", "shares").warning("debug-info"))

    def test_a_missing_dwo_file_is_reported(self):
        compile_to("shapes", "shapes.c", "-gsplit-dwarf")
        next(self.folder.glob("*.dwo")).unlink()
        profile = self.record("./shapes", "shares")
        self.assertEqual(profile.hottest()["name"], "large")
        self.assertIn(".dwo", profile.warning("debug-info"))

    def test_a_debug_link(self):
        for flags in [], ["-Wl,--build-id=none"]:
            self.split(*flags)
            self.command("objcopy", "--add-gnu-debuglink=shapes.debug", "shapes")
            self.assert_has_lines(self.record("./shapes", "shares"))
            self.move_debug_file(".debug/shapes.debug")
            self.assert_has_lines(self.record("./shapes", "shares"))

    def test_debug_info_that_is_given_later(self):
        self.split()
        build_id = self.build_id()
        by_id = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        for path in "by name/deep/shapes.debug", f"by id/{by_id}", f"root/usr/lib/debug/{by_id}":
            Path(path).parent.mkdir(parents=True)
            shutil.copy("shapes.debug", path)
        self.move_debug_file(f"server/buildid/{build_id}/debuginfo")
        profile = self.record("./shapes", "shares")
        self.assert_is_unnamed(profile)
        self.assert_has_lines(profile.again("--symbols", "by name"))
        self.assert_has_lines(profile.again("--symbols", "root/usr", "--symbols", "by id"))
        os.remove("shapes")
        self.assert_has_lines(profile.again("--sysroot", "root"))
        self.assert_has_lines(profile.again(env={"DEBUGINFOD_URLS": f"file://{self.folder}/server",
                                                 "DEBUGINFOD_CACHE_PATH": f"{self.folder}/cache"}))

    def test_debug_info_of_another_build_is_refused(self):
        for flags in [], ["-Wl,--build-id=none"]:
            self.split("-O1", *flags)
            self.move_debug_file("other/shapes.debug")
            self.split(*flags)
            profile = self.record("./shapes", "shares").again("--symbols", "other")
            self.assert_is_unnamed(profile)
            self.assertIn("another build", profile.warning("debug-info"))

    def test_mini_debug_info(self):
        self.split()
        self.command("objcopy", "--strip-debug", "shapes.debug", "mini")
        self.command("xz", "mini")
        self.command("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "shapes")
        self.assertEqual(self.record("./shapes", "shares").hottest()["name"], "large")

    def test_stripped_code_is_labelled_and_borrows_no_name(self):
        compile_to("plugin.so", "plugin.c", "-shared", "-fPIC", "-fno-toplevel-reorder")
        start = re.search(r"0*(\w+) t hidden_kernel", self.command("nm", "plugin.so").stdout)[1]
        self.command("strip", "plugin.so")
        profile = self.record(program("tasks.c"), "plugins", "./plugin.so")
        self.assertEqual((profile.hottest()["name"], profile.hottest()["runs_under"]), (f"plugin.so+0x{start}", "plugin_run"))
        self.assertNotIn("plugin_decoy", profile.names())
        self.assertIn("under plugin_run", self.whyslow("report", profile.capture).stdout)

    def test_the_debug_package_is_named(self):
        profile = self.record("openssl", "speed", "-seconds", "1", "-bytes", "8192", "sha512")
        self.assertRegex(profile.warning("unnamed-code"), r"libssl\w+-dbgsym")

    def test_cplusplus(self):
        expected = {"imaging::Filter<std::vector<float>>::apply", "imaging::Filter<char>::operator()", "imaging::hidden"}
        for compiler, flags in ("g++", []), ("clang++", []), ("g++", ["-g0"]):
            with self.subTest([compiler, *flags]):
                names = self.record(program("names.cpp", *flags, compiler=compiler)).names()
                self.assertLessEqual(expected | (set() if flags else {"imaging::Inlined::step"}), names)
                self.assertTrue(any(re.fullmatch(r"main::(\{lambda.*\}|.*::operator\(\))", name) for name in names), names)

    def test_lookalikes_stay_apart(self):
        expected = {"Box<int (int)>::go", "Box<double (int)>::go", "pack<int>", "pack<int, std::less<int>>", "parser::run",
                    "writer::run"}
        for compiler, level in ("g++", "-g"), ("g++", "-g1"), ("g++", "-g0"), ("clang++", "-g"), ("clang++", "-g1"):
            with self.subTest([compiler, level]):
                names = self.record(program("lookalikes.cpp", "-g0", level, compiler=compiler)).names()
                self.assertLessEqual(expected, names)
                for prefix in ["apart<", "inlined<", "main::"] if level == "-g" else ["apart<"]:
                    self.assertEqual(sum(name.startswith(prefix) for name in names), 2, names)

    def test_folded_functions_are_named_together_and_have_no_lines(self):
        static = "-DTWIN=static __attribute__((noinline))"
        lld, gold = (["-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"] for linker in ("lld", "gold"))
        kinds = [("gcc", static), ("gcc", static, "-g0"), ("gcc", "-flto"), ("gcc", "-DTWIN="), ("gcc", "-DTWIN=", "-DSHORTER"),
                 ("gcc", "-DTWIN=", "-fcf-protection"), ("gcc", "-fno-ipa-icf", *lld), ("gcc", "-fno-ipa-icf", *gold),
                 ("clang", *lld), ("clang", "-gsplit-dwarf", *lld), ("clang", "-g1", *lld)]
        for compiler, *flags in kinds:
            with self.subTest([compiler, *flags]):
                profile = self.record(program("twins.c", *flags, compiler=compiler))
                either = [name for name in profile.names() if re.search("never_called|really_hot", name)]
                self.assertEqual([set(name.split(" or ")) for name in either], [{"never_called", "really_hot"}])
                self.assertNotIn(either[0], [row["function"] for row in profile.report["lines"]])

    def test_aliases_and_tail_calls_keep_one_name(self):
        for flags in ["-g0"], ["-DSTRONG_ALIAS"], ["-DSTRONG_ALIAS", "-fuse-ld=lld"], ["-static"]:
            with self.subTest(flags):
                profile = self.record(program("twins.c", *flags))
                self.assertIn("aliased", profile.names())
                self.assertEqual([name for name in profile.names() if " or " in name], [])

    def two_files_of_one_name(self, *flags):
        """Builds ./both from x/util.c and y/util.c, each with a static function `work`."""
        for folder, seconds in ("x", 0.05), ("y", 0.1):
            Path(folder).mkdir(exist_ok=True)
            Path(folder, "util.c").write_text('#include "work.h"\n'
                                              f"APART static void work(void) {{ WORK({seconds}); }} // {folder}\n"
                                              f"void {folder}(void) {{ work(); }}\n")
            self.command("gcc", "-O2", "-g", f"-I{PROGRAMS}", *(flag.format(self.folder / folder) for flag in flags), "-c",
                         "util.c", cwd=folder)
        Path("main.c").write_text("void x(void), y(void);\nint main(void) { x(); y(); }\n")
        self.command("gcc", "-O2", "main.c", "x/util.o", "y/util.o", "-o", "both")

    def test_static_functions_in_files_of_one_name_stay_apart(self):
        relative = "-fdebug-prefix-map={}=."
        for flags in [], ["-g0"], [relative], [relative, "-gdwarf-4"], ["-g0", "-flto"]:
            with self.subTest(flags):
                self.two_files_of_one_name(*flags)
                self.assertEqual([row["name"] for row in self.record("./both").report["functions"]].count("work"), 2)

    def test_source_is_not_taken_from_a_namesake(self):
        def marks(folder):
            rows = self.record("./both", options=["--source", folder]).report["lines"]
            return {Path(row["file"]).parent.name: row["source"] and row["source"][-1]
                    for row in rows if row["function"] == "work"}

        self.two_files_of_one_name()
        self.assertEqual(marks("x"), {"x": "x", "y": "y"})
        os.renames("x", "moved/x")
        os.renames("y", "moved/y")
        self.assertEqual(marks("moved"), {"x": "x", "y": "y"})
        self.assertEqual(marks("moved/x"), {"x": "x", "y": None})

    def test_plt_stubs(self):
        for flags in [], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-fuse-ld=lld"], ["-m32"], ["-s"]:
            with self.subTest(flags):
                profile = self.record(program("calls_library.c", "-fno-builtin", *flags), options=["-F", 5000])
                self.assertIn("labs@plt", profile.names())
                self.assertEqual(profile.share_of(r"^\[cut.*labs"), 0)

    def test_generated_code(self):
        profile = self.record(program("jit.c"), "JS:*hot file.js:3")
        os.remove(profile.output.split()[0])
        self.assertGreater(profile.share_of(r"main;calls_generated;JS:\*hot file.js:3"), 0.8)
        profile = self.record(program("jit.c"))
        self.assertGreater(profile.share_of(r"main;calls_generated;\[generated code\]"), 0.8)
        self.assertRegex(profile.warning("unnamed-code"), "perf map.*PreserveFramePointer.*forked child")

    def test_a_perf_map_that_misses_the_code_is_explained(self):
        script = 'echo "1000 10 elsewhere" > /tmp/perf-$$.map; echo /tmp/perf-$$.map; exec "$0"'
        profile = self.record("sh", "-c", script, program("jit.c"))
        os.remove(profile.output.split()[0])
        self.assertIn("leaves sampled code out", profile.warning("unnamed-code"))

    def test_a_capture_outlives_its_program_and_its_source(self):
        shutil.copy(PROGRAMS / "shapes.c", "shapes.c")
        profile = self.record(compile_to("shapes", self.folder / "shapes.c"), "shares")
        compile_to("shapes", "tasks.c")
        os.remove("shapes.c")
        self.assertEqual(profile.again().report, profile.report)
        self.assertIn("large's line", profile.report["lines"][0]["source"])

    def test_source_that_changed_since_the_build_is_not_shown(self):
        source = Path(shutil.copy(PROGRAMS / "shapes.c", self.folder / "shapes.c"))
        compile_to("shapes", source)
        original = source.read_text()
        source.write_text("\n" * 3 + original)
        os.utime(source, (2 ** 32, 2 ** 32))
        profile = self.record("./shapes", "shares")
        self.assertIsNone(profile.report["lines"][0]["source"])
        self.assertIn("newer", profile.warning("debug-info"))
        for encoding in "utf-8-sig", "utf-16", "cp1252":
            Path(encoding).mkdir()
            Path(encoding, "shapes.c").write_text(original.replace("large's", "größe’s"), encoding, newline="\r\n")
            self.assertEqual(profile.again("--source", encoding).report["lines"][0]["source"], "WORK(0.24); /* größe’s line */")

    def test_damaged_debug_info_and_unwind_tables(self):
        whole = program("calls_library.c").read_bytes()
        listing = self.command("readelf", "-SW", program("calls_library.c")).stdout
        sections = re.findall(r"\] (\.(?:debug_\w+|eh_frame\w*|symtab|strtab|shstrtab)) +\w+ +\w+ (\w+) (\w+)", listing)
        self.assertGreater(len(sections), 8)
        places = [(name, int(offset, 16), int(size, 16)) for name, offset, size in sections]
        chance = random.Random(7)
        for name, offset, size in [*places, ("section table", len(whole) - 2000, 2000)]:
            with self.subTest(name):
                damaged = bytearray(whole)
                for _ in range(3 + size // 30):
                    damaged[offset + chance.randrange(size)] = chance.choice([0, 0x7f, 0x80, 0xff, chance.randrange(256)])
                Path("damaged").write_bytes(damaged)
                Path("damaged").chmod(0o755)
                # libdw may crash on this, in a process of its own, and the report still has to come.
                profile = self.record("./damaged", env={"ASAN_OPTIONS": self.environment["ASAN_OPTIONS"] + ":handle_segv=0"})
                self.assertGreater(profile.run["samples"], 100)
