"""Slowdown of the target at the default rate.

A machine's speed drifts by more than the 1% sought here. So copies of one program, recorded and not, stay alive
on one core and take turns at the same few milliseconds of work; each turn is compared with the plain copy's
turn beside it. Rounds with fresh processes even out the luck of memory layout, and give the interval.
"""

import os
import random
import statistics
import subprocess
import time
from contextlib import ExitStack

from bench.harness import PERF_RECORD, WAYMARK, Failed, Table, have, words, workload

ROUNDS, TURNS = 16, 25
T_95 = 2.13  # Student's t for ROUNDS - 1 degrees of freedom
PLAIN = "plain"
# Until then, BPF's clocks are on whole CPUs, and would slow the plain copy too.
CLOCKS_SETTLE_S = 1.6


def take_turn(copy: "subprocess.Popen[bytes]") -> list[int]:
    """The turn's wall and CPU time."""
    assert copy.stdin and copy.stdout
    copy.stdin.write(b"\n")
    line = copy.stdout.readline()
    if not line:
        raise Failed(f"{copy.args!r} ended early")
    return [int(word) for word in line.split()]


def play_round(commands: dict[str, list[str]], shuffler: random.Random) -> dict[str, list[float]]:
    """For each command, the median ratio of its turns to the plain ones, by each clock."""
    turns: dict[str, list[list[int]]] = {name: [] for name in commands}
    with ExitStack() as stack:
        copies = {
            name: stack.enter_context(
                subprocess.Popen(argv, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            )
            for name, argv in commands.items()
        }
        for copy in copies.values():
            take_turn(copy)
        time.sleep(CLOCKS_SETTLE_S)
        for _ in range(TURNS):
            for name in shuffler.sample(list(copies), len(copies)):
                turns[name].append(take_turn(copies[name]))
    return {
        name: [statistics.median(own[i][clock] / turns[PLAIN][i][clock] for i in range(TURNS)) for clock in (0, 1)]
        for name, own in turns.items()
    }


def interval(ratios: list[float]) -> str:
    return f"{statistics.mean(ratios) - 1:+.1%} ± {T_95 * statistics.stdev(ratios) / len(ratios) ** 0.5:.1%}"


def run() -> Table:
    target = words("taskset", "-c", max(os.sched_getaffinity(0)), workload("mixed.cc"), "turns")
    commands = {
        PLAIN: target,
        "None (a control)": target,
        "`waymark record`": words(WAYMARK, "record", "-o", "waymark.data", "--", *target),
        "The timer alone: `--call-graph none --no-waits`": words(
            WAYMARK, "record", "--call-graph", "none", "--no-waits", "-o", "bare.data", "--", *target
        ),
    }
    if have("perf"):
        flags = "--call-graph", "dwarf", "-F", 999, "--no-buildid", "-o", "perf.data"
        commands["`perf record --call-graph dwarf -F 999`"] = words(*PERF_RECORD, *flags, "--", *target)
    shuffler = random.Random(1)
    rounds = [play_round(commands, shuffler) for _ in range(ROUNDS)]
    table = Table(["Recorder", "Wall time", "CPU time"])
    for name in list(commands)[1:]:
        table.add(name, *(interval([one[name][clock] for one in rounds]) for clock in (0, 1)))
    return table
