"""What `waymark fleet query` and `explain` answer, held to what the pushed files say."""

import datetime
import gzip
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

import clickhouse
import pytest
from fleets import ODD_FUNCTION, Fleet, clock_offset, contents, moved
from scene import CLOCK, PID, Scene, attr, padded, record
from support import BUILD, ROOT, WAYMARK, ask, build, stack_weights, wait_until, waymark

ODD_SPAN = "it's \"odd\" \\'); DROP TABLE spans; --"
ODD_VALUE = "1.0' OR '1'='1 \\ \"é\"\n,=%s{x}"


def test_totals_equal_the_files_and_each_counts_once(fleet, files):
    fleet("push", *files)
    shutil.copy(files[0], "perf.data")
    assert "has it already" in fleet("push").stderr
    assert "has it already" in fleet("push", "-", stdin=files[1].open("rb")).stderr
    assert fleet.profile() == contents(*files)
    assert ODD_FUNCTION in [key[-1] for key in contents("fleet.data")]
    assert contents("fleet.data", flags=["--no-inline"]) == contents(*files, flags=["--no-inline"]) != contents(*files)
    assert fleet.sql("SELECT count() FROM DB.spans WHERE name = 'request'") == "120"
    longest = max(span["max_ns"] for path in files for span in ask("spans", path)["spans"])
    assert fleet.sql("SELECT max(duration) FROM DB.spans") == str(longest)
    assert "of CPU time" in waymark("report", "fleet.data").stdout
    piped = subprocess.run(fleet.argv("query", "-o", "-"), capture_output=True, check=True)
    Path("piped.data").write_bytes(piped.stdout)
    assert contents("piped.data") == contents(*files)
    assert "holds sums" in fleet("push", "fleet.data", status=1).stderr


def test_tail_calls_come_and_go_with_inlined_calls_as_in_a_file(fleet):
    waymark("record", "-e", "page-faults", "-c", 1, "--", build("names/three_ways.c"))
    fleet("push")
    assert fleet.profile() == contents("perf.data")
    assert contents("fleet.data", flags=["--no-inline"]) == contents("perf.data", flags=["--no-inline"])

    def ways(*flags):
        return {stack.split(";main;")[1] for stack in stack_weights(*flags, "fleet.data") if stack.endswith(";touch")}

    assert ways() == {"touch", "inner;touch", "outer;inner;touch"}
    assert ways("--no-inline") == {"touch"}


def test_a_function_that_was_sampled_itself_keeps_the_tail_calls_below_it(fleet):
    waymark("record", "-e", "page-faults", "-c", 1, "--", build("names/on_the_way.c"))
    fleet("push")
    assert fleet.profile() == contents("perf.data")
    assert sum(stack.endswith(";inner;touch") for stack in stack_weights("fleet.data")) == 8


def headings(path):
    return [line for line in waymark("report", path).stdout.splitlines() if re.match(r"\S+: \d", line)]


def test_acts_come_back_with_their_units(fleet):
    acts = ROOT / "tests/releases/1/acts.data"
    fleet("push", acts)
    fleet("query")

    def meanings(path):
        found = {"headings": sorted(headings(path))}
        for event in ask("report", path)["events"]:
            exported = {
                form: waymark("export", "--format", form, "--event", event["name"], path).stdout
                for form in ("speedscope", "callgrind", "svg")
            }
            waymark("export", "--format", "pprof", "--event", event["name"], path, "-o", "out.pb.gz")
            found[event["name"]] = (
                [event[key] for key in ("unit", "samples", "period")],
                {profile["unit"] for profile in json.loads(exported["speedscope"])["profiles"]},
                re.search(r"^events: .*", exported["callgrind"], re.M)[0],
                re.search(r"[\d,]+ samples? of [^<]*", exported["svg"])[0],
                set(re.findall(rb"\x0bnanoseconds|\x05bytes", gzip.decompress(Path("out.pb.gz").read_bytes()))),
            )
        return found

    assert meanings("fleet.data") == meanings(acts)
    said = waymark("report", "fleet.data", "--sort", "activity,file,pid").stderr
    assert said.count("it has only sums by thread name and stack") == 3
    assert "holds sums" in fleet("push", "fleet.data", status=1).stderr


def named_scene(name):
    scene = Scene(switches=False)
    scene.more_attrs = record(78, 0, struct.pack("<QQ", 2, CLOCK) + padded(name.encode() + b"\0"))
    scene.thread(PID, "server")
    scene.run(0, PID, "main", 1000)
    return scene


@pytest.mark.parametrize(
    ("name", "config", "user_only"), [("ticks", 0, False), ("cpu-clock", 2, False), ("cpu-clock:uH", 0, True)]
)
def test_an_events_name_does_not_decide_what_it_means(fleet, name, config, user_only):
    scene = named_scene(name)
    first = bytearray(scene.first_attr)
    first[16], first[48] = config, first[48] | user_only << 5
    scene.first_attr = bytes(first)
    scene.save()
    fleet("push")
    fleet("query")
    assert headings("fleet.data") == headings("perf.data")[:1]


