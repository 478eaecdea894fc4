"""What a process that is not recorded pays.

It computes, or switches, on one core. The recorded target is on another: asleep, or starting short processes.
"""

import os
import statistics
import subprocess
import time

from bench import harness
from bench.harness import WAYMARK, Skipped, Table, words, workload
from bench.parts.slowdown import CLOCKS_SETTLE_S, take_turn
from bench.parts.switching import time_volley

ROUNDS, TURNS = 7, 100
TARGETS = {
    "Asleep: clocks on its threads": "exec sleep 60",
    "Forking: clocks on the CPUs": "while /bin/true; do :; done",
}


def time_computing() -> float:
    command = words("taskset", "-c", max(os.sched_getaffinity(0)), workload("mixed.cc"), "turns")
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as copy:
        return statistics.median(take_turn(copy)[0] for _ in range(TURNS))


def times_beside(script: str, *recorder: object) -> tuple[float, float]:
    command = words("taskset", "-c", min(os.sched_getaffinity(0)), *recorder, "sh", "-c", script)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as target:
        time.sleep(CLOCKS_SETTLE_S if recorder else 0)
        times = time_computing(), time_volley([])
        target.terminate()
    return times


def run() -> Table:
    if harness.CORES < 2 or os.geteuid():
        raise Skipped("needs root and two cores")
    table = Table(["The target", "A stranger that computes", "Two that switch every 5 us"])
    for name, script in TARGETS.items():
        rounds = [(times_beside(script), times_beside(script, WAYMARK, "record", "--")) for _ in range(ROUNDS)]
        table.add(name, *(f"{statistics.median(on[i] / off[i] for off, on in rounds) - 1:+.1%}" for i in (0, 1)))
    return table
