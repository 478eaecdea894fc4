"""--syscalls, --faults, --mappings, --kmem and --tasks, against known counts."""

import json
import os
import platform
import re
import signal
import subprocess
from pathlib import Path

import pytest
from stopping import stop
from support import BUILD, ROOT, WAYMARK, as_ordinary_user, ask, build, need, own_ticks, run, wait_until, waymark
from tracing import need_tracepoints, need_uprobes, with_uprobes

pytestmark = pytest.mark.both_sources


@pytest.fixture
def program():
    return build("events.c")


def event(name, *argv):
    (found,) = ask("report", "--event", name, *argv)["events"]
    return found


def by(key, name, *argv):
    return {row[key]: row for row in event(name, *argv)[f"by_{key}"]}


def under(function, name, key="activity"):
    """The count and amount of each activity or file, in a function and what that calls."""
    rows = event(name, "--sort", f"{key},symbol")["rows"]
    return {row[key]: (row["total_samples"], row["total_period"]) for row in rows if row["symbol"] == function}


@pytest.mark.parametrize("method", ["dwarf", "none"])
def test_calls_have_names_counts_errors_and_durations(program, method):
    need_tracepoints()
    waymark("record", "--syscalls", "--call-graph", method, program, "getppid", 200, "naps", 3, "files", 10)
    calls = by("activity", "syscalls")
    assert calls["getppid"]["samples"] == 200
    assert (calls["openat"]["errors"], calls["openat"]["chief_error"]) == (10, "ENOENT")
    assert calls["clock_nanosleep"]["samples"] == 3
    assert calls["clock_nanosleep"]["period"] >= 30_000_000
    assert calls["exit_group"]["samples"] == 1
    if method == "dwarf":
        assert under("ask_for_parent", "syscalls")["getppid"][0] == 200
        assert under("nap", "syscalls") == {"clock_nanosleep": (3, calls["clock_nanosleep"]["period"])}
    assert "10 ENOENT" in waymark("report").stdout


def test_a_diff_of_calls_is_in_time(program):
    need_tracepoints()
    for naps in (2, 4):
        waymark("record", "--syscalls", "-o", f"{naps}.data", program, "naps", naps)
    text = waymark("diff", "2.data", "4.data", "--event", "syscalls").stdout
    assert re.search(r"Before .*: [\d.]+ m?s of syscalls", text)


def test_time_and_bytes_by_file(program):
    need_uprobes()
    with_uprobes("record", "--syscalls", program, "files", 10)
    files = by("file", "syscalls")
    first, second, absent = files["first.txt"], files["second.txt"], files["absent.txt"]
    assert (first["written_bytes"], first["read_bytes"], first["samples"]) == (1000, 0, 13)
    assert (second["written_bytes"], second["read_bytes"]) == (7, 7)
    assert (absent["errors"], absent["open_ns"]) == (10, absent["period"])
    assert 0 < first["open_ns"] + first["write_ns"] < first["period"]
    assert "pread64(3, second.txt) = 7" in waymark("script").stdout


def test_a_name_follows_its_descriptor_and_no_other(program):
    need_uprobes()
    waymark("record", "--syscalls", program, "reuse", 1)
    files = by("file", "syscalls")
    assert (files["heap.txt"]["written_bytes"], files["heap.txt"]["read_bytes"]) == (1, 0)
    assert files["/dev/null"]["written_bytes"] == len("ready\n")


