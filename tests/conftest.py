import os
import signal
import tempfile
from pathlib import Path

import pytest
from installed import install
from perf_maps import perf_maps, remove_perf_maps

LONGEST_TEST_S = 300

# A shell's background job and nohup ignore these, and so would every program that a test starts.
for number, default in [(signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, lambda *_: None)]:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, default)


@pytest.fixture(autouse=True)
def watchdog():
    """Turns a hang into a failure that says where it was."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {LONGEST_TEST_S} s"))
    signal.alarm(LONGEST_TEST_S)
    yield
    signal.alarm(0)


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """Runs each test in an empty directory that any user may write, away from caches and the network."""
    with tempfile.TemporaryDirectory(prefix="waymark-test-") as name:
        path = Path(name)
        path.chmod(0o777)
        monkeypatch.chdir(path)
        monkeypatch.setenv("DEBUGINFOD_URLS", "")
        monkeypatch.setenv("PERF_BUILDID_DIR", str(path / "build-id-cache"))
        maps = perf_maps()
        yield path
        if perf_maps() - maps:
            remove_perf_maps(path)


@pytest.fixture
def cgroup():
    """A new cgroup, with one called inner below it."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [path for _, path, kind, options, *_ in mounts if kind == "cgroup" and "perf_event" in options]
    roots += [path for _, path, kind, *_ in mounts if kind == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("needs the right to make a cgroup")
    top = Path(roots[0], f"waymark-test-{os.getpid()}")
    (top / "inner").mkdir(parents=True)
    yield top
    (top / "inner").rmdir()
    top.rmdir()


@pytest.fixture
def quota():
    """A new cgroup that may use a twelfth of a CPU."""
    for line in Path("/proc/mounts").read_text().splitlines():
        _, root, kind, options, *_ = line.split()
        controls = Path(root, "cgroup.subtree_control")
        is_v1 = kind == "cgroup" and "cpu" in options.split(",")
        if os.access(root, os.W_OK) and (is_v1 or (kind == "cgroup2" and "cpu" in controls.read_text().split())):
            group = Path(root, f"waymark-test-{os.getpid()}")
            group.mkdir()
            (group / ("cpu.cfs_quota_us" if is_v1 else "cpu.max")).write_text("8000")
            yield group
            group.rmdir()
            return
    pytest.skip("needs the right to set a CPU quota")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))
