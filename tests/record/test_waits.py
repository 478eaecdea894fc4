"""Waits and attaching, from a real program to the answer."""

import os
import re
import resource
import shutil
import signal
from pathlib import Path

import pytest
from service import record_waits_as_user, started
from support import (
    BUILD,
    NOBODY,
    ROOT,
    WAYMARK,
    as_ordinary_user,
    ask,
    build,
    need,
    need_root,
    need_to_run,
    run,
    wait_until,
    waymark,
)

pytestmark = pytest.mark.both_sources

LIBRARY = f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a"
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build("waits.c", *LIBRARY, output=tmp_path_factory.mktemp("waits") / "waits")


@pytest.fixture
def program(built):
    """A copy that any user may run."""
    return Path(shutil.copy(built, ".")).resolve()


def lock_waits(done):
    """The causes under take_lock, once they have been checked against what the program measured."""
    found = ask("explain", "--slower-than", "20ms")
    causes = [cause for cause in found["causes"] if "take_lock" in cause["stack"]]
    assert sum(c["slow_ns"] for c in causes) * found["slow"]["count"] == pytest.approx(int(done.stdout), rel=0.2)
    # How long a woken thread waits for a CPU is up to the machine.
    causes = [cause for cause in causes if cause["kind"] != "runnable"]
    assert causes[0] == next(cause for cause in found["causes"] if cause["kind"] != "runnable")
    assert (causes[0]["kind"], causes[0]["stack"][0]) == ("blocked", "_start")
    assert causes[0]["frame"] == "take_lock"
    return causes


@pytest.mark.parametrize("container", [(), ("unshare", "--pid", "--fork", "--mount-proc")])
def test_root_sees_a_waits_stack_and_who_ended_it(program, container):
    need_root()
    need_to_run(*container, "true")
    done = run(*container, WAYMARK, "record", "--", program, "lock")
    if "no wakers" in done.stderr:
        pytest.skip("needs tracefs")
    waker = lock_waits(done)[0]["waker"]
    assert waker["comm"] == "holder" and "hold_lock" in waker["stack"]


@pytest.mark.parametrize("flags", [(), ("-fno-omit-frame-pointer",), ("-O0", "-fno-omit-frame-pointer")])
def test_an_ordinary_user_sees_the_stacks_of_long_waits(flags):
    done = record_waits_as_user(build("waits.c", *LIBRARY, *flags), "lock")
    cause = lock_waits(done)[0]
    assert cause["waker"]["comm"] == "holder"
    assert " main contend handle take_lock " in " ".join(cause["stack"])


def test_waits_can_be_left_out(program):
    waymark("record", "--no-waits", "--", program, "lock")
    assert "SWITCH" not in ask("info")["records"]
    assert "waits were not recorded" in waymark("explain").stdout


def test_perf_reads_past_waits_and_wakers(program):
    need("perf")
    waymark("record", "--", program, "lock")
    assert "out of order" not in run("perf", "script", "--no-inline").stderr
    waymark("export", "--format", "perf", "-o", "plain.data")
    done = run("perf", "script", "--show-switch-events", "--no-inline", "-i", "plain.data")
    assert done.stdout.count("PERF_RECORD_SWITCH") == ask("info")["records"]["SWITCH"] > 8
    assert "out of order" not in done.stderr


def spans_so_far():
    return waymark("spans", status=None).stdout


@pytest.mark.parametrize("who", ["its user", "its user without ptrace", "root"])
def test_attaching_turns_signposts_on_and_off_again(program, who, monkeypatch):
    if "ptrace" in who:
        monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # LeakSanitizer works by ptrace
    if who == "root":
        need_root()
    else:
        as_ordinary_user("--version")
    recorder = [program, "without-ptrace"] * ("ptrace" in who) + [Path(shutil.copy(WAYMARK, "recorder")).resolve()]
    with started(program, "serve", **UNPRIVILEGED) as target:
        assert target.stdout.readline() == "off\n"
        for _ in range(2):
            Path("perf.data").unlink(missing_ok=True)
            with started(
                *recorder, "record", "-p", str(target.pid), **({} if who == "root" else UNPRIVILEGED)
            ) as record:
                # So many that the waits which a late recorder misses are few among them.
                wait_until(lambda: "took" in spans_so_far() and ask("spans")["spans"][0]["count"] >= 40)
                record.send_signal(signal.SIGINT)
                assert record.wait(60) == 0
            assert (target.stdout.readline(), target.stdout.readline()) == ("on\n", "off\n")
        assert Path(f"/proc/{target.pid}/limits").read_text() == Path("/proc/self/limits").read_text()
        target.stdin.close()
        assert target.wait(60) == 0, "the target was stopped"
    cause = ask("explain", "--slower-than", "1ns")["causes"][0]
    assert ("stack unknown" if "ptrace" in who else "epoll_wait") in " ".join(cause["stack"])


