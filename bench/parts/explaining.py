"""Explaining spans whose origin is in another process."""

from pathlib import Path

from bench.harness import BUILD, ROOT, WAYMARK, Failed, Skipped, Table, ask, cached, cost, workload
from bench.harness import run as execute


def recording(spans: int) -> Path:
    program = workload("relay.c", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a")

    def make(path: Path) -> None:
        try:
            execute(WAYMARK, "record", "--source", "bpf", "-o", path, "--", program, spans)
        except Failed as failure:
            raise Skipped("needs BPF") from failure

    return cached(f"relay-{spans}.data", make)


def run() -> Table:
    table = Table(["Spans", "Switches", "File", "CPU", "Wall", "Memory"])
    for spans in (100_000, 1_000_000):
        path = recording(spans)
        question = "explain", path, "--slower-than", "5ms"
        found = ask(*question)
        if "stall" not in found["origins"][0]["stack"]:
            raise Failed(f"explain blames {found['origins'][0]['stack']}")
        took = cost(WAYMARK, *question, runs=3)
        table.add(
            f"{found['slow']['count'] + found['typical']['count']:,}",
            f"{ask('info', path)['records']['SWITCH'] // 2:,}",
            f"{path.stat().st_size / 1e6:,.0f} MB",
            f"{took.cpu_s:.2f} s",
            f"{took.wall_s:.2f} s",
            f"{took.peak_mb:.0f} MB",
        )
    return table
