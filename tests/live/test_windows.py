"""whyslow.exe, under Wine."""

import json
import random
import re
import select
import shutil
import signal
import time
from pathlib import Path

from harness import PROGRAMS, TESTS, Profile, line_of, named
from wine import BUILD, GCC, WindowsCase, compile_for_windows, msvc_flags, pdb_flags, start_wine, stop_wine, windows_program

STACKS, TASKS = "windows/stacks.c", "windows/tasks.c"
setUpModule, tearDownModule = start_wine, stop_wine


def wall_seconds(profile, function):
    """The programs can time themselves only by the wall clock."""
    return sum(count for stack, count in profile.folded("--wall").items() if function in stack.split(";")) / 1e6


class Stacks(WindowsCase):
    def test_no_caller_is_wrong_at_any_instruction(self):
        for flags, with_pdb in (["-O2"], False), (["-O0"], False), (["-O2", "-fno-omit-frame-pointer"], True), (["-Os"], True):
            with self.subTest(flags):
                compile_for_windows("stepped.dll", "windows/stepped.c", "-shared", *flags, with_pdb=with_pdb)
                done = self.command("wine", BUILD / "step.exe", "stepped.dll")
                counts = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", done.stdout)}
                self.assertGreater(counts["checked"], 10000)
                self.assertEqual((counts["wrong"], counts["cut"]), (0, 0), done.stderr)

    def test_shares_lines_and_inlined_frames_from_dwarf_and_from_a_pdb(self):
        for with_pdb in False, True:
            with self.subTest(with_pdb=with_pdb):
                profile = self.record(windows_program(STACKS, with_pdb=with_pdb), "shares")
                for name, seconds in profile.truth.items():
                    self.assertAlmostEqual(wall_seconds(profile, name), seconds, delta=0.05, msg=name)
                self.assertGreater(profile.share_of("^RtlUserThreadStart;.*;main;.*second_part;inlined_part"), 0.2)
                lines = {row["line"]: row for row in profile.report["lines"] if row["file"].endswith("stacks.c")}
                self.assertEqual(lines[line_of(STACKS, "inlined")]["function"], "inlined_part")
                self.assertEqual(lines[line_of(STACKS, "third")]["source"], "WORK(0.1); /* third */")

    def test_large_growing_and_deep_frames(self):
        profile = self.record(windows_program(STACKS, with_pdb=True), "frames")
        self.assertGreater(profile.share_of(";main;.*;frames"), 0.93)
        for pattern in "large_frame;___chkstk_ms", "growing_frame", "qsort;.*compare", "deep;(descend;){500}":
            self.assertGreater(profile.share_of(pattern), 0.02, pattern)

    def test_a_handler_and_a_fiber_get_no_false_callers(self):
        profile = self.record(windows_program(STACKS), "detours")
        self.assertGreater(profile.share_of("KiUserExceptionDispatcher;.*handle"), 0.3)
        self.assertGreater(profile.share_of("in_fiber"), 0.3)
        self.assertEqual(profile.share_of("main;.*in_fiber"), 0)

    def test_a_stack_can_still_grow(self):
        self.assertGreater(self.record(windows_program(STACKS), "guard_pages").seconds("grow"), 0.02)

    def test_a_dll_that_takes_the_place_of_another(self):
        for name in "one", "two":
            compile_for_windows(f"{name}.dll", "plugin.c", "-shared", f"-DHIDDEN=kernel_{name}",
                                "-Wl,--image-base,0x20000000,--disable-dynamicbase")
        profile = self.record(windows_program(STACKS), "plugins", "one.dll", "two.dll")
        self.assertIn("same place: 1\noverwritten: 1", profile.output)
        for name, seconds in profile.truth.items():
            self.assertAlmostEqual(wall_seconds(profile, name), seconds, delta=0.04, msg=name)
        self.assertEqual(profile.report["stages"][0]["name"], "plugin_run")


