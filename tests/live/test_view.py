"""`whyslow view`: its server, and the live page in Chromium."""

import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from harness import TESTS, Case, Profile, program
from pages import PageCase, seconds_in
from terminal import Terminal

CAUSES = TESTS / "captures/version-1-causes.whyslow"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.03)
    return value


class View:
    def __init__(self, case, *words, env=None):
        for name in "BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION":
            case.environment.pop(name, None)
        case.environment.update(env or {})
        self.case, self.process, self.said = case, case.start("view", *words, stdin=subprocess.DEVNULL), ""
        case.addCleanup(self.process.wait, 30)
        case.addCleanup(self.process.terminate)  # which reaches a program too, should the test fail
        self.url = self.hear(r"http://127\.0\.0\.1:\S+")
        self.port, self.path = urlsplit(self.url).port, urlsplit(self.url).path

    def hear(self, pattern):
        while not (found := re.search(pattern, self.said)):
            line = self.process.stderr.readline()
            self.case.assertTrue(line, self.said)
            self.said += line
        return found[0]

    def ask(self, name="", method="GET", path=None, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path or self.path + name, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def pulse(self):
        return json.loads(self.ask("pulse")[1])

    def end(self, number=signal.SIGINT):
        self.process.send_signal(number)
        output, _ = self.process.communicate(timeout=30)
        with self.case.assertRaises(ConnectionRefusedError):
            self.ask()
        return self.process.returncode, output


class Server(Case):
    def test_it_serves_the_page_on_loopback_to_its_token_and_its_own_site_only(self):
        view = View(self, CAUSES)
        self.assertIn(f"-L {view.port}:127.0.0.1:{view.port} ", view.hear("ssh .*"))
        listening = [fields[1] for table in ("tcp", "tcp6") if Path(f"/proc/net/{table}").exists()
                     for fields in map(str.split, Path(f"/proc/net/{table}").read_text().splitlines())
                     if fields[3] == "0A" and fields[1].endswith(f":{view.port:04X}")]
        self.assertEqual(listening, [f"0100007F:{view.port:04X}"])
        self.assertEqual(view.ask(), (200, self.whyslow("report", "--html", "-", CAUSES).stdout.encode()))
        self.assertEqual(view.ask(Host="localhost:9000", Origin="http://localhost:9000")[0], 200)
        Path("private.txt").write_text("private")
        wrong = view.path[:-2] + ("1/" if view.path[-2] == "0" else "0/")
        for status, request in [(403, {"path": "/"}), (403, {"path": wrong}), (403, {"path": view.path[:-2] + "/"}),
                                (403, {"Host": f"elsewhere.example:{view.port}"}),
                                (403, {"Host": "127.0.0.1.elsewhere.example"}),
                                (403, {"Origin": "http://elsewhere.example"}), (403, {"Origin": "null"}),
                                (404, {"name": "private.txt"}), (404, {"name": f"../..{self.folder}/private.txt"}),
                                (405, {"method": "POST"}), (413, {"body": "x"})]:
            answer = view.ask(**request)
            self.assertEqual((answer[0], len(answer[1]) < 100), (status, True), request)
        other = View(self, CAUSES, "--port", str(view.port))
        self.assertIn(f"port {view.port} is taken", other.said)
        self.assertNotEqual(other.path, view.path)
        self.assertEqual((other.ask()[0], other.end(signal.SIGTERM)[0], view.end()[0]), (200, 0, 0))

    def test_it_opens_the_browser_where_there_is_one(self):
        browser = self.folder / "my browser"
        browser.write_text('#!/bin/sh\necho "$1" > opening; mv opening opened\n')
        browser.chmod(0o755)
        view = View(self, CAUSES, env={"BROWSER": str(browser)})
        eventually(Path("opened").exists)
        self.assertEqual(Path("opened").read_text(), view.url + "\n")
        view.end()
        view = View(self, CAUSES, "--no-browser",
                    env={"BROWSER": str(browser), "SSH_CONNECTION": "192.0.2.1 5000 192.0.2.2 2222"})
        self.assertRegex(view.hear("ssh .*"), r"-p 2222 \S*192\.0\.2\.2")
        view.end()

    def test_bad_usage_is_explained_and_starts_no_server(self):
        for words, status, message in [(["gone"], 2, "cannot open gone"), (["true"], 2, "whyslow view -- true"),
                                       (["--port", "70000"], 2, "up to 65535"), (["--", "./gone"], 127, "no such file"),
                                       (["--"], 125, "whyslow view -- ./program"), (["-p", "1", "true"], 125, "not both"),
                                       (["-o", "/dev/null", "--", "true"], 125, "plain file")]:
            said = self.whyslow("view", *words, status=status).stderr
            self.assertIn(message, said)
            self.assertNotIn("http:", said)

    def test_no_client_disturbs_the_recording(self):
        with socket.create_server(("127.0.0.1", 0)) as busy:
            view = View(self, "--port", str(busy.getsockname()[1]), "--engine", "timer", "--", program("watched.c"), "camera")
        stalled = [socket.create_connection(("127.0.0.1", view.port)) for _ in range(40)]
        for index, client in enumerate(stalled):
            self.addCleanup(client.close)
            client.sendall(f"GET {view.path} HTTP/1.1\r\nHost: localhost\r\n".encode() + b"\r\n" * (index % 2))
        for client in stalled[:10]:
            client.close()
        huge = "x" * 2000000
        for request in {"Cookie": huge}, {"name": huge}, {"method": "POST", "name": "stop", "body": huge}:
            try:
                self.assertIn(view.ask(**request)[0], (413, 414, 431))
            except ConnectionError:  # it need not wait for the rest
                pass
        self.assertEqual([view.ask("pause")[0], view.ask("stop", "POST", Origin="http://elsewhere.example")[0]], [405, 403])
        eventually(lambda: view.pulse().get("recent", {}).get("end_s", 0) > 0.7)
        self.assertEqual(view.pulse()["state"], "recording")
        Path("quit").touch()
        view.hear("stays until Ctrl-C")
        self.assertEqual((view.pulse()["state"], view.ask("pause", "POST")[0]), ("over", 409))
        status, output = view.end()
        profile = Profile(self, "profile.whyslow", output)
        self.assertEqual((status, profile.run["finished"], profile.run["paused_s"], profile.run["lost_samples"]), (3, True, 0, 0))
        self.assertEqual(profile.report["frames"]["count"], profile.truth["frames"])
        self.assertEqual([thread["name"] for thread in profile.report["threads"]], ["watched"])

    def test_on_a_terminal_one_ctrl_c_ends_the_program_and_the_next_the_page(self):
        script = "read line; echo got $line; exec sleep 30"
        terminal = Terminal(self, [self.executable, "view", "--no-browser", "--", "sh", "-c", script])
        terminal.expect(r"http://\S+\s")
        url = re.search(r"http://\S+", terminal.seen.decode())[0]
        terminal.type("typed\n")
        terminal.expect("got typed")
        terminal.type("\x03")
        terminal.expect("stays until Ctrl-C")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "pulse") as answer:
            self.assertEqual(json.load(answer)["state"], "over")
        terminal.type("\x03")
        terminal.finish()
        self.assertEqual(terminal.process.returncode, 128 + signal.SIGINT)

    def test_a_running_process_is_watched_and_left_running(self):
        with subprocess.Popen([program("watched.c"), "camera"], stdout=subprocess.DEVNULL) as camera:
            try:
                view = View(self, "-p", str(camera.pid))
                eventually(lambda: "by_day" in [row["name"] for row in view.pulse().get("recent", {}).get("functions", [])[:2]])
                self.assertEqual(view.end(signal.SIGTERM)[0], 0)
                self.assertIsNone(camera.poll())
            finally:
                camera.kill()
        self.assertTrue(Profile(self, "profile.whyslow").run["finished"])


