"""Files from other people: what fuzzing has found, and captures that name files which are not theirs to see."""

import base64
import os
import re
import time
import zlib
from pathlib import Path

from harness import TESTS, Case, Profile, build_folder, compile_to

SECRET = "-----BEGIN KEY-----\n" + "hunter2\n" * 9


class Untrusted(Case):
    def test_each_fault_that_fuzzing_found(self):
        compile_to("counted", TESTS / "fuzz/seed.c", "-O1", "-pg", "-DWITH_MAIN")
        inputs = sorted(TESTS.glob("fuzz/found/*/*"))
        self.assertTrue(inputs)
        for path in inputs:
            with self.subTest(path.name):
                self.command(build_folder() / "fuzz", path, env={"FUZZ_TARGET": path.parent.name, "FUZZ_BINARY": "counted"})

    def page_text(self, *words):
        page = self.whyslow("report", "--html", "-", *words).stdout
        return "".join(zlib.decompress(base64.b64decode(packed)).decode(errors="replace")
                       for packed in re.findall(r'<script type="application/zlib"[^>]*>([^<]*)', page))

    def capture_that_names(self, path):
        """It knows the file's first line, as anyone would a key's, and so passes for the capture of that very file."""
        Path("claim.c").write_text(f'int main(void) {{\n#line 1 "{self.folder / path}"\n'
                                   "for (volatile int i = 0; i < 100000000; i++);}\n")
        Path(path).write_text(SECRET)
        os.utime(path, (time.time() - 100,) * 2)
        return self.record(compile_to("claim", self.folder / "claim.c")).capture

    def test_only_source_code_gets_into_a_page(self):
        capture = self.capture_that_names("key.c")
        self.assertIn("hunter2", self.page_text(capture))
        os.rename("key.c", "id_key")
        os.symlink("id_key", "key.c")
        self.assertNotIn("hunter2", self.page_text(capture))
        self.assertNotIn("hunter2", self.page_text("--source", ".", capture))
        capture = self.capture_that_names("id_key")
        self.assertEqual({row["source"] for row in Profile(self, capture, options=["--source", "."]).report["lines"]}, {None})

    def test_names_run_nothing_and_write_nothing(self):
        name = "$(touch ran);`touch ran`../../written"
        Path("in").mkdir()
        Path("in/profile").write_text(f"main;{name} 5\n")
        self.whyslow("import", "in/profile", "-o", "in/capture")
        advice = re.search(r"Next: (whyslow .*?)( ·|$)", self.whyslow("report", "in/capture").stdout, re.M)[1]
        self.command("sh", "-c", advice.replace("whyslow", self.executable, 1), status=None)
        for kind in "sqlite", "csv", "callgrind":
            self.whyslow("export", "--format", kind, "-o", f"in/{kind}", "in/capture")
        self.assertEqual((os.listdir(), len(os.listdir("in"))), (["in"], 5))
