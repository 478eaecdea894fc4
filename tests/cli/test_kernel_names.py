"""Names for the kernel from the copy of kallsyms in perf's build-id cache."""

import os
from pathlib import Path

import pytest
from support import ask, need, run, waymark


def kernel_functions():
    rows = ask("report", "--dso", "[kernel.kallsyms]", "--sort", "symbol")["events"][0]["rows"]
    return {row["symbol"]: row["samples"] for row in rows}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to sample the kernel")
def test_a_copy_from_another_boot_serves_and_a_useless_one_does_not():
    need("perf")
    cache = Path(os.environ["PERF_BUILDID_DIR"])
    work = "dd", "if=/dev/zero", "of=/dev/null", "count=100000"
    run("perf", "--buildid-dir", cache, "record", "--no-bpf-event", "-o", "perf.data", "-e", "cpu-clock:k", *work)
    (copy,) = cache.glob("*/*/kallsyms")
    lines = [line.split(" ", 2) for line in copy.read_text().splitlines()]

    copy.write_text("".join(f"{0:016x} {kind} {name}\n" for _, kind, name in lines))
    running = kernel_functions()
    hottest = max(running, key=running.get)
    assert hottest != "[unknown]"

    moved = ((int(at, 16) + (2 << 20), kind, f"{name}_then" if name == hottest else name) for at, kind, name in lines)
    copy.write_text("".join(f"{at:016x} {kind} {name}\n" for at, kind, name in moved))
    assert kernel_functions()[f"{hottest}_then"] == running[hottest]

    def recorded():
        waymark("record", "-e", "cpu-clock:k", "--", *work)
        return kernel_functions()

    assert f"{hottest}_then" in recorded()
    # The running kernel names what the copy lacks.
    copy.write_text("".join(" ".join(line) + "\n" for line in lines if line[2] == "_text"))
    assert hottest in recorded()
