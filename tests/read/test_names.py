"""Functions, lines and inlined calls, for each way of building a program."""

import os
import platform
import random
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from naming import SOURCES, Chain, chains, describe, file_offset, frames_in, probes, section_offsets, symbols
from support import build, need, run, tool

ARM64 = "aarch64-linux-gnu-gcc"
GC = "-ffunction-sections -Wl,--gc-sections"
GO_SETTINGS = {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "GOPROXY": "off"}
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def need_linker(flags):
    need(*(f"ld.{name}" for name in re.findall(r"-fuse-ld=(\w+)", flags)))


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ""),
        ("gcc", "-gdwarf-2"),
        ("gcc", "-gdwarf-4 -no-pie"),
        ("gcc", "-gdwarf64"),
        ("gcc", "-static"),
        ("gcc", "-flto"),
        ("gcc", "-fuse-ld=mold"),
        ("gcc", "-gz=zlib"),
        ("gcc", "-gz=zlib-gnu"),
        ("gcc", "-Wl,--compress-debug-sections=zstd"),
        ("gcc", "-gsplit-dwarf"),
        ("gcc", "-gsplit-dwarf -gdwarf-4"),
        ("gcc", GC),
        ("gcc", f"{GC} -gdwarf-4 -Wl,-z,noseparate-code"),
        ("clang", "-gdwarf-5"),
        ("clang", "-gdwarf-4 -gdwarf-aranges"),
        ("clang", "-gdwarf-5 -gsplit-dwarf"),
        ("clang", "-flto=thin -fuse-ld=lld"),
        ("clang", f"{GC} -fuse-ld=lld"),
        ("clang", f"{GC} -gdwarf-4 -fuse-ld=mold"),
        (ARM64, ""),
    ],
)
def test_inlined_calls_and_lines(compiler, flags):
    need_linker(flags)
    program = Chain(*flags.split(), compiler=compiler)
    program.assert_whole()
    assert program.ask("--no-source")[0] == [("outer", "", 0)]


@pytest.mark.parametrize(
    "target", ["i386-linux-gnu", "aarch64_be-linux-gnu", "powerpc-linux-gnu", "thumbv7-linux-eabi"]
)
def test_other_classes_and_byte_orders(target):
    need("ld.lld")
    Chain(
        f"--target={target}", "-ffreestanding", "-nostdlib", "-shared", "-fPIC", "-fuse-ld=lld", compiler="clang"
    ).assert_whole()


def test_units_without_aranges_among_units_with_them():
    other = build("names/chain.c", "-c", compiler="clang", output="chain.o")
    Path("first.c").write_text("int first(void) { return 1; }")
    run("gcc", "-g", "first.c", other, "-o", "prog")
    assert describe("prog", probes("prog", "leaf")[:1])[0] == [Chain.WHOLE]


def test_relative_source_paths_are_joined_to_the_build_directory():
    shutil.copytree(SOURCES, "src")
    for version in (4, 5):
        run("gcc", "-O2", f"-gdwarf-{version}", "src/chain.c", "-o", "prog")
        [place], _ = describe("prog", probes("prog", "leaf")[:1])
        assert {frame.file for frame in place} == {str(Path("src/chain.c").resolve())}


def test_blocks_nest_without_limit_but_functions_do_not():
    head = f'#include "{SOURCES}/probe.h"\nvolatile int sink;\nstatic INLINED void leaf(void) {{ PROBE(leaf); }}\n'
    blocks = "{ volatile int own = sink; " * 200 + "leaf();" + "}" * 200
    functions = "leaf();"
    for depth in range(140, 0, -1):
        functions = f"NOT_INLINED void f{depth}(void) {{ {functions} }} f{depth}(); leaf();"
    Path("deep.c").write_text(f"{head}void blocks(void) {blocks}\nint main(void) {{ {functions} }}")
    run("gcc", "-O1", "-g", "deep.c", "-o", "prog")
    found = {re.sub(r"\.\d+", "", chain) for chain in chains("prog", probes("prog", "leaf"))}
    assert {"blocks;leaf", "f100;leaf", "f140"} <= found


