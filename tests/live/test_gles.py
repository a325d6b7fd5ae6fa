"""OpenGL ES on llvmpipe: the dashboard, captured frames and shader edits, without the page."""

import re
from collections import Counter
from pathlib import Path

from harness import SHARED, Case, engines, line_of, named, program, variants

LIBRARIES = "-lEGL", "-lGLESv2"
ES2 = {"MESA_GLES_VERSION_OVERRIDE": "2.0"}
GREEN = "precision highp float; varying vec2 place; uniform vec4 colour; void main() { gl_FragColor = colour.grba; }"


def work():
    return program("gles_work.c", *LIBRARIES)


def odd():
    return program("gles_odd.c", *LIBRARIES)


def behind_a_driver():
    return program("gles_work.c", "-Wl,--no-as-needed", str(program("gles_driver.c", "-shared", "-fPIC")), *LIBRARIES)


def at(mark):
    return line_of("gles_work.c", mark)


class UsesGL:
    def setUp(self):
        super().setUp()
        cache = SHARED / "shaders"
        cache.mkdir(exist_ok=True)
        cache.chmod(0o777)
        self.environment.update(EGL_PLATFORM="surfaceless", MESA_SHADER_CACHE_DIR=str(cache))
        self.environment.pop("DISPLAY", None)

    def watch(self, *words, options=(), **more):
        return self.record(*words, options=["--gl", *options], **more)

    def warnings(self, profile):
        return [row["kind"] for row in profile.report["warnings"] if row["kind"].startswith("gl-")]


class Dashboard(UsesGL, Case):
    def test_counts_are_exact_and_each_swap_is_a_frame(self):
        for engine, (prefix, options) in engines().items():
            with self.subTest(engine):
                profile = self.watch(work(), "counted", prefix=prefix, options=options)
                gl = profile.report["gl"]
                self.assertEqual((gl["frames"], gl["draw_calls"], gl["shader_compiles"], profile.report["frames"]["count"]),
                                 (20, 60, 2, 20))
                self.assertEqual([gl["mean"][key]
                                  for key in ("draw_calls", "primitives", "state_changes", "uploaded_bytes", "read_back_bytes")],
                                 [3, 14, 3, 1024, 4])
                self.assertEqual(self.warnings(profile), [])
        self.assertRegex(self.whyslow("report", profile.capture).stdout,
                         r"GL ES +20 frames.*\nEach frame +3 draw calls +14 primitives")
        self.assertRegex(self.whyslow("report", "--gl", profile.capture).stdout,
                         r"(?s)\nglReadPixels .* 20 +80 B .*\n +2 +fragment .*colour")

    def test_the_gpu_its_time_and_a_stall(self):
        profile = self.watch(work(), "stalls")
        gl, finding = profile.report["gl"], profile.report["findings"][0]
        self.assertEqual((gl["limit"], finding["cause"], finding["line"]), ("gpu", "device-wait", at("finishes")))
        self.assertIn("The GPU, here a software renderer, limits", finding["explanation"])
        self.assertAlmostEqual(gl["mean"]["device_s"], profile.truth["frames"] / 22, delta=0.2 * profile.truth["frames"] / 22)

    def test_the_cpu_a_wait_and_vsync(self):
        self.assertEqual(self.watch(work(), "is_held_by", "cpu").report["gl"]["limit"], "cpu")
        self.assertEqual(self.watch(work(), "is_held_by", "sleep").report["gl"]["limit"], "waits")
        gl = self.watch(behind_a_driver(), "counted", env={"DRIVER": "vsync"}).report["gl"]
        self.assertEqual((gl["limit"], gl["refresh_hz"], gl["frames"]), ("vsync", 60, 20))

    def test_repeated_uploads_and_late_compiles(self):
        findings = self.watch(work(), "wastes", env={"MESA_SHADER_CACHE_DISABLE": "true"}).report["findings"]
        self.assertIn("glDrawArrays",
                      [finding["headline"].split()[-1] for finding in findings if finding["cause"] == "kernel-compile"])
        self.assertEqual([finding["line"] for finding in findings if "the same data" in finding["headline"]], [at("same")])
        self.assertEqual([finding["cause"] for finding in findings if "in mid-run" in finding["headline"]], ["kernel-compile"])

    def test_contexts_on_three_threads(self):
        gl = self.watch(work(), "threads", options=["--gl-frame", "5"]).report["gl"]
        self.assertEqual((gl["frames"], gl["draw_calls"], len(gl["shaders"]), len(gl["captured"])), (50, 1050, 6, 1))

    def test_functions_that_are_looked_up(self):
        executable = program("gles_lookups.c")
        profile = self.watch(executable)
        self.assertEqual(profile.output, self.command(executable).stdout)
        self.assertEqual([profile.report["gl"][key] for key in ("frames", "draw_calls", "primitives")], [2, 4, 22])

    def test_nothing_is_loaded_unasked(self):
        self.assertIn("libwhyslow-gles", self.watch("cat", "/proc/self/maps").output)
        self.assertNotIn("libwhyslow-gles", self.record("cat", "/proc/self/maps").output)
        self.assertIsNone(self.record(work(), "counted").report["gl"])


