"""Setting a fleet up: the schema, retention, credentials, TLS and the command's usage."""

import os
import shutil
import time
from pathlib import Path

import clickhouse
import pytest
from fleets import Fleet, contents, moved, relay
from support import WAYMARK, need, need_to_run, run, wait_until, waymark


def test_init_leaves_other_tables_alone_and_finishes_its_own(shards):
    fleet = Fleet(shards[0])
    for statement in fleet("init", "--print").stdout.split(";\n")[:2]:
        fleet.sql(statement)
    assert "table named 'recordings'" in fleet("init", "--cluster", clickhouse.CLUSTER, status=1).stderr
    fleet.sql("CREATE TABLE DB.spans (day Date) ENGINE = MergeTree PARTITION BY day ORDER BY day")
    fleet.sql("INSERT INTO DB.spans VALUES ('2020-01-01')")
    assert "table named 'spans'" in fleet("init", "--keep-days", 1, status=1).stderr
    assert fleet.sql("SELECT count() FROM DB.spans") == "1"
    fleet.sql("DROP TABLE DB.spans")
    fleet("init")
    assert "no recording" in fleet("query", status=1).stderr


def test_retention(fleet, files):
    paths = [moved(files[0], f"{days}.data", time.time() - days * 86400) for days in (2, 9)]
    fleet("push", *paths)
    fleet("init", "--keep-days", 3)
    wait_until(lambda: fleet.sql("SELECT uniqExact(day) FROM DB.samples") == "1")
    assert fleet.profile() == contents(paths[0])


def test_the_schema_has_a_version(shards, files):
    fleet = Fleet(shards[0])
    assert "fleet init" in fleet("push", files[0], status=1).stderr
    for statement in fleet("init", "--print").stdout.replace("(2)", "(3)").replace("(1)", "(3)").split(";\n")[:-1]:
        fleet.sql(statement)
    for argv in (["init"], ["push", files[0]], ["query"]):
        assert "has schema 3" in fleet(*argv, status=1).stderr


def test_a_later_schema_may_still_serve_this_version(shards, files):
    fleet = Fleet(shards[0])
    for statement in fleet("init", "--print").stdout.replace("(2) AS version", "(3) AS version").split(";\n")[:-1]:
        fleet.sql(statement)
    fleet.sql("ALTER TABLE DB.samples ADD COLUMN cgroup String AFTER comm")
    fleet("push", files[0])
    assert fleet.profile() == contents(files[0])
    assert "newer waymark" in fleet("init", "--keep-days", 1, status=1).stderr


def test_credentials_are_used_and_never_shown(fleet, files, monkeypatch):
    monkeypatch.setenv("WAYMARK_FLEET_USER", "pusher")
    monkeypatch.setenv("WAYMARK_FLEET_PASSWORD", "s3cret but wrong")
    said = fleet("push", files[0], status=1).stderr
    assert "trying again" not in said
    with relay(fleet.server, lambda *_: (403, b"denied: pusher:s3cret but wrong")) as url:
        said += fleet("query", url=url, status=1).stderr
    monkeypatch.setenv("WAYMARK_FLEET_PASSWORD", clickhouse.PASSWORD)
    said += fleet("push", files[0]).stderr
    Path("login").write_text(f"\ufeffreader:{clickhouse.PASSWORD}\r\n")
    assert fleet.profile("--credentials", "login") == contents(files[0])
    said += fleet("push", "--credentials", "login", files[1], status=1).stderr
    said += fleet("query", "--credentials", "reader:s3cret", status=1).stderr
    for url in (fleet.server.url.replace("//", "//pusher:s3cret@"), fleet.server.url + "/?password=s3cret"):
        said += fleet("query", url=url, status=2).stderr + fleet("push", url, status=2).stderr
    assert "denied: pusher:" in said and "s3cret" not in said and "trying again" not in said


@pytest.mark.parametrize("subject", ["IP:127.0.0.1", "DNS:other.invalid"])
def test_tls_is_verified(fleet, files, subject):
    need("openssl")
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    run("openssl", "req", "-x509", *key, "-subj", "/CN=test", "-addext", f"subjectAltName={subject}", "-out", "ca.pem")
    with relay(fleet.server, lambda _, forward: forward(), ("ca.pem", "key.pem")) as url:
        said = fleet("push", files[0], url=url, status=1).stderr
        assert "certificate" in said and "trying again" not in said
        fleet("push", "--cacert", "ca.pem", files[0], url=url, status=int("other" in subject))
    assert fleet.sql("SELECT count() FROM DB.recordings") == str(int("other" not in subject))


def test_cacert_replaces_the_systems_authorities(fleet):
    need("openssl")
    need_to_run("unshare", "--mount", "true")
    for name in "other", "ca":
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
        run(
            "openssl",
            "req",
            "-x509",
            *key,
            "-subj",
            f"/CN={name}",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-out",
            f"{name}.pem",
        )
    Path("system").mkdir()
    shutil.copy("ca.pem", "system")
    run("openssl", "rehash", "system")
    shutil.copy("ca.pem", "system/ca-certificates.crt")
    with relay(fleet.server, lambda _, forward: forward(), ("ca.pem", "key.pem")) as url:
        script = f'mount --bind system /etc/ssl/certs && {WAYMARK} fleet query --url {url} "$@"'
        said = [
            run("unshare", "--mount", "sh", "-c", script, "sh", *flags, status=1).stderr
            for flags in ([], ["--cacert", "other.pem"])
        ]
    assert ["certificate" in text for text in said] == [False, True]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "init, push, query or explain"),
        ("qeury", "did you mean 'query'"),
        ("query", "--url or WAYMARK_FLEET_URL"),
        ("query --url ftp://x", "https://"),
        ("query --url http://", "no host"),
        ("init --database a`b", "not a name"),
        ("init --cluster a'b", "not a name"),
        ("init --keep-days 0", "days"),
        ("push --since 1h", "are for query"),
        ("push --label a=1 --label a=2", "one value"),
        ("push --watch . file", "takes no file"),
        ("query --label api", "NAME=VALUE"),
        ("query --since 2026-02-30", "not a time"),
        ("query --since 1h --until 2h", "earlier"),
    ],
)
def test_wrong_usage(words, message):
    assert message in waymark("fleet", *words.split(), status=2).stderr


def test_only_fleets_load_libcurl():
    loaded = waymark("--version", env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and "libcurl" not in loaded
