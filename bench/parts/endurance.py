"""Memory and descriptors of a flight recorder while processes and programs come and go.

It runs for $WAYMARK_BENCH_MINUTES, by default half of one, and asks for a snapshot at each reading.
"""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from bench.harness import WAYMARK, Failed, Table, ask, words

READINGS = 5
# Each turn runs short processes, and one program that no turn has run before.
CHURN = """while :; do
    cp /bin/ls program && ./program -lR /usr/include/linux >/dev/null && rm program
    seq 3000 | sort -r | wc >/dev/null; sleep 0.05; echo >>turns
done"""


def read_state(pid: int) -> tuple[str, int]:
    own_kb = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    if not own_kb:
        raise Failed("the recorder ended early")
    return f"{int(own_kb[1]) * 1024 / 1e6:.1f} MB", len(os.listdir(f"/proc/{pid}/fd"))


def run() -> Table:
    seconds = 60 * float(os.environ.get("WAYMARK_BENCH_MINUTES", "0.5"))
    table = Table(["After", "Turns of 8 processes", "Memory (RssAnon)", "Descriptors"])
    command = words(WAYMARK, "record", "--flight", "2s", "--", "sh", "-c", CHURN)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
        try:
            for reading in range(1, READINGS + 1):
                time.sleep(seconds / READINGS)
                turns = Path("turns").stat().st_size
                table.add(f"{reading * seconds / READINGS:.0f} s", f"{turns:,}", *read_state(recorder.pid))
                recorder.send_signal(signal.SIGUSR2)
        finally:
            recorder.terminate()
    if not ask("report", f"perf.data.{READINGS}")["events"][0]["samples"]:
        raise Failed("the last snapshot is empty")
    return table
