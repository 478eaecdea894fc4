"""Every shape of perf.data gives the same answers, and damage gives a warning or a clear error."""

import gzip
import os
import pty
import random
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
import specimens
from specimens import SAMPLES, plain
from support import WAYMARK, ask, need, run, waymark
from synthetic import GUEST_KERNEL, GUEST_USER, KERNEL, PID, USER, Recording

PLAIN_LINES = [f"{PID + n % 2} 0.{n + 1:06}: {n + 1} {0x1100 + n:x} (/made/up)" for n in range(SAMPLES)]


def lines(*argv, **options):
    text = waymark("script", "-G", "-F", "tid,time,period,ip,dso", *argv, **options).stdout
    return [" ".join(line.split()) for line in text.splitlines()]


def saved(data, path="perf.data"):
    Path(path).write_bytes(data)
    return path


def totals(*flags):
    return {event["name"]: (event["samples"], event["period"]) for event in ask("report", *flags)["events"]}


def stacks(*argv):
    return waymark("export", "--format", "folded", *argv).stdout.splitlines()


@pytest.mark.parametrize("seed", range(6))
def test_long_runs_of_like_samples_add_up_through_every_change(seed):
    """Such runs are read by a shorter way, which each change of a mapping, a name, an event or a ring interrupts."""
    rng, recording, expected = random.Random(seed), Recording(), Counter()
    fields = "identifier ip tid time " + rng.choice(["cpu period callchain", "period", "addr id callchain"])
    names = "cpu-clock", "page-faults"
    for config, name in enumerate(names):
        recording.event(name, fields, config=2 * config)
    comms, rings, event, path = {}, ([], []), 0, None
    for at in range(1000, 4000):
        tid, ring = PID + rng.choice([0, 0, 0, 1, 64]), rings[at // 7 % 2 if seed % 2 else 0]
        if not path or rng.random() < 0.005:
            path = f"/made/up{rng.randrange(3)}"
            ring.append(recording.mmap(path, time=at))
        elif tid not in comms or rng.random() < 0.005:
            comms[tid] = f"name{rng.randrange(3)}"
            ring.append(recording.comm(comms[tid], tid, at))
        else:
            event ^= rng.random() < 0.01
            period = rng.randrange(1, 9) if "period" in fields else 1000
            mode = rng.choice([USER, USER, GUEST_USER])
            chain = [0x1100 + rng.randrange(3), *[0x1200] * rng.randrange(3)]
            ring.append(recording.sample(at, chain[0], event=event, mode=mode, chain=chain, tid=tid, period=period))
            expected[names[event], comms[tid], tid, path if mode == USER else None] += period
        if at % 500 == 499:
            recording.add(*rings[0], *rings[1], recording.round())
            rings = [], []
    recording.save()
    found = Counter()
    for shown in ask("report", "--sort", "comm,tid,dso")["events"]:
        for row in shown["rows"]:
            dso = row["dso"] if row["dso"].startswith("/") else None
            found[shown["name"], row["comm"], row["tid"], dso] += row["period"]
    assert found == expected
    assert ask("report")["events"] == ask("report", "--pid", PID)["events"]


SHAPES = {
    "file": lambda: plain().as_file(),
    "pipe": lambda: plain().as_pipe(),
    "big-endian": lambda: plain(big_endian=True).as_file(),
    "big-endian pipe": lambda: plain(big_endian=True).as_pipe(),
    "big-endian 32-bit": lambda: plain(big_endian=True, long_size=4).as_file(),
    "oldest attr": lambda: plain(attr_size=64).as_file(),
    "future attr": lambda: plain(attr_size=200).as_file(),
    "zstd": lambda: plain().compress(81).as_file(),
    "zstd2": lambda: plain().compress(83).as_file(),
    "zstd2 pipe": lambda: plain().compress(83).as_pipe(),
    "big-endian zstd": lambda: plain(big_endian=True).compress(81).as_file(),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_reads_alike(shape):
    saved(SHAPES[shape]())
    assert lines() == PLAIN_LINES
    info = ask("info")
    assert (info["complete"], info["host"], info["records"]["SAMPLE"]) == (True, "made-up-host", SAMPLES)
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as cat:
        assert lines("-", stdin=cat.stdout) == PLAIN_LINES
    waymark("export", "-o", "rewritten.data")
    assert lines("rewritten.data") == PLAIN_LINES


def test_a_directory_is_merged_in_time_order():
    made = plain()
    samples = [record for record in made.records if record[0] == 9]
    made.records = made.records[:3]
    made.features[24] = made.words([1])
    Path("threads").mkdir()
    made.save("threads/data")
    for ring in (0, 1):
        saved(b"".join(sample for sample in samples if sample[20] == PID + ring), f"threads/data.{ring}")
    assert lines("threads") == PLAIN_LINES
    assert ask("info", "threads")["format"] == "directory"
    assert "data.N" in waymark("report", "threads/data").stderr


@pytest.mark.parametrize("big_endian", [False, True])
def test_events_keep_their_own_layouts_and_periods(big_endian):
    specimens.mixed_layouts(big_endian=big_endian).save()
    assert totals() == {"cycles": (3, 1011)}
    assert totals("--event", "cpu_core/cycles/") == {"cpu_core/cycles/": (2, 11)}
    assert totals("--event", "cpu_atom/cycles/") == {"cpu_atom/cycles/": (1, 1000)}
    specimens.group(big_endian=big_endian).save()
    assert totals() == {"leader": (3, 30), "member": (2, 9)}
    assert "{leader,member}" in waymark("info").stdout


def test_a_guest_is_not_named_from_the_host():
    made = Recording()
    made.event(fields="ip tid time")
    made.add(made.mmap("/made/up"), made.sample(1, mode=GUEST_KERNEL), made.sample(2, mode=GUEST_USER)).save()
    rows = ask("report", "--sort", "dso")["events"][0]["rows"]
    assert len(rows) == 2 and all("guest" in row["dso"] for row in rows)


def test_deferred_user_frames_join_their_sample():
    specimens.deferred().save()
    waymark("export", "-o", "rewritten.data")
    for path in ("perf.data", "rewritten.data"):
        whole, never_completed = waymark("script", "-F", "ip,sym", path).stdout.strip().split("\n\n\n")
        assert whole.split()[::2] == ["ffff0010", "100", "800"]
        assert never_completed.split() == ["ffff0010", "[unknown]", "0", "[truncated]"]


@pytest.mark.parametrize("protobuf", [False, True])
def test_simpleperf_symbols_name_frames(protobuf):
    specimens.simpleperf(protobuf).save()
    waymark("export", "-o", "rewritten.data")
    for path in ("perf.data", "rewritten.data"):
        assert sorted(stacks(path)) == ["main;outer;inner 225", "worker;outer;inner 240"]


# Two functions without frame pointers. The leaf starts at 0x10, and returns to 0x8.
FOREIGN_CODE = {
    "aarch64": ("nop; bl leaf; nop; nop", "x30", "sub sp, sp, 16; .cfi_def_cfa_offset 16; .cfi_offset x30, -8; nop"),
    "x86_64": (".fill 3, 1, 0x90; call leaf; .fill 8, 1, 0x90", "rip", "sub $8, %rsp; .cfi_def_cfa_offset 16; nop"),
}


def assemble(arch, **functions):
    """Leaves root/code, whose text starts at 0x410000."""
    need("clang", "ld.lld")
    function = ".globl {0}; .type {0}, %function; {0}: .cfi_startproc; {1}; .cfi_endproc; .size {0}, . - {0}\n"
    Path("code.s").write_text("".join(function.format(*pair) for pair in functions.items()))
    Path("root").mkdir()
    layout = "-Wl,-Ttext=0x410000,-z,max-page-size=0x10000,--image-base=0x400000"
    run("clang", f"--target={arch}-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld", layout, "code.s", "-oroot/code")


@pytest.mark.parametrize("arch", FOREIGN_CODE)
def test_stack_copies_of_either_architecture_are_unwound(arch):
    root, link, leaf = FOREIGN_CODE[arch]
    assemble(arch, _start=f".cfi_undefined {link}; {root}", leaf=leaf)
    made = Recording()
    made.features[6] = made.string(arch)
    # The frame pointer, on Arm the link register, the stack pointer and the PC.
    mask, regs = (0xF << 29, [0, 0, 0x7000, 0x410014]) if arch == "aarch64" else (7 << 6, [0, 0x7000, 0x410014])
    made.event(fields="ip tid time regs_user stack", regs=mask)
    sample = made.sample(
        1000, regs[-1], regs_user=made.words([2, *regs]), stack=made.words([32, 0, 0x410008, 0, 0, 32])
    )
    made.add(made.comm("code"), made.mmap("/code", 0x400000, 0x20000), sample).save()
    assert stacks("--symfs", "root") == ["code;_start;leaf 1000"]


def test_an_arm_leaf_gets_its_caller_from_the_link_register():
    prologue = "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8"
    middle = f"{prologue}; mov x29, sp; bl leaf; nop; ldp x29, x30, [sp], 16; ret"
    assemble("aarch64", _start="bl middle; nop", middle=middle, leaf="nop; ret")
    made = Recording()
    made.features[6] = made.string("aarch64")
    made.event(fields="ip tid time period callchain regs_user", regs=1 << 30)
    made.add(made.comm("code"), made.mmap("/code", 0x400000, 0x20000))
    # The register is the same in the leaf and after its return, when it is stale.
    for period, pc in ((1, 0x410020), (2, 0x410014)):
        made.add(made.sample(1000, pc, [0x410004], period=period, regs_user=made.words([2, 0x410014])))
    made.save()
    assert sorted(stacks("--symfs", "root")) == ["code;_start;middle 2", "code;_start;middle;leaf 1"]
    assert {line.count(";") for line in stacks()} == {2}, "without the binary, nothing is guessed"


@pytest.mark.parametrize(("depth", "capacity", "cut"), [(2, None, 0), (16, None, 1), (16, 32, 0), (8, 8, 1)])
def test_the_cpus_open_calls_are_the_stack(depth, capacity, cut):
    specimens.open_calls(depth, capacity).save()
    waymark("export", "-o", "rewritten.data")
    for path in ("perf.data", "rewritten.data"):
        addresses = waymark("script", "-F", "ip", path).stdout.split()
        assert addresses == ["110", *(f"{0x801 + n:x}" for n in range(depth)), *["0"] * cut]


def test_counts_and_traces_do_not_pass_for_an_idle_program():
    made = plain()
    made.add(made.record(76, bytes(40)), made.auxtrace(b"trace...")).save()
    said = waymark("report").stderr
    assert "counts of perf stat" in said and "export --format aux" in said


def test_a_directory_may_bring_the_kernels_symbols():
    made = Recording()
    made.event()
    Path("whole/kcore_dir").mkdir(parents=True)
    made.add(made.comm("main"), made.sample(1000, 0xFFFFFFFF81000010, mode=KERNEL)).save("whole/data")
    saved(b"ffffffff81000000 T made_up\nffffffff81001000 T _etext\n", "whole/kcore_dir/kallsyms")
    assert stacks("whole") == ["main;made_up_[k] 1000"]


def test_unknown_records_and_features_are_counted():
    made = plain()
    made.records.insert(5, made.record(999, b"from the future"))
    made.features[200] = b"likewise"
    made.save()
    info = ask("info")
    assert (info["unknown_records"], info["unknown_features"]) == (1, 1)
    assert lines() == PLAIN_LINES


def test_info_shows_the_header():
    made = plain()
    build_id = made.pack("i", -1) + bytes(range(1, 25)) + b"/made/up\0"
    made.features |= {
        2: made.record(67, build_id, misc=2),
        8: made.string("Abacus 9"),
        11: made.pack("I", 2) + made.string("perf") + made.string("record"),
        14: made.pack("I", 2) + b"".join(made.pack("IQQ", n, 2048, 1) + made.string(f"{n},{n + 2}") for n in (0, 1)),
        30: made.pack("I", 1) + made.string("cpu_atom") + made.string("2-3"),
        29: made.pack("IIQQ", 1, 1, 86400 * 10**9, 5000),
    }
    made.save()
    text = waymark("info").stdout
    for fact in ("made-up-host", "0.1-made-up", "Abacus 9", "perf record", "1970-01-02", bytes(range(1, 21)).hex()):
        assert fact in text
    assert "cpu_atom: CPUs 2-3" in text and "1: 2.00 MiB, CPUs 1,3" in text
    info = ask("info")
    assert info["core_kinds"] == [{"name": "cpu_atom", "cpus": "2-3"}]
    assert info["numa_nodes"][1] == {"id": 1, "memory_bytes": 2 << 20, "cpus": "1,3"}
    assert (info["start_ns"], info["end_ns"]) == (1000, 1000 * SAMPLES)


def test_a_cut_off_file_gives_its_whole_records():
    made = plain()
    data = made.as_file()
    start = data.index(made.records[0])
    for cut in random.Random(1).sample(range(start + 1, len(data)), 15):
        saved(data[:cut])
        whole = sum(record[0] == 9 and data.index(record) + len(record) <= cut for record in made.records)
        done = waymark("script", "-F", "time")
        assert (len(done.stdout.splitlines()), "cut off" in done.stderr) == (whole, True), cut


def test_an_unfinished_file_gives_all_its_records():
    saved(plain().as_file(finished=False))
    assert lines() == PLAIN_LINES
    assert "did not finish" in waymark("report").stderr
    assert not ask("info")["complete"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b"PERFILE2", mtime=0), "gzip-compressed"),
        (b"Dear all,\nthe profile is attached.\n", "is text"),
        (b"PERFILE2\x68", "cut off within its header"),
        (bytes(range(200)), "not a perf.data"),
        (bytes(257) + b"ustar" + bytes(250), "tar archive"),
        (None, "directory, but no recording"),
    ],
)
def test_other_input_is_told_what_it_is(content, message):
    if content is None:
        Path("input").mkdir()
    else:
        saved(content, "input")
    for command in ("report", "script", "info"):
        said = waymark(command, "input", status=1).stderr
        assert "input" in said and message in said


