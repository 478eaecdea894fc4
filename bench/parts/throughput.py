"""What each option between ring and disk buys, at 20 kHz on every core."""

import shlex
from pathlib import Path

from bench.harness import CORES, WAYMARK, Table, ask, cost_once, on_every_core, words, workload

SECONDS = 3
OPTIONS = ["", "--call-graph fp", "-z", "--aio", "--mmap-flush 4M", "--affinity cpu", "--threads=2", "--overwrite"]
STALLED = "{} | (sleep 3; cat >out.data)"


def add_row(table: Table, name: str, options: str, shell: str) -> None:
    command = on_every_core(workload("mixed.cc"), SECONDS)
    record = words(WAYMARK, "record", "-e", "cpu-clock", "-F", 20_000, *options.split(), "--", *command)
    took = cost_once("sh", "-c", shell.format(shlex.join(record)))
    due = 20_000 * CORES * SECONDS
    own_us = (took.cpu_s - CORES * SECONDS) / due * 1e6
    size = Path("out.data").stat().st_size
    table.add(
        name,
        f"{ask('info', 'out.data')['lost']:,}",
        f"{size / 1e6:.1f} MB",
        f"{own_us:.1f} us",
        f"{took.peak_mb:.0f} MB",
    )
    Path("out.data").unlink()


def run() -> Table:
    table = Table(["Options", "Lost", "File", "Recorder's CPU a sample", "Peak memory"])
    for options in OPTIONS:
        add_row(table, f"`{options}`" if options else "None", f"{options} -o out.data", "exec {}")
    for options in ("-o -", "-o - --aio=64"):
        add_row(table, f"`{options}`, read after 3 s", options, STALLED)
    return table
