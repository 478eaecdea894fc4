"""The manual's tables for perf's users are run, and the spellings that change a result are checked."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, ask, build, need_root, rows, waymark

SPELLINGS, ELSEWHERE = (ROOT / "docs" / "perf.md").read_text().split("## Done another way")
TARGETS = {"record": ["--source", "perf", "true"], "stat": ["true"], "top": ["--stdio", "true"]}
NEED_ROOT = {"record --all-kernel", "stat --all-kernel", "top -U"}
SAMPLES = "".join(
    f"{thread} [00{cpu}] {time}: {period} cpu-clock:\n" + "".join(f"\t 1100 {name} (/bin/a)\n" for name in stack) + "\n"
    for thread, cpu, time, period, stack in [
        ("app 7", 0, "5.000000", 500, ["parse", "load", "main"]),
        ("app 7", 1, "5.250000", 200, ["parse", "main"]),
        ("worker 8", 1, "6.000000", 250, ["load", "main"]),
        ("worker 8", 1, "6.500000", 50, ["[unknown]", "main"]),
    ]
)


def cells(table):
    """What the first two columns of each row have in backquotes."""
    for line in re.findall(r"^\| `.*", table, re.M):
        yield [re.findall("`(.*?)`", cell) for cell in line.split("|")[1:3]]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    waymark("record", "-o", folder / "perf.data", "--", build("shares.c", output=folder / "shares"))
    return folder / "perf.data"


@pytest.mark.parametrize("line", [f"{command} {flags}" for (command,), each in cells(SPELLINGS) for flags in each])
def test_each_spelling_works(line, recording):
    if line in NEED_ROOT:
        need_root()
    for name in "perf.data", "perf.data.old":
        shutil.copy(recording, name)
    command, *flags = shlex.split(line.replace("libc.so.6", "shares"))
    waymark(command, *flags, *TARGETS.get(command, []))


@pytest.mark.parametrize(("commands", "instead"), cells(ELSEWHERE))
def test_each_other_command_leads_to_waymarks(commands, instead):
    for command in commands:
        message = waymark(command, "anything", status=2).stderr
        assert all(line in message for line in instead), message


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("record -b true", "'waymark script' reads it"),
        ("record -k realtime true", "always CLOCK_MONOTONIC"),
        ("report --tasks", "'waymark maps'"),
        ("report -g calee", "did you mean 'callee'"),
        ("script report flamegraph", "'waymark export -o flame.svg'"),
        ("stat -aA true", "choose CPUs with -C"),
        ("top -s srcline true", "'waymark report' has the other keys"),
    ],
)
def test_a_flag_that_is_not_taken_gets_advice(line, advice):
    assert advice in waymark(*line.split(), status=2).stderr


def printed(line):
    Path("samples").write_text(SAMPLES)
    return [" ".join(row.split()) for row in waymark(*line.split(), "samples").stdout.splitlines() if row.strip()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("report -q -s sym -S load", ["25.00% 75.00% 1 load"]),
        ("report -q -s sym -S load -g", ["75.00% 25.00% 2 load", "50.00% 50.00% 1 parse"]),
        ("report -q -s sym -S load -g callee", ["75.00% 25.00% 2 load", "75.00% - 2 main"]),
        ("report -q -s sym -g graph,60,caller", ["100.00% - 4 main", "75.00% 25.00% 2 load"]),
        ("report -q -s sym --no-children -g 60", ["70.00% 70.00% 2 parse"]),
        ("report -q -F comm -C 1", ["60.00% 60.00% 2 worker", "40.00% 40.00% 1 app"]),
        ("report -q -s sym -U -c worker", ["83.33% 83.33% 1 load", "- 100.00% 0 main"]),
        ("report -q -s comm --show-total-period", ["70.00% 70.00% 2 700 app", "30.00% 30.00% 2 300 worker"]),
        ("report -q -g folded,22", ["50.00% main;load;parse", "25.00% main;load"]),
        ("report -q -g folded,0,1,callee,period", ["500 parse;load;main"]),
        ("report -q -c app --max-stack 2 -g folded,count", ["1 [truncated];load;parse", "1 main;parse"]),
        ("script -F time -C 1 --reltime", ["0.000000:", "0.750000:", "1.250000:"]),
        ("script -F time --deltatime", ["0.000000:", "0.250000:", "0.750000:", "0.500000:"]),
        ("--no-pager script -F comm,period -S load", ["worker 250"]),
    ],
)
def test_what_a_spelling_prints(line, expected):
    assert printed(line) == expected


def test_the_header_comes_as_comments(recording):
    header = waymark("report", "--header-only", recording).stdout
    assert re.search(r"^# cmdline : .* record .*shares$", header, re.M)
    assert all(line.startswith("#") for line in header.splitlines())
    for command in "report", "script":
        assert waymark(command, "--header", recording).stdout == header + waymark(command, recording).stdout


def test_what_record_makes_of_them():
    assert waymark("record", "-q", "-F", "max", "--all-user", "true").stderr == ""
    event = ask("info")["events"][0]
    most = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    assert (event["name"], event["attr"]["sample_freq"]) == ("cpu-clock:u", most)

    done = waymark("record", "-e", "cycles:u", "--", build("shares.c"))
    assert ("cannot sample cycles" in done.stderr) == (ask("info")["events"][0]["name"] == "cpu-clock:u")
    assert rows("symbol")[0]["symbol"] == "inlined"
