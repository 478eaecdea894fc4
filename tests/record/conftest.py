"""As root, the recorder's tests run with each source. An ordinary user has only perf events."""

import os

import pytest
from installed import SANITIZERS


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if marked("both_sources") and not marked("perf_source") and os.geteuid() == 0 and not SANITIZERS:
        metafunc.parametrize("source", ["default", "perf"], indirect=True)


@pytest.fixture(autouse=True)
def source(request, monkeypatch):
    if getattr(request, "param", None) == "perf" or request.node.get_closest_marker("perf_source"):
        monkeypatch.setenv("WAYMARK_SOURCE", "perf")
