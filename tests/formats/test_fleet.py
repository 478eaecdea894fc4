"""`waymark fleet` against real ClickHouse servers, and a relay that fails in the ways of networks."""

import datetime
import gzip
import json
import os
import random
import re
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import clickhouse
import pytest
from scene import CLOCK, PID, Scene, attr, padded, record
from support import BUILD, ROOT, WAYMARK, ask, build, need, need_to_run, run, stack_weights, wait_until, waymark

ODD_SPAN = "it's \"odd\" \\'); DROP TABLE spans; --"
ODD_FUNCTION = "between'\"\\);--"
ODD_VALUE = "1.0' OR '1'='1 \\ \"é\"\n,=%s{x}"
FEATURE_CLOCK_DATA = 29


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("WAYMARK_FLEET_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    if not clickhouse.PROGRAM:
        pytest.skip("needs clickhouse-server")
    with clickhouse.servers(tmp_path_factory.mktemp("fleet"), 2) as started:
        yield started


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("objcopy")
    path = tmp_path_factory.mktemp("program") / "fleet"
    build("fleet.c", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", output=path)
    run("objcopy", "--redefine-sym", f"between_requests={ODD_FUNCTION}", path)
    return path


@pytest.fixture(scope="module")
def files(program):
    """Two recordings of one version, and one of the next."""
    paths = [program.with_name(name) for name in ("a.data", "b.data", "c.data")]
    offline = {**os.environ, "DEBUGINFOD_URLS": ""}
    for path, flags in zip(paths, (["-F999"], ["-F1999"], ["-F999"]), strict=True):
        regressed = ["regressed"] if path == paths[-1] else []
        waymark("record", *flags, "-o", path, "--", program, 40, *regressed, env=offline)
    return paths


class Fleet:
    """A database of its own."""

    def __init__(self, server):
        self.server, self.database = server, f"test-{uuid.uuid4().hex[:8]}"

    def argv(self, *argv, url=None):
        return [WAYMARK, "fleet", "--url", url or self.server.url, "--database", self.database, *argv]

    def __call__(self, *argv, url=None, **options):
        return run(*self.argv(*argv, url=url), **options)

    def sql(self, statement, server=None):
        return (server or self.server).sql(statement.replace("DB.", f"`{self.database}`."))

    def profile(self, *flags):
        assert "warning" not in self("query", *flags).stderr
        return contents("fleet.data")


@pytest.fixture
def fleet(shards):
    fleet = Fleet(shards[0])
    fleet("init")
    return fleet


def contents(*paths, flags=()):
    """Every stack's weight, and the samples of each function in each file, over all the paths."""
    total = Counter()
    for path in paths:
        total.update(stack_weights(*flags, path))
        for event in ask("report", "--sort", "comm,dso,symbol", *flags, path)["events"]:
            for row in event["rows"]:
                total[event["name"], row["comm"], row["dso"], row["symbol"]] += row["samples"]
    return +total


def assert_counted_once(found, wanted):
    """Where a snapshot ends, a thread's time since its last tick is not sampled; a later snapshot has that tick."""
    gaps = {key for key in found + wanted if "not sampled" in key}
    assert {key: found[key] for key in found.keys() - gaps} == {key: wanted[key] for key in wanted.keys() - gaps}
    assert all(abs(found[key] - wanted[key]) < 3_000_000 for key in gaps)


def clock_offset(path):
    """Where a recording has its pair of wall-clock time and sample time."""
    data = path.read_bytes()
    start, size, features = struct.unpack_from("<2Q16xQ", data, 40)
    index = bin(features & ((1 << FEATURE_CLOCK_DATA) - 1)).count("1")
    return struct.unpack_from("<Q", data, start + size + 16 * index)[0] + 8


def moved(path, to, seconds):
    """A copy of a recording whose recorder started at this time."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<Q", data, clock_offset(path), int(seconds) * 10**9)
    Path(to).write_bytes(data)
    return Path(to)


@contextmanager
def relay(server, meddle, certificate=None):
    """Gives an address whose requests go to meddle(text, forward), which answers (status, body) or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name: self.headers[name] for name in ("Content-Encoding", "Authorization") if self.headers[name]}
            text = self.path + (gzip.decompress(body) if "INSERT" in self.path else body).decode(errors="replace")
            answer = meddle(text, lambda: clickhouse.post(server.url + self.path, body, headers))
            self.close_connection = not answer
            if answer:
                self.send_response(answer[0])
                self.send_header("Content-Length", str(len(answer[1])))
                self.end_headers()
                self.wfile.write(answer[1])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def once(trigger, fault):
    """Meddles with the first request that holds the trigger."""

    def meddle(text, forward):
        if meddle.done or trigger not in text:
            return forward()
        meddle.done = True
        return fault(forward)

    meddle.done = False
    return meddle


def test_totals_equal_the_files_and_each_counts_once(fleet, files):
    fleet("push", *files)
    shutil.copy(files[0], "perf.data")
    assert "has it already" in fleet("push").stderr
    assert "has it already" in fleet("push", "-", stdin=files[1].open("rb")).stderr
    assert fleet.profile() == contents(*files)
    assert ODD_FUNCTION in [key[-1] for key in contents("fleet.data")]
    # A fleet keeps the frames of tail calls as plain ones, so without inlined calls only the rows agree.
    pulled, outer, inner = (
        {key: count for key, count in found.items() if isinstance(key, tuple)}
        for found in (
            contents("fleet.data", flags=["--no-inline"]),
            contents(*files, flags=["--no-inline"]),
            contents(*files),
        )
    )
    assert pulled == outer != inner
    assert fleet.sql("SELECT count() FROM DB.spans WHERE name = 'request'") == "120"
    longest = max(span["max_ns"] for path in files for span in ask("spans", path)["spans"])
    assert fleet.sql("SELECT max(duration) FROM DB.spans") == str(longest)
    assert "of CPU time" in waymark("report", "fleet.data").stdout
    piped = subprocess.run(fleet.argv("query", "-o", "-"), capture_output=True, check=True)
    Path("piped.data").write_bytes(piped.stdout)
    assert contents("piped.data") == contents(*files)
    assert "holds sums" in fleet("push", "fleet.data", status=1).stderr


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
        truth = int(recorder.communicate(b"\n")[0])
    fleet("push", "perf.data.2", "perf.data.1")
    found = explained(fleet, "--slower-than", "400ms")
    assert found["slow"]["count"] == 1
    computed = sum(time for key, time in by_origin(found).items() if key[0] == "cpu" and "plant" in key)
    assert computed == pytest.approx(truth, rel=0.15)
    sampled = fleet.profile("--span", "request", "--slower-than", "400ms")
    assert sum(weight for key, weight in sampled.items() if ";plant" in key) == pytest.approx(truth, rel=0.2)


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


FAULTS = {
    "answer lost": lambda forward: forward() and None,
    "refused by a proxy": lambda forward: (503, b"<html>busy</html>"),
    "error after 200": lambda forward: (200, b"Code: 252. DB::Exception: Too many parts"),
}


@pytest.mark.parametrize("table", ["samples", "recordings"])
def test_a_failed_insert_is_repeated_and_counts_once(fleet, files, table):
    paths = files[: len(FAULTS)]
    for path, fault in zip(paths, FAULTS.values(), strict=True):
        with relay(fleet.server, once(f"INTO+{table}", fault)) as url:
            assert "trying again" in fleet("push", path, url=url).stderr
    assert fleet.profile() == contents(*paths)


def test_an_insert_that_a_proxy_repeats_counts_once(fleet, files):
    with relay(fleet.server, once("INTO+samples", lambda forward: forward() and forward())) as url:
        assert "other rows than those sent" in fleet("push", files[0], url=url).stderr
    assert fleet.profile() == contents(files[0])


def test_two_pushes_at_once_count_once(fleet, files):
    with relay(fleet.server, once("INTO+recordings", lambda forward: fleet("push", files[0]) and forward())) as url:
        fleet("push", files[0], url=url)
    assert fleet.sql("SELECT count() FROM DB.recordings") == "2"
    assert fleet.profile() == contents(files[0])


def test_a_server_that_is_killed_midway_loses_nothing(shards, files):
    fleet = Fleet(shards[1])
    fleet("init")

    def crash(forward):
        answer = forward()
        fleet.server.kill()
        fleet.server.start()
        fleet.server.wait()
        return answer and None

    with relay(fleet.server, once("INTO+samples", crash)) as url:
        fleet("push", *files, url=url)
    assert fleet.sql("SELECT uniqExact(push) FROM DB.samples") == "4"
    assert fleet.profile() == contents(*files)


def test_rows_that_the_server_lost_are_missed_and_sent_again(fleet, files):
    fleet("push", files[0])
    fleet.sql("TRUNCATE TABLE DB.samples")
    fleet("push", files[1])
    for flags in ([], ["--span", "request"]):
        assert "push the files again" in fleet("query", *flags).stderr
    fleet("push", *files[:2])
    assert fleet.profile() == contents(*files[:2])
    for table in ("frames", "stacks"):
        fleet.sql(f"TRUNCATE TABLE DB.{table}")
        assert "lacks some stacks" in fleet("query").stderr
        assert ask("report", "fleet.data")["events"][0]["period"] == sum(
            ask("report", path)["events"][0]["period"] for path in files[:2]
        )


def test_a_damaged_answer_gives_no_profile(fleet, files):
    fleet("push", files[0])
    late = b"\r\n__exception__\r\ntag\r\nCode: 241. DB::Exception: Memory limit exceeded\n47 tag\r\n__exception__\r\n"
    for damage, message in (
        (lambda body: body + late, "Memory limit"),
        (lambda body: body[:-3] + late, "Memory limit"),
        (lambda body: body[:-3], "not ClickHouse's"),
        (lambda body: b"<html>Sign in</html>", "not ClickHouse's"),
    ):
        for trigger in ("sum(period)", "FROM stacks", "FROM frames"):
            with relay(fleet.server, once(trigger, lambda forward, d=damage: (200, d(forward()[1])))) as url:
                assert message in fleet("query", url=url, status=1).stderr
    assert not Path("fleet.data").exists()


def test_answers_with_random_damage_never_crash_a_query(fleet, files):
    fleet("push", files[0])
    answers, chance = {}, random.Random(1)

    def damage(text, forward):
        answers[text] = answers.get(text) or forward()
        body = bytearray(answers[text][1])
        if body and chance.random() < 0.3:
            body[chance.randrange(len(body))] = chance.choice([0, 0x7F, 0x80, 0xFF])
        return answers[text][0], body

    with relay(fleet.server, damage) as url:
        statuses = {fleet("query", url=url, status=None).returncode for _ in range(25)}
    assert statuses <= {0, 1} and len(answers) >= 5


def publish(path, name):
    shutil.copy(path, "profiles/unfinished")
    os.rename("profiles/unfinished", f"profiles/{name}")


@contextmanager
def watching(fleet, url=None):
    """Follows the directory "profiles", and gives a function for what has been said."""
    with (
        open("log", "w") as log,
        subprocess.Popen(fleet.argv("push", "--watch", "profiles", url=url), stderr=log) as watcher,
    ):
        try:
            yield Path("log").read_text
        finally:
            watcher.terminate()


def test_watch_follows_a_directory_through_an_outage(fleet, files):
    os.mkdir("profiles")
    publish(files[0], "perf.data.1")
    Path("profiles/perf.data.notes.1").write_text("not a recording, nor of the series")
    shutil.copy(files[2], "profiles/perf.data.5.part")
    up = threading.Event()
    with relay(fleet.server, lambda _, forward: up.is_set() and forward()) as url, watching(fleet, url) as said:
        wait_until(lambda: "trying again" in said())
        os.remove("profiles/perf.data.1")  # as --switch-max-files does
        publish(files[1], "perf.data.4")
        up.set()
        wait_until(lambda: said().count(": pushed") == 2)
        assert fleet.profile() == contents(*files[:2])
        publish(files[2], "perf.data.1")  # the recorder has started again
        wait_until(lambda: said().count(": pushed") == 3)
    assert fleet.profile() == contents(*files)
    assert said().count("notes.1") == 1 and "already" not in said()
    assert said().count("came and went") == 1 and "2 files before profiles/perf.data.4" in said()


def test_watch_waits_for_a_copy_that_has_stalled(fleet, files):
    os.mkdir("profiles")
    whole, copy = files[0].read_bytes(), Path("profiles/perf.data.1")
    copy.write_bytes(whole[: len(whole) // 2])
    with watching(fleet) as said:
        wait_until(lambda: "is not complete" in said())
        copy.write_bytes(whole)
        wait_until(lambda: ": pushed" in said())
    assert fleet.profile() == contents(files[0])


@contextmanager
def recorder_with_one_file(program, *mode):
    """Its second and last file comes when the block ends."""
    argv = [WAYMARK, "record", *mode, "-o", "profiles/perf.data", "--", program, "0"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        recorder.send_signal(signal.SIGUSR2)
        wait_until(Path("profiles/perf.data.1").exists)
        yield
        recorder.stdin.write(b"\n")
        recorder.stdin.flush()
        assert recorder.stdout.readline() == b"ready\n"
        recorder.communicate()


@pytest.mark.parametrize("mode", [["--switch-output"], ["--flight", "10m"]])
def test_watch_counts_each_of_a_recorders_samples_once(fleet, program, mode):
    os.mkdir("profiles")
    with watching(fleet) as said:
        with recorder_with_one_file(program, *mode):
            wait_until(lambda: "perf.data.1: pushed" in said())
        wait_until(lambda: "perf.data.2: pushed" in said())
    # A flight recorder's last snapshot holds the first.
    whole = ["profiles/perf.data.2"] + ([] if "--flight" in mode else ["profiles/perf.data.1"])
    assert ("the rest came with another" in said()) == ("--flight" in mode)
    assert_counted_once(fleet.profile(), contents(*whole))
    spans = sum(span["count"] for path in whole for span in ask("spans", path)["spans"])
    assert fleet.sql("SELECT count() FROM DB.spans") == str(spans)


def test_overlapping_snapshots_that_are_pushed_at_once_count_once(fleet, program):
    os.mkdir("profiles")
    with recorder_with_one_file(program, "--flight", "10m"):
        first, last = "profiles/perf.data.1", "profiles/perf.data.2"
    with relay(fleet.server, once("INTO+recordings", lambda forward: fleet("push", first) and forward())) as url:
        assert "pushed meanwhile" in fleet("push", last, url=url).stderr
    assert_counted_once(fleet.profile(), contents(last))


def test_a_recording_under_way_is_refused(fleet, program):
    with subprocess.Popen([WAYMARK, "record", "--", program, "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE):
        wait_until(lambda: "request" in waymark("spans", status=None).stdout)
        assert "still being written" in fleet("push", status=1).stderr


def test_a_bad_file_does_not_stop_the_others(fleet, files):
    Path("junk").write_bytes(b"\0junk" * 100)
    said = fleet("push", "junk", "absent", moved(files[1], "future", 2**33), files[0], status=1).stderr
    assert "junk" in said and "absent" in said and "future: its times" in said
    assert fleet.profile() == contents(files[0])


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
    for statement in fleet("init", "--print").stdout.replace("(1)", "(3)").replace("(2)", "(3)").split(";\n")[:-1]:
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
    Path("login").write_text(f"reader:{clickhouse.PASSWORD}\r\n")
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


@pytest.mark.parametrize("is_off", [0, 1])
def test_inserts_are_awaited_where_a_profile_says_otherwise(fleet, files, is_off):
    """The server may be too old for the setting, so the relay answers for it."""
    inserts = []

    def meddle(text, forward):
        if "system.settings" in text:
            return 200, struct.pack("<BQ", 0xFF, is_off)
        if "INSERT" not in text:
            return forward()
        inserts.append("wait_for_async_insert=1" in text)
        return 200, b""

    with relay(fleet.server, meddle) as url:
        fleet("push", files[0], "--retry-for", "1ms", url=url, status=None)
    assert set(inserts) == {bool(is_off)}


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
