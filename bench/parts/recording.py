"""Recording at 10 kHz on every core."""

from pathlib import Path

from bench.harness import CORES, PERF_RECORD, WAYMARK, Table, ask, cost_once, have, on_every_core, workload

SECONDS = 4


def run() -> Table:
    table = Table(["Recorder", "Samples", "Lost", "File", "Bytes a sample", "Recorder's CPU a sample"])
    command = on_every_core(workload("mixed.cc"), SECONDS)
    recorders = {"`waymark record`": [str(WAYMARK), "record"]}
    if have("perf"):
        recorders["`perf record --call-graph dwarf`"] = [*PERF_RECORD, "--call-graph", "dwarf"]
    for name, recorder in recorders.items():
        took = cost_once(*recorder, "-F", 10_000, "-o", "out.data", "--", *command)
        # The workload stops when it has used its CPU time, so the rest is the recorder's.
        own_s = took.cpu_s - CORES * SECONDS
        samples = ask("report", "--sort", "comm", "out.data")["events"][0]["samples"]
        size = Path("out.data").stat().st_size
        lost = ask("info", "out.data")["lost"]
        each = f"{size / samples:,.0f}", f"{own_s / samples * 1e6:.1f} us"
        table.add(name, f"{samples:,}", f"{lost:,}", f"{size / 1e6:.1f} MB", *each)
        Path("out.data").unlink()
    return table
