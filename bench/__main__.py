"""Runs the named benchmarks, or all, and prints Markdown. With --write, it goes into the docs too.

Usage: python3 -m bench [--write] [PART...]
"""

import importlib
import os
import pkgutil
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

from bench import harness, page, parts


def busy_share() -> float:
    """How much of the machine is in use while we sleep."""

    def ticks() -> list[int]:
        return [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]

    before = ticks()
    time.sleep(1)
    passed = [now - then for then, now in zip(before, ticks(), strict=True)]
    idle = passed[3] + passed[4]
    return 1 - idle / sum(passed)


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    user = "an ordinary user" if os.geteuid() else "root"
    kernel = platform.release().partition("-")[0]
    return f"{cpu}, {harness.CORES} cores, Linux {kernel}, as {user}; other work took {busy_share():.0%} of it"


def run_part(name: str, write: bool) -> bool:
    part = importlib.import_module(f"bench.parts.{name}")
    print(f"\n## {str(part.__doc__).splitlines()[0].rstrip('.')}\n", flush=True)
    start, source = time.monotonic(), f"`make bench PARTS={name}` on {describe_machine()}."
    with tempfile.TemporaryDirectory(prefix="waymark-bench-") as scratch:
        os.chdir(scratch)
        try:
            result = f"{part.run().markdown()}\n\n{source}"
            print(result, flush=True)
            if write:
                page.fill(name, str(part.__doc__), result)
        except harness.Skipped as reason:
            print(f"Skipped: {reason}.")
        except harness.Failed as reason:
            print(f"Failed: {reason}")
            return False
        finally:
            os.chdir(harness.ROOT)
    print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    return True


def main(arguments: list[str]) -> int:
    wanted = [word for word in arguments if word != "--write"]
    known = [module.name for module in pkgutil.iter_modules(parts.__path__)]
    if set(wanted) - set(known):
        print(f"The parts are: {' '.join(known)}", file=sys.stderr)
        return 2
    # perf keeps its build-id cache in the home directory, where waymark looks too.
    home = harness.CACHE / "home"
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(DEBUGINFOD_URLS="", HOME=str(home), PERF_BUILDID_DIR=str(home / ".debug"))
    outcomes = [run_part(name, "--write" in arguments) for name in wanted or known]
    return 0 if all(outcomes) else 1


sys.exit(main(sys.argv[1:]))
