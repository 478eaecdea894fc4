"""Recording at 10 kHz on every core."""

from pathlib import Path
from typing import NamedTuple

from bench.harness import CORES, PERF_RECORD, WAYMARK, Table, ask, cost_once, have, on_every_core, workload

SECONDS, FEWER_SECONDS = 8, 2


class Recording(NamedTuple):
    samples: int
    lost: int
    size: int
    own_s: float


def record(recorder: list[str], seconds: int) -> Recording:
    command = on_every_core(workload("mixed.cc"), seconds)
    took = cost_once(*recorder, "-F", 10_000, "-o", "out.data", "--", *command)
    samples = ask("report", "--sort", "comm", "out.data")["events"][0]["samples"]
    lost, size = ask("info", "out.data")["lost"], Path("out.data").stat().st_size
    Path("out.data").unlink()
    # The workload stops when it has used its CPU time, so the rest is the recorder's.
    return Recording(samples, lost, size, took.cpu_s - CORES * seconds)


def run() -> Table:
    columns = "Samples", "Lost", "File", "Bytes a sample", "Recorder's CPU a sample", "For each further sample"
    table = Table(["Recorder", *columns])
    recorders = {"`waymark record`": [str(WAYMARK), "record"]}
    if have("perf"):
        recorders["`perf record --call-graph dwarf`"] = [*PERF_RECORD, "--call-graph", "dwarf"]
    for name, recorder in recorders.items():
        short, long = record(recorder, FEWER_SECONDS), record(recorder, SECONDS)
        each_s = long.own_s / long.samples, (long.own_s - short.own_s) / (long.samples - short.samples)
        sizes = f"{long.size / 1e6:.1f} MB", f"{long.size / long.samples:,.0f}"
        table.add(name, f"{long.samples:,}", f"{long.lost:,}", *sizes, *(f"{one * 1e6:.1f} us" for one in each_s))
    return table
