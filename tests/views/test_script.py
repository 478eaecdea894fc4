"""script's text, and info's dump."""

import re
import select
import subprocess

import pytest
import specimens
from support import BUILD, ROOT, WAYMARK, ask, build, need, run, waymark
from synthetic import USUAL, Recording


def script(*argv):
    return waymark("script", *argv).stdout


def squeezed(text):
    return " ".join(text.split())


def test_the_layout_is_that_of_perf_script():
    specimens.simpleperf().save()
    assert script("--time", ",0.000001") == (
        "main   100     0.000001:          1 cpu-clock: \n"
        "\t             100 inner+0x0 (/made/up)\n"
        "\t             800 outer+0x100 (/made/up)\n\n"
    )
    assert script("-G", "--ns", "-F", "+pid,-period,-symoff", "--comm", "worker").splitlines()[0] == (
        "          worker   100/101       0.000002000: cpu-clock:              1101 inner (/made/up)"
    )


@pytest.mark.parametrize("flags", [[], ["-G"], ["-G", "-F", "comm,pid,tid,time,ip"]])
def test_perf_prints_the_same(flags):
    need("perf")
    specimens.plain().save()
    assert squeezed(script(*flags)) == squeezed(run("perf", "script", "-i", "perf.data", *flags).stdout)


@pytest.mark.parametrize("big_endian", [False, True])
def test_every_sample_field(big_endian):
    specimens.every_field(big_endian=big_endian).save()
    assert squeezed(script("-G", "-F", "+id,+retire_lat,+uregs")) == (
        "main 100 [003] 0.000001: 1000 all: add 10268100142 |OP LOAD|LVL L1 hit|SNP None|LCK No|TLB L1 or L2 hit"
        "|BLK N/A 500 60 7 1100 [unknown] (/made/up) ABI:2 AX:0x1 SP:0x2 R8:0x3 ABI:2 AX:0xa SP:0xb R8:0xc "
        "0x1110/0x1120/M/-/-/9/ f00 2M 4K cgroup:77 transaction:0x6 id:1000 stream_id:5 count:42 raw:cafef00d "
        "aux:0102030405060708"
    )


def test_stacks_keep_the_shape_that_other_tools_fold():
    made = Recording()
    made.event(fields=USUAL + " addr data_src branches")
    made.add(made.comm("main"), made.sample(1000, branches=made.words([1, 0x1110, 0x1120, 0]))).save()
    heading, _, branches, *rest = script().split("\n")
    assert (heading.endswith("cpu-clock: "), squeezed(branches), rest) == (True, "0x1110/0x1120/-/-/-/0/", ["", ""])
    assert "|OP" in script("-F", "+data_src")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("brstacksym", "outer+0x100/inner+0x0/-/-/-/0/"),
        ("brstackoff,dso", "(/made/up) 0x800(/made/up)/0x100(/made/up)/-/-/-/0/"),
    ],
)
def test_branches_by_function_and_by_offset(fields, expected):
    made = specimens.open_calls(1)
    made.features[128] = specimens.simpleperf().features[128]
    made.save()
    assert squeezed(script("-G", "-F", fields)) == expected


