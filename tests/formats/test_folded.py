"""Folded stacks as input."""

import collections
import csv
import io
import json
import math
import random
from pathlib import Path

import pytest
from support import ask, build, waymark

STACKS = "app;main;parse line 30\napp;main;Map<int, char>::find 60\nmy worker;run;read;vfs_read_[k] 10\n"


def saved(content, name="stacks.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def refolded(content, *options):
    return sorted(waymark("export", "--format", "folded", saved(content), *options).stdout.splitlines())


def self_weights(path, *options):
    (event,) = ask("report", path, *options)["events"]
    return {row["symbol"]: row["period"] for row in event["rows"] if row["period"]}


@pytest.mark.parametrize(
    "content",
    [
        STACKS,
        STACKS.rstrip(),
        STACKS.replace("\n", "\r\n"),
        STACKS.replace("\n", "\r"),
        STACKS.replace("\n", " \t\n\n"),
        STACKS.replace(" 30", "\t30").replace(" 60", "   60.00"),
        "\ufeff" + STACKS,
        "# interval: 100\n# made; by a tool\n" + STACKS + "app;idle 0\n",
        STACKS.replace(" 60", " 20") + "app;main;Map<int, char>::find; 40\n",
        STACKS.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=range(10),
)
def test_however_it_was_saved(content):
    assert refolded(content) == sorted(STACKS.splitlines())
    assert waymark("report", "stacks.txt").stderr == ""


def test_weights_threads_and_kernel_frames():
    (event,) = ask("report", saved(STACKS))["events"]
    rows = {row["symbol"]: row for row in event["rows"]}
    assert (event["samples"], event["period"]) == (100, 100)
    assert (rows["main"]["samples"], rows["main"]["total_samples"]) == (0, 90)
    assert rows["vfs_read"]["dso"] == "[kernel.kallsyms]"
    assert self_weights("stacks.txt", "--comm", "my worker") == {"vfs_read": 10}


def test_weights_with_fractions_count_in_millionths():
    saved("app;solve 1.5\napp;load .25\napp;save 2\napp;log 2e-05\n")
    assert self_weights("stacks.txt") == {"solve": 1_500_000, "load": 250_000, "save": 2_000_000, "log": 20}
    waymark("diff", "stacks.txt", saved("app;solve 0.125\n", "other.txt"))
    assert "folded-millionths" in waymark("diff", "stacks.txt", saved(STACKS, "whole.txt"), status=None).stderr


def test_a_pipe_longer_than_the_preview():
    lines = "".join(f"app;main;f{i} {i + 1}\n" for i in range(9000))
    (event,) = json.loads(waymark("report", "-", "--format", "json", input=lines).stdout)["events"]
    assert event["period"] == 9000 * 9001 // 2


@pytest.mark.parametrize("content", ["main 5\nmain;work 7\n", "<module> (app.py:12);work (app.py:3) 7\n"])
def test_stacks_without_threads_keep_their_roots(content):
    assert refolded(content) == sorted(content.splitlines())
    assert content[:4] in {row["symbol"][:4] for row in ask("report", "stacks.txt")["events"][0]["rows"]}


def test_a_recording_survives_being_folded():
    waymark("record", "-F", 1000, "--", build("lines.c"))
    waymark("export", "-o", "lines.folded")
    assert self_weights("lines.folded") == self_weights("perf.data", "--sort", "symbol")
    # Samples are counted in the weights' common divisor, which may by chance be several ticks.
    sampled = sum(row["period"] for row in ask("report")["events"][0]["rows"] if row["samples"])
    lines = [line for line in Path("lines.folded").read_text().splitlines() if "not sampled" not in line]
    divisor = math.gcd(*(int(line.split()[-1]) for line in lines))
    assert divisor % 1_000_000 == 0
    assert ask("report", "lines.folded")["events"][0]["samples"] * divisor == sampled


def test_cut_and_very_deep_stacks():
    deep = ";".join(f"function_{i}" for i in range(9000))
    done = waymark("report", saved(f"app;{deep} 2\napp;[truncated];f 3\napp;f 4\n"), "--format", "json")
    assert json.loads(done.stdout)["events"][0]["truncated_samples"] == 5
    assert "8000 frames" in done.stderr
    assert self_weights("stacks.txt") == {"function_8999": 2, "f": 7}


@pytest.mark.parametrize(
    ("content", "options", "status", "message"),
    [
        (STACKS + "app;main;cut of", [], 0, "line 4"),
        (STACKS + "app\tmain\tparse\t5\n", [], 0, "line 4 has a tab"),
        ("a;b 1 2\na;c 3 4\n", [], 1, "a difference of folded stacks"),
        (STACKS + "app;main 1e-9\n", [], 0, "below a millionth, as on line 4"),
        (f"a;b 0.5\na;c {2**60}\n", [], 1, "line 2: its weight in millionths exceeds 64 bits"),
        ("app;main 1,000\napp;run 2,500\n", [], 1, "line 1: its weight has a comma"),
        (f"a;b {2**63}\na;c {2**63}\n", [], 1, "64 bits"),
        ("Dear all,\nthe profile is attached.\n", [], 1, "is text that this command cannot read"),
        ("\n  libc.so.1`read+0x15\n  app`main+0x2c\n  274\n", [], 1, "dtrace's output"),
        ("    read\n    main\n    -     app (12)\n        274\n", [], 1, "a BCC tool"),
        ('<?xml version="1.0"?>\n<svg width="1200">\n<title>main 274</title>\n</svg>\n', [], 1, "an SVG picture"),
        ("<!DOCTYPE html>\n<p>main 274\n", [], 1, "a web page"),
        ("# Samples: 2K of event 'cycles'\n  50.00%  app  [.] main\n", [], 1, "what perf report prints"),
        ("\n Performance counter stats for 'ls':\n\n  97  page-faults\n", [], 1, "what perf stat prints"),
        (STACKS, ["--time", "1s,2s"], 1, "no times"),
    ],
)
def test_what_cannot_be_read_is_named(content, options, status, message):
    assert message in waymark("report", saved(content), *options, status=status).stderr


def test_it_is_not_passed_off_as_a_recording():
    Path("stacks").write_text("prog;main 3\n")
    assert ask("info", "stacks")["format"] == "imported"
    assert "only sums of stacks" in waymark("report", "--measure", "wall", "stacks", status=1).stderr


def test_names_stay_text():
    name = saved("=evil();=cmd|' /C calc'!A0;\x1b[2J 5\n=evil();@SUM(1);+1;-1 5\n")
    for command in (["report", "--sort", "comm,symbol"], ["diff", name]):
        assert "\\x1b[2J" in waymark(*command, name).stdout
        table = waymark(*command, name, "--format", "csv").stdout
        assert "\x1b" not in table
        assert not [cell for row in csv.reader(io.StringIO(table)) for cell in row if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize("seed", range(8))
def test_any_stacks_come_back_summed(seed):
    rng = random.Random(seed)
    names = ["f", "g h", "operator()<int, 3>", "größe", "x 12", "[unknown]", "a_[j]", "#1"]
    expected = collections.Counter()
    text = ""
    for _ in range(300):
        frames = [rng.choice(["app", "pool 2", "#3"]), *["[truncated]"] * (rng.random() < 0.1)]
        frames += rng.choices(names, k=rng.randint(1, 5))
        frames += [name + "_[k]" for name in rng.choices(names, k=rng.randrange(3))]
        weight = rng.randrange(1, 2 ** rng.randint(1, 50))
        expected[";".join(frames)] += weight
        text += ";".join(frames) + rng.choice([" ", "\t", "  "]) + str(weight) + rng.choice(["\n", "\r\n", " \n\n"])
    assert refolded(text) == sorted(f"{stack} {weight}" for stack, weight in expected.items())

    damaged = bytearray(text.encode())
    for _ in range(200):
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
    assert waymark("report", saved(damaged), status=None).returncode in (0, 1)
