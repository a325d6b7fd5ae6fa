"""whyslow.exe under Wine: its rate, how many stacks are whole, and how true its shares are."""

import os
import re
import subprocess
from pathlib import Path

from measure import Whyslow, Words, run
from table import row

PROJECT = Path(__file__).resolve().parent.parent
PROGRAMS = PROJECT / "tests/programs"
GCC = "x86_64-w64-mingw32-gcc"


def build(with_pdb: bool) -> None:
    libgcc = Path(run(GCC, "-print-libgcc-file-name")).parent
    compiler = ["clang", "--target=x86_64-w64-mingw32", "-gcodeview", "-fuse-ld=lld", "-Wl,--pdb=stacks.pdb", f"-L{libgcc}"]
    run(*(compiler if with_pdb else [GCC]), "-O2", "-g", f"-I{PROGRAMS}", PROGRAMS / "windows/stacks.c", "-o", "stacks.exe")


def measure(whyslow: Whyslow, name: str, options: Words) -> None:
    output = run("wine", whyslow.path.parent / "windows/whyslow.exe", "record", *options, "--", "stacks.exe", "shares", "10")
    truth: dict[str, float] = {}
    for function, seconds in re.findall(r"truth (\S+) (\S+)", output):
        truth[function] = truth.get(function, 0) + float(seconds)
    report = whyslow.last_report()
    facts, found = report["run"], {each["name"]: each["total_cpu_s"] for each in report["functions"]}
    rate = facts["samples"] / sum(truth.values())
    error = 100 * max(abs(found[function] / found["main"] - seconds / sum(truth.values())) for function, seconds in truth.items())
    row(f"{name}: samples a second", f"{rate:.0f}", "", "500", rate >= 500)
    row("    whole stacks", f"{facts['complete_stacks']:.1%}", "", "99%", facts["complete_stacks"] >= 0.99)
    row("    the worst share, off the truth", f"{error:.1f} points", "", "3", error <= 3)
    row("    the thread was held", f"{sum(each['runnable_s'] for each in report['threads']) / facts['wall_s']:.0%}")


def measure_windows(whyslow: Whyslow) -> None:
    Path("wine").mkdir()
    os.environ.update(WINEPREFIX=os.path.abspath("wine"), WINEDEBUG="-all",
                      WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe=d")
    for words in ["wineserver", "-p"], ["wine", "wineboot", "--init"]:  # these outlive the command, and so get no pipe
        subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for name, with_pdb in ("MinGW", False), ("clang with a PDB", True):
            build(with_pdb)
            measure(whyslow, name, [])
            measure(whyslow, f"{name}, with --cpus 1", ["--cpus", "1"])
    finally:
        subprocess.run(["wineserver", "-k"])
