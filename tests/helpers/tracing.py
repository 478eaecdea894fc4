"""What the tests of tracepoints, uprobes and breakpoints share."""

import functools
from pathlib import Path

import pytest
from support import WAYMARK, need, need_root, run

IN_TRACEFS = 'mount -t tracefs none /sys/kernel/tracing; cd /sys/kernel/tracing && cat "$1"'


def read_tracefs(name):
    """From a mount that nobody else sees. None if it cannot be read."""
    need_root()
    need("unshare")
    done = run("unshare", "-m", "sh", "-c", IN_TRACEFS, "sh", name, status=None)
    return None if done.returncode else done.stdout


@functools.cache
def has(name):
    return read_tracefs(name) is not None


def need_tracepoints():
    if not has("events/syscalls/sys_enter_getppid/id"):
        pytest.skip("needs tracefs, with tracepoints for system calls")


def need_uprobes():
    if not has("uprobe_events"):
        pytest.skip("needs uprobes")


def with_uprobes(*argv):
    """Runs a waymark that must remove the uprobes that it places. Others' come and go meanwhile."""
    done = run("sh", "-c", 'echo $$ >waymark.pid; exec "$@"', "sh", WAYMARK, *argv)
    assert f":waymark_{int(Path('waymark.pid').read_text())}_" not in read_tracefs("uprobe_events")
    return done


def address_of(program, symbol):
    need("nm")
    return next(
        int(line.split()[0], 16) for line in run("nm", program).stdout.splitlines() if line.endswith(f" {symbol}")
    )
