"""Finding debug information outside the binary, and refusing what belongs to another build."""

import ctypes.util
import lzma
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from naming import SOURCES, Chain, build_id, chains, describe, probes
from support import build, need, run, tool


def by_id(program, pattern):
    text = build_id(program.path)
    return Path(pattern.format(id=f"{text[:2]}/{text[2:]}", directory=program.path.parent))


@pytest.mark.parametrize("place", ["prog.debug", ".debug/prog.debug", "root/usr/lib/debug{directory}/prog.debug"])
@pytest.mark.parametrize(("style", "reason"), [("sha1", "build id"), ("none", "checksum")])
def test_debuglink(place, style, reason):
    program = Chain(f"-Wl,--build-id={style}")
    debug = place.format(directory=program.path.parent)
    program.split_off(debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", program.path)
    program.assert_whole("--symfs", "root")

    Chain(f"-Wl,--build-id={style}", "-Douter=wrong", output="other").split_off(debug)
    frames, warnings = program.ask("--symfs", "root")
    assert program.is_nameless(frames)
    assert f"prog.debug is not used for {program.path}: its {reason} differs" in warnings


@pytest.mark.parametrize(
    "place",
    [
        "root/usr/lib/debug/.build-id/{id}.debug",
        "root/.build-id/{id}.debug",
        "root{directory}/prog",
        "build-id-cache/.build-id/{id}/debug",
    ],
)
def test_by_build_id(place):
    # Longer than the 20 bytes that a recording holds.
    program = Chain(f"-Wl,--build-id=0x{'5a' * 32}")
    program.split_off(by_id(program, place))
    program.assert_whole("--symfs", "root")


def test_a_fifo_in_place_of_a_debug_file_is_not_opened():
    program = Chain()
    program.split_off("prog.debug")
    run("objcopy", "--add-gnu-debuglink=prog.debug", program.path)
    os.remove("prog.debug")
    os.mkfifo("prog.debug")
    assert program.is_nameless(program.ask(timeout=20)[0])


def test_a_lost_binary_is_found_in_the_cache():
    program = Chain()
    wanted = ("--build-id", build_id(program.path))
    copy = by_id(program, "build-id-cache/.build-id/{id}/elf")
    copy.parent.mkdir(parents=True)
    program.path.rename(copy)
    program.assert_whole(*wanted)
    Chain("-Douter=wrong", output=copy)
    assert "its build id differs" in run_failing(program, *wanted)


def run_failing(program, *flags):
    return run(tool("describe"), *flags, program.path, status=1, input="").stderr


def test_a_debug_file_stands_in_for_the_binary_only_if_it_keeps_the_segments():
    need("eu-strip")
    program = Chain()
    flags = ("--build-id", build_id(program.path), "--symfs", "root")
    debug = by_id(program, "root/.build-id/{id}.debug")
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program.path, debug)
    assert "No such file" in run_failing(program, *flags)
    run("eu-strip", "-f", debug, program.path)
    program.path.unlink()
    program.assert_whole(*flags)


def test_mini_debug_info():
    program = Chain("-rdynamic")
    offsets = [program.offset, *probes(program.path, "hidden")]
    program.split_off("mini")
    run("objcopy", "--strip-all", "--keep-symbol=hidden", "mini")
    Path("mini.xz").write_bytes(lzma.compress(Path("mini").read_bytes()))
    run("objcopy", "--add-section=.gnu_debugdata=mini.xz", program.path)
    assert chains(program.path, offsets) == {"outer", "hidden"}


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(flags):
    need("dwz")
    first, second = (build("names/scopes.cc", output=name) for name in ("first", "second"))
    offsets = probes(first, "ring")
    before = chains(first, offsets)
    run("dwz", *flags, "-m", "shared.debug", "-M", "shared.debug", first, second)
    assert chains(first, offsets) == before

    build("names/scopes.cc", "-Dring=fake", output="shared.debug")
    places, warnings = describe(first, offsets)
    assert all(len(place) == 1 and place[0].line for place in places)
    assert "shared.debug is not used" in warnings


