"""Names for the kernel from the copy of kallsyms in perf's build-id cache."""

import os
from pathlib import Path

import pytest
from support import build, need, need_to_run, rows, run, waymark


def kernel_functions(*flags):
    return {row["symbol"]: row["samples"] for row in rows("symbol", "--dso", "[kernel.kallsyms]", *flags)}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to sample the kernel")
def test_a_copy_from_another_boot_serves_and_a_useless_one_does_not():
    need("perf")
    cache = Path(os.environ["PERF_BUILDID_DIR"])
    # Nearly every stack of this work has vfs_read, whereas the hottest function differs from run to run.
    work = "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000"
    run("perf", "--buildid-dir", cache, "record", "--no-bpf-event", "-o", "perf.data", "-e", "cpu-clock:k", *work)
    (copy,) = cache.glob("*/*/kallsyms")
    lines = [line.split(" ", 2) for line in copy.read_text().splitlines()]

    copy.write_text("".join(f"{0:016x} {kind} {name}\n" for _, kind, name in lines))
    running = kernel_functions()
    hottest = max(running, key=running.get)
    assert hottest != "[unknown]"

    renamed = {name: f"{name}_then" for name in (hottest, "vfs_read")}
    moved = ((int(at, 16) + (2 << 20), kind, renamed.get(name, name)) for at, kind, name in lines)
    copy.write_text("".join(f"{at:016x} {kind} {name}\n" for at, kind, name in moved))
    assert kernel_functions()[f"{hottest}_then"] == running[hottest]

    def recorded():
        waymark("record", "--source", "perf", "-e", "cpu-clock:k", "--", *work)
        return kernel_functions()

    assert "vfs_read_then" in recorded()
    # The running kernel names what the copy lacks.
    copy.write_text("".join(" ".join(line) + "\n" for line in lines if line[2] == "_text"))
    assert "vfs_read" in recorded()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to sample the kernel")
def test_a_copy_serves_with_any_line_ends_but_not_from_another_kernel():
    need("perf")
    run(
        "perf",
        "record",
        "--no-bpf-event",
        "-N",
        "-o",
        "perf.data",
        "-e",
        "cpu-clock:k",
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "count=100000",
    )
    running = kernel_functions()
    lines = Path("/proc/kallsyms").read_text().splitlines()
    Path("copy").write_text("\ufeff" + "\r\n".join(lines) + "\r\n")
    assert kernel_functions("--kallsyms", "copy") == running

    start = next(int(line[:16], 16) for line in lines if line.endswith(" _text"))
    larger = [
        (at + max(at - start, 0) // 50, line[16:]) for line in lines if (at := int(line[:16], 16)) < start + 2**27
    ]
    Path("other").write_text("".join(f"{at:016x}{rest}\n" for at, rest in larger))
    assert set(kernel_functions("--kallsyms", "other")) == {"[unknown]"}
    assert "another kernel" in waymark("report", "--kallsyms", "other").stderr


def test_another_profilers_build_ids_do_not_spoil_our_mappings():
    need("perf")
    other = "perf", "record", "--no-bpf-event", "--buildid-mmap", "-e", "cpu-clock:u", "-o", "other.data"
    need_to_run(*other, "true")
    waymark("record", "--", *other, build("shares.c"))
    assert rows("symbol", "--dso", "shares")[0]["symbol"] == "inlined"
