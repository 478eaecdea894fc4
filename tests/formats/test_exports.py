"""Each export, read by a real consumer, which must find the totals that report does."""

import base64
import collections
import gzip
import json
import os
import re
import time
from pathlib import Path

import pytest
from support import PROGRAMS, ROOT, WAYMARK, ask, need, need_to_run, run, waymark
from workloads import build_shifts

CONSUMERS = ROOT / "tests" / "consumers"
REQUESTS = 20
FORMATS = {
    "a.pprof": "pprof",
    "a.pb.gz": "pprof",
    "a.firefox.json": "firefox",
    "a.trace.json": "chrome",
    "a.speedscope.json": "speedscope",
    "callgrind.out.7": "callgrind",
    "a.perfcore": "perfcore",
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("exports")
    waymark("record", "-o", directory / "perf.data", "--", build_shifts(directory / "shifts"), 2000, 8000, 1000)
    return directory / "perf.data"


def export(recording, name, *options):
    waymark("export", recording, "-o", name, *options)
    return Path(name).resolve()


def reported(recording, key, *options):
    (event,) = ask("report", recording, "--sort", "symbol", *options)["events"]
    return {row["symbol"]: row[key] for row in event["rows"] if row[key]}


def sampled(amounts):
    """Without the time that no sample covers, for which these formats need samples that stand in."""
    return {name: amount for name, amount in amounts.items() if amount and "not sampled" not in name}


def shares(amounts):
    return {name: amount / sum(amounts.values()) for name, amount in amounts.items()}


def package(path):
    need("node", "npm")
    if int(run("node", "-p", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("needs Node.js 20")
    if not (CONSUMERS / "node_modules" / ".package-lock.json").exists():
        done = run("npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts", cwd=CONSUMERS, status=None, timeout=300)
        if done.returncode:
            pytest.skip(f"needs what npm could not install: {done.stderr[:200]}")
    return CONSUMERS / "node_modules" / path


def pprof_top(path, *options):
    """Self and total nanoseconds by function."""
    need("go")
    text = run("go", "tool", "pprof", "-symbolize=none", "-top", "-unit=ns", "-nodefraction=0", *options, path).stdout
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*)$", text, re.MULTILINE)
    totals = {name: int(total) for _, total, name in rows if name != "[truncated]"}  # It is no function of a report.
    return {name: int(flat) for flat, _, name in rows if int(flat)}, totals


def test_pprof(recording):
    path = export(recording, "a.pprof")
    assert pprof_top(path) == (reported(recording, "period"), reported(recording, "total_period"))
    for span in ("request", "parse"):
        assert pprof_top(path, f"-tagfocus=span={span}")[0] == reported(recording, "period", "--span", span)


def test_pprof_of_waits(recording):
    waits = reported(recording, "period", "--measure", "off-cpu")
    assert sum(waits.values()) > 50e6
    assert pprof_top(export(recording, "a.pprof", "--measure", "off-cpu"))[0] == waits


def test_pprof_has_the_first_line_of_each_function(recording):
    need("go")
    raw = run("go", "tool", "pprof", "-symbolize=none", "-raw", export(recording, "a.pprof")).stdout
    (start,) = {int(line) for line in re.findall(r" query \S+ s=(\d+)", raw)}
    assert "STEP(query)" in (PROGRAMS / "shifts.c").read_text().splitlines()[start - 1]


def callgrind_costs(path, inclusive):
    need("callgrind_annotate")
    done = run("callgrind_annotate", "--auto=no", "--threshold=100", f"--inclusive={inclusive}", path)
    assert done.stderr == ""
    costs = collections.Counter()
    for cost, name in re.findall(r"^ *([\d,]+) \(.*\)  [^ :]*:(.*) \[.*\]$", done.stdout, re.MULTILINE):
        costs[name] += int(cost.replace(",", ""))
    return costs


def test_callgrind(recording):
    path = export(recording, "a.callgrind")
    assert sampled(callgrind_costs(path, "no")) == sampled(reported(recording, "period"))
    assert callgrind_costs(path, "yes")["query"] == reported(recording, "total_period")["query"]


def test_callgrind_counts_recursion_once():
    Path("a.folded").write_text("app;even;odd;even;odd 30\napp;even;odd;even 7\napp;even 1\napp;odd 100\n")
    assert callgrind_costs(export("a.folded", "a.callgrind"), "yes") == {"app": 138, "even": 38, "odd": 137}


def test_firefox(recording, scratch):
    program = package("@firefox-devtools/profiler-cli/dist/profiler-cli.js")
    env = {**os.environ, "PROFILER_CLI_SESSION_DIR": str(scratch), "PROFILER_CLI_NO_SYMBOLICATE": "1"}

    def profiler(*argv, status=0):
        return run("node", program, *argv, "--session", "test", env=env, status=status)

    # It gives its daemon half a second to start, and leaves it starting after that.
    profiler("load", export(recording, "a.firefox.json"), status=None)
    try:
        deadline = time.monotonic() + 60
        while (done := profiler("thread", "select", "t-0", status=None)).returncode:
            assert time.monotonic() < deadline, done.stderr
        functions = json.loads(profiler("thread", "functions", "--json").stdout)["functions"]
        markers = json.loads(profiler("thread", "markers", "--json").stdout)["byType"]
        (process,) = json.loads(profiler("profile", "info", "--json").stdout)["processes"]
    finally:
        profiler("stop", status=None)

    samples = collections.Counter()
    for function in functions:
        samples[function["name"]] += function["selfSamples"]
    assert shares(sampled(samples)) == pytest.approx(shares(sampled(reported(recording, "period"))), rel=0.01)
    # It takes no time from the first sample, nor more than has passed since the one before.
    assert process["cpuMs"] * 1e6 == pytest.approx(sum(reported(recording, "period").values()), rel=0.1)
    markers = {marker["markerName"]: marker for marker in markers}
    assert [markers[name]["count"] for name in ("request", "served", "left")] == [REQUESTS] * 3
    for span in ask("spans", recording)["spans"]:
        assert markers[span["name"]]["durationStats"]["max"] * 1e6 == pytest.approx(span["max_ns"])


def test_chrome(recording):
    package("@paulirish/trace_engine")
    found = json.loads(run("node", CONSUMERS / "devtools.js", export(recording, "a.trace.json")).stdout)
    assert found["samples"].pop("(idle)") >= REQUESTS // 2
    assert sampled(found["samples"]) == sampled(reported(recording, "samples"))
    assert max(found["self"], key=found["self"].get) == "query"
    for span in ask("spans", recording)["spans"]:
        durations = [event["dur"] for event in found["events"] if event["name"] == span["name"]]
        assert (len(durations), max(durations) * 1e3) == (span["count"], pytest.approx(span["max_ns"]))
    assert [event["args"]["arg1"] for event in found["events"] if event["name"] == "served"] == list(range(REQUESTS))


def test_chrome_has_small_times_and_no_idle_samples_where_perfetto_looks(recording):
    events = json.loads(export(recording, "a.trace.json").read_text())["traceEvents"]
    chunks = [event["args"]["data"].get("cpuProfile") for event in events if event["ph"] == "P"]
    names = {node["id"]: node["callFrame"]["functionName"] for chunk in chunks if chunk for node in chunk["nodes"]}
    counted = collections.Counter(names[node] for chunk in chunks if chunk for node in chunk["samples"])
    assert sampled(counted) == sampled(reported(recording, "samples"))
    assert min(event["ts"] for event in events if event["ph"] == "P") < 1e6


def test_firefox_has_a_schema_for_every_field_of_a_marker():
    need_to_run(str(WAYMARK), "record", "--syscalls", "--", "cat", "/proc/self/stat")
    profile = json.loads(export("perf.data", "a.firefox.json").read_text())
    known = {schema["name"]: {field["key"] for field in schema["data"]} for schema in profile["meta"]["markerSchema"]}
    markers = [data for thread in profile["threads"] for data in thread["markers"]["data"] if data]
    assert any("file" in data for data in markers)
    assert [data for data in markers if set(data) - known[data["type"]] - {"type", "cause"}] == []


def test_speedscope(recording, scratch):
    need("chromium")
    page = package("speedscope/dist/release/index.html")
    profile = base64.b64encode(export(recording, "a.speedscope.json").read_bytes()).decode()
    Path("load.js").write_text(f"speedscope.loadFileFromBase64('a.speedscope.json', '{profile}')")
    shown = run(
        "chromium",
        *("--headless", "--no-sandbox", f"--user-data-dir={scratch}/browser", "--enable-unsafe-swiftshader"),
        *("--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-proxy-server"),
        *("--virtual-time-budget=5000", "--window-size=800,3000", "--dump-dom"),
        f"{page.as_uri()}#localProfilePath={scratch}/load.js&view=sandwich",
    ).stdout
    rows = re.findall(r"([\d.]+)ms \(\S+\)\|([\d.]+)(ms|ns) \(\S+\)\|(\w+)", re.sub(r"(<[^>]*>)+", "|", shown))
    totals = reported(recording, "total_period")
    assert rows[0][3] == "query"
    assert float(rows[0][1]) == pytest.approx(reported(recording, "period")["query"] / 1e6, abs=0.01)
    assert [float(row[0]) for row in rows if row[3] == "main"] == [pytest.approx(totals["main"] / 1e6, abs=0.01)]


@pytest.mark.parametrize("name", FORMATS)
def test_the_name_implies_the_format_and_a_filter_may_leave_nothing(recording, name):
    implied = export(recording, name, "--comm", "nobody").read_bytes()
    assert implied == export(recording, "named", "--comm", "nobody", "--format", FORMATS[name]).read_bytes()
    assert b"query" not in (gzip.decompress(implied) if FORMATS[name] == "pprof" else implied)


def test_what_is_not_clear_or_possible_is_refused(recording):
    assert "several formats" in waymark("export", recording, "-o", "a.json", status=2).stderr
    Path("a.folded").write_text("app;main 1\n")
    for name in ("a.firefox.json", "a.trace.json", "a.perfcore"):
        assert "no times" in waymark("export", "a.folded", "-o", name, status=1).stderr
        assert not Path(name).exists()


@pytest.mark.parametrize("name", ["a.pprof", "a.speedscope.json", "a.callgrind"])
def test_no_name_reaches_a_consumer_with_its_controls(name):
    Path("a.folded").write_bytes(b"a\x1bpp;cl\x1b[2Jear\xff 1\n")
    written = export("a.folded", name).read_bytes()
    written = gzip.decompress(written) if name == "a.pprof" else written
    assert b"[2Jear" in written
    assert b"\x1b[2J" not in written and b"ear\xff" not in written
