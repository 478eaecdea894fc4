"""User stacks that reach their root.

Both tools are judged alike, by what their stacks hold and not by what they claim: a stack is whole if one of its
three outermost user frames is where a process or thread starts.
"""

import re
from collections.abc import Callable, Iterator

from bench import harness, redis
from bench.harness import PERF_RECORD, WAYMARK, WORKLOADS, Table, have, words

START = re.compile(r"_start|__libc_start_main.*|_dl_start.*|start_thread|_*(GI_+)?clone3?")
PYTHON = "/usr/bin/python3"  # the distribution's: optimised and stripped
SOCKET = "redis.socket"

Stack = tuple[list[str], int]  # user frames from the root, and a weight


def waymark_stacks() -> Iterator[Stack]:
    for line in harness.run(WAYMARK, "export", "--format", "folded", "--no-inline", "out.data").splitlines():
        stack, weight = line.rsplit(" ", 1)
        if "not sampled]" in stack:
            continue
        yield [frame for frame in stack.split(";")[1:] if not frame.endswith("_[k]")], int(weight)


def perf_stacks() -> Iterator[Stack]:
    flags = "--no-inline", "--no-demangle", "--max-stack", 4096, "-F", "period,ip,sym"
    for sample in harness.run("perf", "script", "-f", *flags, "-i", "out.data").strip().split("\n\n"):
        period, *frames = (line.split() for line in sample.strip().splitlines())
        # perf ends a stack that it cannot follow with the address -1, which this drops too.
        yield [frame[1] for frame in reversed(frames) if int(frame[0], 16) < 1 << 63], int(period[0])


def share_whole(stacks: Iterator[Stack]) -> str:
    weights = [(any(map(START.fullmatch, frames[:3])), weight) for frames, weight in stacks if frames]
    return f"{sum(weight for whole, weight in weights if whole) / sum(weight for _, weight in weights):.1%}"


def record_redis(recorder: list[str]) -> None:
    with redis.server(SOCKET, recorder):
        load = "-n", 200_000, "-P", 16, "-r", 100_000, "-t", "set,get,lpush,sadd,zadd,hset"
        harness.run("redis-benchmark", "-s", SOCKET, "-q", *load)


def plainly(*command: object) -> Callable[[list[str]], object]:
    return lambda recorder: harness.run(*recorder, *command)


def run() -> Table:
    programs = [
        ("g++", "g++", plainly("g++", "-O1", "-S", "-o", "/dev/null", WORKLOADS / "mixed.cc")),
        ("rustc", "rustc", plainly("rustc", "-O", "--emit", "obj", "-o", "words.o", WORKLOADS / "words.rs")),
        ("sqlite3", "sqlite3", plainly("sqlite3", ":memory:", f".read '{WORKLOADS / 'orders.sql'}'")),
        ("python3", PYTHON, plainly(PYTHON, WORKLOADS / "chores.py")),
        ("redis-server", "redis-benchmark", record_redis),
    ]
    tools = {"waymark": (words(WAYMARK, "record"), waymark_stacks)}
    if have("perf"):
        tools["`perf record --call-graph dwarf`"] = ([*PERF_RECORD, "-F", "999", "--call-graph", "dwarf"], perf_stacks)
    table = Table(["Program", *tools])
    for name, needed, record in programs:
        shares = []
        for recorder, stacks in tools.values():
            if have(needed):
                record([*recorder, "-o", "out.data", "--"])
            shares.append(share_whole(stacks()) if have(needed) else "not installed")
        table.add(name, *shares)
    return table
