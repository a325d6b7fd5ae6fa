"""sweep, on stages that scale in known ways."""

import json
import os
import unittest
from pathlib import Path

from harness import Case, program

CPUS = len(os.sched_getaffinity(0))
needs_two_cpus = unittest.skipUnless(CPUS > 1, "needs two CPUs")


def versions():
    return program("versions.c", "-fopenmp")


class Sweep(Case):
    def sweep(self, *words, rounds=1):
        return json.loads(self.whyslow("sweep", "--json", "--runs", rounds, *words).stdout)

    def warning(self, result, kind):
        return " ".join(row["message"] for row in result["warnings"] if row["kind"] == kind)

    @needs_two_cpus
    def test_each_stage_stops_scaling_for_its_own_reason(self):
        result = self.sweep("--threads", "2,1", "--", versions(), "scaling", rounds=8)
        two, one = result["settings"]
        self.assertEqual([(row["value"], row["working_threads"], row["obeyed"]) for row in (two, one)],
                         [("2", 2, True), ("1", 1, True)])
        stages = {row["name"]: row for row in result["stages"]}
        limits = {name: stages[name]["limit"] for name in ("alone", "lopsided", "locked", "napping")}
        self.assertEqual(limits, {"alone": "serial", "lopsided": "imbalance", "locked": "synchronization", "napping": "waits"})
        even = next(row for row in two["stages"] if row["name"] == "even")
        self.assertGreater(even["speedup"], 1.3)
        self.assertAlmostEqual(even["efficiency"], even["speedup"] / 2, places=5)
        self.assertEqual(stages["napping"]["best"], "1")

    def test_a_parallel_region_is_not_taken_for_the_mark_before_it(self):
        profile = self.record(versions(), "scaling", env={"OMP_NUM_THREADS": "2"})
        self.assertGreater(profile.share_of("_omp_fn"), 0.4)
        self.assertEqual(profile.share_of("whyslow_t.*(GOMP|gomp)"), 0)

    def test_the_variables_and_the_arguments_get_the_value(self):
        self.sweep("--threads", "3", "--", "sh", "-c", "env >variables; echo {threads} >argument")
        for name in "OPENCV_FOR_THREADS_NUM", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS":
            self.assertIn(f"{name}=3", Path("variables").read_text().splitlines())
        self.assertEqual(Path("argument").read_text(), "3\n")
        result = self.sweep("--no-warm-up", "--env", r"MODE=a\,b,,c=d", "--", "sh", "-c", 'echo "${MODE}/{MODE}" >>seen')
        self.assertEqual([row["value"] for row in result["settings"]], ["a,b", "", "c=d"])
        self.assertEqual(sorted(Path("seen").read_text().split()), ["/", "a,b/a,b", "c=d/c=d"])

    def test_the_best_setting_and_its_plot(self):
        text = self.whyslow("sweep", "--runs", 5, "--env", "S=0.16,0.01", "--", versions(), "parts", "{S}",
                            env={"COLUMNS": "80"}).stdout
        self.assertIn("Best: S=0.01", text)
        slow, quick = text.partition("\nfilter")[2].splitlines()[1:3]
        self.assertGreater(quick.count("█"), 3 * slow.count("█"))
        self.assertEqual((slow.endswith("best"), quick.endswith("best")), (False, True))
        self.assertLessEqual(max(map(len, text.splitlines())), 80)

    @needs_two_cpus
    def test_a_program_that_does_not_obey(self):
        result = self.sweep("--threads", "1,2", "--", versions(), "fixed_threads", 4)
        self.assertIn("4 worked at once where 1 was asked for", self.warning(result, "threads-ignored"))
        result = self.sweep("--threads", "1,2", "--", versions(), "parts", 0.05)
        self.assertEqual([row["obeyed"] for row in result["settings"]], [True, False])

    @needs_two_cpus
    def test_a_pool_that_heeds_only_its_cpus_is_confined(self):
        result = self.sweep("--threads", "1,2", "--", "sh", "-c", f"exec {versions()} fixed_threads $(env -i /usr/bin/nproc)")
        self.assertTrue(self.warning(result, "confined"))
        self.assertEqual([(row["working_threads"], row["obeyed"]) for row in result["settings"]], [(1, True), (2, True)])

    def test_bad_usage(self):
        for words, message in [(("--", "true"), "--threads or --env"), (("--threads", "1"), "a program"),
                               *((("--threads", bad, "true"), "numbers from 1") for bad in ("", "1,,2", "0", "1,x", "-1", "1.5")),
                               (("--threads", "2,02", "true"), "twice"), (("--env", "A", "true"), "name and its values"),
                               (("--env", "=a", "true"), "name and its values"),
                               (("--env", "A=1", "--threads", "1", "true"), "one --threads or one --env"),
                               (("--threads", ",".join(map(str, range(1, 99))), "true"), "at most 64"),
                               (("--env", "S=0,4", "--", "sh", "-c", "exit $S"), "S=4: sh -c 'exit $S' failed")]:
            with self.subTest(words):
                self.assertIn(message, self.whyslow("sweep", *words, status=2).stderr)
        self.assertIn("there are only", self.whyslow("record", "--cpus", CPUS + 1, "true", status=125).stderr)