def test_a_compressed_record_that_overstates_its_size_is_damage():
    made = plain()
    made.add(made.record(83, made.words([4096]) + bytes(8))).save()
    assert "impossible size" in waymark("report").stderr and not ask("info")["complete"]


def test_a_decompression_bomb_meets_the_limit():
    made = plain()
    made.add(made.compressed(made.record(999, bytes(65000)) * 16, step=60000) * 1000).save()
    done = waymark("script", "-F", "time")
    assert "expand beyond the limit" in done.stderr and len(done.stdout.splitlines()) == SAMPLES


def test_a_mapped_fifo_is_not_opened(scratch):
    os.mkfifo("fifo")
    made = Recording()
    made.event()
    del made.features[3]
    made.add(made.mmap(str(scratch / "fifo")), made.sample(1000)).save()
    assert "not a regular file" in waymark("report", timeout=20).stderr


def test_a_slow_read_shows_progress_on_a_terminal():
    made = plain()
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    shown, deadline = b"", time.monotonic() + 30
    command = [WAYMARK, "report", "-"]
    with subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=theirs
    ) as report:
        report.stdin.write(made.as_pipe())
        while not shown and time.monotonic() < deadline:
            report.stdin.write(b"".join(made.records) * 20)
            time.sleep(0.05)
            try:
                shown = os.read(ours, 1000)
            except BlockingIOError:
                continue
    os.close(ours)
    os.close(theirs)
    assert b"waymark: read " in shown and report.returncode == 0


