"""Root reads nothing on a target's word that the target could not read itself."""

import os
import shutil
import time
from pathlib import Path

import pytest
from known_stacks import record_in_step
from support import PROGRAMS, build, need, need_root, need_to_run, rows, run, waymark

pytestmark = pytest.mark.both_sources

AS_NOBODY = "--user", "nobody"


@pytest.fixture(autouse=True)
def private(scratch):
    need_root()
    Path("private").mkdir(0o700)


def symbols(*flags):
    return {row["symbol"] for row in rows("symbol", *flags)}


@pytest.mark.parametrize(("user", "is_read"), [((), True), (AS_NOBODY, False)])
def test_a_perf_map_that_is_a_link(user, is_read):
    Path("private/map").write_text("10000000 1000 secret\n")
    os.utime("private/map", (time.time() + 600,) * 2)  # A map that is older than its process is another's.
    record_in_step(*user, "--", build("linked_map.c"), Path("private/map").resolve())
    assert ("secret" in symbols()) == is_read


def with_debug_link(place):
    need("objcopy")
    program = build("shares.c")
    run("objcopy", "--only-keep-debug", program, "shares.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=shares.debug", program)
    shutil.move("shares.debug", place)
    os.symlink(Path(place).resolve(), "shares.debug")
    return program


@pytest.mark.parametrize(("user", "is_read"), [((), True), (AS_NOBODY, False)])
def test_a_debug_link_that_is_a_link(user, is_read):
    waymark("record", *user, "--", with_debug_link("private/file"))
    assert ("inlined" in symbols()) == ("inlined" in symbols("--symfs", "private")) == is_read


def test_a_link_does_not_lead_out_of_a_container():
    need_to_run("chroot", "/", "true")
    need("objcopy")
    Path("jail").mkdir()
    program = build("shares.c", "-static", output="jail/shares")
    run("objcopy", "--only-keep-debug", program, "outside")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=outside", program)
    os.symlink(Path("outside").resolve(), "jail/outside")
    record_in_step("--", "chroot", "jail", "/shares", "meet")
    assert "inlined" not in symbols()
    # The same link, to a file that is inside.
    inside = Path("jail") / Path.cwd().relative_to("/")
    inside.mkdir(parents=True)
    shutil.move("outside", inside)
    record_in_step("--", "chroot", "jail", "/shares", "meet")
    assert "inlined" in symbols()


def test_source_is_read_as_the_target_unless_the_user_names_its_directory():
    source = Path(shutil.copy(PROGRAMS / "lines.c", "private")).resolve()
    source.write_text(source.read_text().replace("\n", " // secret\n").replace("\\ // secret", "\\"))
    waymark("record", *AS_NOBODY, "--", build(source))
    os.chown("perf.data", 0, 0)
    function = rows("symbol")[0]["symbol"]
    refused = waymark("annotate", function)
    assert "secret" not in refused.stdout and "--source-dir" in refused.stdout + refused.stderr
    assert "secret" in waymark("annotate", function, "--source-dir", "private").stdout
