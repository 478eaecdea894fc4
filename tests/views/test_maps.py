"""Mappings, and what processes share."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from naming import build_id
from support import ask, build, waymark

PAGE = 4096


def named(items, name):
    return [item for item in items if item["path"].endswith(f"/{name}")]


def test_mappings_carry_the_files_identity():
    program = build("identity.c", "-DNAME=alpha", "-Wl,--build-id")
    waymark("record", "--", program, input="")
    (process,) = ask("maps")["processes"]
    (mapping,) = named(process["mappings"], "identity")
    assert (process["comm"], process["exited"], mapping["mode"]) == ("identity", True, "r-xp")
    assert (mapping["inode"], mapping["build_id"]) == (program.stat().st_ino, build_id(program))
    assert mapping["start"][2:] in waymark("maps").stdout
    table = csv.DictReader(waymark("maps", "--dso", "identity", "--format", "csv").stdout.splitlines())
    assert [(row["start"], row["path"]) for row in table] == [(mapping["start"], str(program))]


def test_mappings_at_a_moment():
    for name in ("alpha", "beta"):
        build("identity.c", f"-DNAME={name}", output=name)
    waymark("record", "--no-waits", "--", "sh", "-c", "./alpha; exec ./beta", input="")

    def programs(*argv):
        return [process["comm"] for process in ask("maps", *argv)["processes"] if process["comm"] != "sh"]

    assert sorted(programs()) == ["alpha", "beta"]
    assert "beta" not in programs("--time", "5ms")
    in_beta = waymark("script", "-F", "time", "--comm", "beta").stdout.split()
    assert programs("--time", in_beta[len(in_beta) // 2].rstrip(":")) == ["beta"]
    assert programs("--comm", "alpha") == ["alpha"]
    assert "Without --time" in waymark("maps", "--time", "1h").stdout


def test_a_file_is_shared_under_two_paths_but_not_with_its_copy():
    build("identity.c", "-DNAME=alpha", output="one")
    os.link("one", "link")
    shutil.copy("one", "copy")
    waymark("record", "--", "sh", "-c", "./one; ./link; ./copy", input="")
    files = ask("maps", "--shared")["files"]
    assert [process["comm"] for process in named(files, "one")[0]["processes"]] == ["one", "link"]
    assert not named(files, "link") + named(files, "copy")
    assert max(len(file["processes"]) for file in files) == 4


@pytest.mark.parametrize(("period", "warns"), [(1, False), (5, True)])
def test_it_says_when_faults_were_left_out(period, warns):
    waymark("record", "-d", "-c", period, "--", "sh", "-c", "/bin/true; /bin/true")
    assert ("-c 1" in waymark("maps", "--shared").stdout) == warns


@pytest.mark.skipif(os.sysconf("SC_PAGESIZE") != PAGE, reason="needs 4 KiB pages")
def test_pages_are_shared_whatever_their_addresses():
    build("sharing.c")
    for name in ("table", "other"):
        Path(name).write_bytes(bytes(256 * PAGE))
    os.link("table", "link")
    script = "./sharing table 0 64 128; ./sharing link 64 128 192; ./sharing table 128; ./sharing other 0 64"
    waymark("record", "-d", "-e", "page-faults", "-c", 1, "--call-graph", "none", "--", "sh", "-c", script)
    pages = named(ask("maps", "--shared")["pages"], "table")
    assert [(page["offset"] // PAGE, len(page["processes"])) for page in pages] == [(128, 3), (64, 2)]
    assert len({process["address"] for process in pages[0]["processes"]}) == 3
    assert f"{128 * PAGE:x}" in waymark("maps", "--shared", "--dso", "table").stdout
    table = csv.DictReader(waymark("maps", "--shared", "--format", "csv").stdout.splitlines())
    assert [row["offset"] for row in named(table, "link") if row["kind"] == "page"] == [str(128 * PAGE), str(64 * PAGE)]
