"""Runs the unit tests and the live tests against each build, and counts them."""

import argparse
import os
import re
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent
QUICK = ["test_report.py", "test_bad_input.py", "test_old_captures.py"]


def run_unit_tests(build: Path, counts: Counter[str]) -> None:
    for source in sorted(TESTS.glob("unit/test_*.c")):
        done = subprocess.run([build / "tests" / source.stem], capture_output=True, text=True, errors="replace")
        output = done.stdout + done.stderr
        passed = len(re.findall(r"^\[ +OK \]", output, re.M))
        skipped = len(set(re.findall(r"^\[ +SKIPPED \] (\w+)$", output, re.M)))
        counts.update(passed=passed, skipped=skipped, failed=int(done.returncode != 0))
        print(f"{source.stem}: {passed} passed" + (f"\n{output}" if done.returncode or skipped else ""), flush=True)


def run_live_tests(build: Path, patterns: list[str], only: str | None, counts: Counter[str]) -> None:
    os.environ["WHYSLOW_TEST_BUILD"] = str(build)
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{only}*"] if only else None
    suite = unittest.TestSuite(loader.discover(str(TESTS / "live"), pattern) for pattern in patterns)
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)
    for test, reason in result.skipped:
        print(f"skipped {test.id()}: {reason}")
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    counts.update(passed=result.testsRun - failed - len(result.skipped), failed=failed, skipped=len(result.skipped))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the unit tests, and the live tests that record little")
    parser.add_argument("--only", metavar="TEXT", help="the live tests whose names have this in them")
    parser.add_argument("builds", nargs="+", type=Path)
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for build in [path.resolve() for path in options.builds]:  # the tests change the working folder
        print(f"== {build}", flush=True)
        if not options.only:
            run_unit_tests(build, counts)
        run_live_tests(build, QUICK if options.quick else ["test_*.py"], options.only, counts)
    skips_count = bool(counts["skipped"] and os.environ.get("CI"))
    if skips_count:
        print("In CI every test has to run.")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(bool(counts["failed"] or skips_count or not counts["passed"]))


if __name__ == "__main__":
    sys.exit(main())
