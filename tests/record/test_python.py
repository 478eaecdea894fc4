"""Python's frames, with no flags. PYTHONS may list more interpreters."""

import os
import re
import shutil
from pathlib import Path

import pytest
from known_stacks import record_in_step, while_it_works
from languages import SCENES, attach, matching, programs, running, share
from support import PROGRAMS, ask, need, need_bpf, need_root, need_to_run, run, stack_weights, waymark

SOURCE = SCENES / "scenes.py"
IMPOSSIBLE = r";fetch;(.*;)?encode|;store;(.*;)?decode|;serve;(de|en)code"
PYTHON = "/usr/bin/python3"


@pytest.fixture(params=programs("PYTHONS", PYTHON))
def python(request):
    need(request.param)
    shutil.copy(SOURCE, ".")
    return request.param


def record(python, *scenes):
    """The recorder must know the interpreter before the scenes, and read their names before it exits."""
    need_bpf()
    return record_in_step("--", python, "scenes.py", "meets", *scenes, "meets")


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def test_frames_between_native_ones(python):
    summary = record(python, "calls", "kinds", "deep", "churn", "forks", "damaged").stderr
    stacks = stack_weights("--no-inline")
    assert "only native" not in summary
    assert not matching(stacks, IMPOSSIBLE)
    assert not matching(stacks, "_PyEval_EvalFrameDefault.*;spin")
    assert share(stacks, r"^[^;]*;_start;.*;<module>;(.*;)?calls;(.*;)?serve", among=";serve") == 1
    for path in [
        "fetch decode",
        "kinds (Größe.)?__init__ spin",
        "kinds (Größe.)?測る spin",
        r"kinds [^;]*<lambda> spin",
        "kinds [^;]*run_forever task spin",
        "kinds pack [^;]*deflate[^;]*",
        "forks in_child spin",
        "<module> repeat spin",
    ]:
        assert matching(stacks, ";" + path.replace(" ", ";(.*;)?") + "(;|$)"), path
    assert not matching(stacks, r"__init__;(.*;)?(Größe.)?__init__;(.*;)?spin")

    depths = {
        stack.count(";descend"): bool(matching([stack], r"\[(unknown|truncated)"))
        for stack in matching(stacks, ";descend.*;spin")
    }
    assert depths[201] is False
    assert max(depths) > 1000 and all(is_unknown for depth, is_unknown in depths.items() if depth > 201)

    assert matching(stacks, "made_left") and matching(stacks, "made_right")
    assert not matching(stacks, "in_left;.*made_right|in_right;.*made_left")

    lines = ask("annotate", "spin")["files"][0]
    hottest = max(lines["lines"], key=lambda line: line["total_period"])
    assert lines["file"] == str(Path("scenes.py").resolve())
    assert hottest["line"] == line_of("# hot") and hottest["text"].endswith("# hot")
    if shutil.which("perf"):
        assert "libc" in run("perf", "script", "-F", "ip,dso").stdout


def test_threads_and_the_gil(python):
    record(python, "threads")
    assert share(stack_weights(), "^hög;", among=";hog;") > 0.9
    if run(python, "-c", "import sys; print(getattr(sys, '_is_gil_enabled', lambda: True)())").stdout == "False\n":
        return
    gil = next(lock for lock in ask("locks")["locks"] if lock["name"] == "GIL")
    for role, thread, function in ("waiters", "a poller with a long name", "poll"), ("holders", "hög", "hog"):
        own = [party for party in gil[role] if party["comm"] == thread and function in party["stack"]]
        assert sum(party["ns"] for party in own) > 0.5 * gil["wait_ns"], role
    assert re.search(r"hög +cpu +Thread\._bootstrap > .*hog > repeat > spin", waymark("locks").stdout)


def test_a_function_of_python_is_not_for_probes():
    need(PYTHON)
    assert "Python, Java or JavaScript cannot be probed" in waymark("probes", PYTHON, "do_GET").stderr


