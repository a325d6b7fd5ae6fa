"""The page of `report --html`, used in Chromium, and held against the other reports."""

import base64
import functools
import itertools
import json
import math
import os
import re
import shutil
import subprocess
import zlib
from pathlib import Path

from browser import SHIFT
from harness import PROGRAMS, SHARED, TESTS, Case, Profile, compile_to, line_of, named, program
from pages import TABS, PageCase, seconds_in
from scripts import SYSTEM_PYTHON, words_for
from scripts import line as script_line

CAUSES = TESTS / "captures/version-1-causes.whyslow"


@functools.cache
def recorded(executable, source, *words):
    capture = SHARED / f"{Path(executable).parent.name}-{words[0]}.whyslow"
    subprocess.run([executable, "record", "-o", capture, "--", program(source), *words], check=True, capture_output=True)
    return capture


def data_in(page):
    return b"".join(zlib.decompress(base64.b64decode(packed))
                    for packed in re.findall(r'<script type="application/zlib" id="\w+">(.*?)<', page.read_text()))


class PipelineCase(PageCase):
    def setUp(self):
        super().setUp()
        self.profile = Profile(self, recorded(self.executable, "staged.c", "pipeline"))

    def assert_functions_agree(self, profile, wall=False, slack=0):
        self.tab("Functions")
        if "Show them" in self.browser.texts(".functions > :first-child a"):
            self.browser.click(".functions a", "Show them")
        shown = self.rows("Functions", "Function")
        expected = [row for row in profile.report["functions"] if row["name"] in shown and row["name"][0] != "["]
        names = [row["name"] for row in profile.report["functions"]]
        self.assertIn("main", [row["name"] for row in expected])
        for row in (row for row in expected if names.count(row["name"]) == 1):
            self.assert_shows(shown[row["name"]]["Total"], row["total_cpu_s"] + wall * row["total_wait_s"], slack)
            if not wall:
                self.assert_shows(shown[row["name"]]["Self"], row["self_cpu_s"])
        for row in profile.report["functions"]:
            if row["self_cpu_s"] > 0.002 and row["name"][0] != "[" and "+0x" not in row["name"]:
                self.assertIn(row["name"], shown)

    def assert_stages_agree(self, profile, names, slack=0):
        self.tab("Stages")
        shown = {name.removesuffix(" (the rest)"): row for name, row in self.rows("Stages", "Stage").items()}
        for name in names:
            stage, row = profile.stage(name), shown[name]
            self.assert_shows(row["Wall"], stage["wall_s"], slack)
            self.assert_shows(row["CPU"], stage["cpu_s"])
            if stage["calls"] and not stage["prorated"]:
                self.assertEqual(row["Calls"], f"{stage['calls']:,}")
                self.assert_shows(row["Median"], stage["median_s"])
                self.assert_shows(row["p95"], stage["p95_s"])