def test_discarded_code_claims_no_addresses():
    program = Chain(*GC.split())
    start = file_offset(program.path, symbols(program.path)["_start"])
    assert describe(program.path, [start])[0] == [[("_start", "", 0)]]


def callers_of(program, callee, objdump="objdump"):
    rows = re.findall(r"^ +(\w+):\t(.*)", run(objdump, "-d", "--no-show-raw-insn", program).stdout, re.MULTILINE)
    ends = [int(end, 16) for (_, text), (end, _) in pairwise(rows) if re.match(rf"(call|bl)\s.*<{callee}>", text)]
    return chains(program, [file_offset(program, end - 1) for end in ends])


@pytest.mark.parametrize("compiler", ["gcc", ARM64])
def test_a_split_function_is_one_frame_and_recursion_stays(compiler):
    program = build("names/parts.c", compiler=compiler)
    objdump = compiler.replace("gcc", "objdump")
    assert callers_of(program, r"split\.part\.0", objdump) == {"first", "main"}
    callers = callers_of(program, "effect", objdump)
    assert "rejoined" in callers
    assert not any("rejoined;rejoined" in chain for chain in callers)
    assert any("recursive;recursive" in chain for chain in callers)
    assert any("generated;generated" in chain for chain in callers)


def test_recursion_stays_in_a_method_that_a_macro_wrote():
    assert any("Tree::walk;Tree::walk" in chain for chain in callers_of(build("names/generated.cc"), "_Z6effecti"))


@on_x86
def test_a_cold_part_folds_into_its_function():
    program = Chain()
    cold = probes(program.path, "cold")
    assert chains(program.path, cold) == {"outer"}
    assert chains(program.path, cold, "--full-names") == {"outer.cold"}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", ""),
        ("g++", "-flto"),
        ("g++", "-gdwarf-4 -gsplit-dwarf"),
        ("g++", "-gdwarf-5 -gsplit-dwarf -fdebug-types-section"),
        ("clang++", ""),
        ("clang++", "-gdwarf-5 -gsplit-dwarf"),
    ],
)
def test_cxx_names_are_qualified(compiler, flags):
    program = build("names/scopes.cc", *flags.split(), compiler=compiler)
    ring = "shop::(anonymous namespace)::Till::ring"
    assert chains(program, probes(program, "ring")) == {
        f"shop::checkout;shop::Cart<int>::total;{ring}",
        f"shop::checkout::Local::run;{ring}",
    }
    # The same name, inlined or not.
    both = "shop::(anonymous namespace)::both_ways<unsigned long>"
    assert chains(program, probes(program, "both")) == {both, f"shop::checkout;{both}"}
    [closure] = chains(program, probes(program, "lambda"))
    assert re.fullmatch(r"shop::checkout;shop::checkout::(\{lambda.*\}|\$_0)::operator\(\)", closure)


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        ([], r"scopes::shop::Cart::total|<scopes::shop::Cart>::total"),
        (["-Csymbol-mangling-version=v0"], "<scopes::shop::Cart>::total"),
    ],
)
def test_rust(flags, method):
    need("rustc")
    run("rustc", "-O", "-g", *flags, SOURCES / "scopes.rs", "-o", "prog")
    [chain] = chains("prog", probes("prog", "total"))
    assert re.fullmatch(f"scopes::shop::checkout;({method})", chain)


@pytest.mark.parametrize("more_words", [0, 3], ids=["as-built", "longer-moduledata"])
def test_stripped_go(more_words):
    need("go")
    run("go", "build", "-o", "prog", SOURCES / "chain.go", env=os.environ | GO_SETTINGS)
    start = file_offset("prog", symbols("prog")["main.cold"])
    module = file_offset("prog", symbols("prog")["runtime.firstmoduledata"])
    image = bytearray(Path("prog").read_bytes())
    image[module + 8 * 37 : module + 8 * 52] = bytes(8 * more_words) + image[module + 8 * 37 :][: 8 * (15 - more_words)]
    Path("prog").write_bytes(image)
    run("strip", "prog")
    places, _ = describe("prog", range(start, start + 32))
    assert frames_in("chain.go", "main.cold", "main.middle", "main.leaf") in places
    assert chains("prog", [start], "--no-source") == {"main.cold"}


