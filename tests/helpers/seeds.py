"""Writes the fuzz targets' seeds, a directory for each. Usage: seeds.py DIRECTORY"""

import ctypes
import os
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import specimens
from scene import CARRIER, PID, Scene, varints
from support import PROGRAMS, run, waymark
from synthetic import Recording


def scene():
    made = Scene()
    made.thread(PID, "main")
    for turn in range(12):
        begin = turn * 10_000
        end = made.run(begin, PID, "main serve parse", 200)
        if turn == 7:
            end = made.wait(end, PID, "main serve lock", 5000, (PID + 1, "flusher flush"))
        made.span("request", begin, end, PID, turn)
    made.heap(100, PID, 0x1000, 64, "main grow")
    made.heap(900, PID, 0x1000)
    for stack, item in ("main grow", varints(5, 0, 2)), ("", varints(6, 2 * made.ns(950), 0x2000, 64, 2)):
        made.sample(950, PID, stack, event=CARRIER, payload=b"\4\2" + item)
    made.save()
    return Path("perf.data").read_bytes()


def long_run():
    """Enough like samples in one round for the reader's short ways."""
    made = Recording()
    made.event()
    made.add(made.comm("main"), made.mmap("/made/up"))
    made.add(*(made.sample(1000 + n, 0x1100 + n % 3, [0x1800], tid=PID + n % 2) for n in range(60)))
    return made.as_file()


def recordings():
    made = [*specimens.all_files().values(), long_run(), scene()]
    waymark("export", "--format", "perf", "-o", "named.data")
    return [*made, Path("named.data").read_bytes()]


def records():
    """Each after the layout of its event, as fuzz_codec takes it."""
    for name in ("every_field", "every_record", "group", "deferred", "stack_copy"):
        made = getattr(specimens, name)()
        attr = made.events[0][2]
        registers = int.from_bytes(attr[80:88], "little").bit_count()
        layout = attr[24:28] + struct.pack("4B", attr[32], 1, 0, (1 << registers) - 1)
        yield from (layout + record for record in made.records)


def trailers():
    """As it is stored, and expanded."""
    file = recordings()[-1]
    packed, size = struct.unpack("<QQ", file[-32:-16])
    stored, expanded = file[-32 - packed :], ctypes.create_string_buffer(size)
    ctypes.CDLL("libzstd.so.1").ZSTD_decompress(expanded, ctypes.c_size_t(size), stored, ctypes.c_size_t(packed))
    return [stored, expanded.raw]


def imports():
    scene()
    texts = [waymark("export", "--format", form, "--time", "0s,1ms").stdout for form in ("folded", "perfcore")]
    return [text.encode() for text in [*texts, "\ufeffapp;main;parse line 30\r\n\r\nworker;read_[k] 1.5\r\n"]]


def texts():
    scene()
    flags = [["--header", "--show-all-events"], ["-G", "-F", "+pid,+misc,+srcline"], ["-F", "comm,ip,sym"]]
    printed = [waymark("script", "--symfs", "root", "--time", "0s,1ms", *each).stdout for each in flags]
    inlined = "a b 1/2 [003] 4.000005: 6 cycles:\n\t10 f+0x1 (inlined)\n  a.c:7\n\t10 g (/a)\n\t0 [truncated]\n"
    maps = "@a[\n    f+1\n    do_syscall_64+2\n,\n    main+3\n, app, 4]: 5\n@b[x]: 6\n"
    return [text.encode() for text in [*printed, inlined, maps, "a;b_[k] 1.5\n", "  a`f+0x1\n  2\n"]]


def objects():
    small = ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro"]
    for compiler, source, *flags in [
        ("cc", "chain.c", "-g"),
        ("cc", "chain.c", "-s"),
        ("cc", "chain.c", "-gdwarf-4", "-gz", "-fno-asynchronous-unwind-tables"),
        ("cc", "parts.c", "-g", "-flto", "-Wl,--compress-debug-sections=zstd"),
        ("c++", "scopes.cc", "-gdwarf64", "-g", "-gz"),
        ("clang", "chain.c", "-gdwarf-5"),
        ("clang++", "scopes.cc", "-gdwarf-5", "-ffunction-sections", "-gz"),
        ("clang++", "scopes.cc", "-gline-tables-only"),
        ("aarch64-linux-gnu-gcc", "chain.c", "-g1"),
    ]:
        if shutil.which(compiler):
            run(compiler, "-O2", *small, *flags, PROGRAMS / "names" / source, "-o", "object")
            yield Path("object").read_bytes()
    # A copy of kallsyms, of several pages.
    lines = [f"{0xFFFFFFFF81000000 + n // 2 * 16:x} {'Tt'[n % 2]} {'__pfx_' * (n % 4 < 2)}f{n}\n" for n in range(400)]
    yield "".join([*lines, "ffffffffc0000000 t m\t[module]\n"]).encode()


def generated_code():
    def record(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 1) + body

    header = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    lines = record(2, struct.pack("<3Q2I", 0x100, 1, 0x100, 7, 0) + b"a.js\0")
    load = record(0, struct.pack("<2I4Q", 1, 1, 0x100, 0x100, 4, 1) + b"f\0" + bytes(4))
    move = record(1, struct.pack("<2I5Q", 1, 1, 0x200, 0x100, 0x200, 4, 1))
    return [b"100 20 JS:*f a.js:1\n0x110 0x10 g\r\n", header + lines + load + move]


def signposts():
    sites = b"\1\1" + varints(1, 7) + b"request\0a.c\0main\0"
    batch = b"\2\1" + varints(10, 200, 2, 5, 9, 2, 1, 2, 12, 2, 6, 11, 20, 0, 5, 2, 3)
    return [b"".join(bytes([len(payload)]) + payload for payload in (sites, batch))]


def heap():
    """An index, a CIE and an FDE for x86-64; then a stack, and a batch that uses it."""
    index = struct.pack("<4B4I", 1, 0x1B, 3, 0x3B, 0, 1, 100, 44)
    cie = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    fde = struct.pack("<4I", 40, 28, 48, 100) + b"\0\x44\x0e\x10\x86\2\x0a\x50\x0d\6\x50\x0b"
    payloads = b"\4\2" + varints(5, 2, 2), b"\4\2" + varints(6, 4, 32, 24, 2, 2, 2, 0, 6, 20, 0, 8, 0)
    return [(index + cie + fde).ljust(256, b"\0"), b"".join(bytes([len(each), 5]) + each for each in payloads)]


def rings():
    """A stack and an allocation that has its number, in the heap library's records."""
    stack = struct.pack("<IHH8Q", 12, 0, 72, 1500, 1, 7 << 6, 0x7000, 0x7000, 0x1100, 0x1200, 0)
    return [bytes(2) + stack + struct.pack("<IHH4Q", 13, 0, 40, 1500, 0x2000, 24, 1)]


SEEDS = {
    "codec": records,
    "heap": heap,
    "import": imports,
    "jit": generated_code,
    "object": objects,
    "profile": recordings,
    "reader": recordings,
    "signpost_ring": rings,
    "signposts": signposts,
    "text": texts,
    "trailer": trailers,
}

if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for target, make in SEEDS.items():
            (root / target).mkdir(parents=True, exist_ok=True)
            for index, seed in enumerate(make()):
                (root / target / f"seed-{index}").write_bytes(seed)
