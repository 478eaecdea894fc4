"""record -e, against a program that does things a known number of times."""

import os
import platform
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import WAYMARK, as_ordinary_user, ask, build, need, need_root, run, wait_until, waymark
from tracing import address_of, need_tracepoints, need_uprobes, with_uprobes

pytestmark = pytest.mark.both_sources

GETPPID = "syscalls:sys_enter_getppid"


@pytest.fixture
def program():
    return build("events.c", "-no-pie")


def under(function, *argv):
    """For each event, its samples and their weight in a function and what that calls."""
    events = ask("report", "--sort", "symbol", *argv)["events"]
    return {
        event["name"]: (row["total_samples"], row["total_period"])
        for event in events
        for row in event["rows"]
        if row["symbol"] == function
    }


def test_each_hit_of_a_tracepoint_has_its_stack_and_fields(program):
    need_tracepoints()
    waymark("record", "-e", f"{GETPPID},sched:sched_process_exec", program, "getppid", 100, "children", 2)
    assert under("ask_for_parent") == {GETPPID: (100, 100)}
    assert waymark("script").stdout.count("filename=/proc/self/exe") == 2


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_perf_reads_tracepoints(program, output):
    need("perf")
    need_tracepoints()
    events = f"{GETPPID},syscalls:sys_enter_mmap,sched:sched_process_exec"
    record = f"{WAYMARK} record -o {output} -e {events} {program} getppid 20 children 2"
    text = run("sh", "-c", f"{record} {'|' if output == '-' else '&&'} perf script -i {output}").stdout
    assert (text.count(GETPPID), text.count("filename=/proc/self/exe")) == (20, 2)


def test_a_killed_recorder_leaves_its_tracepoints_readable(program):
    need_tracepoints()
    argv = [WAYMARK, "record", "-e", "sched:sched_process_exec", program, "input", "1"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        wait_until(lambda: "filename=" in waymark("script", status=None).stdout)
        recorder.send_signal(signal.SIGKILL)
    assert f"sched:sched_process_exec: filename={program}" in waymark("script").stdout


def test_terms_set_an_events_own_rate_and_stack(program):
    need_tracepoints()
    events = f"page-faults/period=10/,{GETPPID}/call-graph=no/"
    waymark("record", "-e", events, "--no-waits", "--inherit-threads", program, "faults", 1000, "getppid", 5)
    samples, weight = under("touch_pages")["page-faults/period=10/"]
    assert (samples, weight) == (pytest.approx(100, abs=3), 10 * samples)
    assert GETPPID not in under("ask_for_parent")
    assert under("syscall")[GETPPID] == (5, 5)


def test_a_group_is_read_in_its_leaders_samples(program):
    need_tracepoints()
    group = f"{{{GETPPID},page-faults}}:S"
    # Each CPU has counts of its own, which only a sample there reads.
    pinned = "taskset", "-c", min(os.sched_getaffinity(0)), WAYMARK
    run(*pinned, "record", "--no-inherit", "-e", group, program, "getppid", 1, "faults", 700, "getppid", 1)
    faults = re.findall(r"(\d+) +page-faults:", waymark("script").stdout)
    assert under("ask_for_parent")[GETPPID] == (2, 2)
    assert int(faults[-1]) == pytest.approx(700, abs=5)
    need("perf")
    assert re.findall(r"(\d+) +page-faults:", run("perf", "script", "-F", "period,event").stdout) == faults


def test_a_group_is_read_in_each_thread(program):
    group = f"{{mem:{address_of(program, 'watched'):#x}:w,page-faults}}:uS"
    done = waymark("record", "-e", group, program, "calls", 30, status=None)
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (6, 12) and done.returncode:
        assert "--no-inherit" in done.stderr
        pytest.skip("needs Linux 6.12")
    writes = ask("report", "--sort", "tid")["events"][0]
    assert [row["period"] for row in writes["rows"]] == [30, 30, 30]


def test_members_of_a_plain_group_sample_too(program):
    # Whole stack copies would overflow an ordinary user's rings.
    flags = "-c", 1, "--call-graph", "dwarf,2048"
    waymark("record", *flags, "-e", "{minor-faults,page-faults}:u", program, "faults", 40)
    assert [samples for samples, _ in under("touch_pages").values()] == pytest.approx([40, 40], abs=3)


def test_an_ordinary_user_watches_a_variable(program):
    address = address_of(program, "watched")
    as_ordinary_user("record", "-e", f"mem:{address:#x}/8:w", "--call-graph", "dwarf,8192", program, "calls", 25)
    assert list(under("call_probed").values()) == [(75, 75)]
    assert waymark("script", "-F", "addr").stdout.split() == [f"{address:x}"] * 75


def test_uprobes_give_arguments_results_and_callers(program):
    need_uprobes()
    entry, leaving = f"uprobe:{program}:probed", f"uretprobe:{program}:probed"
    with_uprobes("record", "-e", f"{entry},{leaving}", program, "calls", 20)
    assert under("call_probed") == {entry: (60, 60), leaving: (60, 60)}
    assert under("main")[entry] == (40, 40)
    text = waymark("script").stdout
    assert (text.count("arg1=0x13 "), text.count("ret=0x26")) == (3, 3)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ("context-switches", "in the kernel"),
        ("sched:sched_switch", "sudo"),
        ("uprobe:libc.so.6:malloc", "only root"),
        ("mem:0x1001/8:w", "multiple of its length"),
    ],
)
def test_an_ordinary_user_is_given_reasons(event, reason):
    assert reason in as_ordinary_user("record", "-e", event, "true", status=1).stderr
    assert not Path("perf.data").exists()


@pytest.mark.parametrize("event", ["sched:sched_switch:u", f"{GETPPID}:k"])
def test_modifiers_that_silence_an_event_are_refused(event):
    need_root()
    need_tracepoints()
    assert "never fire" in waymark("record", "-e", event, "true", status=1).stderr


def test_a_filter_chooses_among_a_tracepoints_hits(program):
    need_tracepoints()
    argv = ("record", "-e", "syscalls:sys_enter_write", "--filter")
    waymark(*argv, "count == 100", program, "files", 6)
    assert list(under("use_files").values()) == [(6, 6)]
    assert "refuses the filter" in waymark(*argv, "colour == 1", "true", status=1).stderr
    waymark("record", "--filter", "count == 1", "true", status=2)
