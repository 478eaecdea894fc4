"""The fixed cost of recording `true`."""

from bench.harness import PERF_RECORD, WAYMARK, Table, cost, have


def run() -> Table:
    table = Table(["Recorder", "Wall", "CPU"])
    recorders = {"`waymark record`": [str(WAYMARK), "record"]}
    if have("perf"):
        recorders |= {"`perf record --no-bpf-event`": PERF_RECORD, "`perf record`": ["perf", "record"]}
    for name, recorder in recorders.items():
        took = cost(*recorder, "-o", "out.data", "--", "true")
        table.add(name, f"{took.wall_s * 1000:,.0f} ms", f"{took.cpu_s * 1000:,.0f} ms")
    return table
