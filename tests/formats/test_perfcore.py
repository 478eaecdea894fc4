"""SerenityOS's perfcore, written and read."""

import collections
import json
import random
import re
import shutil
from pathlib import Path

import pytest
from support import ask, build, need, need_root, rows, run, waymark
from workloads import build_shifts

COMMON = {"type", "pid", "tid", "timestamp", "lost_samples", "stack"}
# Those that today's Profiler loads, with the fields that it reads.
LOADABLE = {
    "sample": set(),
    "signpost": {"arg1", "arg2"},
    "mmap": {"ptr", "size", "name"},
    "munmap": {"ptr", "size"},
    "kmalloc": {"ptr", "size"},
    "kfree": {"ptr", "size"},
    "filesystem": {"durationNs", "fs_event_type", "filename_index"},
    "process_create": {"parent_pid", "executable"},
    "process_exec": {"executable"},
    "process_exit": set(),
    "thread_create": {"parent_tid"},
    "thread_exit": set(),
}
KERNEL = 0xFFFFFFFF81000123
BASE = 0x7000_0000


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("perfcore")
    program = build_shifts(directory / "shifts")
    waymark("record", "-o", directory / "perf.data", "--", "sh", "-c", f"{program} 1000 5000 500; true")
    return directory / "perf.data"


def export(recording, *options):
    waymark("export", recording, "-o", "a.perfcore", *options)
    return json.loads(Path("a.perfcore").read_text())


def check_lives(events):
    """The Profiler stops at an event of a process that it does not know."""
    alive = set()
    for event in events:
        assert event.keys() >= COMMON | LOADABLE[event["type"]]
        assert (event["pid"] in alive) != (event["type"] == "process_create")
        alive.add(event["pid"])
        if event["type"] == "process_exit":
            alive.remove(event["pid"])
    times = [event["timestamp"] for event in events]
    assert times == sorted(times)
    return alive


def functions_of(program):
    need("nm")
    found = re.findall(r"^(\w+) (\w+) [tT] (\S+)$", run("nm", "-S", program).stdout, re.MULTILINE)
    return {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in found}


def named_as_the_profiler_does(events, program):
    """Samples by function, where an address less the object's lowest region is a symbol's."""
    functions = functions_of(program)
    base = min(event["ptr"] for event in events if event.get("name", "").startswith(f"{program}: "))
    leaves = [event["stack"][0] - base for event in events if event["type"] == "sample"]
    return collections.Counter(name for leaf in leaves for name, code in functions.items() if leaf in code)


def test_it_holds_what_the_profiler_needs(recording):
    profile = export(recording)
    events = profile["events"]
    assert profile.keys() == {"strings", "events"}
    assert check_lives(events) == set()
    assert all(2 <= len(event["stack"]) <= 64 for event in events if event["type"] in ("sample", "signpost"))
    program = recording.parent / "shifts"
    assert str(program) in [event.get("executable") for event in events]
    expected = {row["symbol"]: row["samples"] for row in rows("symbol", recording, "--no-inline")}
    assert named_as_the_profiler_does(events, program).most_common(1) == [("query", expected["query"])]

    arguments = collections.defaultdict(list)
    for event in events:
        if event["type"] == "signpost":
            arguments[profile["strings"][event["arg1"]]].append(event["arg2"])
    assert arguments["served"] == arguments["request"] == arguments["request (end)"] == list(range(20))
    assert arguments["left"] == list(reversed(range(20)))


@pytest.mark.parametrize("options", [(), ("--comm", "shifts"), ("--span", "parse"), ("--time", "50ms,")])
def test_it_reads_back(recording, options):
    check_lives(export(recording, *options)["events"])

    def table(*argv):
        return {
            (row["tid"], row["comm"], row["symbol"], row["period"])
            for row in rows("tid,comm,symbol", *argv)
            if row["period"]
        }

    assert table("a.perfcore") == table(recording, *options)


def test_a_binary_that_was_rebuilt_gives_no_names():
    waymark("record", "--", build("lines.c"))
    export("perf.data")
    build("lines.c", "-O1")
    done = waymark("report", "a.perfcore")
    assert "subject" not in done.stdout and "build id" in done.stderr


