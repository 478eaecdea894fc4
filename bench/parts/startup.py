"""The fixed cost of recording `true`."""

import statistics
import tempfile

from bench.harness import PERF_RECORD, WAYMARK, Table, cost_once, have

RUNS = 15


def add_row(table: Table, name: str, cache: str, *recorder: object) -> None:
    command = "env", f"PERF_BUILDID_DIR={cache}", *recorder, "-o", "out.data", "--", "true"
    costs = [cost_once(*command) for _ in range(RUNS)]
    walls, cpus = [one.wall_s for one in costs], [one.cpu_s for one in costs]
    times = statistics.median(walls), statistics.median(cpus), min(walls), max(walls)
    table.add(name, *(f"{seconds * 1000:,.0f} ms" for seconds in times))


def run() -> Table:
    table = Table(["Recorder", "Wall", "CPU", "Least wall", "Most wall"])
    with tempfile.TemporaryDirectory() as cache:
        add_row(table, "`waymark record`", cache, WAYMARK, "record")
        add_row(table, "`waymark record --no-waits`", cache, WAYMARK, "record", "--no-waits")
        if have("perf"):
            add_row(table, "`perf record --no-bpf-event`", cache, *PERF_RECORD)
            add_row(table, "`perf record`", cache, "perf", "record")
            add_row(table, "`waymark record`, once perf has cached kallsyms", cache, WAYMARK, "record")
    return table
