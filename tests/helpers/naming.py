"""What the tests of names share: asking the describe driver about the labelled code in programs/names."""

import re
from pathlib import Path
from typing import NamedTuple

from support import PROGRAMS, build, run, tool

SOURCES = PROGRAMS / "names"


class Frame(NamedTuple):
    function: str
    file: str
    line: int


def symbols(binary):
    """Each symbol's address."""
    lines = run("nm", "--defined-only", binary).stdout.splitlines()
    return {name: int(address, 16) for address, _, name in (line.split(maxsplit=2) for line in lines)}


def file_offset(binary, address):
    for fields in re.findall(r"LOAD +(\S+) +(\S+) +\S+ +(\S+)", run("readelf", "-lW", binary).stdout):
        offset, start, size = (int(field, 16) for field in fields)
        if start <= address < start + size:
            return address - start + offset
    raise AssertionError(f"{address:#x} is not in {binary}")


def section_offsets(binary, pattern):
    """The file offsets of each section whose name matches."""
    rows = re.findall(rf"\] (?:{pattern}) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary).stdout)
    return [range(int(offset, 16), int(offset, 16) + int(size, 16)) for offset, size in rows]


def probes(binary, name):
    """The file offsets of the copies of PROBE(name)."""
    found = [file_offset(binary, at) for label, at in symbols(binary).items() if label.startswith(f"probe_{name}_")]
    assert found
    return found


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def describe(binary, offsets, *flags, **options):
    """The frames at each offset, and the warnings."""
    done = run(tool("describe"), *flags, binary, input="".join(f"{at:x}\n" for at in offsets), **options)
    rows = [line.split("\t")[1:] for line in done.stdout.splitlines()]
    places = [[Frame(row[i], row[i + 1], int(row[i + 2])) for i in range(0, len(row), 3)] for row in rows]
    return places, done.stderr


def chains(binary, offsets, *flags):
    """The distinct lists of functions at the offsets, joined by semicolons."""
    return {";".join(frame.function for frame in place) for place in describe(binary, offsets, *flags)[0]}


def frames_in(source, *functions):
    """The frames that the comments "in FUNCTION" in a source file call for."""
    path = SOURCES / source
    lines = path.read_text().splitlines()
    numbers = {found[1]: n for n, line in enumerate(lines, 1) if (found := re.search(r"/[*/] in (\w+)", line))}
    return [Frame(function, str(path), numbers[function.split(".")[-1]]) for function in functions]


class Chain:
    """A build of chain.c, and the place in it where two calls are inlined."""

    WHOLE = frames_in("chain.c", "outer", "middle", "leaf")

    def __init__(self, *flags, compiler="gcc", output="prog"):
        self.path = Path(build("names/chain.c", "-Wl,--build-id", *flags, compiler=compiler, output=output))
        self.offset = probes(self.path, "leaf")[0]

    def ask(self, *flags, **options):
        places, warnings = describe(self.path, [self.offset], *flags, **options)
        return places[0], warnings

    def assert_whole(self, *flags):
        assert self.ask(*flags) == (self.WHOLE, "")

    def split_off(self, debug_file):
        """Moves all names into debug_file."""
        Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", self.path, debug_file)
        run("strip", self.path)

    def is_nameless(self, frames):
        return len(frames) == 1 and frames[0].function.startswith(f"{self.path.name}+0x")
