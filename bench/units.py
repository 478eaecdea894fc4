"""A C++ program with as much debug information as is wanted, made from one compilation."""

import tempfile
from pathlib import Path

from bench.harness import cached, run, workload

ROUNDS = 4
# Real programs spend their time in a part of their units.
SHARE_THAT_RUNS = 4


def link(count: int, to: Path) -> None:
    unit = workload("unit.cc", "-c").read_bytes()
    names = [f"unit_{number:05}" for number in range(count)]
    declarations = "".join(f"namespace {name} {{ unsigned long work(); }}\n" for name in names)
    calls = "".join(f"{name}::work();" for name in names[SHARE_THAT_RUNS - 1 :: SHARE_THAT_RUNS])
    with tempfile.TemporaryDirectory() as scratch:
        main, objects = Path(scratch, "main.cc"), [Path(scratch, f"{name}.o") for name in names]
        main.write_text(f"{declarations}int main() {{ for (int i = 0; i < {ROUNDS}; i++) {{ {calls} }} }}\n")
        for name, path in zip(names, objects, strict=True):
            path.write_bytes(unit.replace(b"unit_00000", name.encode()))
        run("c++", "-O2", "-g", main, *objects, "-o", to)


def program(count: int) -> Path:
    return cached(f"{workload('unit.cc', '-c').name}-{count}", lambda to: link(count, to))


def compressed(plain: Path) -> Path:
    return cached(f"{plain.name}-zlib", lambda to: run("objcopy", "--compress-debug-sections=zlib", plain, to))
