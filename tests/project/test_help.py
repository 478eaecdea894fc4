"""Help, and what happens on wrong usage."""

import re

import pytest
from support import waymark


def commands():
    return re.findall(r"^  (\w+)  ", waymark("--help").stdout.split("Commands:")[1], re.M)


def test_every_command_has_help_with_examples():
    assert {"record", "report", "doctor"} <= set(commands())
    for command in commands():
        text = waymark(command, "--help").stdout
        assert text == waymark("help", command).stdout == waymark(command, "-h").stdout
        assert text.startswith(f"Usage: waymark {command}")
        assert f"waymark {command}" in text.split("Examples:")[1]


def test_examples_use_only_options_that_exist():
    helps = {command: waymark(command, "--help").stdout for command in commands()}
    for text in helps.values():
        for command, words in re.findall(r"waymark (\w+)(.*?)(?: -- |[|#&;]|$)", text.split("Examples:")[1], re.M):
            for option in re.findall(r" (--?[a-zA-Z][\w-]*)", words):
                assert "unknown option" not in waymark(command, option, "--help", "--help", status=None).stderr


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "Usage: waymark"),
        (["reprot"], "did you mean 'report'?"),
        (["xyzzy"], "unknown command 'xyzzy'\n"),
        (["report", "--srot", "dso"], "did you mean --sort?"),
        (["report", "-limit", "5"], "did you mean --limit?"),
        (["report", "--sort", "symbl"], "did you mean 'symbol'?"),
        (["report", "--format=jsno"], "did you mean 'json'?"),
        (["report", "--sort"], "--sort needs a value"),
        (["report", "--children=yes"], "takes no value"),
        (["report", "a.data", "b.data"], "'b.data' is a second"),
        (["export"], "say which format"),
    ],
)
def test_wrong_usage(argv, message):
    done = waymark(*argv, status=2)
    assert (done.stdout, message in done.stderr) == ("", True), done.stderr


def test_the_first_step_is_suggested():
    assert "waymark record -- COMMAND" in waymark("report", status=1).stderr


def test_version():
    assert re.fullmatch(r"waymark \d+\.\d+\.\d+\n", waymark("--version").stdout)