class LivePage(PageCase):
    def await_hottest(self, name):
        eventually(lambda: [row["Function"] for row in self.browser.table("Functions now")[:1]] == [name])

    def await_status(self, words):
        eventually(lambda: self.browser.text(".status") == words)

    def test_a_run_is_watched_paused_resumed_saved_and_shown_when_it_ends(self):
        view = View(self, "--", program("watched.c"), "camera")
        self.visit(view.url)
        self.await_hottest("by_day")
        Path("night").touch()
        self.await_hottest("by_night")
        eventually(lambda: "by_day" not in self.rows("Functions now", "Function"))
        # Each frame takes 40 ms or more, and works for 4.
        busy, rate = (float(text) for text in self.browser.texts(".figure")[:2])
        self.assertTrue(10 < rate <= 25.5, rate)
        self.assertAlmostEqual(busy / rate, 0.0042, delta=0.0015)
        self.assertAlmostEqual(seconds_in(self.rows("Stages now", "Stage")["develop"]["CPU"])[0], 2 * rate * 0.004, delta=0.07)
        self.assertIn("CPU 0", self.browser.text(".loads"))

        self.browser.click("button", "Pause")
        self.await_status("Paused")
        paused_at = view.pulse()["recent"]["end_s"]
        self.tab("Functions")
        eventually(lambda: {"by_day", "by_night"} <= set(self.rows("Functions", "Function")))
        self.browser.click("button", "Save")
        saved = self.browser.folder / "downloads/whyslow.html"
        eventually(saved.exists)
        saved = Path(shutil.move(saved, self.folder))
        self.assertEqual(view.pulse()["recent"]["end_s"], paused_at)
        self.browser.click("button", "Resume")
        self.await_status("Recording")
        eventually(lambda: view.pulse()["recent"]["end_s"] > paused_at)

        self.browser.click("button", "Stop")
        self.await_status("Finished")
        profile = Profile(self, "profile.whyslow")
        self.assertGreater(profile.run["paused_s"], 0)
        eventually(lambda: f"{profile.run['samples']:,} samples" in self.browser.text(".facts"))
        self.assert_shows(self.rows("Functions", "Function")["by_night"]["Total"], profile.seconds("by_night"))
        Path("quit").touch()
        view.hear("stays until Ctrl-C")
        self.assertEqual(view.end()[0], 3)
        self.visit(saved.as_uri(), "view=functions")
        self.assert_shows(self.browser.text(".facts"), paused_at, 0.05)
        self.assertIn("by_night", self.rows("Functions", "Function"))
