"""What holds for every command that reads a recording, in every format."""

import csv
import io
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
import specimens
from installed import SANITIZERS
from scene import PID, Scene, padded
from support import WAYMARK, build, waymark

# A formula, a terminal's commands in 7 and in 8 bits, and a reversal of the text.
ODD = '=A1,"\x1b[2J\x9b\x07\u202e'
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]")
TABLES = [
    "report",
    "report -g bottom-up --sort comm,dso,symbol,srcline",
    "report --measure wall",
    "report --measure peak",
    "spans",
    "explain",
    "explain --busy --id 2",
    "report --measure off-cpu --wakers",
    "diff perf.data perf.data",
    "annotate",
    "maps",
    "maps --shared",
    "info",
]
EXPORTS = ["folded", "svg", "firefox", "chrome", "speedscope", "callgrind", "perfcore"]
TEXTS = ["script --show-all-events", "info -D", "view -o -", *(f"export --format {name}" for name in EXPORTS)]
CSVS = [f"{table} --format csv" for table in TABLES]
VIEWS = [*TABLES, *CSVS, *(f"{table} --format json" for table in TABLES), *TEXTS]


def save_scene():
    """One slow span among quick ones, with a wait and an allocation. Every name in it is odd."""
    scene = Scene()
    scene.thread(PID, ODD)
    scene.thread(PID + 1, f"+{ODD}")
    scene.other(2, PID, 7, 0, struct.pack("<IIIIQ", PID + 2, PID, PID + 2, PID, scene.ns(2)))  # a fork
    mapping = struct.pack("<IIQQQIIQQII", PID, PID, 1 << 30, 4096, 0, 8, 1, 77, 0, 5, 2)
    scene.other(1, PID, 10, 2, mapping + padded(f"/{ODD}\0".encode()))
    for turn in range(4):
        end = scene.run(turn * 10_000 + 10, PID, f"-{ODD} @{ODD}", 200)
        if turn == 2:
            end = scene.wait(end, PID, f"-{ODD} +{ODD}", 5000, (PID + 1, ODD))
        scene.span(ODD, turn * 10_000 + 10, end, PID, turn)
    scene.heap(100, PID, 0x1000, 64, ODD)
    return scene.save()


def arguments(view, names):
    return [*view.split(), *(() if view.startswith("info") else names)]


def assert_harmless(view, done):
    assert not CONTROLS.search(done.stdout + done.stderr), view
    for row in csv.reader(io.StringIO(done.stdout)) if view.endswith("csv") else ():
        assert not [cell for cell in row if re.match(r"\s*[=+@-]", cell) and not re.fullmatch(r"-\d+", cell)], view


def test_names_are_neither_formulas_nor_commands_to_a_terminal():
    names = save_scene()
    for view in VIEWS:
        done = waymark(*arguments(view, names))
        assert "[2J" in done.stdout or view.startswith(("info", "view")), view
        assert_harmless(view, done)


def test_nor_are_a_recordings_name_events_and_origin():
    made = specimens.plain()
    made.events = [(ODD, *rest) for _, *rest in made.events]
    made.features |= dict.fromkeys([3, 4, 5, 6, 8, 9], made.string(ODD))
    made.features[11] = made.pack("I", 2) + made.string("--") + made.string(ODD)
    made.add(made.mmap(f"/{ODD}")).save(ODD)
    assert "[2J" in waymark("info", ODD).stdout
    for view in VIEWS:
        words = [ODD if word == "perf.data" else word for word in view.split()]
        done = waymark(*words, *([] if ODD in words else [ODD]), status=None)
        assert done.returncode in (0, 1), view
        assert_harmless(view, done)


@pytest.mark.skipif(SANITIZERS, reason="needs the C library's own malloc")
def test_an_allocation_that_fails_gives_an_error_or_the_same_answer():
    names = save_scene()
    library = build("scarcity.c", "-shared", "-fPIC")
    Path("a.folded").write_text("app;main;parse 30\nworker;read_[k] 15\n")
    waymark("export", "-o", "a.perfcore", *names)
    others = ["report a.folded", "report a.perfcore", "export --format pprof"]

    def attempt(view, failing):
        environment = os.environ | {"LD_PRELOAD": str(library), "FAILING": str(failing)}
        return subprocess.run([WAYMARK, *arguments(view, names)], capture_output=True, env=environment, timeout=60)

    for view in ["report --measure wall", "explain", "diff perf.data perf.data", "view -o -", *others]:
        usual = attempt(view, 0)
        allocations = int(Path("allocations").read_text())
        assert usual.returncode == 0 and allocations > 50
        for failing in range(1, allocations + 1):
            done = attempt(view, failing)
            refused = done.returncode == 1 and done.stderr
            assert refused or (done.returncode, done.stdout) == (0, usual.stdout), (view, failing, done.stderr)
