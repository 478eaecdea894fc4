"""Servers, a program and its recordings, for all the tests of fleets."""

import os

import clickhouse
import pytest
from fleets import ODD_FUNCTION, Fleet
from support import BUILD, ROOT, build, need, run, waymark


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("WAYMARK_FLEET_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="package")
def shards(tmp_path_factory):
    if not clickhouse.PROGRAM:
        pytest.skip("needs clickhouse-server")
    with clickhouse.servers(tmp_path_factory.mktemp("fleet"), 2) as started:
        yield started


@pytest.fixture(scope="package")
def program(tmp_path_factory):
    need("objcopy")
    path = tmp_path_factory.mktemp("program") / "fleet"
    build("fleet.c", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", output=path)
    run("objcopy", "--redefine-sym", f"between_requests={ODD_FUNCTION}", path)
    return path


@pytest.fixture(scope="package")
def files(program):
    """Two recordings of one version, and one of the next."""
    paths = [program.with_name(name) for name in ("a.data", "b.data", "c.data")]
    offline = {**os.environ, "DEBUGINFOD_URLS": ""}
    for path, flags in zip(paths, (["-F999"], ["-F1999"], ["-F999"]), strict=True):
        regressed = ["regressed"] if path == paths[-1] else []
        waymark("record", *flags, "-o", path, "--", program, 40, *regressed, env=offline)
    return paths


@pytest.fixture
def fleet(shards):
    fleet = Fleet(shards[0])
    fleet("init")
    return fleet
