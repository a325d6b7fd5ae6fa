"""Every engine survives what ordinary programs do, and the program's output is as without whyslow."""

import re

from harness import Case, engines, program


def without_times(output):
    return re.sub(r"(?m)^(truth \S+) .*", r"\1", output)


class Hazards(Case):
    def survives(self, *words, status=0, is_measured=True):
        expected = without_times(self.command(*words, status=None).stdout)
        profiles = {}
        for name, (prefix, options) in engines().items():
            with self.subTest(name):
                profile = profiles[name] = self.record(*words, prefix=prefix, options=options, status=status)
                self.assertEqual(without_times(profile.output), expected)
                if is_measured:
                    self.assertAlmostEqual(profile.seconds("steady") / profile.truth["steady"], 1, delta=0.25)
        return profiles

    def scene(self, name, *more, **options):
        binary = program("hazards.c", "-Wl,-z,now")
        return self.survives(binary, name, *(more or [binary]), **options)

    def test_the_environment_is_its_own(self):
        self.scene("plain")
        self.environment["LD_PRELOAD"] = "libm.so.6"
        self.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        self.scene("plain")

    def test_fork_of_a_large_process(self):
        self.scene("large-fork")

    def test_vfork_posix_spawn_system_and_popen(self):
        self.scene("spawns")

    def test_exceptions_and_its_own_allocator(self):
        self.survives(program("throwing.cpp"))

    def test_its_own_sigprof(self):
        self.scene("own-profiler")

    def test_its_own_sigsegv_on_a_small_alternate_stack(self):
        self.scene("small-alternate-stack", 0)

    def test_an_alternate_stack_too_small_for_any_signal(self):
        self.scene("small-alternate-stack", 2048)

    def test_blocked_and_reset_signals(self):
        self.scene("blocked-signals")

    def test_cancelled_threads(self):
        self.scene("cancelling")

    def test_coroutines(self):
        for name, profile in self.scene("coroutines").items():
            self.assertGreater(profile.seconds("in_coroutine"), 0.05, name)

    def test_dlopen_from_many_threads(self):
        self.scene("loading", "", program("plugin.c", "-shared", "-fPIC"))

    def test_closing_every_descriptor(self):
        self.scene("closing")

    def test_a_cleared_environment(self):
        self.scene("cleared-environment")

    def test_daemonizing(self):
        self.scene("daemonizing")

    def test_crashing(self):
        for profile in self.scene("crashing", status=139).values():
            self.assertIn("Segmentation fault", profile.warning("signal"))

    def test_no_call_is_interrupted_or_cut_short(self):
        self.assertIn("0 interrupted, 0 shortened", self.scene("interruptible-calls")["pause"].output)

    def test_locking_all_its_memory(self):
        self.scene("locking-memory")

    def test_a_handler_that_needs_much_stack(self):
        self.scene("large-handler")

    def test_system_with_a_read_only_environment(self):
        self.scene("fixed-environment")

    def test_a_constructor_that_waits_for_a_thread(self):
        self.survives(program("tasks.c"), "plugins", program("starts_worker.c", "-shared", "-fPIC"), is_measured=False)

    def test_a_child_with_little_memory(self):
        self.survives("sh", "-c", 'ulimit -v 12000; "$0" plain', program("hazards.c"), is_measured=False)

    def test_the_pause_engine_warns_of_writes_that_it_may_have_cut_short(self):
        script = "import os\nfor _ in range(40): os.writev(1, [bytes(8 << 20)])"
        profile = self.record("sh", "-c", '/usr/bin/python3 -c "$0" | wc -c', script, options=["--engine", "pause"])
        self.assertEqual(int(profile.output) < 320 << 20, bool(profile.warning("short-transfers")))

    def test_scribbling_on_the_channel(self):
        self.assertIn("made no sense", self.scene("scribbling")["perf without privileges"].warning("bad-messages"))

    def test_children_that_cannot_take_the_agent_are_left_alone(self):
        builds = [["-static"], ["-m32"], ["-fsanitize=address"], ["-fsanitize=undefined"]]
        script = 'for each; do "$each" plain 2>&1 || exit; done'
        profiles = self.survives("sh", "-c", script, "sh", *(program("hazards.c", *flags) for flags in builds), is_measured=False)
        for name, profile in profiles.items():
            self.assertAlmostEqual(profile.seconds("steady") + profile.seconds("[not sampled]"), 0.8, delta=0.2, msg=name)

    def test_a_sanitizer_gets_an_engine_that_needs_no_agent(self):
        sanitized, without_perf = program("hazards.c", "-fsanitize=address"), [program("refuse.c"), "perf"]
        self.assertIn("sanitizer", self.whyslow("--engine", "timer", sanitized, "plain", status=125).stderr)
        profile = self.record(sanitized, "plain", prefix=without_perf)
        self.assertEqual(profile.run["engine"], "pause")
        self.assertAlmostEqual(profile.seconds("steady"), 0.2, delta=0.05)
