"""Stacks, signposts, waits and events on arm64 and Linux 6.1, in programs whose truth is known."""

import re

import pytest

MAIN = r"^_start;[^;]+;[^;]+;main"


def user_stacks(guest, flags=""):
    lines = guest.run(f"waymark export --format folded --no-inline {flags}").stdout.splitlines()
    stacks = (line.rsplit(" ", 1)[0].split(";")[1:] for line in lines)
    return {";".join(frame for frame in stack if not frame.endswith("_[k]")) for stack in stacks}


def totals(guest, flags):
    """Each function's samples and period, with its callees."""
    rows = guest.ask(f"report --sort symbol {flags}")["events"][0]["rows"]
    return {row["symbol"]: (row["total_samples"], row["total_period"]) for row in rows}


@pytest.mark.parametrize(
    ("method", "kind", "pattern"),
    [
        ("dwarf", "ends_in_a_call", MAIN + ";ends_in_a_call;gives_up;leaf$"),
        ("fp", "ends_in_a_call", ";main;ends_in_a_call;gives_up;leaf$"),
        ("dwarf", "signalled", MAIN + ";signalled;.*;on_signal;leaf$"),
        ("dwarf", "in_a_fiber", r"^(?!\[truncated\])[^;]+;fiber;leaf$"),
    ],
)
def test_stacks_with_signed_return_addresses(guest, method, kind, pattern):
    program = "stacks_fp" if method == "fp" else "stacks"
    guest.run(f"waymark record -F 200 --call-graph {method} -- {program} {kind}", user="nobody")
    stacks = {stack for stack in user_stacks(guest) if stack.endswith("leaf")}
    assert stacks and [stack for stack in stacks if not re.search(pattern, stack)] == []


def test_a_frame_whose_size_depends_on_the_vector_length(guest):
    guest.run("waymark record -F 200 -- vectors", user="nobody")
    stacks = {stack for stack in user_stacks(guest) if stack.endswith("leaf")}
    assert stacks and all(re.search(MAIN + ";keeps_a_vector;leaf$", stack) for stack in stacks), stacks


@pytest.mark.parametrize("user", [None, "nobody"])
def test_signposts_and_waits_explain_a_slow_request(guest, user):
    waited = int(guest.run("waymark record -- waits lock", user=user).stdout)
    spans = guest.ask("spans")
    assert ([span["count"] for span in spans["spans"]], spans["dropped"]) == ([200], 0)
    found = guest.ask("explain --slower-than 20ms")
    cause = found["causes"][0]
    assert (cause["kind"], cause["frame"], cause["stack"][0]) == ("blocked", "take_lock", "_start")
    assert cause["slow_ns"] * found["slow"]["count"] == pytest.approx(waited, rel=0.05)
    assert user or "hold_lock" in cause["waker"]["stack"]


def test_system_calls_have_this_architectures_names(guest):
    guest.run("waymark record --syscalls -- events getppid 50 files 10")
    event = guest.ask("report --event syscalls")["events"][0]
    calls = {row["activity"]: row for row in event["by_activity"]}
    files = {row["file"]: row for row in event["by_file"]}
    assert calls["getppid"]["samples"] == 50
    assert (files["first.txt"]["written_bytes"], files["absent.txt"]["errors"]) == (1000, 10)
    assert totals(guest, "--event syscalls")["ask_for_parent"][0] == 50


def test_faults_and_uprobes_are_counted(guest):
    guest.run("waymark record -e page-faults -c 1 -- events faults 100")
    assert totals(guest, "")["touch_pages"][0] == pytest.approx(100, abs=3)
    guest.run("waymark record -e uprobe:/tests/events:probed -- events calls 20")
    assert totals(guest, "")["probed"][0] == 3 * 20  # in a process, its thread and its child


def test_the_heap(guest):
    guest.run("waymark record --heap=exact -- heap family", user="nobody")
    assert totals(guest, "--measure allocated")["grow"] == (3, 203010)


def test_a_program_records_itself(guest):
    guest.run("capture_api self 0", user="nobody")
    assert {"old_thread", "new_thread", "child"} <= {stack.rpartition(";")[2] for stack in user_stacks(guest)}
