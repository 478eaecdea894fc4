import tempfile
from pathlib import Path

import pytest
from installed import install


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """Runs each test in an empty directory that any user may write, away from caches and the network."""
    with tempfile.TemporaryDirectory(prefix="waymark-test-") as name:
        path = Path(name)
        path.chmod(0o777)
        monkeypatch.chdir(path)
        monkeypatch.setenv("DEBUGINFOD_URLS", "")
        monkeypatch.setenv("PERF_BUILDID_DIR", str(path / "build-id-cache"))
        yield path


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))