class PageFigures(PipelineCase):
    def test_the_whole_run_has_the_figures_and_words_of_the_text_report(self):
        self.open_page(self.profile.capture)
        text = self.whyslow("report", self.profile.capture, env={"COLUMNS": "400"}).stdout
        self.assertIn(self.browser.text(".verdict"), text.splitlines())
        for fact in re.split(r" · ", self.browser.text(".facts")):
            self.assertIn(re.sub(r"^\d+ warnings?$", "", fact), text.splitlines()[0])
        self.assertEqual("   ".join(self.browser.texts(".answer .legend > *")), re.search("^Main thread.*", text, re.M)[0])
        self.assertEqual(self.browser.texts(".finding .headline"), [row["headline"] for row in self.profile.report["findings"]])
        self.assertEqual(self.browser.texts("main .warning"), [row["message"] for row in self.profile.report["warnings"]])
        self.assert_functions_agree(self.profile)
        listed = self.whyslow("report", "--functions", self.profile.capture).stdout
        row = self.rows("Functions", "Function")["decode_kernel"]
        self.assertEqual(" ".join(re.search("^decode_kernel .*", listed, re.M)[0].split()[1:8]),
                         f"{row['Self']} {row['Total']} {row['±']}")
        self.assert_stages_agree(self.profile, ["decode", "filter", "blur", "send"])
        self.tab("Threads")
        [row], [thread] = self.browser.table("Threads"), self.profile.report["threads"]
        for title, field in ("Wall", "wall_s"), ("User", "user_s"), ("For a CPU", "runnable_s"), ("Blocked", "blocked_s"):
            self.assert_shows(row[title], thread[field])
        longest = self.profile.report["waits"][0]  # the page joins the system calls of one line
        self.assert_shows(self.browser.table("Waits")[0]["Blocked"], sum(
            wait["blocked_s"] for wait in self.profile.report["waits"]
            if all(wait[key] == longest[key] for key in ("function", "line", "kind"))))
        self.browser.click("button", "Wall time")
        self.assert_functions_agree(self.profile, wall=True)

    def test_a_dragged_range_gives_what_from_and_to_give(self):
        self.open_page(self.profile.capture)
        lanes = self.browser.box(".lanes canvas")
        self.browser.drag(0.45 * lanes["width"], 0.9 * lanes["width"], lanes["y"] + 30)
        start, end = self.state()["from"], self.state()["to"]
        self.assertAlmostEqual((float(end) - float(start)) / self.profile.run["wall_s"], 0.5, delta=0.03)
        part = self.profile.again("--from", start, "--to", end)
        self.assertTrue(0 < part.stage("decode")["calls"] < 80)
        self.assert_functions_agree(part)
        self.assert_stages_agree(part, ["decode", "filter", "blur", "send"])
        self.tab("Flame graph")
        self.assert_shows(self.browser.text(".flame-status"), part.run["cpu_s"], 0.02 * self.profile.run["cpu_s"])
        self.browser.click("button", "Wall time")
        self.assert_shows(self.browser.text(".flame-status"), float(end) - float(start), 0.02 * self.profile.run["wall_s"])
        self.browser.click(".chip")
        self.assertNotIn("from", self.state())

    def test_a_stage_filters_as_the_option_does_and_shows_its_warm_up(self):
        self.open_page(self.profile.capture, state="view=stages")
        self.browser.click("td a", "decode")
        self.assertIn(f"warm-up: {self.profile.stage('decode')['warmup_calls']} calls", self.browser.text(".calls"))
        for chart in 'canvas[aria-label^="Duration"]', 'canvas[aria-label^="Histogram"]', ".lanes canvas":
            self.assertGreater(self.pixels(chart, "outside"), 10, chart)
            self.assertGreater(self.pixels(chart, "running"), 100, chart)
        self.browser.click("td a", "filter")
        self.browser.click("a", "Its functions")
        self.assert_functions_agree(self.profile.again("--stage", "filter"))
        self.assertNotIn("decode_kernel", self.rows("Functions", "Function"))

    def test_tallied_calls_are_counted_and_marked_as_estimates_in_a_range(self):
        profile = Profile(self, recorded(self.executable, "staged.c", "brief", "700000"))
        self.open_page(profile.capture, state="view=stages&thread=0")
        self.assert_stages_agree(profile, ["both", "one", "three"])
        self.assertIn("700,000 calls", self.browser.text(".calls"))
        half = round(profile.run["wall_s"] / 2, 3)
        self.open_page(profile.capture, state=f"view=stages&to={half}")
        calls = self.rows("Stages", "Stage")["both"]["Calls"]
        self.assertEqual(calls[0], "~")
        self.assertAlmostEqual(int(calls[1:].replace(",", "")), profile.again("--to", half).stage("both")["calls"], delta=140000)

    def test_the_options_that_filter_a_report_filter_the_page(self):
        options = ["--from", "0.2", "--stage", "filter"]
        self.open_page(self.profile.capture, *options, "--wall")
        self.assertRegex(self.browser.text(".facts"), "only from 0.2 s.*only the stage filter")
        self.assertEqual(self.browser.text("[aria-pressed=true]"), "Wall time")
        self.assert_functions_agree(self.profile.again(*options), wall=True)
        self.every_tab()


