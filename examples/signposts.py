#!/usr/bin/env python3
"""Signposts from Python.

    waymark record -- python3 signposts.py
    waymark spans

If waymark is not installed, name its python/ in PYTHONPATH, and its build/ in LD_LIBRARY_PATH.
"""

import time

import waymark


def main() -> None:
    jobs = 50
    for job in range(jobs):
        waymark.counter("jobs left", jobs - job)
        with waymark.span("job", job):
            if job == 17:
                waymark.mark("cache miss", job)
                time.sleep(0.02)
            sum(range(20_000))


if __name__ == "__main__":
    main()
