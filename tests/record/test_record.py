"""Recording a command: what the command, the user and the file each get."""

import os
import pty
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from stopping import STOP_RECORDER
from support import (
    NOBODY,
    WAYMARK,
    as_ordinary_user,
    ask,
    build,
    need,
    need_root,
    own_ticks,
    rows,
    run,
    wait_until,
    waymark,
    with_least_locked_memory,
)

pytestmark = pytest.mark.both_sources

SPIN = ("sh", "-c", "echo > started; while :; do :; done")
# The rings then hold a whole run of shares.c, however late the recorder comes to read them.
SMALL_COPIES = ("--call-graph", "dwarf,2048")


def sampled_time():
    return {row["tid"]: row["period"] for row in rows("tid")}


def folded():
    return waymark("export", "--format", "folded", "--no-inline").stdout


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 3", 3), ("kill -USR1 $$", 128 + signal.SIGUSR1)])
def test_the_commands_status_is_passed_on(script, status):
    waymark("record", "--", "sh", "-c", script, status=status)
    assert ask("info")["complete"]


def test_the_command_keeps_its_streams_descriptors_and_signals():
    script = "cat; ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n"
    assert (
        waymark("record", "sh", "-c", script, input="hello\n").stdout == run("sh", "-c", script, input="hello\n").stdout
    )


def test_the_last_recording_is_kept_and_both_are_private():
    waymark("record", "--", "true", umask=0)
    first = Path("perf.data").read_bytes()
    waymark("record", "--", "true", umask=0)
    assert Path("perf.data.old").read_bytes() == first != Path("perf.data").read_bytes()
    assert {path.name: path.stat().st_mode & 0o777 for path in Path().iterdir()} == {
        "perf.data": 0o600,
        "perf.data.old": 0o600,
    }


@pytest.mark.parametrize(
    ("argv", "status", "message"),
    [
        (["--", "no-such-command"], 127, "no-such-command: command not found"),
        (["--", "./perf.data"], 126, "Permission denied"),
        (["-o", "absent/x.data", "touch", "ran"], 1, "absent/x.data: No such file"),
        (["-o", ".", "touch", "ran"], 1, "not a regular file"),
        (["--user", "no-such-user", "touch", "ran"], 1, "no-such-user"),
        (["-e", "cpu-clok", "touch", "ran"], 2, "cpu-clock"),
        (["-F", "0", "touch", "ran"], 2, "--freq"),
        (["-F", "9", "-c", "9", "touch", "ran"], 2, "-F and -c"),
        (["--heap", "4K", "touch", "ran"], 2, "--heap=4K"),
        (["--duration", "5", "touch", "ran"], 2, "--duration"),
        (["--call-graph", "dwarf,1M", "touch", "ran"], 2, "at most"),
        ([], 2, "a command"),
    ],
)
def test_a_recording_that_cannot_start_changes_nothing(argv, status, message):
    Path("perf.data").write_text("precious")
    assert message in waymark("record", *argv, status=status).stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"perf.data": "precious"}


def test_a_file_that_cannot_grow_fails_the_recording_but_not_the_command():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    done = waymark("record", "--", build("shares.c"), status=1, preexec_fn=limit)
    assert "cannot write perf.data: File too large" in done.stderr
    assert "shares" in done.stdout
    assert rows("symbol")[0]["symbol"] == "inlined"


