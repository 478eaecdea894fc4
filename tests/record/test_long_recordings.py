"""The flight recorder, overwritten rings, and output that is split into files."""

import contextlib
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from installed import SANITIZERS
from service import build_service, check_perf_reads, counting, milliseconds, recorded, running, steps, wait_for_file
from support import WAYMARK, ask, build, need_root, wait_until, waymark

pytestmark = [pytest.mark.threads, pytest.mark.both_sources]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_service(tmp_path_factory.mktemp("service"), "-fno-omit-frame-pointer")


def files():
    return sorted(path.name for path in Path().glob("perf.data*"))


def ask_for_file(service, name):
    service.process.send_signal(signal.SIGUSR2)
    wait_for_file(name)


def let_pass(seconds):
    """For where the age of what came before is the point. Longer does no harm."""
    time.sleep(seconds)


def test_a_snapshot_holds_the_last_stretch_and_all_that_it_needs(program):
    copy = shutil.copy(program, "./service")
    with recorded(copy, *counting(), "--flight", "1500ms", "--trigger", "request >= 40ms") as service:
        service.do("first 50", "request 0")
        os.unlink(copy)
        let_pass(2.2)
        service.do("helper 50", "request 50")
        wait_for_file("perf.data.1")
        assert "wrote perf.data.1: request >= 40ms" in service.end()
    assert files() == ["perf.data.1", "perf.data.2"]
    found = steps("perf.data.1")
    assert found["in_helper"] == 50 and found["old helper"] and not found["first"]
    assert [(span["name"], span["count"]) for span in ask("spans", "perf.data.1")["spans"]] == [("request", 1)]
    assert "stall" in ask("explain", "perf.data.1", "--span", "request", "--slower-than", "40ms")["causes"][0]["stack"]
    assert ask("info", "perf.data.1")["complete"] and Path("perf.data.1").stat().st_mode & 0o077 == 0


def all_are_asleep(pid):
    return all("\nState:\tS" in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))


def long_file_since(start_ns):
    """A recorder that was held up may make one file long and the next one short."""
    for name in files():
        info = {} if name.endswith(".part") else ask("info", name)
        if info and start_ns < info["start_ns"] < info["end_ns"] - 350e6:
            return name
    return None


@pytest.mark.parametrize("flags", [("--flight", "400ms"), ("--switch-output=400ms",)], ids=["flight", "split"])
def test_a_file_shows_where_threads_slept_right_through_it(program, flags):
    with recorded(program, *flags) as service:
        wait_until(lambda: all_are_asleep(service.pid), "the threads to sleep")
        asleep = time.monotonic_ns()
        if "--flight" in flags:
            let_pass(1.3)
            ask_for_file(service, "perf.data.1")
        wait_until(lambda: long_file_since(asleep), "a file that began during the sleep")
        service.end()
    recording = long_file_since(asleep)
    lines = waymark("export", "--format", "folded", "--measure", "off-cpu", recording).stdout.splitlines()
    waits = [int(line.split()[-1]) for line in lines if line.startswith("old helper;") and ";helper_main;" in line]
    assert sum(waits) >= 300e6


def test_readers_point_to_a_snapshot_that_is_newer_than_the_default_file():
    waymark("record", "--flight", "1s", "--", "true")
    assert "the latest recording here is perf.data.1" in waymark("report", status=1).stderr
    waymark("record", "--", "true")
    assert "latest" not in waymark("report").stderr
    os.utime("perf.data", (0, 0))
    assert "the latest recording here is perf.data.1" in waymark("report").stderr
    assert "latest" not in waymark("report", "perf.data").stderr


@pytest.mark.perf_source
def test_a_snapshot_knows_that_wakers_were_left_out_before_it_began(program):
    need_root()
    for number in range(1, 5):
        with recorded(program, "--flight", "200ms") as service:
            service.do("volley 700")
            print("request 20", file=service.process.stdin)  # It arrives together with the end of the input.
            summary = service.end()
        if "no wakers" in summary or "switched so often" not in summary:
            pytest.skip("needs tracefs, and a CPU to switch on")
        snapshot = f"perf.data.{number}"
        # A stall before the end pushes the request out of the window.
        if any(span["count"] for span in ask("spans", snapshot)["spans"]):
            break
    said = waymark("explain", snapshot).stdout
    assert re.search("the recorder left out (wakers|waits)", said) and "Record as root" not in said


def test_a_file_that_is_mapped_again_much_later_has_its_names(program):
    copy = shutil.copy(program, "./service")
    script = "echo first 30 | ./service; sleep 2; echo second 30 | ./service"
    done = waymark("record", "--flight", "800ms", "--trigger", "absent", "--", "sh", "-c", script)
    assert "no signpost named 'absent'" in done.stderr
    os.unlink(copy)
    found = milliseconds("perf.data.1")
    assert found["second"] and not found["first"]


def test_marks_trigger_at_a_limited_rate_and_the_oldest_files_go(program):
    Path("perf.data.7").write_text("from an earlier run")
    with recorded(program, "--flight", "1s", "--trigger", "alarm", "--switch-max-files", 2) as service:
        start = time.monotonic()
        wait_until(lambda: service.do("mark 0") or Path("perf.data.9").exists())
        assert time.monotonic() - start > 1
        service.end()
    assert len(files()) == 3 and "perf.data.7" in files() and "perf.data.8" not in files()


