"""Objects with much DWARF are named in one pass over each, and several at once."""

from pathlib import Path

import pytest
from support import need, run, waymark

pytestmark = pytest.mark.threads

MAIN = """
void first(void), second(void);
int main(void) { first(); second(); }
"""
WORK = """
#include <time.h>
static volatile unsigned sink;
static inline __attribute__((always_inline)) void inner(void) { for (int i = 0; i < 1000000; i++) sink++; }
void NAME(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) inner(); }
"""


def build_library(name, compiler):
    """Its one unit with code lies amid 10 MB of others."""
    Path(f"{name}.c").write_text(WORK.replace("NAME", name))
    run(compiler, "-O2", "-g", "-fPIC", "-c", f"{name}.c")
    library, filler = f"lib{name}.so", ["filler.o"] * 5
    run("gcc", "-shared", *filler, f"{name}.o", *filler, "-o", library)
    assert Path(library).stat().st_size > 9 << 20
    run("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", library, f"{name}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={name}.debug", library)


def test_inlined_calls_in_two_large_libraries():
    need("clang")
    values = ",".join(f"{'v' * 1000}_{i}" for i in range(1000))
    Path("filler.c").write_text(f"__attribute__((used)) static enum {{ {values} }} value;")
    run("gcc", "-g", "-fno-merge-debug-strings", "-c", "filler.c")
    # clang writes no .debug_aranges, so its unit is found only by passing through them all.
    build_library("first", "gcc")
    build_library("second", "clang")
    Path("main.c").write_text(MAIN)
    run("gcc", "-O0", "main.c", "-L.", "-lfirst", "-lsecond", "-Wl,-rpath,$ORIGIN", "-o", "prog")
    waymark("record", "--", "./prog")
    stacks = waymark("export", "--format", "folded", "perf.data").stdout
    assert ";main;first;inner" in stacks
    assert ";main;second;inner" in stacks
