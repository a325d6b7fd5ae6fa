"""What Python frames cost a script, launched and attached, beside py-spy."""

import shutil
import subprocess
from pathlib import Path
from statistics import median

from measure import Whyslow, Words, own_seconds, run
from table import row

PROJECT = Path(__file__).resolve().parent.parent
PYTHON = "/usr/bin/python3"


def install_py_spy() -> Path | None:
    folder = PROJECT / "build/py-spy"
    if not (folder / "bin/py-spy").exists() and shutil.which("micromamba"):
        print("Installing with micromamba, into build/py-spy: py-spy", flush=True)
        run("micromamba", "create", "--quiet", "--yes", "--prefix", folder, "--override-channels", "--channel", "conda-forge",
            "py-spy")
    return folder / "bin/py-spy" if (folder / "bin/py-spy").exists() else None


def seconds_under_py_spy(py_spy: Path, rate: int, words: Words) -> float:
    """It often exits with an error once the script has ended."""
    output = subprocess.run([py_spy, "record", "--native", "--rate", str(rate), "-o", "spy.svg", "--", *words],
                            capture_output=True, text=True).stdout
    return float(output.rsplit("seconds: ", 1)[1].split()[0])


def seconds_attached(whyslow: Whyslow, words: Words) -> float:
    waits = "import runpy, sys; print(flush=True); input(); sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
    with subprocess.Popen([words[0], "-c", waits, *words[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as script:
        assert script.stdout
        script.stdout.readline()
        with subprocess.Popen([whyslow.path, "record", "-p", str(script.pid)], stderr=subprocess.DEVNULL):
            run("sleep", "0.2")
            return float(script.communicate("\n")[0].rsplit("seconds: ", 1)[1])


def slowdowns(whyslow: Whyslow, py_spy: Path | None, name: str, words: Words, rounds: int) -> None:
    times = [(own_seconds(*words), own_seconds(*whyslow.recorder(), *words)) for _ in range(rounds)]
    rate = whyslow.last_run()["rate_hz"]
    alone = median(each[0] for each in times)
    extra = median(recorded / plain for plain, recorded in times) - 1
    spied = [f"{seconds_under_py_spy(py_spy, each, words) / alone - 1:+.0%}" if py_spy else "" for each in (1000, 100)]
    row(f"Python, slowdown at {rate:.0f} Hz (py-spy --native): {name}", f"{extra:+.1%}", spied[0], "5%", extra <= 0.05)
    row("    py-spy --native at 100 Hz", "", spied[1])
    attached = median(seconds_attached(whyslow, words) / own_seconds(*words) for _ in range(5)) - 1
    row("    attached", f"{attached:+.1%}", "")


def measure_python(whyslow: Whyslow) -> None:
    py_spy = install_py_spy()
    slowdowns(whyslow, py_spy, "calls", [PYTHON, PROJECT / "bench/calls.py"], 21)
    slowdowns(whyslow, py_spy, "the OpenCV pipeline", [PYTHON, PROJECT / "examples/faces.py", "2"], 15)
