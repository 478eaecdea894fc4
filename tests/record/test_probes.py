"""record --probe, record --heap -p and waymark probes, on programs whose calls are known."""

import ctypes.util
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
from known_stacks import record_in_step
from support import (
    PROGRAMS,
    WAYMARK,
    as_ordinary_user,
    ask,
    build,
    need,
    need_bpf,
    need_to_run,
    run,
    stack_weights,
    waymark,
)
from tracing import address_of, need_uprobes, with_uprobes

MS = 1_000_000


@pytest.fixture(scope="module")
def uprobes():
    need_bpf()
    need_uprobes()


@pytest.fixture
def program():
    return build("probed.cc")


@pytest.fixture
def with_usdt():
    if not Path("/usr/include/sys/sdt.h").exists() and not list(Path("/usr/include").glob("*/sys/sdt.h")):
        pytest.skip("needs <sys/sdt.h>")
    return build("probed_usdt.c")


def probes(*specs):
    return [word for spec in specs for word in ("--probe", spec)]


def spans(*flags):
    return {row["name"]: row for row in ask("spans", "--slowest", 20, *flags)["spans"]}


def counts():
    return {name: (row["count"], row["never_ended"]) for name, row in spans().items()}


@contextmanager
def started(*argv, **options):
    """A program that serves for each byte that it reads, and must then end well."""
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options) as target:
        assert target.stdout.readline() == b"ready\n"
        yield target
        target.communicate()
    assert target.returncode == 0


def serve(target):
    target.stdin.write(b"x")
    assert target.stdout.readline() == b"served\n"


