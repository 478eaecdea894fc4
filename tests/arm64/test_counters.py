"""A machine with counters, Debian's paranoid level, and a whole machine of our own to record."""

import json

import pytest
from support import ask

INSTRUCTIONS = 200_000_000  # of counts.c's loop
TOO_MANY = ",".join(["instructions:u"] * 10)  # the CPU has six counters, and one for cycles


def counts(guest, events, **options):
    """The system calls in a read; the ratio of the two clocks; and each event's count and share."""
    first, *rest = (
        list(map(float, line.split())) for line in guest.run(f"counts {events}", **options).stdout.splitlines()
    )
    return first[0], first[1] / first[2], rest


@pytest.mark.parametrize("name", ["abi", "counter", "open", "ring", "signpost_format", "unwind"])
def test_units_that_meet_the_kernel_or_the_cpu(guest, name):
    assert "[  PASSED  ]" in guest.run(f"test_{name} 2>&1").stdout


@pytest.mark.parametrize("user", [None, "nobody"])
def test_cycles_add_up_to_each_threads_time(guest, user):
    used = [line.split() for line in guest.run("waymark record -e cycles -- shares", user=user).stdout.splitlines()]
    (event,) = guest.ask("report --sort tid")["events"]
    assert event["name"].removesuffix(":u") == "cycles"
    # A cycle is a nanosecond here. The kernel's first periods are rough, and the last has no sample.
    cycles = {row["tid"]: row["period"] for row in event["rows"]}
    assert cycles == {int(tid): pytest.approx(int(time), rel=0.05, abs=4e6) for _, tid, time in used}


def test_a_fixed_period_gives_the_exact_number_of_samples(guest):
    """Of cycles, since the emulator is late with the overflows of its other events."""
    guest.run("waymark record -e cycles:u -c 1000000 -- counts task-clock")
    rows = guest.ask("report --sort symbol")["events"][0]["rows"]
    assert (rows[0]["symbol"], rows[0]["samples"]) == ("main", pytest.approx(INSTRUCTIONS / 1e6, abs=1))


@pytest.mark.parametrize(("access", "calls"), [(1, 0), (0, 2)])
def test_a_program_reads_its_counters_without_the_kernel_where_it_may(guest, access, calls):
    guest.set("perf_user_access", access)
    found, clocks, events = counts(guest, "cycles:u,instructions:u", user="nobody")
    assert (found, clocks) == (calls, pytest.approx(1, abs=1e-3))
    assert events == [[pytest.approx(INSTRUCTIONS, abs=2000), 1]] * 2


def test_a_program_scales_multiplexed_counts(guest):
    guest.set("perf_user_access", 1)
    calls, _, events = counts(guest, TOO_MANY)
    assert calls == 4
    assert events == [[pytest.approx(INSTRUCTIONS, rel=0.01), pytest.approx(0.6, abs=0.1)]] * 10


def test_stat_scales_and_marks_multiplexed_counts(guest):
    done = guest.run(f"waymark stat --format json -e {TOO_MANY} -- sh -c 'exec counts task-clock >/dev/null'")
    events = [event for event in json.loads(done.stdout)["targets"][0]["events"] if event["name"] == "instructions:u"]
    found = [(event["value"], event["status"]) for event in events]
    assert found == [(pytest.approx(INSTRUCTIONS, rel=0.03), "scaled")] * 10


def test_a_group_that_cannot_fit_says_so(guest):
    assert "too few counters" in guest.run(f"counts '{{{TOO_MANY}}}'", status=1).stderr


def test_paranoid_level_3_says_what_to_do_and_that_works(guest):
    guest.set("perf_event_paranoid", 3)
    for command in ("record -- true", "stat -- true", "doctor"):
        said = guest.run(f"waymark {command} 2>&1", status=1, user="nobody").stdout
        assert "perf_event_paranoid is 3" in said and "sudo" in said
    assert guest.run("ls").stdout == ""
    assert guest.run("waymark record --user nobody -- id -un").stdout == "nobody\n"
    guest.run("waymark report", user="nobody")


def test_the_whole_machine(guest, tmp_path):
    """The loop was running before the recorder, and is no child of its."""
    spin = "cp /bin/busybox ash; ./ash -c 'while :; do :; done' >/dev/null 2>&1 & echo $!"
    pid = int(guest.run(spin).stdout)
    guest.run(f"waymark record -a -- sh -c 'sleep 0.1; kill {pid}; counts task-clock'")
    rows = guest.ask("report --sort pid,comm")["events"][0]["rows"]
    cycles = {row["comm"]: row["period"] for row in rows if row["pid"] == pid or row["comm"] == "counts"}
    assert cycles == {"ash": pytest.approx(1e8, rel=0.4), "counts": pytest.approx(INSTRUCTIONS, rel=0.15)}
    assert {"dso": "/tmp/ash"}.items() <= guest.ask(f"report --sort dso --pid {pid}")["events"][0]["rows"][0].items()
    info = guest.ask("info")
    assert info["complete"] and info["lost"] == 0 and info["records"]["SWITCH"] > 0
    assert "use sudo" in guest.run("waymark record -a -o other -- true", status=1, user="nobody").stderr

    # Another architecture, without the binaries or the kernel, reads the same from it.
    assert ask("report", guest.fetch("perf.data", tmp_path / "perf.data")) == guest.ask("report")


@pytest.mark.parametrize("target", ["", "-a"])
def test_stat_counts_raw_and_sysfs_events_exactly(guest, target):
    command = "sh -c 'exec counts task-clock >/dev/null'"
    done = guest.run(f"waymark stat --format json {target} -e r08:u,inst_retired:u -- {command}")
    events = json.loads(done.stdout)["targets"][0]["events"][:2]
    assert [event["value"] for event in events] == [pytest.approx(INSTRUCTIONS, rel=0.03)] * 2
