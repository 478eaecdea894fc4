"""record --heap and the heap's measures, on programs whose sums are known."""

import ctypes.util
import gzip
import json
import os
import platform
import random
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from languages import programs
from scene import CARRIER, PID, Scene, varints
from support import BUILD, ROOT, WAYMARK, as_ordinary_user, ask, build, need, run, stack_weights, wait_until, waymark

LIBRARY = BUILD / "libwaymark-heap.so"
FLAGS = f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", "-ldl", "-w"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("heap.c", *FLAGS, output=tmp_path_factory.mktemp("heap") / "heap")


def record(*command, heap="--heap=exact", **options):
    done = waymark("record", heap, "--", *command, **options)
    assert "were dropped" not in done.stderr
    return done


def stacks(measure, *flags):
    weights = stack_weights("--measure", measure, *flags)
    return {tuple(re.sub(r"\.\w+\.\d+", "", stack).split(";")): weight for stack, weight in weights.items()}


def under(measure, *flags):
    """Each function's total, with its callees."""
    totals = Counter()
    for stack, weight in stacks(measure, *flags).items():
        totals.update(dict.fromkeys(stack[1:], weight))
    return totals


def test_every_function_of_the_family_counts_once(program):
    record(program, "family")
    names = "whole_family", "through_libc", "grow", "fail", "hold"
    found = {
        measure: [under(measure)[name] for name in names] for measure in ("allocated", "allocations", "leaked", "peak")
    }
    assert found == {
        "allocated": [127, 110, 203010, 82, 300000],
        "allocations": [8, 2, 3, 2, 300],
        "leaked": [0, 110, 3000, 77, 0],
        "peak": [0, 110, 3000, 77, 300000],
    }
    assert {stack[-2:] for stack in stacks("leaked") if "grow" in stack} == {("main", "grow")}
    assert re.match(r"heap-peak: 296 KiB live at the peak", waymark("report", "--measure", "peak").stdout)


def test_filters_choose_blocks_and_the_moment(program):
    record(program, "family")
    full = ask("spans")["marks"][0]["last_ns"]
    moment = f"{full // 10**9}.{full % 10**9:09}"
    assert under("live", "--time", f",{moment}")["hold"] == 300000
    assert under("live", "--time", ",1h") == {}
    assert re.search(r"live, [\d.]+ m?s in", waymark("report", "--measure", "live", "--time", ",100%").stdout)
    assert stacks("allocated", "--time", "0%-100%") == stacks("allocated")
    assert sum(stacks("allocated", "--time", f"{moment},").values()) == 4321
    assert sum(stacks("allocated", "--span", "request").values()) == 4321
    assert sum(stacks("allocated", "--dso", "libc.so.6").values()) >= 10
    assert stacks("allocated", "--comm", "other") == {}
    assert "--time ,2.5s" in waymark("report", "--measure", "live", status=1).stderr


