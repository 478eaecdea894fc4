"""Reports, info and flame graphs of one recording, whose true division of time is known."""

import csv
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import WAYMARK, as_ordinary_user, ask, build, need_root, rows, stack_weights, waymark

WORKER = "a_worker_whose_name_is_far_too_long_for_any_narrow_terminal_to_show"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    program = build("shares.c", output=directory / "shares")
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    done = waymark("record", "-e", "cpu-clock", "--", program, cwd=directory, env=environment)
    return directory / "perf.data", {name: int(tid) for name, tid, _ in map(str.split, done.stdout.splitlines())}


@pytest.fixture(autouse=True)
def tids(scratch, recording):
    (scratch / "perf.data").symlink_to(recording[0])
    return recording[1]


def total(*argv):
    return ask("report", *argv)["events"][0]["samples"]


def by(key, column, *argv):
    return {row[key]: row[column] for row in rows(key, *argv)}


def folded(*argv):
    return {tuple(stack.split(";")): weight for stack, weight in stack_weights(*argv).items()}


def on_terminal(columns, lines, *argv):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
    shown = b""
    with subprocess.Popen([WAYMARK, *argv], stdout=terminal), open(screen, "rb", 0) as stream, suppress(OSError):
        os.close(terminal)
        while chunk := stream.read(4096):
            shown += chunk
    return shown.decode().splitlines()


def test_self_and_total_time():
    whole, own = by("symbol", "total_samples"), by("symbol", "period")
    for function, share in {"first": 0.4, "recurse": 0.2, WORKER: 0.3, "main": 0.7, "inlined": 1}.items():
        assert whole[function] / total() == pytest.approx(share, abs=0.12)
    assert list(own.values()) == sorted(own.values(), reverse=True)
    assert next(iter(own)) == "inlined"
    assert next(iter(by("symbol", "samples", "--no-inline"))) == "leaf"
    assert (
        list(by("symbol", "total_period", "--children").values()) == sorted(by("symbol", "total_period").values())[::-1]
    )


@pytest.mark.parametrize("keys", ["comm", "pid", "tid", "cpu", "dso", "symbol", "srcline", "cpu,comm,dso,symbol"])
def test_each_sample_is_in_one_row(keys):
    table = rows(keys)
    assert sum(row["samples"] for row in table) == total()
    assert len({tuple(row[key] for key in keys.split(",")) for row in table}) == len(table)


def test_code_without_lines_is_listed_by_function():
    Path("stacks.txt").write_text("app;main;parse 3\napp;main;net/http.Get 2\n")
    lines = waymark("report", "--sort", "srcline", "stacks.txt").stdout
    assert "[unknown] in parse" in lines and "[unknown] in net/http.Get" in lines


def test_threads_and_processes(tids):
    found = {row["comm"]: (row["pid"], row["tid"]) for row in rows("comm,pid,tid") if row["samples"] > 5}
    assert found == {name: (tids["shares" if name == "worker" else name], tid) for name, tid in tids.items()}


@pytest.mark.parametrize(("order", "step"), [("top-down", 1), ("bottom-up", -1)])
def test_a_tree_holds_the_folded_stacks(order, step):
    wanted, found, path = Counter(), {}, []
    for stack, weight in folded().items():
        frames = tuple(frame.removesuffix("_[k]") for frame in stack[1:][::step])
        wanted.update({frames[:depth]: weight for depth in range(1, len(frames) + 1)})
    for row in rows("symbol", "-g", order):
        path[row["depth"] :] = [row["symbol"]]
        found[tuple(path)] = row["total_period"]
    assert found == wanted
    assert re.search(r"[├└] (first|recurse)\n", waymark("report", "-g", order).stdout)


def test_filters(tids):
    threads = by("tid", "samples")
    assert total("--tid", tids["worker"]) == threads[tids["worker"]]
    assert total("--pid", tids["shares"]) == total() - threads[tids["child"]]
    names = by("comm", "samples")
    assert total("--comm", "worker,child") == names["worker"] + names["child"]
    assert total("--dso", "shares") == rows("dso")[0]["samples"]
    assert total("--event", "cpu-clock") == total()
    assert total("--time", ",100ms") + total("--time", "100.000001ms,") == total()
    assert "child" not in by("comm", "samples", "--time", "0%-10%")
    assert sum(folded("--comm", "child").values()) == by("comm", "period")["child"]


