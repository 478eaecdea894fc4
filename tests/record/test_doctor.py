"""What doctor says is what record gets."""

import csv
import json

import pytest
from support import WAYMARK, as_ordinary_user, ask, build, need_to_run, rows, run, waymark, with_least_locked_memory
from tracing import need_tracepoints


def checks(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.parametrize("user", [waymark, as_ordinary_user])
def test_findings_agree_with_a_recording(user):
    found = checks(user("doctor", "--format", "json"))
    user("record", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000")
    kernel = {row["symbol"] for row in rows("dso,symbol") if row["dso"] == "[kernel.kallsyms]"}
    assert found["sampling"]["status"] == found["stack-copies"]["status"] == "ok"
    assert (found["counters"]["status"] == "ok") == ask("report")["events"][0]["name"].startswith("cycles")
    assert (found["kernel-frames"]["status"] == "ok") == bool(kernel)
    assert (found["kernel-frames"]["status"] == found["kernel-names"]["status"] == "ok") == (len(kernel) > 1)
    assert all(bool(check["remedy"]) == (check["status"] != "ok") for check in found.values())


@pytest.mark.parametrize("user", [waymark, as_ordinary_user])
def test_the_events_that_it_offers_are_those_that_count(user):
    listed = json.loads(user("doctor", "--events", "--format", "json").stdout)["events"]
    tried = [event for event in listed if event["kind"] in ("software", "hardware") or event["name"] == "msr/tsc/"]
    assert {"cycles", "page-faults", "context-switches"} <= {event["name"] for event in tried}
    for event in tried:
        done = user("stat", "--format", "json", "-e", event["name"], "true", status=None)
        assert event["available"] == (done.returncode == 0), event
        assert event["available"] or event["note"]


def test_events_are_chosen_by_kind_or_by_name():
    need_tracepoints()
    assert {event["kind"] for event in ask("doctor", "--events", "software")["events"]} == {"software"}
    names = {event["name"] for event in ask("doctor", "--events", "GETPPID")["events"]}
    assert names == {"syscalls:sys_enter_getppid", "syscalls:sys_exit_getppid"}
    assert "syscalls:sys_enter_getppid" in waymark("doctor", "--events").stdout


def test_an_ordinary_user_is_told_how_to_get_more():
    found = checks(with_least_locked_memory("doctor", "--format", "json"))
    assert "sudo waymark record --user" in found["kernel-frames"]["remedy"]
    assert "sudo" in found["whole-machine"]["remedy"]
    assert "ulimit -l" in found["rings"]["remedy"]


def test_all_formats_say_the_same():
    found = ask("doctor")["checks"]
    table = csv.DictReader(waymark("doctor", "--format", "csv").stdout.splitlines())
    assert list(table) == [check | {"remedy": check["remedy"] or ""} for check in found]
    text = " ".join(waymark("doctor").stdout.split())
    assert all(f"{check['status']} {check['name']} {check['detail']}" in text for check in found)


def test_a_seccomp_filter_is_named_as_the_cause():
    forbid = str(build("forbid.c"))
    need_to_run(forbid, "true")
    done = run(forbid, WAYMARK, "doctor", "--format", "json", status=1)
    assert not json.loads(done.stdout)["can_record"]
    assert "seccomp" in checks(done)["sampling"]["remedy"]
    assert "seccomp" in run(forbid, WAYMARK, "record", "true", status=1).stderr


def test_a_pid_namespace_is_noticed():
    need_to_run("unshare", "-pf", "true")
    assert checks(run("unshare", "-pf", WAYMARK, "doctor", "--format", "json"))["container"]["status"] == "limited"
