"""A filter or sort key with nothing to work on says so, and no view shows what was made up."""

from pathlib import Path

import pytest
from scene import Scene
from support import ROOT, WAYMARK, ask, rows, waymark

MAIN, HELPER = 4000, 4001
ACTS = ROOT / "tests/releases/1/acts.data"


@pytest.fixture(autouse=True)
def names(scratch):
    """Two requests with a wait that has no stack, in perf.data; and stacks.folded."""
    scene = Scene()
    scene.thread(MAIN, "server")
    scene.thread(HELPER, "pool-1,a")
    for number, begin in enumerate((1000, 5000)):
        time = scene.wait(scene.run(begin, MAIN, "main handle", 1000), MAIN, "", 1000 + 500 * number)
        scene.span("request", begin, time, MAIN, number)
    scene.run(1000, HELPER, "help", 300)
    scene.exit(9000, MAIN)
    scene.exit(9000, HELPER)
    Path("stacks.folded").write_text("server;main;handle 2000000\nother;help 300000\n")
    return scene.save()


@pytest.mark.parametrize("measure", ["off-cpu", "wall"])
def test_time_without_a_stack_has_a_row_by_source_line(measure):
    (event,) = ask("report", "--measure", measure, "--sort", "srcline")["events"]
    assert sum(row["period"] for row in event["rows"]) == event["period"]
    assert "[unknown]" in [row["srcline"] for row in event["rows"]]


@pytest.mark.parametrize(
    ("path", "key"),
    [("perf.data", key) for key in ("cpu", "cgroup", "activity", "file")]
    + [("stacks.folded", key) for key in ("pid", "tid", "cpu", "activity")],
)
def test_a_key_without_data_is_null_and_explained(path, key):
    assert [row[key] for row in rows(key, path)] == [None]
    done = waymark("report", path, "--sort", key)
    assert f"no row has a value for --sort {key}: " in done.stderr
    assert done.stdout.splitlines()[3].split()[-1] in ("[none]", "[unknown]")
    assert [row[key] for row in rows(key, path, "-g", "top-down") if row["depth"] == 0] == [None]


def test_a_key_that_some_rows_have_needs_no_word():
    assert "--sort" not in waymark("report", ACTS, "--sort", "activity,file,pid").stderr


def test_made_up_ids_and_mappings_are_not_offered():
    for command in ("report", "stacks.folded"), ("diff", "stacks.folded", "perf.data"):
        assert "no ids for --pid or --tid" in waymark(*command, "--tid", "1", status=1).stderr
    assert "no mappings" in waymark("maps", "stacks.folded", status=1).stderr


def test_a_diff_with_folded_stacks_keeps_the_real_files(names):
    for pair in ("perf.data", "stacks.folded"), ("stacks.folded", "perf.data"):
        files = {function["symbol"]: function["dso"] for function in ask("diff", *pair, *names)["functions"]}
        assert files["handle"] == files["help"] == "perf-4000.map"


def test_a_percent_limit_that_hides_every_row():
    assert "No row reaches 99%" in waymark("report", "--sort", "comm", "--percent-limit", "99").stdout


@pytest.mark.parametrize("command", [("report",), ("script",), ("export", "--format", "svg"), ("view", "-o", "-")])
def test_a_range_outside_the_recording(command):
    assert "give units, as in 1s,2.5s" in waymark(*command, "--time", "0,0.0001").stderr
    assert "starts after its end" in waymark(*command, ACTS, "--time", "100s,").stderr
    assert "ends before it starts" in waymark(*command, ACTS, "--time", "90%,1ns").stderr
    assert "--time" not in waymark(*command, ACTS, "--time", "10%,100s").stderr


def test_filters_that_do_not_suit_the_measure():
    def said(*flags):
        return waymark("report", *flags).stderr

    assert "leaves waits as they are" in said("--measure", "off-cpu", "--event", "context-switches")
    assert "counts as not sampled" in said("--measure", "wall", "--event", "context-switches")
    assert "--event" not in said("--measure", "wall", "--event", "cpu-clock")
    assert "--dso keeps a wait only if" in said("--measure", "off-cpu", "--dso", "libc.so.6")
    assert "counts as not sampled" in waymark("explain", "--event", "context-switches").stderr
    assert "leave mappings as they are" in waymark("maps", "--span", "request").stderr


def test_explain_blames_the_filters_for_the_spans_that_they_took():
    def said(*flags):
        return waymark("explain", *flags, status=1).stderr

    assert "no finished span passes the filters" in said("--tid", HELPER)
    assert "argument 0 within the filters" in said("--id", "0", "--time", "3500us,")
    assert "lies wholly inside --time" in said("--time", "200us,300us")


def test_names_with_commas_can_be_chosen():
    assert [row["samples"] for row in rows("comm", "--comm", "pool-1,a")] == [3]
    assert "no event 'cpu/event=1,umask=2/u'" in waymark("report", "--event", "cpu/event=1,umask=2/u", status=1).stderr


def test_a_file_is_no_root_to_search():
    assert "not a directory" in waymark("report", "--symfs", "perf.data", status=2).stderr


def test_annotate_tells_a_snapshot_from_a_function(names):
    Path("perf.data").rename("perf.data.1")
    Path("help").touch()
    assert waymark("annotate", "perf.data.1", *names).stdout.startswith("handle in ")
    Path("perf.data.1").rename("perf.data")
    assert waymark("annotate", "help", *names).stdout.startswith("help in ")


@pytest.mark.parametrize(
    ("flags", "operand"), [((), ""), (("-o", "a b.data"), " 'a b.data'"), (("--flight", "1s"), " perf.data.1")]
)
def test_the_command_that_record_suggests_reads_what_it_wrote(flags, operand):
    assert f"see `waymark spans{operand}`" in waymark("record", *flags, "--", WAYMARK, "mark", "here").stderr


def test_a_filtered_rewrite_says_what_it_keeps():
    assert "keeps all waits, signposts" in waymark("export", "--tid", HELPER, "-o", "part.data").stderr
    assert ask("spans", "part.data")["spans"][0]["count"] == 2
    assert "keeps all" not in waymark("export", "-o", "whole.data").stderr


@pytest.mark.parametrize(
    "command",
    [("script",), ("view", "-o", "-")]
    + [("export", "--format", name) for name in ("folded", "pprof", "chrome", "perf")],
)
def test_an_empty_result_says_so(command):
    assert "no samples within the filters" in waymark(*command, "--comm", "nobody").stderr
    assert "no samples" not in waymark(*command, "--comm", "server").stderr


def test_an_empty_measure_says_so():
    command = "export", "--format", "folded", "--measure", "off-cpu", "--tid"
    assert "nothing to measure" in waymark(*command, 1).stderr
    assert "nothing to measure" not in waymark(*command, MAIN).stderr
