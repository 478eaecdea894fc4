"""Values of options, as people type and paste them."""

from pathlib import Path

import pytest
from scene import PID, Scene
from support import ask, stack_weights, waymark


def test_a_space_may_follow_the_comma_in_a_list_of_names():
    Path("stacks").write_text("one;main 1\ntwo;main 2\nthree;main 4\n")
    assert stack_weights("--comm", "one, two", "stacks") == {"one;main": 1, "two;main": 2}


@pytest.mark.parametrize("typed", [2**64 - 2, -2, "0xfffffffffffffffe"])
def test_an_id_may_be_written_as_the_viewer_shows_it(typed):
    scene = Scene()
    scene.thread(PID, "server")
    scene.span("request", 0, scene.run(0, PID, "main", 1000), PID, 2**64 - 2)
    assert ask("explain", *scene.save(), "--id", typed)["id"] == 2**64 - 2


@pytest.mark.parametrize("typed", ["", "0x", "12x", 2**64])
def test_an_id_that_is_no_number_is_refused(typed):
    assert "not a whole number" in waymark("explain", "--id", typed, status=2).stderr
