"""The interpreters that the tests of Python run, and their scripts."""

import functools
import os
import shutil
import unittest

from harness import PROGRAMS, SHARED, TESTS, Case, program

SYSTEM_PYTHON = "/usr/bin/python3"
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
PYTHONS = TESTS.parent / "build/pythons"
needs_pythons = unittest.skipUnless(all((PYTHONS / version / "bin/python3").exists() for version in VERSIONS),
                                    "scripts/install-pythons has not installed each version")


def python(version):
    return PYTHONS / version / "bin/python3"


@functools.cache
def script(name):
    """Where any user may read it."""
    folder = SHARED / f"scripts {os.getpid()}"
    folder.mkdir(0o755, exist_ok=True)
    return shutil.copy(PROGRAMS / name, folder)


def line(mark, name="script.py"):
    lines = (PROGRAMS / name).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"  # {mark}"))


def words_for(*scene):
    return [script("script.py"), program("script_library.c", "-shared", "-fPIC"), *scene]


class ScriptCase(Case):
    def scene(self, *scene, interpreter=SYSTEM_PYTHON, **more):
        return self.record(interpreter, *words_for(*scene), **more)

    def assert_true_to_itself(self, profile, slack=0.02):
        self.assertTrue(profile.truth)
        for name, seconds in profile.truth.items():
            name = "[garbage collection]" if name == "collector" else name
            found = sum(profile.seconds(each) for each in profile.names() if name in (each, each.rpartition(".")[2]))
            self.assertAlmostEqual(found, seconds, delta=slack + 0.2 * seconds, msg=name)

    def assert_one_moment(self, profile):
        self.assertEqual(profile.share_of(r";(first|called_back|inner);.*native_b|;(second|produce);.*native_a"), 0)
        self.assertEqual(profile.share_of(r"native_[ab]") - profile.share_of(
            r";(first|second|called_back|inner|produce|\[Python frames unknown\]);.*native_[ab]"), 0)
        self.assertLess(profile.share_of("Python frames unknown"), 0.03)
        self.assertGreater(profile.share_of(r";calls_native;.*;calls_back;.*;called_back;.*;native_a"), 0.03)
        self.assertEqual(profile.share_of("_PyEval_EvalFrame|;_PyObject_MakeTpCall;"), 0)

    def finding(self, profile, cause):
        findings = profile.report["findings"]
        self.assertIn(cause, [finding["cause"] for finding in findings], findings)
        return next(finding for finding in findings if finding["cause"] == cause)
