"""Recording a program whose true stacks are known, and comparing with those."""

import os
import re
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from perf_maps import remove_perf_maps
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


def while_it_works(pid, milliseconds):
    """Arguments that record a process until it has had so much more CPU time, however long that takes."""
    ticks = milliseconds * os.sysconf("SC_CLK_TCK") // 1000
    look = f"read -r line </proc/{pid}/stat; set -- ${{line##*)}}; used=$((${{12}} + ${{13}}))"
    script = f"{look}; end=$((used + {ticks})); while [ $1 != Z ] && [ $used -lt $end ]; do sleep 0.03; {look}; done"
    return "-p", pid, "--", "sh", "-ec", script


@contextmanager
def meetings():
    """Input for a recorded program that must not run ahead of its recorder.

    The program names itself meeting1, and reads a line. That comes once the name is in perf.data, and so once the
    recorder has dealt with all that went before. Then comes meeting2, and so on.
    """
    file = Path("perf.data")
    file.unlink(missing_ok=True)
    reading, writing = os.pipe()
    is_over = threading.Event()

    def attend():
        number, size_seen = 1, 0
        while not is_over.wait(0.01):
            if file.exists() and (size := file.stat().st_size) != size_seen:
                size_seen = size
                if f"meeting{number}" in waymark("script", "-G", "--show-task-events", status=None).stdout:
                    os.write(writing, b"\n")
                    number += 1

    attendant = threading.Thread(target=attend)
    attendant.start()
    try:
        yield reading
    finally:
        is_over.set()
        attendant.join()
        os.close(reading)
        os.close(writing)


def record_in_step(*argv, recorder=waymark, **options):
    """Records a program that has meetings."""
    with meetings() as lines:
        return recorder("record", *argv, stdin=lines, **options)


def stacks_of(*command, flags=(), has_meetings=False):
    """Those of a command, without inlined frames. A recorder that was kept from its rings says so, and goes again."""
    record = record_in_step if has_meetings else partial(waymark, "record")
    for tries_left in 2, 1, 0:
        summary = record("-F", 2000, *flags, "--", *command).stderr
        if "too fast to copy" not in summary or not tries_left:
            break
        remove_perf_maps()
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
