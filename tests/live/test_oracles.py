"""The unwinder and the interpreter on real system libraries, against libdw and against single-stepping."""

from harness import Case, program

OPENCV = ("-I/usr/include/opencv4", "-lopencv_core", "-lopencv_imgproc")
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


class Lockstep(Case):
    """The floors keep an interpreter that knows nothing from passing."""

    def assert_agrees(self, words, steps, **floors):
        counts = self.counts_from("lockstep", *words)
        self.assertEqual(counts["stepped"]["wrong"], 0)
        self.assertGreaterEqual(counts["stepped"]["steps"], steps)
        for name, floor in floors.items():
            self.assertGreater(counts[name]["known"], floor * counts[name]["all"], name)
        return counts

    def test_the_interpreter_on_random_instructions(self):
        for bits in 64, 32:
            with self.subTest(bits):
                counts = self.assert_agrees(["random", bits, 1, 15000], 15000, results=0.85, addresses=0.9, branches=0.6)
                self.assertGreater(counts["stepped"]["mnemonics"], 100)

    def test_the_interpreter_on_the_c_library(self):
        """malloc starts from thread-local storage, and the rest branch on vectors or floating point."""
        for flags in [], ["-m32"]:
            for scene, floor in ("qsort", 0.7), ("snprintf", 0.6), ("strings", 0.4), ("malloc", 0.2), ("libm", 0.2):
                with self.subTest(scene, flags=flags):
                    self.assert_agrees(["program", 16, 250, program("library_work.c", "-lm", *flags), scene], 1500,
                                       results=floor, addresses=floor, branches=floor / 4)

    def test_the_interpreter_on_opencv(self):
        self.assert_agrees(["program", 30, 400, program("image_work.cpp", *OPENCV), "stepped"], 6000,
                           results=0.7, addresses=0.8, branches=0.5)
