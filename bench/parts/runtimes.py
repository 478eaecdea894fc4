"""Runtimes.

Each profiler attaches at 999 Hz to a Python program that is 22 calls deep, and makes a call every 100 ns or so. Two
copies of it take turns on one core, and the slowdown is the median ratio of the recorded copy's turns to the other's.
A stack is impossible if a function in it does not call the next. Shares are of the samples that were taken.
For javac and tsc, they are of the main thread, from its third second on.
"""

import os
import re
import shutil
import signal
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import harness
from bench.harness import WAYMARK, WORKLOADS, Skipped, Table, words

TURNS = 60
TYPESCRIPT = harness.ROOT / "viewer" / "node_modules" / "typescript"
IMPOSSIBLE = r"fetch.*encode|\bstore.*decode|serve[^;]*;(de|en)code|(de|en)code.*(fetch|\bstore\b)"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
RECORD: list[object] = ["./waymark", "record", "-p"]
SPY: list[object] = ["py-spy", "record", "--rate", 999, "--format", "raw", "-o", "spy.txt", "--pid"]
PROFILERS: dict[str, tuple[list[str], list[object], list[str]]] = {
    "waymark as root": ([], RECORD, []),
    "waymark as root, `--no-runtimes`": ([], RECORD, ["--no-runtimes"]),
    "waymark as an ordinary user": (NOBODY, RECORD, []),
    "waymark as an ordinary user, `--no-runtimes`": (NOBODY, RECORD, ["--no-runtimes"]),
    "`py-spy --native`": ([], SPY, ["--native"]),
    "`py-spy --nonblocking`": ([], SPY, ["--nonblocking"]),
}


@contextmanager
def started(*argv: object) -> Iterator["subprocess.Popen[str]"]:
    pipe = subprocess.PIPE
    with subprocess.Popen(words(*argv), 1, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def take_turn(copy: "subprocess.Popen[str]") -> float:
    assert copy.stdin and copy.stdout
    copy.stdin.write("\n")
    return float(copy.stdout.readline())


def parse(folded: str) -> Counter[str]:
    stacks = Counter[str]()
    for stack, _, weight in (line.rpartition(" ") for line in folded.splitlines() if "not sampled" not in line):
        stacks[stack] += int(weight)
    return stacks


def share(stacks: Counter[str], pattern: str) -> float:
    return sum(weight for stack, weight in stacks.items() if re.search(pattern, stack)) / stacks.total()


def recorded() -> Counter[str]:
    return parse(harness.run(WAYMARK, "export", "--format", "folded"))


def measure_python(user: list[str], profiler: list[object], flags: list[str]) -> list[str]:
    program = [*user, "taskset", "-c", max(os.sched_getaffinity(0)), "/usr/bin/python3", "calls.py"]
    with started(*program) as target, started(*program) as other:
        take_turn(target)
        with started(*user, *profiler, target.pid, *flags):
            time.sleep(2)
            slowdown = statistics.median(take_turn(target) / take_turn(other) for _ in range(TURNS)) - 1
    if "--no-runtimes" in flags:
        return ["", "", f"{slowdown:+.1%}"]
    stacks = recorded() if profiler is RECORD else parse(Path("spy.txt").read_text())
    named = share(stacks, r"^(?!.*\[unknown\]).*serve")
    return [f"{named:.1%}", f"{share(stacks, IMPOSSIBLE):.2%}", f"{slowdown:+.1%}"]


def measure_attached(thread: str, root: str, *program: object) -> str:
    with started(*program) as target:
        time.sleep(2)
        harness.run(*RECORD, target.pid, "--duration", "5s")
    stacks = Counter({stack: weight for stack, weight in recorded().items() if re.match(thread, stack)})
    return f"{share(stacks, rf'^(?!.*;.(unknown|truncated)]).*{root}'):.1%}"


def run() -> Table:
    if os.geteuid():
        raise Skipped("needs root")
    os.chmod(".", 0o777)
    shutil.copy(WAYMARK, ".")
    shutil.copy(WORKLOADS / "calls.py", ".")
    table = Table(["Profiler", "Samples with all their frames", "Impossible stacks", "Slowdown"])
    for name, (user, profiler, flags) in PROFILERS.items():
        if harness.have(str(profiler[0])):
            table.add(name, *measure_python(user, profiler, flags))
    if harness.have("javac"):
        harness.run("javac", "-d", ".", WORKLOADS / "Compile.java")
        table.add("waymark on javac", measure_attached("java;", "Compile.main", "java", "Compile", 60), "", "")
    if harness.have("node") and TYPESCRIPT.exists():
        whole = measure_attached(
            r".*;(node::Start|.truncated.);", "check.js", "node", WORKLOADS / "check.js", TYPESCRIPT
        )
        table.add("waymark on tsc", whole, "", "")
    return table
