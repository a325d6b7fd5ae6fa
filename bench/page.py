"""The page of a million samples: its size, its first paint and its answers, in Chromium. And what watching live costs."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measure import Whyslow, Words, run, timed
from table import row

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/live"))
from browser import Browser  # noqa: E402

SAMPLES = 1_000_000
LOADS = 3
# From each input to the end of the frame that answers it.
STOPWATCH = """window.delays = [];
for (const kind of ["click", "pointerup", "pointermove", "keydown", "wheel"])
    addEventListener(kind, event => requestAnimationFrame(() => {
        const channel = new MessageChannel();
        channel.port1.onmessage = () => delays.push(performance.now() - event.timeStamp);
        channel.port2.postMessage(0);
    }), true);"""


def record_a_million(whyslow: Whyslow, command: Callable[[int], Words], trial: int) -> int:
    """`command` takes an amount of work."""
    run(*whyslow.recorder("-F", "20000"), *command(trial))
    while (samples := int(whyslow.last_run()["samples"])) < SAMPLES:
        trial = int(trial * 1.15 * SAMPLES / samples) + 1
        run(*whyslow.recorder("-F", "20000"), *command(trial))
    return samples


def interactions(browser: Browser) -> dict[str, Callable[[], None]]:
    def tab(title: str) -> Callable[[], None]:
        return lambda: browser.click("nav a", title)

    def drag(start: float, end: float) -> Callable[[], None]:
        lanes = browser.box(".lanes")
        return lambda: browser.drag(start * lanes["width"], end * lanes["width"], lanes["y"] + 30)

    def zoom_flame() -> None:
        flame = browser.box(".flame")
        browser.click_at(flame["x"] + 30, flame["y"] + 48)

    def search() -> None:
        for key in "/", "c", "v", "Escape":
            browser.press(key)

    return {"flame graph": tab("Flame graph"), "range in the flame graph": drag(0.12, 0.97), "zoom": zoom_flame,
            "bottom-up": lambda: browser.click("button", "Bottom-up"), "wall time": lambda: browser.click("button", "Wall time"),
            "search": search, "functions": tab("Functions"), "sort": lambda: browser.click("th button", "Total"),
            "callers": lambda: browser.click("td a"), "range in functions": drag(0.14, 0.95), "source": tab("Source"),
            "range in source": drag(0.16, 0.93), "stages": tab("Stages"), "range in stages": drag(0.11, 0.98),
            "threads": tab("Threads"), "overview": tab("Overview"), "range in the overview": drag(0.13, 0.96),
            "timeline zoom": lambda: browser.click("button", "Zoom to range"),
            "whole run": lambda: browser.click("button", "Whole run")}


def use_page(browser: Browser, page: Path) -> tuple[float, dict[str, float]]:
    """In milliseconds. Each interaction is the first of its kind since the page was loaded."""
    browser.open(page.as_uri())
    painted = browser.wait_for("performance.getEntriesByName('first-contentful-paint')[0]?.startTime")
    browser.evaluate(STOPWATCH)
    delays = {}
    for name, act in interactions(browser).items():
        act()
        browser.settle()
        delays[name] = float(max(browser.evaluate("delays.splice(0)")))
    return float(painted), delays


def measure_one_page(whyslow: Whyslow, browser: Browser, name: str, samples: int) -> None:
    page = Path("page.html").resolve()
    making_s = timed(whyslow.path, "report", "--html", page)
    megabytes = page.stat().st_size / 1e6
    row(f"The page of {name}, {samples:,} samples", f"{megabytes:.1f} MB", "", "10 MB", megabytes < 10)
    row("    made in", f"{making_s:.1f} s")
    uses = [use_page(browser, page) for _ in range(LOADS)]
    painted = median(each for each, _ in uses)
    row("    first paint", f"{painted:.0f} ms", "", "1 s", painted < 1000)
    delays = {what: median(each[what] for _, each in uses) for what in uses[0][1]}
    slowest = max(delays, key=lambda what: delays[what])
    row(f"    the median of {len(delays)} interactions", f"{median(delays.values()):.0f} ms")
    row(f"    the slowest: {slowest}", f"{delays[slowest]:.0f} ms", "", "100 ms", delays[slowest] < 100)


def server_cpu_seconds(port: int) -> float:
    """Of the process that listens there, with its finished children."""
    inode = next(fields[9] for fields in map(str.split, Path("/proc/net/tcp").read_text().splitlines())
                 if fields[1].endswith(f":{port:04X}") and fields[3] == "0A")
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_server = (process / "comm").read_text() == "page-server\n"
            if is_server and any(os.readlink(fd) == f"socket:[{inode}]" for fd in process.glob("fd/*")):
                return sum(map(int, (process / "stat").read_text().split()[13:17])) / os.sysconf("SC_CLK_TCK")
        except OSError:
            continue
    raise SystemExit("The page's server is gone")


def measure_live(whyslow: Whyslow, browser: Browser) -> None:
    seconds = 8
    with subprocess.Popen([whyslow.path, "view", "--no-browser", "--", "./faces", "10000"], stderr=subprocess.PIPE,
                          text=True) as view:
        try:
            address = view.stderr and re.search(r"http://127.0.0.1:(\d+)\S+", view.stderr.readline())
            if not address:
                raise SystemExit("whyslow view printed no address")
            browser.open(address[0])
            time.sleep(3)
            before_s = server_cpu_seconds(int(address[1]))
            changes = browser.evaluate(f"""new Promise(done => {{
                const times = [performance.now()], facts = document.querySelector(".facts");
                let last = facts.textContent;
                new MutationObserver(() => last !== (last = facts.textContent) && times.push(performance.now()))
                    .observe(facts, {{childList: true}});
                setTimeout(() => done([...times, performance.now()]), {1000 * seconds}); }})""")
            share = (server_cpu_seconds(int(address[1])) - before_s) / seconds
            browser.leave()
        finally:
            view.terminate()
    gap = max(later - earlier for earlier, later in zip(changes, changes[1:]))
    row("Live, on the OpenCV pipeline: the longest wait for new figures", f"{gap:.0f} ms", "", "1 s", gap <= 1000)
    row("    the server's share of a core", f"{100 * share:.1f}%")


def measure_page(whyslow: Whyslow) -> None:
    programs: dict[str, tuple[Callable[[int], Words], int]] = {
        "the OpenCV pipeline": (lambda frames: ["./faces", str(frames)], 10),
        "ffmpeg": (lambda seconds: f"ffmpeg -v error -f lavfi -i testsrc2=size=1280x720:rate=30 -t {seconds} -c:v libx264 "
                                   "-f null -".split(), 5)}
    browser = Browser()
    try:
        for name, (command, trial) in programs.items():
            measure_one_page(whyslow, browser, name, record_a_million(whyslow, command, trial))
        measure_live(whyslow, browser)
        if browser.problems:
            raise SystemExit(f"The page has failed: {browser.problems}")
    finally:
        browser.close()
