"""Java's frames, with no flags. JAVAS may list more launchers."""

import platform
import shutil
from pathlib import Path

import pytest
from known_stacks import while_it_works
from languages import SCENES, attach, matching, programs, running, share
from support import ask, need, run, stack_weights, waymark

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

SOURCE = SCENES / "Scenes.java"
WHOLE = r"^java;(clone3?|__clone3?);.*;Scenes\.main;Scenes\.serve;"
TRUE = WHOLE + r"(Scenes\.fetch;Scenes\.decode|Scenes\$\$Lambda[$\d]*\.getAsLong;Scenes\.store;Scenes\.encode)(;|$)"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    need("java", "javac")
    directory = tmp_path_factory.mktemp("classes")
    run("javac", "-d", directory, SOURCE)
    return directory


@pytest.fixture(autouse=True)
def copy_of_classes(classes):
    shutil.copy(classes / "Scenes.class", ".")


@pytest.mark.parametrize("java", programs("JAVAS", "java"))
@pytest.mark.parametrize(
    ("flags", "ordinary"),
    [(["-Xint"], False), (["-Xmx16m"], False), (["-XX:-Inline", "-XX:TieredStopAtLevel=1"], True)],
    ids=["interpreted", "inlined-and-collected", "compiled-as-user"],
)
def test_frames(java, flags, ordinary):
    stacks = attach(java, "-XX:-UsePerfData", *flags, "Scenes", ordinary=ordinary)
    assert share(stacks, TRUE, among=r"Scenes\.(de|en)code") > 0.98
    assert share(stacks, r"\[(unknown|truncated)\]", among="^java;") < 0.05
    assert matching(stack_weights("--measure", "wall"), r"^napper;.*;Scenes\.nap;java\.lang\.Thread\.sleep")

    lines = ask("annotate", "Scenes.decode", "--source-dir", SCENES)["files"][0]["lines"]
    assert max(lines, key=lambda line: line["total_period"])["text"].endswith("// hot")


def test_an_intrinsic_that_moves_the_stack_pointer():
    stacks = attach("java", "-XX:-UsePerfData", "-XX:-TieredCompilation", "-Xbatch", "Scenes", "compare")
    assert share(stacks, r";Scenes\.main;Scenes\.compare", among="^java;") > 0.95


def test_a_map_that_is_written_afterwards():
    need("jcmd")
    with running("java", "-XX:+PreserveFramePointer", "-XX:-Inline", "-Xbatch", "Scenes") as target:
        try:
            waymark("record", "--no-runtimes", *while_it_works(target.pid, 500))
            run("jcmd", target.pid, "Compiler.perfmap")
            assert matching(stack_weights(), r"Scenes\.decode\(int\)")
        finally:
            Path(f"/tmp/.java_pid{target.pid}").unlink(missing_ok=True)
