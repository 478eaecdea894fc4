"""The AUX area, against a stand-in for the hardware: tests/programs/tracer.c."""

import os
import random
import shlex
import struct
from pathlib import Path

import pytest
from support import WAYMARK, ask, build, need, need_to_run, run, waymark

AREA = 64 << 10
PLAY = "touch begun; until [ -e done ]; do sleep 0.02; done"
TERMS = {"pt": 0, "tsc": 10, "noretcomp": 11, "branch": 13}
LAST_CPU = max(os.sched_getaffinity(0))


def record(trace, *argv, script=PLAY, pmu="intel_pt", status=0, terms=TERMS):
    private = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
    mount = "mount --bind pmus /sys/bus/event_source/devices"
    formats = Path("pmus", pmu, "format")
    formats.mkdir(parents=True)
    (formats.parent / "type").write_text("77\n")
    for term, bit in terms.items():
        (formats / term).write_text(f"config:{bit}\n")
    Path("pmus/software").mkdir()
    Path("pmus/software/type").write_text("1\n")
    need_to_run(*private, "sh", "-c", mount)
    Path("trace").write_bytes(trace)
    preload = f"LD_PRELOAD={build('tracer.c', '-shared', '-fPIC')} ASAN_OPTIONS=verify_asan_link_order=0"
    command = shlex.join([str(WAYMARK), "record", "-m", ",64K", *argv, "--", "sh", "-c", script])
    return run(*private, "sh", "-c", f"{mount} && {preload} exec {command}", status=status).stderr


def noise(size):
    return bytes(random.Random(size).choices(range(1, 256), k=size))


def exported():
    waymark("export", "--format", "aux", "--cpu", LAST_CPU, "-o", "bytes")
    return Path("bytes").read_bytes()


def granted(text):
    return [line for line in Path("granted").read_text().splitlines() if text in line]


def test_every_byte_of_a_trace_is_kept_though_it_fills_the_area():
    trace = noise(9 * AREA + 5)
    Path("floods").touch()
    said = record(trace, "-e", "intel_pt//u")
    # Pieces are padded with zeros, and the trace has none.
    assert exported().replace(b"\0", b"") == trace
    assert f"has gaps ({len(granted('too little room'))})" in said and "of trace" in said
    assert {"AUX", "AUXTRACE", "AUXTRACE_INFO", "MMAP2", "SWITCH"} <= set(ask("info")["records"])


def test_intel_pt_needs_none_of_its_default_terms():
    assert "of trace" in record(noise(64), "-e", "intel_pt//u", terms={"tsc": 10})


def test_intel_pt_traces_branches_unless_told_otherwise():
    assert "gaps" not in record(noise(64), "-e", "intel_pt/tsc=0,noretcomp/u")
    assert granted("type=77 config=0x2801 ")


@pytest.mark.parametrize("head", ["grows", "wraps"])
@pytest.mark.parametrize("size", [AREA // 2, 6 * AREA + 4000])
def test_a_snapshot_is_taken_on_the_signal_and_at_the_end(head, size):
    trace = noise(size)
    Path(head).touch()
    Path("pause").touch()
    script = f"touch begun; until [ -e half ]; do sleep 0.02; done; kill -USR2 $PPID; {PLAY}"
    record(trace, "-e", "intel_pt//u", "-S", script=script)
    assert exported() == trace[: size // 2][-AREA:] + trace[size // 2 :][-AREA:]


def test_samples_carry_the_end_of_the_trace():
    trace = noise(3 * AREA)
    record(trace, "-e", "{intel_pt//u,major-faults/period=1000000,call-graph=no/u}", "--aux-sample=256")
    assert trace[-256:].hex() in waymark("script", "-F", "aux").stdout.replace(" ", "")
    assert "AUXTRACE" not in ask("info")["records"]


def test_events_pause_resume_and_write_into_the_trace():
    members = "page-faults/aux-action=resume/u,minor-faults/aux-action=pause/u,major-faults/aux-output/u"
    record(noise(64), "-e", f"{{intel_pt/aux-action=start-paused/u,{members}}}")
    assert granted("type=77 config=0x2401 output=0 action=1")
    assert granted("config=0x2 output=0 action=4") and granted("config=0x5 output=0 action=2")
    assert granted("config=0x6 output=1 action=0")


def test_perf_reads_the_packets():
    need("perf")
    begin, end = b"\x02\x82" * 8, b"\x02\x23"
    enter = b"\x99\x01" + b"\x71" + struct.pack("<Q", 0x123456)[:6]
    # The stand-in pauses halfway, where a piece may end. Zeros keep that out of the packets.
    record((begin + end + enter + b"\x01").ljust(64, b"\0"), "-e", "intel_pt/tsc=0/u")
    assert "TIP.PGE 0x123456" in run("perf", "script", "-D").stdout
    assert " 123456 " in run("perf", "script", "--itrace=b").stdout


def test_a_trace_that_perf_cannot_place_says_how_to_read_it():
    trace = noise(4096)
    assert "--no-itrace" in record(trace, "-e", "cs_etm//u", pmu="cs_etm")
    assert exported() == trace


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["-e", "page-faults/aux-output/"], "a hardware trace leads"),
        (["-e", "intel_pt//,page-faults/aux-action=pause/"], "a hardware trace leads"),
        (["-e", "{intel_pt//,page-faults/aux-action=stop/}"], "start-paused, pause or resume"),
        (["-e", "intel_pt//,intel_pt//"], "one hardware trace"),
        (["-e", "intel_pt//", "-z"], "-z"),
        (["-e", "intel_pt//", "--flight", "1s"], "-S"),
        (["-e", "intel_pt//", "--aux-sample"], "group"),
        (["-e", "page-faults", "-S"], "need a hardware trace"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(argv, message):
    assert message in record(b"", *argv, status=2)
