"""Recording a program whose true stacks are known, and comparing with those."""

import re

from support import stack_weights, waymark

MAIN = r"^_start;[^;]+;[^;]+;main"


def user_stacks(*flags):
    """The weight of each recorded user stack, without the thread's name."""
    stacks = {}
    for stack, weight in stack_weights(*flags).items():
        frames = ";".join(frame for frame in stack.split(";")[1:] if not frame.endswith("_[k]"))
        if frames:
            stacks[frames] = stacks.get(frames, 0) + weight
    return stacks


def stacks_of(*command, flags=()):
    """Those of a command, without inlined frames."""
    summary = waymark("record", "-F", 2000, *flags, "--", *command).stderr
    stacks = user_stacks("--no-inline")
    assert stacks, summary
    return stacks


def expect(stacks, pattern, among="", share=1.0):
    """Of the stacks that match among, at least that share by weight matches pattern."""
    chosen = {stack: weight for stack, weight in stacks.items() if re.search(among, stack)}
    others = {stack: weight for stack, weight in chosen.items() if not re.search(pattern, stack)}
    assert chosen, f"no stack matches {among}"
    assert sum(others.values()) <= (1 - share) * sum(chosen.values()), max(others, key=others.get)


def expect_whole(stacks, share):
    expect(stacks, r"^(?!\[truncated\])", share=share)
