"""Where stat's results go, and which rows they have."""

import json
from pathlib import Path

from support import waymark


def test_a_file_of_intervals_can_be_read_while_it_grows():
    Path("log").write_text("old\n")
    script = "until grep -q task-clock log; do kill -0 $PPID || exit; sleep 0.01; done"
    waymark("stat", "-x,", "-I", 10, "--summary", "-e", "task-clock", "-o", "log", "sh", "-c", script, timeout=60)
    lines = Path("log").read_text().splitlines()
    assert "old" not in lines and len(lines) > 2 and "summary" in lines[-1]


def test_a_time_that_is_asked_for_alone_is_the_only_row():
    (line,) = waymark("stat", "-x,", "-e", "duration_time", "true").stderr.splitlines()
    assert line.split(",")[1:3] == ["ns", "duration_time"]


def test_a_count_of_intervals_does_not_lift_a_timeout():
    waymark("stat", "-I", "1h", "--interval-count", 2, "--timeout", 10, "sleep", 100, timeout=60)


def test_an_extension_names_the_format_in_either_case():
    waymark("stat", "-o", "COUNTS.JSON", "true")
    assert json.loads(Path("COUNTS.JSON").read_text())["targets"]
