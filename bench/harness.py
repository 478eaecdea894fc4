"""What the benchmarks share: running and timing commands, workloads, cached files, and tables."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("WAYMARK_BUILD", ROOT / "build")).resolve()
WAYMARK = BUILD / "waymark"
WORKLOADS = ROOT / "bench" / "workloads"
CACHE = Path(os.environ.get("WAYMARK_BENCH_CACHE", BUILD / "bench")).resolve()
CORES = len(os.sched_getaffinity(0))

# perf at its quickest. Some kernels refuse an ordinary user's call chains without --user-callchains.
PERF_RECORD = ["perf", "record", "--no-bpf-event", "--user-callchains"]


class Skipped(Exception):
    """The benchmark cannot run on this machine."""


class Failed(Exception):
    """A command failed, or gave an answer that makes the figures meaningless."""


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append([str(cell) for cell in cells])

    def markdown(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in [self.headings, *self.rows]]
        lines.insert(1, "|---" * len(self.headings) + "|")
        return "\n".join(lines)


@dataclass(frozen=True)
class Cost:
    cpu_s: float  # user and system, with the children that it waited for
    wall_s: float
    peak_mb: float


def have(program: str) -> bool:
    # Ubuntu's perf is a script that fails where the running kernel's tools are not installed.
    if program == "perf" and shutil.which(program):
        return subprocess.run([program, "--version"], capture_output=True).returncode == 0
    return shutil.which(program) is not None


def need(*programs: str) -> None:
    for program in programs:
        if not have(program):
            raise Skipped(f"needs {program}")


def words(*argv: object) -> list[str]:
    return [str(word) for word in argv]


def run(*argv: object) -> str:
    """Returns a command's standard output."""
    done = subprocess.run(words(*argv), stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Failed(f"{shlex.join(words(*argv))}: exit {done.returncode}\n{done.stderr}")
    return done.stdout


def ask(*argv: object) -> Any:
    """waymark's answer in JSON."""
    return json.loads(run(WAYMARK, *argv, "--format", "json"))


def cost_once(*argv: object) -> Cost:
    need("time")
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+", errors="replace") as errors:
        # A child of ours would start with Python's peak memory as its own; a child of time(1) does not.
        command = words("time", "-f", "%M", "-o", peak.name, *argv)
        start = time.monotonic()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - start
        if child.returncode:
            errors.seek(0)
            raise Failed(f"{shlex.join(words(*argv))}\n{errors.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, int(peak.read()) * 1024 / 1e6)


def cost(*argv: object, runs: int = 5) -> Cost:
    """The median of each measure over an odd number of runs. Output is discarded."""
    costs = [cost_once(*argv) for _ in range(runs)]
    return Cost(*(sorted(getattr(one, name) for one in costs)[runs // 2] for name in ("cpu_s", "wall_s", "peak_mb")))


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file that `make` writes once, and that later runs find in the cache."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = CACHE / f"{name}.unfinished"
        unfinished.unlink(missing_ok=True)
        make(unfinished)
        unfinished.rename(path)
    return path


def workload(source: str, *flags: object) -> Path:
    """Compiles a file of bench/workloads. The result's name changes with the source and the flags."""
    path = WORKLOADS / source
    compiler = "c++" if path.suffix == ".cc" else "cc"
    version = hashlib.sha256(path.read_bytes() + repr(flags).encode()).hexdigest()[:6]
    return cached(f"{path.stem}-{version}", lambda to: run(compiler, "-O2", "-g", path, "-o", to, *flags))


def on_every_core(*argv: object) -> list[str]:
    """A command that runs a copy of argv for each core."""
    return ["sh", "-c", f"{shlex.join(words(*argv))} & " * CORES + "wait"]
