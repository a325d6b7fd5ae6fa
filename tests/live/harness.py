"""Compiles the test programs, runs whyslow as a user would, and reads its answers."""

import atexit
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
PROGRAMS = TESTS / "programs"
IS_ROOT = os.geteuid() == 0
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []
IN_NEW_MOUNTS = ["unshare", "--mount"] if IS_ROOT else ["unshare", "--map-root-user", "--mount"]

# For each: the words before whyslow, and its options.
ENGINES = {"perf": ([], ["--engine", "perf"]), "perf without privileges": (AS_NOBODY, ["--engine", "perf"]),
           "timer": (AS_NOBODY, ["--engine", "timer"]), "pause": (AS_NOBODY, ["--engine", "pause"])}

# A shell that starts the tests in the background ignores these, and the programs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)

# Open to every user, since some tests drop their privileges.
SHARED = Path(tempfile.mkdtemp(prefix="whyslow-tests-"))
SHARED.chmod(0o755)
atexit.register(shutil.rmtree, SHARED)


def build_folder():
    return Path(os.environ.get("WHYSLOW_TEST_BUILD", TESTS.parent / "build/checked"))


def is_sanitized():
    return "WHYSLOW_SANITIZE:BOOL=ON" in (build_folder() / "CMakeCache.txt").read_text()


def variants(choices):
    """Of ways to build or run one program, which meet the same code in whyslow, the sanitizers get every other one."""
    return choices[::2] if is_sanitized() else choices


def engines():
    """The agent is never sanitized, so under the sanitizers two of them reach all the code that the others do."""
    return {name: ENGINES[name] for name in (("perf without privileges", "pause") if is_sanitized() else ENGINES)}


@functools.cache
def _installed(build):
    folder = Path(tempfile.mkdtemp(dir=SHARED))
    folder.chmod(0o755)
    for library in build.glob("libwhyslow-*.so"):
        shutil.copy(library, folder)
    return shutil.copy(build / "whyslow", folder)


def compile_to(output, source, *flags, compiler=None):
    source = PROGRAMS / source
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    if "-m32" in flags:  # stands in for Debian's gcc-multilib, which conflicts with the cross compilers
        flags = (*flags, "-idirafter", "/usr/include/x86_64-linux-gnu")
    subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{PROGRAMS}", f"-I{TESTS.parent}/include", source,
                    "-o", output, *flags],
                   check=True, capture_output=True, cwd=Path(output).resolve().parent)
    return Path(output).resolve()


@functools.cache
def program(source, *flags, compiler=None):
    """Compiled once, for tests that leave it as it is."""
    folder = Path(tempfile.mkdtemp(dir=SHARED))
    folder.chmod(0o755)
    return compile_to(folder / Path(source).stem, source, *flags, compiler=compiler)


def named(rows, name, field="name"):
    return next(row for row in rows if row[field] == name)


def line_of(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"/* {mark} */" in text)


@functools.cache
def works(*command):
    return bool(shutil.which(command[0])) and subprocess.run(command, capture_output=True).returncode == 0


needs_root = unittest.skipUnless(IS_ROOT, "needs root")
needs_namespaces = unittest.skipUnless(works(*IN_NEW_MOUNTS, "true"), "cannot make a mount namespace")


class Profile:
    def __init__(self, case, capture, output="", options=(), env=None):
        self.case, self.capture, self.options, self.output = case, capture, options, output
        self.report = json.loads(case.whyslow("report", "--json", *options, capture, env=env).stdout)
        self.run = self.report["run"]
        self.truth = Counter()
        for name, seconds in re.findall(r"^truth (\S+) (\S+)$", output, re.M):
            self.truth[name] += float(seconds)

    def again(self, *options, env=None):
        return Profile(self.case, self.capture, self.output, options, env)

    def names(self):
        return {row["name"] for row in self.report["functions"]}

    def seconds(self, name, field="total_cpu_s"):
        return sum(row[field] for row in self.report["functions"] if row["name"] == name)

    def stage(self, name):
        stages = {row["name"]: row for row in reversed(self.report["stages"])}
        self.case.assertIn(name, list(stages))
        return stages[name]

    def in_stage(self, stage, function):
        return sum(row["total_cpu_s"] for row in self.stage(stage)["functions"] if row["name"] == function)

    def hottest(self):
        return max(self.report["functions"], key=lambda row: row["self_cpu_s"])

    def warning(self, kind):
        return " ".join(row["message"] for row in self.report["warnings"] if row["kind"] == kind)

    def folded(self, *options):
        folded = self.case.whyslow("export", "--format", "folded", *options, *self.options, self.capture).stdout
        stacks = Counter()
        for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines()):  # without the lines of Python frames
            stacks[re.sub(r" \([^;]*:\d+\)(?=;|$)", "", stack) if self.report["python"] else stack] += int(count)
        return dict(stacks)

    @functools.cached_property
    def stacks(self):
        return self.folded()

    def share_of(self, pattern):
        return sum(count for stack, count in self.stacks.items() if re.search(pattern, stack)) / sum(self.stacks.values())


class Case(unittest.TestCase):
    """Each test has an empty folder, and fails if a sanitizer has spoken in any process."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=SHARED))
        self.folder.chmod(0o777)
        os.chdir(self.folder)
        self.executable = _installed(build_folder())
        log = f"log_path={self.folder}/sanitizer"
        self.environment = {**os.environ, "ASAN_OPTIONS": log, "UBSAN_OPTIONS": log, "LC_ALL": "C.UTF-8"}
        for name in "DEBUGINFOD_URLS", "COLUMNS", "NO_COLOR":
            self.environment.pop(name, None)

    def forgo_leak_check(self):
        """It needs ptrace and /proc."""
        self.environment["ASAN_OPTIONS"] += ":detect_leaks=0"

    def tearDown(self):
        reports = [path.read_text() for path in self.folder.glob("sanitizer.*")]
        os.chdir(TESTS)
        shutil.rmtree(self.folder)
        self.assertEqual(reports, [])

    def command(self, *words, status=0, env=None, **options):
        options.setdefault("input", "")
        done = subprocess.run([str(word) if isinstance(word, (int, float)) else word for word in words],
                              capture_output=True, encoding="utf-8", errors="surrogateescape", timeout=120,
                              env={**self.environment, **(env or {})}, **options)
        self.assertNotIn("runtime error", done.stderr)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr[-2000:])
        return done

    def whyslow(self, *words, prefix=(), **options):
        return self.command(*prefix, self.executable, *words, **options)

    def start(self, *words, **options):
        process = subprocess.Popen([self.executable, *words], env=self.environment, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def record(self, *words, options=(), **more):
        capture = tempfile.mktemp(".whyslow", dir=self.folder)
        return Profile(self, capture, self.whyslow("record", "-o", capture, *options, "--", *words, **more).stdout)

    def assert_true_to_itself(self, profile, whole=0.95):
        """The margins allow for a virtual machine whose host takes the CPU away for a while."""
        self.assertTrue(profile.truth)
        for name, seconds in profile.truth.items():
            self.assertIn(name, profile.names())
            self.assertAlmostEqual(profile.seconds(name), seconds, delta=0.012 + 0.15 * seconds, msg=name)
        unsampled = sum(profile.seconds(name) for name in profile.names() if name.endswith("not sampled]"))
        self.assertGreaterEqual(profile.run["complete_stacks"], whole * (1 - unsampled / profile.run["cpu_s"]))

    def counts_from(self, oracle, *words):
        lines = self.command(build_folder() / "tests" / oracle, *words).stdout.splitlines()
        return {line.split()[0]: {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)} for line in lines}
