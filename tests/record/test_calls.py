"""Tail calls and merged functions: what the call sites tell is shown, and nothing that they do not."""

import re

import pytest
from known_stacks import user_stacks
from support import ask, build, need, waymark

TAIL_CALLS = {"one_chain;first_jump;second_jump;leaf", "two_chains;leaf", "unknown_chain;leaf"}
TWINS = {"calls_a;twin_a", "calls_b;twin_b", "reaches_b;jumps_to_b;twin_b", "calls_pointer;twin_a or twin_b"}


def record(*flags, compiler="gcc"):
    program = build("unusual/calls.c", *flags, compiler=compiler)
    waymark("record", "-F", 2000, "--", program)
    return program


def below_main(leaf, *flags):
    found = (re.search(rf";main;(.*{leaf})$", stack) for stack in user_stacks(*flags))
    return {match[1] for match in found if match}


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", []), ("gcc", ["-gdwarf-4"]), ("clang", [])])
def test_tail_calls_are_shown_where_there_is_one_chain(compiler, flags):
    program = record(*flags, compiler=compiler)
    assert below_main("leaf", "--symfs", "/") == TAIL_CALLS
    program.unlink()
    waymark("export", "-o", "rewritten.data")
    assert below_main("leaf") == below_main("leaf", "rewritten.data") == TAIL_CALLS
    assert "one_chain;leaf" in below_main("leaf", "--no-inline")
    assert below_main("(?:shared|private)") == {"calls_private;private"}, "GCC merges these by itself"
    assert "first_jump" in waymark("report", "-g", "top-down", "--sort", "comm").stdout


@pytest.mark.parametrize("linker", ["lld", "gold", "mold"])
def test_merged_functions_are_told_apart_by_their_callers(linker):
    need(f"ld.{linker}")
    program = record("-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all")
    assert ask("annotate", "twin_b")
    program.unlink()
    assert below_main("twin_.") == TWINS


def test_without_call_sites_the_name_has_the_candidates():
    need("ld.lld")
    record("-g0", "-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
    assert {stack.split(";")[-1] for stack in below_main("twin_.")} == {"twin_a or twin_b"}
