"""A terminal to run waymark in, and to look at."""

import re
import shlex

import pytest
from support import WAYMARK, run, wait_until

FIRST_ROW = r"(?:Function|Caller|Callee)\n.*% +"


class Terminal:
    def tmux(self, *argv, **options):
        return run("tmux", "-S", "tmux.socket", "-f", "/dev/null", "-u", *argv, **options).stdout

    def start(self, *argv, redirect=""):
        command = shlex.join(str(word) for word in (WAYMARK, *argv))
        script = f'trap : INT; modes=$(stty -g); {command} {redirect}; echo "status $?"; '
        script += '[ "$modes" = "$(stty -g)" ] && echo restored; read line'
        self.tmux("new-session", "-d", "-x", 80, "-y", 12, "sh", "-c", script)

    def top(self, *argv, **options):
        self.start("top", "-e", "cpu-clock", "-d", "100ms", *argv, **options)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, pattern):
        try:
            wait_until(lambda: re.search(pattern, self.text()))
        except AssertionError:
            pytest.fail(f"no {pattern} in:\n{self.text()}")

    def press(self, key, then):
        self.tmux("send-keys", key)
        self.expect(then)

    def close(self):
        self.tmux("kill-server", status=None)
