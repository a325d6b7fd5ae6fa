"""Drives Chromium by its DevTools protocol, over a pair of pipes. The page's tests and its benchmark use it."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--no-proxy-server", "--disable-dev-shm-usage",
         "--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PATIENCE_S = 60
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
             "ArrowDown": 40}
SHIFT = 8


class Browser:
    """One tab. `problems` has what its console has said, and `requests` what it has asked for."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="chromium-"))
        their_input, self._output = os.pipe()
        self._input, their_output = os.pipe()

        def place_pipes() -> None:
            for target, fd in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (their_input, their_output)], 3):
                os.dup2(fd, target)

        self._process = subprocess.Popen(
            [str(CHROMIUM), *FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={self.folder}",
             "about:blank"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, close_fds=False,
            preexec_fn=place_pipes)
        os.close(their_input)
        os.close(their_output)
        self._unread, self._count, self._session = bytearray(), 0, ""
        self.problems: list[str] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.folder / "downloads"))
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1366, 768)

    def close(self) -> None:
        os.close(self._output)  # at which it quits
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        os.close(self._input)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _next_message(self) -> Any:
        while 0 not in self._unread:
            more = os.read(self._input, 1 << 20) if select.select([self._input], [], [], PATIENCE_S)[0] else b""
            if not more:
                raise RuntimeError("Chromium does not answer")
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _take_event(self, method: str, details: Any) -> None:
        if method == "Network.requestWillBeSent" and not details["request"]["url"].startswith("data:"):
            self.requests.append(details["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Page.javascriptDialogOpening"):
            self.problems.append(json.dumps(details)[:1500])
        elif method == "Log.entryAdded" and details["entry"]["level"] in ("warning", "error"):
            self.problems.append(details["entry"]["text"])

    def call(self, method: str, **parameters: Any) -> Any:
        self._count += 1
        message = {"id": self._count, "method": method, "params": parameters}
        with open(self._output, "wb", closefd=False) as output:
            output.write(json.dumps(message | ({"sessionId": self._session} if self._session else {})).encode() + b"\0")
        while (answer := self._next_message()).get("id") != self._count:
            self._take_event(answer.get("method", ""), answer.get("params"))
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result'].get('description')} {self.problems}")
        return answer["result"].get("value")

    def wait_for(self, expression: str) -> Any:
        deadline = time.monotonic() + PATIENCE_S / 2
        while not (value := self.evaluate(expression)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{expression} {self.problems}")
            time.sleep(0.02)
        return value

    def settle(self) -> None:
        """Returns once what has changed is drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def open(self, url: str) -> None:
        self.leave()
        self.call("Page.navigate", url=url)
        self.wait_for("!!document.querySelector('main > *, [role=alert]')")
        self.settle()

    def leave(self) -> None:
        self.call("Page.navigate", url="about:blank")
        self.wait_for("location.href === 'about:blank'")

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=width < 500)

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def screenshot(self, path: str | Path) -> None:
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)"))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def table(self, label: str) -> list[dict[str, str]]:
        """The rows of the tables of that label, by their columns' titles."""
        return list(self.evaluate(f"""[...document.querySelectorAll('table[aria-label="{label}"]')].flatMap(table =>
            [...table.tBodies[0].rows].filter(row => row.cells.length === table.tHead.rows[0].cells.length).map(row =>
                Object.fromEntries([...row.cells].map((cell, i) =>
                    [table.tHead.rows[0].cells[i].textContent, cell.textContent]))))"""))

    def box(self, selector: str, text: str = "") -> dict[str, float]:
        """Of the first such element whose text starts so, once it is in view."""
        return dict(self.evaluate(f"""{{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find(each => each.textContent.startsWith({json.dumps(text)}));
            found.scrollIntoView({{block: "nearest"}});
            found.getClientRects()[0].toJSON(); }}"""))

    def mouse(self, action: str, x: float, y: float, is_down: bool = True) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, button="left" if is_down else "none", clickCount=1)

    def click_at(self, x: float, y: float) -> None:
        self.mouse("Pressed", x, y)
        self.mouse("Released", x, y)
        self.settle()

    def click(self, selector: str, text: str = "") -> None:
        box = self.box(selector, text)
        self.click_at(box["x"] + min(box["width"] / 2, 12), box["y"] + box["height"] / 2)

    def drag(self, start: float, end: float, y: float) -> None:
        for action, x in ("Pressed", start), ("Moved", end), ("Released", end):
            self.mouse(action, x, y)
        self.settle()

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text, modifiers=modifiers,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        self.settle()
