"""Boots Debian's ARM kernels under QEMU, runs commands there, and brings their captures back."""

import base64
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parents[2] / "build"
TRIPLETS = {"aarch64": "aarch64-linux-gnu", "armhf": "arm-linux-gnueabihf", "armel": "arm-linux-gnueabi"}
MACHINES = {"arm64": ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off"],
            "armhf": ["qemu-system-arm", "-M", "virt,highmem=off", "-cpu", "cortex-a15"]}
START = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
echo 'guest:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
chmod 755 /; chmod 1777 /tmp; cd /tmp
"""


class Outcome(NamedTuple):
    status: int
    output: str
    capture: bytes


def is_ready() -> bool:
    return all((BUILD / "boards" / board / "kernel").exists() for board in MACHINES) and all(
        (BUILD / target / "whyslow-record").exists() for target in TRIPLETS)


def boot(board: str, files: dict[str, Path], commands: dict[str, str]) -> dict[str, Outcome]:
    """`files` are by their paths there. A command that starts with `guest` runs without privileges."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name in "proc", "sys", "dev", "tmp", "etc":
            (root / name).mkdir()
        for name, source in {"bin/busybox": BUILD / "boards" / board / "busybox", **files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / name)
        lines = [f"echo BEGIN; {'su guest' if command.startswith('guest ') else 'sh'} -c '{command.removeprefix('guest ')}'; "
                 "echo STATUS $?; base64 profile.whyslow 2>/dev/null; echo END; rm -f profile.whyslow"
                 for command in commands.values()]
        (root / "init").write_text(START + "\n".join(lines) + "\npoweroff -f\n")
        (root / "init").chmod(0o755)
        archive = subprocess.run("find . | cpio -o -H newc --quiet", shell=True, cwd=root, capture_output=True, check=True)
        (root / "initrd").write_bytes(archive.stdout)
        words: list[str | Path] = [*MACHINES[board], "-smp", "2", "-m", "512", "-nographic", "-nic", "none", "-no-reboot",
                                   "-kernel", BUILD / "boards" / board / "kernel", "-initrd", root / "initrd",
                                   "-append", "console=ttyAMA0 quiet loglevel=0 panic=-1"]
        said = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=600)
    found = re.findall(r"BEGIN\n(.*?)STATUS (\d+)\n(.*?)^END$", said.stdout, re.S | re.M)
    if len(found) != len(commands):
        raise RuntimeError(f"the board stopped early:\n{said.stdout[-2000:]}{said.stderr}")
    return {name: Outcome(int(status), output, base64.b64decode(capture))
            for name, (output, status, capture) in zip(commands, found)}
