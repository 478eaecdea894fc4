"""stat, against programs that do things a known number of times, and against perf."""

import csv
import io
import json
import os
import re
import statistics
import subprocess
from pathlib import Path

import pytest
from support import WAYMARK, as_ordinary_user, build, need, need_root, run, waymark
from tracing import address_of, need_tracepoints, need_uprobes, with_uprobes


@pytest.fixture
def program():
    return build("events.c", "-no-pie")


def stat(*argv, runner=waymark, **options):
    return json.loads(runner("stat", "--format", "json", *argv, **options).stdout)


def values(target):
    return {event["name"].removesuffix(":u"): event["value"] for event in target["events"]}


def count(events, *argv):
    return values(stat("-e", events, *argv)["targets"][0])


def test_faults_are_counted(program):
    few, many = (count("page-faults", program, "faults", pages)["page-faults"] for pages in (1, 2001))
    assert many - few == pytest.approx(2000, abs=10)


def usage():
    """What the program's `usage` found: its major faults and its context switches."""
    return tuple(map(int, Path("usage.txt").read_text().split()))


def test_major_faults_are_told_from_minor_ones(program):
    counts = count("{page-faults,minor-faults,major-faults}", program, "cold", 200, "usage", 1)
    if usage()[0] < 200:
        pytest.skip("needs a file system on a disk")
    assert counts["major-faults"] == pytest.approx(200, abs=5)
    assert counts["minor-faults"] == pytest.approx(counts["page-faults"] - 200, abs=10)


def test_migrations_and_switches_are_counted(program):
    need_root()
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    counts = count("cpu-migrations,context-switches", program, "hops", 100, "usage", 1)
    assert counts["cpu-migrations"] == pytest.approx(100, abs=5)
    assert counts["context-switches"] == pytest.approx(usage()[1], abs=15)


def count_in(cgroup, events, *argv, flags=()):
    """Runs the program in the cgroup below, while an outsider does the same."""
    script = f'mkdir -p outside; (cd outside; "$@"); echo $$ >{cgroup}/inner/cgroup.procs; exec "$@"'
    return count(events, "-G", cgroup.name, *flags, "--", "sh", "-ec", script, "sh", *argv)


def test_a_cgroup_counts_its_members_and_nobody_else(program, cgroup):
    few, many = (count_in(cgroup, "page-faults", program, "faults", pages)["page-faults"] for pages in (1, 2001))
    assert many - few == pytest.approx(2000, abs=20)
    assert count("page-faults", "-G", cgroup.name, program, "faults", 2000)["page-faults"] == 0


def test_chosen_cpus_count_only_what_ran_on_them(program, cgroup):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    script = f'taskset -c {cpus[0]} "$0" faults 2000; exec taskset -c {cpus[1]} "$0" faults 6000'
    found = [count_in(cgroup, "page-faults", "sh", "-c", script, program, flags=("-C", cpu)) for cpu in cpus]
    # Starting the programs takes a few hundred more.
    assert [counts["page-faults"] for counts in found] == [pytest.approx(n + 400, abs=400) for n in (2000, 6000)]


def test_only_switches_to_another_cgroup_are_cgroup_switches(program, cgroup):
    script = f'echo $$ >{cgroup}/inner/cgroup.procs; exec "$@"'
    events = "cgroup-switches,context-switches"
    # Each nap leaves the CPU to the idle task or to a stranger, as does each preemption.
    counts = count(events, "sh", "-ec", script, "sh", program, "naps", 100, "usage", 1)
    assert 100 <= counts["cgroup-switches"] <= usage()[1] + 15
    # Two members that share a CPU hand it to each other, unless a stranger is next in line.
    counts = count(events, "sh", "-ec", script, "sh", program, "volleys", 2000)
    assert counts["context-switches"] >= 4000 - 10
    assert counts["cgroup-switches"] < counts["context-switches"] - 200


def test_an_event_of_a_pmu_in_sysfs(program):
    need_root()
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("needs the PMU msr")
    ticks = stat("-e", "msr/tsc/", program, "ticks", 200)["targets"][0]["events"][0]
    assert ticks["value"] / ticks["running_ns"] == pytest.approx(float(Path("rate.txt").read_text()), rel=0.1)


def test_breakpoints_on_code_and_on_any_access(program):
    code, data = f"mem:{address_of(program, 'probed'):#x}:x", f"mem:{address_of(program, 'watched'):#x}:rw"
    counts = count(f"{code}:u,{data}:u", program, "calls", 30)
    assert (counts[code], counts[data]) == (90, 90)


