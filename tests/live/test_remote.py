"""--ssh against a real sshd on loopback, and --adb against a stand-in."""

import functools
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import unittest
import zipfile
from pathlib import Path

from boards import BUILD
from harness import IN_NEW_MOUNTS, PROGRAMS, Case, Profile, build_folder, needs_namespaces, needs_root, program
from test_gles import GREEN, UsesGL, work
from test_view import View, eventually

SSHD = BUILD / "boards/ssh/usr/sbin/sshd"


@functools.cache
def equip(executable):
    folder = Path(executable).parent / "x86_64"
    folder.mkdir(exist_ok=True)
    for path in build_folder() / "tests/whyslow-record", *build_folder().glob("libwhyslow-*.so"):
        subprocess.run(["strip", "-g", path, "-o", folder / path.name], check=True)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class RemoteCase(Case):
    def setUp(self):
        super().setUp()
        equip(self.executable)
        for name in "bin", "there":
            Path(name).mkdir()
        self.environment.update(PATH=f"{self.folder}/bin:{os.environ['PATH']}", XDG_CACHE_HOME=str(self.folder / "cache"),
                                WHYSLOW_TARGET_DIR=str(self.folder / "there"))

    def put_command(self, name, text):
        Path("bin", name).write_text(f"#!/bin/sh\n{text}\n")
        Path("bin", name).chmod(0o755)

    def assert_nothing_is_left(self, folder="there"):
        eventually(lambda: not os.listdir(folder))

    def refusal(self, *words, **more):
        return self.whyslow(*words, status=125, **more).stderr


@needs_root
@needs_namespaces
@unittest.skipUnless(SSHD.exists(), "needs scripts/install-boards")
class Ssh(UsesGL, RemoteCase):
    """The server has mounts of its own: a /run that this side cannot see, and its users."""

    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
        Path("passwd").write_text(f"root:*:0:0::{self.folder}:/bin/sh\nsshd:*:101:65534::/run/sshd:/bin/false\n")
        passed = " ".join(f"{name}={self.environment[name]}" for name in
                          ("ASAN_OPTIONS", "UBSAN_OPTIONS", "EGL_PLATFORM", "MESA_SHADER_CACHE_DIR", "PATH"))
        Path("sshd.conf").write_text(f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/key\nPidFile none\n"
                                     "StrictModes no\nPasswordAuthentication no\n"
                                     f"AuthorizedKeysFile {self.folder}/key.pub\nSetEnv {passed}\n")
        self.put_command("ssh", f"exec {shutil.which('ssh')} -F none -p {self.port} -i {self.folder}/key -oBatchMode=yes "
                                '-oKexAlgorithms=curve25519-sha256 -oStrictHostKeyChecking=no '
                                '-oUserKnownHostsFile=/dev/null -oLogLevel=error "$@"')
        self.server = subprocess.Popen([*IN_NEW_MOUNTS, "sh", "-ec", f"""
            mount --bind passwd /etc/passwd; mount -t tmpfs run /run; mkdir -m 755 /run/sshd /run/noexec
            mount -t tmpfs -o noexec noexec /run/noexec; cp {program("board.c")} /run/board
            exec {SSHD} -D -e -f {self.folder}/sshd.conf"""], stderr=subprocess.PIPE, text=True)
        self.addCleanup(self.server.__exit__, None, None, None)
        self.addCleanup(self.server.terminate)
        self.assertIn("listening", self.server.stderr.readline())

    def begin(self, *options):
        process = self.start("record", "--ssh", "127.0.0.1", *options, "--", "sh", "-c",
                             "echo $$ $PPID; while :; do /run/board vectors; done", stdin=subprocess.DEVNULL)
        pids = [int(word) for word in process.stdout.readline().split()]
        self.addCleanup(lambda: is_running(pids[0]) and os.kill(pids[0], signal.SIGKILL))
        eventually(lambda: json.loads(self.whyslow("report", "--json", status=None).stdout or "{}")
                   .get("run", {}).get("samples", 0) > 100)
        return process, pids

    def test_a_program_that_is_only_there_is_named(self):
        for engine in "perf", "timer":
            profile = self.record("/run/board", "stages", options=["--ssh", "127.0.0.1", "--engine", engine])
            self.assertEqual((profile.run["engine"], profile.run["finished"], profile.stage("rest")["calls"]), (engine, True, 8))
            self.assertGreater(profile.share_of("main;.*asks_the_kernel"), 0.8)
        self.assert_nothing_is_left()

    def test_arguments_streams_and_status_are_the_programs(self):
        words = ["two words", "$HOME `id` *", "it's \"so\"", "", "a\nb", "--gl", "\\", "\udcff"]
        done = self.whyslow("--ssh", "127.0.0.1", "--", "sh", "-c", 'printf "%s|" "$@"; cat; echo aloud >&2; exit 7', "sh",
                            *words, input="typed", status=7)
        self.assertEqual(done.stdout, "|".join([*words, "typed"]))
        self.assertRegex(done.stderr, "(?s)^aloud\n.* wall")
        self.assertIn("absent", self.whyslow("--ssh", "127.0.0.1", "absent", status=127).stderr)
        self.assert_nothing_is_left()

    def test_ctrl_c_reaches_the_program(self):
        process, _ = self.begin()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(30), 130)
        self.assertTrue(Profile(self, "profile.whyslow").run["finished"])
        self.assert_nothing_is_left()

    def test_attaching_until_told_to_stop(self):
        running = subprocess.Popen(["sh", "-c", "while :; do :; done"])
        self.addCleanup(running.wait)
        self.addCleanup(running.kill)
        process = self.start("record", "--ssh", "127.0.0.1", "-p", str(running.pid))
        eventually(lambda: self.whyslow("pause", status=None).returncode == 0)
        self.whyslow("resume")
        self.whyslow("stop")
        self.assertEqual((process.wait(30), running.poll()), (0, None))
        self.assertGreater(Profile(self, "profile.whyslow").run["samples"], 0)

    def test_a_dropped_connection_keeps_what_came_and_leaves_nothing(self):
        process, pids = self.begin("--engine", "pause")
        for child in Path(f"/proc/{self.server.pid}/task/{self.server.pid}/children").read_text().split():
            os.kill(int(child), signal.SIGKILL)
        self.assertEqual(process.wait(30), 125)
        self.assertIn("connection to 127.0.0.1 was lost", process.stderr.read())
        run = Profile(self, "profile.whyslow").run
        self.assertEqual((run["finished"], run["samples"] > 100), (False, True))
        eventually(lambda: not any(map(is_running, pids)))
        self.assert_nothing_is_left()

    def test_refusals(self):
        for folder in "/run/noexec", "/proc":
            self.assertIn("WHYSLOW_TARGET_DIR", self.refusal("--ssh", "127.0.0.1", "true", env={"WHYSLOW_TARGET_DIR": folder}))
        self.assertIn("--stage", self.refusal("--ssh", "127.0.0.1", "--stage", "main", "true"))
        for machine, words in ("mips", "import"), ("armv5tel", "make cross TARGET=armel"):
            self.put_command("uname", f"echo Linux {machine}")
            self.assertIn(words, self.refusal("--ssh", "127.0.0.1", "true"))
        self.assert_nothing_is_left()
        self.server.terminate()
        self.server.wait()
        self.assertIn("cannot reach", self.refusal("--ssh", "127.0.0.1", "true"))

    def test_gl_frames_and_shaders(self):
        Path("my shader.frag").write_text(GREEN)
        profile = self.watch(work(), "layered",
                             options=["--ssh", "127.0.0.1", "--gl-frame", "2", "--gl-shader", "2=my shader.frag"])
        self.assertIn("0 255 0", profile.output)
        self.assertEqual([frame["frame"] for frame in profile.report["gl"]["captured"]], [2])

    def test_the_live_view_reaches_a_gl_program(self):
        view = View(self, "--gl", "--ssh", "127.0.0.1", "--", "sh", "-c", f"while :; do {work()} layered; done")
        eventually(lambda: view.pulse() and b"gl_FragColor" in view.ask("shaders")[1])
        self.assertEqual(view.ask("edit-shader", "POST", body=f"0 2\n{GREEN}")[0], 200)
        view.ask("capture-frame", "POST")
        eventually(lambda: "0 255 0" in view.process.stdout.readline())
        eventually(lambda: Profile(self, "profile.whyslow").report["gl"]["captured"])
        self.assertEqual(view.end(signal.SIGTERM)[0], 143)
        self.assert_nothing_is_left()


