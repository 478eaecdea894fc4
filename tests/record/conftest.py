"""As root, the recorder's tests run with each source. An ordinary user has only perf events."""

import os
import re
from pathlib import Path

import pytest
from installed import SANITIZERS
from support import waymark


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if marked("both_sources") and not marked("perf_source") and os.geteuid() == 0 and not SANITIZERS:
        metafunc.parametrize("source", ["default", "perf"], indirect=True)


@pytest.fixture(autouse=True)
def source(request, monkeypatch):
    if getattr(request, "param", None) == "perf" or request.node.get_closest_marker("perf_source"):
        monkeypatch.setenv("WAYMARK_SOURCE", "perf")


@pytest.fixture
def perf_maps():
    """Removes the maps that the test's runtimes leave in /tmp."""
    yield
    if not Path("perf.data").exists():
        return
    for pid in set(re.findall(r"/tmp/perf-(\d+)\.map", waymark("report", "--sort", "dso", "--format", "json").stdout)):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
