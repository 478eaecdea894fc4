"""Memory and descriptors of a flight recorder while processes and programs come and go.

It runs for $WAYMARK_BENCH_MINUTES, by default half of one, and asks for a snapshot at each reading.
"""

import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from bench.harness import WAYMARK, Failed, Table, ask, words

READINGS = 5
TURNS = "while :; do {} -l /usr/include >/dev/null; seq 3000 | sort -r | wc >/dev/null; sleep 0.1; echo >>turns; done"
# The second has, in each turn, a file that no turn has run before.
CHURNS = {"same": TURNS.format("ls"), "new": TURNS.format("rm -f program; cp /bin/ls program; ./program")}


def read_state(pid: int) -> tuple[str, int]:
    own_kb = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    if not own_kb:
        raise Failed("the recorder ended early")
    return f"{int(own_kb[1]) * 1024 / 1e6:.1f} MB", len(os.listdir(f"/proc/{pid}/fd"))


def run() -> Table:
    seconds = 60 * float(os.environ.get("WAYMARK_BENCH_MINUTES", "0.5"))
    same = ["Turns of 5 processes", "Memory (RssAnon)", "Descriptors"]
    table = Table(["After", *same, "Turns with a new binary each", "Memory", "Descriptors"])
    recorders = {}
    with ExitStack() as stack:
        for name, churn in CHURNS.items():
            Path(name).mkdir()
            command = words(WAYMARK, "record", "--flight", "2s", "--", "sh", "-c", churn)
            recorders[name] = stack.enter_context(subprocess.Popen(command, cwd=name, stderr=subprocess.DEVNULL))
            stack.callback(recorders[name].terminate)
        for reading in range(1, READINGS + 1):
            time.sleep(seconds / READINGS)
            cells: list[object] = []
            for name, recorder in recorders.items():
                cells += f"{Path(name, 'turns').stat().st_size:,}", *read_state(recorder.pid)
                recorder.send_signal(signal.SIGUSR2)
            table.add(f"{reading * seconds / READINGS:.0f} s", *cells)
    if not all(ask("report", f"{name}/perf.data.{READINGS}")["events"][0]["samples"] for name in CHURNS):
        raise Failed("a last snapshot is empty")
    return table