class Adb(RemoteCase):
    def setUp(self):
        super().setUp()
        self.environment.update(PATH=f"{PROGRAMS}/android:{self.environment['PATH']}", DEVICES="phone", APPS=str(self.folder))

    def test_devices_are_chosen(self):
        profile = self.record(program("board.c"), "vectors", options=["--adb", "any"])
        self.assertEqual(profile.hottest()["name"], "multiply_lanes")
        self.environment["DEVICES"] = "phone tablet"
        self.whyslow("--adb", "tablet", "sh", "-c", "exit 3", status=3)
        self.assertRegex(self.refusal("--adb", "any", "true"), "(?s)more than one.*adb devices")
        self.assertIn("adb devices", self.refusal("--adb", "watch", "true"))
        self.assertIn("--gl", self.refusal("--adb", "phone", "--gl", "true"))
        self.assert_nothing_is_left()

    def pack(self):
        """As zipalign does it. Gives the library with its symbols, and the words that run it."""
        library = program("from_archive.c", "-shared", "-fPIC")
        self.command("strip", library, "-o", "stripped")
        name = "lib/x86_64/from_archive"
        with zipfile.ZipFile("base.apk", "w") as archive:
            archive.writestr("classes.dex", "dex" * 5000, zipfile.ZIP_DEFLATED)
            member = zipfile.ZipInfo(name)
            padding = 8192 - archive.fp.tell() - 34 - len(name)
            member.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
            archive.writestr(member, Path("stripped").read_bytes())
        function = int(re.search(r"(\w+) T crunch_in_archive", self.command("nm", library).stdout)[1], 16)
        return library, f"{program('from_archive.c')} {self.folder}/base.apk 8192 {function}"

    def test_an_app_is_started_and_its_library_read_from_its_apk(self):
        library, words = self.pack()
        del self.environment["WHYSLOW_TARGET_DIR"]
        Path("org.example.camera").mkdir()
        Path("org.example.camera.start").write_text(f"exec {words}")
        self.whyslow("record", "--adb", "phone", "--app", "org.example.camera", "--duration", "0.4")
        profile = Profile(self, "profile.whyslow", options=["--symbols", library.parent])
        self.assertEqual((profile.hottest()["name"], profile.hottest()["module"]), ("crunch_in_archive", "from_archive"))
        self.assertGreater(profile.share_of("main;crunch_in_archive"), 0.8)
        self.assertEqual(profile.report["lines"][0]["file"].rpartition("/")[2], "from_archive.c")
        self.assert_nothing_is_left("org.example.camera")
        self.assertIn("debuggable", self.refusal("--adb", "phone", "--app", "org.example.other"))
        self.assertIn("package's name", self.refusal("--adb", "phone", "--app", "a;b"))
        self.assertIn("--adb", self.refusal("--app", "org.example.camera"))
