"""What each release has left in tests/releases, for all later ones to be tested against.

To add a release, write its programs in a new directory there, and run as root, with ClickHouse installed:

    python3 tests/helpers/releases.py tests/releases/N
"""

import json
import os
import shutil
import sys
from pathlib import Path

import clickhouse
from support import BUILD, ROOT, run, waymark

RELEASES = ROOT / "tests" / "releases"
NEUTRAL = Path("/srv")
TABLES = "recordings", "samples", "spans", "origins", "stacks", "frames"
ACTS = "--syscalls --faults --mappings --kmem --tasks"
RECORDINGS = {
    "waits.data": "-- ./workload",
    "events.data": "--source perf -z -- ./workload",
    "probes.data": "--probe answer,label=str(arg1),id=arg2 -z -- ./workload an argument",
    "python.data": "--heap=8K -z -- /usr/bin/python3 -S script.py",
    "heap.data": "--heap=exact --no-waits -z -- ./workload",
    "acts.data": f"{ACTS} --no-waits -z19 -- ./workload",
}
PUSHED = {"waits.data": "service=workload", "acts.data": "service=acts"}
INFO, SPANS, FOLDED = "info --format json", "spans --format json", "export --format folded"
OF_WAITS = [INFO, SPANS, FOLDED, f"{FOLDED} --measure off-cpu", "locks --format json"]
BY_LINE = "report --sort sym,srcline --dso [python] --format json"
QUESTIONS = {
    "waits.data": [*OF_WAITS, f"{SPANS} --by label", "report --sort comm,srcline --dso workload --format json"],
    "events.data": OF_WAITS,
    "probes.data": [INFO, f"{SPANS} --by label"],
    "python.data": [INFO, BY_LINE, "report --sort comm --measure allocated --format json"],
    "heap.data": [INFO, f"{FOLDED} --measure allocated", f"{FOLDED} --measure leaked"],
    "acts.data": [INFO, "report --sort activity,file --format json"],
    "pipe.data": [INFO, "report --sort comm,tid --format json"],
    "fleet.data": [INFO, FOLDED, "report --sort comm,dso --format json"],
}


def answer(question, recording):
    done = waymark(*question.split(), recording)
    assert done.stderr == "", f"{question} {recording}: {done.stderr}"
    return json.loads(done.stdout) if "json" in question else sorted(done.stdout.splitlines())


def record(release):
    """In private namespaces, so that no recording has the host's name, its other processes or the checkout's path."""
    run("hostname", "example")
    run("mount", "-t", "tmpfs", "none", NEUTRAL)
    os.chdir(NEUTRAL)
    for folder in "src", "include":
        shutil.copytree(ROOT / folder, folder)
    for source in "workload.c", "script.py":
        shutil.copy(release / source, ".")
    for program in "waymark", "libwaymark-heap.so":
        run("strip", "--strip-debug", BUILD / program, "-o", program)
    library = sorted(Path("src/signpost").glob("*.c"))
    run("cc", "-O2", "-g", "-D_GNU_SOURCE=", "-Iinclude", "-Isrc", "workload.c", *library, "-pthread", "-o", "workload")
    for name, flags in RECORDINGS.items():
        run("./waymark", "record", "-e", "cpu-clock", "-m", "16M", "-o", name, *flags.split())
    run("sh", "-c", "./waymark record -e cpu-clock -o - -- ./workload > pipe.data")


def store_in_fleet(release):
    with clickhouse.servers(Path.cwd(), 1) as (server,):
        fleet = "./waymark", "fleet", "--url", server.url
        run(*fleet, "init")
        for name, label in PUSHED.items():
            run(*fleet, "push", "--label", label, name)
        run(*fleet, "query", "--label", PUSHED["waits.data"])
        rows = {table: server.sql(f"SELECT * FROM waymark.{table} FORMAT Values") for table in TABLES}
        inserts = "".join(f"INSERT INTO waymark.{table} VALUES {rows[table]};\n" for table in TABLES)
        (release / "fleet.sql").write_text(run(*fleet, "init", "--print").stdout + inserts)


def freeze(release):
    os.environ |= {"DEBUGINFOD_URLS": "", "HOME": str(NEUTRAL)}
    record(release)
    Path("workload").unlink()
    store_in_fleet(release)
    shutil.copytree(ROOT / "include", release / "include", dirs_exist_ok=True)
    for name in QUESTIONS:
        shutil.copyfile(name, release / name)
    lines = [json.dumps([name, question, answer(question, name)]) for name in QUESTIONS for question in QUESTIONS[name]]
    (release / "answers.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    if sys.argv[1] == "--unshared":
        freeze(Path(sys.argv[2]).resolve())
    else:
        private = "--uts", "--pid", "--fork", "--mount-proc"
        os.execvp("unshare", ["unshare", *private, sys.executable, __file__, "--unshared", sys.argv[1]])
