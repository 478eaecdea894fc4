"""JavaScript's frames, with no flags. NODES may list more of Node.js."""

import platform
import shutil
from pathlib import Path

import pytest
from known_stacks import while_it_works
from languages import SCENES, attach, matching, programs, running, share
from support import ask, need, run, waymark

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

PATHS = r"fetch;größe;decode|store;(Builtins_ArrayMap;|map;)?\(anonymous a scene.mjs:21\);encode"
TRUE = rf"^[^;]*;_start;.*;processTimers;listOnTimeout;tick;serve;({PATHS})(;|$)"
TIERS = {
    "interpreted": (["--no-sparkplug", "--no-maglev", "--no-opt"], False),
    "baseline": (["--always-sparkplug", "--no-maglev", "--no-opt"], False),
    "optimized-as-user": (["--no-maglev"], True),
}


@pytest.fixture(params=programs("NODES", "node"))
def node(request):
    need(request.param)
    shutil.copy(SCENES / "scenes.mjs", "a scene.mjs")
    return request.param


@pytest.mark.parametrize("tier", TIERS)
def test_frames(node, tier):
    flags, ordinary = TIERS[tier]
    stacks = attach(node, "--max-semi-space-size=1", *flags, "a scene.mjs", ordinary=ordinary)
    assert share(stacks, TRUE, among=";(de|en)code(;|$)") > 0.95
    assert share(stacks, r"\[(unknown|truncated)\]") < 0.05
    assert not matching(stacks, ";fetch;(.*;)?encode|;store;(.*;)?decode")

    source = ask("annotate", "decode")["files"][0]
    assert source["file"] == str(Path("a scene.mjs").resolve())
    assert max(source["lines"], key=lambda line: line["total_period"])["text"].endswith("// hot")


def test_frames_beyond_the_copy_ask_for_no_perf_map(node):
    with running(node, "--always-sparkplug", "--no-maglev", "--no-opt", "a scene.mjs") as target:
        flags = "--source", "perf", "--call-graph", "dwarf,256"
        assert "perf-basic-prof" not in waymark("record", *flags, *while_it_works(target.pid, 300)).stderr
    objects = waymark("report", "--sort", "dso", "--children").stdout
    assert "[javascript]" in objects and ".map" not in objects


def test_no_frame_shows_twice_beside_a_perf_map(node):
    stacks = attach(
        node,
        "--no-maglev",
        "--perf-basic-prof",
        "--no-logfile-per-isolate",
        "--interpreted-frames-native-stack",
        "a scene.mjs",
    )
    assert share(stacks, TRUE, among="(de|en)code") > 0.95


def test_maglev_hides_no_inlining(node):
    if int(run(node, "-p", "parseInt(process.versions.node)").stdout) < 24:
        pytest.skip("needs Node.js 24, which has Maglev")
    stacks = attach(node, "--no-turbofan", "a scene.mjs")
    assert share(stacks, r";(größe|\(\w+ or what it inlines\));decode", among=";decode(;|$)") > 0.95
