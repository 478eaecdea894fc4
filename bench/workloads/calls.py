"""fetch calls only decode, and store only encode. For each line of input it takes a turn, and prints the time."""

import sys
import time


def decode(x: int) -> int:
    return x * x + x * 3 + 1


def encode(x: int) -> int:
    return x * x + x * 5 + 2


def fetch(x: int) -> int:
    return decode(x) + decode(x)


def store(x: int) -> int:
    return encode(x) + encode(x)


def serve(depth: int) -> None:
    if depth:
        return serve(depth - 1)
    for i in range(100_000):
        fetch(i)
        store(i)


for _ in sys.stdin:
    start = time.perf_counter()
    serve(20)
    print(time.perf_counter() - start, flush=True)