class Names(WindowsCase):
    def test_without_debug_info_and_then_with_it_on_linux(self):
        Path("built").mkdir()
        whole = compile_for_windows(self.folder / "built/stacks.exe", STACKS)
        self.command("x86_64-w64-mingw32-strip", "--strip-debug", whole, "-o", "symbols.exe")
        self.assertEqual(self.record("symbols.exe", "shares").hottest()["name"], "first_part")
        self.command("x86_64-w64-mingw32-strip", whole, "-o", "stacks.exe")
        profile = self.record("stacks.exe", "shares")
        self.assertRegex(profile.hottest()["name"], r"stacks\.exe\+0x[0-9a-f]{4}")
        self.assertIn("-g", profile.warning("unnamed-code"))
        self.assertIn("inlined_part", profile.again("--symbols", "built").names())

    def test_a_pdb_that_is_missing_mismatched_damaged_or_elsewhere(self):
        compile_for_windows("stacks.exe", STACKS, with_pdb=True)
        Path("kept é").mkdir()
        shutil.move("stacks.pdb", "kept é")
        missing = self.record("stacks.exe", "detours")
        self.assertIn("Put the stacks.pdb of this very build beside it", missing.warning("unnamed-code"))
        for options, env in (["--symbols", "."], {}), ([], {"_NT_SYMBOL_PATH": "C:\\none;kept é"}):
            self.assertIn("in_fiber", self.exe("report", *options, missing.capture, env=env).stdout)
        other = windows_program(TASKS, with_pdb=True).with_suffix(".pdb").read_bytes()
        for contents, problem in (other, "of another build"), (Path("kept é/stacks.pdb").read_bytes()[:9000], "damaged"):
            Path("stacks.pdb").write_bytes(contents)
            profile = self.record("stacks.exe", "detours")
            self.assertRegex(profile.warning("debug-info"), f"stacks.pdb is {problem}")
            self.assertFalse({"in_fiber", "compute", "nap"} & profile.names())

    def test_a_program_from_clang_in_the_mode_of_msvc(self):
        self.command("clang++", *msvc_flags(), "-O2", "-g", "-gcodeview", "-ffunction-sections", "-fno-exceptions", "-c",
                     PROGRAMS / "windows/msvc_names.cpp", "-o", "names.obj")
        self.command("clang", *pdb_flags("names.exe"), "names.obj", "-Wl,--icf=all", "-o", "names.exe")
        profile = self.record("names.exe")
        self.assertEqual((profile.stage("apply")["calls"], profile.stage("sharpen")["calls"]), (10, 1))
        self.assertGreater(profile.in_stage("apply", "image::Filter<short>::apply"), 0.1)
        self.assertGreater(profile.seconds("image::twin_one or image::twin_two"), 0.1)
        Path("names.pdb").unlink()
        self.assertGreater(self.record("names.exe").seconds("image::sharpen"), 0.1)

    def test_damage_to_a_program_after_its_run_harms_no_reader(self):
        whole = compile_for_windows("whole.exe", STACKS).read_bytes()
        self.command("x86_64-w64-mingw32-strip", "whole.exe", "-o", "stacks.exe")
        capture = self.record("stacks.exe", "guard_pages").capture
        Path("symbols").mkdir()
        generator = random.Random(13)
        for _ in range(8):
            damaged = bytearray(whole)
            for _ in range(300):
                damaged[generator.randrange(len(whole) // 4, len(whole))] = generator.randrange(256)
            Path("symbols/stacks.exe").write_bytes(damaged[:generator.choice([len(whole), len(whole) // 2])])
            self.assertIn("Call tree", self.exe("report", "--symbols", "symbols", capture).stdout)


class Ledger(WindowsCase):
    def test_each_kind_of_wait_has_its_stack_and_its_time(self):
        profile = self.record(windows_program(TASKS), "waits")
        for name, seconds in profile.truth.items():
            self.assertAlmostEqual(wall_seconds(profile, name), seconds, delta=0.04, msg=name)
        main = max(profile.report["threads"], key=lambda thread: thread["wall_s"])
        for kind in "sleep", "object", "lock", "transfer":
            self.assertAlmostEqual(main["blocked"][kind], 0.3, delta=0.06, msg=kind)
        self.assertAlmostEqual(named(profile.report["threads"], "hélper")["user_s"], 0.24, delta=0.1)
        self.assertEqual(named(profile.report["findings"], "nap", "function")["line"], line_of(TASKS, "nap"))
        self.assertIn("estimated from samples", profile.warning("engine"))

    def test_idle_threads_do_not_crowd_out_the_one_that_works(self):
        profile = self.record(windows_program(TASKS), "crowd")
        self.assertEqual(len(profile.report["threads"]), 201)
        self.assertAlmostEqual(wall_seconds(profile, "compute"), 1.5, delta=0.15)
        self.assertGreater(profile.run["samples"], 100)

    def test_children_and_batch_files(self):
        shutil.copy(windows_program(TASKS), ".")
        Path("run it.bat").write_bytes(b"@tasks.exe parent \"tasks.exe %1\"\r\n@exit /b 3\r\n")
        profile = self.record("./run it", "child", status=3)
        self.assertEqual(len({thread["pid"] for thread in profile.report["threads"]}), 3)
        self.assertAlmostEqual(wall_seconds(profile, "compute"), 0.4, delta=0.06)

    def test_stages_frames_and_pauses(self):
        for with_pdb in False, True:
            profile = self.record(windows_program(TASKS, with_pdb=with_pdb), "stages")
            decode = profile.stage("decode")
            self.assertEqual((decode["calls"], decode["parent"], profile.stage("brief")["calls"]), (10, "whole", 20000))
            self.assertAlmostEqual(decode["wall_s"], profile.truth["decode"], delta=0.001)
            self.assertGreater(profile.in_stage("decode", "compute"), 0.08)
            self.assertNotIn("unrecorded", profile.names())


class Causes(WindowsCase):
    def first(self, cause, *words, flags=(), with_pdb=False):
        profile = self.record(windows_program("reasons.c", "-fno-tree-vectorize", *flags, with_pdb=with_pdb), *words)
        findings = profile.report["findings"]
        self.assertEqual([finding["cause"] for finding in findings[:1]], [cause], findings)
        return findings[0], profile

    def test_a_column_walk_is_pinned_on_its_call(self):
        finding, profile = self.first("strided-access", "grid", 5000, with_pdb=True)
        self.assertEqual((finding["evidence"]["stride_bytes"], finding["callers"][0]["line"]),
                         (20000, line_of("reasons.c", "by column")))
        self.assertRegex(self.exe("annotate", "bump", profile.capture).stdout, r"%.*cells\[row \* side \+ column\]")

    def test_the_load_is_blamed_and_not_the_arithmetic_after_it(self):
        self.assertEqual(self.first("irregular-access", "scattered", 26)[0]["line"], line_of("reasons.c", "load"))

    def test_copying_allocating_and_spinning(self):
        self.assertEqual(self.first("copying", "copies")[0]["line"], line_of("reasons.c", "copy"))
        self.assertEqual(self.first("allocation", "allocations")[0]["function"], "allocations")
        findings = self.record(windows_program("reasons.c", "-fno-tree-vectorize"), "spins").report["findings"]
        self.assertEqual(named(findings, "spin-wait", "cause")["line"], line_of("reasons.c", "poll"))

    def test_a_debug_build_is_noticed(self):
        for with_pdb in False, True:
            self.assertIn("Release", self.first("unoptimized-build", "checksums", flags=("-O0",), with_pdb=with_pdb)[0]["advice"])
            self.first("scalar-compute", "checksums", with_pdb=with_pdb)

    def test_the_debug_c_library_is_noticed(self):
        compile_for_windows("ucrtbased.dll", "plugin.c", "-shared")
        Path("main.c").write_text("void plugin_run(void); int main(void) { plugin_run(); }")
        self.command(GCC, "main.c", "ucrtbased.dll", "-o", "main.exe")
        self.assertIn("main.exe is a Debug build", self.record("main.exe").warning("debug-runtime"))


class Control(WindowsCase):
    def serve(self, *before):
        """Gives the process that Wine started, and the program's id."""
        process = self.start_under_wine(*before, windows_program(TASKS), "serve", "enough")
        self.addCleanup(Path("enough").resolve().touch)
        return process, int(process.stdout.readline())

    def doCleanups(self):
        self.folder.mkdir(exist_ok=True)
        return super().doCleanups()

    def assert_still_serving(self, process):
        while select.select([process.stdout], [], [], 0)[0]:
            process.stdout.read(4096)
        for _ in range(3):
            self.assertTrue(select.select([process.stdout], [], [], 20)[0], "the program stands still")
            self.assertTrue(process.stdout.read(4096))

    def test_attaching_for_a_while_twice(self):
        server, pid = self.serve()
        for _ in range(2):
            self.exe("record", "-p", pid, "--delay", 0.1, "--duration", 0.6)
            profile = Profile(self, "profile.whyslow")
            self.assertAlmostEqual(profile.run["wall_s"], 0.6, delta=0.05)
            self.assertGreater(profile.share_of("main;.*serve;.*compute"), 0.8)
            self.assertGreater(profile.stage("turn")["calls"], 10)
            self.assert_still_serving(server)

    def test_an_interrupt_ends_an_attached_recording_and_not_the_program(self):
        server, pid = self.serve()
        recorder = self.start_under_wine(BUILD / "whyslow.exe", "-p", pid)
        while not Path("profile.whyslow").exists() or Path("profile.whyslow").stat().st_size < 1500:
            time.sleep(0.05)
        recorder.send_signal(signal.SIGINT)
        self.assertIn(b"compute", recorder.communicate(timeout=60)[1])
        self.assertEqual(recorder.returncode, 0)
        self.assert_still_serving(server)

    def test_no_thread_stays_suspended_when_the_recorder_is_killed(self):
        """At this rate the thread is suspended for about half the time."""
        server, pid = self.serve()
        for kill in range(8):
            recorder = self.start_under_wine(BUILD / "whyslow.exe", "record", "-F", 10000, "-o", f"{kill}.whyslow", "-p", pid)
            while not Path(f"{kill}.whyslow").exists():
                time.sleep(0.02)
            time.sleep(0.1 + 0.013 * kill)
            recorder.kill()
            recorder.wait()
            self.assert_still_serving(server)
            self.assertIn("cut short", Profile(self, f"{kill}.whyslow").warning("cut-short"))

    def test_pause_resume_and_stop(self):
        recorder, _ = self.serve(BUILD / "whyslow.exe", "record", "--paused", "--")
        for command in "resume", "pause", "resume", "stop":
            time.sleep(0.2)
            self.exe(command)
        run = Profile(self, "profile.whyslow").run
        self.assertTrue(run["finished"] and run["paused_s"] > 0.35 and run["wall_s"] > 0.35, run)
        self.assertIn("nothing is recording", self.exe("pause", status=2).stderr)
        self.assert_still_serving(recorder)


class Commands(WindowsCase):
    def test_odd_paths_and_arguments_input_and_the_exit_code_pass_through(self):
        Path("é 世界").mkdir()
        shutil.copy(windows_program(TASKS), "é 世界/my tasks.exe")
        words = ["é 世界\\my tasks.exe", "echo", 'say "hi"', "", "Ж\\", "%PATH%"]
        alone = self.command("wine", *words, input="typed", status=7).stdout
        done = self.exe("-o", "é 世界/ñ.whyslow", *words, input="typed", status=7)
        self.assertEqual(done.stdout.partition(" echo ")[2], alone.partition(" echo ")[2])
        self.assertEqual(Profile(self, "é 世界/ñ.whyslow").run["command"], words)

    def test_a_crash_is_told(self):
        profile = self.record(windows_program(TASKS), "crash", status=5)
        self.assertEqual(profile.run["exit_status"], 0xc0000005)
        self.assertIn("an access violation", profile.warning("signal"))

    def test_what_cannot_be_run_or_done_gets_a_remedy(self):
        whole = windows_program(TASKS).read_bytes()
        header = int.from_bytes(whole[0x3c:0x40], "little")
        for name, contents in {"cut.exe": whole[:5000], "text.exe": b"hello", "linux.exe": Path("/bin/true").read_bytes(),
                               "narrow.exe": whole[:header + 4] + b"\x4c\x01" + whole[header + 6:],
                               "arm.exe": whole[:header + 4] + b"\x64\xaa" + whole[header + 6:]}.items():
            Path(name).write_bytes(contents)
        for words, status, message in (
                (["cut.exe"], 126, "damaged or cut short. Copy"), (["text.exe"], 126, "is not a program"),
                (["linux.exe"], 126, "for Linux"), (["narrow.exe"], 126, "32-bit program.*Build it for x64"),
                (["arm.exe"], 126, "another processor"), (["absent"], 127, "no program absent"),
                (["-p", "99999996"], 125, "no process 99999996.*tasklist"), (["-o", "none/x", "cmd"], 125, "none/x"),
                (["--engine", "perf", "cmd"], 125, "auto or pause"), (["--stage", "f", "cmd"], 125, "no --stage"),
                (["--ssh", "board", "cmd"], 125, "no --ssh"), (["view"], 2, "no view on Windows.*--html"),
                (["doctor"], 2, "no doctor on Windows")):
            with self.subTest(words):
                self.assertRegex(self.exe(*words, status=status).stderr, message)
        self.assertEqual(list(self.folder.glob("*.whyslow*")), [])

    def test_captures_from_linux_read_the_same(self):
        for capture in sorted(TESTS.glob("captures/version-*.whyslow")):
            with self.subTest(capture.name):
                there, here = json.loads(self.exe("report", "--json", capture).stdout), Profile(self, capture).report
                for part in "functions", "lines", "stages", "threads", "findings":
                    self.assertEqual(there[part], here[part], part)

    def test_pages_and_exports_are_the_same_as_on_linux(self):
        capture = self.record(windows_program(TASKS), "stages").capture
        for kind in "folded", "gprof", "callgrind", "csv", "trace":
            self.assertEqual(self.exe("export", "--format", kind, capture).stdout,
                             self.whyslow("export", "--format", kind, capture).stdout, kind)
        self.exe("report", "--html", "there.html", capture)
        self.whyslow("report", "--html", "here.html", capture)
        self.assertAlmostEqual(Path("there.html").stat().st_size, Path("here.html").stat().st_size, delta=2000)
        self.assertIn("sqlite3.dll", self.exe("export", "--format", "sqlite", "-o", "x.db", capture, status=None).stderr)

    def test_comparing_two_commands(self):
        shutil.copy(windows_program(TASKS), ".")
        done = self.exe("compare", "--json", "--runs", 3, "--run", "tasks.exe child", "--run", "tasks.exe waits")
        self.assertEqual(json.loads(done.stdout)["wall"]["verdict"], "slower")
