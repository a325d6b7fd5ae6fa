#!/usr/bin/python3
"""Holds whyslow's findings against a corpus of small programs whose causes are known. The labels are model-labelled.

Each folder of corpus/ is reported apart. A program's first comment says what it does, and then has these lines:

    cause: NAME       what the first finding should be
    innocent          it only looks like a slow pattern, and its cause is plain work
    build: COMMAND    the compiler and its flags
    fixed: COMMAND    how to build the twin that follows the advice, if not by adding -DFIXED

A trailing /* guilty */ marks each line that may be blamed.
"""

import argparse
import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Whyslow, run, timed
from table import row

CORPUS = Path(__file__).resolve().parent / "corpus"
INCLUDE = CORPUS.parent.parent / "include"
PLAIN_WORK = "scalar-compute", "vector-compute"
Finding = dict[str, Any]


@dataclass
class Program:
    source: Path
    cause: str
    is_innocent: bool
    build: str
    fixed: str
    guilty_lines: list[int]

    @property
    def name(self) -> str:
        return self.source.stem


def read_program(source: Path) -> Program:
    text = source.read_text()
    header = [line.strip("/* ") for line in text.partition("*/")[0].splitlines()]
    fields = dict(line.split(": ", 1) for line in header if re.match("(cause|build|fixed): ", line))
    if not {"cause", "build"} <= set(fields):
        raise SystemExit(f"{source}: the first comment needs a cause and a build")
    guilty = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith("/* guilty */")]
    return Program(source, fields["cause"], "innocent" in header, fields["build"],
                   fields.get("fixed", fields["build"] + " -DFIXED"), guilty)


def read_folders() -> dict[str, list[Program]]:
    return {folder.name: [read_program(source) for source in sorted(folder.iterdir()) if source.suffix in (".c", ".cpp")]
            for folder in sorted(CORPUS.iterdir()) if folder.is_dir()}


def built(program: Program, is_twin: bool = False) -> Path:
    """Builds in the current folder, unless the binary there is newer than the source."""
    binary = Path.cwd() / f"{program.source.parent.name}-{program.name}{'-fixed' if is_twin else ''}"
    if not binary.exists() or binary.stat().st_mtime < program.source.stat().st_mtime:
        compiler, *flags = (program.fixed if is_twin else program.build).split()
        if "-lopencv_core" in flags:
            flags += run("pkg-config", "--cflags", "opencv4").split()
        run(compiler, "-g", f"-I{INCLUDE}", program.source, "-o", binary, *flags)
    return binary


@dataclass
class Outcome:
    program: Program
    findings: list[Finding]

    def own_line(self, finding: Finding) -> int | None:
        """The finding's line or, for library code, that of its nearest caller in the program."""
        places, name = [finding, *finding.get("callers", [])], self.program.source.name
        return next((place.get("line") for place in places if Path(place.get("file") or "").name == name), None)

    def has_right_cause(self) -> bool:
        return bool(self.findings) and self.findings[0]["cause"] == self.program.cause

    def has_false_cause(self) -> bool:
        return any(finding["cause"] not in PLAIN_WORK and (rank == 0 or finding["share"] >= 0.1)
                   for rank, finding in enumerate(self.findings))

    def has_right_line(self) -> bool:
        return bool(self.findings) and self.own_line(self.findings[0]) in self.program.guilty_lines

    def faults(self) -> list[str]:
        checks = {"CAUSE": not self.has_right_cause(), "FALSE": self.program.is_innocent and self.has_false_cause(),
                  "LINE": bool(self.program.guilty_lines) and not self.has_right_line()}
        return [name for name, is_wrong in checks.items() if is_wrong]

    def __str__(self) -> str:
        wanted = self.program.cause + "".join(f" :{line}" for line in self.program.guilty_lines)
        found = ", ".join(f"{finding['cause']} {finding['share']:.0%} :{self.own_line(finding) or '?'}"
                          for finding in self.findings[:3])
        return f"{self.program.name:20} wants {wanted:28} found {found or 'nothing'}"


def profile(whyslow: Whyslow, program: Program) -> Outcome:
    binary = built(program)
    capture = f"{binary}.whyslow"
    run(*whyslow.recorder("-o", capture), binary)
    return Outcome(program, json.loads(run(whyslow.path, "report", "--json", capture)).get("findings", []))


def twin_ratio(program: Program) -> float:
    """The twin's wall time over the program's, each the best of two runs. They take turns, to share any noise."""
    binaries = built(program), built(program, is_twin=True)
    rounds = [[timed(binary) for binary in binaries] for _ in range(2)]
    return min(fixed for _, fixed in rounds) / min(slow for slow, _ in rounds)


def score(what: str, count: int, total: int, target: str, is_met: bool, misses: list[str]) -> None:
    row(what, f"{count} of {total}", "", target, is_met)
    for miss in misses:
        print(f"        {miss}", flush=True)


def measure_folder(whyslow: Whyslow, folder: str, programs: list[Program]) -> None:
    outcomes = [profile(whyslow, program) for program in programs]
    misses = [str(outcome) for outcome in outcomes if not outcome.has_right_cause()]
    right = len(outcomes) - len(misses)
    score(f"The {folder} corpus: first finding right", right, len(outcomes), "90%", right >= 0.9 * len(outcomes), misses)

    innocents = [outcome for outcome in outcomes if outcome.program.is_innocent]
    misses = [str(outcome) for outcome in innocents if outcome.has_false_cause()]
    score("    innocents with a false cause", len(misses), len(innocents), "2%", len(misses) <= 0.02 * len(innocents), misses)

    marked = [outcome for outcome in outcomes if outcome.program.guilty_lines]
    misses = [str(outcome) for outcome in marked if not outcome.has_right_line()]
    right = len(marked) - len(misses)
    score("    blamed line right", right, len(marked), "95%", right >= 0.95 * len(marked), misses)

    ratios = {program.name: twin_ratio(program) for program in programs if not program.is_innocent}
    misses = [f"{name:20} its twin takes {ratio:.0%} of its time" for name, ratio in ratios.items() if ratio > 0.9]
    score("    twins faster by a tenth or more", len(ratios) - len(misses), len(ratios), "all", not misses, misses)


def measure_causes(whyslow: Whyslow) -> None:
    for folder, programs in read_folders().items():
        measure_folder(whyslow, folder, programs)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the top three findings for programs of the corpus.")
    parser.add_argument("whyslow", type=Path)
    parser.add_argument("--keep", metavar="DIR", type=Path, help="keep binaries and captures here, and reuse the binaries")
    parser.add_argument("names", metavar="NAME", nargs="*", help="a program, a cause or a folder; by default all")
    arguments = parser.parse_intermixed_args()
    whyslow = Whyslow(arguments.whyslow.resolve())
    labelled = [(program, {program.name, program.cause, folder})
                for folder, programs in read_folders().items() for program in programs]
    if unknown := set(arguments.names).difference(*(labels for _, labels in labelled)):
        parser.error(f"not in the corpus: {' '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(arguments.keep or scratch, exist_ok=True)
        os.chdir(arguments.keep or scratch)
        for program, labels in labelled:
            if not arguments.names or labels.intersection(arguments.names):
                outcome = profile(whyslow, program)
                print(f"{' '.join(outcome.faults()) or 'ok':12}{outcome}", flush=True)


if __name__ == "__main__":
    main()
