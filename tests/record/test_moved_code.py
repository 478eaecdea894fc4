"""Code that is not where its file says has its names and its callers."""

import platform
import subprocess
import zipfile
from pathlib import Path

import pytest
from known_stacks import MAIN, expect, expect_whole, stacks_of, user_stacks, while_it_works
from support import build, need, waymark

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
MEMBER = 3 * 4096


@pytest.fixture
def program():
    return build("unusual/mapped.c")


@pytest.fixture
def library():
    return build("unusual/mapped.c", "-DLIBRARY", "-fPIC", "-shared", "-Wl,-e,outer", output="libmapped.so")


def test_an_anonymous_copy_of_a_library(program, library):
    expect(stacks_of(program, "copied", library), MAIN + ";copied;outer;leaf$", share=0.8)


def test_a_copy_that_was_made_before_the_recording(program, library):
    with subprocess.Popen([program, "copied", library, "forever"], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.read()
            waymark("record", *while_it_works(target.pid, 300))
        finally:
            target.kill()
    expect(user_stacks("--no-inline"), MAIN + ";copied;outer;leaf$", among="^_start|truncated|unknown", share=0.9)


def test_node_with_huge_pages():
    need("node")
    stacks = stacks_of("node", "--use-largepages=silent", "-e", "for (let i = 0; i < 2e5; i++) JSON.parse('[1]')")
    expect(stacks, "node::Start", among="^(?!.*(_dl_|dl_main))", share=0.5)
    expect_whole(stacks, 0.9)


@pytest.mark.parametrize("place", ["memfd", "file", "unloaded"])
def test_generated_code(program, library, place):
    expect(stacks_of(program, place, library, has_meetings=True), MAIN + ".*;run_generated;generated$", share=0.8)


def test_a_library_in_a_zip_file(program, library):
    entry = zipfile.ZipInfo(library.name)
    padding = MEMBER - zipfile.sizeFileHeader - len(entry.filename) - 4
    entry.extra = b"\x35\xd9" + padding.to_bytes(2, "little") + bytes(padding)
    with zipfile.ZipFile("app.zip", "w") as archive:
        archive.writestr(entry, library.read_bytes())
    library.unlink()
    expect(stacks_of(program, "member", "app.zip"), MAIN + ";member;outer;leaf$", share=0.8)
    Path("app.zip").unlink()
    expect(user_stacks(), ";outer;leaf$", share=0.8)