def test_a_duration_ends_the_command():
    waymark("record", "--duration", "200ms", "--", "sleep", 100, timeout=50)
    assert ask("info")["complete"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_recording_and_the_command(number):
    with subprocess.Popen([WAYMARK, "record", "--", *SPIN]) as recorder:
        wait_until(Path("started").exists)
        recorder.send_signal(number)
    assert recorder.returncode == 128 + number
    assert ask("info")["complete"]


def test_ctrl_c_reaches_the_command_once():
    need("setsid")
    keyboard, terminal = pty.openpty()
    script = (
        "trap 'echo >> interrupts; left=20000' INT; echo > started; left=-1; while [ $((left -= 1)) != 0 ]; do :; done"
    )
    with subprocess.Popen(["setsid", "-wc", WAYMARK, "record", "--", "sh", "-c", script], stdin=terminal) as recorder:
        wait_until(Path("started").exists)
        os.write(keyboard, b"\x03")
    os.close(keyboard)
    os.close(terminal)
    assert (recorder.returncode, Path("interrupts").read_text()) == (0, "\n")
    assert ask("info")["complete"]


def test_user_runs_the_command_and_owns_the_file():
    need_root()
    done = waymark("record", "--user", "nobody", "--", "sh", "-c", "id -u; id -G")
    assert done.stdout.split() == [str(NOBODY), run("id", "-G", "nobody").stdout.strip()]
    assert Path("perf.data").stat().st_uid == NOBODY


@pytest.mark.parametrize("record", [waymark, as_ordinary_user])
def test_samples_add_up_to_each_threads_cpu_time(record):
    done = record("record", "-e", "cpu-clock", *SMALL_COPIES, "--", build("shares.c"))
    sampled = sampled_time()
    for _, tid, used in map(str.split, done.stdout.splitlines()):
        assert sampled[int(tid)] == pytest.approx(int(used), rel=0.25, abs=10e6)
    assert len(sampled) == 3
    assert re.search(
        r"[\d,]+ samples of cpu-clock.*, \d+ lost\n.*% of stacks reach their root; samples cover", done.stderr
    )


def test_the_summary_counts_a_child_that_nobody_waits_for():
    done = waymark("record", *SMALL_COPIES, "--", "bash", "-c", f"exec cat <({build('shares.c')})")
    number, unit = re.search(r"samples cover ([\d.]+) (m?s) of CPU time", done.stderr).groups()
    assert float(number) * {"ms": 1e6, "s": 1e9}[unit] > sum(map(int, done.stdout.split()[2::3])) / 2


def test_an_ordinary_user_is_told_of_time_in_the_kernel():
    # The hint needs a sample, which dd alone may not give.
    count = "i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done"
    command = ("sh", "-c", f"{count}; exec dd if=/dev/zero of=/dev/null bs=1M count=6000 status=none")
    assert "only root may sample" in as_ordinary_user("record", "-e", "cpu-clock", "-F", 4000, "--", *command).stderr


def test_rings_fit_a_small_allowance():
    with_least_locked_memory("record", "--", build("identity.c", "-DNAME=alpha"), input="")
    assert ";main;alpha " in folded()


@pytest.mark.parametrize(
    ("method", "flags", "stack"),
    [
        ("dwarf", [], r"_start;.*;main;alpha"),
        ("dwarf,16", [], r"\[truncated\];(main;)?alpha"),
        ("fp", ["-O0", "-fno-omit-frame-pointer"], r".*;main;alpha"),
        ("none", [], "alpha"),
    ],
)
def test_call_graphs(method, flags, stack):
    waymark("record", "--call-graph", method, "--", build("identity.c", "-DNAME=alpha", *flags), input="")
    assert re.search(rf"^identity;{stack} \d+$", folded(), re.M)
    assert not {"STACK_USER", "REGS_USER"} & set(ask("info")["events"][0]["attr"]["sample_type"])


def test_several_events_and_a_fixed_period():
    program = build("identity.c", "-DNAME=alpha")
    waymark("record", "-e", "page-faults:u,task-clock", "-c", 1000000, "-m", "1M", "--", program, input="")
    events = {event["name"]: event for event in ask("report")["events"]}
    sampled = sum(row["period"] for row in events["task-clock"]["rows"] if row["samples"])
    assert sampled == 1000000 * events["task-clock"]["samples"] > 0
    assert events.get("page-faults:u", {"samples": 0})["samples"] == 0


def test_hints_name_the_options_that_were_given():
    assert "before --delay ended" in waymark("record", "--delay", "1h", "true").stderr
    assert "lower -c" in waymark("record", "-c", 10**12, "true").stderr
    assert "lower the event's period=" in waymark("record", "-e", f"cpu-clock/period={10**12}/", "true").stderr
    assert "raise the event's freq=" in waymark("record", "-c", 9, "-e", "cpu-clock/freq=1/", "true").stderr
    assert "sampled each time" in waymark("record", "-e", "alignment-faults", "-c", 1, "true").stderr
    assert "report ./-x.data" in waymark("record", "-o", "-x.data", "--heap=exact", "ls").stderr


@pytest.mark.parametrize(("sides", "excluded"), [("", ["guest"]), (":H", ["guest"]), (":G", ["host"]), (":GH", [])])
def test_guests_are_left_out_unless_asked_for(sides, excluded):
    waymark("record", "-e", f"cpu-clock{sides}", "true")
    assert re.findall(r"exclude_(guest|host)", waymark("info").stdout) == excluded


@pytest.mark.perf_source
def test_losses_are_counted_and_explained():
    script = f"{STOP_RECORDER}; {build('identity.c', '-DNAME=alpha')}; kill -CONT $PPID"
    messages = waymark("record", "-m", "256K", "--", "sh", "-c", script, input="").stderr
    lost = int(re.search(r"(\d+) lost", messages)[1])
    assert lost == ask("info")["lost"] == ask("report")["lost"] > 0
    assert "hint: to lose fewer" in messages


def test_stock_perf_reads_the_same_stacks():
    need("perf")
    waymark("record", "-e", "cpu-clock", *SMALL_COPIES, "--", build("shares.c"))
    done = run("perf", "script", "--no-inline", "-F", "event,ip,sym")
    samples = [re.findall(r"^\s+\w+ (.*)", text, re.M) for text in done.stdout.split("\n\n") if "cpu-clock" in text]
    totals = {row["symbol"]: row["total_samples"] for row in rows("symbol")}
    assert len(samples) == ask("report")["events"][0]["samples"] + own_ticks()
    for function in ("leaf", "first", "recurse", "main"):
        assert sum(function in sample for sample in samples) == totals[function]
    assert done.stderr == ""
