"""The packages, unpacked far from the checkout."""

import re
from pathlib import Path

from harness import TESTS, Case, Profile, build_folder, program


class Packages(Case):
    def test_unpacked_anywhere_it_finds_its_parts_and_others_find_it(self):
        self.command(TESTS.parent / "scripts/package", build_folder(), "out")
        Path("a place").mkdir()
        self.command("tar", "xf", next(Path("out").glob("*.tar.gz")), "-C", "a place", "--strip-components=1")
        deb = next(Path("out").glob("*.deb"))
        self.command("dpkg-deb", "-x", deb, "root")
        self.assertIn("libdw1", self.command("dpkg-deb", "-f", deb, "Depends").stdout)
        for prefix, modules in ((self.folder / "a place", "share/whyslow/python"),
                                (self.folder / "root/usr", "lib/python3/dist-packages")):
            with self.subTest(prefix.name):
                self.executable = prefix / "bin/whyslow"
                self.assertEqual(self.record(program("steady.c"), options=["--engine", "timer"]).stage("turn")["calls"], 300)
                script = "import whyslow\nwith whyslow.stage('sum'): sum(range(3000000))"
                self.whyslow("record", "/usr/bin/python3", "-c", script, env={"PYTHONPATH": str(prefix / modules)})
                self.assertEqual(Profile(self, "profile.whyslow").stage("sum")["calls"], 1)
        self.check_finding(self.folder / "root/usr")
        self.check_manual(self.folder / "a place")
        self.check_completion(self.folder / "a place")

    def check_finding(self, prefix):
        Path("main.c").write_text("#include <whyslow.h>\nint main(void) { whyslow_frame(); }\n")
        flags = self.command("pkg-config", "--cflags", "whyslow", env={"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"}).stdout
        self.command("cc", *flags.split(), "main.c")
        Path("CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.18)\nproject(user C)\n"
                                          "find_package(whyslow 0.1 REQUIRED)\n"
                                          "add_executable(user main.c)\ntarget_link_libraries(user whyslow::header)\n")
        self.command("cmake", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.command("cmake", "--build", "user")

    def check_manual(self, prefix):
        pages = sorted(prefix.glob("share/man/man1/*.1"))
        self.assertEqual(len(pages), 11)
        for page in pages:
            done = self.command("groff", "-man", "-ww", "-Tascii", "-P-cbu", page)
            self.assertEqual(done.stderr, "")
            for option in re.findall(r"^  (--[a-z-]+)", self.whyslow(*page.stem.split("-")[1:], "--help").stdout, re.M):
                self.assertIn(option, done.stdout)

    def check_completion(self, prefix):
        def complete(*words):
            script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _whyslow "$1"; echo "${COMPREPLY[@]}"'
            return self.command("bash", "-c", script, "-", prefix / "share/bash-completion/completions/whyslow", self.executable,
                                *words).stdout.split()

        self.assertIn("annotate", complete("ann"))
        self.assertEqual(complete("report", "--fi"), ["--findings"])
        self.assertEqual(complete("export", "--format", "f"), ["firefox", "folded"])
        self.assertEqual(complete("record", "--", "./program", "--"), [])
        script = 'compadd() { print -l -- ${(P)2} }; words=($2 report --); CURRENT=3; PREFIX=--fi; words[3]=--fi; source $1'
        self.assertIn("--findings", self.command("zsh", "-c", script, "-", prefix / "share/zsh/site-functions/_whyslow",
                                                 self.executable).stdout.split())