class Frames(UsesGL, Case):
    def test_draws_with_their_targets_inputs_and_stacks(self):
        for env in variants([{}, ES2]):
            with self.subTest(env):
                profile = self.watch(work(), "layered", options=["--gl-frame", "3"], env=env)
                self.assertEqual(profile.output, self.command(work(), "layered", env=env).stdout)
                [frame] = profile.report["gl"]["captured"]
                self.assertNotIn(3, [slow["number"] for slow in profile.report["frames"]["slowest"]])
                aside, left, grey = (draw for draw in frame["draws"] if draw["call"] == "glDrawArrays")
                self.assertEqual([draw["target"]["changed_pixels"] for draw in (aside, left, grey)], [32 * 32, 32 * 64, 64 * 64])
                self.assertNotEqual(aside["target"]["name"], left["target"]["name"])
                self.assertEqual(aside["uniforms"], {"box": [-1, -1, 0, 0], "colour": [1, 0, 0, 1]})
                self.assertEqual(named(aside["attributes"], "corner")["values"], [0, 0, 1, 0, 0, 1, 1, 1])
                self.assertEqual((aside["callers"][0]["line"], aside["shaders"], grey["shaders"]),
                                 (at("draws off screen"), [1, 2], [3, 4]))
                self.assertEqual([texture["level"] for texture in grey["textures"]], [0, 1, 2, 3])
                self.assertEqual([bool(draw["textures"][0]["image"]) for draw in (left, grey)], [True, not env])
                self.assertTrue(all(draw["device_s"] > 0 for draw in frame["draws"]))
                self.assertEqual([(call["call"], call["error"]) for call in frame["calls"] if call["error"]],
                                 [("glEnable", "GL_INVALID_ENUM")])
                self.assertIn("(mode = GL_TRIANGLE_STRIP, first = 0, count = 4)", [call["arguments"] for call in frame["calls"]])

    def test_the_program_sees_nothing_of_it(self):
        Path("same.frag").write_text("precision highp float; varying vec2 place; uniform vec4 tints[2]; uniform sampler2D image;"
                                     "void main() { gl_FragColor = tints[1] + tints[0] * texture2D(image, place); }")
        plain = self.command(odd(), "looks").stdout
        self.assertIn("pixel 200 102 0", plain)
        for options in [], ["--gl-frame", "1", "--gl-frame", "3", "--gl-shader", "2=same.frag"]:
            profile = self.watch(odd(), "looks", options=options)
            self.assertEqual(profile.output, plain)
        self.assertEqual([draw["target"]["changed_pixels"] for draw in profile.report["gl"]["captured"][1]["draws"]],
                         [40 * 40] * 3)
        self.assertEqual(self.warnings(profile), ["gl-edited"])

    def test_deleted_objects_stay_deleted_and_a_context_without_errors_is_not_read(self):
        profile = self.watch(odd(), "deletes", options=["--gl-frame", "1"])
        self.assertEqual(profile.output, self.command(odd(), "deletes").stdout)
        self.assertEqual([(draw["attributes"][0]["values"], draw["shaders"])
                          for draw in profile.report["gl"]["captured"][0]["draws"]],
                         [([0, 0, 1, 0, 0, 1, 1, 1], [1, 2]), ([], [1, 2])])
        unchecked = self.watch(odd(), "deletes", options=["--gl-frame", "1"], env={"MESA_NO_ERROR": "1"})
        self.assertIn("KHR_no_error", unchecked.report["gl"]["captured"][0]["draws"][0]["target"]["problem"])


class Edits(UsesGL, Case):
    def pixels(self, *options, **more):
        profile = self.watch(work(), "layered", options=options, **more)
        return profile, set(re.findall("pixel (.*)", profile.output))

    def test_a_shader_from_a_file_keeps_its_uniforms(self):
        for encoding, env in ("utf-8-sig", {}), ("utf-16", ES2):
            Path("my shader.frag").write_bytes(f"#version 100\r\n{GREEN}\r\n".encode(encoding))
            profile, pixels = self.pixels("--gl-shader", "2=my shader.frag", env=env)
            self.assertEqual((pixels, self.warnings(profile)), ({"0 255 0", "100 100 100"}, ["gl-edited"]))

    def test_one_that_does_not_build_leaves_the_old(self):
        Path("broken.frag").write_text(GREEN.replace("colour.grba", "missing"))
        profile, pixels = self.pixels("--gl-shader", "2=broken.frag")
        self.assertEqual(pixels, {"255 0 0", "100 100 100"})
        self.assertRegex(profile.warning("gl-shader"), "did not build.*missing")


