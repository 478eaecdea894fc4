"""The tail calls that are shown after a call into a library."""

from pathlib import Path

import pytest
from support import run, waymark

LIBRARY = """
#include <time.h>
__attribute__((noinline)) void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 100000; i++);
}
void start(void) { spin(); }
"""
NAMESAKE = """
void spin(void);
__attribute__((noinline)) void never_run(void) { spin(); }
__attribute__((used)) static void start(void) { never_run(); }
"""


@pytest.mark.parametrize(("flag", "path"), [("-fplt", ";main;start;spin"), ("-fno-plt", ";main;spin")])
def test_a_private_function_is_not_taken_for_the_imported_one_of_its_name(flag, path):
    Path("library.c").write_text(LIBRARY)
    Path("namesake.c").write_text(NAMESAKE)
    Path("main.c").write_text("void start(void); int main(void) { start(); }")
    run("gcc", "-O2", "-g", "-shared", "-fPIC", "library.c", "-o", "libstart.so")
    run("gcc", "-O2", "-g", flag, "main.c", "namesake.c", "-L.", "-lstart", "-Wl,-rpath,$ORIGIN", "-o", "prog")
    waymark("record", "--", "./prog")
    stacks = waymark("export", "--format", "folded", "perf.data").stdout
    assert path in stacks
    assert "never_run" not in stacks
