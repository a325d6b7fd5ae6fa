#!/usr/bin/python3
"""Holds whyslow's findings against a program that truly swaps, in an emulated guest with little memory.

The host needs no swap and no root: Debian's kernel and busybox are downloaded and unpacked, never installed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from measure import Whyslow, run
from table import row

SOURCE = Path(__file__).resolve().parent / "swaps.c"
KERNEL_PACKAGE = "linux-image-cloud-amd64"  # NVMe is built in, so the guest needs no modules
GUEST_FOLDER = "/srv/example"
MEMORY_MB, DATA_MB, SWAP_MB, RESULTS_MB = 160, 144, 512, 16
PATIENCE_S = 300
BUILDS: dict[str, list[str]] = {"swaps": [], "swaps-fixed": ["-DFIXED"]}

# The disks are told apart by their namespaces. Results leave as a tar file, written straight to the second.
INIT = f"""#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
hostname example
until [ -b /dev/nvme0n1 ] && [ -b /dev/nvme0n2 ]; do sleep 0.1; done
mkswap /dev/nvme0n1
swapon /dev/nvme0n1
cd {GUEST_FOLDER}
for program in {' '.join(BUILDS)}; do
    /bin/whyslow record -o $program.whyslow -- ./$program {DATA_MB} >$program.txt
done
tar cf /dev/nvme0n2 *.whyslow *.txt
sync
poweroff -f
"""


def download(folder: Path) -> bool:
    """Fetches the kernel and busybox, if apt has them. Package lists of its own keep up with Debian's kernels."""
    if not shutil.which("apt-get"):
        return False
    (folder / "lists/partial").mkdir(parents=True)
    options = "-q", f"-oDir::State::Lists={folder / 'lists'}", f"-oDir::Cache={folder}"
    run("apt-get", *options, "update")
    depends = subprocess.run(["apt-cache", *options, "depends", KERNEL_PACKAGE], capture_output=True, text=True).stdout
    if kernel := re.search(r"linux-image-\d\S+", depends):
        run("env", "-C", folder, "apt-get", *options, "download", kernel[0], "busybox-static")
    return kernel is not None


def unpack_kernel(folder: Path) -> Path:
    run("dpkg-deb", "-x", next(folder.glob("linux-image-*.deb")), folder / "kernel")
    return next(folder.glob("kernel/boot/vmlinuz-*"))


def copy_libraries(binary: Path, root: Path) -> None:
    for library in re.findall(r"(/\S+) \(0x", run("ldd", binary)):
        copy = root / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def make_initrd(whyslow: Whyslow, folder: Path) -> Path:
    root = folder / "root"
    work = root / GUEST_FOLDER.lstrip("/")
    for path in work, *(root / name for name in ("bin", "dev", "proc", "sys", "tmp")):
        path.mkdir(parents=True)
    run("dpkg-deb", "-x", next(folder.glob("busybox-static_*.deb")), folder / "busybox")
    shutil.copy(next(folder.glob("busybox/**/bin/busybox")), root / "bin")
    for binary in whyslow.path, whyslow.path.with_name("libwhyslow-agent.so"):
        # Their debug information would put the host's paths in the captures.
        run("strip", "--strip-debug", binary, "-o", root / "bin" / binary.name)
        copy_libraries(binary, root)
    shutil.copy(SOURCE, work)
    for name, flags in BUILDS.items():
        run("env", "-C", work, "cc", "-O2", "-g", f"-ffile-prefix-map={work}={GUEST_FOLDER}", *flags, SOURCE.name, "-o", name)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    run("env", "-C", root, "sh", "-c", "find . | cpio --create --format newc --owner 0:0 --quiet >../initrd")
    return folder / "initrd"


def blank_disk(path: Path, megabytes: int, namespace: int) -> list[str]:
    """Makes the disk, and returns QEMU's options for it."""
    path.touch()
    os.truncate(path, megabytes << 20)
    return ["-drive", f"file={path},format=raw,if=none,id={path.name}", "-device", f"nvme-ns,drive={path.name},nsid={namespace}"]


def record_in_guest(whyslow: Whyslow, folder: Path) -> None:
    """Leaves each build's capture and output in the folder."""
    console = run("timeout", "--verbose", "--foreground", str(PATIENCE_S), "qemu-system-x86_64", "-accel", "tcg", "-nodefaults",
                  "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot", "-smp", "2", "-m", str(MEMORY_MB),
                  "-kernel", unpack_kernel(folder), "-initrd", make_initrd(whyslow, folder),
                  "-append", "console=ttyS0 quiet panic=-1", "-device", "nvme,serial=disks",
                  *blank_disk(folder / "swap", SWAP_MB, 1), *blank_disk(folder / "results", RESULTS_MB, 2))
    with tarfile.open(folder / "results") as results:
        for name in (build + suffix for build in BUILDS for suffix in (".whyslow", ".txt")):
            file = results.extractfile(name) if name in results.getnames() else None
            if not file:
                raise SystemExit(f"The guest left no {name}. Its console says:\n{console[-3000:]}")
            (folder / name).write_bytes(file.read())


def findings_of(whyslow: Whyslow, capture: Path) -> list[dict[str, Any]]:
    return list(json.loads(run(whyslow.path, "report", "--json", capture)).get("findings", []))


def judge(whyslow: Whyslow, folder: Path) -> None:
    guilty, twin = (findings_of(whyslow, folder / f"{name}.whyslow") for name in BUILDS)
    first = guilty[0]["cause"] if guilty else "nothing"
    row(f"First finding for {DATA_MB} MB of data in a guest of {MEMORY_MB} MB", first, "", "swapping", first == "swapping")
    print("        found " + (", ".join(f"{each['cause']} {each['share']:.0%}" for each in guilty[:3]) or "nothing"))
    is_accused = any(finding["cause"] == "swapping" for finding in twin)
    row("    its twin is said to swap", "yes" if is_accused else "no", "", "no", not is_accused)
    (answer, slow), (twin_answer, fixed) = ((folder / f"{name}.txt").read_text().split("seconds: ") for name in BUILDS)
    if answer != twin_answer:
        raise SystemExit(f"{SOURCE.name} and its twin give different answers")
    ratio = float(fixed) / float(slow)
    row("    its twin's share of its time", f"{ratio:.0%}", "", "under 90%", ratio < 0.9)


def measure_swapping(whyslow: Whyslow, keep: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        if not download(folder):
            row(f"Swapping: needs Debian's {KERNEL_PACKAGE}", "not run", "", "swapping", False)
            return
        record_in_guest(whyslow, folder)
        if keep:
            shutil.copy(folder / "swaps.whyslow", keep)
        judge(whyslow, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Records a program that swaps, and its twin, in a QEMU guest.")
    parser.add_argument("whyslow", type=Path)
    parser.add_argument("--keep", metavar="FILE", type=Path, help="keep the capture of the program that swaps")
    arguments = parser.parse_args()
    measure_swapping(Whyslow(arguments.whyslow.resolve()), arguments.keep)


if __name__ == "__main__":
    main()