def test_attaching_names_open_files_and_keeps_an_unfinished_call(program):
    need_tracepoints()
    with subprocess.Popen(
        [program, "input", "9999"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as target:
        target.stdout.readline()
        with subprocess.Popen([WAYMARK, "record", "--syscalls", "-p", str(target.pid)]) as recorder:
            wait_until(Path("perf.data").exists)
            target.stdin.write(b"x")
            wait_until(lambda: "read(" in waymark("script").stdout or not target.stdin.write(b"x"))
            wait_until(lambda: Path(f"/proc/{target.pid}/stat").read_text().split()[2] == "S")
            recorder.terminate()
    assert by("file", "syscalls")["[pipe]"]["unfinished"] == 1
    assert "read" in under("await_input", "syscalls")


def test_a_flood_costs_stacks_before_counts(program):
    need_tracepoints()
    waymark("record", "--syscalls", program, "getppid", 30000)
    calls = event("syscalls")
    assert by("activity", "syscalls")["getppid"]["samples"] == 30000
    assert under("ask_for_parent", "syscalls")["getppid"][0] + calls["truncated_samples"] >= 30000


def test_an_ordinary_user_sees_faults(program):
    as_ordinary_user("record", "--faults", program, "faults", 1000)
    faults = event("faults")
    assert by("file", "faults")["[anonymous]"]["samples"] == pytest.approx(1000, abs=30)
    assert under("touch_pages", "faults", "file")["[anonymous]"][0] == 1000
    assert sum(row["samples"] for row in faults["by_activity"]) == faults["samples"]


def test_major_faults_name_their_file(program):
    waymark("record", "--faults", program, "cold", 100, "usage", 1)
    if int(Path("usage.txt").read_text().split()[0]) < 100:
        pytest.skip("needs a file system on a disk")
    assert under("read_cold_pages", "faults")["major fault"][0] == 100
    assert under("read_cold_pages", "faults", "file")[str(Path("cold.bin").resolve())][0] == 100


def test_mappings_have_sizes_files_and_stacks(program):
    need_tracepoints()
    waymark("record", "--mappings", program, "maps", 25)
    for name in ("mmap", "munmap"):
        assert under("map_and_unmap", name, "file") == {"[anonymous]": (25, 25 * 0x123000)}
    assert any("libc" in file for file in by("file", "mmap"))


def test_kmalloc_and_kfree_balance(program):
    need_tracepoints()
    waymark("record", "--kmem", program, "pipes", 50, "children", 1)
    assert not under("perf_event_mmap", "kmalloc")
    (taken, size) = under("alloc_pipe_info", "kmalloc")["kmalloc"]
    assert taken == 100
    assert size <= under("make_pipes", "kfree")["kfree"][1] <= under("make_pipes", "kmalloc")["kmalloc"][1]


def test_tasks_have_the_stacks_that_made_and_ended_them(program):
    need_tracepoints()
    waymark("record", "--tasks", program, "children", 4, "calls", 1)
    counts = {name: row["samples"] for name, row in by("activity", "tasks").items()}
    assert counts == {"fork": 5, "exec": 5, "exit": 6, "thread start": 1, "thread exit": 1}
    assert under("run_children", "tasks") == {"fork": (4, 4), "exec": (4, 4)}
    assert under("call_everywhere", "tasks") == {"fork": (1, 1), "thread start": (1, 1), "exit": (1, 1)}
    waymark("record", "--tasks", "sh", "-c", "exit 7", status=7)
    lines = waymark("script").stdout
    assert "exit of sh = 7" in lines
    assert [line.split()[0] for line in lines.splitlines() if " tasks: " in line] == ["sh", "sh"]


def test_an_ordinary_user_gets_tasks_without_stacks(program):
    assert "need root" in as_ordinary_user("record", "--tasks", program, "children", 3).stderr
    assert by("activity", "tasks")["fork"]["samples"] == 3


@pytest.mark.parametrize("option", ["--syscalls", "--mappings", "--kmem"])
def test_an_ordinary_user_is_told_what_needs_root(option):
    message = as_ordinary_user("record", option, "true", status=1).stderr
    assert option in message
    assert "sudo" in message


def test_explain_names_the_calls_and_faults_of_slow_spans():
    need_tracepoints()
    program = build("events.c", "-DSIGNPOSTS", f"-I{ROOT / 'include'}", BUILD / "libwaymark-signpost.a")
    waymark("record", "--syscalls", "--faults", program, "requests", 50)
    answer = ask("explain", "--slower-than", "10ms")
    found = {(row["activity"], row["file"]): row for row in answer["activity"]}
    # A busy machine may make a request slow that did nothing to deserve it.
    share = 5 / answer["slow"]["count"]
    assert found["clock_nanosleep", None]["slow_count"] == pytest.approx(share, rel=0.01)
    assert found["clock_nanosleep", None]["extra_ns"] >= 0.99 * share * 10_000_000
    assert found["minor fault", "[anonymous]"]["slow_count"] >= 0.99 * share * 20
    assert found["minor fault", "[anonymous]"]["extra_ns"] is None
    assert found["getppid", None]["slow_count"] == pytest.approx(found["getppid", None]["typical_count"])
    assert "clock_nanosleep" in waymark("explain", "--slower-than", "10ms").stdout.split("asked of the kernel")[1]


def test_perf_reads_activity(program):
    need("perf")
    need_tracepoints()
    waymark("record", "--syscalls", "--faults", "--mappings", "--kmem", "--tasks", program, "children", 2)
    theirs = run("perf", "script", "-F", "event").stdout.split()
    for ours in ask("report")["events"]:
        assert theirs.count(f"{ours['name']}:") == ours["samples"] + own_ticks() * (ours["name"] == "cpu-clock")


def test_timelines_show_calls_as_spans_and_tasks_as_marks(program):
    need_uprobes()
    waymark("record", "--syscalls", "--tasks", program, "files", 4, "children", 2)
    events = json.loads(waymark("export", "--format", "chrome").stdout)["traceEvents"]
    writes = [each["args"] for each in events if each["name"] == "write()"]
    assert writes == [{"arg": 100, "file": "first.txt"}] * 4 + [{"arg": 7, "file": "second.txt"}]
    assert [each["name"] for each in events].count("fork") == 2


def test_calls_that_a_stopped_recorder_misses_are_counted_as_lost(program):
    need_tracepoints()
    need("taskset")
    one_ring = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    argv = [WAYMARK, "record", "--syscalls", "--call-graph", "none", *one_ring, program]
    argv += ["input", "1", "getppid", "120000", "input", "1", "naps", "1"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as recorder:
        recorder.stdout.readline()
        stop(recorder)
        recorder.stdin.write(b"x")
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: "getppid" in waymark("report", status=None).stdout)
        recorder.stdin.close()
        recorder.wait()
    calls, lost = by("activity", "syscalls"), ask("info")["lost"]
    assert 0 < calls["getppid"]["samples"] < 120000 <= calls["getppid"]["samples"] + (lost + 1) // 2
    assert calls["clock_nanosleep"]["samples"] == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs frames of 8 bytes")
def test_an_act_that_is_too_long_for_a_record_costs_no_others(program):
    need_tracepoints()
    waymark("record", "--syscalls", "--call-graph", "dwarf,65528", program, "deep", 9000)
    assert ask("info")["lost"] == 1
    assert by("file", "syscalls")["/dev/zero"]["samples"] == 2
