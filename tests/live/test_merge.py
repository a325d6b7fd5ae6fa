"""Names for the captures of many processes, and merge."""

import json
import os
import socket
import sqlite3
import unittest
from pathlib import Path

from harness import IS_ROOT, TESTS, Case, Profile, named, program, works

# Launchers listen on every interface, so they get a network that has only loopback.
IN_OWN_NETWORK = ["unshare", *([] if IS_ROOT else ["--map-root-user"]), "--net",
                  "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
FORMATS = "folded", "pprof", "firefox", "trace", "callgrind", "gprof", "csv", "sqlite"


def versions():
    return program("versions.c", "-fopenmp")


class MergeCase(Case):
    def merged(self, *captures, name="all.whyslow"):
        self.whyslow("merge", *captures, "-o", name)
        return Profile(self, name)


class Patterns(MergeCase):
    def test_rank_host_pid_and_variables(self):
        launchers = [{"OMPI_COMM_WORLD_RANK": "3", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "9"}, {"PMI_RANK": "4"},
                     {"SLURM_PROCID": "5", "SLURM_STEP_NUM_TASKS": "9"}, {"RANK": "6", "WORLD_SIZE": "9"}]
        for env in launchers:
            self.whyslow("record", "-o", "%h-%r-%q{JOB}-%%r-5%.ws", "true", env={**env, "JOB": "a/b"})
        self.assertEqual(sorted(os.listdir()), [f"{socket.gethostname()}-{rank}-a_b-%r-5%.ws" for rank in range(3, 7)])
        process = self.start("record", "-o", "p%p", "true")
        self.assertEqual((process.wait(), os.path.exists(f"p{process.pid}")), (0, True))

    def test_ranks_do_not_share_a_file_unawares(self):
        env = {"PMI_RANK": "1", "PMI_SIZE": "2"}
        self.whyslow("record", "true", env=env)
        self.whyslow("record", "true", env={"SLURM_PROCID": "0", "RANK": "7"})
        self.assertEqual(sorted(os.listdir()), ["profile.1.whyslow", "profile.whyslow"])
        self.assertIn("Put %r in the name", self.whyslow("record", "-o", "same", "true", env=env).stderr)
        self.assertIn("no launcher", self.whyslow("record", "-o", "%r", "true", status=125).stderr)
        self.assertIn("not set", self.whyslow("record", "-o", "%q{UNSET_NAME}", "true", status=125).stderr)


class Merging(MergeCase):
    def parts(self):
        return [self.record(versions(), "parts", seconds, options=["--engine", engine])
                for seconds, engine in ((0.05, "perf"), (0.3, "perf"), (0.1, "pause"))]

    def test_everything_adds_up_and_each_part_stays_whole(self):
        parts = self.parts()
        self.merged(parts[0].capture, parts[1].capture, name="two.whyslow")
        whole = self.merged("two.whyslow", parts[2].capture)
        for field in "cpu_s", "samples":
            self.assertAlmostEqual(whole.run[field], sum(part.run[field] for part in parts), places=6)
        self.assertEqual(whole.run["wall_s"], max(part.run["wall_s"] for part in parts))
        seconds = [part.seconds("changing") for part in parts]
        spread = named(whole.report["functions"], "changing")["across_ranks"]
        for field, value in dict(least_s=min(seconds), mean_s=sum(seconds) / 3, most_s=max(seconds), most_at=1,
                                 imbalance=3 * max(seconds) / sum(seconds) - 1).items():
            self.assertAlmostEqual(spread[field], value, places=6, msg=field)
        self.assertEqual((whole.stage("filter")["calls"], whole.stage("filter")["median_s"]), (3, None))
        self.assertAlmostEqual(whole.stage("filter")["across_ranks"]["most_s"], parts[1].stage("filter")["wall_s"], places=6)
        self.assertAlmostEqual(whole.again("--stage", "filter").run["cpu_s"], whole.stage("filter")["cpu_s"], places=4)
        for number, part in enumerate(parts):
            self.assertEqual(whole.again("--rank", number).report, part.report)

        self.assertRegex(self.whyslow("report", whole.capture).stdout, r"Across 3 captures +least +mean +most")
        self.whyslow("report", whole.capture, "--ranks", "--stages", "--threads", "--waits", "--timeline", "--findings")
        self.assertIn("--rank 1", self.whyslow("annotate", "changing", whole.capture, status=2).stderr)
        self.assertIn("loop of", self.whyslow("annotate", "changing", "--rank", 1, whole.capture).stdout)
        self.assertIn("no rank 3", self.whyslow("report", "--rank", 3, whole.capture, status=2).stderr)
        for name in FORMATS:
            self.whyslow("export", "--format", name, "-o", name, whole.capture)
        self.assertAlmostEqual(sum(whole.stacks.values()) / 1e6, whole.run["cpu_s"], places=4)
        with sqlite3.connect("sqlite") as database:
            self.assertAlmostEqual(database.execute("SELECT sum(cpu_s) FROM samples").fetchone()[0], whole.run["cpu_s"], places=4)
        compared = json.loads(self.whyslow("compare", "--json", "two.whyslow", whole.capture).stdout)
        self.assertAlmostEqual(compared["cpu"]["after_s"], whole.run["cpu_s"], places=6)

    def test_threads_of_two_machines_keep_apart_and_missing_ranks_show(self):
        one = self.record("true", env={"PMI_RANK": "5", "PMI_SIZE": "8"})
        self.assertIn("Only 1 of the job's 8 ranks", self.merged(one.capture).warning("ranks-missing"))
        later = self.record("sleep", "0", env={"PMI_RANK": "6", "PMI_SIZE": "8"})
        mixed = self.merged(one.capture, later.capture)
        self.assertTrue(mixed.warning("other-job") and mixed.warning("other-program"))
        self.assertIn("repeat", self.whyslow("merge", one.capture, one.capture, "-o", "twice").stderr)
        self.assertEqual(len({row["tid"] for row in Profile(self, "twice").report["threads"]}), 2)

    def test_a_part_that_the_filter_leaves_out_claims_no_success(self):
        self.whyslow("record", "-o", "failed", "false", status=1)
        whole = self.merged("failed", self.record("sleep", "0.1").capture)
        self.assertEqual([row["exit_status"] for row in whole.report["ranks"]], [1, 0])
        self.assertEqual([row["exit_status"] for row in whole.again("--thread", "sleep").report["ranks"]], [None, 0])

    def test_imports_merge_with_their_own_kind(self):
        Path("a").write_text("main;parse 10\n")
        Path("b").write_text("main;parse 30\nmain;draw 5\n")
        self.assertEqual(self.merged("--unit", "us", "a", "b").stacks, {"main;parse": 40, "main;draw": 5})
        self.whyslow("report", "all.whyslow", "--ranks", "--stages")
        done = self.whyslow("merge", "all.whyslow", self.record("true").capture, "-o", "mixed", status=2)
        self.assertIn("one kind", done.stderr)

    def test_bad_input_leaves_nothing_and_damage_costs_only_its_part(self):
        old = TESTS / "captures/version-1.whyslow"
        Path("earlier").write_text("kept")
        for words, message in [((old, "missing", "-o", "earlier"), "missing"), ((old, "earlier", "-o", "earlier"), "overwrite"),
                               ((old,), "needs captures and -o"), (("-o", "earlier"), "needs captures and -o")]:
            self.assertIn(message, self.whyslow("merge", *words, status=2).stderr)
        self.assertEqual((os.listdir(), Path("earlier").read_text()), (["earlier"], "kept"))
        self.assertIn("not a merged capture", self.whyslow("report", "--rank", 0, old, status=2).stderr)
        one = Profile(self, old).run["cpu_s"]
        self.merged(old, old, old)
        whole = Path("all.whyslow").read_bytes()
        middle = len(whole) // 2
        for damaged in whole[:len(whole) - 9000], whole[:middle] + b"junk" + whole[middle + 4:]:
            Path("damaged").write_bytes(damaged)
            done = self.whyslow("report", "--json", "damaged")
            self.assertIn("parts may be missing", done.stderr)
            self.assertAlmostEqual(json.loads(done.stdout)["run"]["cpu_s"], 2 * one, places=6)


@unittest.skipUnless(works(*IN_OWN_NETWORK, "mpiexec.mpich", "-n", "1", "true"), "needs MPICH, and a network namespace")
class Mpi(MergeCase):
    def test_a_job_with_one_slow_rank(self):
        binary = program("ranks.c", compiler="mpicc.mpich")
        self.whyslow("record", "--", binary, prefix=[*IN_OWN_NETWORK, "mpiexec.mpich", "-launcher", "fork", "-n", "2"])
        job = self.merged("profile.1.whyslow", "profile.0.whyslow")
        self.assertEqual([(row["rank"], row["file"]) for row in job.report["ranks"]],
                         [(0, "profile.0.whyslow"), (1, "profile.1.whyslow")])
        solve = named(job.report["functions"], "solve")["across_ranks"]
        self.assertEqual(solve["most_at"], 1)
        self.assertAlmostEqual(solve["least_s"], 0.1, delta=0.03)
        self.assertAlmostEqual(solve["most_s"], 0.4, delta=0.06)
        waiting = named(job.report["mpi_calls"], "MPI_Allreduce")["across_ranks"]
        self.assertEqual(waiting["most_at"], 0)
        self.assertGreater(waiting["most_s"], 0.2)
        self.assertIn(("load-imbalance", "solve"), [(row["cause"], row["function"]) for row in job.report["findings"]])
        self.assertRegex(self.whyslow("report", job.capture).stdout, r"(?s)Across 2 ranks.*In MPI.*MPI_Allreduce")
