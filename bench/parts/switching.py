"""Slowdown of programs that switch threads all the time.

Each run has fresh processes and one recorder alive, since a clock on a whole CPU would slow the others too. It is
compared with the plain run of its turn.
"""

import os
import random
import statistics
from collections.abc import Callable

from bench import harness, redis
from bench.harness import PERF_RECORD, WAYMARK, Table, have, need, words, workload

TURNS, REQUESTS = 9, 90_000
PLAIN = "plain"

Timer = Callable[[list[str]], float]


def time_volley(recorder: list[str]) -> float:
    return float(harness.run(*recorder, "taskset", "-c", max(os.sched_getaffinity(0)), workload("volley.c")))


def redis_with(clients: int) -> Timer:
    def time_a_request(recorder: list[str]) -> float:
        load = "-c", clients, "-n", REQUESTS // (1 + 2 * (clients == 1)), "-t", "get", "--csv"
        with redis.server("redis.socket", recorder):
            lines = harness.run("redis-benchmark", "-s", "redis.socket", *load)
        return 1 / float(lines.splitlines()[-1].split(",")[1].strip('"'))

    return time_a_request


def slowdowns(recorders: dict[str, list[str]], timer: Timer) -> dict[str, str]:
    shuffler = random.Random(1)
    turns = [
        {name: timer(recorders[name]) for name in shuffler.sample(list(recorders), len(recorders))}
        for _ in range(TURNS)
    ]
    return {name: f"{statistics.median(turn[name] / turn[PLAIN] for turn in turns) - 1:+.1%}" for name in recorders}


def run() -> Table:
    need("redis-benchmark")
    recorders: dict[str, list[str]] = {
        PLAIN: [],
        "None (a control)": [],
        "`waymark record`": words(WAYMARK, "record", "--"),
        "`waymark record --source perf`": words(WAYMARK, "record", "--source", "perf", "--"),
    }
    if have("perf"):
        recorders["`perf record -g -F 999`"] = words(
            *PERF_RECORD, "-g", "-F", 999, "--no-buildid", "-o", "perf.data", "--"
        )
    timers = {"Two processes": time_volley, "redis, 50 clients": redis_with(50), "redis, 1 client": redis_with(1)}
    columns = [slowdowns(recorders, timer) for timer in timers.values()]
    table = Table(["Recorder", *timers])
    for name in list(recorders)[1:]:
        table.add(name, *(column[name] for column in columns))
    return table
