"""Names for the kernel from the copy of kallsyms in perf's build-id cache."""

import os
from pathlib import Path

import pytest
from support import ask, need, run


def kernel_functions():
    rows = ask("report", "--dso", "[kernel.kallsyms]", "--sort", "symbol")["events"][0]["rows"]
    return {row["symbol"]: row["samples"] for row in rows}


def test_a_copy_from_another_boot_serves_and_a_useless_one_does_not():
    need("perf")
    cache = Path(os.environ["PERF_BUILDID_DIR"])
    work = "dd", "if=/dev/zero", "of=/dev/null", "count=100000"
    run("perf", "--buildid-dir", cache, "record", "--no-bpf-event", "-e", "cpu-clock:k", "--", *work, status=None)
    copies = list(cache.glob(".build-id/*/*/kallsyms"))
    if not copies:
        pytest.skip("needs the right to sample the kernel")
    lines = [line.split(" ", 2) for line in copies[0].read_text().splitlines()]

    copies[0].write_text("".join(f"{0:016x} {kind} {name}\n" for _, kind, name in lines))
    running = kernel_functions()
    hottest = max(running, key=running.get)
    assert hottest != "[unknown]"

    moved = ((int(at, 16) + (2 << 20), kind, f"{name}_then" if name == hottest else name) for at, kind, name in lines)
    copies[0].write_text("".join(f"{at:016x} {kind} {name}\n" for at, kind, name in moved))
    assert kernel_functions()[f"{hottest}_then"] == running[hottest]
