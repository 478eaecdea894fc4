"""Recording never kills its target, takes its memory or its terminal, or needs a limit that it lacks."""

import os
import pty
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import BUILD, ROOT, WAYMARK, ask, build, need_root, need_to_run, run, stack_weights, wait_until, waymark

SIGNPOSTS = (f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
EVERYWHERE = {"work": 300, "worked": 3}


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    return build("confined.c", *SIGNPOSTS, output=tmp_path_factory.mktemp("confined") / "confined")


def counts():
    found = ask("spans")
    assert found["dropped"] == 0
    return {row["name"]: row["count"] for row in found["spans"] + found["marks"]}


@contextmanager
def attached(target, *flags):
    """Yields a list that gets what the recorder said."""
    said = []
    with subprocess.Popen([WAYMARK, "record", "-p", str(target.pid), *flags], stderr=subprocess.PIPE) as recorder:
        try:
            wait_until(Path("perf.data").exists)
            yield said
        finally:
            recorder.terminate()
            said.append(recorder.stderr.read().decode())


def test_signposts_make_no_system_call_in_threads_children_or_at_exit(confined):
    run(confined, "seccomp")
    waymark("record", "--", confined, "seccomp")
    assert counts() == EVERYWHERE
    (worked,) = ask("spans")["marks"]
    assert all(found["stack"][-1] == "work" and found["stack"][0] != "[truncated]" for found in worked["stacks"])


@pytest.mark.parametrize("mode", ["--heap", "--heap=exact"])
def test_the_heap_library_makes_none_either(confined, mode):
    waymark("record", mode, "--", confined, "seccomp")
    leaks = stack_weights("--measure", "leaked")
    assert sum(size for stack, size in leaks.items() if stack.endswith(";work")) == pytest.approx(300_000, rel=0.5)
    assert not any("[truncated]" in stack for stack in leaks if stack.endswith(";work"))


def test_a_sandboxed_program_can_be_attached_to(confined):
    with subprocess.Popen([confined, "seccomp", "wait"], **PIPES) as target:
        assert target.stdout.readline() == b"ready\n"
        with attached(target):
            target.stdin.close()
            assert target.wait() == 0
    assert counts() == EVERYWHERE


def test_a_filter_that_only_returns_errors_leaves_signposts_on(confined):
    waymark("record", "--", build("forbid.c"), confined)
    assert counts() == EVERYWHERE


@pytest.mark.parametrize("sandboxed", [False, True])
def test_the_first_library_is_switched_on_only_outside_a_sandbox(sandboxed):
    def is_on():
        target.stdin.write(b"?")
        return {b"0": False, b"1": True}[target.stdout.read(1)]

    with subprocess.Popen([build("first_library.c"), *["sandbox"] * sandboxed], **PIPES) as target:
        assert not is_on()
        with attached(target) as said:
            assert is_on() != sandboxed
        assert ("seccomp filter" in said[0]) == sandboxed and not is_on()


def test_locked_memory_does_not_grow_with_threads(confined):
    need_root()
    alone = int(run(confined, "lock").stdout)
    assert int(waymark("record", "--", confined, "lock").stdout) == alone < 24
    assert counts() == {"alive": 64}


def test_a_limit_on_addresses_leaves_the_program_its_room(tmp_path):
    program = build("signposts.c", *SIGNPOSTS)
    waymark("record", "--heap", "--", "sh", "-c", f"ulimit -s 256; ulimit -v 200000; exec {program} crowd")
    assert counts() == {"alive": 500}


def few_locks():
    resource.setrlimit(10, (100, 100))  # RLIMIT_LOCKS


def test_a_low_limit_on_locks_costs_no_signposts_and_no_warning(confined):
    assert "warning" not in waymark("record", "--", confined, preexec_fn=few_locks).stderr
    assert counts() == EVERYWHERE
    Path("perf.data").unlink()
    script = f"echo; read _; exec {confined} free wait"
    with subprocess.Popen(["sh", "-c", script], preexec_fn=few_locks, **PIPES) as target:
        target.stdout.readline()
        with attached(target) as said:
            target.stdin.write(b"\n")
            assert target.stdout.readline() == b"ready\n"
            wait_until(lambda: target.stdin.write(b".") and "read" in waymark("spans", status=None).stdout)
    assert "LOCKS" not in said[0]


def test_the_heap_library_keeps_no_descriptor():
    script = "ls /proc/$$/fd"
    assert waymark("record", "--heap", "--", "sh", "-c", script).stdout == run("sh", "-c", script).stdout


def test_no_listener_stays_in_a_dead_network_namespace(confined):
    need_to_run("unshare", "--net", "true")

    def sockets():
        links = [os.path.realpath(link) for link in Path(f"/proc/{recorder.pid}/fd").iterdir()]
        return sum("socket:" in link for link in links)

    with (
        subprocess.Popen(["unshare", "--net", confined, "free", "wait"], **PIPES) as inside,
        subprocess.Popen(["cat"], **PIPES) as outside,
    ):
        inside.stdout.readline()
        with subprocess.Popen(
            [WAYMARK, "record", "-p", f"{inside.pid},{outside.pid}"], stdin=subprocess.DEVNULL
        ) as recorder:
            wait_until(Path("perf.data").exists)
            before = sockets()
            inside.communicate()
            wait_until(lambda: sockets() < before)
            recorder.terminate()
    assert counts() == EVERYWHERE


def test_a_second_ctrl_c_leaves_the_terminal_to_the_command():
    # A handler that interrupts print cannot print.
    script = "import os,signal\nsignal.signal(2, lambda *_: os.write(1, b'caught'))\nprint('ready')\nexit(int(input()))"
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(WAYMARK, [WAYMARK, "record", "--", sys.executable, "-c", script])

    def expect(text):
        shown = b""
        while text not in shown:
            shown += os.read(terminal, 4096)

    expect(b"ready")
    os.write(terminal, b"\3")
    expect(b"waiting for")
    os.write(terminal, b"\3")
    expect(b"caught")
    os.write(terminal, b"7\n")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    os.close(terminal)