def test_modes_and_times_of_day(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    made = specimens.deferred()
    made.add(made.kernel_record(14, misc=3 << 13, time=4000)).save()
    assert "no time of day" in waymark("script", "-F", "tod").stderr
    made.features[29] = made.pack("IIQQ", 1, 1, 86400 * 10**9, 3000)
    made.save()
    assert [squeezed(line) for line in script("-F", "misc,tod", "--show-switch-events").splitlines()] == [
        "K 1970-01-01 23:59:59.999998",
        "Sp 1970-01-02 00:00:00.000001 PERF_RECORD_SWITCH OUT preempt",
        "K 1970-01-02 00:00:00.000000",
    ]


def test_stacks_can_be_limited():
    specimens.open_calls(5).save()
    assert script("-F", "ip", "--max-stack", "2").split() == ["110", "801"]


@pytest.mark.parametrize("big_endian", [False, True])
def test_every_record_type(big_endian):
    specimens.every_record(big_endian=big_endian).save()
    assert script() == ""
    assert {squeezed(line.partition("PERF_RECORD_")[2]) for line in script("--show-all-events").splitlines()} == {
        "MMAP 100/100: [0x5000(0x1000) @ 0]: x /old",
        "MMAP2 100/100: [0x1000(0x1000) @ 0 08:01 77 0]: r-xp /made/up",
        "LOST lost 12",
        "LOST_SAMPLES lost 4",
        "COMM: main:100/100",
        "FORK(200:201):(100:100)",
        "EXIT(200:201):(100:100)",
        "THROTTLE id: 1000 stream_id: 2",
        "UNTHROTTLE id: 1000 stream_id: 3",
        "READ pid: 100 tid: 100 count:99",
        "AUX offset: 0x10 size: 0x20 flags: 0x1",
        "ITRACE_START pid: 100 tid: 100",
        "SWITCH IN",
        "SWITCH_CPU_WIDE IN prev pid/tid: 7/8",
        "NAMESPACES 100/100 - nr_namespaces: 1 [0/net: 3/0xf0]",
        "KSYMBOL addr ffff0000 len 64 type 1 flags 0x0 name bpf_prog_x",
        "BPF_EVENT type 1, flags 0, id 9, tag abababababababab",
        "CGROUP cgroup: 77 /slice",
        "TEXT_POKE addr ffff0000 old 90 new ebfe",
        "AUX_OUTPUT_HW_ID hw_id: 0x10",
        "TIME_CONV shift: 31 mult: 5 zero: 6",
        "AUXTRACE size: 8 offset: 0 reference: 0 idx: 0 tid: 100 cpu: 0",
    }
    assert re.findall(r"PERF_RECORD_(\w+)", script("--show-task-events")) == ["COMM", "FORK", "EXIT"]


def test_a_group_has_a_line_for_each_count_that_moved():
    specimens.group().save()
    assert squeezed(script("-F", "period,event")) == "10 leader: 3 member: 15 leader: 5 leader: 6 member:"


@pytest.mark.parametrize("big_endian", [False, True])
def test_tracepoint_fields(big_endian):
    specimens.tracepoint(big_endian=big_endian).save()
    assert squeezed(script("-F", "event,trace")) == "door:knock: 3 times by me door:knock: 0 times by me"


def test_many_tracepoints_keep_their_places():
    made = specimens.tracepoint(who=b"x" * 3000)
    made.records += made.records[1:] * 1000
    made.save()
    assert [line.split()[0] for line in script("-F", "trace").splitlines()] == ["3", "0"] * 1001


def test_a_print_format_beyond_the_library_leaves_the_fields():
    specimens.tracepoint('"%d", no_such_helper(REC->times').save()
    assert "times=3 who=me" in script()


def test_a_print_format_that_crashes_the_library_leaves_the_bytes():
    specimens.tracepoint('"%d", 6 % REC->times').save()
    done = waymark("script", "-F", "event,trace")
    if not done.stderr:
        pytest.skip("this libtraceevent survives a division by zero")
    assert squeezed(done.stdout).startswith("door:knock: 0 door:knock: raw:0700")
    assert "shown as bytes" in done.stderr


def test_names_cannot_reach_the_terminal():
    made = specimens.tracepoint(who=b"\x1b[2J\n")
    made.add(made.comm("\x1b[31m"), made.mmap("/\x1b[0m")).save()
    for text in (script("--show-all-events", "-F", "+dso"), waymark("info", "-D").stdout):
        assert "\x1b" not in text and "\\x1b[31m" in text


def test_wait_notes_come_with_switches():
    specimens.carrier().save()
    assert "waymark" not in script()
    assert squeezed(script("--show-switch-events")).endswith(
        "main 100 0.000002: waymark:wait: wakes tid=101 200 [unknown] (/made/up)"
    )


def test_signposts_stand_among_the_samples():
    program = build("signposts.c", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a")
    waymark("record", "--", program, "every-kind")
    lines = script("-G", "--ns").splitlines()
    times = [float(re.search(r" (\d+\.\d{9}):", line)[1]) for line in lines]
    assert times == sorted(times)
    assert sum('waymark:end: "request"' in line for line in lines) == 100
    for ending in ('waymark:counter: "depth" value=-10', f'waymark:mark: "words" arg1=7 arg2={2**64 - 1}'):
        assert any(line.endswith(ending) for line in lines)
    assert re.search(r'waymark:begin: "request" span=\w+ arg=42', script("--span", "request", "--slower-than", "100ms"))
    assert "waymark:" not in script("--event", ask("info")["events"][0]["name"])

    waymark("export", "-o", "new.data")
    assert ask("spans", "new.data") == ask("spans")


def test_a_pipe_is_shown_before_it_ends():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([WAYMARK, "script", "-G", "-"], **pipes) as reader:
        reader.stdin.write(specimens.plain().as_pipe())
        assert select.select([reader.stdout], [], [], 30)[0]
        assert b"cpu-clock" in reader.communicate()[0]


def test_a_mistyped_field_gets_a_suggestion():
    assert "did you mean 'period'" in waymark("script", "-F", "perod", status=2).stderr


def test_a_dump_has_each_record_where_it_is_stored():
    made = specimens.plain()
    made.save()
    dump = waymark("info", "-D").stdout
    places = [(int(at, 16), int(size, 16)) for at, size in re.findall(r"^\d+ (\w+) \[(\w+)\]", dump, re.MULTILINE)]
    data = made.as_file()
    assert [data[at : at + size] for at, size in places] == made.records
    assert bytes.fromhex("".join(line[9:57] for line in dump.splitlines() if line[0] == " ")) == b"".join(made.records)
