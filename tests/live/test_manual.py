"""The manual shows only commands and options that exist, and its links and paths lead somewhere."""

import re

from harness import TESTS, Case

PROJECT = TESTS.parent
PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


class Manual(Case):
    def test_each_option_is_one_of_its_command(self):
        commands = {word for page in PAGES for word in re.findall(r"whyslow ([a-z]+)\b", page.read_text())}
        commands &= set(re.findall(r"^ +(?:whyslow )?([a-z]+) ", self.whyslow("--help").stdout, re.M))
        helps = {command: self.whyslow(command, "--help").stdout for command in commands}
        checked = 0
        for page in PAGES:
            for words in re.findall(r"(?:^|[`$|;] ?|\d )whyslow ((?:(?! -- | # )[^`;|>\n])*)", page.read_text(), re.M):
                text = helps.get(words.split(" ")[0], helps["record"] if words.startswith("-") else "")
                for option in re.findall(r"(?<!\S)--?[a-zA-Z][a-z-]*", re.sub("'.*?'", "", words)) if text else []:
                    checked += 1
                    self.assertRegex(text + " --help", rf"\W{option}(?![\w-])", f"{page.name}: {words}")
        self.assertGreater(checked, 60)

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", re.sub("(?s)```.*?```", "", page.read_text())):
                target = page.parent / path if path else page
                self.assertTrue(target.exists() and (not anchor or anchor in anchors_of(target)), (page.name, path, anchor))

    def test_the_files_that_contributors_are_sent_to(self):
        files = [str(path) for top in ("src", "include", "tests", "cmake") for path in (PROJECT / top).rglob("*")]
        for page in "docs/architecture.md", "CONTRIBUTING.md":
            for path in re.findall(r"`([\w/]+\.(?:c|h|js|py|cmake))`", (PROJECT / page).read_text()):
                self.assertTrue(any(file.endswith("/" + path) for file in files), path)
