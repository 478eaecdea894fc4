"""export --format perf and aux."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import specimens
from support import WAYMARK, ask, build, need, run, waymark


def stacks(path):
    return sorted(waymark("export", "--format", "folded", path).stdout.splitlines())


def test_stack_copies_become_chains_and_keep_their_names():
    need("perf")
    program = build("stacks.c")
    flags = ["-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 2000, "--call-graph", "dwarf", "--user-callchains"]
    if run("perf", "record", "-o", "perf.data", *flags, program, "ends_in_a_call", status=None).returncode:
        pytest.skip("perf cannot record here")
    before = stacks("perf.data")
    assert any(";main;ends_in_a_call;gives_up;leaf" in stack for stack in before)

    waymark("export", "-o", "small.data")
    assert os.path.getsize("small.data") * 10 < os.path.getsize("perf.data")
    text = run("perf", "script", "-i", "small.data", "--no-inline", "-F", "event,ip,sym").stdout
    assert text.count("cpu-clock") == ask("info")["records"]["SAMPLE"]
    assert re.search(r"leaf\n.* gives_up\n", text)

    program.unlink()
    assert stacks("small.data") == before


@pytest.mark.parametrize("name", ["every_field", "every_record", "group", "tracepoint-pipe", "carrier", "stack_copy"])
def test_a_rewritten_recording_says_the_same(name):
    Path("perf.data").write_bytes(specimens.all_files()[name])
    waymark("export", "-o", "new.data")
    flags = ["--show-task-events", "--show-mmap-events", "--show-switch-events", "--show-lost-events"]
    before, after = (waymark("script", *flags, path).stdout for path in ("perf.data", "new.data"))
    assert before and before == after


def test_an_old_pipe_becomes_a_file_that_new_perf_accepts():
    made = specimens.plain()
    end_of_features = made.record(80, made.words([29]))
    cpu_map = made.pack("IHH3H", 74, 0, 14, 0, 1, 0)
    made.records[:0] = [end_of_features, cpu_map]
    Path("perf.data").write_bytes(made.as_pipe())
    waymark("export", "-o", "new.data")
    written = Path("new.data").read_bytes()
    assert made.record(74, cpu_map[8:]) in written
    assert not int.from_bytes(written[72:104], "little") >> 29
    assert stacks("new.data") == stacks("perf.data")


def test_a_pipe_gets_the_same_bytes_as_a_file():
    specimens.plain().save()
    waymark("export", "-o", "new.data")
    piped = subprocess.run([WAYMARK, "export", "--format", "perf"], capture_output=True, check=True).stdout
    assert piped == Path("new.data").read_bytes()
    assert os.stat("new.data").st_mode & 0o077 == 0


def test_filters_choose_the_samples():
    specimens.simpleperf().save()
    waymark("export", "--comm", "worker", "-o", "new.data")
    assert stacks("new.data") == ["worker;outer;inner 240"]
    specimens.group().save()
    assert "without filters" in waymark("export", "--time", "1us,", "-o", "new.data", status=1).stderr
    assert stacks("new.data") == ["worker;outer;inner 240"]


@pytest.mark.parametrize("big_endian", [False, True])
def test_each_cpu_has_its_own_trace(big_endian):
    made = specimens.plain(big_endian=big_endian)
    chunks = [(b"one,1st.", 0, 1), (b"two,1st.", 0, 2), (b"one,2nd.", 8, 1), (b"two,3rd.", 16, 2)]
    made.add(*(made.auxtrace(*chunk) for chunk in chunks)).save()
    first, second = (waymark("export", "--format", "aux", *flags) for flags in ([], ["--cpu", "2"]))
    assert (first.stdout, second.stdout) == ("one,1st.one,2nd.", "two,1st.two,3rd.")
    assert "--cpu 1, --cpu 2" in first.stderr and "gaps" not in first.stderr
    assert "several" not in second.stderr and "gaps" in second.stderr
    assert "only for --cpu 1" in waymark("export", "--format", "aux", "--cpu", "0", status=1).stderr


def test_a_recording_without_a_trace_says_so():
    specimens.plain().save()
    assert "no hardware trace" in waymark("export", "--format", "aux", "-o", "trace", status=1).stderr
    assert not Path("trace").exists()
