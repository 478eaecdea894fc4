"""What the tests share: running waymark and the test drivers, and building programs."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WAYMARK_BUILD", ROOT / "build")).resolve()
WAYMARK = BUILD / "waymark"
PROGRAMS = ROOT / "tests" / "programs"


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
    run(compiler, "-O2", "-g", "-fomit-frame-pointer", f"-I{PROGRAMS}", source, "-o", output, "-pthread", *flags)
    return output
