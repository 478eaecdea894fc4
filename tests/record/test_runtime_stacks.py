"""Runtimes that change stacks keep their callers, and stacks that begin in odd ways count as whole."""

import platform
import shutil
from pathlib import Path

import pytest
from known_stacks import MAIN, expect, expect_whole, stacks_of, user_stacks
from support import PROGRAMS, as_ordinary_user, ask, build, need, need_to_run, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
UNUSUAL = PROGRAMS / "unusual"
CUT = r"^\[truncated\]"
GO_MAIN = r"^runtime\.goexit[^;]*;runtime\.main;main\.main"


def has_bpf():
    return ask("info")["source"] == "bpf"


def need_file(path):
    if not Path(path).exists():
        pytest.skip(f"needs {path}")


def need_32_bits():
    need_file("/usr/lib32/libc.a")
    need_to_run("/lib/ld-linux.so.2", "--version")


@pytest.fixture(scope="module")
def calls_c(tmp_path_factory):
    """Built as distributions do: stripped, position-independent, and by the system's linker."""
    need("go", "cc", "ld.lld")
    directory = tmp_path_factory.mktemp("go")
    shutil.copy(PROGRAMS / "calls_c.go", directory)
    flags = "-buildmode=pie", "-ldflags=-s -w -extldflags=-fuse-ld=lld"
    run("env", "CGO_ENABLED=1", "CC=cc", "GOTOOLCHAIN=local", "go", "build", *flags, "calls_c.go", cwd=directory)
    return directory / "calls_c"


@pytest.mark.both_sources
def test_c_keeps_its_callers_in_go(calls_c):
    stacks = stacks_of(calls_c)
    in_c = r"asmcgocall[^;]*;calls_c\+"
    expect(stacks, rf"{GO_MAIN};main\.(long|first|second);|{CUT}", among=in_c, share=0.95)
    whole = [stack.split(";") for stack in stacks if ";main.main;main." in stack and ";calls_c+" in stack]
    pairs = {(frames[3], next(name for name in frames if name.startswith("calls_c+"))) for frames in whole}
    assert len(pairs) == len({callee for _, callee in pairs}), "one C function has two Go callers"
    # Without BPF, only a long call is found again in the running thread.
    assert {caller for caller, _ in pairs} >= {"main.long", *(["main.first", "main.second"] if has_bpf() else [])}


@pytest.mark.both_sources
def test_calls_between_two_stacks():
    stacks = stacks_of(build("unusual/two_stacks.c"), has_meetings=True)
    whole = MAIN + ";enter_runtime;in_runtime;call_c;in_c$"
    expect(stacks, f"{whole}|{CUT}", among="in_c$")
    expect(stacks, whole, among="in_c$", share=0.9 if has_bpf() else 0.01)


def test_ocaml():
    need("ocamlopt")
    run("ocamlopt", "-g", shutil.copy(UNUSUAL / "collects.ml", "."), "-o", "collects")
    stacks = stacks_of("./collects")
    if not has_bpf():
        pytest.skip("needs BPF")
    expect(stacks, r"^_start;.*Collects[._]+outer", among="caml_call_gc|caml_format_int", share=0.9)


def test_a_fiber_of_boost():
    need_file("/usr/include/boost/context/fiber.hpp")
    stacks = stacks_of(build("unusual/fiber.cc", "-lboost_context"))
    expect(stacks, "^make_fcontext;in_fiber;leaf$", among="leaf$")


def test_an_erlang_process(monkeypatch):
    need("escript")
    monkeypatch.setenv("ERL_FLAGS", "+JPperf map +S 1 +sbwt none")
    expect(stacks_of("escript", UNUSUAL / "hot.escript"), rf"^(?!{CUT[1:]})", among="fib/1$", share=0.9)


def test_phps_generated_code():
    need("php")
    flags = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=8M"]
    if run("php", *flags, "-r", 'echo opcache_get_status()["jit"]["on"];', status=None).stdout != "1":
        pytest.skip("needs PHP's JIT compiler")
    stacks = stacks_of("php", *flags, UNUSUAL / "hot.php")
    expect(stacks, r"^_start;.*;zend_execute;", among=r"\[unknown\]$", share=0.8)
    expect_whole(stacks, 0.8)


@pytest.mark.parametrize(
    ("kind", "flag", "pattern"),
    [
        ("signalled", "-fomit-frame-pointer", MAIN + ";signalled;.*;on_signal;leaf$"),
        ("ends_in_a_call", "-fno-omit-frame-pointer", MAIN + ";ends_in_a_call;gives_up;leaf$"),
        ("in_a_fiber", "-fomit-frame-pointer", "^makecontext;fiber;leaf$"),
    ],
)
def test_32_bit_programs(kind, flag, pattern):
    need_32_bits()
    # Their vDSO is read from memory.
    expect(stacks_of(build("stacks.c", "-m32", flag, "-DMEETS"), kind, has_meetings=True), pattern, among="leaf$")


def test_a_32_bit_programs_waits_as_an_ordinary_user():
    need_32_bits()
    Path("naps.c").write_text("#include <unistd.h>\nint main(void) { return usleep(300000) + 1 == 0; }")
    as_ordinary_user("record", "--", build(Path("naps.c").resolve(), "-m32"))
    expect(user_stacks("--measure", "off-cpu"), MAIN + ";usleep;", among="vsyscall$")
