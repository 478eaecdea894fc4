#!/usr/bin/env python3
"""Signposts from Python, through ctypes.

    waymark record -- python3 signposts.py
    waymark spans

If libwaymark-signpost is not installed, name its directory in LD_LIBRARY_PATH.
"""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Span(ctypes.Structure):
    """wm_span: two words that only the library looks into."""

    _fields_ = [("id", ctypes.c_uint64), ("site", ctypes.c_uint64)]


# PyDLL keeps the interpreter's lock, which these calls are too short to be worth giving up.
library = ctypes.PyDLL("libwaymark-signpost.so.1")
library.wm_mark.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64]
library.wm_counter.argtypes = [ctypes.c_char_p, ctypes.c_int64]
library.wm_span_begin.argtypes = [ctypes.c_char_p, ctypes.c_uint64]
library.wm_span_begin.restype = Span
library.wm_span_end.argtypes = [Span]


def mark(name: str, arg1: int = 0, arg2: int = 0) -> None:
    library.wm_mark(name.encode(), arg1, arg2)


def counter(name: str, value: int) -> None:
    library.wm_counter(name.encode(), value)


@contextmanager
def span(name: str, arg: int = 0) -> Iterator[None]:
    begun = library.wm_span_begin(name.encode(), arg)
    try:
        yield
    finally:
        library.wm_span_end(begun)


def main() -> None:
    jobs = 50
    for job in range(jobs):
        counter("jobs left", jobs - job)
        with span("job", job):
            if job == 17:
                mark("cache miss", job)
                time.sleep(0.02)
            sum(range(20_000))


if __name__ == "__main__":
    main()
