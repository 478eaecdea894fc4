"""What this release's recording of Python is of: one function computes, and another sleeps."""

import time


def compute():
    end = time.process_time() + 0.15
    while time.process_time() < end:
        sum(range(1000))


def rest():
    time.sleep(0.3)


def serve():
    compute()
    rest()


serve()
