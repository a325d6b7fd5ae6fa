"""whyslow-record on real ARM kernels under QEMU. Emulated times say little, so these hold functions and shares."""

import functools
import json
import subprocess
import unittest
from pathlib import Path

import boards
from boards import BUILD, TRIPLETS
from harness import SHARED, TESTS, Case, Profile, build_folder, compile_to, line_of

# Stripped there, and with no unwind tables on 32-bit ARM unless these flags give some.
PROGRAMS = {"aarch64": ("aarch64", "-static", "-mbranch-protection=standard"), "armhf": ("armhf", "-static"),
            "armel": ("armel", "-static", "-Wl,--build-id=none"), "indexed": ("armhf", "-static", "-marm", "-funwind-tables"),
            **{f"linked-{target}": (target,) for target in TRIPLETS}}
LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "armhf": "ld-linux-armhf.so.3", "armel": "ld-linux.so.3"}
RUNS = {"arm64": {
    "wide": "/aarch64/whyslow-record /aarch64.run shapes",
    "wide, paused": "guest /aarch64/whyslow-record /aarch64.run shapes",
    "wide, by timer": "guest /aarch64/whyslow-record /linked-aarch64.run shapes",
    "Thumb on a wide kernel": "/aarch64/whyslow-record /armhf.run shapes",
    "ARMv5 on a wide kernel, paused": "guest /aarch64/whyslow-record /armel.run shapes",
    "wide stages": "/aarch64/whyslow-record /aarch64.run stages",
    "narrow stages on a wide kernel": "/aarch64/whyslow-record /armhf.run stages",
    "wide polls": "guest /aarch64/whyslow-record /aarch64.run polls",
    "columns": "/aarch64/whyslow-record /aarch64.run columns",
    "cycles": "/aarch64/whyslow-record -e cycles /aarch64.run vectors",
    "attached": "/aarch64.run columns & /aarch64/whyslow-record --duration 0.3 -p $!; wait",
    "no GL": "/aarch64/whyslow-record --gl /linked-aarch64.run vectors",
    "timed function": "/aarch64/whyslow-record --stage leaf /aarch64.run shapes",
    "agent that does not load": "mkdir old; cp /aarch64/whyslow-record old; sed s/GLIBC_2.34/GLIBC_9.99/ "
                                "/aarch64/libwhyslow-agent.so >old/libwhyslow-agent.so; "
                                "old/whyslow-record --engine timer /linked-aarch64.run shapes",
}, "armhf": {
    "indexed": "/armhf/whyslow-record /indexed.run shapes",
    "Thumb, paused": "guest /armhf/whyslow-record /armhf.run shapes",
    "Thumb, by timer": "guest /armhf/whyslow-record /linked-armhf.run shapes",
    "ARMv5, by timer": "guest /armel/whyslow-record /linked-armel.run shapes",
    "narrow stages": "guest /armel/whyslow-record /linked-armel.run stages",
    "narrow polls": "guest /armhf/whyslow-record /armhf.run polls",
    "floats": "/armel/whyslow-record /armel.run floats",
}}


@functools.cache
def symbols():
    folder = SHARED / "board"
    folder.mkdir(exist_ok=True)
    for name, (target, *flags) in PROGRAMS.items():
        whole = compile_to(folder / f"{name}.run.debug", "board.c", *flags, compiler=f"{TRIPLETS[target]}-gcc")
        subprocess.run([f"{TRIPLETS[target]}-strip", whole, "-o", SHARED / f"{name}.run"], check=True)
    return folder


@functools.cache
def outcomes(board):
    symbols()
    files = {f"{name}.run": SHARED / f"{name}.run" for name in PROGRAMS}
    for target, triplet in TRIPLETS.items():
        files |= {f"{target}/{path.name}": path for path in (BUILD / target).glob("*whyslow-*") if path.is_file()}
        files |= {f"lib/{LOADERS[target]}": Path(f"/usr/{triplet}/lib/{LOADERS[target]}"),
                  f"lib/{triplet}/libc.so.6": Path(f"/usr/{triplet}/lib/libc.so.6")}
    return boards.boot(board, files, RUNS[board])