@pytest.mark.perf_source
def test_threads_born_while_attaching_cost_detail_when_descriptors_run_out(program):
    need_root()
    with started(program, "multiply") as target:
        assert target.stdout.readline() == "ready\n"
        # All four events of each thread fit for a moment; samples and switches fit to the end.
        limit = (len(os.listdir(f"/proc/{target.pid}/task")) + 80) * os.cpu_count() * 4 + 256
        if limit > resource.getrlimit(resource.RLIMIT_NOFILE)[1]:
            pytest.skip(f"needs {limit} descriptors")
        with started("prlimit", f"--nofile={limit}", WAYMARK, "record", "-p", target.pid) as record:
            wait_until(lambda: record.poll() is not None or "alive" in spans_so_far(), "a mark")
            record.send_signal(signal.SIGINT)
            errors = record.communicate(timeout=120)[1]
            assert record.returncode == 0, errors
    assert "alive" in spans_so_far()


def test_attaching_catches_a_crowd_of_threads_and_those_being_born(program):
    with started(program, "multiply") as target:
        assert target.stdout.readline() == "ready\n"
        with started(WAYMARK, "record", "-p", str(target.pid)) as record:
            # A thread that is born as the events come on is caught within half a second.
            wait_until(lambda: "alive" in spans_so_far() and ask("spans")["marks"][0]["count"] > 500)
            threads = int(target.communicate(timeout=60)[0])
            assert record.wait(60) == 0
    assert threads > 2000
    assert ask("spans")["spans"][0]["count"] == threads
    napped = ask("report", "--measure", "off-cpu", "--span", "nap", "--sort", "tid")["events"][0]["rows"]
    assert len(napped) == threads


def test_a_crowd_that_was_blocked_before_counts_without_waiting_for_its_stacks(program):
    with started(program, "multiply") as target:
        assert target.stdout.readline() == "ready\n"
        waymark("record", "-p", target.pid, "--duration", "1500ms")
    rows = ask("report", "--measure", "off-cpu", "--sort", "tid")["events"][0]["rows"]
    assert len(rows) >= 2000
    stacks = waymark("export", "--format", "folded", "--measure", "off-cpu").stdout
    assert "nap_when_wanted" in stacks and "[truncated];[unknown]" not in stacks


def test_a_thread_that_only_polls_is_never_seen_blocked(program):
    with started(program, "poll") as target:
        assert target.stdout.readline() == "ready\n"
        for _ in range(5):
            waymark("record", "-p", target.pid, "--duration", "20ms")
            assert "is blocked" not in waymark("script", "--show-switch-events").stdout


def test_a_delay_is_no_part_of_the_recording():
    script = "script", "--show-switch-events", "--ns"
    with started(WAYMARK, "record", "--delay", "100ms", "--", "cat") as recorder:
        wait_until(lambda: "recording switches=1" in waymark(*script, status=None).stdout, "the delay")
        recorder.communicate(timeout=60)
    notes = waymark(*script).stdout
    off, on = (int("".join(re.search(rf"(\d+)\.(\d+): \S+ recording switches={n}", notes).groups())) for n in (0, 1))
    assert off < ask("info")["start_ns"] <= on


def test_idle_time_at_either_end_is_part_of_the_recording():
    waymark("record", "--", "sleep", "0.4")

    def slept(*chosen):
        return ask("report", "--measure", "wall", *chosen)["events"][0]["period"]

    info = ask("info")
    length = info["end_ns"] - info["start_ns"]
    assert 4e8 <= slept() == slept("--time", "0%-100%") <= length + 3e6  # a sample stands for a whole period
    assert slept("--time", "0%-50%") + slept("--time", "50%-100%") == pytest.approx(slept(), abs=2e6)
    assert slept("--time", f"0s,{length // 2}ns") == pytest.approx(slept("--time", "0%-50%"), abs=2e6)
    assert slept("--time", "50%-100%") >= 4e8 - length / 2
