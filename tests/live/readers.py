"""Other people's readers of the exports. scripts/install-packages and scripts/install-readers bring them."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import sqlite3
import sys
import unittest
from collections import Counter

from harness import TESTS

READERS = TESTS.parent / "build/readers"
SPEEDSCOPE = READERS / "node_modules/speedscope/dist/release"
FIREFOX = READERS / "node_modules/.bin/profiler-cli"
GPROF2DOT = [shutil.which("gprof2dot")] if shutil.which("gprof2dot") else [sys.executable, READERS / "conda/gprof2dot.py"]


def _needs(is_here, name):
    return unittest.skipUnless(is_here, f"needs {name}, which `make test` installs")


needs_pprof = _needs(shutil.which("go"), "go")
needs_callgrind_annotate = _needs(shutil.which("callgrind_annotate"), "valgrind")
needs_speedscope = _needs(SPEEDSCOPE.exists(), "speedscope")
needs_firefox = _needs(FIREFOX.exists(), "the Firefox Profiler")
needs_gprof2dot = _needs(len(GPROF2DOT) == 1 or GPROF2DOT[1].exists(), "gprof2dot")


def _quietly(case, *words, **options):
    """Readers complain on stderr of what they skip."""
    done = case.command(*words, **options)
    case.assertEqual(done.stderr, "")
    return done.stdout


def pprof(case, path, *options):
    return case.command("go", "tool", "pprof", "-symbolize=none", *options, path, env={"HOME": str(case.folder)}).stdout


def pprof_seconds(case, path, *options):
    """Self and total, by function."""
    top = pprof(case, path, "-top", "-unit=ns", "-nodefraction=0", *options)
    own, total = Counter(), Counter()
    row = r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*?)(?: \((?:partial-)?inline\))?$"
    for flat, cumulative, name in re.findall(row, top, re.M):
        own[name] += int(flat) / 1e9
        total[name] += int(cumulative) / 1e9
    return own, total


def callgrind_annotate(case, path, *options):
    return _quietly(case, "callgrind_annotate", "--threshold=100", *options, path)


def callgrind_seconds(case, path, *options):
    seconds = Counter()
    listing = callgrind_annotate(case, path, "--auto=no", "--show-percs=no", *options)
    for count, name in re.findall(r"^ *([\d,]+)  [^:\n]*:(.*?)(?: \[(?:/[^]]*|\?\?\?|\[vdso\])\])?$", listing, re.M):
        seconds[name] += int(count.replace(",", "")) / 1e6
    return seconds


def speedscope(case, path):
    return json.loads(_quietly(case, "node", TESTS / "readers/speedscope.js", SPEEDSCOPE, path))


def gprof2dot(case, path):
    """The lines of each node's label, by its first; and those of each edge's."""
    dot = _quietly(case, *GPROF2DOT, "-n0", "-e0", path)
    nodes = {key: label.split("\\n") for key, label in re.findall(r'^\t(\d+) \[.* label="(.*)"\];$', dot, re.M)}
    edges = {(nodes[start][0], nodes[end][0]): label.split("\\n")
             for start, end, label in re.findall(r'^\t(\d+) -> (\d+) \[.* label="(.*?)",', dot, re.M)}
    return {label[0]: label[1:] for label in nodes.values()}, edges


@contextlib.contextmanager
def firefox(case, path):
    """Gives a function that puts a question to the Firefox Profiler's own command line."""
    env = {"PROFILER_CLI_SESSION_DIR": str(case.folder / "firefox-sessions"), "PROFILER_CLI_NO_SYMBOLICATE": "1"}
    for attempt in range(8):  # it gives its own daemon half a second to start
        done = case.command(FIREFOX, "load", path, env=env, status=None)
        if not (late := re.search(r"still be running as pid (\d+)", done.stderr)):
            break
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(late[1]), signal.SIGKILL)
        env["PROFILER_CLI_SESSION_DIR"] += str(attempt)
    case.assertEqual(done.returncode, 0, done.stderr)
    try:
        yield lambda *words: json.loads(case.command(FIREFOX, *words, "--json", env=env).stdout)
    finally:
        case.command(FIREFOX, "stop", env=env)


def csv_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()