def test_filters_that_match_nothing_say_so():
    assert "Nothing passes the filters" in waymark("report", "--comm", "wroker").stdout
    assert "only cpu-clock" in waymark("report", "--event", "cycles", status=1).stderr
    assert "not a range" in waymark("report", "--time", "2s,1s", status=2).stderr
    # From the samples' own times, since a busy machine may delay them.
    times = sorted(float(time.rstrip(":")) for time in waymark("script", "-F", "time").stdout.split())
    a, b = (int(times[len(times) * third // 3] * 1e3 - ask("info")["start_ns"] / 1e6) for third in (1, 2))
    for typed in f"{a}-{b}ms", f"{a},{b}ms", f"{a}ms-{b}", f"{a} ms - {b / 1000} s", f"{a}000µs,{b}ms":
        assert 0 < total("--time", typed) == total("--time", f"{a}ms,{b}ms") < total("--time", f",{b}ms")
    assert total("--time", "40-60%") == total("--time", "40%-60%") == total("--time", ",60%") - total("--time", ",40%")
    assert total("--time", ",40%") < total("--time", ",100%") == total()


def test_a_stripped_file_is_explained():
    assert "stripped" not in waymark("report").stdout
    waymark("record", "-o", "bare.data", "--", build("stacks.c", "-s"), "ends_in_a_call")
    assert "stacks is stripped" in waymark("report", "bare.data").stdout


def test_limits():
    assert rows("symbol", "--limit", 2) == rows("symbol")[:2]
    assert min(by("symbol", "total_samples", "--percent-limit", 50).values()) >= total() / 2


def test_csv_and_text_say_what_json_says():
    table = csv.DictReader(waymark("report", "--format", "csv").stdout.splitlines())
    wanted = rows("dso,symbol")
    assert list(table) == [{"event": "cpu-clock"} | {key: str(value) for key, value in row.items()} for row in wanted]
    share = f"{100 * wanted[0]['period'] / sum(row['period'] for row in wanted):.2f}%"
    assert re.search(rf"{share} +\S+% +{wanted[0]['samples']} +shares +inlined\n", waymark("report").stdout)


@pytest.mark.parametrize("argv", [[], ["-g", "top-down"], ["-g", "bottom-up"], ["--sort", "symbol,srcline"]])
@pytest.mark.parametrize("columns", [56, 80])
def test_a_table_fits_the_terminal(columns, argv):
    table = [line for line in on_terminal(columns, 100, "report", *argv) if re.match(r" *(\S+%|-) ", line)]
    assert max(map(len, table)) <= columns
    assert any(re.search(r"a_w\w*\.\.\.\w*show", line) for line in table)
    assert WORKER in waymark("report", *argv).stdout


def test_a_recording_from_a_pipe():
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as pipe:
        assert waymark("report", "-", stdin=pipe.stdout).stdout == waymark("report", "-i", "perf.data").stdout


@pytest.mark.parametrize("command", ["report", "info", "maps"])
def test_what_is_no_recording_is_refused_by_name(command):
    Path("empty").touch()
    for path in ("absent", "empty", "/tmp", WAYMARK):
        done = waymark(command, path, status=1)
        assert (done.stdout, str(path) in done.stderr) == ("", True)


def test_another_users_recording_is_explained():
    need_root()
    waymark("record", "-o", "roots.data", "--", "true")
    assert "record with --user" in as_ordinary_user("report", "roots.data", status=1).stderr


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([WAYMARK, "report"], stdout=full).returncode == 1


def test_info():
    info = ask("info")
    assert (info["complete"], info["embedded_names"], info["kernel"]) == (True, True, os.uname().release)
    assert (info["records"]["FORK"], info["records"]["EXIT"]) == (2, 3)
    assert info["events"][0]["samples"] == total()
    assert f"cpu-clock: {total()} samples" in waymark("info").stdout
    assert "records.FORK,2\n" in waymark("info", "--format", "csv").stdout


def test_folded_stacks():
    stacks = folded()
    assert sum(stacks.values()) == ask("report")["events"][0]["period"]
    assert any(stack[0] == "shares" and stack[-7:] == ("main", *["recurse"] * 4, "leaf", "inlined") for stack in stacks)


def test_a_flame_graph_is_drawn_to_scale_and_needs_no_network():
    waymark("export", "-o", "flame.svg")
    text = Path("flame.svg").read_text()
    assert not re.findall(r"https?://(?!www\.w3\.org/)", text)
    widths = Counter()
    for frame in ElementTree.fromstring(text).iterfind(".//{*}svg[@x][{*}title]"):
        widths[frame.findtext("{*}title").split()[0]] += float(frame.get("width").rstrip("%"))
    totals = by("symbol", "total_period")
    assert widths["first"] / widths[WORKER] == pytest.approx(totals["first"] / totals[WORKER], rel=0.01)


def test_an_export_does_not_overwrite_its_input():
    waymark("export", "--format", "folded", "-o", "perf.data", status=2)
    assert ask("info")["complete"]


def test_a_threads_name_stays_text():
    name = '=<i>;"\x1b[1m&,'
    os.link(build("identity.c", "-DNAME=alpha"), name)
    waymark("record", "-o", "odd.data", "--", f"./{name}", input="")
    assert rows("comm", "odd.data")[0]["comm"] == name
    assert ',"\'=<i>;""\\x1b[1m&,",' in waymark("report", "odd.data", "--sort", "comm", "--format", "csv").stdout
    assert Counter(folded("odd.data")).most_common(1)[0][0][0] == '=<i>:"\\x1b[1m&,'
    for argv in (["report", "--sort", "comm,dso"], ["maps"], ["info"]):
        assert "\x1b" not in waymark(*argv, "odd.data").stdout
    assert "=<i>" in "".join(ElementTree.fromstring(waymark("export", "odd.data", "--format", "svg").stdout).itertext())
