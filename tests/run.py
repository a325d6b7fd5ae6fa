"""Runs the unit tests and the live tests against each build, and counts them."""

import argparse
import importlib
import io
import multiprocessing
import os
import re
import subprocess
import sys
import time
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parent
QUICK = ["test_report", "test_bad_input", "test_limits", "test_manual", "test_old_captures"]
# These hold times against the clock, or need idle CPUs. The others run two at a time.
ALONE = {"test_boards", "test_compare", "test_findings", "test_ledger", "test_machines", "test_merge", "test_opencv",
         "test_stages", "test_sweep", "test_windows"}
# One build is enough. ASan cannot share the allocator or live with a cap on memory, and is no part of a package; but it should
# read what Windows records.
ON_ONE_BUILD = {"test_faults": 0, "test_limits": 0, "test_manual": 0, "test_package": 0, "test_windows": -1}
DISTURBED = 0.02  # of a test's time, stolen from this machine by its host
MORE_TRIES, MORE_IF_UNDISTURBED, MOST_DOUBTFUL = 3, 2, 30
SLOW_S = 8


def run_unit_tests(build: Path, counts: Counter[str]) -> None:
    for source in sorted(TESTS.glob("unit/test_*.c")):
        done = subprocess.run([build / "tests" / source.stem], capture_output=True, text=True, errors="replace")
        output = done.stdout + done.stderr
        passed = len(re.findall(r"^\[ +OK \]", output, re.M))
        skipped = len(set(re.findall(r"^\[ +SKIPPED \] (\w+)$", output, re.M)))
        counts.update(passed=passed, skipped=skipped, failed=int(done.returncode != 0))
        print(f"{source.stem}, {build.name}: {passed} passed" + (f"\n{output}" if done.returncode or skipped else ""), flush=True)


def stolen_seconds() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


class Result(unittest.TestResult):
    """Also notes how long each test took, and whether the machine's host took its CPUs away meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self.disturbed: set[str] = set()
        self.seconds: dict[str, float] = {}

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.started, self.stolen = time.monotonic(), stolen_seconds()

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        self.seconds[test.id()] = time.monotonic() - self.started
        if stolen_seconds() - self.stolen > DISTURBED * self.seconds[test.id()]:
            self.disturbed.add(test.id())

    def failed(self) -> set[str]:
        return {getattr(test, "test_case", test).id() for test, _ in self.failures + self.errors}

    def describe(self, log: io.StringIO) -> None:
        for test, trace in self.failures + self.errors:
            print(f"FAIL: {test}\n{trace}", file=log)
        for test, reason in self.skipped:
            print(f"skipped {test.id()}: {reason}", file=log)
        for name, seconds in self.seconds.items():
            if seconds > SLOW_S:
                print(f"  {name} took {seconds:.0f} s", file=log)


class Job(NamedTuple):
    name: str  # of a module, or of one test
    builds: list[Path]
    only: str | None
    earlier_tries: int = 0


def run_job(job: Job) -> tuple[Counter[str], str, list[Job]]:
    """All builds in one process, which compiles each test program once. Also gives the failures that deserve another try."""
    counts: Counter[str] = Counter()
    log, doubtful = io.StringIO(), []
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{job.only}*"] if job.only else None
    for build in job.builds:
        os.environ["WHYSLOW_TEST_BUILD"] = str(build)
        start, result = time.monotonic(), Result()
        loader.loadTestsFromName(job.name).run(result)
        result.describe(log)
        failed = result.failed()
        passed = result.testsRun - len(failed) - len(result.skipped)
        counts.update(passed=passed, failed=len(failed), skipped=len(result.skipped))
        doubtful += [Job(name, [build], None, job.earlier_tries + 1) for name in sorted(failed & result.seconds.keys())
                     if name in result.disturbed or job.earlier_tries < MORE_IF_UNDISTURBED]
        if result.testsRun or failed:
            print(f"{job.name}, {build.name}: {passed} passed, {len(failed)} failed, in {time.monotonic() - start:.0f} s",
                  file=log)
    return counts, log.getvalue(), doubtful


def run_jobs(jobs: list[Job], workers: int, counts: Counter[str]) -> list[Job]:
    """In new processes, so that a test which is run again shares no recording with its first try."""
    doubtful = []
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        for more, log, failures in pool.map(run_job, jobs):
            counts.update(more)
            doubtful += failures
            print(log, end="", flush=True)
    return doubtful


def run_live_tests(builds: list[Path], modules: list[str], only: str | None, counts: Counter[str]) -> None:
    sys.path.insert(0, str(TESTS / "live"))
    importlib.import_module("harness")  # so that this process owns, and removes, its folder
    jobs = [Job(module, [builds[ON_ONE_BUILD[module]]] if module in ON_ONE_BUILD else builds, only) for module in modules]
    doubtful = run_jobs([job for job in jobs if job.name in ALONE], 1, counts)
    doubtful += run_jobs([job for job in jobs if job.name not in ALONE], min(2, len(os.sched_getaffinity(0))), counts)
    for _ in range(MORE_TRIES):
        if 0 < len(doubtful) <= MOST_DOUBTFUL:
            print(f"{len(doubtful)} failed, perhaps by chance or on a busy machine. Again, alone:", flush=True)
            counts["failed"] -= len(doubtful)
            doubtful = run_jobs(doubtful, 1, counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the unit tests, and the live tests that record little")
    parser.add_argument("--only", metavar="TEXT", help="the live tests whose names have this in them")
    parser.add_argument("builds", nargs="+", type=Path)
    options = parser.parse_args()
    builds = [path.resolve() for path in options.builds]  # the tests change the working folder
    counts: Counter[str] = Counter()
    for build in [] if options.only else builds:
        run_unit_tests(build, counts)
    modules = QUICK if options.quick else sorted(path.stem for path in TESTS.glob("live/test_*.py"))
    run_live_tests(builds, modules, options.only, counts)
    skips_count = bool(counts["skipped"] and os.environ.get("CI"))
    if skips_count:
        print("In CI every test has to run.")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(bool(counts["failed"] or skips_count or not counts["passed"]))


if __name__ == "__main__":
    sys.exit(main())
