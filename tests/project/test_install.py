"""What `make install` gives besides the libraries, and the ways in from CMake."""

import re
import shlex
from pathlib import Path

import pytest
from installed import SANITIZE
from support import PROGRAMS, ROOT, need, run, waymark


def commands():
    return re.findall(r"^  (\w+)  ", waymark("--help").stdout.split("Commands:")[1], re.M)


def options_of(command):
    return set(re.findall(r"^  (?:-., |    )(--[\w-]+)", waymark("help", command).stdout, re.M))


def bash_offers(installed, *words):
    script = f"""source {installed.prefix}/share/bash-completion/completions/waymark
        COMP_WORDS=(waymark {shlex.join(words)}) COMP_CWORD={len(words)}
        _waymark waymark {shlex.quote(words[-1].strip("="))}
        echo "${{COMPREPLY[@]}}" """
    return set(run("bash", "-c", script).stdout.split())


def test_man_pages_have_every_option_and_no_warning(installed):
    need("groff")
    pages = installed.prefix / "share" / "man" / "man1"
    assert {page.stem for page in pages.iterdir()} == {"waymark", *(f"waymark-{name}" for name in commands())}
    for page in pages.iterdir():
        done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
        command = page.stem.partition("-")[2]
        assert done.stderr == ""
        assert [word for word in (options_of(command) if command else commands()) if word not in done.stdout] == []


def test_bash_offers_what_help_lists(installed):
    assert bash_offers(installed, "") == {*commands(), "help", "version"}
    for command in commands():
        assert bash_offers(installed, command, "--") == options_of(command) | {"--help"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["report", "--format", ""], {"text", "json", "csv"}),
        (["report", "--format", "="], {"text", "json", "csv"}),
        (["report", "--format", "=", "j"], {"json"}),
        (["report", "-g", "bot"], {"bottom-up"}),
        (["record", "-F", "99", "--durat"], {"--duration"}),
        (["record", "-F", "99", "--", "sha256su"], {"sha256sum"}),
        (["record", "ls", "--durat"], set()),
    ],
)
def test_bash_follows_the_command_line(installed, words, expected):
    assert bash_offers(installed, *words) == expected


def test_zsh_completes(installed):
    need("zsh")
    Path(".zshrc").write_text(f"""fpath+=({installed.prefix}/share/zsh/site-functions)
        autoload compinit && compinit -u -D
        waymark() {{ print -r -- "$@" >>typed }}""")
    lines = ["rep\t--form\tj\t", *(f"{command} --hel\t" for command in commands())]
    keys = "".join(f"waymark {line}\n" for line in lines) + "exit\n"
    script = 'zmodload zsh/zpty; export ZDOTDIR=$PWD; zpty shell zsh -di; zpty -wn shell "$1"; zpty -r shell'
    run("zsh", "-fc", script, "zsh", keys, status=None)
    assert Path("typed").read_text().splitlines() == ["report --format=json", *(f"{c} --help" for c in commands())]


def build_project(text, *settings):
    Path("CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.16)\nproject(user C)\n{text}")
    run("cmake", "-S", ".", "-B", "build", *settings)
    run("cmake", "--build", "build")


def test_find_package(installed):
    build_project(
        f"""find_package(waymark 0.1 REQUIRED)
        add_executable(reader {PROGRAMS}/read_api.c)
        target_link_libraries(reader waymark::waymark)
        add_executable(marker {PROGRAMS}/signposts_api.c)
        target_link_libraries(marker waymark::signpost)""",
        f"-DCMAKE_PREFIX_PATH={installed.prefix}",
        f"-DCMAKE_C_FLAGS={' '.join(SANITIZE)}",
    )
    assert "absent" in run("build/reader", "absent", 0, status=1).stderr
    run("build/marker", status=4)


def test_fetch_content_brings_signposts_and_nothing_else():
    build_project(
        f"""include(FetchContent)
        FetchContent_Declare(waymark SOURCE_DIR {ROOT})
        FetchContent_MakeAvailable(waymark)
        add_executable(marker {PROGRAMS}/signposts_api.c)
        target_link_libraries(marker waymark::signpost)""",
        "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON",
    )
    waymark("record", "--", "build/marker", status=4)
    assert "counter" in waymark("spans").stdout
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("build/CMakeCache.txt").read_text()
    run("cmake", "--install", "build", "--prefix", "prefix")
    assert not Path("prefix").exists()
