"""Whom record follows: processes and threads that run already, cgroups, and parts of a command."""

import csv
import json
import os
import resource
import signal
import time
from pathlib import Path

import pytest
from service import (
    attached,
    build_service,
    check_perf_reads,
    counting,
    milliseconds,
    recorded,
    running,
    started,
    steps,
    wait_for_file,
)
from support import WAYMARK, ask, build, rows, wait_until, waymark

EVERYTHING = ("first 60", "thread 60", "child 60", "helper 60")

pytestmark = [pytest.mark.threads, pytest.mark.both_sources]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_service(tmp_path_factory.mktemp("service"))


def who_ran():
    found = steps()
    names = [name for name in ("first", "in_thread", "in_child", "in_helper") if found[name]]
    assert all(found[name] == 60 for name in names), found
    return names


def helper_of(service):
    return next(tid for tid in os.listdir(f"/proc/{service.pid}/task") if int(tid) != service.pid)


def test_a_running_process_with_its_old_threads_and_new_tasks(program):
    with running(program) as service:
        service.do("second 30")
        with attached(*counting(), "-p", service.pid):
            service.do(*EVERYTHING, "request 1")
        service.do("second 1")
    assert who_ran() == ["first", "in_thread", "in_child", "in_helper"]
    assert milliseconds()["old helper"] and not milliseconds()["second"]
    assert [span["count"] for span in ask("spans")["spans"]] == [1]
    check_perf_reads("perf.data", "in_helper")


@pytest.mark.parametrize(("flags", "is_taken"), [((), True), (("--no-inherit",), False)])
def test_the_children_that_a_process_has_already(program, flags, is_taken):
    shell = "sh", "-c", '"$@"; true', "sh"
    with running(*shell, *shell, program) as grandchild, attached("-p", grandchild.process.pid, *flags):
        grandchild.do("first 100")
    found = [row for event in ask("report", "--sort", "comm,dso")["events"] for row in event["rows"]]
    assert any("service" in row["comm"] and "service" in row["dso"] for row in found) == is_taken


def test_several_processes_and_one_named_twice(program):
    with (
        running(program) as one,
        running(program) as two,
        attached(*counting(), "-p", f"{one.pid},{two.pid}", "-t", one.pid),
    ):
        one.do("first 60")
        two.do("helper 60")
    assert who_ran() == ["first", "in_helper"]


def test_one_thread(program):
    with running(program) as service, attached(*counting(), "-t", helper_of(service)):
        service.do(*EVERYTHING)
    assert who_ran() == ["in_helper"]


def test_the_recording_ends_with_its_target(program):
    with running(program) as service, attached("-p", service.pid) as recorder:
        service.end()
        assert recorder.wait(timeout=60) == 0
    assert ask("info")["complete"]


def test_two_thousand_threads(program):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2100 * 4 * os.cpu_count():
        pytest.skip("needs a higher limit on descriptors")
    with running(program) as service:
        service.do("idlers 2000")
        with attached(*counting(), "-p", service.pid):
            service.do("first 60")
    assert who_ran() == ["first"]
    assert ask("info")["records"]["COMM"] >= 2000


def test_too_few_descriptors_are_explained(program):
    with running(program) as service:
        service.do("idlers 400")
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300))  # noqa: E731
        assert "ulimit -Hn" in waymark("record", "-p", service.pid, status=1, preexec_fn=limit).stderr
    assert not os.listdir()


@pytest.mark.parametrize(
    ("flag", "expected"), [("--no-inherit", ["first"]), ("--inherit-threads", ["first", "in_thread", "in_helper"])]
)
def test_a_part_of_a_command(program, flag, expected):
    with recorded(program, *counting(), flag) as service:
        service.do(*EVERYTHING)
        service.end()
    assert who_ran() == expected


def test_a_delay_skips_the_start_but_not_its_mappings(program):
    start = time.monotonic()
    with recorded(program, *counting(), "--delay", "2s") as service:
        service.do("second 20", "mark 1")
        if time.monotonic() - start > 1.8:
            pytest.skip("the machine is too slow")
        wait_until(lambda: service.do("request 0") or "request" in waymark("spans", status=None).stdout, "the delay")
        service.do("first 60", "mark 2")
        service.end()
    assert who_ran() == ["first"] and not milliseconds()["second"]
    assert [mark["count"] for mark in ask("spans")["marks"]] == [1]


def test_a_process_on_chosen_cpus(program):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    with running(program) as service, attached(*counting(), "-p", service.pid, "-C", cpus[1]):
        for cpu, order in zip(cpus, ("second 30", "first 60"), strict=False):
            os.sched_setaffinity(service.pid, {cpu})
            service.do(order)
    assert who_ran() == ["first"] and not milliseconds()["second"]


def test_a_cgroup_with_those_below_it_and_those_who_join(program, cgroup):
    with running(program) as early, running(program) as late, running(program) as outsider:
        (cgroup / "cgroup.procs").write_text(str(early.pid))
        with attached(*counting(), "--cgroup", cgroup.name):
            (cgroup / "inner/cgroup.procs").write_text(str(late.pid))
            early.do("first 60", "mark 0")
            late.do("helper 60", "child 60")
            outsider.do("thread 60")
    assert who_ran() == ["first", "in_child", "in_helper"]
    rows = ask("report", "--sort", "cgroup")["events"][0]["rows"]
    assert [row["cgroup"] for row in rows[:2]] == [f"/{cgroup.name}/inner", f"/{cgroup.name}"], json.dumps(rows)
    info = ask("info")
    assert {"SWITCH" if info["source"] == "bpf" else "SWITCH_CPU_WIDE", "CGROUP", "NAMESPACES"} <= set(info["records"])
    assert ask("spans")["marks"][0]["count"] == 1
    check_perf_reads("perf.data", "in_helper")


