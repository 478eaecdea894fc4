"""Stopping a recorder. A signal takes effect only once its target runs, so these wait for that."""

import signal
from pathlib import Path

from support import wait_until

# For the shell that is being recorded.
STOP_RECORDER = "kill -STOP $PPID; until grep -q '^State:.T' /proc/$PPID/status; do sleep 0.01; done"


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{process.pid}/status").read_text(), "a process to stop")
