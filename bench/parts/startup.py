"""The fixed cost of recording `true`."""

import statistics
import time

from bench.harness import PERF_RECORD, WAYMARK, Table, cost_once, have

RUNS, PAUSE_S = 9, 0.2


def medians(recorder: list[str], pause_s: float) -> tuple[float, float]:
    """Wall and CPU time."""
    costs = []
    for _ in range(RUNS):
        time.sleep(pause_s)
        costs.append(cost_once(*recorder, "-o", "out.data", "--", "true"))
    return statistics.median(one.wall_s for one in costs), statistics.median(one.cpu_s for one in costs)


def run() -> Table:
    table = Table(["Recorder", "Wall", "CPU", "Wall, straight after another"])
    recorders = {"`waymark record`": [str(WAYMARK), "record"]}
    recorders["`waymark record --no-waits`"] = [str(WAYMARK), "record", "--no-waits"]
    if have("perf"):
        recorders |= {"`perf record --no-bpf-event`": PERF_RECORD, "`perf record`": ["perf", "record"]}
    for name, recorder in recorders.items():
        times = *medians(recorder, PAUSE_S), medians(recorder, 0)[0]
        table.add(name, *(f"{seconds * 1000:,.0f} ms" for seconds in times))
    return table
