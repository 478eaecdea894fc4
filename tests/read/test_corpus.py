"""Recordings from other people's machines, in the directory that $WAYMARK_CORPUS names."""

import json
import os
import re
import struct
from collections import Counter
from pathlib import Path

import pytest
from support import ask, need, run, waymark

CORPUS = Path(os.environ.get("WAYMARK_CORPUS", "/nonexistent")).resolve()
EXPECTED = json.loads((CORPUS / "expected.json").read_text()) if CORPUS.is_dir() else {}

pytestmark = pytest.mark.skipif(not EXPECTED, reason="needs $WAYMARK_CORPUS")


def path_of(name):
    return CORPUS / f"{name}.data"


@pytest.mark.parametrize("name", EXPECTED or ["none"])
def test_samples_are_as_expected_and_survive_a_rewrite(name):
    expected = EXPECTED[name]
    waymark("export", path_of(name), "-o", "new.data")
    before, after = (ask("report", path, "--sort", "pid,tid,symbol")["events"] for path in (path_of(name), "new.data"))
    assert before == after
    by_tid = Counter()
    for row in (row for event in before for row in event["rows"]):
        by_tid[f"{row['pid']}/{row['tid']}"] += row["samples"]
    assert {key: by_tid[key] for key in expected.get("by_tid", {})} == expected.get("by_tid", {})
    period = sum(event["period"] for event in before)
    assert period == expected.get("period", period)


@pytest.mark.parametrize("name", ["lpd-pipe-zstd2-dwarf-spanning", "lpd-sleep-perf6.16", "sp-arm64-dwarf-4.4"])
def test_perf_reads_the_rewritten_file(name):
    need("perf")
    waymark("export", path_of(name), "-o", "new.data")
    events = run("perf", "script", "-i", "new.data", "-F", "event").stdout
    assert len(events.split()) == EXPECTED[name]["records"]["SAMPLE"]


def test_a_kernel_describes_its_tracepoints():
    assert 'kprobes:myopen: (ffffffffa9a84150) name="perf.data" dfd=-100' in (
        waymark("script", path_of("sp-tracepoint-dynamic-5.4")).stdout
    )


def stored_traces(path):
    """Each CPU's AUXTRACE payloads, found by searching the file for their records' headers."""
    data, traces = path.read_bytes(), {}
    for found in re.finditer(re.escape(struct.pack("<IHH", 71, 0, 48)), data):
        size, _, _, _, _, cpu = struct.unpack_from("<QQQIii", data, found.end())
        traces[cpu] = traces.get(cpu, b"") + data[found.start() + 48 :][:size]
    return traces


@pytest.mark.parametrize(
    ("name", "synchronisation"),
    [
        ("q-intel-pt-4.14", b"\x02\x82" * 8),
        ("q-pipe-intel-pt-4.14", b"\x02\x82" * 8),
        ("sp-coresight-4.19", bytes(8)),
        ("sp-coresight-hw-id-6.6", bytes(8)),
    ],
)
def test_hardware_traces_are_extracted(name, synchronisation):
    traces = stored_traces(path_of(name))
    assert any(synchronisation in trace for trace in traces.values())
    for cpu, trace in traces.items():
        waymark("export", path_of(name), "--format", "aux", "--cpu", cpu, "-o", "trace")
        assert Path("trace").read_bytes() == trace