def record_one_serving(target, *flags):
    """The command starts once the probes are in."""
    command = [str(word) for word in (WAYMARK, "record", *flags, "--", "sh", "-c", "echo; read line")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"\n"
        serve(target)
        recorder.communicate(b"\n")
    assert recorder.returncode == 0


def test_every_way_out_ends_a_span(uprobes, program):
    specs = "request=shop::handle,label=str(arg1),id=arg2", "jumps", "recurses", "tail_calls", "leaves_its_file"
    assert with_uprobes("record", *probes(*specs, "complete"), program, "exits").stdout == "done\n"
    expected = {"request": 20, "jumps": 4, "recurses": 5, "tail_calls": 1, "leaves_its_file": 1, "complete": 1}
    assert counts() == {name: (count, 0) for name, count in expected.items()}
    found = spans()
    outermost = [row["slowest"][:1] if name == "recurses" else row["slowest"] for name, row in found.items()]
    times = sorted((span["begin_ns"], span["duration_ns"]) for some in outermost for span in some)
    assert all(begin + duration <= next_begin for (begin, duration), (next_begin, _) in pairwise(times))
    assert all(found[name]["min_ns"] >= 2 * MS for name in ("recurses", "tail_calls", "leaves_its_file"))
    assert {span["arg"]: span["label"] for span in found["request"]["slowest"]} == {
        id: "REINDEX" if id == 7 else "SELECT" for id in range(20)
    }
    assert any("shop::stall" in origin["stack"] for origin in ask("explain", "--label", "REINDEX")["origins"])
    assert all(";main;" in stack for stack in stack_weights() if "shop::stall" in stack)


def test_a_uretprobe_lets_exceptions_pass_and_cuts_no_stack(uprobes, program):
    event = f"uretprobe:{program}:shop::handle"
    assert waymark("record", "-e", f"cpu-clock,{event}", program, "serve").stdout == "done\n"
    assert waymark("script").stdout.count(" tail_call=") == 18
    assert {";main;" in stack for stack in stack_weights() if "shop::stall" in stack} == {True}


def test_two_points_pair_by_id_across_threads(uprobes, program):
    waymark("record", "--probe", "job=submit..complete,id=arg1,label=str(arg2,arg3)", program, "pairs")
    found = spans()["job"]["slowest"]
    assert [(span["arg"], span["label"]) for span in found] == [(100, "a"), (200, "ab"), (300, "abc")]
    assert all(span["tid"] != span["end_tid"] for span in found)


def test_a_stripped_library_that_is_loaded_later(uprobes, program):
    library = build("probed_library.c", "-shared", "-fPIC", output="library.so")
    address = address_of(library, "in_library")
    run("strip", library)
    specs = f"named={library}:in_library", f"placed={library}+{address:#x}"
    waymark("record", *probes(*specs), program, "library", library)
    assert counts() == {"named": (5, 0), "placed": (5, 0)}
    assert "no function begins" in waymark("record", "--probe", f"{library}+{address + 1:#x}", "true", status=1).stderr


def test_usdt_semaphores_and_arguments(uprobes, with_usdt):
    (option,) = re.findall(r"--probe '(.*)'", waymark("probes", with_usdt, "query").stdout)
    points = option.removeprefix("query=")
    values = "str(arg1)", "arg2", "arg3", "arg4"
    done = waymark("record", *probes(*(f"{i}={points},label={value}" for i, value in enumerate(values))), with_usdt)
    assert (done.stdout, run(with_usdt).stdout) == ("1\n", "0\n")
    assert [row["slowest"][0]["label"] for _, row in sorted(spans().items())] == ["SELECT 1", "42", "-7", "-3"]


def test_a_go_span_follows_its_goroutine(uprobes):
    need("go")
    run("go", "build", "-ldflags=-s", "-o", "probed", PROGRAMS / "probed.go")
    done = waymark("record", *probes("main.handle,label=str(arg1),id=arg3", "main.deep"), "./probed")
    assert (done.stdout, counts()) == ("done\n", {"main.handle": (8, 0), "main.deep": (808, 0)})
    for span in spans()["main.handle"]["slowest"]:
        assert span["label"] == "/cart" and span["duration_ns"] >= span["arg"] * 5 * MS


def test_a_running_process_with_new_threads_and_children(uprobes, program):
    with started(program, "told") as target, started(program, "told") as stranger:
        record_one_serving(target, "-p", target.pid, "--probe", "shop::handle")
        assert counts() == {"shop::handle": (15, 0)}
        serve(target)
        serve(stranger)


def test_a_container_in_a_cgroup(uprobes, program, cgroup):
    need_to_run("unshare", "--mount", "--pid", "--fork", "true")
    Path("root").mkdir()
    inside = f"echo 0 >{cgroup}/cgroup.procs; mount -t tmpfs none root; cp {program} root/server; exec root/server told"
    with started("unshare", "--mount", "--pid", "--fork", "sh", "-ec", inside) as target:
        record_one_serving(target, "--cgroup", cgroup, "--probe", "server:shop::handle")
    assert counts() == {"shop::handle": (15, 0)}


def test_a_killed_recorder_leaves_no_trap(uprobes, program):
    def entry_of(pid):
        base = int(Path(f"/proc/{pid}/maps").read_text().partition("-")[0], 16)
        with open(f"/proc/{pid}/mem", "rb") as memory:
            return os.pread(memory.fileno(), 32, base + address_of(program, "recurses"))

    with started(program, "told") as target:
        before = entry_of(target.pid)
        command = [WAYMARK, "record", "-p", str(target.pid), "--probe", "recurses", "--", "sh", "-c", "echo; read x"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
            recorder.stdout.readline()
            assert entry_of(target.pid) != before
            recorder.send_signal(signal.SIGKILL)
        assert entry_of(target.pid) == before
        serve(target)


def test_a_hot_probe_moves_its_ends_and_loses_no_span(uprobes, program):
    record_in_step("--probe", "hot", "--probe-budget", 100, program, "hot", 20000)
    assert counts() == {"hot": (20001, 0)}
    assert spans()["hot"]["max_ns"] >= 200 * MS
    weights = stack_weights()
    assert sum(weight for stack, weight in weights.items() if "[truncated]" in stack) < weights.total() / 5


def test_a_probe_over_its_budget_skips_calls_and_says_so(uprobes, program):
    done = waymark("record", "--probe", "hot", program, "hot", 100_000_000, input="")
    assert "too hot for 10% of a CPU" in done.stderr
    assert 0 < spans()["hot"]["count"] < 10_000_000 and ask("spans")["dropped"] > 0


def test_a_probe_fires_a_trigger(uprobes, program):
    flags = "--probe", "request=shop::handle,label=str(arg1)", "--flight", "60s", "--trigger", "request>5ms"
    waymark("record", *flags, program, "serve")
    # On a busy machine, an ordinary request may be the first to take so long.
    slowest = spans("perf.data.1")["request"]["slowest"][0]
    assert slowest["duration_ns"] > 5 * MS and slowest["label"] in ("REINDEX", "SELECT")


def test_an_ordinary_user_has_breakpoints(program):
    flags = "--probe", "request=shop::handle,id=arg2"
    done = record_in_step(*flags, program, "serve", "after a meeting", recorder=as_ordinary_user, status=None)
    if "has no breakpoints" in done.stderr:
        pytest.skip("needs hardware breakpoints")
    assert (done.stdout, counts()) == ("done\n", {"request": (18, 2)})
    assert {span["arg"] for span in spans()["request"]["unfinished"]} == {5, 15}


@pytest.mark.parametrize(
    "flags",
    [probes("hot", "recurses", "callee"), probes("shop::handle,label=str(arg1)"), ["--heap", "-p", "PID"]],
    ids=["many", "text", "heap"],
)
def test_an_ordinary_user_is_told_what_needs_root(program, flags):
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with started(program, "told", **user) as target:
        words = [target.pid if flag == "PID" else flag for flag in flags]
        assert "needs root" in as_ordinary_user("record", *words, "--", program, "pairs", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--probe shop::handel", "did you mean 'shop::handle'"),
        ("--probe handle", "did you mean 'shop::handle'"),
        ("--probe shop::folded_in", "only ever inlined"),
        ("--probe usdt:a:b..usdt:a:c", "there is no usdt:a:b"),
        ("--probe absent.so:f", "No such file"),
        ("--probe hot,label=arg0", "not argN"),
        ("--probe request=hot --flight 1s --trigger reqest>1ms", "did you mean 'request>1ms'"),
    ],
)
def test_refusals_come_before_the_command(program, flags, reason):
    done = waymark("record", *flags.split(), program, "pairs", status=None)
    assert done.returncode and reason in done.stderr
    assert not done.stdout and not list(Path().glob("perf.data*"))


def test_a_trigger_that_nothing_can_fire_is_refused():
    flags = "--flight", "1s", "--trigger", "request>1ms"
    assert "nothing can fire it" in waymark("record", *flags, build("probed_heap.c"), status=1, input="").stderr


def test_listing(program, with_usdt):
    assert [row["name"] for row in ask("probes", program, "shop::*")["functions"]] == ["shop::handle", "shop::stall"]
    rows = ask("probes", with_usdt)["usdt"]
    assert [(row["name"], row["arguments"], row["semaphore"]) for row in rows] == [
        ("query__done", 0, True),
        ("query__start", 4, True),
    ]
    with started(program, "told") as target:
        files = {Path(row["file"]).name for row in ask("probes", "-p", target.pid, "*sleep")["functions"]}
    assert "libc.so.6" in files
    assert "not an ELF file" in waymark("probes", __file__, status=1).stderr


def bytes_under(function, measure):
    weights = stack_weights("--measure", measure)
    return sum(weight for stack, weight in weights.items() if re.search(rf"main;(.*::)?{function}\b", stack))


@pytest.mark.parametrize("allocator", ["c", "jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_the_heap_of_a_running_process(uprobes, allocator):
    library = ctypes.util.find_library(allocator) or pytest.skip(f"needs lib{allocator}")
    with started(build("probed_heap.c"), env=os.environ | {"LD_PRELOAD": library}) as target:
        record_one_serving(target, "--heap", "-p", target.pid)
    found = [bytes_under(function, measure) for measure in ("allocated", "leaked") for function in ("leak", "churn")]
    assert found == [10_000_000, 30_000_000, 10_000_000, 0]


def test_rust(uprobes):
    need_to_run("rustc", "--version")
    run("rustc", "-O", "-o", "probed", PROGRAMS / "probed.rs")
    with started("./probed") as target:
        record_one_serving(target, "--heap", *probes("probed::leak", "probed::may_panic"), "-p", target.pid)
    assert counts() == {"probed::leak": (100, 0), "probed::may_panic": (100, 0)}
    assert [bytes_under(function, "leaked") for function in ("leak", "churn")] == [10_000_000, 0]
