"""Probes, beside bpftrace's."""

import os
import re
import statistics
import subprocess

from bench import harness
from bench.harness import WAYMARK, Table

RUNS = 5
PAIR = """uprobe:{0} /pid == cpid/ {{ @s[tid] = nsecs }}
uretprobe:{0} /@s[tid]/ {{ @h = hist(nsecs - @s[tid]); delete(@s[tid]) }}"""


def microseconds(outputs: list[str]) -> str:
    """The median of the nanoseconds that the workload printed."""
    return f"{statistics.median(int(re.findall(r'^[0-9]+$', text, re.M)[0]) for text in outputs) / 1000:.2f} us"


def call_cost(*argv: object) -> str:
    return microseconds([harness.run(*argv) for _ in range(RUNS)])


def attached(*argv: object) -> str:
    with subprocess.Popen(harness.words(*argv), stdout=subprocess.PIPE, text=True) as target:
        harness.run(WAYMARK, "record", "--heap", "-p", target.pid)
        return target.communicate()[0]


def run() -> Table:
    if os.geteuid():
        raise harness.Skipped("needs root")
    harness.need("bpftrace")
    program = harness.workload("probed.c")
    table = Table(["CPU time for each", "As root", "bpftrace", "Without root"])
    for title, function, calls in [
        ("Span of a hot function that begins with a push", "framed", 1_000_000),
        ("The same, in its first 1,000 calls", "framed", 1000),
        ("Span of a hot function that begins with a comparison", "leaf", 200_000),
    ]:
        record = WAYMARK, "record", "--probe", function, "--probe-budget", 100
        ours = call_cost(*record, program, function, calls, 0)
        if harness.ask("spans")["spans"][0]["count"] != calls:
            raise harness.Failed("spans are missing")
        theirs = call_cost(
            "bpftrace", "-e", PAIR.format(f"{program}:{function}"), "-c", f"{program} {function} {calls} 0"
        )
        table.add(
            title, ours, theirs, call_cost(*record, "--source", "perf", program, function, min(calls, 20_000), 100)
        )
    running = microseconds([attached(program, "allocate", 50_000, 1500) for _ in range(RUNS)])
    preloaded = call_cost(WAYMARK, "record", "--heap", program, "allocate", 5_000_000, 0)
    table.add("`malloc` and `free`, with `--heap -p`", running, "", "")
    table.add("The same, with the preloaded library", preloaded, "", preloaded)
    return table