def test_it_agrees_with_perf(program):
    need("perf")
    need_tracepoints()
    events = "page-faults,raw_syscalls:sys_enter"
    command = (program, "faults", 3000, "getppid", 500, "children", 3)
    mounted = f'mount -t tracefs none /sys/kernel/tracing; exec perf stat -x, -e {events} "$@"'
    lines = run("unshare", "-m", "sh", "-c", mounted, "sh", *command).stderr.splitlines()
    theirs = {fields[2]: int(fields[0]) for fields in csv.reader(lines) if fields[0].isdigit()}
    ours = count(events, *command)
    assert ours["page-faults"] == pytest.approx(theirs["page-faults"], rel=0.01)
    assert ours["raw_syscalls:sys_enter"] == pytest.approx(theirs["raw_syscalls:sys_enter"], abs=2)


def test_a_group_of_tracepoints(program):
    need_tracepoints()
    counts = count("{syscalls:sys_enter_getppid,sched:sched_process_fork}", program, "getppid", 77, "children", 3)
    assert (counts["syscalls:sys_enter_getppid"], counts["sched:sched_process_fork"]) == (77, 3)


def test_a_breakpoint_follows_threads_and_children_unless_told_not_to(program):
    event = f"mem:{address_of(program, 'watched'):#x}:w:u"
    name = event.removesuffix(":u")
    assert count(event, program, "calls", 50)[name] == 150
    assert count(event, "--no-inherit", program, "calls", 50)[name] == 50


def test_a_uprobe_counts_calls_and_is_removed(program):
    need_uprobes()
    event = f"uprobe:{program}:probed"
    assert count(event, program, "calls", 40)[event] == 120
    with_uprobes("stat", "-e", event, "true")
    assert "did you mean 'probed'" in waymark("stat", "-e", f"uprobe:{program}:probd", "true", status=1).stderr


