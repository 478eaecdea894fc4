"""The viewer, on a million samples and 100,000 spans."""

import json
from pathlib import Path

from bench import harness
from bench.harness import BUILD, ROOT, WAYMARK, Failed, Skipped, Table, ask, cached, cost, need, workload

SAMPLES, SPANS, RATE = 1_000_000, 100_000, 20_000


def recording() -> Path:
    program = workload("requests.cc", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", "-pthread")
    command = [program, SPANS // 4, 1.05 * SAMPLES / RATE]
    return cached(
        f"{program.name}.data", lambda to: harness.run(WAYMARK, "record", "-F", RATE, "-o", to, "--", *command)
    )


def run() -> Table:
    need("chromium", "node", "npm")
    if not (ROOT / "viewer/node_modules/playwright-core").exists():
        try:
            harness.run("npm", "ci", "--prefix", ROOT / "viewer")
        except Failed as error:
            raise Skipped("needs playwright-core, which npm could not install") from error
    path = recording()
    samples = sum(event["samples"] for event in ask("report", path)["events"])
    spans = sum(name["count"] for name in ask("spans", path)["spans"])
    took = cost(WAYMARK, "view", path, "--no-open", "-o", "page.html", runs=1)

    table = Table(["Measure", "Result"])
    table.add("Recording", f"{samples:,} samples, {spans:,} spans")
    table.add("Writing the page", f"{took.cpu_s:.1f} s of CPU, {took.peak_mb:.0f} MB")
    table.add("The page", f"{Path('page.html').stat().st_size / 1e6:.1f} MB")
    for name, times in json.loads(harness.run("node", ROOT / "viewer/tests/measure.js", "page.html")).items():
        table.add(name, f"{times['wall']:,.0f} ms ({times['cpu']:,.0f} ms of CPU)")
    return table