def test_events_of_one_name_and_different_kinds_stay_apart_and_in_order(fleet):
    for cycles in True, False:
        scene = named_scene("work")
        if cycles:
            scene.first_attr = attr(CLOCK, 0, hertz=10_000)
            scene.run(1000, PID, "main", 1000)
        scene.save()
        fleet("push")
    fleet("query")
    assert headings("fleet.data") == ["work: 10 samples, 1.00 ms of CPU time", "work: 20 samples, 2,000,000 events"]


def test_one_recordings_events_of_one_name_are_not_added_up(fleet):
    waymark("record", "-e", "page-faults:u,page-faults:u", "-c", 1, "--", build("names/three_ways.c"))
    fleet("push")
    fleet("query")
    first, second = (event["period"] for event in ask("report")["events"])
    found = {event["name"]: event["period"] for event in ask("report", "fleet.data")["events"]}
    assert found == {"page-faults:u": first, "page-faults:u#2": second}


def test_perfs_off_cpu_time_stays_in_the_file(fleet):
    scene = named_scene("cpu-clock")
    scene.summed_wait(PID, "main read", 5000, packed=False)
    scene.save()
    assert "off-CPU time is not pushed" in fleet("push").stderr
    fleet("query")
    assert headings("fleet.data") == ["cpu-clock: 10 samples, 1.00 ms of CPU time"]


def test_samples_of_a_later_kind_are_left_out_and_not_in_silence(fleet, files):
    fleet("push", files[0])
    fleet.sql("INSERT INTO DB.samples (day, push, event, kind) SELECT day, push, 'new', 'joules' FROM DB.recordings")
    assert "need a newer waymark" in fleet("query").stderr
    assert contents("fleet.data") == contents(files[0])


def test_a_sum_that_wraps_around_gives_no_profile(fleet, files):
    fleet("push", files[0])
    for _ in range(4):
        fleet.sql(
            f"INSERT INTO DB.samples (day, push, kind, period) SELECT day, push, 'cycles', {2**62} FROM DB.recordings"
        )
    assert "too large" in fleet("query", status=1).stderr


def test_labels_choose_recordings_and_stay_data(fleet, files):
    fleet("push", "--label", f"version={ODD_VALUE}", "--label", "service=api", *files[:2])
    fleet("push", "--label", "version=2", "--label", "service=api", "--label", f"host={ODD_VALUE}", files[2])
    assert fleet.profile("--label", f"version={ODD_VALUE}") == contents(*files[:2])
    os.rename("fleet.data", "before.data")
    assert fleet.profile("--label", f"host={socket.gethostname()}") == contents(*files[:2])
    assert fleet.profile("--label", f"version={ODD_VALUE}", "--label", "version=2") == contents(*files)
    assert fleet.profile("--label", "service=api", "--label", f"host={ODD_VALUE}") == contents(files[2])
    compared = waymark("diff", "before.data", "fleet.data")
    assert "new_check" in compared.stdout and not compared.stderr
    assert "no recording" in fleet("query", "--label", "version=x' OR 1 OR '", status=1).stderr
    assert contents("fleet.data") == contents(files[2])


def test_spans_choose_the_same_samples_as_in_a_file(fleet, files):
    fleet("push", *files)
    slow = f"{min(span['max_ns'] for path in files for span in ask('spans', path)['spans'][:1]) // 2}ns"
    for flags in (["--span", ODD_SPAN], ["--span", "request", "--slower-than", slow], ["--slower-than", slow]):
        assert fleet.profile(*flags) == contents(*files, flags=flags) != contents(*files)
    assert "in such spans" in fleet("query", "--span", "request", "--slower-than", "1h", status=1).stderr


def by_origin(found):
    total = Counter()
    for origin in found["origins"]:
        total[origin["kind"], origin["comm"], *origin["stack"]] += origin["extra_ns"]
    return total


