"""What replays say of programs whose addresses are known, and that no program can tell it is being replayed."""

import functools
import json
import re
import subprocess
from collections import Counter

from harness import ENGINES, IN_NEW_MOUNTS, Case, build_folder, line_of, needs_namespaces, program

OPENCV = ("-I/usr/include/opencv4", "-lopencv_core", "-lopencv_imgproc")
READS, WRITES, FOLLOWS_DATA, CHASES = 1, 2, 8, 16
SPINS = 2


@functools.cache
def line_at(binary, address):
    place = subprocess.run(["addr2line", "-e", binary, hex(address)], capture_output=True, text=True).stdout
    return int(re.search(r":(\d*)", place)[1] or 0)


def is_at(binary, stack, *marks):
    """The marks are those of the instruction and of its callers."""
    return len(stack) >= len(marks) and all(line_at(binary, stack[depth] - bool(depth)) == line_of("walks.c", mark)
                                            for depth, mark in enumerate(marks))


def accesses_of(replays):
    return [access for replay in replays for access in replay["accesses"]]


def strides_of(accesses):
    return Counter(access["stride"] for access in accesses if access["stride_steps"] > max(10, 0.7 * access["known"]))


class ReplayCase(Case):
    def replays(self, *words, engine="perf", prefix=(), options=()):
        self.output = self.whyslow("record", "-o", f"{engine}.whyslow", *ENGINES[engine][1], *options, "--", *words,
                                   prefix=[*prefix, *ENGINES[engine][0]]).stdout
        printed = self.command(build_folder() / "tests/print_replays", f"{engine}.whyslow").stdout
        return [json.loads(line) for line in printed.splitlines()]

    def on_every_engine(self, check, *words):
        for engine in "perf", "timer", "pause":
            with self.subTest(engine, words=words[1:]):
                check(self.replays(*words, engine=engine))


class ReplayedWalks(ReplayCase):
    def setUp(self):
        super().setUp()
        self.binary = program("walks.c")

    def at(self, replays, *marks):
        found = [access for access in accesses_of(replays)
                 if access["known"] > 10 and is_at(self.binary, access["stack"], *marks)]
        self.assertTrue(found, marks)
        return found

    def check_call_sites(self, replays):
        grid = int(self.output, 16)
        for mark, stride in ("along", 4), ("down", 4096):
            accesses = self.at(replays, "update", mark)
            self.assertEqual(set(strides_of(accesses)), {stride})
            for access in accesses:
                self.assertEqual((access["flags"], access["size"]), (READS | WRITES, 4))
                self.assertTrue(grid <= access["lowest"] <= access["first"] <= access["highest"] < grid + (4 << 20))
            new_lines = sum(access["later_new_lines"] for access in accesses) / sum(access["later"] for access in accesses)
            self.assertAlmostEqual(new_lines, min(stride / 64, 1), delta=0.1)

    def test_each_call_site_has_its_own_stride(self):
        self.on_every_engine(self.check_call_sites, self.binary, "call-sites")
        self.check_call_sites(self.replays(self.binary, "call-sites", engine="perf without privileges"))

    def test_a_32_bit_program(self):
        self.binary = program("walks.c", "-m32")
        for engine in "perf", "pause":
            with self.subTest(engine):
                self.check_call_sites(self.replays(self.binary, "call-sites", engine=engine))

    def test_a_stride_from_the_heap(self):
        def check(replays):
            pixels = [access for access in self.at(replays, "pixel") if access["size"] == 1]
            self.assertEqual(set(strides_of(pixels)), {3001})
            self.assertEqual({access["flags"] for access in pixels}, {READS})
        self.on_every_engine(check, self.binary, "heap-step", 3001)

    def test_stripped_library_code(self):
        def check(replays):
            """OpenCV moves blocks of four by four, down the source and along the result."""
            for flag, stride in (READS, 4 * 1100 * 4), (WRITES, 4 * 4):
                strides = strides_of(access for access in accesses_of(replays) if access["flags"] == flag and access["stride"])
                self.assertGreater(strides[stride], 0.7 * strides.total(), strides)
        self.on_every_engine(check, program("image_work.cpp", *OPENCV), "transposes", 900, 1100)

    def test_addresses_that_follow_data(self):
        def check(replays):
            self.assertEqual({access["flags"] for access in self.at(replays, "key")}, {READS})
            self.assertEqual(set(strides_of(self.at(replays, "key"))), {4})
            self.assertEqual({access["flags"] for access in self.at(replays, "entry")}, {READS | FOLLOWS_DATA})
            self.assertFalse(strides_of(self.at(replays, "entry")))
        self.on_every_engine(check, self.binary, "keyed")

    def test_pointer_chasing(self):
        def check(replays):
            self.assertEqual({access["flags"] for access in self.at(replays, "next")}, {READS | FOLLOWS_DATA | CHASES})
            self.assertFalse(strides_of(self.at(replays, "next")))
        self.on_every_engine(check, self.binary, "linked")

    def test_a_spin_is_told_from_work_that_polls(self):
        def check(spins, replays):
            spinning = sum(bool(replay["flags"] & SPINS) for replay in replays)
            self.assertTrue(replays)
            self.assertTrue(spinning >= len(replays) / 2 if spins else not spinning, (spinning, len(replays)))
        self.on_every_engine(functools.partial(check, True), self.binary, "polls", "plain")
        check(True, self.replays(self.binary, "polls", "pausing"))
        check(False, self.replays(self.binary, "polls", "working"))

    def test_how_often_each_line_runs(self):
        def executions(replays, mark):
            address = self.at(replays, mark)[0]["stack"][0]
            return sum(count for replay in replays for start, size, count in replay["runs"] if start <= address < start + size)

        def check(replays):
            for mark, ratio in ("quarter", 0.25), ("thrice", 3):
                self.assertAlmostEqual(executions(replays, mark) / executions(replays, "always"), ratio, delta=0.08 * ratio)
        self.on_every_engine(check, self.binary, "uneven")

    def test_through_a_function_that_is_timed(self):
        replays = self.replays(self.binary, "uneven", options=["--stage", "count_unevenly"])
        self.assertTrue(self.at(replays, "thrice"))


