"""Fleets: ten million samples through ClickHouse."""

import os
from pathlib import Path

from bench import recordings
from bench.harness import WAYMARK, Cost, Failed, Skipped, Table, ask, cost_once
from tests.helpers import clickhouse


def cpu_seconds(server: clickhouse.Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def totals(path: object) -> tuple[int, int]:
    (event,) = ask("report", path)["events"]
    return event["samples"], event["period"]


def bytes_per_row(server: clickhouse.Server, table: str) -> float:
    parts = f"system.parts WHERE database = 'waymark' AND table = '{table}' AND active"
    return float(server.sql(f"SELECT sum(bytes_on_disk) / sum(rows) FROM {parts}"))


def run() -> Table:
    if not clickhouse.PROGRAM:
        raise Skipped("needs clickhouse-server")
    path = recordings.repeated(recordings.call_chains(), 10)
    samples, period = totals(path)
    table = Table(["Step", "Wall", "CPU of waymark", "CPU of the server", "Memory of waymark", "Result"])
    with clickhouse.servers(Path.cwd(), 1) as (server,):

        def step(name: str, *argv: object) -> Cost:
            before = cpu_seconds(server)
            took = cost_once(WAYMARK, "fleet", "--url", server.url, *argv)
            seconds = (took.wall_s, took.cpu_s, cpu_seconds(server) - before)
            table.add(name, *(f"{one:.2f} s" for one in seconds), f"{took.peak_mb:.0f} MB")
            return took

        cost_once(WAYMARK, "fleet", "--url", server.url, "init")
        took = step(f"push {samples:,} samples", "push", "--label", "service=bench", path)
        sizes = f"{bytes_per_row(server, 'samples'):.1f} bytes a sample, {bytes_per_row(server, 'stacks'):.0f} a stack"
        table.rows[-1].append(f"{samples / took.cpu_s / 1e6:.1f}M samples per CPU second; on disk, {sizes}")
        step("push them again", "push", path)
        table.rows[-1].append("nothing sent")
        step("query them all", "query", "--label", "service=bench")
        stacks = int(server.sql("SELECT uniqExact(id) FROM waymark.stacks"))
        table.rows[-1].append(f"{stacks:,} stacks in {Path('fleet.data').stat().st_size / 1e6:.1f} MB")
    if totals("fleet.data") != (samples, period):
        raise Failed("the query's totals are not the file's")
    return table