def test_a_scope_whose_name_is_in_a_missing_dwz_file_is_not_called_nameless():
    need("dwz")
    # Names of up to three letters stay in the binary, and longer ones move out.
    Path("both.cc").write_text(
        f'#include "{SOURCES}/probe.h"\n'
        "namespace { struct Cart { INLINED void add() { PROBE(add); } }; }\n"
        "int main() { Cart().add(); }\n"
    )
    run("g++", "-O2", "-g", "both.cc", "-o", "first")
    shutil.copy("first", "second")
    run("dwz", "-m", "shared.debug", "-M", "shared.debug", "first", "second")
    assert chains("first", probes("first", "add")) == {"main;(anonymous namespace)::Cart::add"}
    Path("shared.debug").unlink()
    assert chains("first", probes("first", "add")) == {"main"}


@pytest.mark.parametrize(("compiler", "version", "packer"), [("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp")])
def test_dwp(compiler, version, packer):
    need(packer)
    Path("first.c").write_text("int first(int n) { return n + 1; }")
    flags = ("-gsplit-dwarf", f"-gdwarf-{version}")
    run(compiler, "-c", "-O2", "-g", *flags, "first.c")
    program = Chain(*flags, "first.o", compiler=compiler)
    parts = sorted(Path().glob("*.dwo"), key=lambda part: part.name != "first.dwo")
    run(packer, "-o", "prog.dwp", *parts)
    for part in parts:
        part.unlink()
    program.assert_whole()


def test_a_stale_or_missing_dwo_leaves_the_function_and_line():
    program = Chain("-gsplit-dwarf")
    [part] = Path().glob("*.dwo")
    Chain("-gsplit-dwarf", "-Dmiddle=wrong", output="other")
    shutil.move(next(Path().glob("other*.dwo")), part)
    frames, warnings = program.ask()
    assert frames == [Chain.WHOLE[-1]._replace(function="outer")]
    assert f"{part.name} is not used for {program.path}: it is from another build" in warnings
    part.unlink()
    os.mkfifo(part)
    assert f"inlined functions may be missing without {part.name}" in program.ask(timeout=20)[1].replace(
        f"{part.parent.resolve()}/", ""
    )


@pytest.fixture
def server(monkeypatch, scratch):
    """A debuginfod on loopback. It serves its dictionary of files, and never answers for a file that is None."""
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("needs libdebuginfod")
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            kind = self.path.split("/")[-1]
            httpd.asked.append(kind)
            body = httpd.files.get(kind, b"")
            if body is None:
                finished.wait()
                return
            self.send_response(200 if body else 404)
            if not httpd.pause:
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            step = len(body) // 32 + 1
            for at in range(0, len(body), step):
                self.wfile.write(body[at : at + step])
                finished.wait(httpd.pause / 32)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files, httpd.asked, httpd.pause = {}, [], 0
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(scratch / "downloads"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=httpd.serve_forever, args=(0.02,)).start()
        yield httpd
        finished.set()
        httpd.shutdown()


def test_debuginfod(server):
    program = Chain()
    wanted = ("--build-id", build_id(program.path))
    program.split_off("served")
    server.files = {"debuginfo": Path("served").read_bytes(), "executable": program.path.read_bytes()}
    program.assert_whole()
    program.path.unlink()
    program.assert_whole(*wanted)


def test_debuginfod_is_not_asked_for_what_is_here(server):
    Chain().assert_whole()
    assert server.asked == []


def test_a_wrong_file_from_debuginfod_is_not_used(server):
    program = Chain()
    run("strip", program.path)
    server.files = {"debuginfo": Chain("-Douter=wrong", output="other").path.read_bytes()}
    frames, warnings = program.ask()
    assert program.is_nameless(frames)
    assert "its build id differs" in warnings


def test_a_slow_download_of_unknown_length_goes_on(server, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "2")
    program = Chain()
    program.split_off("served")
    # With a time limit, the library also gives up on less than 100 KiB a second.
    server.files, server.pause = {"debuginfo": Path("served").read_bytes() + bytes(8_000_000)}, 3.2
    program.assert_whole()


def test_a_stalled_debuginfod_is_given_up(server, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    program = Chain()
    server.files = {"debuginfo": None, "executable": None}
    assert "timed out" in run_failing(program, "--build-id", build_id(program.path))
    assert set(server.asked) == {"executable"}
