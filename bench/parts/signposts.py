"""The cost of a span."""

from pathlib import Path

from bench import harness
from bench.harness import BUILD, ROOT, WAYMARK, WORKLOADS, Table, ask

RATES = (1_000_000, 5_000_000)


def costs(printed: str) -> list[str]:
    return [f"{float(word):.1f} ns" for word in printed.split()]


def run() -> Table:
    table = Table(["Spans a second", "Median", "Mean", "Two `clock_gettime`", "Dropped", "Bytes a span"])
    # Not a cached workload: it must have today's library.
    inputs = WORKLOADS / "signposts.c", BUILD / "libwaymark-signpost.a"
    harness.run("cc", "-O2", f"-I{ROOT}/include", *inputs, "-pthread", "-o", "signposts")
    table.add("Not recorded", *costs(harness.run("./signposts")), "", "")
    for rate in RATES:
        printed = harness.run(WAYMARK, "record", "-o", "out.data", "--", "./signposts", rate)
        found = ask("spans", "out.data")
        count = found["spans"][0]["count"]
        dropped = found["dropped"] / (found["dropped"] + 2 * count)
        table.add(f"{rate:,}", *costs(printed), f"{dropped:.1%}", f"{Path('out.data').stat().st_size / count:.1f}")
    return table
