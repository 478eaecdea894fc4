"""Probes on arm64, where return addresses are signed and in a register, and on Linux 6.1."""

import pytest


def spans(guest):
    return {row["name"]: row for row in guest.ask("spans --slowest 100")["spans"]}


def test_spans_and_arguments(guest):
    guest.run("printf x | waymark record --probe leak,id=arg1 --probe churn --probe-budget 100 -- probed_heap")
    found = spans(guest)
    assert found["churn"]["count"] == 100
    assert sorted(span["arg"] for span in found["leak"]["slowest"]) == list(range(100))


def test_an_ordinary_user_has_breakpoints(guest):
    guest.run("(sleep 1; printf x) | waymark record --probe churn -- probed_heap", user="nobody")
    assert spans(guest)["churn"]["count"] == 100


def test_the_heap_of_a_running_process(guest):
    guest.run("""mkfifo in out; probed_heap <in >out & exec 3>in 4<out; read ready <&4
        waymark record --heap -p $! -- sh -c 'printf x >&3; read served <&4'""")
    for measure, size in ("allocated", 40e6), ("leaked", 10e6):
        assert guest.ask(f"report --measure {measure}")["events"][0]["period"] == pytest.approx(size, rel=0.01)
