"""Runs the named benchmarks, or all, and prints Markdown. Usage: python3 -m bench [PART...]"""

import importlib
import os
import pkgutil
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

from bench import harness, parts


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    user = "an ordinary user" if os.geteuid() else "root"
    return f"{cpu}, {harness.CORES} cores, Linux {platform.release()}, as {user}; load {os.getloadavg()[0]:.1f}."


def run_part(name: str) -> bool:
    part = importlib.import_module(f"bench.parts.{name}")
    print(f"\n## {str(part.__doc__).splitlines()[0].rstrip('.')}\n", flush=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="waymark-bench-") as scratch:
        os.chdir(scratch)
        try:
            print(part.run().markdown(), flush=True)
        except harness.Skipped as reason:
            print(f"Skipped: {reason}.")
        except harness.Failed as reason:
            print(f"Failed: {reason}")
            return False
        finally:
            os.chdir(harness.ROOT)
    print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    return True


def main(wanted: list[str]) -> int:
    known = [module.name for module in pkgutil.iter_modules(parts.__path__)]
    if set(wanted) - set(known):
        print(f"The parts are: {' '.join(known)}", file=sys.stderr)
        return 2
    # perf keeps its build-id cache in the home directory, where waymark looks too.
    home = harness.CACHE / "home"
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(DEBUGINFOD_URLS="", HOME=str(home), PERF_BUILDID_DIR=str(home / ".debug"))
    print(describe_machine())
    outcomes = [run_part(name) for name in wanted or known]
    return 0 if all(outcomes) else 1


sys.exit(main(sys.argv[1:]))
