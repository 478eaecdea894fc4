"""The fixed cost of recording `true`."""

import tempfile
import time
from statistics import median

from bench.harness import PERF_RECORD, WAYMARK, Cost, Table, cost_once, have

RUNS, PAUSE_S = 9, 0.2


def costs(command: tuple[object, ...], pause_s: float) -> list[Cost]:
    found = []
    for _ in range(RUNS):
        time.sleep(pause_s)
        found.append(cost_once(*command))
    return found


def add_row(table: Table, name: str, cache: str, *recorder: object) -> None:
    command = "env", f"PERF_BUILDID_DIR={cache}", *recorder, "-o", "out.data", "--", "true"
    apart, close = costs(command, PAUSE_S), costs(command, 0)
    walls, cpus = [one.wall_s for one in apart], [one.cpu_s for one in apart + close]
    times = median(walls), median(cpus), max(cpus), median(one.wall_s for one in close)
    table.add(name, *(f"{seconds * 1000:,.0f} ms" for seconds in times))


def run() -> Table:
    table = Table(["Recorder", "Wall", "CPU", "Most CPU", "Wall, straight after another"])
    with tempfile.TemporaryDirectory() as cache:
        add_row(table, "`waymark record`", cache, WAYMARK, "record")
        add_row(table, "`waymark record --source perf`", cache, WAYMARK, "record", "--source", "perf")
        if have("perf"):
            add_row(table, "`perf record --no-bpf-event`", cache, *PERF_RECORD)
            add_row(table, "`perf record`", cache, "perf", "record")
    return table
