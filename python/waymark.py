"""Signposts: spans, marks and counters that `waymark record` puts on the timeline of its samples.

    with waymark.span("request", request.id):
        ...

They do nothing while nothing records.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["counter", "mark", "span"]


class _Span(ctypes.Structure):
    """wm_span: two words that only the library looks into."""

    _fields_ = [("id", ctypes.c_uint64), ("site", ctypes.c_uint64)]


# PyDLL keeps the GIL, which these calls are too short to be worth giving up.
_library = ctypes.PyDLL("libwaymark-signpost.so.1")
_library.wm_mark.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64]
_library.wm_counter.argtypes = [ctypes.c_char_p, ctypes.c_int64]
_library.wm_span_begin.argtypes = [ctypes.c_char_p, ctypes.c_uint64]
_library.wm_span_begin.restype = _Span
_library.wm_span_end.argtypes = [_Span]


def _encode(name: str) -> bytes:
    """A name may come from a path, which need not be Unicode."""
    return name.encode(errors="backslashreplace")


def mark(name: str, arg1: int = 0, arg2: int = 0) -> None:
    """An instant, with two 64-bit words."""
    _library.wm_mark(_encode(name), arg1, arg2)


def counter(name: str, value: int) -> None:
    """A signed 64-bit value from now on."""
    _library.wm_counter(_encode(name), value)


@contextmanager
def span(name: str, arg: int = 0) -> Iterator[None]:
    """A span for the length of a `with` block, which may await."""
    begun = _library.wm_span_begin(_encode(name), arg)
    try:
        yield
    finally:
        _library.wm_span_end(begun)
