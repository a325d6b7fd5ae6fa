"""The right functions, on whole stacks, and never under a wrong caller."""

from harness import Case, program


class Stacks(Case):
    def scene(self, *words, **options):
        return self.record(program("shapes.c"), *words, **options)

    def test_shares_at_every_rate(self):
        for rate in 1000, 3000, 10000:
            with self.subTest(rate):
                profile = self.scene("shares", options=["-F", rate])
                self.assert_true_to_itself(profile)
                self.assertAlmostEqual(profile.run["rate_hz"] / rate, 0.9, delta=0.12)
                self.assertGreater(profile.share_of(r"^_start;.*;main;.*shares;large"), 0.5)

    def test_a_frame_loop_is_not_in_step_with_the_default_rate(self):
        profile = self.scene("frames")
        self.assertAlmostEqual(profile.share_of("first_fifth"), 0.2, delta=0.07)

    def test_inlined_functions_have_rows_of_their_own(self):
        profile = self.scene("inlined")
        self.assert_true_to_itself(profile)
        self.assertGreater(profile.share_of(r"inlined;outer;inner"), 0.45)

    def test_deep_recursion_counts_once_and_keeps_its_depth(self):
        profile = self.scene("deep", 9000)
        self.assert_true_to_itself(profile, whole=0.8)
        hottest = max(profile.stacks, key=profile.stacks.get)
        self.assertEqual(hottest.split(";").count("descend"), 9001)

    def test_recursion_past_the_limit_is_cut_and_said_to_be(self):
        profile = self.scene("deep", 70000)
        self.assertGreater(profile.share_of(r"^\[cut: "), 0.8)
        self.assertIn("cut stacks", profile.warning("cut-stacks"))

    def test_a_frame_larger_than_the_copy_is_repaired_and_marked(self):
        profile = self.scene("big-frame")
        self.assert_true_to_itself(profile, whole=0.8)
        self.assertGreater(profile.run["repaired_stacks"], 0.7)

    def test_callers_that_take_turns_above_a_large_frame_are_not_mixed_up(self):
        for steps in 50_000, 2_000_000, 40_000_000:
            with self.subTest(steps):
                profile = self.scene("turns", steps)
                self.assertGreater(profile.share_of("(left|right)_leaf"), 0.6)
                self.assertLess(profile.share_of("left_root.*right_leaf|right_root.*left_leaf"), 0.04)

    def test_a_frame_with_untouched_pages_does_not_cut_stacks(self):
        self.assertGreater(self.scene("sparse", 50_000).share_of("left_root.*left_leaf|right_root.*right_leaf"), 0.8)

    def test_a_signal_handler_is_under_the_code_that_it_interrupted(self):
        for scene in "signals", "alternate-stack":
            with self.subTest(scene):
                self.assertGreater(self.scene(scene).share_of("main;.*interrupted;.*;handler"), 0.7)

    def test_a_coroutine_is_cut_at_its_start(self):
        profile = self.scene("coroutine")
        self.assertGreater(profile.share_of(r"^\[cut: coroutine\];large"), 0.8)
        self.assertIn("coroutine", profile.warning("cut-stacks"))

    def test_the_vdso(self):
        profile = self.scene("vdso")
        self.assert_true_to_itself(profile)
        self.assertTrue(any(row["module"] == "[vdso]" for row in profile.report["functions"]))

    def test_every_way_to_build(self):
        builds = [("gcc", "-static"), ("gcc", "-static-pie"), ("gcc", "-no-pie", "-g0"), ("gcc", "-O0"), ("gcc", "-flto"),
                  ("gcc", "-m32"), ("gcc", "-m32", "-static"), ("gcc", "-fno-asynchronous-unwind-tables"),
                  ("gcc", "-fno-asynchronous-unwind-tables", "-g0"), ("clang", "-fuse-ld=lld"),
                  ("gcc", "-Wl,--no-eh-frame-hdr"), ("gcc", "-Wl,-z,noseparate-code")]
        for compiler, *flags in builds:
            with self.subTest([compiler, *flags]):
                self.assert_true_to_itself(self.record(program("shapes.c", *flags, compiler=compiler), "shares"))

    def test_assembly_without_cfi_gets_its_true_caller(self):
        profile = self.record(program("assembly.c"))
        self.assert_true_to_itself(profile)
        self.assertEqual(profile.share_of(r"litter;(?!litter|\[kernel)"), 0)
        self.assertAlmostEqual(profile.run["repaired_stacks"], 5 / 7, delta=0.15)
        for name in profile.truth:
            self.assertGreater(profile.share_of(f"main;{name};{name.removeprefix('calls_')}"), 0.08, name)
