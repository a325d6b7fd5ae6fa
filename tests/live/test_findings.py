"""Causes, held against programs that are slow for one known reason."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from harness import TESTS, Case, Profile, engines, line_of, needs_root, program

MEMORY = {"strided-access", "irregular-access", "memory-bandwidth", "false-sharing"}
PLAIN_WORK = {"scalar-compute", "vector-compute"}
needs_two_cpus = unittest.skipUnless(len(os.sched_getaffinity(0)) > 1, "needs two CPUs")


def reasons(*flags, compiler=None):
    return program("reasons.c", "-fno-tree-vectorize", *flags, "-lm", compiler=compiler)


def line(mark):
    return line_of("reasons.c", mark)


class FindingsCase(Case):
    def scene(self, *words, flags=(), **more):
        return self.record(reasons(*flags), *words, **more)

    def first(self, profile, cause, mark=None):
        findings = profile.report["findings"]
        self.assertEqual([finding["cause"] for finding in findings[:1]], [cause], findings)
        self.assertTrue(findings[0]["advice"] and findings[0]["explanation"])
        if mark:
            self.assertEqual(findings[0]["line"], line(mark))
        return findings[0]

    def assert_innocent(self, profile):
        findings = profile.report["findings"]
        self.assertIn(findings[0]["cause"], PLAIN_WORK, findings)
        self.assertEqual([row for row in findings if row["cause"] not in PLAIN_WORK and row["share"] > 0.15], [])


class MemoryFindings(FindingsCase):
    def test_a_column_walk_is_pinned_on_its_call_on_every_engine(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                profile = self.scene("grid", 5000, prefix=prefix, options=options)
                finding = self.first(profile, "strided-access", "bump")
                self.assertEqual((finding["evidence"]["stride_bytes"], finding["stage"]), (20000, "both ways"))
                self.assertEqual(finding["callers"][0]["line"], line("by column"))
                self.assertTrue(50e6 < finding["evidence"]["footprint_bytes"] < 130e6, finding)
                split = profile.stage("both ways")["split"]
                self.assertGreater(split["memory_s"], split["scalar_s"])
        text = self.whyslow("report", profile.capture).stdout
        self.assertRegex(text, r"1\. bump walks down columns \(\d+% of the run, in both ways\)\n.*cells\[row.*\n"
                               r" +called from reasons\.c:\d+ │ bump\(cells, side, j, i\).*\n.*20,000 bytes.*\n +Try: swap")
        self.assertIn("Next: whyslow annotate bump", text)

    def test_the_load_is_blamed_and_not_the_arithmetic_after_it(self):
        profile = self.scene("scattered", 26)
        self.first(profile, "irregular-access", "load")
        seconds = {row["line"]: row["self_cpu_s"] for row in profile.report["lines"] if row["function"] == "sum_scattered"}
        self.assertGreater(seconds[line("load")], 0.7 * sum(seconds.values()))

    def test_a_load_that_the_compiler_folded_into_the_next_line_is_still_named(self):
        finding = self.first(self.scene("scattered", 26, "chained"), "irregular-access", "folded load")
        self.assertEqual(finding["evidence"]["merged_with_line"], line("folded load") + 1)

    def test_streaming_is_held_against_the_machine(self):
        for attempt in range(4):  # other guests share the memory, so the machine is measured anew each time
            profile = self.scene("stream", 128 << 20, env={"XDG_CACHE_HOME": os.path.abspath(f"cache-{attempt}")})
            if "Memory may hold it up" not in profile.report["findings"][0]["explanation"]:
                break
        evidence = self.first(profile, "memory-bandwidth")["evidence"]
        self.assertTrue(0.4 < evidence["bytes_per_s"] / evidence["machine_bytes_per_s"] < 2.5, evidence)

    def test_streaming_well_short_of_the_machine_is_a_doubt(self):
        own_cache = {"XDG_CACHE_HOME": os.path.abspath("cache")}
        evidence = self.scene("stream", 128 << 20, env=own_cache).report["findings"][0]["evidence"]
        [measured] = Path("cache").rglob("bandwidth-*")
        doubts = {}
        for times_faster in 2, 3, 4, 6, 8, 60:  # the rate moves twofold from run to run, but one of the first five must land
            measured.write_text(f"{times_faster * evidence['bytes_per_s']:.0f}\n")
            finding = self.scene("stream", 128 << 20, env=own_cache).report["findings"][0]
            if "Memory may hold it up" in finding["explanation"]:
                self.assertEqual(finding["cause"], "vector-compute")
                doubts[times_faster] = finding["evidence"]["bytes_per_s"] / finding["evidence"]["machine_bytes_per_s"]
        self.assertTrue(doubts and 60 not in doubts and all(0.14 < share < 0.43 for share in doubts.values()), doubts)

    def test_the_same_patterns_within_the_caches_are_no_cause(self):
        for words in ("grid", 60), ("scattered", 12), ("stream", 8192):
            with self.subTest(words):
                profile = self.scene(*words)
                self.assert_innocent(profile)
                self.assertFalse(MEMORY & {row["cause"] for row in profile.report["findings"]})
        self.assertEqual(self.first(profile, "vector-compute")["evidence"]["vector_bits"], 128)

    def test_copying_and_allocation(self):
        self.first(self.scene("copies"), "copying", "copy")
        self.assertEqual(self.first(self.scene("allocations"), "allocation")["function"], "allocations")

    def test_swapping_in_a_recording_from_a_small_guest(self):
        """`bench/swapping.py --keep` made it, under emulation."""
        finding = self.first(Profile(self, TESTS / "captures/swapping.whyslow"), "swapping")
        self.assertEqual((finding["function"], finding["source"]), ("brighten", "sum += words[i] += words[i] / 8;"))

    def test_page_faults_are_not_taken_for_a_stride_on_any_engine(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                self.first(self.scene("faults", prefix=prefix, options=options), "page-faults", "touch")

    @needs_root
    def test_a_mapped_file_is_not_called_fresh_memory(self):
        profile = self.scene("mapped")
        self.assertIn("MAP_POPULATE", self.first(profile, "page-faults")["advice"])
        self.assertIn("faults in a mapped file", self.whyslow("report", profile.capture).stdout)
        fresh = self.first(self.scene("faults"), "page-faults")
        self.assertNotIn("file", fresh["headline"] + fresh["explanation"])
        unsure = self.first(self.scene("mapped", options=["--engine", "timer"]), "page-faults")
        self.assertIn("mapped file would look the same", unsure["explanation"])

    @needs_two_cpus
    def test_counters_on_one_line_on_two_and_in_one_place(self):
        self.assertEqual(self.first(self.scene("counters", 2), "false-sharing", "count")["evidence"]["distance_bytes"], 16)
        self.assert_innocent(self.scene("counters", 32))
        self.first(self.scene("counters", 0), "lock-contention", "count")


class ThreadFindings(FindingsCase):
    @needs_two_cpus
    def test_a_lock(self):
        self.first(self.scene("locks"), "lock-contention", "lock")

    @needs_two_cpus
    def test_uneven_shares(self):
        finding = self.first(self.scene("uneven"), "load-imbalance")
        self.assertAlmostEqual(finding["share"], 5 / 6, delta=0.25)

    def test_a_spin_with_no_pause_in_it(self):
        findings = [row for row in self.scene("spins").report["findings"] if row["cause"] != "sleep"]
        self.assertEqual((findings[0]["cause"], findings[0]["line"]), ("spin-wait", line("poll")))

    def test_too_many_threads(self):
        self.assertGreater(self.first(self.scene("crowded"), "oversubscription")["evidence"]["runnable_threads"], 6)

    def test_helpers_that_idle_or_sleep_beside_the_work_are_no_finding(self):
        self.assert_innocent(self.scene("idle_helpers"))


class OtherFindings(FindingsCase):
    def test_sleep_has_its_true_share(self):
        profile = self.scene("naps")
        self.assertAlmostEqual(self.first(profile, "sleep", "nap")["share"], 0.4 / profile.run["wall_s"], delta=0.15)

    def test_waiting_for_input(self):
        with subprocess.Popen(["sleep", "0.4"], stdout=subprocess.PIPE) as silent:
            self.first(self.scene("awaits_input", input=None, stdin=silent.stdout), "io-wait", "input")

    def test_small_reads_are_counted(self):
        self.assertLess(self.first(self.scene("small_reads"), "system-calls", "read")["evidence"]["bytes_per_call"], 4)

    def test_slow_arithmetic(self):
        self.first(self.scene("remainders"), "slow-arithmetic", "remainder")
        self.first(self.scene("powers"), "slow-arithmetic", "power")

    def test_warm_up(self):
        profile = self.scene("cold_start")
        self.assertEqual(self.first(profile, "warm-up")["stage"], "infer")
        self.assertIn("--from", profile.warning("warm-up"))

    def test_builds_that_mislead(self):
        for flag, cause, warning in [("-O0", "unoptimized-build", "unoptimized"),
                                     ("--coverage", "instrumentation", "instrumented"),
                                     ("-fsanitize=undefined", "instrumentation", "instrumented")]:
            with self.subTest(flag):
                profile = self.scene("checksums", flags=[flag])
                self.first(profile, cause)
                self.assertTrue(profile.warning(warning))

    def test_a_frame_pointer_is_no_sign_of_an_unoptimized_build(self):
        self.assert_innocent(self.scene("checksums", flags=["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]))

    def test_a_busy_machine_is_warned_of_and_is_no_cause(self):
        pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as rival:
            try:
                profile = self.scene("idle_helpers", prefix=pinned)
            finally:
                rival.kill()
        self.assert_innocent(profile)
        self.assertIn("Other programs", profile.warning("busy-machine"))

    def test_filters_narrow_the_findings(self):
        profile = self.scene("cold_start")
        ending = profile.again("--from", profile.run["wall_s"] - 0.05)
        self.assertNotIn("warm-up", [row["cause"] for row in ending.report["findings"]])


class Annotate(FindingsCase):
    def row(self, text, pattern):
        return next(row for row in text.splitlines() if re.search(pattern, row))

    def test_the_cost_is_moved_back_and_the_raw_count_is_kept(self):
        text = self.whyslow("annotate", "sum_scattered", self.scene("scattered", 26).capture).stdout
        self.assertRegex(self.row(text, r"movss .*\*4\]"), r"^ ?[6-9]\d\.\d%.* (data-dependent|irregular|chained), over \d+ MB")
        self.assertRegex(self.row(text, r"/\* load \*/"), r"^ ?[6-9]\d\.\d%")
        self.assertRegex(self.row(text, r"/\* arithmetic \*/"), r"^[ \d.%]{5,7} +[6-9]\d\.\d%")
        self.assertIn("loop of", text)

    def test_strides_are_given_for_each_caller(self):
        text = self.whyslow("annotate", "bump", self.scene("grid", 5000).capture, env={"COLUMNS": "200"}).stdout
        self.assertIn(f"stride 4 from reasons.c:{line('by row')}", text)
        self.assertIn(f"stride 20,000 from reasons.c:{line('by column')}", text)

    def test_how_often_each_line_runs(self):
        text = self.whyslow("annotate", "checksum", self.scene("checksums").capture).stdout
        self.assertRegex(self.row(text, r"/\* mostly \*/"), r" 0\.7[456] ")
        self.assertRegex(self.row(text, r"/\* sometimes \*/"), r" 0\.2[456] ")

    def test_stripped_code_has_assembly_and_findings(self):
        profile = self.scene("grid", 5000, flags=["-s"])
        finding = self.first(profile, "strided-access")
        annotation = self.whyslow("annotate", finding["function"], profile.capture, env={"COLUMNS": "200"}).stdout
        self.assertIn("stride 20,000", annotation)

    def test_moved_and_edited_sources(self):
        os.mkdir("tree")
        with open("tree/moved.c", "w") as source:
            source.write('#include "work.h"\nint main(void) {\n    WORK(0.2); /* the line */\n}\n')
        self.command("gcc", "-O2", "-g", f"-I{TESTS}/programs", "tree/moved.c", "-o", "moved")
        os.utime("tree/moved.c", (0, os.stat("moved").st_mtime + 60))
        capture = self.record("./moved").capture
        text = self.whyslow("annotate", "main", capture).stdout
        self.assertNotIn("the line", text)
        self.assertIn("is newer than", " ".join(text.split()))
        os.rename("tree", "new place")
        self.assertIn("the line", self.whyslow("annotate", "--source", "new place", "main", capture).stdout)

    def test_an_unknown_function_gets_the_nearest_names(self):
        capture = self.scene("crunch").capture
        self.assertIn("nearest names: crunch", self.whyslow("annotate", "crnch", capture, status=2).stderr)
        self.assertIn("needs the name", self.whyslow("annotate", status=2).stderr)
