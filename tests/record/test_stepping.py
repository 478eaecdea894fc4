"""The unwinder at every instruction of a program, against the stack that its calls and returns show."""

import platform

import pytest
from support import build, need, run, tool

pytestmark = pytest.mark.both_sources

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


def step(*argv):
    """How many stacks were whole, cut and wrong; and the lines that say where."""
    done = run(tool("step_stacks"), *argv, status=None)
    if done.returncode == 1 and not done.stderr:
        pytest.skip("needs ptrace")
    assert done.returncode == 0, done.stderr
    *places, total = done.stdout.splitlines()
    return *map(int, total.split()[1:]), sorted(set(places))


def assert_always_whole(*argv, at_least=500):
    whole, _, _, places = step(*argv)
    assert places == []
    assert whole >= at_least


@x86_only
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", []),
        ("gcc", ["-O0", "-static"]),
        ("gcc", ["-fuse-ld=mold", "-fno-omit-frame-pointer"]),
        ("clang", ["-fuse-ld=lld"]),
        ("gcc", [*NO_TABLES, "-gz"]),
        ("gcc", [*NO_TABLES, "-g0", "-DNO_TABLES"]),
    ],
    ids=["gcc", "static", "mold", "lld", "debug-frame", "no-tables"],
)
def test_prologues_epilogues_stubs_signals_and_calls_that_never_return(compiler, flags):
    need(*(f"ld.{flag.split('=')[1]}" for flag in flags if flag.startswith("-fuse-ld")))
    assert_always_whole("--from-trap", build("frames.c", *flags, compiler=compiler))


@x86_only
def test_debug_frame_in_a_debug_file():
    program = build("frames.c", *NO_TABLES)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "frames.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=frames.debug", program)
    assert_always_whole("--from-trap", program)


@x86_only
def test_the_dynamic_linker_starts_at_a_root():
    assert_always_whole("--limit", 5000, build("frames.c", "-DFROM_START"))


@x86_only
def test_assembly_and_generated_code():
    whole, cut, wrong, places = step("--from-trap", build("assembly.c", "-DMILLISECONDS=0.00001"), "trap")
    assert whole >= 500
    assert (cut, wrong) == (4, 0), places  # sp_in_frame, until it has stored its old SP


@x86_only
@pytest.mark.parametrize("flags", [["-O0"], ["-fno-omit-frame-pointer"]], ids=["O0", "O2"])
def test_a_sleeping_thread_needs_no_frame_pointer(flags):
    whole, cut, wrong, places = step("--from-trap", "--sp-and-pc", build("frames.c", *flags))
    assert whole >= 12
    assert (cut, wrong) == (1, 0), places  # vfork keeps its return address in a register


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("aarch64-linux-gnu-gcc", ["-static"]),
        ("aarch64-linux-gnu-gcc", ["-static", *NO_TABLES, "-g0", "-DNO_TABLES"]),
        ("clang", ["--target=aarch64-linux-gnu", "-fuse-ld=lld", "-fno-omit-frame-pointer"]),
    ],
    ids=["gcc", "no-tables", "clang"],
)
def test_arm64_with_authenticated_return_addresses(compiler, flags, monkeypatch):
    need("qemu-aarch64", "aarch64-linux-gnu-gcc", "ld.lld")
    monkeypatch.setenv("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu")
    program = build("frames.c", "-DEMULATED", "-mbranch-protection=standard", *flags, compiler=compiler)
    assert_always_whole("--arm64", "--from-trap", program)
