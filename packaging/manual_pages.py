"""Makes the manual pages from what `whyslow --help` says, so that the two cannot differ."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

COMMANDS = {"": "show where a program's time goes, why, and what to try", "record": "run a program and save a capture",
            "report": "print the report of a capture", "view": "show a capture or a running program in a browser",
            "annotate": "show source and assembly with costs", "compare": "tell whether a change helped",
            "sweep": "find the best setting", "export": "convert a capture for other tools",
            "import": "read perf, gprof or callgrind data", "merge": "join the captures of many processes",
            "pause": "pause, resume or stop a running recording"}


def page_name(command: str) -> str:
    return f"whyslow-{command}".rstrip("-")


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", "").replace("±", r"\(+-")
    return rf"\&{text}" if text.startswith(".") else text


def items(lines: list[str]) -> Iterator[str]:
    """An option is parted from its meaning by two spaces, or reaches right up to the column of meanings."""
    for line in lines:
        if not line.startswith("   "):
            term, *meaning = re.split(r"  +|(?<=^.{19}) (?=[a-z])", line.strip(), maxsplit=1)
            yield from [".TP", rf"\fB{escaped(term)}\fR", *map(escaped, meaning)]
        else:
            yield escaped(line.strip())


def blocks(text: str) -> Iterator[str]:
    has_description = False
    for title, *lines in (block.splitlines() for block in text.strip().split("\n\n")):
        if title.startswith("Usage:"):
            yield from [".SH SYNOPSIS", ".nf", *(escaped(line[len("Usage: "):]) for line in [title, *lines]), ".fi"]
        elif title == "Usage" or title.startswith("Example"):
            yield from [f".SH {title.upper()}", ".nf", *(escaped(line[2:]) for line in lines), ".fi"]
        elif lines and lines[0].startswith("  "):
            yield from [f".SH {title.upper()}", *items(lines)]
        else:
            yield from [".PP" if has_description else ".SH DESCRIPTION", *map(escaped, [title, *lines])]
            has_description = True


def main(whyslow: str, folder: str) -> None:
    version = subprocess.check_output([whyslow, "--version"], text=True).strip()
    Path(folder).mkdir(exist_ok=True)
    for command, purpose in COMMANDS.items():
        text = subprocess.check_output([whyslow, *command.split(), "--help"], encoding="utf-8")
        others = ", ".join(rf"\fB\%{escaped(page_name(other))}\fR(1)" for other in COMMANDS if other != command)
        page = [f'.TH {page_name(command).upper()} 1 "" "{version}"', ".ad l", ".SH NAME",
                rf"{escaped(page_name(command))} \- {escaped(purpose)}", *blocks(text), ".SH SEE ALSO", others, ".PP",
                r"The full manual is in \fIshare/doc/whyslow\fR.", ""]
        Path(folder, f"{page_name(command)}.1").write_text("\n".join(page))


if __name__ == "__main__":
    main(*sys.argv[1:])
