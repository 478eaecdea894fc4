"""The recordings that the benchmarks of reading share. perf makes them, so that every tool can read them."""

import struct
from array import array
from pathlib import Path

from bench.harness import CORES, PERF_RECORD, Failed, cached, need, on_every_core, run, workload

RECORD_EXIT, RECORD_SAMPLE, RECORD_FINISHED_ROUND = 4, 9, 68
SAMPLE_IP_TID_TIME, SAMPLE_IDENTIFIER = 0b111, 1 << 16
TIME_WORD = 3  # after the header, ip and tid


def by_perf(samples: int, rate: int, call_graph: str) -> Path:
    need("perf")
    program = workload("mixed.cc", "-fno-omit-frame-pointer")
    flags = ["-e", "cpu-clock", "-F", rate, "--call-graph", call_graph, "-m", 512]
    command = on_every_core(program, samples / rate / CORES)
    return cached(f"{program.name}-{samples}-{call_graph}", lambda to: run(*PERF_RECORD, *flags, "-o", to, *command))


def call_chains(samples: int = 1_000_000) -> Path:
    return by_perf(samples, 20_000, "fp")


def stack_copies() -> Path:
    return by_perf(50_000, 5_000, "dwarf")


def select(data: "array[int]", types: set[int]) -> tuple["array[int]", list[int]]:
    """The records of these types, and where each sample's time is among their words."""
    kept, times, at = array("Q"), [], 0
    while at < len(data):
        kind, end = data[at] & 0xFFFFFFFF, at + (data[at] >> 48) // 8
        if kind == RECORD_SAMPLE:
            times.append(len(kept) + TIME_WORD)
        if kind in types:
            kept += data[at:end]
        at = end
    return kept, times


def repeat(source: Path, copies: int, to: Path) -> None:
    """Writes a little-endian recording with its samples several times over, each time later."""
    file = source.read_bytes()
    attrs_at, _, data_at, data_size = struct.unpack_from("<4Q", file, 24)
    (sample_type,) = struct.unpack_from("<Q", file, attrs_at + 24)
    if sample_type & (SAMPLE_IP_TID_TIME | SAMPLE_IDENTIFIER) != SAMPLE_IP_TID_TIME:
        raise Failed(f"{source} has an unexpected layout of samples")
    data = array("Q", file[data_at : data_at + data_size])
    first, _ = select(data, set(range(256)) - {RECORD_EXIT})
    again, times = select(data, {RECORD_SAMPLE, RECORD_FINISHED_ROUND})
    length = max(again[at] for at in times) - min(again[at] for at in times) + 1
    new_size = 8 * (len(first) + (copies - 1) * len(again))

    header, features = bytearray(file[:data_at]), bytearray(file[data_at + data_size :])
    struct.pack_into("<Q", header, 48, new_size)
    for entry in range(sum(bin(byte).count("1") for byte in header[72:104])):
        (offset,) = struct.unpack_from("<Q", features, 16 * entry)
        struct.pack_into("<Q", features, 16 * entry, offset + new_size - data_size)
    with to.open("wb") as out:
        out.write(header + first.tobytes())
        for _ in range(copies - 1):
            for at in times:
                again[at] += length
            again.tofile(out)
        out.write(features)


def repeated(source: Path, copies: int) -> Path:
    return cached(f"{source.name}-x{copies}", lambda to: repeat(source, copies, to))
