"""Reading larger recordings."""

from bench import recordings
from bench.harness import WAYMARK, Table, ask, cost


def run() -> Table:
    table = Table(["Samples", "File", "CPU", "Wall", "Memory"])
    million = recordings.call_chains()
    for path in (recordings.call_chains(100_000), million, recordings.repeated(million, 10)):
        samples = sum(event["samples"] for event in ask("report", path)["events"])
        took = cost(WAYMARK, "report", path, runs=3)
        size = f"{path.stat().st_size / 1e6:,.0f} MB"
        table.add(f"{samples:,}", size, f"{took.cpu_s:.2f} s", f"{took.wall_s:.2f} s", f"{took.peak_mb:.0f} MB")
    return table
