"""What the tests share: running waymark and the test drivers, and building programs."""

import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WAYMARK_BUILD", ROOT / "build")).resolve()
WAYMARK = BUILD / "waymark"
PROGRAMS = ROOT / "tests" / "programs"
NOBODY = 65534
# These read and write no other file, so a program that was built with them can be used again.
PLAIN_FLAG = re.compile(r"-D.*|-O\d|-f[a-z-]+|-no-pie|-Wl,--build-id.*")
built_before = {}


def tool(name):
    """A driver from tests/tools."""
    return BUILD / "tests" / name


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def run(*argv, status=0, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None."""
    words = [str(word) for word in argv]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    assert status is None or done.returncode == status, f"{shlex.join(words)}: exit {done.returncode}\n{done.stderr}"
    return done


def waymark(*argv, **options):
    return run(WAYMARK, *argv, **options)


def ask(*argv):
    """A command's answer in JSON."""
    return json.loads(waymark(*argv, "--format", "json").stdout)


def build(source, *flags, compiler=None, output=None):
    """Compiles a file of tests/programs into the current directory."""
    source = PROGRAMS / source
    compiler = compiler or ("c++" if source.suffix == ".cc" else "cc")
    need(compiler)
    output = Path(output or source.stem).resolve()
    recipe = compiler, source, *flags
    if recipe in built_before:
        output.unlink(missing_ok=True)
        output.write_bytes(built_before[recipe])
        output.chmod(0o755)
        return output
    run(compiler, "-O2", "-g", "-fomit-frame-pointer", f"-I{PROGRAMS}", source, "-o", output, "-pthread", *flags)
    if source.is_relative_to(PROGRAMS) and all(PLAIN_FLAG.fullmatch(str(flag)) for flag in flags):
        built_before[recipe] = output.read_bytes()
    return output


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_to_run(*argv):
    """Skips the test unless a command works, such as one that tries a privilege."""
    need(argv[0])
    if run(*argv, status=None).returncode:
        pytest.skip(f"needs to run {shlex.join(argv)}")


def need_bpf():
    need_to_run(str(WAYMARK), "record", "--source", "bpf", "-o", "/dev/null", "true")


def as_ordinary_user(*argv, user=NOBODY, **options):
    """Runs waymark without privileges. The build directory may be closed to that user, so it is a copy."""
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    if os.geteuid() != 0:
        return waymark(*argv, **options)
    return run(Path(shutil.copy(WAYMARK, ".")).resolve(), *argv, user=user, group=NOBODY, extra_groups=[], **options)


def with_least_locked_memory(*argv, **options):
    """The allowance is the user's in all, so this one is nobody else's."""

    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    need_root()
    return as_ordinary_user(*argv, user=50000 + os.getpid() % 10000, preexec_fn=limit, **options)


def rows(keys, *argv):
    """The rows of a report's first event."""
    return ask("report", "--sort", keys, *argv)["events"][0]["rows"]


def stack_weights(*argv, **options):
    """The weight of each folded stack: the thread and its frames, with semicolons between."""
    weights = Counter()
    for line in waymark("export", "--format", "folded", *argv, **options).stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        weights[stack] += int(weight)
    return weights


def own_ticks():
    """Of the clock, that fell in waymark's BPF programs. perf takes them for samples, and reports do not."""
    return sum("[waymark, not sampled]" in line for line in waymark("script", "-G", "-F", "ip,sym").stdout.splitlines())


def wait_until(condition, what="a condition"):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.03)