def test_a_running_process(program):
    need_tracepoints()
    with subprocess.Popen(
        [program, "input", "1", "getppid", "33"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as it:
        it.stdout.readline()
        argv = [WAYMARK, "stat", "-e", "syscalls:sys_enter_getppid", "-I", "20", "--format", "csv", "-p", str(it.pid)]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as counter:
            text = counter.stdout.readline()
            it.stdin.close()
            text += counter.stdout.read()
    lines = [row for row in csv.DictReader(io.StringIO(text)) if "getppid" in row["event"]]
    assert sum(float(row["value"]) for row in lines if row["time_ns"]) == 33
    assert [row["value"] for row in lines if not row["time_ns"]] == ["33"]


def test_repeats_give_mean_and_spread(program):
    (target,) = stat("-r", 4, "-e", "task-clock", program, "faults", 100)["targets"]
    clock = target["events"][0]
    assert target["runs"] == len(clock["values"]) == 4
    assert clock["value"] == pytest.approx(statistics.mean(clock["values"]), rel=1e-4)
    assert clock["deviation"] == pytest.approx(statistics.stdev(clock["values"]), rel=1e-3)
    assert clock["ratio_unit"] == "CPUs"


def test_commands_are_compared(program):
    event = f"page-faults,mem:{address_of(program, 'watched'):#x}:w:u"
    argv = ("-r", 4, "-e", event, program, "faults", 1, "--vs", program, "faults", 501)
    faults, writes = (event["difference"] for event in stat(*argv)["targets"][1]["events"][:2])
    assert faults["significant"]
    assert faults["change"] == pytest.approx(500, abs=10)
    assert (writes["change"], writes["significant"]) == (0, False)
    assert "MORE" in waymark("stat", *argv).stderr


def test_the_outputs_extension_chooses_the_format():
    waymark("stat", "-o", "counts.json", "true")
    events = {event["name"]: event for event in json.loads(Path("counts.json").read_text())["targets"][0]["events"]}
    assert events["task-clock"]["enabled_ns"] > 0 and events["elapsed"]["enabled_ns"] is None
    waymark("stat", "-o", "counts.json", "--format", "csv", "true")
    assert Path("counts.json").read_text().startswith("target,")


@pytest.mark.parametrize("flags", [(), ("-x,",), ("-j",), ("--format", "json"), ("--format", "csv"), ("-o", "-")])
def test_results_and_the_commands_output_stay_apart(flags):
    done = waymark("stat", "-e", "task-clock", *flags, "sh", "-c", "echo $((6 * 7))!")
    results, output = (done.stdout, done.stderr) if len(flags) == 2 else (done.stderr, done.stdout)
    assert (output, "task-clock" in results, "42!" in results) == ("42!\n", True, False)


@pytest.mark.parametrize("flags", [(), ("-r", 2)])
def test_perfs_layouts_are_perfs(flags):
    need("perf")
    need_root()

    def shape(*command):
        text = run(*command, *flags, "-e", "task-clock,page-faults", "true").stderr
        return re.sub(r"\d+", "1", re.sub(r"[KMG]/sec", "/sec", text))

    assert shape(WAYMARK, "stat", "-x;") == shape("perf", "stat", "-x;")
    ours, theirs = ([*map(json.loads, shape(tool, "stat", "-j").splitlines())] for tool in (WAYMARK, "perf"))
    assert ours == theirs


def test_perfs_layouts_have_the_counts_and_times(program):
    event = f"mem:{address_of(program, 'watched'):#x}:w:u"
    lines = waymark("stat", "-x,", "-e", f"duration_time,{event}", program, "calls", 50).stderr.splitlines()
    writes, elapsed = csv.reader(lines)
    assert (writes[:3], elapsed[1:3]) == (["150", "", event], ["ns", "duration_time"])
    assert int(elapsed[0]) > 0
    assert json.loads(waymark("stat", "-j", "-e", "cycles", "touch", "ran").stderr.split("\n")[0])["unit"] == ""
    assert Path("ran").exists()


def test_perfs_intervals_begin_with_their_time():
    interval, total = waymark("stat", "-x,", "-n", "-I", "60s", "--summary", "true").stderr.splitlines()
    assert re.fullmatch(r" +\d+\.\d{9},[\d.]+,msec,task-clock,\d+,100.00,[\d.]+,CPUs utilized", interval)
    assert total.split(",")[:3] == ["         summary", *interval.split(",")[1:3]]


def test_a_delay_leaves_out_the_start(program):
    event = f"mem:{address_of(program, 'watched'):#x}:w:u"
    done = waymark("stat", "-x,", "-D", "60s", "-e", event, program, "calls", 50)
    assert "within the delay" in done.stderr and not done.stderr.startswith("150")
    # The second part waits for the first interval, which follows the delay.
    script = f"{program} calls 50; until [ -s log ]; do sleep 0.02; done; {program} calls 20"
    waymark("stat", "-x,", "-D", 1500, "-I", 50, "--summary", "-o", "log", "--append", "-e", event, "sh", "-c", script)
    assert Path("log").read_text().splitlines()[-1].split(",")[1] == "60"


def test_commands_around_each_run_and_appending():
    for _ in range(2):
        flags = "-x,", "-r", 2, "-n", "-o", "log", "--append", "--pre", "printf [ >>ran", "--post", "printf ] >>ran"
        waymark("stat", *flags, "sh", "-c", "printf x >>ran")
    assert Path("ran").read_text() == "[x]" * 4
    assert Path("log").read_text().count("task-clock") == 2
    assert "failed with status 7" in waymark("stat", "--pre", "exit 7", "true", status=1).stderr


def test_missing_counters_are_mentioned_once():
    done = waymark("stat", "--format", "json", "-d", "true")
    counts = values(json.loads(done.stdout)["targets"][0])
    assert counts["page-faults"] > 0
    assert done.stderr.count("no hardware counters") == (not any("cycles" in name for name in counts))


def test_an_ordinary_user_is_told_what_is_left_out():
    done = as_ordinary_user("stat", "-o", "-", "true")
    assert "page-faults:u" in done.stdout
    assert "context-switches" not in done.stdout
    assert "sudo" in done.stderr
    assert "in the kernel" in as_ordinary_user("stat", "-e", "context-switches", "true", status=1).stderr


@pytest.mark.parametrize("command", [("--", "true"), ("--", "true", "--vs", "true")])
def test_repeated_runs_keep_the_name_that_an_ordinary_user_is_granted(command):
    assert "page-faults:u" in as_ordinary_user("stat", "-r", "3", "-e", "page-faults", *command).stderr.split()


def test_an_event_that_could_never_fire_is_refused():
    need_root()
    assert "never fire" in waymark("stat", "-e", "context-switches:u", "true", status=1).stderr


@pytest.mark.parametrize(
    ("argv", "status"),
    [
        (("sh", "-c", "exit 3"), 3),
        (("./absent",), 127),
        (("--duration", "10ms", "sleep", "60"), 0),
        ((), 2),
        (("true", "--vs"), 2),
        (("-I", "10", "-r", "2", "true"), 2),
        (("-e", "no-such-event", "true"), 2),
    ],
)
def test_exit_status(argv, status):
    waymark("stat", *argv, status=status)
