"""Threads, children, libraries and files that change under the program."""

import shutil

from harness import AS_NOBODY, IN_NEW_MOUNTS, Case, compile_to, needs_namespaces, needs_root, program


def plugin(name):
    return compile_to(f"{name}.so", "plugin.c", "-shared", "-fPIC", f"-DHIDDEN={name}")


class Following(Case):
    def scene(self, *words, **options):
        return self.record(program("tasks.c"), *words, **options)

    def test_threads(self):
        self.assert_true_to_itself(self.scene("threads", "helper"))

    def test_many_busy_threads_lose_no_samples(self):
        profile = self.scene("many", 100, 0.01, 100)
        self.assert_true_to_itself(profile, whole=0.9)
        self.assertLess(profile.run["lost_samples"], 0.05 * profile.run["samples"])

    def test_a_thread_that_spawns_others_is_sampled_too(self):
        profile = self.scene("many", 1500, 0.0001, 1, prefix=["taskset", "-c", "0"])
        self.assertGreater(profile.share_of("main;.*pthread_create"), 0.02)

    def test_threads_shorter_than_a_period_are_counted_and_said_to_be(self):
        profile = self.scene("many", 600, 0.0004, 1, options=["--no-agent"])
        self.assertGreater(profile.run["cpu_s"], 0.95 * profile.truth["briefly"])
        self.assertTrue(profile.warning("short-threads"))

    def test_fork_vfork_and_exec(self):
        self.assert_true_to_itself(self.scene("children"))

    def test_exec_by_a_second_thread(self):
        profile = self.scene("exec-in-thread")
        self.assert_true_to_itself(profile)
        self.assertEqual(profile.warning("hidden-process"), "")

    def test_two_libraries_in_turn_at_one_address(self):
        self.assert_true_to_itself(self.scene("plugins", plugin("first"), plugin("second")))

    @needs_root
    def test_a_library_deleted_as_soon_as_it_is_open(self):
        self.assert_true_to_itself(self.scene("plugins", "unlink", plugin("first")))

    def test_a_deleted_library_keeps_its_stacks_without_privileges(self):
        profile = self.scene("plugins", "unlink", plugin("first"), prefix=AS_NOBODY)
        self.assertGreater(profile.share_of(r"main;.*plugins;(plugin_run|first\.so\+0x)"), 0.8)

    def test_a_program_replaced_while_it_runs(self):
        for prefix in [], AS_NOBODY:
            running, other = shutil.copy(program("tasks.c"), "./running"), shutil.copy(program("shapes.c"), "./other")
            self.assert_true_to_itself(self.record(running, "replaced", running, other, prefix=prefix))

    def test_two_builds_in_turn_at_one_path(self):
        script = 'cp "$1" p && ./p threads x && sleep 0.1 && rm p && cp "$2" p && ./p shares'
        self.assert_true_to_itself(self.record("sh", "-c", script, "sh", program("tasks.c"), program("shapes.c")), 0.9)

    @needs_namespaces
    def test_a_program_that_exists_only_in_its_own_namespaces(self):
        script = 'mkdir own && mount -t tmpfs none own && cp "$1" own/p && own/p children'
        words = [*IN_NEW_MOUNTS, "--pid", "--fork", "sh", "-c", script, "sh", program("tasks.c")]
        self.assert_true_to_itself(self.record(*words), whole=0.9)

    def test_a_daemon_is_not_waited_for(self):
        profile = self.scene("daemon")
        self.assertIn("outlived", profile.warning("outlived"))

    @needs_root
    def test_a_set_user_id_program_is_reported_as_hidden(self):
        shutil.copy(program("shapes.c"), "privileged")
        shutil.chown("privileged", 65534)
        (self.folder / "privileged").chmod(0o4755)
        profile = self.record("./privileged", "shares")
        self.assertIn("privileged", profile.warning("hidden-process"))
        self.assertAlmostEqual(profile.seconds("[not observed]"), 0.36, delta=0.08)
        self.assertLess(profile.run["complete_stacks"], 0.1)
