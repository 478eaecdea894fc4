"""Profiling the heap, beside heaptrack."""

import re
from pathlib import Path

from bench import harness
from bench.harness import WAYMARK, Table, ask

MEASURES = "allocations", "allocated", "peak", "leaked"
UNITS = {"B": 1, "K": 1e3, "M": 1e6, "G": 1e9}


def our_totals(recording: str) -> list[float]:
    return [
        ask("report", "--measure", measure, "--sort", "pid", recording)["events"][0]["period"] for measure in MEASURES
    ]


def heaptrack_totals(recording: Path) -> list[float]:
    printed = harness.run("heaptrack_print", "--print-histogram", "sizes.txt", recording)
    sizes = [[int(word) for word in line.split()] for line in Path("sizes.txt").read_text().splitlines()]
    amounts = re.findall(r"^(?:peak heap memory consumption|total memory leaked): ([\d.]+)(\w)", printed, re.M)
    return [
        sum(count for _, count in sizes),
        sum(size * count for size, count in sizes),
        *(float(number) * UNITS[unit] for number, unit in amounts),
    ]


def run() -> Table:
    harness.need("heaptrack", "heaptrack_print")
    program = harness.workload("allocations.cc")
    table = Table(["", "CPU time", "Added", "File", "Calls", "Allocated", "Peak", "Leaked"])
    alone = harness.cost(program).cpu_s

    def add(name: str, cpu_s: float, recording: Path, totals: list[float]) -> None:
        calls, *amounts = totals
        costs = f"{cpu_s:.2f} s", f"{cpu_s - alone:.2f} s", f"{recording.stat().st_size / 1e6:.1f} MB"
        table.add(name, *costs, f"{calls:,.0f}", *(f"{amount / 1e6:.1f} MB" for amount in amounts))

    table.add("The program alone", f"{alone:.2f} s", *[""] * 6)
    cpu_s = harness.cost("heaptrack", "-o", "theirs", program, runs=1).cpu_s
    theirs = next(Path().glob("theirs.*"))
    add("heaptrack", cpu_s, theirs, heaptrack_totals(theirs))
    for flags, runs in (["--heap"], 5), (["--heap=exact", "-z"], 1):
        cpu_s = harness.cost(WAYMARK, "record", *flags, "-o", "ours.data", "--", program, runs=runs).cpu_s
        add(f"`record {' '.join(flags)}`", cpu_s, Path("ours.data"), our_totals("ours.data"))
    return table
