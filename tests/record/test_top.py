"""top, as someone at a terminal sees it."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import build, need, need_to_run, run, wait_until, waymark
from terminal import FIRST_ROW, Terminal

pytestmark = pytest.mark.both_sources


@pytest.fixture
def terminal():
    need("tmux")
    yield Terminal()
    Terminal().close()


def test_it_follows_a_command_and_ends_it(terminal):
    terminal.top("--window", "500ms", "--", build("phases.c"), redirect="> pid")
    terminal.expect(FIRST_ROW + "phases +before\n")
    Path("next").touch()
    terminal.expect(rf"(?s)^(?!.*before).*{FIRST_ROW}phases +after\n")
    terminal.press("q", "^status 0\nrestored\n")
    assert not Path(f"/proc/{int(Path('pid').read_text())}").exists()
    assert not Path("perf.data").exists()


def test_enter_leads_through_the_callers_and_escape_back(terminal):
    terminal.top("--", build("phases.c"))
    terminal.expect(FIRST_ROW + "phases +before\n")
    terminal.press("Space", r"^\[paused\]")
    terminal.press("Enter", rf"Callers of before \(.*\n.*{FIRST_ROW}phases +recurse\n")
    terminal.press("Enter", rf"Callers of before <- recurse \(.*\n.*{FIRST_ROW}phases +main\n")
    terminal.press("Escape", r"Callers of before \(")
    terminal.press("Left", "Functions by self time")
    second = re.split(r"  +", terminal.text().splitlines()[4].strip())[-1]
    terminal.tmux("send-keys", "Down")
    terminal.press("Enter", "Callers of " + re.escape(second[:10]))
    terminal.press("C-c", f"^(\\^C)?status {128 + signal.SIGINT}\nrestored\n")


def test_the_figures_stay_when_the_command_has_ended(terminal):
    terminal.top("--window", "100s", "--", "sh", "-c", f"{build('shares.c')}; exit 3")
    terminal.expect(r"^\[exit status 3\] cpu-clock: \d+ sa")
    terminal.press("Enter", FIRST_ROW + "shares +leaf\n")
    terminal.press("Enter", "Callers of inlined <- leaf")
    shares = {name[:8]: float(share) for share, name in re.findall(r"(\S+)% +shares +(\S+)", terminal.text())}
    assert shares == pytest.approx({"first": 40, "a_worker": 30, "recurse": 20, "main": 10}, abs=12)
    terminal.tmux("resize-window", "-x", 44, "-y", 7)
    terminal.expect(r"% +shares +a_w\w*\.\.\.\w*show\n(.*\n)*Enter callers")
    terminal.press("q", "status 3\nrestored\n")


def test_a_running_process_is_left_running(terminal):
    with subprocess.Popen([build("phases.c")], stdout=subprocess.DEVNULL) as process:
        try:
            terminal.top("-p", process.pid)
            terminal.expect(FIRST_ROW + "phases +before\n")
            terminal.press("q", "^status 0\n")
            assert process.poll() is None
        finally:
            process.kill()


def test_names_from_a_container_stay_text(terminal):
    need_to_run("unshare", "-m", "true")
    os.mkdir("box")
    shutil.move(build("phases.c"), "a\x1b[2Jb")
    terminal.top("--", "unshare", "-m", "sh", "-c", "mount -t tmpfs none box; cp a*b box; exec box/*")
    terminal.expect(FIRST_ROW + r"a\\x1b\[2Jb +before\n")


def test_it_ends_with_its_terminal(terminal):
    terminal.top("--", "nohup", "sh", "-c", "echo $PPID > top; exec sleep 1")
    terminal.expect("cpu-clock")
    wait_until(lambda: Path("top").exists() and Path("top").read_text())
    stat = Path(f"/proc/{int(Path('top').read_text())}/stat")
    terminal.tmux("kill-server")
    wait_until(lambda: " Z " in (run("cat", stat, status=None).stdout or " Z "))


def test_a_failure_to_start_is_readable(terminal):
    terminal.top("--", "no-such-command")
    terminal.expect("command not found\nstatus 127\nrestored\n")


def test_without_a_terminal_nothing_runs():
    assert "no terminal" in waymark("top", "--", "touch", "ran", status=1, start_new_session=True).stderr
    assert not Path("ran").exists()
    assert "one event" in waymark("top", "-e", "cpu-clock,page-faults", "true", status=2).stderr


def test_printed_tables_need_no_terminal():
    def last_table(*flags):
        argv = "top", "--stdio", "--window", "100s", *flags, "--", "sh", "-c", f"{build('shares.c')} >accounts; exit 3"
        text = waymark(*argv, status=3, start_new_session=True).stdout
        return [line.split() for line in text.strip().split("\n\n")[-1].splitlines()[2:]]

    titles, first, _ = last_table("-E", 2)
    assert (titles, first[2:]) == (["Self", "Total", "Object", "Function"], ["shares", "inlined"])
    titles, *table = last_table("-ns", "comm,dso")
    assert titles == ["Self", "Samples", "Object", "Thread"]
    # Time in which a virtual CPU was held up has no samples, but has a row under its thread.
    shares = {
        name: sum(float(row[0][:-1]) for row in table if row[-1] == name) for name in ("shares", "worker", "child")
    }
    used = {name: int(ns) for name, _, ns in map(str.split, Path("accounts").read_text().splitlines())}
    assert shares == pytest.approx({name: 100 * ns / sum(used.values()) for name, ns in used.items()}, abs=15)