def test_what_stops_the_profiler_is_written_only_on_request(recording):
    done = waymark("export", recording, "--format", "perfcore", "--perfcore-types", "all")
    switches = [event for event in json.loads(done.stdout)["events"] if event["type"] == "context_switch"]
    assert len(switches) >= 20 and {"next_pid", "next_tid"} <= switches[0].keys()
    assert "cannot load a file with context_switch" in done.stderr


def test_what_the_kernel_did():
    need_root()
    Path("input").write_text("text")
    # A pipe is kernel memory that is both allocated and freed.
    work = "sh", "-c", "cat input; echo | read -r line; true"
    done = waymark("record", "--syscalls", "--faults", "--mappings", "--kmem", "--", *work, status=None)
    if done.returncode:
        pytest.skip(f"needs tracepoints: {done.stderr}")
    recorded = {found["name"]: found for found in ask("report")["events"]}
    types = collections.Counter(event["type"] for event in export("perf.data")["events"])
    for ours, theirs in (("syscalls", "syscall"), ("faults", "page_fault"), ("munmap",) * 2, ("kfree",) * 2):
        assert types[theirs] == recorded[ours]["samples"] > 0
    read = {found["name"]: found for found in ask("report", "a.perfcore")["events"]}
    assert read["perfcore:kmalloc"]["period"] == recorded["kmalloc"]["period"]
    assert {row["symbol"] for row in rows("symbol", "a.perfcore", "--event", "perfcore:open")} >= {"__libc_start_main"}

    profile = export("perf.data", "--perfcore-types", "loadable")
    check_lives(profile["events"])
    uses = [event for event in profile["events"] if event["type"] == "filesystem"]
    ours = [use["fs_event_type"] for use in uses if profile["strings"][use["filename_index"]].endswith("input")]
    assert (ours[0], ours[-1]) == ("open", "close") and "read" in ours


def event(kind, timestamp=5, pid=7, tid=7, stack=(), **fields):
    return {
        "type": kind,
        "pid": pid,
        "tid": tid,
        "timestamp": timestamp,
        "lost_samples": 0,
        "stack": list(stack),
        **fields,
    }


def save(events, strings=(), **options):
    Path("perfcore").write_text(json.dumps({"events": events, "strings": strings}, **options))
    return "perfcore"


def test_a_file_from_serenity_takes_names_only_from_its_own_root():
    """lld puts code at other offsets in the file than in memory."""
    need("ld.lld")
    program = build("lines.c", "-fuse-ld=lld", "-pie", "-fPIE")
    at = {name: BASE + code.start + 4 for name, code in functions_of(program).items()}
    events = [
        event("process_create", parent_pid=7, executable="/bin/Lines"),
        event("mmap", tid=0, ptr=0x1000_0000, size=0x1000, name="/usr/lib/Loader.so"),
        event("mmap", tid=0, ptr=BASE + 0x1000, size=0x2000, name=f"{program}: .text"),
        event("mmap", tid=0, ptr=BASE, size=0x1000, name=f"{program}: .rodata"),
        event("mmap", ptr=0x2000_0000, size=0x1000, name="malloc: ChunkedBlock(16)"),
        event("thread_create", tid=8, parent_tid=7),
        event("sample", 6, stack=[at["callee"], at["subject"], at["main"]]),
        event("sample", 7, tid=8, stack=[KERNEL, 0xDEADC0DE, at["subject"], at["main"]], lost_samples=3),
    ]
    assert "subject" not in waymark("report", save(events)).stdout
    root = Path("root" + str(program.parent))
    root.mkdir(parents=True)
    shutil.copy(program, root)
    folded = waymark("export", "perfcore", "--format", "folded", "--symfs", "root", "--no-inline").stdout
    assert sorted(folded.splitlines()) == [
        "Lines;main;subject;[unknown]_[k];[unknown]_[k] 1000000",
        "Lines;main;subject;callee 1000000",
    ]
    assert ask("info", "perfcore")["lost"] == 3


