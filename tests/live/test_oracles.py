"""The unwinder on real system libraries, against libdw's and against single-stepping."""

from harness import Case, program

OPENSSL = ["openssl", "speed", "-seconds", "1", "-bytes", "1024"]
PYTHON = ["/usr/bin/python3", "-c", "import json, zlib\nfor i in range(9000): zlib.compress(json.dumps([i] * 99).encode())"]


class Oracles(Case):
    def test_replayed_samples_agree_with_libdw_and_survive_the_loss_of_cfi(self):
        compiler = ["g++", "-O2", "-c", "-o", "out.o", "-x", "c++", "-include", "regex", "/dev/null"]
        for words in [*OPENSSL, "rsa2048"], PYTHON, compiler, [program("shapes.c"), "signals"]:
            with self.subTest(words[0]):
                counts = self.counts_from("replay", self.record(*words, options=["--keep-stacks"]).capture)
                tried = counts["whyslow"]["tried"]
                self.assertGreater(tried, 80)
                self.assertGreater(counts["whyslow"]["whole"], 0.9 * tried)
                self.assertGreater(counts["libdw"]["whole"], 0.7 * tried)
                self.assertEqual(counts["libdw"]["wrong"], 0)
                self.assertLessEqual(counts["without-cfi"]["wrong"], 1 + 0.005 * tried)
                self.assertLessEqual(counts["without-following"]["wrong"], 2 + 0.03 * tried)
                self.assertLessEqual(counts["scan-alone"]["wrong"], 1 + 0.01 * tried)

    def test_no_instruction_has_a_wrong_caller(self):
        for words in [*OPENSSL, "sha512", "ecdsap256"], [program("assembly.c"), "3"], PYTHON:
            with self.subTest(words[0]):
                counts = self.counts_from("step", 120, 300, *words)["stepped"]
                self.assertGreater(counts["checked"], 3000)
                self.assertGreater(counts["whole"], 0.9 * counts["tried"])
                self.assertEqual(counts["wrong"], 0)
