"""What only the BPF source gives, and the second clocks of both sources."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from known_stacks import record_in_step
from service import started
from support import (
    WAYMARK,
    as_ordinary_user,
    ask,
    build,
    need_bpf,
    rows,
    run,
    stack_weights,
    wait_until,
    waymark,
    with_least_locked_memory,
)

pytestmark = pytest.mark.threads
PINNED = "taskset", "-c", min(os.sched_getaffinity(0))


@pytest.fixture
def program():
    return build("waiting/switches.c", "-D_GNU_SOURCE")


def under(*argv):
    totals = Counter()
    for stack, weight in stack_weights(*argv).items():
        totals.update(dict.fromkeys(stack.split(";"), weight))
    return totals


def notes(*argv):
    return waymark("script", "--show-switch-events", *argv, status=None).stdout


def wakes_from(function, text):
    return re.findall(rf"wakes tid=(\d+).*\n(?:\t.+\n)*?\t.* {function}\+", text)


def test_info_and_doctor_say_which_source_serves_and_why():
    as_ordinary_user("record", "true")
    assert (ask("info")["source"], "root" in ask("info")["source_reason"]) == ("perf_event", True)
    assert "it needs root" in as_ordinary_user("record", "--source", "bpf", "true", status=1).stderr
    assert re.search(r"missing +bpf .*it needs root", as_ordinary_user("doctor").stdout)
    need_bpf()
    waymark("record", "-o", "root.data", "true")
    assert (ask("info", "root.data")["source"], ask("info", "root.data")["source_reason"]) == ("bpf", None)
    waymark("record", "-o", "root.data", "--source", "perf", "true")
    assert re.search("Source +perf events, not BPF", waymark("info", "root.data").stdout)


@pytest.mark.parametrize(("event", "kibibytes"), [("cpu-clock", 600), ("page-faults/period=1/", 100)])
def test_a_stack_is_as_long_as_its_use(program, event, kibibytes):
    need_bpf()
    waymark("record", "-F", 200, "-e", event, program, "dive", kibibytes)
    assert max(stack.count("deeply") for stack in stack_weights() if ";_start;" in stack) > kibibytes - 8


def test_every_switch_and_waker_is_kept_at_any_rate_with_unbiased_stacks(program):
    need_bpf()
    done = waymark("record", "--", *PINNED, program, "volley", 50000)
    often, seldom, rarely, switches = map(int, done.stdout.split())
    text = notes()
    # The program also switches before and after those that it counts.
    assert switches - 10 <= text.count("SWITCH OUT") <= 1.01 * switches and ask("info")["lost"] == 0
    assert text.count("wakes tid=") >= len(re.findall(r"SWITCH OUT *\n", text)) - 20
    assert "weight=" in text, "the load was too light"
    # Stacks have a budget for each second.
    info = ask("info")
    assert Path("perf.data").stat().st_size < 40 * switches + 3e6 + (info["end_ns"] - info["start_ns"]) / 1000
    waited = under("--measure", "off-cpu", "--comm", "switches")
    assert waited["[stack unknown]"] <= 0.01 * waited["switches"]
    assert waited["rarely"] == pytest.approx(rarely, rel=0.05)
    assert waited["seldom"] / waited["often"] == pytest.approx(seldom / often, rel=0.3)
    assert len(wakes_from("answer_late", text)) == 10


def test_all_waits_takes_every_stack(program):
    need_bpf()
    waymark("record", "--all-waits", "--", *PINNED, program, "volley", 1200)
    text = notes()
    assert text.count("leaves the CPU") == text.count("SWITCH OUT") > 2400 and "weight=" not in text


def test_a_wait_says_what_it_is_on_and_who_ended_it(program):
    need_bpf()
    with started(WAYMARK, "record", "--", program, "each", 0) as recorder:
        socket, futex, pid = recorder.stdout.readline().split()
        wait_until(lambda: "on fd=0" in notes())
        recorder.communicate("\n", timeout=60)
    text = notes()
    assert f"on fd={socket}\n" in text and f"on futex={futex}\n" in text and "cause=timer" in text
    assert wakes_from("send_late", text) == [pid], "a local packet's waker is its sender"
    name = Path("/proc/self/comm").read_text().strip()
    assert f"an outsider wakes tid={pid} pid={os.getpid()} comm={name}\n" in text


def test_a_quota_is_told_from_a_busy_cpu(program, quota):
    need_bpf()
    script = f"echo $$ >{quota}/cgroup.procs; exec {program} work 50"
    waymark("record", "--", "sh", "-c", script)
    assert notes().count("was throttled") >= 2
    waymark("record", "--", *PINNED, "sh", "-c", f"{program} work 100 & {program} work 100; wait")
    assert "OUT preempt" in notes() and "was throttled" not in notes()


def test_strangers_leave_no_trace(program):
    need_bpf()
    stranger = shutil.copy(program, "stranger")
    with started(*PINNED, f"./{stranger}", "volley", 10**9):
        waymark("record", "--", *PINNED, program, "work", 200)
    assert {row["comm"] for row in rows("comm")} <= {"switches", "taskset"}
    assert not re.search("stranger|answerer", waymark("script", "--show-all-events").stdout)


def test_nothing_stays_attached_to_a_killed_recorder(program):
    need_bpf()
    with started(WAYMARK, "record", "--", program, "input", 0) as recorder:
        wait_until(Path("perf.data").exists)
        # Both processes may still open and close files, which cat and ls pass over.
        held = run("cat", *Path(f"/proc/{recorder.pid}/fdinfo").iterdir(), status=None).stdout
        programs = set(re.findall(r"prog_id:\s*(\d+)", held))
        target = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()[0]
        recorder.kill()
        recorder.wait()
        assert programs and Path(f"/proc/{target}").exists()
        links = run("ls", "-l", f"/proc/{target}/fd", status=None).stdout
        assert "pipe:" in links and not re.search("anon_inode:.*bpf", links)
        if not shutil.which("bpftool"):
            pytest.skip("needs bpftool")

        def loaded():
            return set(re.findall(r"^(\d+):", subprocess.getoutput("bpftool prog"), re.M))

        wait_until(lambda: not programs & loaded(), "the programs to go")


def assert_has_the_brood(count):
    """Each child spins for 300 us, after page faults whose cost depends on the machine."""
    assert 0.7 * count * 300_000 < under()["briefly"] < 3 * count * 300_000


def test_short_processes_get_their_due_samples(program):
    need_bpf()
    said = waymark("record", "--", program, "breed", 2000).stderr
    assert_has_the_brood(2000)
    number, unit = re.search(r"of ([\d.]+) (m?s) of CPU time", said).groups()
    assert under()["switches"] == pytest.approx(float(number) * (1e6 if unit == "ms" else 1e9), rel=0.25)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two CPUs")
def test_a_calm_target_gets_clocks_of_its_own_until_it_breeds(program):
    need_bpf()
    steps = "work 200 input 0 work 200 breed 200 input 0 breed 2000"
    with started(WAYMARK, "record", "--", program, *steps.split()) as recorder:
        wait_until(lambda: "clock=threads" in notes(), "the clocks to change")
        print(file=recorder.stdin, flush=True)
        wait_until(lambda: "clock=cpus" in notes().partition("clock=threads")[2], "the clocks to change back")
        recorder.communicate("\n", timeout=120)
    assert re.findall(r"clock=(\w+)", notes())[:3] == ["cpus", "threads", "cpus"]
    assert under()["at_length"] == pytest.approx(400e6, rel=0.2)
    assert_has_the_brood(2000)


def test_its_own_work_is_a_row_of_its_own(program):
    need_bpf()
    summary = waymark("record", "--all-waits", "-F", 2000, "--", *PINNED, program, "volley", 20000).stderr
    totals = under()
    assert totals["[waymark, not sampled]"] > 0.01 * totals["switches"]
    assert f" {ask('report')['events'][0]['samples']:,} samples" in summary


def test_a_stopped_recorder_loses_nothing(program):
    need_bpf()
    with started(WAYMARK, "record", "--", program, "input", 0, "volley", 10000, "work", 100) as recorder:
        wait_until(Path("perf.data").exists)
        recorder.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        print(file=recorder.stdin, flush=True)
        switches = int(recorder.stdout.readline().split()[-1])
        recorder.send_signal(signal.SIGCONT)
        # Stacks have room for half a second, which the work may outlast on a busy machine.
        is_late = time.monotonic() - began > 0.5
        assert "too fast" not in recorder.communicate(timeout=60)[1] or is_late
    info = ask("info")
    # The program also switches before and after those that it counts, and more so on a busy machine.
    assert info["lost"] == 0 and 2 * switches - 100 <= info["records"]["SWITCH"] <= 2.1 * switches


def test_a_program_that_gains_privilege_leaves_the_recording(program):
    need_bpf()
    raised = Path(shutil.copy(program, "raised")).resolve()
    raised.chmod(0o4755)
    waymark("record", "--user", "nobody", "--", "sh", "-c", f"{program} work 100; {raised} work 200")
    samples = {row["comm"]: row["samples"] for row in rows("comm")}
    assert samples["switches"] > 20 and samples.get("raised", 0) < 5


def test_small_rings_get_short_copies_until_a_stack_is_long():
    """A ring of 512 KiB holds seven long copies, and fifty short ones. Lazy binding can take a long stack."""
    program = build("waiting/switches.c", "-D_GNU_SOURCE", "-Wl,-z,now")
    steps = "work 150 meet 1 work 50 meet 2 unwatched 35 meet 3 dive 30 meet 4 dive 30"
    flags = "-e", "cpu-clock", "--no-waits"
    record_in_step(*flags, "--", *PINNED, program, *steps.split(), recorder=with_least_locked_memory)
    assert {row["comm"]: row["samples"] for row in rows("comm")}["unwatched"] >= 18
    assert any(";_start;" in stack and stack.count("deeply") == 31 for stack in stack_weights())
