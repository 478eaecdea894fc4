"""diff: true changes are found, and chance is not taken for change."""

import collections
import random
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from scene import PID, Scene
from support import ask, build, waymark
from workloads import build_shifts


def folded(name, weights):
    Path(name).write_text("".join(f"app;main;{stack} {weight}\n" for stack, weight in weights.items()))
    return name


def by_name(rows):
    return {row.get("symbol") or row["name"]: row for row in rows}


def test_only_the_function_that_grew_has_changed():
    """The two builds have different names and are sampled at different rates."""
    waymark("record", "-F", "1999", "--", build_shifts("old"), 4000, 2000, 0)
    waymark("record", "-F", "2999", "--", build_shifts("new"), 4000, 12000, 0)
    diff = ask("diff")
    functions, spans = by_name(diff["functions"]), by_name(diff["spans"])

    assert diff["functions"][0]["symbol"] == "query"
    assert functions["query"]["significant"]
    assert functions["query"]["change"] == pytest.approx(200e6, rel=0.25)
    assert not functions["parse"]["significant"]
    assert functions["parse"]["before"]["samples"] > 100
    before, after = (by_name(ask("spans", path)["spans"])["query"] for path in ("perf.data.old", "perf.data"))
    assert spans["query"]["change_ns"] == pytest.approx((after["total_ns"] - before["total_ns"]) / 20, abs=2)
    for side, path in (("before", "perf.data.old"), ("after", "perf.data")):
        assert diff[side]["period"] == ask("report", path)["events"][0]["period"]
        for span in ask("spans", path)["spans"]:
            assert {key: span[key] for key in ("count", "p50_ns", "p99_ns")}.items() < spans[span["name"]][side].items()
    assert "function query grew" in waymark("diff", "--fail-above", "5%", status=1).stderr

    waymark("export", "perf.data.old", "-o", "old.folded")
    assert (
        by_name(ask("diff", "old.folded", "perf.data")["functions"])["query"]["change"] == functions["query"]["change"]
    )
    assert "same unit" in waymark("diff", folded("counts", {"query": 7}), "perf.data", status=1).stderr


def requests(path, durations, runnable=0, blocked=0):
    scene, time = Scene(), 10
    scene.thread(PID, "app")
    for duration in durations:
        end = scene.run(time, PID, "main", duration, period=duration)
        if runnable:
            end = scene.wait(end, PID, "main", runnable, preempted=True)
        if blocked:
            end = scene.wait(end, PID, "main", blocked)
        scene.span("request", time, end, PID)
        time = end + 10
    scene.save()
    return Path("perf.data").rename(path)


def test_a_span_that_waits_longer_fails_though_no_function_grew():
    sides = requests("brisk", [500, 502] * 10), requests("waiting", [500, 502] * 10, blocked=60000)
    said = waymark("diff", *sides, "--fail-above", "50%", status=1).stderr
    assert "span request grew" in said and "function" not in said


def test_one_burst_of_slow_spans_is_not_a_change():
    steady = requests("steady", [100, 102] * 500)
    assert not ask("diff", steady, requests("burst", [100, 102] * 475 + [400] * 50))["spans"][0]["significant"]
    assert ask("diff", steady, requests("spread", ([100] * 19 + [400]) * 50))["spans"][0]["significant"]


def test_a_busier_machine_is_pointed_out():
    quiet = requests("quiet", [100, 102] * 50)
    assert "other load" in waymark("diff", quiet, requests("busy", [100, 102] * 50, runnable=80)).stderr
    assert "other load" not in waymark("diff", quiet, requests("slower", [180, 182] * 50)).stderr


def test_stripped_code_that_moved_is_not_new():
    for alignment in (64, 4096):
        waymark("record", "--", build("lines.c", "-s", f"-falign-functions={alignment}"))
    unnamed = by_name(ask("diff")["functions"])["[unnamed]"]
    assert min(unnamed[side]["samples"] for side in ("before", "after")) > 50
    assert any(row["symbol"].startswith("lines+0x") for row in ask("diff", "perf.data", "perf.data")["functions"])


