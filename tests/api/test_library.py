"""libwaymark, as installed."""

import errno
import re
from collections import Counter
from pathlib import Path

import pytest
from installed import STRICT
from support import PROGRAMS, ROOT, WAYMARK, ask, run, waymark

ALL_RECORDS, NO_INLINE, LINES = 1, 2, 4
RECORD_COMM, RECORD_MMAP2 = 3, 10
REQUESTS = ROOT / "tests" / "install" / "requests.c"


@pytest.fixture(scope="module")
def reader(installed):
    return installed.build(PROGRAMS / "read_api.c", "-std=c99")


@pytest.fixture(scope="module")
def requests(installed):
    return installed.build(REQUESTS, "-D_GNU_SOURCE")


@pytest.fixture(scope="module")
def recording(installed, requests):
    path = installed.prefix.parent / "requests.data"
    run(WAYMARK, "record", "-F", 5000, "-o", path, "--", requests)
    return path


def summed(folded):
    weights = Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        weights[stack] += int(weight)
    return weights


def exports(library):
    lines = run("nm", "-D", "--defined-only", library).stdout.splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def test_exported_symbols_are_those_of_the_committed_list(installed):
    found = set()
    for link in installed.libraries.glob("libwaymark*.so"):
        if link.is_symlink():
            (soname,) = re.findall(r"soname: \[(.*)\]", run("readelf", "-d", link).stdout)
            found |= {f"{soname} {name}" for name in exports(link)}
    assert sorted(found) == (ROOT / "tests" / "exported-symbols.txt").read_text().splitlines()


def test_each_header_stands_alone_and_all_that_it_declares_is_exported(installed):
    exported = (ROOT / "tests" / "exported-symbols.txt").read_text()
    for header in (installed.prefix / "include" / "waymark").iterdir():
        Path("use.c").write_text(f"#include <waymark/{header.name}>\nextern int nonempty;\n")
        for language in (("cc", "-std=c99"), ("c++", "-xc++", "-std=c++11")):
            run(*language, *STRICT, f"-I{installed.prefix}/include", "-fsyntax-only", "use.c")
        for name in re.findall(r"^\w[\w ]*[ *](wm_\w+[a-z])\([^{]*?\);", header.read_text(), re.M):
            assert f" {name}@@" in exported


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ([0], []),
        ([NO_INLINE], ["--no-inline"]),
        ([0, "request", 10_000_000], ["--span", "request", "--slower-than", "10ms"]),
    ],
)
def test_stacks_are_those_of_export(reader, recording, arguments, options):
    expected, read = (
        {stack: weight for stack, weight in summed(done.stdout).items() if "not sampled" not in stack}
        for done in (waymark("export", "--format", "folded", recording, *options), run(reader, recording, *arguments))
    )
    assert any(";main;serve" in stack for stack in expected) and read == expected


def test_cxx_reads_lines(installed, recording):
    reader = installed.build(PROGRAMS / "read_api.c", "-xc++", compiler="c++")
    call = REQUESTS.read_text().splitlines().index("\t\tserve(id);") + 1
    assert f";main@{REQUESTS}:{call};serve@{REQUESTS}:" in run(reader, recording, LINES).stdout


def test_all_records(reader, recording):
    lines = Counter(run(reader, recording, ALL_RECORDS).stdout.splitlines())
    records = ask("info", recording)["records"]
    assert (lines[f"#{RECORD_COMM}"], lines[f"#{RECORD_MMAP2}"]) == (records["COMM"], records["MMAP2"])


def test_failures_and_warnings_of_reading(reader, recording):
    assert run(reader, "absent", 0, status=1).stderr.startswith(f"error {errno.ENOENT}: absent: ")
    assert run(reader, recording, 1 << 40, status=1).stderr.startswith(f"error {errno.ENOTSUP}: ")
    Path("cut").write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    done = run(reader, "cut", 0)
    assert ";serve" in done.stdout and "warning: cut: " in done.stderr
