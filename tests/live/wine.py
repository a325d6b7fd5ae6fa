"""Builds programs for Windows, and runs them and whyslow.exe under Wine, in a prefix of this run's own."""

import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import PROGRAMS, SHARED, TESTS, Case, Profile, compile_to

BUILD = TESTS.parent / "build/windows"
GCC = "x86_64-w64-mingw32-gcc"
WINE = {"WINEPREFIX": str(SHARED / "wine"), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe=d",
        "LC_ALL": "C.UTF-8", "DISPLAY": ""}
# The little of Microsoft's C library that whyslow.h uses.
DECLARATIONS = {"errno.h": "int *_errno(void);\n#define errno (*_errno())", "stdlib.h": "char *getenv(const char *);",
                "string.h": "void *memcpy(void *, const void *, size_t); int strncmp(const char *, const char *, size_t);",
                "stdio.h": "void *__acrt_iob_func(unsigned); int fprintf(void *, const char *, ...);"
                           "int snprintf(char *, size_t, const char *, ...);\n#define stderr __acrt_iob_func(2)"}


def _quietly(*words):
    """Wine's helpers outlive the command that starts them, and would keep a pipe open."""
    subprocess.run(words, env={**os.environ, **WINE}, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL)


def start_wine():
    if not (shutil.which("wine") and (BUILD / "step.exe").exists()):
        raise unittest.SkipTest("needs Wine and whyslow.exe, which `make test` sets up")
    Path(WINE["WINEPREFIX"]).mkdir(exist_ok=True)
    _quietly("wineserver", "-p")
    _quietly("wine", "wineboot", "--init")


def stop_wine():
    _quietly("wineserver", "-k")
    _quietly("wineserver", "-w")


def msvc_flags():
    """Writes those headers into the working folder."""
    for name, text in DECLARATIONS.items():
        Path(name).write_text(f'#include <stddef.h>\n#ifdef __cplusplus\nextern "C" {{\n#endif\n{text}\n'
                              "#ifdef __cplusplus\n}\n#endif\n")
    return ["--target=x86_64-pc-windows-msvc", "-ffreestanding", "-I.", f"-I{TESTS.parent}/include"]


def pdb_flags(output):
    libgcc = subprocess.run([GCC, "-print-libgcc-file-name"], capture_output=True, text=True, check=True).stdout
    return ["--target=x86_64-w64-mingw32", "-gcodeview", "-fuse-ld=lld", f"-Wl,--pdb={Path(output).with_suffix('.pdb')}",
            f"-L{Path(libgcc).parent}"]


def compile_for_windows(output, source, *flags, with_pdb=False):
    flags = (f"-I{PROGRAMS}/windows", "-static", *flags, *(pdb_flags(output) if with_pdb else ()))
    return compile_to(output, source, *flags, compiler="clang" if with_pdb else GCC)


@functools.cache
def windows_program(source, *flags, with_pdb=False):
    """Compiled once, for tests that leave it as it is."""
    return compile_for_windows(Path(tempfile.mkdtemp(dir=SHARED)) / f"{Path(source).stem}.exe", source, *flags, with_pdb=with_pdb)


class WindowsCase(Case):
    """Its `record` is whyslow.exe's, and whyslow for Linux reads the capture."""

    def setUp(self):
        super().setUp()
        self.environment.update(WINE)
        self.environment.pop("_NT_SYMBOL_PATH", None)

    def exe(self, *words, **options):
        return self.command("wine", BUILD / "whyslow.exe", *words, **options)

    def record(self, *words, options=(), **more):
        capture = Path(tempfile.mktemp(".whyslow", dir=self.folder)).name
        return Profile(self, capture, self.exe("record", "-o", capture, *options, "--", *words, **more).stdout.replace("\r", ""))

    def start_under_wine(self, *words):
        process = subprocess.Popen(["wine", *map(str, words)], env=self.environment, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