def test_a_long_go_function_has_its_lines_in_any_order():
    need("go")
    body = "".join(f"\tsink[sink[0]&7] += {n}\n" for n in range(1, 500))
    Path("long.go").write_text(f"package main\nvar sink [8]int\nfunc main() {{\n{body}}}\n")
    run("go", "build", "-o", "prog", "long.go", env=os.environ | GO_SETTINGS)
    start = symbols("prog")["main.main"]
    steps = random.Random(1).sample(range(5000), 300)
    printed = run("addr2line", "-e", "prog", *(f"{start + step:x}" for step in steps)).stdout
    offset = file_offset("prog", start)
    places, _ = describe("prog", [offset + step for step in steps])
    assert [place[0].line for place in places] == [int(line) for line in re.findall(r"long\.go:(\d+)", printed)]
    assert max(place[0].line for place in places) > 3 * 64


def test_stripped_code_is_grouped_by_function():
    program = Chain("-rdynamic", "-no-pie")
    start, [inside] = symbols(program.path)["hidden"], probes(program.path, "hidden")
    run("strip", program.path)
    assert chains(program.path, [file_offset(program.path, start), inside]) == {f"prog+{start:#x}"}
    assert chains(program.path, [program.offset]) == {"outer"}
    for name in "init", "fini":
        assert chains(program.path, section_offsets(program.path, rf"\.{name}")[0]) == {f"_{name}"}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ""),
        ("gcc", "-fuse-ld=lld"),
        ("gcc", "-fuse-ld=mold"),
        ("gcc", "-fuse-ld=mold -Wl,-z,now"),
        pytest.param("gcc", "-fcf-protection -Wl,-z,ibtplt", marks=on_x86),
        pytest.param("gcc", "-fcf-protection -fuse-ld=lld -Wl,-z,force-ibt", marks=on_x86),
        (ARM64, ""),
        (ARM64, "-no-pie -Wl,-z,force-bti"),
        ("clang", "--target=aarch64-linux-gnu -fuse-ld=lld"),
        ("clang", "--target=aarch64-linux-gnu -fuse-ld=mold"),
    ],
)
def test_plt_stubs(compiler, flags):
    need_linker(flags)
    is_arm64 = "aarch64" in compiler + flags
    need(*[ARM64] * is_arm64)
    program = Chain(*flags.split(), compiler=compiler).path
    prefix = "aarch64-linux-gnu-" if is_arm64 else ""
    # The last two calls in main go to strlen and rand.
    calls = re.findall(r"\t(?:call|bl)\s+(\w+) <", run(f"{prefix}objdump", "--disassemble=main", program).stdout)
    stubs = [file_offset(program, int(address, 16)) for address in calls[-2:]]
    run(f"{prefix}strip", program)
    assert [chains(program, [stub, stub + 4]) for stub in stubs] == [{"strlen@plt"}, {"rand@plt"}]


@on_x86
@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("", "__cxa_finalize@plt"),
        ("-fuse-ld=mold", "__cxa_finalize@plt"),
        ("-static", "strlen@plt"),
        ("-static -fuse-ld=lld", "strlen@plt"),
        ("-static -fuse-ld=mold", "strlen@plt"),
    ],
)
def test_stubs_without_lazy_binding(flags, name):
    need_linker(flags)
    program = Chain(*flags.split()).path
    offsets = [at for section in section_offsets(program, r"\.i?plt\S*") for at in section[::8]]
    assert name in chains(program, offsets)


def labels(*flags):
    """A library built from labels.S, without its probes, and a way to ask for the name at each."""
    library = build("names/labels.S", "-g0", "-shared", "-nostdlib", *flags, output="lib.so")
    places = {name.split("_")[1]: at for name, at in symbols(library).items() if name.startswith("probe_")}
    run("strip", "--wildcard", "--strip-symbol=probe_*", library)
    return places, lambda probe, *more: chains(library, [file_offset(library, places[probe])], *more).pop()