class BadInput(UsesGL, Case):
    def test_options_are_refused_before_the_program_runs(self):
        Path("large.frag").write_text(" " * 300000)
        for options, words in [(["--gl-shader", "2=absent.frag"], "absent.frag"), (["--gl-shader", "absent.frag"], "N=FILE"),
                               (["--gl-shader", "2=large.frag"], "256"), (["--gl-frame", "0"], "--gl-frame"),
                               (["--gl", "--no-agent"], "agent")]:
            done = self.whyslow(*options, "touch", "ran", status=None)
            self.assertIn(words, done.stderr)
            self.assertEqual((done.returncode > 0, Path("ran").exists()), (True, False))

    def test_numbers_that_never_come_and_no_gl_at_all(self):
        Path("green.frag").write_text(GREEN)
        profile = self.watch(work(), "counted", options=["--gl-frame", "99", "--gl-shader", "7=green.frag"])
        self.assertRegex(profile.warning("gl-frame"), "Frame 99 never came.* 20 times")
        self.assertRegex(profile.warning("gl-shader"), "Shader 7 was not replaced.* 2 shaders")
        self.assertEqual(profile.report["gl"]["frames"], 20)
        self.assertIn("no OpenGL ES context", self.watch("true").warning("gl-unseen"))

    def test_no_timer_queries(self):
        profile = self.watch(work(), "counted", options=["--gl-frame", "3"],
                             env={"MESA_EXTENSION_OVERRIDE": "-GL_EXT_disjoint_timer_query"})
        gl = profile.report["gl"]
        self.assertEqual((self.warnings(profile), gl["device_s"], gl["draw_calls"]), (["gl-timer"], None, 60))
        self.assertTrue(all(draw["by_host_clock"] and draw["device_s"] > 0 for draw in gl["captured"][0]["draws"]))

    def test_a_lost_context(self):
        profile = self.watch(behind_a_driver(), "layered", options=["--gl-frame", "4"], env={"DRIVER": "lost"})
        self.assertEqual(profile.output, self.command(behind_a_driver(), "layered", env={"DRIVER": "lost"}).stdout)
        self.assertEqual((self.warnings(profile), profile.report["gl"]["draw_calls"]), (["gl-lost"], 12))

    def test_a_frame_and_a_target_past_the_limits(self):
        profile = self.watch(work(), "chatters", options=["--gl-frame", "1"])
        self.assertIn("200,000", profile.warning("gl-limit"))
        self.assertEqual(profile.report["gl"]["state_changes"], 400020)
        wide, usual = self.watch(odd(), "draws_too_wide", options=["--gl-frame", "1"]).report["gl"]["captured"][0]["draws"]
        self.assertEqual((wide["target"]["image"], bool(wide["target"]["problem"]), bool(usual["target"]["image"])),
                         (0, True, True))


class RealPrograms(UsesGL, Case):
    def traced(self, *words, status=0):
        """By apitrace: the names of the calls in each frame. It makes some up, for replaying."""
        self.command("xvfb-run", "-a", "apitrace", "trace", "--api", "egl", "-o", "calls.trace", *words, status=status)
        names = [name for name,
                 rest in re.findall(r"^\d+ (e?gl\w+)(.*)", self.command("apitrace", "dump", "calls.trace").stdout, re.M)
                 if "// fake" not in rest]
        return [frame.split() for frame in " ".join(names).split("eglSwapBuffers")]

    def watched(self, *words, status=0):
        profile = self.watch(*words, prefix=["xvfb-run", "-a"], options=["--gl-frame", "3"], status=status)
        self.assertEqual(self.warnings(profile), [])
        return profile.report["gl"], [call["call"] for call in profile.report["gl"]["captured"][0]["calls"]]

    def setUp(self):
        super().setUp()
        self.environment.pop("EGL_PLATFORM")

    def test_glmark2_which_looks_gl_up(self):
        words = ["glmark2-es2", "-s", "200x200", *(f"-b{scene}:nframes=6" for scene in ("shadow", "desktop", "buffer", "pulsar"))]
        frames, (gl, calls) = self.traced(*words), self.watched(*words)
        counts = Counter(name for frame in frames for name in frame)
        self.assertEqual(calls, [*frames[2], "eglSwapBuffers"])
        self.assertEqual((gl["frames"], gl["draw_calls"], gl["shader_compiles"]),
                         (len(frames) - 1, counts["glDrawArrays"] + counts["glDrawElements"], counts["glCompileShader"]))

    def test_es2gears_which_links_it(self):
        words = ["timeout", "2", next(Path("/usr/bin").glob("es2gears_x11*"))]
        frames, (gl, calls) = self.traced(*words, status=None), self.watched(*words, status=124)
        self.assertEqual(calls, [*frames[2], "eglSwapBuffers"])
        self.assertEqual(gl["mean"]["draw_calls"], frames[2].count("glDrawArrays"))
