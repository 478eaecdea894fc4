"""Debug information that is read a unit at a time, or unpacked once for several files."""

from pathlib import Path

import pytest
from support import run, waymark

MAIN = """
#include <time.h>
#include <unistd.h>
void work(void);
/* Works until the file that is named, if any, exists, and then some more. */
int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 4 || (argc > 1 && access(argv[1], F_OK))) work();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 12; clock() < end;) work();
}
"""
WORK = """
static volatile unsigned sink;
static inline __attribute__((always_inline)) void inner(void) { for (int i = 0; i < 1000000; i++) sink++; }
__attribute__((noinline)) void work(void) { inner(); sink = 0; }
"""


def build_with_debug_file(flags, compression):
    """Each unit has over half a megabyte of types, which come before its functions."""
    for name, code in ("main", MAIN), ("work", WORK):
        values = ",".join(f"{name * 100}_{i}" for i in range(2000))
        Path(f"{name}.c").write_text(f"enum {{ {values} }} {name}_value;{code}")
    run("gcc", "-O2", "-g", "-fno-merge-debug-strings", *flags, "main.c", "work.c", "-o", "large")
    assert Path("large").stat().st_size > 3 << 19
    run("objcopy", "--only-keep-debug", f"--compress-debug-sections={compression}", "large", "large.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=large.debug", "large")


def folded(recording):
    return waymark("export", "--format", "folded", recording).stdout


@pytest.mark.parametrize("flags", [[], ["-flto"]], ids=["plain", "references-between-units"])
def test_inlined_calls_deep_in_a_large_unit(flags):
    build_with_debug_file(flags, "none")
    waymark("record", "--", "./large")
    assert ";main;work;inner" in folded("perf.data")


def test_every_numbered_file_has_names_from_compressed_sections():
    build_with_debug_file([], "zlib")
    waymark("record", "--switch-output=100ms", "--", "./large", "perf.data.1")
    stacks = [folded(path) for path in Path().glob("perf.data.*")]
    working = [text for text in stacks if ";work" in text]
    assert len(working) >= 2
    assert all(";main;work;inner" in text for text in working)