def test_every_type_is_read():
    stack = [0x1001, 0x2002]
    events = [
        event("malloc", ptr=16, size=100, stack=stack),
        event("malloc", ptr=256, size=28, stack=stack),
        event("free", ptr=16, stack=stack),
        event("kmalloc", ptr=KERNEL, size=64, stack=stack),
        event("page_fault", stack=stack),
        event("syscall", stack=stack),
        event("context_switch", next_pid=1, next_tid=1),
        event("filesystem", fs_event_type="open", durationNs=900, dirfd=-100, filename_index=0, stack=stack),
        event("of_the_future", more={"a": [1.5, None, "]"]}),
    ]
    assert {found["name"]: found["period"] for found in ask("report", save(events))["events"] if found["samples"]} == {
        "perfcore:malloc": 128,
        "perfcore:free": 1,
        "perfcore:kmalloc": 64,
        "page-faults": 1,
        "perfcore:syscall": 1,
        "perfcore:context_switch": 1,
        "perfcore:open": 900,
        "perfcore:of_the_future": 1,
    }


NAME = 'a "b" \\ \u00e9 \U0001f600'


@pytest.mark.parametrize("strings", [["", NAME], {"1": NAME}])
@pytest.mark.parametrize("layout", [{}, {"indent": "\t", "ensure_ascii": False, "sort_keys": True}])
def test_signposts_are_marks(strings, layout):
    events = [event("signpost", arg1=string, arg2=2**64 - 1) for string in (1, 1, 9)]
    marks = ask("spans", save(events, strings, **layout))["marks"]
    assert {mark["name"]: mark["count"] for mark in marks} == {NAME: 2, "Signpost #9": 1}


def test_it_may_come_through_a_pipe_with_a_mark_of_byte_order():
    text = "\ufeff" + Path(save([event("sample", stack=[1, 2])], indent=1)).read_text().replace("\n", "\r\n")
    assert json.loads(waymark("report", "-", "--format", "json", input=text).stdout)["events"][0]["samples"] == 1


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"strings":[]}', "no events"),
        ('{"events":7}', "expected an array"),
        ('{"events":[{"pid":1}]}', "no type"),
        ('{"events":[{"type":"sample","stack":[18446744073709551616]}]}', "64 bits"),
        ('{"events":[{"type":"sample","stack":[1.8e19]}]}', "whole number"),
        ('{"events":[{"type":"sample","pid":4294967296}]}', "out of range"),
        ('{"events":[{"type":"sample","timestamp":-1}]}', "out of range"),
        ('{"events":[{"type":"\\q"}]}', "may not"),
        ('{"events":[{"x":' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_file_is_refused(text, problem):
    Path("bad").write_text(text)
    assert re.search(rf"bad: .*at byte \d+, .*{problem}", waymark("report", "bad", status=1).stderr)


def test_names_need_not_be_utf8_and_damage_has_its_place():
    whole = Path(save([event("signpost", arg1=0)], ["caf?"])).read_bytes().replace(b"?", b"\xe9")
    Path("latin").write_bytes(b"\xef\xbb\xbf" + whole + b"]")
    done = waymark("spans", "latin")
    assert "caf\\xe9" in done.stdout
    assert f"at byte {3 + len(whole) + 1}, " in done.stderr and "trailing garbage" in done.stderr


def test_a_file_that_is_cut_short_gives_what_it_has():
    text = Path(save([event("sample", time, stack=[1, 2]) for time in range(10)])).read_text()
    Path("cut").write_text(text[: text.rindex('"stack"')])
    done = waymark("report", "cut")
    assert "9 samples" in done.stdout and "ends too soon" in done.stderr


def test_damage_never_crashes(recording):
    export(recording, "--time", ",20ms")
    whole, chance = Path("a.perfcore").read_bytes(), random.Random(8)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(len(damaged))] = chance.choice(b'0123456789-"\\{}[],:\0\xff')
        Path("damaged").write_bytes(damaged)
        assert waymark("report", "damaged", "--sort", "dso", status=None).returncode in (0, 1)
