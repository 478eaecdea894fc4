"""Growing one thing tenfold.

Each row has two recordings of `bench/workloads/axes.c`, the second with ten times as much of one thing. A cell
gives a command's CPU time and memory on the larger, and how many times the smaller's CPU time that is: well
over 10 means that its cost grows faster than the job. Medians of three runs. Of heap blocks, `report`, `diff` and
pprof measure what leaked. The last axis counts the units of a C++ program, each with 2 MB of DWARF, from which
`--symfs /` has the commands take names afresh.
"""

from pathlib import Path

from bench import harness, units
from bench.harness import BUILD, ROOT, WAYMARK, Table, cached, cost, workload

# The smaller count of each.
AXES = {
    "samples": 10_000,
    "stacks": 10_000,
    "depth": 40,
    "threads": 1_000,
    "mappings": 5_000,
    "spans": 50_000,
    "open-spans": 500,
    "waits": 5_000,
    "blocks": 100_000,
    "debug information": 20,
}
COMMANDS = {
    "report": "report {}",
    "script": "script {}",
    "diff": "diff {} {}",
    "explain": "explain --span request {}",
    "view": "view --no-open -o page.html {}",
    "pprof": "export -o out.pprof {}",
    "firefox": "export --format firefox -o out.json {}",
}


def command_for(axis: str, count: int) -> tuple[Path, list[object]]:
    if axis == "debug information":
        return units.program(count), []
    program = workload("axes.c", "-D_GNU_SOURCE", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", "-pthread")
    return program, [axis, count]


def recording(axis: str, count: int) -> Path:
    program, arguments = command_for(axis, count)
    flags = ["--heap=exact"] if axis == "blocks" else []
    return cached(
        f"{program.name}-{axis}-{count}.data",
        lambda to: harness.run(WAYMARK, "record", "-F", 10_000, *flags, "-o", to, "--", program, *arguments),
    )


def cell(command: str, paths: list[Path]) -> str:
    small, large = (cost(WAYMARK, *(word.format(path) for word in command.split()), runs=3) for path in paths)
    return f"{large.cpu_s:.2f} s, {large.peak_mb:.0f} MB, {large.cpu_s / small.cpu_s:.1f}x"


def run() -> Table:
    table = Table(["Axis", "Larger count", *(f"`{name}`" for name in COMMANDS)])
    for axis, count in AXES.items():
        paths = [recording(axis, count), recording(axis, 10 * count)]
        commands = dict(COMMANDS)
        if axis == "blocks":
            for name in ("report", "diff", "pprof"):
                commands[name] += " --measure leaked"
        if axis == "debug information":
            commands["explain"] = "explain --elapsed {}"
            commands = {name: f"{command} --symfs /" for name, command in commands.items()}
        table.add(axis, f"{10 * count:,}", *(cell(command, paths) for command in commands.values()))
    return table
