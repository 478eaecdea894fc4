"""Naming a program with much debug information.

The program has 200 units made from `bench/workloads/unit.cc`, and runs a quarter of them for about a tenth of a
second. The figures are those of all of `waymark record -F 10000`, so they include the program and the recorder's
start, which the last row shows alone. Medians of three runs.
"""

from pathlib import Path

from bench import harness, units
from bench.harness import WAYMARK, Table, cached, cost


def without_dwarf(plain: Path) -> Path:
    return cached(f"{plain.name}-stripped", lambda to: harness.run("objcopy", "--strip-debug", plain, to))


def run() -> Table:
    harness.need("objcopy")
    table = Table(["Debug information", "File", "Wall", "CPU", "Memory"])
    plain = units.program(200)
    for name, path in {"Plain": plain, "zlib": units.compressed(plain), "None": without_dwarf(plain)}.items():
        used = cost(WAYMARK, "record", "-F", 10_000, "-o", "out.data", "--", path, runs=3)
        times = (f"{seconds:.2f} s" for seconds in (used.wall_s, used.cpu_s))
        table.add(name, f"{path.stat().st_size / 1e6:.0f} MB", *times, f"{used.peak_mb:.0f} MB")
    return table
