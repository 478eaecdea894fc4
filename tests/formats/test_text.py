"""The text of perf script, and bpftrace's maps, as input."""

import collections
import random
import re
import textwrap
from pathlib import Path

import pytest
from support import ask, build, need, rows, run, stack_weights, waymark

SCRIPT = """\
# ========
# hostname : web1
# ========
#
pool worker 2    70/71    [001]   100.000250:     250000 cpu-clock:
\tffffffff81234567 vfs_read+0x17 ([kernel.kallsyms])
\t           f82ad read@@GLIBC_2.2.5+0x4d (/lib/libc.so.6)
\t            1180 Map<int, char>::find(int) const+0x10 (inlined)
\t            1180 run+0x20 (/srv/my app (deleted))

app    70/70    [000]   101.500000:     750000 cpu-clock:
\t            11c0 add+0x4 (/srv/app)
\t            1200 main+0x9 (/srv/app)

"""
STACKS = {"pool worker 2;run;Map<int, char>::find(int) const;read;vfs_read_[k]": 250000, "app;main;add": 750000}
MAPS = """\
Attaching 2 probes...

@calls: 3
@[
    vfs_read+12
    do_syscall_64+91
,
    read+18
    main+44
, my server, 70]: 7
@[,
    parse+3
    main+50
, my server, 70]: 21
"""


def saved(content):
    Path("profile.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return "profile.txt"


EACH_WAY_TO_SAVE = pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.rstrip(),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.encode("utf-16"),
        lambda text: text.expandtabs(),
        lambda text: textwrap.indent(text, "    "),
        lambda text: textwrap.indent(text, "\t"),
        lambda text: re.sub(r"(?m)^[ \t]+", "", text),
    ],
    ids=range(10),
)


@EACH_WAY_TO_SAVE
def test_script_however_it_was_saved(save):
    assert stack_weights(saved(save(SCRIPT))) == STACKS
    assert waymark("report", "profile.txt").stderr == ""


@EACH_WAY_TO_SAVE
def test_maps_however_they_were_saved(save):
    expected = {"my server;main;read;do_syscall_64_[k];vfs_read_[k]": 7, "my server;main;parse": 21}
    assert stack_weights(saved(save(MAPS))) == expected


def test_ids_times_and_the_header_are_kept():
    saved(SCRIPT)
    found = {(row["pid"], row["tid"], row["cpu"]) for row in rows("pid,tid,cpu", "profile.txt")}
    assert found == {(70, 71, 1), (70, 70, 0)}
    assert stack_weights("profile.txt", "--time", "1s,") == {"app;main;add": 750000}
    assert "web1" in waymark("info", "profile.txt").stdout
    assert re.findall(r" (\S+): +\d+ cpu-clock", waymark("script", "profile.txt").stdout) == [
        "100.000250",
        "101.500000",
    ]
    waymark("view", "profile.txt", "-o", "page.html")


@pytest.mark.parametrize(
    ("heading", "thread", "weight"),
    [
        ("java 19983 cycles:", "java", 1),
        ("Web Content  4037 [003] 876.412696: cycles:ppp:", "Web Content", 1),
        ("tmux: server 12 876.412696123:       1001 cycles:u:", "tmux: server", 1001),
        ("kworker/0:1 12/12 [000] 876.412696: sched:sched_switch: prev_comm=a b ==> next_pid=0", "kworker/0:1", 1),
        ("GC 1.5: 7 12 K 876.412696: 30 page-faults:", "GC 1.5: 7", 30),
        ("cc1", "cc1", 1),
    ],
)
def test_headings_of_old_and_new_perfs(heading, thread, weight):
    text = f"{heading}\n\t          401136 leaf (/bin/a)\n\t          401200 main (/bin/a)\n\n"
    assert stack_weights(saved(2 * text)) == {f"{thread};main;leaf": 2 * weight}


def test_a_data_address_does_not_take_the_place_of_the_stack():
    Path("faults").write_text(SCRIPT.replace("cpu-clock:", "page-faults:     55bf0764e240 table (/srv/app)"))
    assert stack_weights("faults") == STACKS


def test_a_path_is_no_time():
    place = "          401136 leaf (/opt/app 1.5: new/a)"
    assert stack_weights(saved(f"app 12 cycles:\n\t{place}\n\napp 12 cycles: {place}\n")) == {"app;leaf": 2}