def test_chance_is_rarely_taken_for_change():
    """Both sides are drawn from one profile of 200 functions; 1 run in 20 may show a change."""
    rng = random.Random(7)
    names, weights = [f"f{i}" for i in range(200)], [1 / (i + 1) for i in range(200)]
    alarms = 0
    for _ in range(40):
        sides = [folded(name, collections.Counter(rng.choices(names, weights, k=4000))) for name in "ab"]
        alarms += any(row["significant"] for row in ask("diff", *sides)["functions"])
    assert alarms <= 3


@pytest.mark.parametrize(
    ("after", "status", "message"),
    [
        ({"f": 50000, "g": 50001}, 0, ""),
        ({"f": 53000, "g": 50001}, 0, ""),
        ({"f": 53000, "g": 53001}, 1, "total folded grew"),
        ({"f": 56000, "g": 44001}, 1, "function f grew"),
        ({"f": 20000, "g": 50001}, 0, ""),
    ],
)
def test_fail_above(after, status, message):
    sides = folded("a", {"f": 50000, "g": 50001}), folded("b", after)
    done = waymark("diff", *sides, "--fail-above", "5%", status=status)
    assert message in done.stderr
    assert ("grew" in done.stderr) == bool(status)


def test_a_threshold_too_fine_for_the_samples_is_pointed_out():
    done = waymark("diff", folded("a", {"f": 100}), folded("b", {"f": 110}), "--fail-above", "5%")
    assert "cannot be seen" in done.stderr
    assert "within error" in done.stdout


def test_children_counts_recursion_once():
    sides = folded("a", {"r;r;leaf": 100, "r": 10}), folded("b", {"r;r;r;leaf": 400, "r": 10})
    assert by_name(ask("diff", *sides)["functions"])["r"]["change"] == 0
    assert by_name(ask("diff", *sides, "--children")["functions"])["r"]["change"] == 300


def test_the_flame_graph_is_red_for_more_and_blue_for_less():
    before = folded("a", {"up": 1000, "down": 3000, "<same>": 1000, "gone": 77})
    waymark("diff", before, folded("b", {"up": 3000, "down": 1000, "<same>": 1010}), "-o", "diff.svg")
    redness = {}
    for frame in ET.parse("diff.svg").iterfind(".//{*}svg[@id='frames']/{*}svg"):
        red, _, blue = bytes.fromhex(frame.find("{*}rect").get("fill")[1:])
        redness[frame.find("{*}title").text.split()[0]] = red - blue
    assert redness["up"] > 50 > abs(redness["<same>"]) and redness["down"] < -50
    assert "77 was in calls that are gone" in Path("diff.svg").read_text()


def test_the_flame_graph_judges_a_function_by_all_its_calls():
    sides = [
        folded(name, {f"caller{n};spread": weight for n in range(20)}) for name, weight in (("a", 100), ("b", 120))
    ]
    waymark("diff", *sides, "-o", "diff.svg")
    is_red = collections.Counter()
    for frame in ET.parse("diff.svg").iterfind(".//{*}svg[@id='frames']/{*}svg"):
        red, _, blue = bytes.fromhex(frame.find("{*}rect").get("fill")[1:])
        is_red[frame.find("{*}title").text.split()[0]] += red - blue > 50
    assert (is_red["spread"], is_red["caller0"]) == (20, 0)


def test_wrong_usage_and_missing_samples():
    path = folded("a", {"f": 1})
    waymark("diff", path, status=2)
    waymark("diff", path, path, "-o", path, status=2)
    assert "absent" in waymark("diff", "absent", path, status=1).stderr
    assert "no samples" in waymark("diff", path, path, "--comm", "other", "--fail-above", "5", status=1).stderr