def test_sampled_totals_are_unbiased_even_when_thinned(program):
    record(program, "many", heap="--heap")
    allocated, leaked = under("allocated"), under("leaked")
    # Six standard errors each. These come first, and are too few to be thinned.
    assert allocated["churn"] == pytest.approx(24e6, rel=0.32)
    assert leaked["leak"] == pytest.approx(24e6, rel=0.32)
    assert under("allocations")["churn"] == pytest.approx(1e6, rel=0.32)
    assert leaked["churn"] == leaked["hold"] == leaked["churn_large"] == 0
    heading = waymark("report", "--measure", "allocated").stdout.splitlines()[0]
    assert re.fullmatch(r"heap-allocated: .* GiB ± .* allocated \([\d,]+ sampled blocks\)", heading)
    rows = ask("report", "--measure", "allocated")["events"][0]["rows"]
    large = max(rows, key=lambda row: row["period"])
    assert large["samples"] < 100000
    assert large["period"] == pytest.approx(1e10, rel=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_measures_agree_with_a_replay_however_late_the_records(seed):
    draw, scene = random.Random(seed), Scene()
    live, allocated, history = {}, Counter(), []
    for time in range(1, 400):
        address, late = 16 * draw.randrange(30), draw.randrange(100)
        if address in live or draw.random() < 0.2:
            live.pop(address, None)
            scene.heap(time, PID + time % 3, address, late=late)
        else:
            name, size = draw.choice("abc"), draw.randrange(1, 200)
            scene.heap(time, PID + time % 3, address, size, name, interval=100, late=late)
            live[address] = Counter({name: max(size, 100)})
            allocated += live[address]
        history.append(sum(live.values(), Counter()))
    flags = scene.save()
    assert under("allocated", *flags) == allocated
    assert under("leaked", *flags) == history[-1]
    assert under("peak", *flags) == max(history, key=lambda held: sum(held.values()))
    assert under("live", "--time", ",1.000200", *flags) == history[199]


def test_drops_damage_and_missing_stacks_are_told():
    scene = Scene()
    scene.heap(1, PID, 16, 5)
    for payload in [4, 1, 4, 0, 9], [4, 1, 77], [4, 2, 1]:
        scene.sample(2, PID, "", event=CARRIER, payload=bytes(payload))
    done = waymark("export", "--format", "folded", "--measure", "leaked", *scene.save())
    assert done.stdout.endswith(";[truncated] 5\n")
    assert "9 allocations and frees were dropped" in done.stderr
    assert "skipped 2 batches" in done.stderr


@pytest.mark.parametrize(("size", "warning"), [(None, "no allocation was recorded"), (5, "so few blocks")])
def test_no_leak_is_not_claimed_on_too_few_samples(size, warning):
    scene = Scene()
    scene.heap(1, PID, 16, size, "main", interval=65536)
    scene.heap(2, PID, 16)
    assert warning in waymark("report", "--measure", "leaked", *scene.save()).stderr


def test_a_block_may_be_freed_by_another_thread(program):
    record(program, "threads")
    assert under("allocated")["fill"] == 8 * 2000 * 48
    assert (under("leaked")["fill"], under("leaked")["leak"]) == (0, 8 * 3000)
    assert not any("[truncated]" in stack for stack in stacks("allocated"))


def test_each_process_has_its_own_heap_until_it_exits_or_execs(program):
    record(program, "processes")
    assert under("allocated")["leak"] == 3000700
    assert under("leaked")["leak"] == 2000700
    assert under("leaked")["processes"] == 2000500
    assert under("peak")["leak"] == 1000000


def test_coroutines_and_deep_stacks(program):
    record(program, "stacks")
    by_size = {size: stack for stack, size in stacks("leaked").items()}
    assert by_size[11][-2:] == ("coroutine", "leak")
    assert by_size[22][1:3] == ("[truncated]", "recurse")


@pytest.mark.parametrize("where", ["program", "jemalloc", "plugin"])
def test_every_form_of_new_counts_once_and_may_throw(program, where, monkeypatch):
    flags = ["-shared", "-fPIC"] if where == "plugin" else []
    if where == "jemalloc":
        flags = [f"-l:{ctypes.util.find_library('jemalloc') or pytest.skip('needs jemalloc')}"]
    built = build("heap_new.cc", "-std=c++17", "-fsized-deallocation", *flags)
    record(*([program, "plugin"] if where == "plugin" else []), built)
    assert {stack[-1]: size for stack, size in stacks("allocated").items() if "every_form" in stack} == {
        "every_form": 4095
    }
    leaked = {stack[-1]: size for stack, size in stacks("leaked").items()}
    assert "every_form" not in leaked
    assert leaked["after_failure"] == 99


@pytest.mark.parametrize("fate", ["stopped", "killed"])
def test_exact_waits_for_a_slow_recorder_but_not_for_a_dead_one(program, fate):
    command = [WAYMARK, "record", "--heap=exact", "--", program, "burst"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGSTOP if fate == "stopped" else signal.SIGKILL)
        recorder.stdin.close()
        if fate == "stopped":
            run("sleep", "0.3")
            recorder.send_signal(signal.SIGCONT)
        assert recorder.stdout.read() == "done\n"
    if fate == "stopped":
        assert (under("allocations")["churn"], under("leaked")["churn"]) == (600000, 0)


def test_an_ordinary_user_with_a_space_in_the_path(scratch):
    home = scratch / "my tools"
    home.mkdir()
    built = build("heap.c", *FLAGS)
    os.chdir(home)
    home.chmod(0o777)
    shutil.copy(LIBRARY, ".")
    as_ordinary_user("record", "--heap=exact", "--", built)
    assert under("leaked")["leak"] == 700


def test_an_installed_tree_finds_its_library(installed, program):
    Path("link").symlink_to(installed.prefix / "bin" / "waymark")
    run("./link", "record", "--heap=exact", "--", program)
    assert under("leaked")["leak"] == 700


def test_the_library_needs_only_libc_and_is_harmless_without_a_recorder(program):
    assert {name for name in re.findall(r"NEEDED.*\[(lib\w+)", run("readelf", "-d", LIBRARY).stdout)} <= {
        "libc",
        "libdl",
        "libpthread",
    }
    assert "wm_" not in run("nm", "-D", LIBRARY).stdout
    run(program, "family", env=os.environ | {"LD_PRELOAD": str(LIBRARY), "WAYMARK_HEAP": "1"})


def test_what_cannot_be_recorded_is_said(program):
    assert "not whole CPUs" in waymark("record", "--heap", "-a", status=2).stderr
    assert "--no-signposts" in waymark("record", "--heap", "--no-signposts", program, status=2).stderr
    for size in "0", "2G", "all":
        assert "up to 1G" in waymark("record", f"--heap={size}", program, status=2).stderr
    assert (
        "needs libwaymark-heap.so" in run(shutil.copy(WAYMARK, "./alone"), "record", "--heap", program, status=1).stderr
    )
    assert "static" in record(build("heap.c", *FLAGS, "-static")).stderr
    assert "record with --heap" in waymark("report", "--measure", "leaked", status=1).stderr


def test_exports_count_bytes_and_pair_frees(program):
    record(program, "threads")
    leaked = sum(stacks("leaked").values())
    profiles = json.loads(waymark("export", "--format", "speedscope", "--measure", "leaked").stdout)["profiles"]
    assert {profile["unit"] for profile in profiles} == {"bytes"}
    assert sum(sum(profile["weights"]) for profile in profiles) == leaked
    assert "events: Bytes" in waymark("export", "--format", "callgrind", "--measure", "leaked").stdout
    waymark("export", "--format", "pprof", "--measure", "leaked", "-o", "out")
    assert b"bytes" in gzip.decompress(Path("out").read_bytes())
    live = {}
    for event in json.loads(waymark("export", "--format", "perfcore").stdout)["events"]:
        if event["type"] == "malloc":
            assert event["ptr"] not in live
            live[event["ptr"]] = event["size"]
        elif event["type"] == "free":
            del live[event["ptr"]]
    assert sum(live.values()) == leaked


def test_other_views_and_perf_read_past_the_heap(program):
    record(program, "family")
    assert ask("spans")["dropped"] == 0
    assert "heap" not in ask("report")["events"][0]["name"]
    printed = waymark("script", "--show-all-events").stdout
    grown = re.search(r"waymark:malloc: (ptr=\w+) size=200000 interval=1 .*\n.* grow", printed)
    assert f"waymark:free: {grown[1]} " in printed
    waymark("export", "--measure", "peak", "-o", "peak.svg")
    assert "296 KiB" in Path("peak.svg").read_text()
    waymark("export", "-o", "copy.data")
    assert stacks("leaked", "copy.data") == stacks("leaked")
    need("perf")
    run("perf", "script")


@pytest.mark.parametrize("mode", ["--heap=exact", "--heap=1000"])
def test_a_plugin_that_binds_deeply_is_seen(mode):
    build("deep_binding.c", "-shared", "-fPIC", "-DPLUGIN", output="plugin.so")
    waymark("record", mode, "--", build("deep_binding.c"))
    leaks = stack_weights("--measure", "leaked")
    assert {stack.split(";")[-1]: size for stack, size in leaks.items() if "dlopen" not in stack} == {
        "exchange": 100_000
    }


def spelled_paths(*files):
    """How often each path of the scenario "paths" allocated the size that spells it."""
    counts = Counter()
    for file in files:
        for stack, size in stacks("allocated", "--no-inline", file).items():
            assert "[truncated]" not in stack
            turns = "".join({"left": "0", "right": "1"}.get(name, "") for name in stack)
            if turns:
                counts[turns] += size / int("1" + turns, 2)
    return counts


def test_each_stack_is_stored_once_and_never_taken_for_another(program):
    record(program, "paths", 64)
    assert spelled_paths("perf.data") == {f"{path:06b}": 300 for path in range(64)}
    leaked = under("leaked")
    assert (leaked["first_signal"], leaked["second_signal"]) == (2 * signal.SIGHUP, 2 * signal.SIGINT)
    if platform.libc_ver()[1].split(".") >= ["2", "35"]:
        assert int(re.search(r"([\d,]+) payloads", waymark("info").stdout)[1].replace(",", "")) < 64 * 300 / 4


def test_each_of_several_files_has_its_own_stacks(program):
    waymark("record", "--heap=exact", "--switch-output=150K", "--", program, "paths", 64)
    files = [file for file in Path().glob("perf.data.*") if "waymark:malloc" in script_of(file, "-G")]
    assert len(files) > 1
    assert spelled_paths(*files) == {f"{path:06b}": 300 for path in range(64)}


def script_of(*flags):
    return waymark("script", "--show-all-events", *flags).stdout


def test_a_plugin_does_not_inherit_the_stacks_of_the_one_that_it_replaces(program):
    for name, size in ("one", 1000), ("two", 3000):
        Path(f"{name}.c").write_text(
            "void *malloc(unsigned long); static void *volatile kept;"
            f"__attribute__((noinline)) static void in_{name}(void) {{ kept = malloc({size}); }}"
            f"void *run(void) {{ in_{name}(); return kept; }}"
        )
        run("cc", "-O2", "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so")
    record(program, "reload", "./one.so", "./two.so")
    leaks = {stack[-4:]: size for stack, size in stacks("leaked").items() if "run" in stack}
    assert leaks == {("main", "reload", "run", "in_one"): 30000, ("main", "reload", "run", "in_two"): 90000}


@pytest.mark.parametrize("python", programs("PYTHONS", "/usr/bin/python3"))
def test_python_frames_tell_stacks_apart(python):
    need(python)
    if "free-threading" in run(python, "-VV").stdout:
        pytest.skip("its objects are not malloc's")
    code = """
def small(): bytearray(9999)
def large(): bytearray(99999)
def one(): small(), large()
def other(): large(), large()
for i in range(50): exec(compile("one(), other()", "gone.py", "exec"))
import sys; sys.stdin.read()
"""
    command = [WAYMARK, "record", "--heap=exact", "--", python, "-S", "-c", code]

    def is_written():
        done = subprocess.run([WAYMARK, "script", "--show-all-events", "-G"], capture_output=True, text=True)
        return len(re.findall(r"size=1000\d\d ", done.stdout)) == 150

    # The recorder learns Python's version from the process's memory, so that must last.
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        wait_until(is_written)
    found = Counter()
    for stack, size in stacks("allocated").items():
        if "small" in stack or "large" in stack:
            found[" ".join(name for name in stack if re.fullmatch("<module>|one|other|small|large", name))] += size
    assert {path.removeprefix("<module> <module> "): size // 500000 for path, size in found.items()} == {
        "one small": 1,
        "one large": 10,
        "other large": 20,
    }


def numbered_scene():
    """Two threads pass one address back and forth. The last block's stack was never given."""
    scene = Scene()

    def batch(time, tid, *numbers, stack=""):
        scene.sample(time, tid, stack, event=CARRIER, payload=bytes([4, 2]) + varints(*numbers))

    batch(1, PID, 5, 2 * scene.ns(1), 2 * 7, stack="main first")
    batch(1, PID + 1, 5, 2 * scene.ns(1), 2 * 8, stack="work second")
    batch(9, PID, 6, 2 * scene.ns(2), 32, 10, 2 * 7, 6, 2 * 4000, 0, 100, 0, 6, 2 * 2000, 32, 1000, 2 * 2)
    batch(9, PID + 1, 2, 2 * scene.ns(3), 32, 6, 2 * 1000, 0, 1, 2 * 8, 2, 2 * 1000, 0)
    return scene


def test_every_reader_finds_numbered_stacks():
    flags = numbered_scene().save()
    assert under("allocated", *flags) == {"main": 110, "first": 110, "work": 1, "second": 1, "[truncated]": 1000}
    printed = script_of("--time", "1.000005,1.000007", *flags)
    assert re.findall(r"malloc: ptr=\w+ size=(\d+) .*\n.* (first|second)", printed) == [("100", "first")]
    events = json.loads(waymark("export", "--format", "perfcore", *flags).stdout)["events"]
    events = [event for event in events if event["type"] in ("malloc", "free")]
    assert [event.get("size") for event in events] == [10, None, 1, None, 100, 1000]
    leaves = {event["size"]: event["stack"][0] for event in events if "size" in event}
    assert leaves[10] == leaves[100] != leaves[1]


def test_a_block_whose_free_may_have_been_dropped_is_no_leak():
    scene = Scene()
    for time, name in (1, "doubted"), (2, "freed"), (9, "leaked"):
        scene.heap(time, PID, 16 * time, time, name)
    scene.sample(5, PID, "", event=CARRIER, payload=bytes([4, 2]) + varints(4, 2 * scene.ns(5), 1))
    scene.heap(10, PID, 32)
    flags = scene.save()
    for measure, rest in ("leaked", {}), ("peak", {("freed",): 2}):
        found = {stack[1:]: size for stack, size in stacks(measure, *flags).items()}
        assert found == {("doubted", "[perhaps freed]"): 1, ("leaked",): 9} | rest
    assert under("allocated", *flags) == {"doubted": 1, "freed": 2, "leaked": 9}
    report = waymark("report", "--measure", "leaked", *flags).stdout
    assert report.startswith("heap-leaked: 10 B never freed (2 blocks), of which 1 B perhaps freed\n")
    assert "[perhaps freed]" in report
    assert "perhaps" not in waymark("report", "--measure", "allocated", *flags).stdout