def test_samples_without_periods_are_not_time():
    (event,) = ask("report", saved(re.sub(r" +\d+ cpu-clock", " cpu-clock", SCRIPT)))["events"]
    assert (event["unit"], event["period"]) == (None, 2)


def test_no_file_is_consulted_for_names():
    text = f"a 1 1.000000: 1 cycles:\n\t 1100 [unknown] ({build('shares.c')})\n\t 1101 told (/bin/sh)\n"
    assert stack_weights(saved(text)) == {"a;told;[unknown]": 1}


def test_a_recording_survives_being_printed():
    waymark("record", "-e", "cpu-clock", "--", build("shares.c"))

    def sampled(keys, path):
        return {tuple(row[key] for key in keys.split(",")): row["period"] for row in rows(keys, path) if row["samples"]}

    gaps = ("[running, not sampled]", "[kernel, not sampled]")
    stacks = {stack: weight for stack, weight in stack_weights().items() if not stack.endswith(gaps)}
    assert stack_weights("-", input=waymark("script", "--header", "--show-all-events").stdout) == stacks
    saved(waymark("script", "-F", "+pid,+srcline").stdout)
    for keys in "pid,tid,comm,symbol", "dso,symbol":
        assert sampled(keys, "profile.txt") == sampled(keys, "perf.data")
    assert rows("srcline", "profile.txt")[0] == rows("srcline")[0]


def test_what_perf_prints():
    need("perf")
    waymark("record", "-e", "cpu-clock:u", "--", build("shares.c"))
    expected = {row["comm"]: row["samples"] for row in rows("comm") if row["samples"]}
    for flags in ["--header"], ["-G"], ["-F", "comm,event,ip,sym"], ["-F", "+pid,+misc", "--ns", "--show-mmap-events"]:
        saved(run("perf", "script", "--no-inline", *flags).stdout)
        assert {row["comm"]: row["samples"] for row in rows("comm", "profile.txt")} == expected, flags
        assert rows("symbol", "profile.txt")[0]["symbol"] == "leaf"
        assert waymark("report", "profile.txt").stderr == ""


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (
            SCRIPT.replace("\t            1200", "Lost 3 chunks!\n\t            1200"),
            0,
            "1 line without a sample, first at line 13",
        ),
        (SCRIPT[: SCRIPT.index("pool")], 1, "has no samples"),
        (SCRIPT.replace("250000", str(2**64 - 1)), 1, "64 bits"),
        (MAPS + MAPS, 0, "printed more than once"),
        (MAPS + "@[\n    cut+1\n", 0, "line 15"),
        ("@[bash]: 3\n@[sshd]: 9\n", 1, "no map has stacks"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_named(content, status, message):
    assert message in waymark("report", saved(content), status=status).stderr


@pytest.mark.parametrize("seed", range(8))
def test_any_samples_come_back_summed(seed):
    rng = random.Random(seed)
    names = ["f", "add", "g h", "operator()(int, char*) const", "größe", "operator+", "JS:*f a.js:1:2", "[unknown]"]
    threads = ["app", "pool 2", "#3", "a:b: c", "[x] 1/2", "dead"]
    has_pid, has_cpu, has_period, has_offset = (rng.random() < 0.6 for _ in range(4))
    expected, text = collections.Counter(), ""
    for time in range(200):
        tid, period, frames = rng.randrange(6), rng.randrange(1, 2**40), rng.choices(names, k=rng.randint(1, 6))
        text += f"{threads[tid]} {'9/' * has_pid}{tid + 10} {'[002] ' * has_cpu} {time}.000001: "
        text += f"{period:10} " * has_period + "cycles:\n"
        for name in reversed(frames):
            offset = "+0x1f" * (has_offset and name != "[unknown]")
            text += f"\t{rng.randrange(0x1000, 0x1010):16x} {name}{offset} (/lib/{rng.choice('ab')}.so)\n"
        text += "\n"
        expected[";".join([threads[tid], *frames])] += period if has_period else 1
    assert stack_weights(saved(text)) == expected

    for damaged in bytearray(text.encode()), bytearray(50 * MAPS.encode()):
        for _ in range(200):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        assert waymark("report", saved(damaged), status=None).returncode in (0, 1)
