"""What the tests of the page share: one Chromium for each module, and ways to read what it shows."""

import functools
import re
import unittest

from browser import CHROMIUM, Browser
from harness import Case

UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
TABS = ["Overview", "Flame graph", "Functions", "Source", "Stages", "Threads"]


@functools.cache
def shared_browser():
    browser = Browser()
    unittest.addModuleCleanup(browser.close)
    unittest.addModuleCleanup(shared_browser.cache_clear)
    return browser


def seconds_in(text):
    """The first time in it, and what its last digit is worth."""
    if text == "–":
        return 0, 1e-9
    digits, decimals, unit = re.search(r"(\d+(?:\.(\d+))?) (s|ms|µs|ns)", text).groups()
    return float(digits) * UNITS[unit], UNITS[unit] / 10 ** len(decimals or "")


@unittest.skipUnless(CHROMIUM, "needs chromium, which `make test` installs")
class PageCase(Case):
    """Each test fails if the console has spoken, or if a page has asked for anything but itself."""

    def setUp(self):
        super().setUp()
        self.browser = shared_browser()
        self.browser.resize(1366, 768)
        self.browser.prefer("light")
        self.addresses = []

    def tearDown(self):
        self.browser.leave()
        problems, self.browser.problems = self.browser.problems, []
        requests, self.browser.requests = self.browser.requests, []
        super().tearDown()
        self.assertEqual(problems, [])
        self.assertEqual([url for url in requests if not url.startswith(tuple(self.addresses))], [])

    def visit(self, url, state=""):
        self.addresses.append(url)
        self.browser.open(f"{url}#{state}" if state else url)

    def open_page(self, capture, *options, state=""):
        page = self.folder / "the page.html"
        done = self.whyslow("report", "--html", page, *options, capture)
        self.assertEqual(done.stdout, "")
        self.visit(page.as_uri(), state)
        return page

    def tab(self, title):
        self.browser.click("nav a", title)
        self.assertEqual(self.browser.text("nav [aria-current]"), title)

    def every_tab(self):
        """The text of each."""
        texts = {}
        for title in self.browser.texts("nav a"):
            self.tab(title)
            texts[title] = self.browser.text("main")
            self.assertNotRegex(self.browser.text("#page"), r"NaN|undefined|Infinity|\bnull\b|\[object", title)
        return texts

    def state(self):
        return self.browser.evaluate("Object.fromEntries(new URLSearchParams(location.hash.slice(1)))")

    def rows(self, label, key):
        host = " (mostly |partly )?(inlined in|under) .*"
        return {re.sub(host, "", row[key]): row for row in reversed(self.browser.table(label))}

    def assert_shows(self, text, seconds, slack=0):
        """To its last digit."""
        shown, digit = seconds_in(text)
        self.assertAlmostEqual(shown, seconds, delta=0.51 * digit + slack, msg=text)

    def pixels(self, selector, variable):
        """How many of a canvas's pixels have that one of the style's colours."""
        return self.browser.evaluate(f"""{{
            const canvas = document.querySelector('{selector}'), copy = new OffscreenCanvas(canvas.width + 1, canvas.height);
            const pen = copy.getContext("2d", {{willReadFrequently: true}});
            pen.drawImage(canvas, 1, 0);
            pen.fillStyle = getComputedStyle(canvas).getPropertyValue("--{variable}");
            pen.fillRect(0, 0, 1, 1);
            const all = new Uint32Array(pen.getImageData(0, 0, copy.width, copy.height).data.buffer);
            all.filter(pixel => pixel === all[0]).length - 1; }}""")