class PageUse(PipelineCase):
    def test_the_flame_graph_zooms_searches_and_comes_back_from_its_address(self):
        page = self.open_page(self.profile.capture, state="view=flame&flame=up")
        flame = self.browser.box(".flame canvas")
        hottest = self.profile.hottest()
        self.browser.click_at(flame["x"] + 20, flame["y"] + 28)
        self.assertEqual(self.browser.text(".flame-status").split()[0], hottest["name"])
        self.assert_shows(self.browser.text(".flame-status"), hottest["self_cpu_s"])
        self.browser.click_at(flame["x"] + 20, flame["y"] + 47)
        caller = self.browser.text(".flame-status")
        self.assertEqual(caller.split()[0], "pipeline")
        bright = self.pixels(".flame canvas", "flame-own") + self.pixels(".flame canvas", "flame-own-2")
        self.browser.press("/", *"BLUR_k")
        self.assert_shows(self.browser.text(".matches"), self.profile.seconds("blur_kernel"))
        self.assertLess(self.pixels(".flame canvas", "flame-own") + self.pixels(".flame canvas", "flame-own-2"), bright)
        self.visit(page.as_uri(), self.browser.evaluate("location.hash.slice(1)"))
        self.assertEqual(self.browser.text(".flame-status"), caller)
        self.assertEqual(self.browser.evaluate("document.querySelector('[type=search]').value"), "BLUR_k")
        self.browser.click("button", "Top-down")
        self.assertEqual(self.browser.text(".flame-status").split()[0], "all")
        self.browser.evaluate("history.back()")
        self.browser.wait_for("document.querySelector('.flame-status').textContent.startsWith('pipeline')")

    def test_functions_sort_and_name_their_callers_and_callees(self):
        self.open_page(self.profile.capture, state="view=functions")
        for title in "Total", "Self":
            self.browser.click("th button", title)
            times = [seconds_in(row[title])[0] for row in self.browser.table("Functions")]
            self.assertEqual(times, sorted(times, reverse=True))
        self.browser.click("th button", "Function")
        names = self.browser.evaluate("[...document.querySelectorAll('[aria-label=Functions] td a')].map(a => a.title)")
        self.assertEqual(names, sorted(names))
        self.browser.press("/", *"_kernel")
        self.assertLessEqual({"blur_kernel", "decode_kernel"}, set(self.rows("Functions", "Function")))
        self.assertNotIn("main", self.rows("Functions", "Function"))
        self.browser.click("td a", "blur_kernel")
        self.assertEqual(list(self.rows("Callers", "Callers")), ["pipeline"])
        self.browser.click("[aria-label=Callers] a")
        self.assert_shows(self.rows("Callees", "Callees")["load_tables"]["Of its total"], self.profile.seconds("load_tables"))

    def test_the_keyboard_alone_selects_zooms_and_reaches_the_source(self):
        self.open_page(self.profile.capture)
        self.browser.press("t", "ArrowRight", "ArrowRight")
        before = self.state()
        self.browser.press("ArrowRight", modifiers=SHIFT)
        self.assertEqual(self.state()["from"], before["from"])
        self.assertGreater(float(self.state()["to"]), float(before["to"]))
        self.browser.press("+")
        self.assertIn("span", self.state())
        self.browser.press("Escape", "2", *["ArrowDown"] * 4, "Enter")
        self.assertEqual(("from" in self.state(), "zoom" in self.state()), (False, True))
        self.assertEqual(self.browser.text(".flame-status").split()[0], "main")
        self.browser.press("s")
        self.assertIn("play_scene(scenes", self.browser.text("[aria-label=Source]"))
        self.browser.press("1", "Tab", "Enter")
        self.assertEqual(self.state()["view"], "source")

    def test_a_phone_in_the_dark_has_every_view_within_its_width(self):
        self.open_page(self.profile.capture)
        light = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
        self.browser.resize(360, 740)
        self.browser.prefer("dark")
        self.browser.wait_for(f"getComputedStyle(document.body).backgroundColor !== '{light}'")
        for title in TABS:
            self.tab(title)
            self.assertEqual(self.browser.evaluate("""[document.documentElement, document.querySelector('main')]
                .map(each => each.scrollWidth <= 360)"""), [True, True], title)
        self.browser.click("[aria-label='Light or dark']")
        self.assertEqual(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"), light)

    def test_the_colours_of_states_stay_apart_for_colour_blind_readers(self):
        self.open_page(self.profile.capture)
        for theme in "light", "dark":
            colours = {name: self.browser.evaluate(f"""document.documentElement.dataset.theme = '{theme}';
                getComputedStyle(document.body).getPropertyValue('--{name}')""")
                       for name in ("running", "kernel", "queued", "outside", "locked", "idle")}
            for sight, pair in itertools.product(DICHROMATS, itertools.combinations(colours, 2)):
                self.assertGreater(math.dist(*(lab_as_seen(colours[name], sight) for name in pair)), 15, (theme, sight, pair))


# Machado, Oliveira and Fernandes (2009), on linear RGB.
DICHROMATS = {"protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
              "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
              "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]]}


def lab_as_seen(colour, sight):
    """In CIELAB, where about 2 can just be noticed."""
    def times(matrix, vector):
        return [max(sum(a * b for a, b in zip(row, vector)), 0) for row in matrix]
    linear = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in bytes.fromhex(colour[1:])]
    to_xyz_by_white = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
    x, y, z = (value ** (1 / 3) for value in times(to_xyz_by_white, times(DICHROMATS[sight], linear)))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


class PageCode(PageCase):
    def test_a_finding_leads_to_its_line_with_the_costs_of_annotate(self):
        findings = Profile(self, CAUSES).report["findings"]
        rank, finding = next((rank, row) for rank, row in enumerate(findings, 1) if row["cause"] == "strided-access")
        self.open_page(CAUSES)
        card = f".finding:nth-of-type({rank})"
        self.assertIn(f"{finding['evidence']['stride_bytes']:,} bytes", self.browser.text(f"{card} .walk svg"))
        self.browser.click(f"{card} .place")
        chosen = self.browser.texts("[aria-label=Source] .chosen td")
        self.assertEqual((chosen[2], chosen[3].strip()), (str(finding["line"]), finding["source"]))
        self.assertTrue(self.browser.texts("[aria-label=Assembly] .marked"))
        annotated = self.whyslow("annotate", "--limit", "all", finding["function"], CAUSES, env={"COLUMNS": "300"}).stdout
        costly = [row for row in self.browser.table("Assembly") if row["Cost"] or row["Raw"] or row["Below"]]
        self.assertTrue(any(row["Cost"] != row["Raw"] for row in costly))
        for row in costly:
            printed = re.search(rf"^(.*) {row['Address']} ", annotated, re.M)[1]
            self.assertEqual(re.findall(r"\S+%", printed), [row[title] for title in ("Cost", "Raw", "Below") if row[title]])

    def test_a_script_is_shown_by_its_lines_and_the_gil_by_its_holders(self):
        profile, place = self.record(SYSTEM_PYTHON, *words_for("gil")), f"script.py:{script_line('hot')}"
        self.open_page(profile.capture)
        self.assertIn("# hot", self.rows("Script lines", "Line")[place]["Source"])
        self.tab("Threads")
        for row, holder in zip(self.browser.table("GIL holders"), profile.report["python"]["gil_holders"], strict=True):
            self.assert_shows(row["Others waited"], holder["others_waited_s"])
        self.browser.click("[aria-label='GIL holders'] a", place)
        self.assertEqual(self.browser.text(".chosen .token-comment"), "# hot")
        self.assertEqual(self.browser.table("Callers")[0]["Callers"], "hog")

    def test_source_is_shown_around_its_lines_unless_it_has_changed_or_is_left_out(self):
        source = self.folder / "a copy.c"
        original = "\ufeff" + (PROGRAMS / "watched.c").read_text().replace("\n", "\r\n")
        source.write_text(original)
        capture = self.record(compile_to("watched", source), "markup").capture
        neighbour, own = "void marked_up(void) __asm__", "WORK(0.1);"
        self.open_page(capture, state="view=source")
        self.assertIn(neighbour, self.browser.text("[aria-label=Source]"))

        page = self.open_page(capture, "--no-source", state="view=source")
        self.assertIn("made without source text", self.browser.text("main"))
        self.assertIn(str(line_of("watched.c", "</script><script>alert(2)</script><!-- <b id=\"injected\">")),
                      self.rows("Source", "Line"))
        self.assertEqual([word for word in (neighbour, own, "marked_up();", "imul") if word.encode() in data_in(page)], [])

        status = source.stat()
        for edited, times in (original.replace(neighbour, "edited"), None), ("edited\n" + original, (status.st_atime,) * 2):
            source.write_text(edited)
            os.utime(source, times)
            self.assertNotIn(b"edited", data_in(self.open_page(capture, state="view=source")))
            self.assertIn(own, self.browser.text("[aria-label=Source] .hot"))


class PageBadInput(PageCase):
    def test_markup_in_any_name_stays_text(self):
        source = self.folder / "<" / "script><i id=injected>.c"
        source.parent.mkdir()
        shutil.copy(PROGRAMS / "watched.c", source)
        binary = compile_to("<title><u id=injected>", source)
        self.open_page(self.record(binary, "markup", "</title><s id=injected>").capture)
        self.assertEqual(self.browser.evaluate("document.title"), "<title><u id=injected> · whyslow")
        self.assertIn("</title><s id=injected>", self.browser.text("h1"))
        for title, words in (("Overview", "</script><script>alert(2)"), ("Functions", "<title><u id=injected>"),
                             ("Stages", "</script><svg onload=alert(3)>\ufffd"), ("Threads", "<b>bold</b>"),
                             ("Source", "</script><script>alert(2)</script><!--"), ("Source", "</script><i id=injected>.c")):
            self.tab(title)
            self.assertIn(words, self.browser.text("main"))
            self.assertEqual(self.browser.texts("#injected, img, [onload], main script"), [])
        self.open_page(self.record(program("watched.c", "-g0"), "markup").capture)
        self.assertIn("</script><img src=x onerror=alert(1)>", self.browser.text(".finding .headline"))
        self.assertIn("</script><img src=x onerror=alert(1)>", self.every_tab()["Source"])

    def test_an_empty_profile_renders(self):
        self.open_page(self.record("true", options=["--paused"]).capture)
        self.assertIn("no samples", self.every_tab()["Flame graph"])

    def test_a_thousand_threads_render_and_the_last_can_be_chosen(self):
        self.open_page(self.record(program("watched.c"), "crowd").capture)
        self.assertIn("1,001 threads", self.browser.text(".facts"))
        self.assertIn("951 more", self.every_tab()["Threads"])
        self.browser.evaluate("document.querySelector('.lanes').scrollTop = 1e9")
        self.browser.settle()
        lanes = self.browser.box(".lanes")
        self.browser.click_at(30, lanes["bottom"] - 12)
        self.assertEqual(len(self.browser.table("Threads")), 1)
        self.assertNotEqual(self.state()["thread"], "0")

    def test_a_stack_10000_deep_renders_to_its_end(self):
        Path("deep.folded").write_text(";".join(["main", *["ping", "pong"] * 5000, "leaf"]) + " 7\n")
        self.open_page("deep.folded", state="view=flame")
        self.browser.press("2", "End", "Enter")
        self.assertEqual(self.browser.text(".flame-status").split()[0], "leaf")
        self.assertLess(len(self.browser.evaluate("location.hash")), 50)
        self.browser.click("button", "Bottom-up")
        self.browser.press("2", "End")
        self.assertEqual(self.browser.text(".flame-status").split()[0], "main")
        self.open_page(self.record(program("watched.c"), "deep", options=["-F", "200"]).capture)
        self.assertIn("by_night", self.every_tab()["Functions"])

    def test_an_import_says_what_it_does_not_know(self):
        Path("counts.folded").write_text("main;parse 300\nmain;parse;copy 100\n")
        self.open_page("counts.folded", "--unit", "bytes")
        self.assertIn("400 bytes", self.browser.text(".verdict"))
        self.assertEqual(self.browser.texts(".lanes, [aria-label=Measure], .ledger"), [])
        texts = self.every_tab()
        self.assertIn("no findings, waits or timeline", texts["Overview"])
        self.assertNotRegex(" ".join(texts.values()), r"\d m?s\b")
        self.tab("Functions")
        row = self.rows("Functions", "Function")["parse"]
        self.assertEqual((row["Self"], row["Total"]), ("300 75%", "400 100%"))

    def test_huge_counts_keep_their_size_and_spoil_no_others(self):
        Path("counts.folded").write_text("main;large 90000000000001\nmain;medium 10000000000001\nmain;small 3\n")
        self.open_page("counts.folded")
        self.tab("Functions")
        rows = self.rows("Functions", "Function")
        self.assertEqual([rows[name]["Self"] for name in ("large", "medium", "small")], ["90 T 90%", "10 T 10%", "3 <1%"])

    def test_a_damaged_capture_address_or_page_says_so(self):
        whole = CAUSES.read_bytes()
        Path("cut.whyslow").write_bytes(whole[:len(whole) * 2 // 3])
        page = self.open_page("cut.whyslow",
                              state="view=x&from=9e9&to=-4&thread=77&within=1e9&fn=99999&zoom=5e8.x&span=3_1&line=4")
        self.assertIn("cut short", self.browser.text(".banner"))
        self.every_tab()
        page.write_bytes(page.read_bytes()[:-300])
        self.visit(page.as_uri())
        self.assertIn("make it again", self.browser.text("[role=alert]"))
        self.browser.problems.clear()


class PageOfTrials(PageCase):
    def made_by(self, command, *words, **more):
        page = self.folder / "page.html"
        done = self.whyslow(command, "--html", page, *words, **more)
        self.visit(page.as_uri())
        return done.stdout

    def test_a_comparison_has_the_rows_of_the_text_and_colours_only_what_changed(self):
        versions = program("versions.c", "-fopenmp")
        text = self.made_by("compare", "--runs", 6, "--no-warm-up", "--fail-above", "10%", "--run", f"{versions} parts 0.02",
                            "--run", f"{versions} parts 0.12 '<b id=injected>'", status=1, env={"COLUMNS": "300"})
        lines = [" ".join(line.split()) for line in text.splitlines()]
        self.assertIn(self.browser.text(".verdict"), lines)
        self.assertEqual(("<b id=injected>" in self.browser.text("h1"), self.browser.texts("#injected")), (True, []))
        rows = self.browser.table("Intervals")
        self.assertLessEqual({"Wall time", "filter", "changing", "steady"}, {row["What"] for row in rows})
        for row in rows:
            self.assertIn(" ".join(" ".join(row[title] for title in (
                "What", "Before", "After", "Ratio", "95% interval", "Verdict")).split()), lines)
        line, bar = self.browser.box(".interval"), self.browser.box(".interval i")
        self.assertGreater(bar["left"], line["left"] + line["width"] / 2)
        self.every_tab()
        self.tab("Flame graph")
        for name, is_slower in ("changing", True), ("steady", False):
            self.visit((self.folder / "page.html").as_uri(), f"view=flame&search={name}")
            self.assertEqual(self.pixels(".flame canvas", "slower-3") > 2000, is_slower)
            self.assertEqual(self.pixels(".flame canvas", "flame-other") > 2000, not is_slower)

    def test_a_sweep_plots_each_stage_with_the_figures_of_its_json(self):
        result = json.loads(self.made_by("sweep", "--json", "--runs", 2, "--no-warm-up", "--threads", "2,1", "--",
                                         program("versions.c", "-fopenmp"), "scaling"))
        for setting, row in zip(result["settings"], self.browser.table("even"), strict=True):
            self.assertEqual(row["Threads"].split()[0], setting["value"])
            self.assert_shows(row["Time"], named(setting["stages"], "even")["wall_s"])
            self.assertAlmostEqual(float(row["Speed-up"]), named(setting["stages"], "even")["speedup"], delta=0.0051)
        self.assertGreater(self.pixels('canvas[aria-label^="Speed-up of even"]', "running"), 50)
        self.every_tab()
        self.made_by("sweep", "--runs", 1, "--env", "MODE=<i>,", "--", "true")
        self.assertEqual([row["Setting"].split()[0] for row in self.browser.table("The whole run")], ["<i>", "(empty)"])
        self.every_tab()

    def test_a_merged_capture_has_its_sums_its_ranks_and_each_rank_alone(self):
        self.whyslow("merge", recorded(self.executable, "staged.c", "pipeline"), CAUSES, "-o", "all.whyslow")
        profile = Profile(self, "all.whyslow")
        self.open_page("all.whyslow", state="view=functions")
        self.assert_shows(self.rows("Functions", "Function")["decode_kernel"]["Total"], profile.seconds("decode_kernel"))
        self.assertIn("--rank N", self.every_tab()["Source"])
        for row, rank in zip(self.browser.table("Ranks"), profile.report["ranks"], strict=True):
            self.assert_shows(row["CPU"], rank["cpu_s"])
        self.open_page("all.whyslow", "--rank", profile.report["ranks"][1]["rank"])
        self.assertIn("walks down columns", self.browser.text("main"))
        self.assertEqual(self.browser.texts("nav a"), TABS)


class PageCommand(Case):
    def test_bad_usage_is_explained_and_loses_no_file(self):
        shutil.copy(CAUSES, "profile.whyslow")
        shutil.copy(CAUSES, "other")
        Path("stacks").write_text("main 1\n")
        for words, message in [(["--html", "profile.whyslow"], "overwrite"), (["--html", "stacks", "stacks"], "overwrite"),
                               (["--html", "other"], "looks like a capture"), (["--html", "no/page.html"], "another FILE"),
                               (["--html", "/dev/full"], "No space left"), (["--html", "--no-source"], "needs the name"),
                               (["--html", "a.html", "--json"], "always complete"), (["--no-source"], "goes with --html"),
                               (["--html", "a.html", "--wall", "stacks"], "no waits"), (["--html", "a.html", "gone"], "gone")]:
            self.assertIn(message, self.whyslow("report", *words, status=2).stderr)
        for words in ["compare", "--run", "touch ran", "--run", "true"], ["sweep", "--threads", "1", "touch", "ran"]:
            self.assertIn("another FILE", self.whyslow(words[0], "--html", "no/page.html", *words[1:], status=2).stderr)
        self.assertEqual(sorted(os.listdir()), ["other", "profile.whyslow", "stacks"])
        self.assertEqual(Path("other").read_bytes(), CAUSES.read_bytes())
        page = self.whyslow("report", "--html", "-").stdout
        self.assertTrue(page.startswith("<!DOCTYPE html>"))
        self.assertTrue("Mike Bostock" in page and "Lea Verou" in page, "the libraries' licences")