class MisledReplays(ReplayCase):
    def followed(self, *words, **options):
        """Where replays found that the pointer leads. They have to have tried, and to have changed nothing."""
        replays = self.replays(program("misleads.c"), *words, **options)
        told = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", self.output)}
        self.assertTrue(told["same"])
        misled = accesses_of(replay for replay in replays
                             if any(access["first"] == told["place"] for access in replay["accesses"]))
        self.assertTrue(misled)
        return {"target" if access["first"] == told["target"] else access["first"]
                for access in misled if access["flags"] & ~FOLLOWS_DATA == READS | WRITES and access["known"]}

    def test_it_reads_but_neither_writes_nor_copies(self):
        for scene in "readable", "copy-on-write":
            with self.subTest(scene):
                self.assertEqual(self.followed(scene), {"target"})

    def test_pages_that_are_absent_or_forbidden_are_left_alone(self):
        for scene in "forbidden", "untouched", "unread-file", "user-faults":
            with self.subTest(scene):
                self.assertEqual(self.followed(scene), set())

    @needs_namespaces
    def test_what_is_mapped_from_dev_is_left_alone(self):
        own_devices = [*IN_NEW_MOUNTS, "sh", "-c", 'mount -t tmpfs none /dev && mkdir /dev/shm && exec "$@"', "sh"]
        self.assertEqual(self.followed("device", "/dev/camera", prefix=own_devices), set())
        self.assertEqual(self.followed("device", "/dev/shm/frames", prefix=own_devices), {"target"})

    def test_on_a_kernel_that_only_lists_mappings(self):
        for scene, expected in ("readable", {"target"}), ("forbidden", set()):
            with self.subTest(scene):
                self.assertEqual(self.followed(scene, prefix=[program("without_map_queries.c")]), expected)

    def test_data_that_is_taken_for_a_pointer_stays_out_of_the_capture(self):
        for secret in "password", "abc123":
            with self.subTest(secret):
                self.assertEqual(self.followed("secret", secret), set())

    def test_a_file_is_not_believed_once_its_code_has_been_rewritten(self):
        """It may be for the last pair of samples, as the process has gone."""
        self.assertGreater(strides_of(accesses_of(self.replays(program("misleads.c"), "rewrites-itself", 1)))[1], 2)
        self.assertLessEqual(strides_of(accesses_of(self.replays(program("misleads.c"), "rewrites-itself", 3)))[1], 2)

    def test_generated_code_that_changes(self):
        self.assertEqual(set(strides_of(accesses_of(self.replays(program("misleads.c"), "generates")))), {5, 9})

    def test_processes_that_exit_or_exec(self):
        def check(replays):
            """The loop needs only the sample's registers and the file, so it is followed to the limit all the same."""
            self.assertGreater(sum(replay["steps"] == 2500 for replay in replays), len(replays) / 2)
        self.on_every_engine(check, program("misleads.c"), "flees")