def test_a_service_that_joins_a_cgroup_can_trigger_and_the_recording_ends_with_the_cgroup(program, cgroup):
    own = cgroup / "service"
    own.mkdir()
    flags = "--cgroup", own, "-z", "--flight", "1s", "--trigger", "request>5ms"
    with started(WAYMARK, "record", *flags, "--", "sh", "-c", "echo; exec cat") as recorder:
        recorder.stdout.readline()
        try:
            with running(program) as service:
                (own / "cgroup.procs").write_text(str(service.pid))
                wait_until(lambda: service.do("request 10") or Path("perf.data.1").exists(), "a snapshot")
        finally:
            own.rmdir()
        assert recorder.wait(60) == 0
    assert ask("spans", "perf.data.1")["spans"][0]["name"] == "request"


def sleepers(since=0):
    """How many threads have waited in each of the service's places, since a monotonic time."""
    flags = "--measure", "off-cpu", "--time", f"{since:.6f},", "--sort", "tid,symbol", "--children", "--format", "csv"
    places = [row["symbol"] for row in csv.DictReader(waymark("report", *flags, status=None).stdout.splitlines())]
    return tuple(map(places.count, ("main", "helper_main", "idle_main")))


def wait_for_sleepers(service, since, expected):
    """Each order moves the recording's end on."""
    wait_until(lambda: service.do("request 5") or sleepers(since) == expected, "the sleeping threads")


def test_threads_of_a_cgroup_that_were_blocked_before(program, cgroup):
    with running(program) as member, running(program) as outsider:
        (cgroup / "inner/cgroup.procs").write_text(str(member.pid))
        outsider.do("idlers 1")
        with attached("--cgroup", cgroup.name):
            wait_for_sleepers(member, 0, (1, 1, 0))
    assert sleepers() == (1, 1, 0)


@pytest.mark.parametrize(("flags", "idlers"), [([], 2), (["--no-inherit"], 0)])
def test_threads_that_are_blocked_when_a_delay_ends(program, flags, idlers):
    with running(program) as service, attached("-p", service.pid, "--delay", "1s", *flags):
        service.do("idlers 2")
        wait_for_sleepers(service, 0, (1, 1, idlers))


def test_a_commands_threads_that_are_blocked_when_a_delay_ends(program):
    with recorded(program, "--delay", "1s") as service:
        service.do("idlers 2")
        wait_for_sleepers(service, 0, (1, 1, 2))
        service.end()


def flood_loses_records(service, recorder):
    recorder.send_signal(signal.SIGSTOP)
    service.do("volley 500")
    recorder.send_signal(signal.SIGCONT)
    service.do("request 200", "volley 1", "request 200")
    return ask("info")["lost"]


@pytest.mark.parametrize(("flags", "idlers"), [([], 3), (["--no-inherit"], 1)])
@pytest.mark.floods
def test_threads_that_sleep_through_lost_switches(program, flags, idlers):
    with running(program) as service:
        service.do("idlers 1")
        with attached("-p", service.pid, "--all-waits", *flags) as recorder:
            service.do("idlers 2")
            wait_until(lambda: flood_loses_records(service, recorder), "a loss")
            wait_for_sleepers(service, time.monotonic(), (1, 1, idlers))


@pytest.mark.perf_source
def test_threads_that_sleep_through_dropped_switches(program):
    cpu = max(os.sched_getaffinity(0))  # the bound is for each CPU that is recorded
    pinned = running("taskset", "-c", cpu, program)
    with pinned as service, started(WAYMARK, "record", "-p", service.pid, "-C", cpu) as recorder:
        wait_for_file("perf.data")
        service.do("idlers 2")
        service.do("volley 1500")
        wait_for_sleepers(service, time.monotonic(), (1, 1, 2))
        service.end()
        if "only part of the time" not in recorder.communicate(timeout=120)[1]:
            pytest.skip("the threads switched too slowly")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["-p", 2**22 + 1], 1, "no process"),
        (["-C", "60000", "-p", 1], 1, "CPU 60000 is offline"),
        (["--cgroup", "waymark-absent"], 1, "waymark-absent"),
        (["-C", "3-1"], 2, "list of CPUs"),
        (["--trigger", "request>1ms", "true"], 2, "needs --flight"),
        (["--flight", "1s", "--trigger", "request>1", "true"], 2, "not a duration"),
        (["--flight", "1s", "-o", "absent/x", "true"], 1, "cannot create absent/x"),
    ],
)
def test_a_wrong_request_is_explained(flags, status, message):
    assert message in waymark("record", *flags, status=status).stderr
    assert not os.listdir()


@pytest.mark.parametrize("attempt", range(4))
def test_a_thread_that_forks_as_events_come_on_is_recorded(attempt):
    """The kernel misses such a thread in about one attempt in three."""
    flags = "--no-waits", "--delay", "300ms", "-e", "page-faults:u", "-c", "1", "--call-graph", "none"
    with started(build("breeder.c")) as target:
        assert target.stdout.readline() == "ready\n"
        with started(WAYMARK, "record", *flags, "-p", str(target.pid)) as recorder:
            wait_until(Path("perf.data").exists)
            target.stdin.write("\n")
            target.stdin.flush()
            wait_until(lambda: ask("info")["records"].get("FORK", 0) > 1000)
            time.sleep(1)  # The recorder enables its events again by the clock, and nothing shows when.
            target.communicate(timeout=60)
            assert recorder.wait(60) == 0
    assert {row["symbol"]: row["samples"] for row in rows("symbol")}["touch_pages"] == 50
