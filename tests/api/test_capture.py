"""Recording through libwaymark, as installed."""

import errno
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import PROGRAMS, ROOT, ask, build, rows, run, waymark

NO_SIGNPOSTS, NO_WAITS, COMPRESS = 1, 2, 8


@pytest.fixture(scope="module")
def capture(installed):
    return installed.build(PROGRAMS / "capture_api.c")


def test_the_example_is_a_profiler_in_40_lines(installed):
    source = ROOT / "examples" / "profiler.c"
    assert len(source.read_text().splitlines()) <= 40
    printed = run(installed.build(source, "-std=c99"), build("shares.c")).stdout
    shares = {name: float(share) for share, name in re.findall(r"([\d.]+)%  (.*)", printed)}
    top = rows("symbol")[0]
    assert shares[top["symbol"]] == pytest.approx(100 * top["period"] / ask("report")["events"][0]["period"], abs=0.1)
    assert sum(shares.values()) > 90


@pytest.mark.parametrize("flags", [0, NO_SIGNPOSTS | NO_WAITS | COMPRESS])
def test_the_calling_process(capture, flags):
    pid, status = map(int, run(capture, "self", flags).stdout.split()[-2:])
    folded = waymark("export", "--format", "folded").stdout
    assert all(f";{function}" in folded for function in ("old_thread", "new_thread", "child"))
    assert ";outside" not in folded
    # The main thread may have no sample. None of the library's threads has one.
    assert {row["comm"] for row in rows("comm")} == {capture.name}
    assert len({row["tid"] for row in rows("pid,tid") if row["pid"] == pid} - {pid}) == 2
    assert status == -1
    assert [span["name"] for span in ask("spans")["spans"]] == ([] if flags else ["new thread"])
    info = ask("info")
    assert info["complete"] and ("SWITCH" in info["records"], "COMPRESSED" in info["records"]) == (
        not flags,
        bool(flags),
    )


def test_a_command_gives_its_status_and_keeps_the_callers_signals(capture):
    assert run(capture, "command", 0, "sh", "-c", "exit 7").stdout.split()[1] == "7"
    assert run(capture, "command", 0, "sh", "-c", "kill $$; exit 7").stdout.split()[1] == str(128 + signal.SIGTERM)
    ignoring = run(capture, "command", 0, "false", preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert ignoring.stdout.split()[1] == "-1"


def test_a_command_outlasts_its_capture(capture):
    pid, status = map(int, run(capture, "command", 50, "sh", "-c", "exec sleep 60 >&- 2>&-").stdout.split())
    os.kill(pid, signal.SIGKILL)
    assert status == -1 and ask("info")["complete"]


def test_another_process_until_a_signal_handler_stops_it(capture):
    script = "read go; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo; read end"
    pipe = subprocess.PIPE
    with subprocess.Popen(["sh", "-c", script], stdin=pipe, stdout=pipe, bufsize=0) as target:
        recorder = subprocess.Popen([capture, "pid", str(target.pid)], stdout=pipe, stderr=pipe)
        assert recorder.stderr.readline() == b"started\n"
        target.stdin.write(b"\n")
        target.stdout.readline()
        recorder.send_signal(signal.SIGUSR1)
        recorder.communicate(timeout=60)
        assert recorder.returncode == 0
    assert [row["pid"] for row in rows("pid")] == [target.pid]


@pytest.mark.parametrize(
    ("arguments", "events", "code", "words"),
    [
        (["command", 0, "no-such-command"], "cpu-clock", errno.ENOENT, "command not found"),
        (["command", 0], "cpu-clock", errno.EINVAL, "the command is empty"),
        (["command", 0, "true"], "cpu-clok", errno.EINVAL, "cpu-clock"),
        (["pid", 1 << 30], "cpu-clock", errno.ESRCH, "there is no process"),
        (["pid", (1 << 32) + 1], "cpu-clock", errno.ESRCH, "there is no process"),
        (["self", 1 << 40], "cpu-clock", errno.ENOTSUP, "newer libwaymark"),
    ],
)
def test_a_failure_spares_the_last_recording(capture, arguments, events, code, words):
    Path("perf.data").write_text("last")
    said = run(capture, *arguments, status=1, env=os.environ | {"EVENTS": events}).stderr
    assert said.startswith(f"error {code}: ") and words in said
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"perf.data": "last"}
