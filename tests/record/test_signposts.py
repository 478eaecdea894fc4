"""Signposts from the macro to `waymark spans`."""

import csv
import os
import platform
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import BUILD, PROGRAMS, ROOT, WAYMARK, ask, build, need, need_to_run, own_ticks, run, wait_until, waymark

INCLUDE = f"-I{ROOT}/include"
STATIC = (INCLUDE, BUILD / "libwaymark-signpost.a")
SHARED = (INCLUDE, f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lwaymark-signpost")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("signposts.c", *STATIC, output=tmp_path_factory.mktemp("signposts") / "signposts")


def by_name(rows):
    return {row["name"]: row for row in rows}


def sleeper(request):
    """The request that sleeps. On a busy machine, another may take longer."""
    (span,) = (span for span in request["slowest"] if span["arg"] == 42)
    return span


def counts(*flags):
    found = ask("spans", *flags)
    assert found["dropped"] == 0
    return {row["name"]: row["count"] for row in found["spans"] + found["marks"] + found["counters"]}


def record(*command, **options):
    return waymark("record", "--", *command, **options)


def start_recording(*command):
    recorder = subprocess.Popen(
        [WAYMARK, "record", "--", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert recorder.stdout.readline() == "ready\n"
    return recorder


def wait_until_stored(name):
    wait_until(lambda: name in waymark("spans", status=None).stdout, name)


@pytest.mark.parametrize("language", [("cc", "-std=c99"), ("clang", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_the_header_is_strict_and_can_be_compiled_away(language):
    need(language[0], "nm")
    strict = (*language, "-O1", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", INCLUDE)
    run(*strict, "-DWAYMARK_DISABLE", PROGRAMS / "signposts_api.c", "-o", "off")
    assert "wm_" not in run("nm", "off").stdout
    run("./off", status=4)

    run(*strict, PROGRAMS / "signposts_api.c", "-o", "on", *SHARED)
    run("./on", status=4)
    record("./on", status=4)
    assert counts() == dict.fromkeys(["one", "two", "span", "mark", "stack", "counter", "./on"], 1)


def test_the_shared_library_needs_only_libc_and_versions_its_symbols():
    need("readelf")
    library = run("readelf", "-W", "--dynamic", "--dyn-syms", BUILD / "libwaymark-signpost.so").stdout.splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in library if "(NEEDED)" in line}
    exported = [line for line in library if " wm_" in line]
    assert needed <= {"libc", "libpthread"}
    assert len(exported) == 11 and all("@@WAYMARK_SIGNPOST_" in line for line in exported)


def test_an_unrecorded_program_starts_no_thread_and_opens_no_socket(program):
    need("strace")
    calls = run("strace", "-f", program, "killed", status=None).stderr
    assert "memfd_create" in calls and "clone" not in calls and "socket" not in calls


def test_every_kind_is_summarised(program):
    record(program, "every-kind")
    found = ask("spans")
    spans, marks = by_name(found["spans"]), by_name(found["marks"])
    request = spans["request"]
    assert request["count"] == spans["scope"]["count"] == 100
    assert request["p50_ns"] <= request["p99_ns"] <= request["max_ns"] >= 149_990_000
    assert request["slowest"][0]["duration_ns"] == request["max_ns"]
    assert sleeper(request)["duration_ns"] >= 149_990_000
    assert sum(bucket["count"] for bucket in request["histogram"]) == 100

    (site,) = request["sites"]
    assert site["function"] == "every_kind"
    assert '"request"' in Path(site["file"]).read_text().splitlines()[site["line"] - 1]

    handed = spans["handed over"]["slowest"][0]
    assert handed["tid"] != handed["end_tid"] and handed["duration_ns"] > request["total_ns"]
    assert (spans["endless"]["count"], spans["endless"]["never_ended"]) == (0, 1)
    assert marks["words"]["last_args"] == [7, 2**64 - 1]
    (depth,) = found["counters"]
    assert (depth["count"], depth["min"], depth["max"], depth["last"]) == (100, -10, 89, 89)

    text = waymark("spans").stdout
    assert "never ended" in text and "\033" not in text
    rows = by_name(csv.DictReader(waymark("spans", "--format", "csv").stdout.splitlines()))
    assert int(rows["request"]["max_ns"]) == request["max_ns"]
    assert any(name.startswith("'=run") for name in rows)

    assert counts("--tid", handed["end_tid"]) == {"handed over": 1}
    slowest = sleeper(request)
    inside = f"{(slowest['begin_ns'] + slowest['duration_ns'] // 2) / 1e9:.6f}"
    assert counts("--time", f"{inside},{inside}") == {"handed over": 1, "request": 1, "scope": 1, "endless": 0}


def test_other_views_and_perf_see_only_samples(program):
    record(program, "signals")
    (event,) = ask("report")["events"]
    assert ask("info")["records"].get("SAMPLE", 0) == event["samples"] + own_ticks()
    need("perf")
    assert "out of order" not in run("perf", "script").stderr
    run("perf", "report", "--stdio")


def test_signposts_can_be_left_out(program):
    waymark("record", "--no-signposts", "--", program, "forks")
    assert counts() == {}
    assert "no signposts" in waymark("spans").stderr


def test_a_forked_child_writes_as_itself(program):
    record(program, "forks")
    spans = by_name(ask("spans")["spans"])
    ids = {(span["pid"], span["tid"], span["arg"]) for span in spans["process"]["slowest"]}
    assert len(ids) == 3 and all(pid == tid == own for pid, tid, own in ids)
    assert (spans["both sides"]["count"], spans["both sides"]["never_began"]) == (1, 1)


def test_closed_descriptors_an_empty_environment_and_a_kill_lose_nothing(program):
    record(program, "bare-exec", status=128 + signal.SIGKILL)
    assert counts() == {"before exec": 2, "last word": 1}


def test_a_signal_handler_may_interrupt_a_span(program):
    interruptions = int(record(program, "signals").stdout)
    found = ask("spans")
    whole = sum(2 * span["count"] + span["never_ended"] + span["never_began"] for span in found["spans"])
    assert interruptions and whole + found["dropped"] == 2 * (100_000 + interruptions)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the trap flag")
def test_a_signal_handler_may_interrupt_a_span_at_any_instruction(program):
    rounds, interruptions = map(int, record(program, "stepped").stdout.split())
    assert rounds > 100 and counts() == {"first": 1, "s": rounds, "handler": interruptions}


def test_another_clock_source_gives_the_same_times(program):
    need("unshare")
    Path("source").write_text("hpet\n")
    pretend = "mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource"
    if run("unshare", "--mount", "sh", "-c", pretend, status=None).returncode:
        pytest.skip("needs the right to make a mount namespace")
    before = time.monotonic_ns()
    run("unshare", "--mount", "sh", "-c", f"{pretend} && {WAYMARK} record -- {program} every-kind")
    slowest = sleeper(by_name(ask("spans")["spans"])["request"])
    assert before < slowest["begin_ns"] < time.monotonic_ns() - slowest["duration_ns"]
    assert slowest["duration_ns"] >= 150_000_000


def test_a_mark_can_have_its_whole_stack(program):
    record(program, "stacks")
    marks = by_name(ask("spans")["marks"])
    shallow, deep = sorted((found["stack"] for found in marks["deep"]["stacks"]), key=len)
    assert deep[0] == "_start" and "stacks" in deep and deep[-1] == "descend" and deep.count("descend") == 201
    assert shallow[-5:] == ["descend_in_thread"] + 4 * ["descend"] and "[truncated]" not in shallow
    assert marks["at the edge"]["stacks"][0]["stack"][-1] == "coroutine"


def test_plugins_may_bring_their_own_copy_and_be_replaced(program):
    plugins = [
        build("signposts_plugin.c", "-shared", "-fPIC", f'-DNAME="{name}"', *library, output=f"{name}.so")
        for name, library in (("one", STATIC), ("two", STATIC), ("three", SHARED), ("four", SHARED))
    ]
    record(program, "plugins", *plugins)
    assert counts() == {"host": 1, "into plugin": 4, "one": 1, "two": 1, "three": 1, "four": 1}


def test_a_plugin_that_is_loaded_again_and_again_takes_nothing_more(program):
    plugin = build("signposts_plugin.c", "-shared", "-fPIC", '-DNAME="one"', *STATIC, output="one.so")
    first, last = record(program, "reloads", plugin).stdout.splitlines()
    assert first == last and counts() == {"into plugin": 50, "one": 50}


def test_hundreds_of_threads_may_start_at_once(program):
    record(program, "crowd")
    assert counts() == {"alive": 500}


def test_a_low_limit_on_file_sizes_only_shrinks_the_pool(program):
    record("sh", "-c", f"ulimit -f 200; exec {program} every-kind")
    assert counts()["request"] == 100


def test_threads_in_a_pid_namespace_have_the_ids_of_their_samples(program):
    need("unshare")
    if run("unshare", "--pid", "--fork", "true", status=None).returncode:
        pytest.skip("needs the right to make a pid namespace")
    with start_recording("unshare", "--pid", "--fork", program, "in-thread"):
        wait_until_stored("reading")
        (span,) = ask("spans")["spans"][0]["slowest"]
        assert Path(f"/proc/{span['pid']}/exe").resolve() == program
        assert set(os.listdir(f"/proc/{span['pid']}/task")) == {str(span["pid"]), str(span["tid"])}


def test_a_killed_recorder_harms_neither_the_program_nor_the_file(program):
    with start_recording(program, "orphan") as recorder:
        wait_until_stored("reading")
        recorder.kill()
        recorder.wait()
        recorder.stdin.close()
        assert recorder.stdout.read() == "ready\n"
    assert counts() == {"reading": 1}
    need("perf")
    run("perf", "script")


def test_mark_from_a_script():
    record("sh", "-c", f"{WAYMARK} mark 'phase one'; {WAYMARK} mark phase two; {WAYMARK} mark phase two")
    assert counts() == {"phase one": 1, "phase two": 2}
    assert waymark("mark", "unrecorded").stdout == ""
    waymark("mark", status=2)


def test_the_python_example():
    places = {"LD_LIBRARY_PATH": str(BUILD), "PYTHONPATH": str(ROOT / "python")}
    record(sys.executable, "-B", ROOT / "examples" / "signposts.py", env={**os.environ, **places})
    assert counts() == {"job": 50, "cache miss": 1, "jobs left": 50}


def test_signposts_before_a_delay_ends_are_neither_stored_nor_counted():
    script = f"{WAYMARK} mark early; sleep 3; {WAYMARK} mark late; {WAYMARK} mark late"
    done = waymark("record", "--delay", "2s", "--", "sh", "-c", script)
    assert counts() == {"late": 2}
    assert re.search(r"\b2 signposts", done.stderr)


def test_the_suggested_command_works_in_a_shell():
    done = waymark("record", "-o", "it's #1.data", "--", WAYMARK, "mark", "found")
    arguments = re.search(r"see `waymark (.*)`", done.stderr)[1]
    assert "found" in run("sh", "-c", f"{WAYMARK} {arguments}").stdout


@pytest.mark.parametrize("shifted", ["recorder", "target"])
def test_a_time_namespace_moves_nothing(program, shifted):
    shift = "unshare", "--time", "--monotonic", "-5", "--fork"
    need_to_run(*shift, "true")
    before = time.monotonic_ns()
    command = program, "every-kind"
    recorder = WAYMARK, "record", "--heap=exact", "--"
    run(*((*shift, *recorder, *command) if shifted == "recorder" else (*recorder, *shift, *command)))
    request = by_name(ask("spans")["spans"])["request"]
    assert request["count"] == 100 and before < request["slowest"][0]["begin_ns"] < time.monotonic_ns()
    assert before < ask("info")["start_ns"] < ask("info")["end_ns"] < time.monotonic_ns()
    assert ask("report", "--span", "handed over", "--measure", "allocations")["events"][0]["period"] > 0
