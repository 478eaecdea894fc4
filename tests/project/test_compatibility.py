"""What earlier releases stored and compiled still works, and what later ones store is not passed over in silence."""

import json
import struct
from pathlib import Path

import clickhouse
import pytest
from installed import SANITIZE, STRICT
from releases import FOLDED, PUSHED, RELEASES, answer
from scene import CARRIER, PID, Scene, attr
from support import BUILD, ask, run, waymark
from synthetic import zstd

FIRST, SECOND = RELEASES / "1", RELEASES / "2"
EACH_RELEASE = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)


def as_known(new, old):
    """Leaves out of an answer the keys that were added since the old one."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_known(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [as_known(*pair) for pair in zip(new, old, strict=True)]
    return new


def compile_with_its_headers(release, name, *libraries):
    run("cc", "-O2", "-g", *STRICT, f"-I{release}/include", release / f"{name}.c", "-o", name, "-pthread", *libraries)
    return f"./{name}"


def shared(name):
    return BUILD / f"lib{name}.so.1", f"-Wl,-rpath,{BUILD}"


def assert_has_the_workloads_signposts(recording):
    found = ask("spans", recording)
    spans = {span["name"]: (span["count"], span["never_ended"]) for span in found["spans"]}
    assert spans == {"request": (20, 0), "look up": (20, 0), "named span": (1, 0), "endless": (0, 1)}
    marks = {mark["name"]: mark["last_args"] for mark in found["marks"]}
    assert marks == {"done": [20, 2**64 - 1], "here": [1, 2], "named mark": [4, 5], "named stack": [6, 7]}
    stacks = [stack["stack"][-2:] for mark in found["marks"] for stack in mark["stacks"]]
    assert stacks == [["main", "post_the_rest"]] * 2
    counters = {counter["name"]: (counter["min"], counter["max"]) for counter in found["counters"]}
    assert counters == {"balance": (-10, 9), "named counter": (-9, -9)}


@EACH_RELEASE
def test_recordings_give_the_answers_that_they_gave(release):
    for name, question, then in json.loads((release / "answers.json").read_text()):
        assert as_known(answer(question, release / name), then) == then, f"{question} {name}"


@EACH_RELEASE
def test_recordings_tell_what_their_program_did(release):
    assert_has_the_workloads_signposts(release / "waits.data")
    cause = ask("explain", release / "waits.data", "--span", "request", "--slower-than", "30ms")["causes"][0]
    assert (cause["kind"], cause["spans"], cause["waker"]["comm"]) == ("blocked", 2, "holder")
    assert "look_up" in cause["stack"] and "hold" in cause["waker"]["stack"]

    leaks = answer(f"{FOLDED} --measure leaked", release / "heap.data")
    assert any(line.endswith(";main;serve;leak 20000") for line in leaks)

    events = {event["name"]: event for event in ask("report", release / "acts.data")["events"]}
    files = {row["file"]: row for row in events["syscalls"]["by_file"]}
    assert (files["/dev/null"]["written_bytes"], files["absent"]["chief_error"]) == (77, "ENOENT")
    assert all(events[name]["samples"] for name in ("faults", "mmap", "munmap", "kmalloc", "kfree", "tasks"))


def test_the_second_recordings_have_labels_probes_locks_and_python():
    spans = ask("spans", SECOND / "probes.data", "--by", "label")["spans"]
    counts = {(span["name"], span["label"]): span["count"] for span in spans}
    for name in "request", "answer":
        assert (counts[name, "/home"], counts[name, "/search"]) == (18, 2)
    assert "an argument" in waymark("explain", "--elapsed", SECOND / "probes.data").stdout
    for name in "waits.data", "events.data":
        assert any(";serve;answer;compute" in line for line in answer(FOLDED, SECOND / name))
        assert "lock" in [lock["name"] for lock in ask("locks", SECOND / name)["locks"]]
    assert any(";serve;rest;" in line for line in answer(f"{FOLDED} --measure off-cpu", SECOND / "python.data"))


@EACH_RELEASE
def test_fleet_tables_give_the_profile_that_they_gave(release, scratch):
    if not clickhouse.PROGRAM:
        pytest.skip("needs clickhouse-server")
    with clickhouse.servers(scratch, 1) as (server,):
        for statement in (release / "fleet.sql").read_text().split(";\n")[:-1]:
            server.sql(statement)
        if release == FIRST:
            assert "run 'waymark fleet init'" in waymark("fleet", "--url", server.url, "query", status=1).stderr
            waymark("fleet", "--url", server.url, "init")
        assert server.sql("SELECT version, oldest_client FROM waymark.schema_version").split() == ["2", "1"]
        found = ask("fleet", "--url", server.url, "explain", "--span", "request", "--label", PUSHED["waits.data"])
        # The first release stored spans without origins.
        assert found["slow"]["count"] and found["origins"][0]["kind"] == ("unknown" if release == FIRST else "blocked")
        for name, label in PUSHED.items():
            # A recording that came to have another id would count twice.
            assert "has it already" in waymark("fleet", "--url", server.url, "push", release / name).stderr
            waymark("fleet", "--url", server.url, "query", "--label", label)
            for event in ask("report", release / name)["events"]:
                question = f"{FOLDED} --event {event['name']}"
                # The first release pushed only what was sampled.
                pushed = [
                    line for line in answer(question, release / name) if release != FIRST or "not sampled" not in line
                ]
                assert answer(question, "fleet.data") == pushed


@EACH_RELEASE
def test_programs_run_with_the_current_libraries(release):
    workload = compile_with_its_headers(release, "workload", *shared("waymark-signpost"))
    client = compile_with_its_headers(release, "client", *shared("waymark"), *SANITIZE)
    run(client, release / "waits.data", workload)
    assert_has_the_workloads_signposts("command.data")
    assert ask("info", "command.data")["compression_level"]
    assert [event["attr"]["sample_period"] for event in ask("info", "self.data")["events"]][0] == 7


@pytest.mark.parametrize("version, name", [(1, "ring"), (2, "pool")])
def test_each_signpost_protocol_is_still_read_and_a_later_one_is_refused(version, name):
    program = compile_with_its_headers(RELEASES / str(version), name)
    waymark("record", "--", program, version)
    found = ask("spans")
    (span,), (mark,), (counter,) = found["spans"], found["marks"], found["counters"]
    assert (span["name"], span["sites"]) == ("an old name", [{"file": "old.c", "line": 42, "function": "function"}])
    assert (span["slowest"][0]["arg"], mark["last_args"], counter["last"], found["dropped"]) == (11, [22, 33], -44, 3)
    assert "a later version of waymark" in waymark("record", "--", program, 99).stderr


def patched(name, old, new):
    data = (FIRST / name).read_bytes()
    assert old in data
    Path("perf.data").write_bytes(data.replace(old, new))


def with_payload(payload, act_kind=None):
    scene = Scene()
    scene.run(0, PID, "main", 1000)
    event = CARRIER if act_kind is None else 9
    if act_kind is not None:
        plain = attr(event, 10, raw=True)
        scene.more_attrs = plain[:64] + b"wmact\0\0\0" + struct.pack("<Q", act_kind) + plain[80:]
    scene.sample(1000, PID, "main", 1, event=event, payload=payload)
    scene.save()


def with_names_of_version(version):
    parts = bytes([1, 2, version, 0])
    packed = zstd(parts)
    footer = struct.pack("<QQQ", len(packed), len(parts), 1) + b"WAYMARK\n"
    Path("perf.data").write_bytes((FIRST / "waits.data").read_bytes() + packed + footer)


LATER = {
    "trailer": lambda: patched("waits.data", b"\1\0\0\0\0\0\0\0WAYMARK\n", b"c\0\0\0\0\0\0\0WAYMARK\n"),
    "names": lambda: with_names_of_version(99),
    "file notes": lambda: patched("waits.data", b"\0WMNOTE1", b"\0WMNOTE9"),
    "sums": lambda: patched("fleet.data", b"wmsums\0\0\1", b"wmsums\0\0c"),
    "sites": lambda: with_payload(bytes([1, 99])),
    "signposts": lambda: with_payload(bytes([2, 99])),
    "waits": lambda: with_payload(bytes([3, 99])),
    "heap": lambda: with_payload(bytes([4, 99])),
    "a kind of payload": lambda: with_payload(bytes([99, 1])),
    "acts": lambda: with_payload(bytes([99]), act_kind=1),
    "a kind of act": lambda: with_payload(bytes([1]), act_kind=99),
}


@pytest.mark.parametrize("write", LATER.values(), ids=LATER)
def test_a_later_format_is_named_and_the_rest_is_read(write):
    write()
    done = waymark("report", "--format", "json")
    assert "a newer waymark" in done.stderr and json.loads(done.stdout)["events"][0]["samples"]