@pytest.mark.parametrize("seed", range(4))
def test_any_order_within_rounds_comes_out_sorted(seed):
    chance = random.Random(seed)
    made = Recording(big_endian=seed % 2)
    made.event(fields="ip tid time")
    times, floor, latest = [], 1, 1
    for _ in range(200):
        batch = [chance.randint(floor, latest + 50) for _ in range(chance.randrange(20))]
        made.add(*map(made.sample, batch), made.round())
        times += batch
        floor, latest = latest, max([latest, *batch])
    if seed >= 2:
        made.compress(83)
    made.save()
    assert waymark("script", "--ns", "-F", "time").stdout.split() == [f"0.{t:09}:" for t in sorted(times)]


def test_damaged_files_are_answered():
    chance = random.Random(3)
    commands = (["report"], ["script", "--show-all-events"], ["info", "-D"], ["export", "-o", "out.data"])
    for name, original in specimens.all_files().items():
        for command in commands:
            data = bytearray(original)
            for _ in range(chance.randint(1, 6)):
                data[chance.randrange(8, len(data))] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
            done = waymark(*command, saved(data), status=None, timeout=30)
            assert done.returncode == 0 or (done.returncode == 1 and "perf.data" in done.stderr), (name, done.stderr)
            assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, (name, done.stderr)


def test_one_member_of_a_group_asks_for_branch_counters_for_all():
    any_branch, counters = 1 << 3, 1 << 19
    made = Recording()
    for asked in (any_branch, any_branch | counters):
        made.event(fields="identifier ip tid time period branches weight", branches=asked)
    made.features[17] = made.pack("I", 1) + made.string("{anon_group}") + made.pack("II", 0, 2)
    made.add(made.sample(1000, branches=made.words([1, 0x1110, 0x1120, 0, 5]), weight=77)).save()
    waymark("export", "-o", "rewritten.data")
    for path in ("perf.data", "rewritten.data"):
        assert waymark("script", path, "-F", "weight").stdout.split() == ["77"]


def test_the_schedulers_statistics_are_not_called_damaged():
    made = Recording()
    made.add(made.record(85, bytes(64))).save()
    assert "perf sched stats report" in waymark("report", status=1).stderr
