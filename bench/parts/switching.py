"""Slowdown of redis-server under redis-benchmark, where threads switch all the time.

Servers, recorded and not, stay alive together and take turns at short runs. Each run is compared with the plain
server's run beside it.
"""

import random
import statistics
from contextlib import ExitStack

from bench import harness, redis
from bench.harness import PERF_RECORD, WAYMARK, Table, have, need, words

TURNS, REQUESTS = 11, 60_000
PLAIN = "plain"


def requests_a_second(socket: str, clients: int) -> float:
    lines = harness.run(
        "redis-benchmark", "-s", socket, "-c", clients, "-n", REQUESTS // (1 + 2 * (clients == 1)), "-t", "get", "--csv"
    )
    return float(lines.splitlines()[-1].split(",")[1].strip('"'))


def slowdowns(sockets: dict[str, str], clients: int) -> dict[str, str]:
    shuffler = random.Random(1)
    turns = [
        {name: requests_a_second(sockets[name], clients) for name in shuffler.sample(list(sockets), len(sockets))}
        for _ in range(TURNS)
    ]
    return {name: f"{statistics.median(turn[PLAIN] / turn[name] for turn in turns) - 1:+.1%}" for name in sockets}


def run() -> Table:
    need("redis-benchmark")
    recorders: dict[str, list[str]] = {
        PLAIN: [],
        "None (a control)": [],
        "`waymark record`": words(WAYMARK, "record", "-o", "default.data", "--"),
        "`waymark record --no-waits`": words(WAYMARK, "record", "--no-waits", "-o", "no-waits.data", "--"),
    }
    if have("perf"):
        recorders["`perf record -F 999`"] = words(*PERF_RECORD, "-F", 999, "--no-buildid", "-o", "perf.data", "--")
    sockets = {name: f"redis-{number}" for number, name in enumerate(recorders)}
    with ExitStack() as stack:
        for name, recorder in recorders.items():
            stack.enter_context(redis.server(sockets[name], recorder))
        columns = [slowdowns(sockets, clients) for clients in (50, 1)]
    table = Table(["Recorder", "50 clients", "1 client"])
    for name in list(recorders)[1:]:
        table.add(name, *(column[name] for column in columns))
    return table
