"""report --tui, as someone at a terminal sees it."""

import re
from pathlib import Path

import pytest
from support import build, need, waymark
from terminal import FIRST_ROW, Terminal


@pytest.fixture
def terminal():
    need("tmux")
    yield Terminal()
    Terminal().close()


def table(terminal):
    return {name: (own, total) for own, total, name in re.findall(r"(\S+) +(\S+%) +\S+ +(\S+)\n", terminal.text())}


def test_callers_callees_and_search(terminal):
    Path("stacks").write_text("app;main;load;parse 50\napp;main;parse 20\napp;main;load 25\napp;main;e\x1b[2J 5\n")
    terminal.start("report", "--tui", "-", redirect="< stacks")
    terminal.expect(FIRST_ROW + r"\S+ +parse\n(.*\n)*.*q quit")
    assert table(terminal)["e\\x1b[2J"] == ("5.00%", "5.00%")
    terminal.press("Enter", r"Callers of parse \(70.00%\)(.*\n)*.*Esc back")
    assert table(terminal) == {"load": ("50.00%", "50.00%"), "main": ("20.00%", "20.00%")}
    terminal.press("c", r"Callees of load \(75.00%\)(.*\n)*Enter callees")
    assert table(terminal) == {"parse": ("50.00%", "50.00%"), "(self)": ("25.00%", "25.00%")}
    terminal.press("Left", "Callers of parse")
    terminal.press("Left", "Functions by self time")
    terminal.press("/MAq", "Search: MAq_")
    terminal.press("BSpace", "Search: MA_")
    terminal.press("Enter", "Esc back")
    assert table(terminal) == {"main": ("-", "100.00%")}
    terminal.press("q", "^status 0\nrestored\n")


def test_a_function_is_annotated(terminal):
    waymark("record", "--", build("shares.c"))
    terminal.start("report", "--tui")
    terminal.expect(FIRST_ROW + "shares +inlined\n")
    terminal.press("a", r"(?s)^inlined in .*BURN\(1\);.*Lines 1-")
    terminal.press("Left", "Functions by self time")


def test_what_cannot_be_browsed():
    Path("stacks").write_text("app;main 1\n")
    assert "no terminal" in waymark("report", "--tui", "stacks", status=1, start_new_session=True).stderr
    assert "nothing to browse" in waymark("report", "--tui", "--comm", "other", "stacks", status=1).stderr
    assert "--sort" in waymark("report", "--tui", "--sort", "srcline", "stacks", status=2).stderr