def explained(fleet, *flags):
    return json.loads(fleet("explain", "--span", "request", "--format", "json", *flags).stdout)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "origins"
    return build("waiting/origins.c", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", output=path)


@pytest.mark.parametrize(("shape", "way"), [("pool", "compute"), ("convoy", "sleep")])
def test_origins_are_those_of_the_file(fleet, planted, shape, way):
    waymark("record", "--", planted, shape, way)
    fleet("push", "--label", "version=1")
    local, summed = ask("explain", "--slower-than", "40ms"), explained(fleet, "--slower-than", "40ms")
    assert [summed[side][key] for side in ("slow", "typical") for key in ("count", "mean_ns")] == [
        local[side][key] for side in ("slow", "typical") for key in ("count", "mean_ns")
    ]
    ours, theirs = by_origin(summed), by_origin(local)
    assert {key: (ours[key], theirs[key]) for key in {*ours, *theirs} if abs(ours[key] - theirs[key]) > 100} == {}
    assert [hop["comm"] for hop in summed["origins"][0]["path"]] == [hop["comm"] for hop in local["origins"][0]["path"]]
    assert "Origin" in fleet("explain", "--span", "request").stdout
    assert "no span 'other'" in fleet("explain", "--span", "other", status=1).stderr
    assert "no recording" in fleet("explain", "--span", "request", "--label", "version=2", status=1).stderr


@pytest.mark.parametrize("sharded", [False, True])
def test_a_span_that_crosses_two_files_counts_whole(shards, planted, sharded):
    fleet = Fleet(shards[0])
    for shard in shards[: 1 + sharded]:
        fleet("init", *["--cluster", clickhouse.CLUSTER] * sharded, url=shard.url)
    argv = [WAYMARK, "record", "--switch-output", "--", planted, "interrupted", "compute"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        time.sleep(0.3)
        recorder.send_signal(signal.SIGUSR2)
        wait_until(Path("perf.data.1").exists)
        own, elapsed = map(int, recorder.communicate(b"\n")[0].split())
    fleet("push", "perf.data.2", "perf.data.1")
    found = explained(fleet, "--slower-than", "400ms")
    assert found["slow"]["count"] == 1
    computed = sum(time for key, time in by_origin(found).items() if key[0] == "cpu" and "plant" in key)
    assert 0.85 * own <= computed <= 1.15 * elapsed
    sampled = fleet.profile("--span", "request", "--slower-than", "400ms")
    assert 0.8 * own <= sum(weight for key, weight in sampled.items() if ";plant" in key) <= 1.2 * elapsed


def test_times_choose_samples(fleet, files, monkeypatch):
    noon = datetime.datetime(2021, 3, 1, 12, tzinfo=datetime.timezone.utc).timestamp()
    old = moved(files[0], "old.data", noon)
    fleet("push", old, files[1])
    monkeypatch.setenv("TZ", "EAST-2")
    assert fleet.profile("--since", "1h") == contents(files[1])
    assert fleet.profile("--since", "2021-03-01 14:00", "--until", "2021-03-01T13:10:00+01:00") == contents(old)
    fleet("query", "--since", "2021-03-01", "--until", "2021-03-01T11:59Z", status=1)

    # The same recording again, with a minute's end in its middle.
    middle = int(fleet.sql(f"SELECT toUInt64(median(time)) FROM DB.samples WHERE time < {int(noon + 600)}e9"))
    data = bytearray(old.read_bytes())
    struct.pack_into("<Q", data, clock_offset(old), int(2 * noon + 3600) * 10**9 - middle)
    Path("cut.data").write_bytes(data)
    fleet("push", "--label", "cut=yes", "cut.data")
    halves = [fleet.profile("--label", "cut=yes", flag, "2021-03-01T13:00Z") for flag in ("--since", "--until")]
    assert all(halves) and halves[0] + halves[1] == contents(old)


def test_a_file_without_a_clock_is_known_whatever_its_date(fleet, files):
    data = bytearray(files[0].read_bytes())
    struct.pack_into("<Q", data, clock_offset(files[0]), 0)
    Path("perf.data").write_bytes(data)
    os.utime("perf.data", (0, time.time() - 5 * 86400))
    assert "no wall clock" in fleet("push").stderr
    os.utime("perf.data")
    assert "has it already" in fleet("push").stderr
    assert fleet.profile("--until", "96h") == contents(files[0])


def test_two_shards(shards, files):
    fleet = Fleet(shards[0])
    assert "no cluster named" in fleet("init", "--cluster", "other", status=1).stderr
    for shard in shards:
        fleet("init", "--cluster", clickhouse.CLUSTER, url=shard.url)
    assert "--cluster shards" in fleet("init", status=1).stderr
    copies, now = [], time.time()
    while len(copies) < 3 or "0" in [fleet.sql("SELECT count() FROM DB.samples_local", shard) for shard in shards]:
        copies.append(moved(files[len(copies) % 3], f"{len(copies)}.data", now - len(copies)))
        fleet("push", copies[-1], url=shards[len(copies) % 2].url)
    assert fleet("push", *copies, url=shards[1].url).stderr.count("has it already") == len(copies)
    assert fleet.profile() == contents(*copies)
    assert fleet.profile("--span", ODD_SPAN) == contents(*copies, flags=["--span", ODD_SPAN])

    shards[1].kill()
    try:
        assert "refused" in fleet("query", status=1).stderr
        fleet("push", "--retry-for", "1ms", files[0], status=1)
    finally:
        shards[1].start()
        shards[1].wait()
    fleet("push", files[0])
    assert fleet.profile() == contents(files[0], *copies)