@on_x86
def test_symbols_without_sizes():
    places, name_at = labels()
    after = f"lib.so+{places['after']:#x}"
    assert [name_at(probe) for probe in ("sizeless", "after", "bare", "far")] == ["sizeless", after, "bare", ""]
    run("strip", "lib.so")
    assert [name_at(probe) for probe in ("sizeless", "after", "bare")] == ["sizeless", after, ""]


@on_x86
def test_the_public_alias_is_chosen_without_its_version():
    _, name_at = labels()
    assert name_at("alias") == "fetch"
    run("objcopy", "--redefine-sym=fetch=fetch@@LIB_2.0", "lib.so")
    assert name_at("alias") == "fetch"


@on_x86
def test_a_vdso_entry_point_names_the_code_that_it_jumps_to():
    _, name_at = labels("-DFILL=1", "-Wl,-soname,linux-vdso.so.1")
    run("strip", "lib.so")
    assert name_at("after", "--in-memory") == "jumps"


@pytest.mark.parametrize("replacement", ["empty", "other"])
def test_an_overwritten_binary_keeps_its_own_names(replacement):
    program = Chain()
    Chain("-Douter=wrong", "-Dleaf=fake", output="other")
    Path("empty").touch()
    os.utime(program.path, (0, 0))
    program.assert_whole("--overwrite", replacement)


def test_an_overwritten_binary_with_much_dwarf_keeps_only_its_functions():
    program = Chain()
    with open("filler", "wb") as filler:
        filler.truncate(65 << 20)
    run("objcopy", "--add-section", ".debug_addr=filler", program.path)
    Path("empty").touch()
    frames, warnings = program.ask("--overwrite", "empty")
    assert frames == [("outer", "", 0)]
    assert "prog changed while in use" in warnings


def test_an_overwritten_stripped_binary_keeps_its_functions():
    program = Chain()
    start = symbols(program.path)["outer"]
    run("strip", program.path)
    Path("empty").touch()
    assert chains(program.path, [program.offset], "--overwrite", "empty") == {f"prog+{start:#x}"}


def test_without_section_headers_code_is_grouped_by_function():
    need("llvm-objcopy")
    program = Chain()
    start = symbols(program.path)["outer"]
    run("llvm-objcopy", "--strip-sections", program.path)
    assert chains(program.path, [program.offset]) == {f"prog+{start:#x}"}


def test_other_files_are_refused():
    Path("script").write_text("#!/bin/sh\n" * 20)
    assert describe("script", [], status=1)[1] == "script: not an ELF file\n"


@pytest.mark.parametrize("flags", ["", "-gdwarf-4 -gz", "-gsplit-dwarf"])
def test_damaged_files_do_no_harm(flags):
    program = build("names/scopes.cc", *flags.split(), output="prog")
    victim = next(Path().glob("*.dwo"), program)
    whole = victim.read_bytes()
    questions = "".join(f"{at:x}\n" for section in section_offsets(program, r"\.text|\.plt\S*") for at in section[::5])
    parts = [range(64), range(len(whole) - 2500, len(whole)), *section_offsets(victim, r"\.\S+")]
    chance = random.Random(flags)
    outcomes = set()
    for _ in range(60):
        damaged = bytearray(whole)
        for part in chance.choices([part for part in parts if part], k=6):
            damaged[min(chance.choice(part), len(whole) - 1)] = chance.choice([0, 1, 0x80, 0xFF, chance.randrange(256)])
        victim.write_bytes(damaged[: chance.choice([None] * 9 + [chance.randrange(len(whole))])])
        done = run(tool("describe"), program, input=questions, status=None, timeout=20)
        assert done.returncode == 0 or done.stderr.endswith("not an ELF file\n"), done.stderr
        outcomes.add(done.stdout)
    assert len(outcomes) > 3
