"""OpenGL ES in the saved page and the live one, in Chromium."""

import json

from harness import TESTS, Profile, program
from pages import PageCase
from test_gles import LIBRARIES, UsesGL, at, work
from test_view import View, eventually

INK, BLACK, RED, BLUE = [255, 204, 51], [0, 0, 0], [255, 0, 0], [0, 0, 255]


class GlPage(UsesGL, PageCase):
    def pixel(self, x, y, selector=".target canvas"):
        """From the bottom, as GL counts."""
        return self.browser.evaluate(f"""{{
            const canvas = document.querySelector('{selector}');
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            [...copy.getImageData({x}, canvas.height - 1 - {y}, 1, 1).data.slice(0, 3)]; }}""")

    def test_the_saved_page_steps_through_a_frame(self):
        self.open_page(self.watch(work(), "layered", options=["--gl-frame", "3"]).capture)
        self.assertIn("llvmpipe", self.every_tab()["GL"])
        self.tab("GL")
        self.browser.click(".series button", "Primitives")
        self.assertEqual([word in self.browser.text(".gauges") for word in ("Primitives", "Draw calls")], [False, True])

        self.tab("Frame")
        self.assertEqual(self.pixel(100, 100), [100] * 3)
        self.assertNotIn(self.pixel(5, 5), [RED, BLUE])  # dimmed, since the last draw left it alone
        self.browser.click("button", "After")
        self.assertEqual((self.pixel(5, 5), self.pixel(5, 100)), (RED, BLUE))
        self.browser.click("button", "Textures")
        self.assertEqual((self.browser.texts("figcaption")[-1], self.pixel(0, 0, ".mips canvas")), ("level 3", [100] * 3))
        self.browser.evaluate("document.querySelector('[aria-label=Draw]').focus()")
        self.browser.press("Home", "ArrowRight")
        self.assertIn("1,024 pixels changed", self.browser.text(".draw-facts"))
        self.assertEqual((self.pixel(31, 31), self.pixel(32, 32)), (RED, BLUE))
        for detail, words in [("Inputs", "(1, 0, 0, 1)"), ("Shaders", "gl_FragColor = colour"),
                              ("Stack", f"gles_work.c:{at('draws off screen')}")]:
            self.browser.click("button", detail)
            self.assertIn(words, self.browser.text(".inspector"))
        self.assertIn("GL_INVALID_ENUM", self.browser.text("main"))

    def edges(self):
        """In the next frame: a point on the square's left side, and one on its bottom."""
        self.captured += 1
        self.browser.click("button", "Capture next frame")
        eventually(lambda: sum(text.startswith("Frame ")
                               for text in self.browser.texts(".stage h2, .stage button")) == self.captured)
        self.browser.click("button", "After")
        return self.pixel(64, 128), self.pixel(128, 64)

    def edit(self, old, new, button, outcome):
        self.tab("Shaders")
        eventually(lambda: old in self.browser.evaluate("document.querySelector('textarea').value"))
        self.browser.evaluate(f"""{{
            const source = document.querySelector("textarea");
            source.value = source.value.replace({json.dumps(old)}, {json.dumps(new)});
            source.dispatchEvent(new Event("input")); }}""")
        self.browser.click("button", button)
        eventually(lambda: all(words in self.browser.text(".outcome") for words in outcome))

    def test_a_running_sobel_filter_is_turned_broken_and_reverted(self):
        self.captured = 0
        view = View(self, "--gl", "--", program(TESTS.parent / "examples/sobel.c", *LIBRARIES, "-lX11"))
        self.visit(view.url)
        eventually(lambda: "limits the frame rate" in self.browser.text("main") and "CPU 0" in self.browser.text("main"))
        self.assertEqual(self.edges(), (INK, BLACK))
        self.edit("vec2(1.0, 0.0)", "vec2(0.0, 1.0)", "Compile and apply", ["Applied", "before", "now"])
        self.assertEqual(self.edges(), (BLACK, INK))
        self.edit("abs(edge)", "abs(<b>edge)", "Compile and apply", ["did not build", "syntax error"])
        self.assertEqual(self.edges(), (BLACK, INK))
        self.edit("<b>", "", "Revert", ["Reverted"])
        self.assertEqual(self.edges(), (INK, BLACK))
        self.assertEqual([view.ask("edit-shader", "POST", body=body)[0] for body in ("nonsense", "1 1\n" + " " * 300000)],
                         [400, 413])
        self.browser.click("button", "Stop")
        eventually(lambda: self.browser.text(".status") == "Finished")
        self.assertEqual(len(Profile(self, "profile.whyslow").report["gl"]["captured"]), 4)
