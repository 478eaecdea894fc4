"""What the tests of Python, Java and Node.js share."""

import os
import re
import subprocess
from contextlib import contextmanager

from known_stacks import while_it_works
from support import NOBODY, PROGRAMS, as_ordinary_user, stack_weights, waymark

SCENES = PROGRAMS / "runtimes"


def programs(variable, usual):
    """The usual program, and those that a variable such as PYTHONS lists."""
    return [usual, *os.environ.get(variable, "").split()]


def share(stacks, pattern, among=""):
    """Of the weight of the stacks that match among, how much matches pattern."""
    chosen = {stack: weight for stack, weight in stacks.items() if re.search(among, stack)}
    assert chosen, f"no stack matches {among}"
    return sum(weight for stack, weight in chosen.items() if re.search(pattern, stack)) / sum(chosen.values())


def matching(stacks, pattern):
    return [stack for stack in stacks if re.search(pattern, stack)]


@contextmanager
def running(*command, ordinary=False):
    """A program that has said that it is ready."""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if ordinary and os.geteuid() == 0 else {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **user) as target:
        try:
            assert target.stdout.readline() == b"ready\n"
            yield target
            assert target.poll() is None
        finally:
            target.kill()


def attach(*command, ordinary=False):
    """The stacks of a program that was running already."""
    with running(*command, ordinary=ordinary) as target:
        (as_ordinary_user if ordinary else waymark)("record", *while_it_works(target.pid, 500))
    return stack_weights()
