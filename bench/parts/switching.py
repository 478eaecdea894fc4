"""Slowdown of redis-server under redis-benchmark, where threads switch all the time.

Servers, recorded and not, stay alive together and take turns at short runs. Each run is compared with the plain
server's run beside it.
"""

import random
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from bench import harness
from bench.harness import WAYMARK, Failed, Table, need, words

TURNS, REQUESTS = 11, 150_000
PLAIN = "plain"


def start_server(stack: ExitStack, socket: str, recorder: list[str]) -> None:
    server = words("redis-server", "--port", 0, "--unixsocket", socket, "--save", "")
    process = stack.enter_context(
        subprocess.Popen([*recorder, *server], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    )
    stack.callback(process.terminate)
    while not Path(socket).exists():
        if process.poll() is not None:
            raise Failed(f"{process.args!r} ended early")
        time.sleep(0.01)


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
    need("redis-server", "redis-benchmark")
    recorders = {
        PLAIN: [],
        "None (a control)": [],
        "`waymark record`": words(WAYMARK, "record", "-o", "default.data", "--"),
        "`waymark record --no-waits`": words(WAYMARK, "record", "--no-waits", "-o", "no-waits.data", "--"),
    }
    sockets = {name: f"redis-{number}" for number, name in enumerate(recorders)}
    with ExitStack() as stack:
        for name, recorder in recorders.items():
            start_server(stack, sockets[name], recorder)
        columns = [slowdowns(sockets, clients) for clients in (50, 1)]
    table = Table(["Recorder", "50 clients", "1 client"])
    for name in list(recorders)[1:]:
        table.add(name, *(column[name] for column in columns))
    return table
