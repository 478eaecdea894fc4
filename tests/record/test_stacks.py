"""Recorded stacks reach their root, in programs whose true stacks are known."""

import platform
import re
import shutil

import pytest
from known_stacks import MAIN, expect, expect_whole, record_in_step, stacks_of
from perf_maps import remove_perf_maps
from support import PROGRAMS, ask, build, need, run, waymark

pytestmark = pytest.mark.both_sources

FRAME_POINTERS = "-fno-omit-frame-pointer"


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("ends_in_a_call", MAIN + ";ends_in_a_call;gives_up;leaf$"),
        ("signalled", MAIN + ";signalled;.*;on_signal;leaf$"),
        ("in_a_fiber", r"^(?!\[truncated\])[^;]+;fiber;leaf$"),
        ("leaves_first", r"^(?!\[truncated\])[^;]+;[^;]+;survivor;leaf$"),
    ],
)
def test_without_frame_pointers(kind, pattern):
    expect(stacks_of(build("stacks.c"), kind), pattern, among="leaf$")


@pytest.mark.perf_source
def test_a_stack_beyond_the_copy_is_cut():
    stacks = stacks_of(build("stacks.c"), "many_frames")
    expect(stacks, r"^\[truncated\](;dive){50,};leaf$", among="leaf$")


def test_a_long_handler_on_an_alternate_stack():
    stacks = stacks_of(build("stacks.c", "-DMEETS"), "signalled_on_another_stack", has_meetings=True)
    whole, handler = MAIN + ";signalled_on_another_stack", ";interrupted[^;]*;[^;]+;on_trap;on_signal;leaf$"
    expect(stacks, rf"({whole}|^\[truncated\].*){handler}", among="leaf$")
    assert any(re.search(whole + handler, stack) for stack in stacks)


def test_a_handler_never_gets_another_signals_callers():
    stacks = stacks_of(build("stacks.c"), "signalled_in_turns")
    expect(stacks, r"^\[truncated\]|;(first|second);.*;on_\1$", among=";on_(first|second)$")


def test_the_return_from_a_signal_has_a_name():
    expect(stacks_of(build("stacks.c"), "signalled_often"), r"^(?!.*\[unknown\])", among="signalled_often")


def test_debug_frame_alone():
    program = build("stacks.c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-gz")
    expect(stacks_of(program, "ends_in_a_call"), MAIN + ";ends_in_a_call;gives_up;leaf$", among="leaf$")


def test_musl_has_roots_without_tables():
    program = build("stacks.c", "-static", "-DMUSL", compiler="musl-gcc")
    expect(stacks_of(program, "signalled"), r"^(?!\[truncated\]).*main;signalled;.*on_signal;leaf$", among="leaf$")
    expect(stacks_of(program, "leaves_first"), r"^(?!\[truncated\]).*survivor;leaf$", among="leaf$")


def test_the_vdso():
    expect(stacks_of(build("stacks.c"), "reads_the_clock"), MAIN + ";reads_the_clock;", among="clock_gettime")


def test_pages_that_were_never_touched():
    expect(stacks_of(build("stacks.c"), "untouched"), MAIN + ";untouched;leaf$", among="leaf$", share=0.3)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_cfi_with_expressions_and_other_registers():
    pattern = MAIN + ";cfa_in_rbx;middle;cfa_by_expression;clobbers_rbx;leaf$"
    expect(stacks_of(build("assembly.c", "-DMILLISECONDS=150")), pattern, among="leaf$")


def test_frame_pointers_complete_what_the_copy_lacks():
    program = build("stacks.c", FRAME_POINTERS, "-DMEETS")
    stacks = stacks_of(program, "large_frames_twice", flags=["-F", 500], has_meetings=True)
    expect(stacks, r"^(?!\[truncated\]).*;large_frames(;dive){50};leaf$", among="leaf$")
    assert any(re.search(MAIN + ";large_frames_twice;large_frames;dive", stack) for stack in stacks)
    pattern = r"^(?!\[truncated\]).*;main;signalled_on_another_stack;interrupted[^;]*;[^;]+;on_trap;on_signal;leaf$"
    expect(stacks_of(program, "signalled_on_another_stack", has_meetings=True), pattern, among="leaf$")


