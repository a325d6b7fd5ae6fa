"""Recording with few rights, little memory, missing CPUs, and from inside a container."""

import os
import signal
import time

from harness import AS_NOBODY, IN_NEW_MOUNTS, Case, Profile, needs_namespaces, needs_root, program


class Machines(Case):
    def shares(self, **options):
        return self.record(program("shapes.c"), "shares", **options)

    def test_without_privileges_or_locked_memory(self):
        for rate in 1000, 10000:
            with self.subTest(rate):
                profile = self.shares(prefix=["prlimit", "--memlock=0", *AS_NOBODY], options=["-F", rate])
                self.assertGreater(profile.seconds("large") + profile.seconds("[not sampled]"), 0.2)
                self.assertGreater(profile.share_of("main;.*large"), 0.2)

    @needs_root
    def test_kernel_time_is_in_the_total_and_not_in_self(self):
        profile = self.record(program("shapes.c"), "kernel")
        self.assert_true_to_itself(profile)
        self.assertLess(profile.seconds("in_kernel", "self_cpu_s"), 0.03)
        self.assertGreater(profile.share_of(r"in_kernel;.*\[kernel: read\];.*vfs_read"), 0.3)

    def test_kernel_time_without_privileges_or_agent_is_shown_and_not_spread(self):
        profile = self.record(program("shapes.c"), "kernel", prefix=AS_NOBODY, options=["--no-agent"])
        self.assertAlmostEqual(profile.seconds("large"), 0.24, delta=0.05)
        self.assertAlmostEqual(profile.seconds("[kernel, not sampled]") + profile.seconds("in_kernel"), 0.25, delta=0.06)

    @needs_namespaces
    def test_cpus_that_are_listed_but_cannot_be_used(self):
        script = 'echo 0-63,70 > list && mount --bind list /sys/devices/system/cpu/present && exec "$@"'
        self.assert_true_to_itself(self.shares(prefix=[*IN_NEW_MOUNTS, "sh", "-c", script, "sh"]))

    @needs_namespaces
    def test_inside_a_container(self):
        self.forgo_leak_check()
        for more in ["--mount-proc"], [], ["--time", "--monotonic=100000", "--mount-proc"]:
            with self.subTest(more):
                profile = self.shares(prefix=[*IN_NEW_MOUNTS, "--pid", "--fork", *more])
                self.assert_true_to_itself(profile)
                self.assertGreater(profile.again("--to", 0.1).seconds("large"), 0.01)
                self.assertEqual(profile.again("--to", 0.1).seconds("small"), 0)

    def test_lost_samples_are_counted_and_their_time_is_shown(self):
        process = self.start("record", "-F", "10000", "--", program("shapes.c"), "shares")
        while not os.path.exists("profile.whyslow"):
            time.sleep(0.005)
        time.sleep(0.02)
        process.send_signal(signal.SIGSTOP)
        output = process.stdout.readline() + process.stdout.readline()
        process.send_signal(signal.SIGCONT)
        self.assertIn("lost", process.communicate()[1])
        profile = Profile(self, "profile.whyslow", output)
        self.assertGreater(profile.run["lost_samples"], 500)
        self.assertIn("-F", profile.warning("lost-samples"))
        self.assertAlmostEqual(profile.run["cpu_s"], 0.38, delta=0.08)
        self.assertGreater(profile.seconds("[not sampled]"), 0.05)

    def test_a_killed_recorder_leaves_a_capture_and_a_running_program(self):
        process = self.start("record", "--", "sh", "-c", '"$0" shares; "$0" shares; "$0" shares; echo end', program("shapes.c"))
        output = "".join(process.stdout.readline() for _ in range(5))
        process.kill()
        self.assertTrue(process.stdout.read().endswith("end\n"))
        profile = Profile(self, "profile.whyslow", output)
        self.assertFalse(profile.run["finished"])
        self.assertIsNone(profile.run["exit_status"])
        self.assertGreater(profile.seconds("large"), 0.15)
        self.assertTrue(profile.warning("cut-short"))

    @needs_namespaces
    def test_a_rate_above_the_kernels_limit(self):
        script = 'echo 3000 > limit && mount --bind limit /proc/sys/kernel/perf_event_max_sample_rate && exec "$@"'
        done = self.whyslow("-F", 5000, "true", prefix=[*IN_NEW_MOUNTS, "sh", "-c", script, "sh"], status=125)
        self.assertIn("-F 3000", done.stderr)
        low = [*IN_NEW_MOUNTS, "sh", "-c", script.replace("3000", "500"), "sh"]
        run = self.record(program("shapes.c"), "shares", prefix=low).run
        self.assertEqual(run["engine"], "perf")
        self.assertAlmostEqual(run["rate_hz"], 450, delta=60)

    @needs_namespaces
    def test_a_cpu_limit_and_the_frequency_from_made_up_files(self):
        script = """mount -t tmpfs none /sys/fs/cgroup && mount -t tmpfs none /sys/devices/system/cpu/cpu0 && cd /sys &&
            mkdir devices/system/cpu/cpu0/cpufreq && echo 1800000 > devices/system/cpu/cpu0/cpufreq/scaling_cur_freq &&
            echo 50000 100000 > fs/cgroup/cpu.max && echo throttled_usec 7000000 > fs/cgroup/cpu.stat && cd - >/dev/null &&
            exec "$@" """
        profile = self.record("sh", "-c", "sleep 0.1; echo throttled_usec 7250000 > /sys/fs/cgroup/cpu.stat",
                              prefix=[*IN_NEW_MOUNTS, "sh", "-c", script, "sh"])
        self.assertIn("0.25 s", profile.warning("cpu-limit"))
        self.assertEqual(profile.report["timeline"][0]["top_cpu_hz"], 1.8e9)
