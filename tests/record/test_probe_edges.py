"""Probes and runtimes, on programs whose code or conduct could mislead them."""

import os
import re
from pathlib import Path

import pytest
from known_stacks import record_in_step
from support import NOBODY, build, need, need_bpf, need_root, run, stack_weights, waymark
from test_probes import counts, probes, record_one_serving, spans, started
from tracing import need_uprobes

PYTHON = "/usr/bin/python3"


@pytest.fixture
def uprobes():
    need_bpf()
    need_uprobes()


@pytest.fixture
def program():
    return build("probes/edges.cc", "-fno-pie", "-no-pie")


def test_each_call_has_one_span_with_its_own_end(uprobes, program):
    """A shell starts it, so that its libraries are not the command's."""
    names = "overloaded", "empty", "locks", "throws", "dispatches"
    specs = [f"{program}:{name}" for name in (*names, "calls", "leaves_its_file")]
    specs.append(f"job={program}:submit..{program}:complete")
    done = waymark("record", *probes(*specs), "--", "sh", "-c", f"exec {program} each")
    found, rows = counts(), spans()
    # Its caller is probed only once it has called. The longjmp that follows is not its end.
    if found.pop("leaves_its_file") != (0, 1):
        assert rows["leaves_its_file"]["max_ns"] < rows["calls"]["max_ns"]
    assert found == dict.fromkeys(names, (2, 0)) | {"calls": (1, 0), "job": (0, 2)}
    assert rows["overloaded"]["min_ns"] >= 2_000_000
    assert "--probe job: 2 beginnings" in done.stderr and "add id=" in done.stderr


def test_a_thread_that_exits_leaves_its_new_process_the_traps(uprobes, program):
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 12]:
        pytest.skip("needs Linux 6.12")
    waymark("record", "--probe", "submit", program, "children")
    assert counts() == {"submit": (100, 0)}


def test_a_function_whose_callers_are_all_known_has_no_trap_on_its_return(uprobes):
    if os.uname().machine != "x86_64":
        pytest.skip("needs x86-64")
    Path("known.c").write_text(
        "#include <stdio.h>\n"
        'asm(".text; .type known, @function; known: push %rbx; pop %rbx; 1: ret; .size known, . - known;"\n'
        '    ".data; its_return: .quad 1b; .text");\n'
        "extern unsigned char *its_return; void known(void);\n"
        'int main(void) { known(); known(); printf("%x", *its_return); return 0; }'
    )
    assert waymark("record", "--probe", "known", build(Path("known.c").resolve())).stdout == "c3"
    assert counts() == {"known": (2, 0)}


def test_arguments_are_not_read_within_a_function(program):
    need("objdump")
    second = run("objdump", "-d", "--disassemble=throws", program).stdout.partition("<throws>:\n")[2].splitlines()[1]
    spec = f"{program}+0x{second.partition(':')[0].strip()}..complete,label=arg1"
    assert "only at a function's start" in waymark("record", "--probe", spec, program, status=1).stderr


def test_a_placement_new_allocates_nothing(uprobes):
    with started(build("probes/edges.cc", "-O0", "-static"), "told") as target:
        record_one_serving(target, "--heap", "-p", target.pid)
    assert stack_weights("--measure", "allocated").total() == 1 << 22


def test_a_process_that_gives_up_root_loses_roots_trust():
    need_root()
    need_bpf()
    need(PYTHON)
    Path("secret").write_text("password\n" * 9)
    os.chmod("secret", 0o600)
    spin = "def spin():\n  end = time.process_time() + 0.1\n  while time.process_time() < end: pass\nspin()"
    code = f"""
import os, time
name = os.open("/proc/self/comm", os.O_WRONLY)
exec({spin!r})
os.write(name, b"meeting1"), input()
os.setuid({NOBODY})
exec(compile({spin!r}, {os.path.abspath("secret")!r}, "exec"))
os.write(name, b"meeting2"), input()
"""
    record_in_step("--", PYTHON, "-c", code)
    text = waymark("annotate", "spin").stdout
    assert "secret" in text and "password" not in text