@pytest.mark.perf_source
def test_a_chain_at_the_kernels_limit_is_still_cut():
    stacks = stacks_of(build("stacks.c", FRAME_POINTERS), "many_frames")
    expect(stacks, r"^(\[truncated\](;dive){100,}|.*;many_frames(;dive){400});leaf$", among="leaf$")


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["plain", "stripped"])
def test_go(flags, monkeypatch):
    need("go")
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    shutil.copy(PROGRAMS / "stacks.go", ".")
    run("go", "build", f"-ldflags={flags}", "-o", "stacks", "stacks.go")
    stacks = stacks_of("./stacks")
    expect(stacks, r"^runtime\.goexit[^;]*;(main\.main\.[^;]*;)?main\.worker(;main\.dive){101};main\.leaf$", r"\.leaf$")
    expect(stacks, r"^(runtime\.goexit|\[truncated\])", among=r"runtime\.newstack.*runtime\.copystack")
    # Only BPF sees the goroutine whose stack is being grown.
    has_bpf = ask("info")["source"] == "bpf"
    expect(
        stacks, r"^(?!\[truncated\])", among="" if has_bpf else r"^(?!.*runtime\.(morestack|systemstack))", share=0.97
    )


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"], ids=["perf-map", "jitdump"])
def test_node(flag):
    need("node")
    flags = [flag, "--no-turbo-inlining", "--interpreted-frames-native-stack"]
    stacks = stacks_of("node", *flags, PROGRAMS / "stacks.js", flags=["--no-runtimes"])
    expect(stacks, r"^_start;.*;[^;]*outer[^;]*;[^;]*inner [^;]*$", among=r"inner [^;]*$", share=0.97)
    expect_whole(stacks, 0.97)


def test_java():
    need("java", "javac")
    run("javac", "-d", ".", PROGRAMS / "Stacks.java")
    flags = ["+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit", "-Inline", "-UsePerfData"]
    command = "java", *(f"-XX:{flag}" for flag in flags), "Stacks"
    stacks = stacks_of(*command, flags=["--no-runtimes"], has_meetings=True)
    expect(stacks, r"^(?!\[truncated\]).*JavaCalls::call_helper;", among=r"Stacks\.inner", share=0.97)
    expect_whole(stacks, 0.95)


@pytest.mark.parametrize("sign", "+-")
def test_java_without_frame_pointers_gets_advice(sign):
    need("java", "javac")
    run("javac", "-d", ".", PROGRAMS / "Stacks.java")
    flags = [f"-XX:{sign}PreserveFramePointer", "-XX:-Inline", "-XX:-UsePerfData"]
    summary = record_in_step("--no-runtimes", "--", "java", *flags, "Stacks").stderr
    if platform.machine() == "x86_64" or sign == "+":
        assert ("run java with -XX:+PreserveFramePointer" in summary) == (sign == "-")


def test_python_with_trampolines():
    # pyenv has a stand-in on PATH for each version that it has installed, chosen or not.
    found = filter(shutil.which, (f"python3.{minor}" for minor in range(12, 20)))
    python = next((name for name in found if run(name, "-V", status=None).returncode == 0), None)
    if not python:
        pytest.skip("needs Python 3.12 or later")
    stacks = stacks_of(python, "-X", "perf", PROGRAMS / "stacks.py", flags=["--no-runtimes"])
    expect(stacks, r"^_start;.*;py::<module>.*;py::outer.*;py::inner", among="py::inner")
    expect_whole(stacks, 0.98)
    remove_perf_maps()
    stacks = stacks_of(python, "-X", "perf", PROGRAMS / "stacks.py")
    expect(stacks, r"^(?!.*outer.*outer|.*inner.*inner)_start;.*<module>.*outer.*inner", among="inner", share=0.99)
    expect_whole(stacks, 0.98)


@pytest.mark.perf_source
def test_the_hint_tells_a_switch_of_stacks_from_a_lack_of_tables():
    summary = waymark("record", "-F", 2000, "--", build("stacks.c"), "signalled_in_turns").stderr
    assert "where the thread switched stacks" in summary and "unwind tables" not in summary
