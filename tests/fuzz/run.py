"""Makes seeds, and runs libFuzzer on each target for a while. What it finds goes to tests/fuzz/found, where it is a test."""

import argparse
import gzip
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent
TARGETS = ["capture", "import", "binary", "replay", "channel", "stages"]
FILE_HEADER = CHUNK_HEADER = 20


def run(*words: str | Path) -> bytes:
    return subprocess.run(words, check=True, capture_output=True).stdout


def records_of(capture: bytes) -> bytes:
    records, at = b"", FILE_HEADER
    while at < len(capture):
        size = int.from_bytes(capture[at + 8:at + 12], "little")
        records += capture[at + CHUNK_HEADER:at + CHUNK_HEADER + size]
        at += CHUNK_HEADER + size
    return records


def binaries() -> Iterator[bytes]:
    small = ["-O2", "-shared", "-nostdlib", "-Wl,--noinhibit-exec", str(HERE / "seed.c"), "-o", "seed"]
    elf = [*small, "-fPIC", "-Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro"]
    for words in (["gcc", *elf], ["gcc", "-m32", *elf], ["aarch64-linux-gnu-gcc", *elf],
                  ["arm-linux-gnueabihf-gcc", "-funwind-tables", *elf], ["arm-linux-gnueabi-gcc", *elf],
                  ["x86_64-w64-mingw32-gcc", *small[:-1], "seed.dll"]):
        run(*words)
        yield Path(words[words.index("-o") + 1]).read_bytes()
    with zipfile.ZipFile("seed.apk", "w") as archive:
        archive.writestr("lib/x.so", bytes(100))
    yield Path("seed.apk").read_bytes()
    yield b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0" + (512).to_bytes(4, "little") + bytes(2000)


def machine_code() -> Iterator[bytes]:
    for first, (prefix, flags) in enumerate([("", ""), ("", "-m32"), ("aarch64-linux-gnu-", ""), ("arm-linux-gnueabi-", "")]):
        run(f"{prefix}gcc", "-O3", *flags.split(), "-c", HERE / "seed.c", "-o", "seed.o")
        run(f"{prefix}objcopy", "-O", "binary", "-j", ".text", "seed.o", "seed")
        yield bytes([first]) + Path("seed").read_bytes()


def imports(whyslow: Path) -> Iterator[bytes]:
    for kind in "folded", "callgrind":
        yield run(whyslow, "export", "--format", kind, TESTS / "captures/version-1-causes.whyslow")
    for path in TESTS.glob("foreign/*.data.gz"):
        yield gzip.decompress(path.read_bytes())
    run("gcc", "-O1", "-pg", "-DWITH_MAIN", HERE / "seed.c", "-o", "counted")
    run("./counted")
    yield Path("gmon.out").read_bytes()
    for options in ["-g"], ["--call-graph", "dwarf,256", "-z"]:
        run("perf", "record", "-e", "cpu-clock:u", "-F", "200", "--no-bpf-event", "-o", "perf.data", *options, "./counted")
        yield Path("perf.data").read_bytes()


def captures(whyslow: Path) -> Iterator[bytes]:
    """Brief ones are many times as quick to try."""
    yield from (path.read_bytes() for path in TESTS.glob("captures/*.whyslow"))
    run("gcc", "-O2", "-g", "-pthread", f"-I{TESTS.parent}/include", TESTS / "programs/steady.c", "-o", "steady")
    for words in ["./counted"], ["--stage", "stir", "-e", "page-faults", "./steady"]:
        run(whyslow, "record", "--duration", "0.02", *words)
        yield Path("profile.whyslow").read_bytes()


def write_seeds(whyslow: Path) -> None:
    seeds = {"import": list(imports(whyslow)), "capture": list(map(records_of, captures(whyslow))),
             "binary": list(binaries()), "replay": list(machine_code()),
             "channel": [bytes([kind, 1, 1, 0xc8, 1]) + bytes(200) for kind in range(1, 16)],
             "stages": [bytes([0, 8, 1, 11, 0, 1, 11, 2, 9, 3, 4, 3, 3, 5, 0x80, 0x80, 4])]}
    for target, inputs in seeds.items():
        Path(target).mkdir(exist_ok=True)
        for number, seed in enumerate(inputs):
            Path(target, f"seed-{number}").write_bytes(seed)


def fuzz(build: Path, target: str, seconds: int) -> bool:
    found = HERE / "found" / target
    found.mkdir(parents=True, exist_ok=True)
    with open(f"{target}.log", "w") as log:
        status = subprocess.run(
            [build / "fuzz", target, found, f"-max_total_time={seconds}", "-timeout=20", "-len_control=0",
             f"-artifact_prefix={found}/", "-malloc_limit_mb=1024", "-report_slow_units=1000", "-print_final_stats=1"],
            stderr=log, env={**os.environ, "FUZZ_TARGET": target, "FUZZ_BINARY": "counted"}).returncode
    lines = Path(f"{target}.log").read_text(errors="replace").splitlines()
    runs = next((line.split()[-1] for line in lines if "number_of_executed_units" in line), "?")
    print(f"{target}: {runs} inputs,", f"A FAULT: see {Path(target).resolve()}.log" if status else "no fault", flush=True)
    return not status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, help="for each target")
    parser.add_argument("targets", nargs="*", default=TARGETS)
    options = parser.parse_args()
    build = options.build.resolve()
    (build / "corpus").mkdir(exist_ok=True)
    os.chdir(build / "corpus")
    write_seeds(build.parent / "whyslow")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return int(not all(list(pool.map(lambda target: fuzz(build, target, options.seconds), options.targets))))


if __name__ == "__main__":
    sys.exit(main())
