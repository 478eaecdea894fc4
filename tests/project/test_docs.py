"""The manual's links lead somewhere, and its commands have the flags that it gives them."""

import re

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@EACH_PAGE
def test_links_and_anchors(page):
    for target, anchor in links(page):
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{target}#{anchor}"
    for path in re.findall(r"`((?:src|tests|scripts|viewer|cmake|examples)/[a-z0-9_/.-]*)`", page.read_text()):
        assert (ROOT / path).exists()


def test_every_page_has_a_link_to_it():
    assert set(PAGES[1:]) <= {target for page in PAGES for target, _ in links(page) if target != page}


@EACH_PAGE
def test_flags(page):
    known = {tuple(line.split()[:2]) for line in (ROOT / "tests" / "flags.txt").read_text().splitlines()}
    for command, words in re.findall(r"\bwaymark (\w+)( [^|#&;`\n]*)", page.read_text()):
        flags = re.findall(r" (--[a-z][\w-]*|-[a-zA-Z])", words.split(" -- ")[0]) if (command,) in known else []
        assert [flag for flag in flags if flag != "--help" and (command, flag) not in known] == [], command + words
