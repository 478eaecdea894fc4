"""Python whose true stacks are known. Each argument names a scene, which runs for a quarter of a second of CPU."""

import asyncio
import ctypes
import itertools
import os
import socket
import sys
import threading
import time
import zlib


def repeat(function, seconds=0.25):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        function()


def spin(count=20000):
    value = 1
    for i in range(count):
        value = (value * 31 + i) % 1000003  # hot
    return value


def decode(x):
    return x * x + x * 3 + 1


def encode(x):
    return x * x + x * 5 + 2


def fetch(x):
    return decode(x) + decode(x)


def store(x):
    return encode(x) + encode(x)


def serve():
    for i in range(5000):
        fetch(i)
        store(i)


def calls():
    repeat(serve)


class Größe:
    def __init__(self):
        spin()

    def 測る(self):
        yield spin()


async def task():
    await asyncio.sleep(0)
    spin()


async def gather():
    await asyncio.gather(*(task() for _ in range(3)))


def pack(block=os.urandom(1 << 15)):  # noqa: B008
    zlib.compress(block)


def kinds():
    def each():
        list(Größe().測る())
        sorted([1, 2], key=lambda _: spin())
        asyncio.run(gather())
        pack()

    repeat(each)


def hog():
    repeat(spin)


def poll(stop):
    while not stop.is_set():
        time.sleep(0.002)


def stay_after(work, stop):
    """A thread's name can be read only while it lives."""
    work()
    stop.set()
    time.sleep(600)


def threads():
    stop = threading.Event()
    poller = "a poller with a long name"
    polling = threading.Thread(target=stay_after, args=[lambda: poll(stop), stop], name=poller, daemon=True)
    hogging = threading.Thread(target=stay_after, args=[hog, stop], name="hög", daemon=True)
    vars(hogging)  # it has a dictionary from here on
    polling.start()
    hogging.start()
    stop.wait()


def descend(depth):
    return descend(depth - 1) if depth else repeat(spin, 0.1)


def deep():
    sys.setrecursionlimit(5000)
    descend(200)
    descend(1500)


def in_left(function):
    function()


def in_right(function):
    function()


KEPT = []


def churn():
    """All but the last functions are freed before the next is made, which so often has the same address."""
    for turn in range(8):
        side, caller = [("left", in_left), ("right", in_right)][turn % 2]
        names = {"repeat": repeat, "spin": spin}
        exec(f"def made_{side}(): repeat(spin, 0.04)", names)
        if turn >= 6:
            KEPT.append(names[f"made_{side}"])
        caller(names.pop(f"made_{side}"))


def in_child():
    repeat(spin)


def forks():
    """The child lives as long as its parent."""
    parent, child = socket.socketpair()
    if not os.fork():
        parent.close()
        in_child()
        child.send(b".")
        child.recv(1)
        os._exit(0)
    child.close()
    parent.recv(1)
    KEPT.append(parent)


def damaged():
    """Its name claims to be longer than memory."""
    length = ctypes.c_ssize_t.from_address(id(NAME) + object.__basicsize__)
    length.value = 1 << 60
    repeat(spin, 0.1)
    length.value = 300


NAME = "x" * int("300")
damaged.__code__ = damaged.__code__.replace(**{"co_qualname" if sys.version_info >= (3, 11) else "co_name": NAME})


malloc = ctypes.CDLL(None).malloc


def hoard():
    return [malloc(1 << 20) for _ in range(30)]


def litter():
    for _ in range(10):
        malloc(1 << 20)


def allocates():
    kept = hoard()
    litter()
    return kept


def nap():
    sys.stdin.read()


def is_reading_input(thread):
    with open(f"/proc/self/task/{thread.native_id}/syscall") as call:
        return call.read().split()[1:2] == ["0x0"]


def attached():
    napper = threading.Thread(target=nap, name="napper", daemon=True)
    napper.start()
    while not is_reading_input(napper):
        time.sleep(0.001)
    print("ready", flush=True)
    repeat(serve, 60)


MEETINGS = itertools.count(1)


def meets():
    """Waits until the recorder has dealt with all that went before."""
    with open("/proc/self/comm", "w") as name:
        name.write(f"meeting{next(MEETINGS)}")
    sys.stdin.readline()


repeat(spin, 0.05)
for scene in sys.argv[1:]:
    globals()[scene]()
