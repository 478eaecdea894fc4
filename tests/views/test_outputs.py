"""Outputs are as private as their recording, follow no stranger's link, and replace nothing by half."""

import os
import re
import signal
import socket
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from support import NOBODY, WAYMARK, ask, need_root, run, wait_until, waymark

COMMANDS = ["view --no-open", "export --format folded", "export --format pprof", "diff perf.data perf.data"]


@pytest.fixture(autouse=True)
def recording(scratch):
    before = os.umask(0o022)
    waymark("record", "-e", "page-faults", "-c", 10, "--", WAYMARK, "mark", "here")  # sure to have samples
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def names():
    return {path.name for path in Path().iterdir()}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_result_is_no_more_open_than_its_recording_or_the_file_before_it(command):
    waymark(*command.split(), "-o", "out")
    assert mode("out") == 0o600
    os.chmod("perf.data", 0o644)
    waymark(*command.split(), "-o", "out")
    waymark(*command.split(), "-o", "new")
    assert (mode("out"), mode("new")) == (0o600, 0o644)


def test_another_groups_rights_are_not_passed_to_ours():
    need_root()
    os.chown("perf.data", -1, NOBODY)
    os.chmod("perf.data", 0o640)
    waymark("export", "-o", "out.svg")
    run("sh", "-c", f"cat perf.data | {WAYMARK} export -o piped.svg -")
    assert (mode("out.svg"), mode("piped.svg")) == (0o600, 0o600)


@pytest.mark.parametrize("command", [*COMMANDS, "record", "stat"])
@pytest.mark.parametrize("path", ["file-link", "folder-link/file"])
def test_another_users_link_is_not_followed(command, path):
    need_root()
    Path("private").mkdir(0o700)
    Path("private/file").write_text("precious")
    for link, to in ("file-link", "private/file"), ("folder-link", "private"):
        os.symlink(to, link)
        os.lchown(link, NOBODY, NOBODY)
    tail = ["--", "true"] * (command in ("record", "stat"))
    assert "another user's link" in waymark(*command.split(), "-o", path, *tail, status=1).stderr
    assert os.listdir("private") == ["file"] and Path("private/file").read_text() == "precious"


def test_our_own_link_is_followed_and_its_file_replaced_only_by_a_whole_result():
    Path("real").write_text("precious")
    os.symlink("real", "link")
    waymark("export", "--format", "aux", "-o", "link", status=1)
    assert Path("real").read_text() == "precious"
    waymark("export", "--format", "speedscope", "-o", "link")
    assert Path("link").is_symlink() and "speedscope" in Path("real").read_text()
    assert "speedscope" in waymark("export", "--format", "speedscope", "-o", "/dev/stdout").stdout


def test_standard_input_is_not_replaced():
    before = Path("perf.data").read_bytes()
    with open("perf.data") as recording:
        assert "being read" in waymark("view", "-o", "perf.data", "-", stdin=recording, status=2).stderr
    assert Path("perf.data").read_bytes() == before


def open_files(pid):
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # It was closed meanwhile.
            yield os.readlink(link)


def test_an_interrupted_command_leaves_nothing():
    before = names()
    start = subprocess.run([WAYMARK, "record", "-o", "-", "--", "true"], capture_output=True, check=True).stdout
    with subprocess.Popen([WAYMARK, "export", "-o", "out.svg", "-"], stdin=subprocess.PIPE, bufsize=0) as export:
        export.stdin.write(start)
        wait_until(lambda: any(path.startswith(f"{Path.cwd()}/") for path in open_files(export.pid)))
        export.kill()
    assert names() == before


def start_recording(*flags):
    recorder = subprocess.Popen(
        [WAYMARK, "record", *flags, "--", "sh", "-c", "echo; cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    recorder.stdout.readline()
    return recorder


def announced(recorder):
    return re.findall(r"wrote (\S*perf[^ :]*|\S*moved)[ :]", recorder.communicate()[1])


def test_a_recording_under_way_is_left_alone():
    Path("perf.data").rename("other.data")
    recorder = start_recording()
    wait_until(Path("perf.data").exists)
    assert "still recording" in waymark("record", "--", "touch", "ran", status=1).stderr
    assert "under way" in waymark("export", "other.data", "-o", "perf.data", status=1).stderr
    assert announced(recorder) == ["perf.data"] and "ran" not in names()
    waymark("record", "--", "true")


@pytest.mark.parametrize("fate", ["rm perf.data", "mv perf.data moved", "mv perf.data.old perf.data"])
def test_the_file_that_is_announced_is_the_recording(fate):
    recorder = start_recording()
    wait_until(lambda: {"perf.data", "perf.data.old"} == names())
    run(*fate.split())
    (name,) = announced(recorder)
    assert "echo; cat" in ask("info", name)["command_line"][-1]


def test_two_flight_recorders_take_different_numbers_and_remove_only_their_own():
    one, other = (start_recording("--flight", "1s", "--switch-max-files", count) for count in ("1", "5"))
    other.send_signal(signal.SIGUSR2)
    wait_until(Path("perf.data.1").exists)
    assert (announced(one), announced(other)) == (["perf.data.2"], ["perf.data.1", "perf.data.3"])
    assert {"perf.data.1", "perf.data.2", "perf.data.3"} < names()


@pytest.mark.parametrize("action", ["push --retry-for 1s", "query", "init"])
def test_a_silent_server_is_given_up(action):
    waymark("record", "--", "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = waymark("fleet", *action.split(), "--url", url, "--timeout", "500ms", status=1, timeout=30)
    assert "no answer for 500 ms" in done.stderr


def test_a_snapshot_that_is_newer_by_less_than_a_second_is_mentioned():
    for name, time in ("perf.data", 10**18), ("perf.data.1", 10**18 + 10**8):
        Path(name).write_text("app;main 1\n")
        os.utime(name, ns=(time, time))
    assert "the latest recording here is perf.data.1" in waymark("report").stderr