def test_a_crash_leaves_a_snapshot(program):
    with recorded(program, *counting(), "--flight", "30s") as service:
        service.do("first 50")
        print("crash 0", file=service.process.stdin)
        service.end(128 + signal.SIGABRT)
    assert files() == ["perf.data.1"] and steps("perf.data.1")["first"] == 50
    check_perf_reads("perf.data.1", "first")


def test_a_late_recorder_keeps_the_targets_last_moments_and_no_more(program):
    with recorded(program, *counting(), "--flight", "600ms") as service:
        service.do("first 5")
        service.process.send_signal(signal.SIGSTOP)
        let_pass(1)
        print("second 5\ncrash 0", file=service.process.stdin, flush=True)
        wait_until(lambda: "\nState:\tZ" in Path(f"/proc/{service.pid}/status").read_text(), "the crash")
        let_pass(1)
        service.process.send_signal(signal.SIGCONT)
        service.end(128 + signal.SIGABRT)
    found = steps("perf.data.1")
    assert found["second"] and not found["first"]


def switches_of(pid):
    statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in statuses)


@pytest.mark.skipif("thread" in SANITIZERS, reason="ThreadSanitizer's own thread keeps waking")
def test_with_overwritten_rings_the_recorder_sleeps_until_it_is_asked(program):
    with recorded(program, *counting(), "--overwrite", "--flight", "30s") as service:
        wait_until(
            lambda: switches_of(service.process.pid) == (time.sleep(0.1) or switches_of(service.process.pid)), "calm"
        )
        start, before = time.monotonic(), switches_of(service.process.pid)
        service.do("first 200", "child 50")
        assert switches_of(service.process.pid) - before <= 5 * (time.monotonic() - start) + 10
        ask_for_file(service, "perf.data.1")
        service.do("second 50")
        service.end()
    one, two = steps("perf.data.1"), steps("perf.data.2")
    assert one["first"] == 200 and one["in_child"] == 50 and not one["second"]
    assert two["first"] == 200 and two["second"] == 50
    check_perf_reads("perf.data.2", "in_child")


def test_a_small_overwritten_ring_keeps_the_newest_samples(program):
    pin = lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # noqa: E731
    with recorded(program, "--overwrite", "-m", "8K", preexec_fn=pin) as service:
        service.do("first 50", "second 200")
        service.end()
    found = milliseconds()
    assert 20 < found["second"] < 120 and not found["first"] and ask("info")["lost"] == 0


@pytest.mark.parametrize("flags", [["--switch-output=200ms"], ["--switch-output=24K", "-z", "--aio"]])
def test_split_files_stand_alone_and_add_up(program, flags):
    copy = shutil.copy(program, "./service")
    with recorded(copy, *counting(), *flags) as service:
        service.do("helper 300", "request 1", "first 300", "request 1")
        service.work_until_begun("perf.data.3")
        summary = service.end()
    os.unlink(copy)
    assert len(files()) >= 3 and files() == sorted(f"perf.data.{n + 1}" for n in range(len(files())))
    parts = [steps(name) for name in files()]
    assert sum(part["old helper"] for part in parts) == 300
    assert sum(part["first"] for part in parts) == 300
    assert not any(part["[unknown]"] for part in parts)
    total = sum(event["samples"] for name in files() for event in ask("report", name)["events"])
    assert f"the whole run had {total:,} samples" in summary


@pytest.mark.skipif(SANITIZERS, reason="needs the C library's own malloc")
def test_a_file_is_finished_under_an_allocator_that_ignores_fork(program):
    environment = os.environ | {"LD_PRELOAD": str(build("plain_lock.c", "-shared", "-fPIC"))}
    with recorded(program, "-F", 500, "--switch-output=100ms", env=environment) as service:
        service.do("first 1000")
        service.work_until_begun("perf.data.3")
        service.end()
    assert len(files()) >= 3 and not any(name.endswith(".part") for name in files())


def test_the_signal_splits_too(program):
    with recorded(program, "--switch-output") as service:
        service.do("first 50", "mark 0")
        ask_for_file(service, "perf.data.1")
        service.do("second 50", "mark 0")
        service.end()
    assert not milliseconds("perf.data.1")["second"] and not milliseconds("perf.data.2")["first"]
    assert [mark["name"] for mark in ask("spans", "perf.data.2")["marks"]] == ["alarm"]
    check_perf_reads("perf.data.2", "second")


def descriptors_of(pid):
    """Without one for each of the system's files, which the recorder opens whenever it gets to the shell's."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return len(targets) - len({target for target in targets if target.startswith(("/usr/", "/lib", "/bin/"))})


def test_files_that_no_process_maps_any_more_are_let_go(program):
    churn = f"for n in $(seq 40); do cp {program} p$n; echo first 3 | ./p$n; rm p$n; done >&2"
    script = f"echo $$; read _; {churn}; echo done; read _; true"
    with running(WAYMARK, "record", "--flight", "200ms", "--", "sh", "-c", script) as shell:
        count = lambda: descriptors_of(shell.process.pid)  # noqa: E731
        wait_until(lambda: count() == (time.sleep(0.1) or count()), "calm")
        before = count()
        shell.do("go")
        wait_until(lambda: count() <= before + 3, "descriptors to be closed")
        shell.end()
