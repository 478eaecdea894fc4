"""What each release has left in tests/releases, for all later ones to be tested against.

To add a release, write its programs in a new directory there, and run as root, with ClickHouse installed:

    python3 tests/helpers/releases.py tests/releases/N

Until it is released, --fleet before the directory writes only its fleet.sql anew, from the recordings that it has.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import clickhouse
from support import BUILD, ROOT, run, waymark

RELEASES = ROOT / "tests" / "releases"
NEUTRAL = Path("/srv")
TABLES = "recordings", "samples", "spans", "stacks", "frames"
ACTS = "--syscalls --faults --mappings --kmem --tasks"
RECORDINGS = {
    "waits.data": "",
    "heap.data": "--heap=exact --no-waits -z",
    "acts.data": f"{ACTS} --no-waits -z19",
}
PUSHED = {"waits.data": "service=workload", "acts.data": "service=acts"}
INFO, SPANS, FOLDED = "info --format json", "spans --format json", "export --format folded"
QUESTIONS = {
    "waits.data": [
        INFO,
        SPANS,
        FOLDED,
        f"{FOLDED} --measure off-cpu",
        "report --sort comm,srcline --dso workload --format json",
    ],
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
    """In private namespaces, so that no recording has this machine's name or the checkout's path."""
    run("hostname", "example")
    run("mount", "-t", "tmpfs", "none", NEUTRAL)
    os.chdir(NEUTRAL)
    for folder in "src", "include":
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(release / "workload.c", ".")
    for program in "waymark", "libwaymark-heap.so":
        run("strip", "--strip-debug", BUILD / program, "-o", program)
    library = sorted(Path("src/signpost").glob("*.c"))
    run("cc", "-O2", "-g", "-D_GNU_SOURCE=", "-Iinclude", "-Isrc", "workload.c", *library, "-pthread", "-o", "workload")
    for name, flags in RECORDINGS.items():
        run("./waymark", "record", "-e", "cpu-clock", "-m", "16M", *flags.split(), "-o", name, "--", "./workload")
    run("sh", "-c", "./waymark record -e cpu-clock -o - -- ./workload > pipe.data")


def store_in_fleet(release, recordings, program):
    with clickhouse.servers(Path.cwd(), 1) as (server,):
        fleet = program, "fleet", "--url", server.url
        run(*fleet, "init")
        for name, label in PUSHED.items():
            run(*fleet, "push", "--label", label, recordings / name)
        run(*fleet, "query", "--label", PUSHED["waits.data"])
        rows = {table: server.sql(f"SELECT * FROM waymark.{table} FORMAT Values") for table in TABLES}
        inserts = "".join(f"INSERT INTO waymark.{table} VALUES {rows[table]};\n" for table in TABLES)
        (release / "fleet.sql").write_text(run(*fleet, "init", "--print").stdout + inserts)


def refreeze_fleet(release):
    os.environ["DEBUGINFOD_URLS"] = ""
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        store_in_fleet(release, release, BUILD / "waymark")


def freeze(release):
    os.environ |= {"DEBUGINFOD_URLS": "", "HOME": str(NEUTRAL)}
    record(release)
    Path("workload").unlink()
    store_in_fleet(release, NEUTRAL, "./waymark")
    shutil.copytree(ROOT / "include", release / "include", dirs_exist_ok=True)
    for name in QUESTIONS:
        shutil.copyfile(name, release / name)
    lines = [json.dumps([name, question, answer(question, name)]) for name in QUESTIONS for question in QUESTIONS[name]]
    (release / "answers.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    if sys.argv[1] == "--fleet":
        refreeze_fleet(Path(sys.argv[2]).resolve())
    elif sys.argv[1] == "--unshared":
        freeze(Path(sys.argv[2]).resolve())
    else:
        os.execvp("unshare", ["unshare", "--uts", "--mount", sys.executable, __file__, "--unshared", sys.argv[1]])