@pytest.mark.parametrize("ordinary", [False, True], ids=["root", "user"])
def test_attaching(python, ordinary):
    if not ordinary:
        need_bpf()
    stacks = attach(python, "scenes.py", "attached", ordinary=ordinary)
    assert share(stacks, ";attached;", among=";<module>") == 1
    assert share(stacks, IMPOSSIBLE) < 0.01
    # How promptly an ordinary user's reader runs is up to the scheduler.
    assert matching(stacks, r";serve;(.*;)?(fetch;(.*;)?decode|\[unknown\])" if ordinary else r";fetch;(.*;)?decode")
    assert matching(stack_weights("--measure", "wall"), r"^napper;.*;nap;.*read")


def test_allocations(python):
    record_in_step("--heap", "--", python, "scenes.py", "allocates", "meets")
    stacks = stack_weights("--measure", "allocated")
    for function, mebibytes in ("hoard", 30), ("litter", 10):
        size = sum(stacks[stack] for stack in matching(stacks, f";allocates;(.*;)?{function};"))
        assert size == pytest.approx(mebibytes << 20, rel=0.3)


def test_allocations_of_a_running_process():
    need_bpf()
    code = "def grow():\n  bytearray(1 << 20)\nprint('ready', flush=True)\nwhile True: grow()"
    with running(PYTHON, "-c", code) as target:
        # The first allocations come before the interpreter has been examined, however long that takes.
        for milliseconds in 600, 2000, 6000:
            waymark("record", "--heap", *while_it_works(target.pid, milliseconds))
            if matching(stack_weights("--measure", "allocated", "--time", "0%,50%"), ";<module>;grow;"):
                break
    assert share(stack_weights("--measure", "allocated", "--time", "50%,100%"), ";<module>;grow;") > 0.9


def test_in_a_container():
    need_bpf()
    need_to_run("unshare", "--pid", "--mount", "--fork", "true")
    record_in_step("--", "unshare", "--pid", "--mount-proc", "--fork", PYTHON, SOURCE, "meets", "threads", "meets")
    assert matching(stack_weights(), "^hög;.*;hog;repeat;spin")


def test_the_option_keeps_native_frames():
    need(PYTHON)
    waymark("record", "--no-runtimes", "--", PYTHON, SOURCE)
    assert matching(stack_weights(), "_PyEval_EvalFrameDefault") and not matching(stack_weights(), ";spin")


def test_an_unknown_version_keeps_its_native_frames():
    need("cc")
    Path("future.c").write_text(
        '#include <time.h>\n#include "waiting/meeting.h"\n'
        "const unsigned long Py_Version = 0x036300f0; char _PyRuntime[999]; void Py_GetVersion(void) {}"
        "int _PyEval_EvalFrameDefault(void) { while (clock() < 100000); meet_recorder(); return 0; }"
        "int main(void) { return _PyEval_EvalFrameDefault(); }"
    )
    run("cc", "-D_GNU_SOURCE", "-rdynamic", f"-I{PROGRAMS}", "future.c", "-o", "future")
    assert len(re.findall(r"only native frames.*3\.99", record_in_step("./future").stderr)) == 1
    assert matching(stack_weights(), "main;_PyEval_EvalFrameDefault")


def test_root_shows_no_source_that_the_process_could_not_read():
    need_root()
    need_bpf()
    Path("secret").write_text("password\n" * 9)
    os.chmod("secret", 0o600)
    code = "def spin():\n  print('ready', flush=True)\n  while True: pass\nspin()"
    with running(
        PYTHON, "-c", f"exec(compile({code!r}, {os.path.abspath('secret')!r}, 'exec'))", ordinary=True
    ) as target:
        waymark("record", *while_it_works(target.pid, 200))
    text = waymark("annotate", "spin").stdout
    assert "secret" in text and "password" not in text
