"""Reading, beside perf and samply."""

from bench import recordings
from bench.harness import WAYMARK, Cost, Table, cost, have


def run() -> Table:
    table = Table(["Work", "waymark: CPU", "Wall", "Memory", "Peer", "Its CPU", "Its memory", "Ratio of CPU"])

    def compare(work: str, arguments: list[object], peer: str, theirs: Cost) -> None:
        ours = cost(WAYMARK, *arguments)
        table.add(
            work,
            *(f"{ours.cpu_s:.2f} s", f"{ours.wall_s:.2f} s", f"{ours.peak_mb:.0f} MB"),
            *(f"`{peer}`", f"{theirs.cpu_s:.2f} s", f"{theirs.peak_mb:.0f} MB"),
            f"{theirs.cpu_s / ours.cpu_s:.1f}x",
        )

    chains, copies = recordings.call_chains(), recordings.stack_copies()
    reports = {}
    for what, path in (("1M call chains", chains), ("50,000 stack copies", copies)):
        reports[path] = cost("perf", "report", "-f", "--stdio", "-i", path, runs=1)
        compare(f"`report`, {what}", ["report", path], "perf report", reports[path])
        if have("samply"):
            samply = cost("samply", "import", "--save-only", "-o", "samply.json", path, runs=3)
            compare(f"`report --no-inline`, {what}", ["report", "--no-inline", path], "samply import", samply)
    # perf takes minutes to sort by source line, so the yardstick is its report by function.
    by_line: list[object] = ["report", "--sort", "srcline", chains]
    compare("`report --sort srcline`, 1M call chains", by_line, "perf report", reports[chains])
    script = cost("perf", "script", "-f", "--no-inline", "-i", chains, runs=1)
    compare("`script --no-inline`, 1M call chains", ["script", "--no-inline", chains], "perf script", script)
    return table