@unittest.skipUnless(boards.is_ready(), "needs scripts/install-boards, and make cross for each ARM target")
class Boards(Case):
    def outcome(self, name):
        return outcomes(next(board for board in RUNS if name in RUNS[board]))[name]

    def run_of(self, name, folder=None):
        outcome = self.outcome(name)
        self.assertEqual(outcome.status, 0, outcome.output)
        Path("there.whyslow").write_bytes(outcome.capture)
        folders = [folder or symbols(), *(f"/usr/{triplet}/lib" for triplet in TRIPLETS.values())]
        return Profile(self, "there.whyslow", outcome.output, [f"--symbols={each}" for each in folders])

    def test_stacks_of_every_shape_on_every_engine(self):
        for name in (name for runs in RUNS.values() for name, run in runs.items() if run.endswith("shapes") and " --" not in run):
            with self.subTest(name):
                profile = self.run_of(name)
                self.assertEqual(profile.run["engine"], "pause" if "paused" in name else "timer" if "timer" in name else "perf")
                self.assertLess(profile.share_of(r"\[cut"), 0.04)
                paths = [r"main;.*never_returns;sorts;.*compare;with_a_growing_frame;with_a_frame;leaf",
                         r"main;.*shapes;.*on_signal;leaf", r";beside;leaf"]
                shares = [profile.share_of(path) for path in paths]
                self.assertGreater(min(shares), 0.06, shares)
                self.assertAlmostEqual(sum(shares), profile.share_of(";leaf") - profile.share_of(r"\[cut.*;leaf"), delta=1e-6)

    def test_stages_and_the_ledger(self):
        for name in "wide stages", "narrow stages on a wide kernel", "narrow stages":
            with self.subTest(name):
                profile = self.run_of(name)
                rest, [thread] = profile.stage("rest"), profile.report["threads"]
                self.assertEqual((rest["calls"], rest["source"], profile.warning("bad-messages")), (8, "api", ""))
                self.assertAlmostEqual(rest["wall_s"], profile.truth["rest"], delta=0.15 * profile.truth["rest"])
                self.assertAlmostEqual(thread["blocked_s"], 0.32, delta=0.1)
                self.assertGreater(profile.seconds("rests", "total_wait_s"), 0.12)
                self.assertGreater(profile.seconds("[kernel: getppid]"), 0)

    def test_a_pause_makes_no_wait_fail(self):
        for name in "wide polls", "narrow polls":
            self.assertIn("failures 0", self.run_of(name).output)

    def test_soft_float_comes_first_with_its_line(self):
        profile = self.run_of("floats")
        finding = profile.report["findings"][0]
        self.assertEqual((finding["cause"], finding["function"], finding["line"]),
                         ("soft-float", "weigh", line_of("board.c", "promotes")))
        self.assertRegex(finding["advice"], "has an FPU.*converts between float and double")
        self.assertIn("strided-access", profile.warning("causes-unseen"))
        self.assertRegex(self.whyslow("annotate", "weigh", *profile.options, profile.capture).stdout, r"\bbl ")

    def test_a_walk_down_columns_is_replayed(self):
        # Not always the first: the image can take longer to fill than it is walked.
        findings = [each for each in self.run_of("columns").report["findings"] if each["cause"] != "page-faults"]
        self.assertEqual((findings[0]["cause"], findings[0]["line"], findings[0]["evidence"].get("stride_bytes")),
                         ("strided-access", line_of("board.c", "walks"), 8192), findings)

    def test_neon_and_hardware_events(self):
        profile = self.run_of("cycles")
        finding = profile.report["findings"][0]
        self.assertEqual((finding["cause"], finding["evidence"]["vector_bits"]), ("vector-compute", 128))
        self.assertRegex(self.whyslow("report", "--events", *profile.options, profile.capture).stdout,
                         r"(?s)cycles.*multiply_lanes")

    def test_attaching(self):
        self.assertGreater(self.run_of("attached").share_of("main;.*columns"), 0.7)

    def test_symbols_of_another_build_are_refused(self):
        for name, run in ("armel", "floats"), ("aarch64", "columns"):
            Path(name).mkdir()
            target, *flags = PROGRAMS[name]
            compile_to(self.folder / name / f"{name}.run", "board.c", *flags, "-O1", compiler=f"{TRIPLETS[target]}-gcc")
            profile = self.run_of(run, name)
            self.assertNotIn("main", profile.names())
            self.assertIn("another build", json.dumps(profile.report["warnings"]))

    def test_what_cannot_work_is_named(self):
        self.assertIn("no OpenGL ES context", self.run_of("no GL").warning("gl-unseen"))
        for name, words in ("timed function", "--stage"), ("agent that does not load", "C library is older"):
            self.assertEqual(self.outcome(name).status, 125)
            self.assertIn(words, self.outcome(name).output)

    def test_the_recorders_are_small_and_static(self):
        for target, triplet in TRIPLETS.items():
            recorder = BUILD / target / "whyslow-record"
            self.assertLess(recorder.stat().st_size, 1000000)
            facts = self.command(f"{triplet}-readelf", "-lA", recorder).stdout
            self.assertNotIn("INTERP", facts)
            self.assertEqual("Tag_CPU_arch: v5TE" in facts, target == "armel")

    def test_following_code_agrees_with_the_compiler(self):
        for target, *flags in *zip(TRIPLETS), ("armhf", "-g0", "-funwind-tables"):
            with self.subTest(target, flags=flags):
                library = SHARED / f"rules-{target}-{len(flags)}.so"
                if not library.exists():
                    compile_to(library, TESTS.parent / "src/unwind/cfi_program.c", *TESTS.parent.glob("src/unwind/[eru]*.c"),
                               f"-I{TESTS.parent}/src", "-shared", "-fPIC", *flags, compiler=f"{TRIPLETS[target]}-gcc")
                counts = json.loads(self.command(build_folder() / "tests/arm_rules", library).stdout)
                self.assertGreater(counts["checked"], 500)
                self.assertLess(counts["wrong_mode"] + counts["unfound"] + counts["wrong"], 0.01 * counts["checked"], counts)

    def test_following_the_conditional_epilogues_of_clang(self):
        for mode in "-marm", "-mthumb":
            library = compile_to(self.folder / "rules.so", *(TESTS.parent / "src/profile").glob("[cpw]*.c"), mode,
                                 "--target=armv7a-linux-gnueabihf", "-fstack-protector-all", "-fuse-ld=lld",
                                 f"-I{TESTS.parent}/src", "-shared", "-fPIC", compiler="clang")
            counts = json.loads(self.command(build_folder() / "tests/arm_rules", library, "--returns").stdout)
            self.assertGreater(counts["checked"], 200)
            self.assertLess(counts["wrong"], 0.01 * counts["checked"], counts)
            self.assertLess(counts["unfound"], 0.05 * counts["checked"], counts)
