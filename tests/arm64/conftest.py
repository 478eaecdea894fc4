import pytest
from guest import CROSS_BUILD, Guest, write_initramfs
from support import ROOT, build

# Return addresses are signed, so the unwinder must strip them.
FLAGS = "-mbranch-protection=standard", f"-I{ROOT}/include", CROSS_BUILD / "libwaymark-signpost.a"
LIBRARY = f"-L{CROSS_BUILD}", "-lwaymark", "-Wl,--allow-shlib-undefined"
PROGRAMS = {
    **{name: [f"{name}.c"] for name in ("events", "heap", "probed_heap", "shares", "stacks", "waits")},
    **{name: [f"{name}.c", *LIBRARY] for name in ("capture_api", "counts")},
    "switches": ["waiting/switches.c", "-D_GNU_SOURCE"],
    "vectors": ["unusual/vectors.c", "-march=armv8.2-a+sve"],
    "stacks_fp": ["stacks.c", "-fno-omit-frame-pointer"],
}


def boot(directory):
    files = {"bin/waymark": CROSS_BUILD / "waymark", "lib/libwaymark.so.1": CROSS_BUILD / "libwaymark.so"}
    files["bin/libwaymark-heap.so"] = CROSS_BUILD / "libwaymark-heap.so"
    files |= {f"tests/{test.name}": test for test in (CROSS_BUILD / "tests").glob("test_*")}
    for name, inputs in PROGRAMS.items():
        files[f"tests/{name}"] = build(*inputs, *FLAGS, compiler="aarch64-linux-gnu-gcc", output=directory / name)
    write_initramfs(directory / "initramfs", files)
    return Guest(directory / "initramfs")


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    machine = boot(tmp_path_factory.mktemp("guest"))
    try:
        machine.read_answer()
        yield machine
    finally:
        machine.close()


@pytest.fixture
def guest(booted):
    """With an empty /tmp, and the settings that most distributions have."""
    booted.run("rm -rf /tmp/*")
    booted.set("perf_event_paranoid", 2)
    booted.set("perf_user_access", 0)
    return booted
