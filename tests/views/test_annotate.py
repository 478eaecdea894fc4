"""annotate: counts fall on the lines that burn, and instructions are the ones that objdump finds."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import PROGRAMS, ask, build, need, rows, run, waymark

COUNTS = ("samples", "period", "total_samples", "total_period")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("annotate")
    waymark("record", "-o", directory / "perf.data", "--", build("lines.c", output=directory / "lines"))
    return directory / "perf.data"


def line_with(annotation, comment):
    (line,) = (line for line in annotation["files"][0]["lines"] if f"/* {comment} */" in line["text"])
    return line


def disassembled(program, function, objdump="objdump"):
    """Each instruction's mnemonic, by its address."""
    need(objdump)
    text = run(objdump, f"--disassemble={function}", "--no-show-raw-insn", program).stdout
    return {int(address, 16): name for address, name in re.findall(r"^ +([0-9a-f]+):\t(\S+)", text, re.MULTILINE)}


def instructions(body):
    return {int(body["address"], 16) + code["offset"]: code for code in body["instructions"]}


def invent(program, stacks, base=0x10000000):
    """A profile with samples at these addresses of a program that is never run."""
    common = {"pid": 1, "tid": 1, "timestamp": 1}
    events = [{"type": "mmap", "ptr": base, "size": 1 << 24, "name": f"{program}: .text", **common}]
    events += [{"type": "sample", "stack": [base + address for address in stack], **common} for stack in stacks]
    Path("invented").write_text(json.dumps({"events": events}))
    return "invented"


def test_lines(recording):
    subject = ask("annotate", "subject", recording)
    heavy, light = line_with(subject, "heavy"), line_with(subject, "light")
    assert heavy["samples"] > 1.5 * light["samples"] > 20
    assert heavy["samples"] + light["samples"] >= 0.95 * subject["samples"]
    for call in (line_with(subject, "inlined call"), line_with(subject, "real call")):
        assert call["samples"] <= 2 and call["total_samples"] > 15
    assert ask("annotate", recording) == subject


@pytest.mark.parametrize("function", ["subject", "helper", "recur", "main"])
def test_totals_are_those_of_report(recording, function):
    (row,) = (row for row in rows("symbol", recording) if row["symbol"] == function)
    annotation = ask("annotate", function, recording)
    assert [annotation[key] for key in COUNTS] == [row[key] for key in COUNTS]
    assert sum(line["samples"] for file in annotation["files"] for line in file["lines"]) == row["samples"]
    assert max(line["total_samples"] for line in annotation["files"][0]["lines"]) <= row["total_samples"]


def test_instructions(recording):
    (body,) = ask("annotate", "subject", recording)["bodies"]
    assert instructions(body).keys() == disassembled(recording.parent / "lines", "subject").keys()
    (call,) = (code for code in body["instructions"] if code["target"] == "callee")
    assert call["total_samples"] > 15
    assert {(body["symbol"]) for body in ask("annotate", "helper", recording)["bodies"]} == {"subject", "main"}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
def test_text_and_csv(recording):
    text = waymark("annotate", "subject", recording).stdout
    assert re.search(r"%\s+\d+\s+16\s+BURN\(180\)", text) and "%r" in text and "<callee>" in text
    assert "%r" not in waymark("annotate", "subject", recording, "-M", "intel").stdout
    assert "Instruction" not in waymark("annotate", "subject", recording, "--no-asm").stdout
    assert "BURN" not in waymark("annotate", "subject", recording, "--no-source").stdout
    table = list(csv.DictReader(waymark("annotate", "subject", recording, "--format", "csv").stdout.splitlines()))
    assert sum(int(row["samples"]) for row in table if row["kind"] == "line") == ask("annotate", recording)["samples"]


def test_arm64():
    program = build("lines.c", compiler="aarch64-linux-gnu-gcc")
    expected = disassembled(program, "subject", "aarch64-linux-gnu-objdump")
    multiply = next(address for address, name in expected.items() if name == "mul")
    annotation = ask("annotate", invent(program, [[multiply]] * 3), "-s", "subject")
    found = instructions(annotation["bodies"][0])
    assert found.keys() == expected.keys()
    assert (found[multiply]["text"].split()[0], found[multiply]["samples"]) == ("mul", 3)
    assert "callee" in [code["target"] for code in found.values()]
    assert line_with(annotation, "heavy")["samples"] == 3


def test_a_recording_of_perf():
    need("perf")
    if run(
        "perf", "record", "-o", "perf.data", "--no-bpf-event", "-N", "-e", "cpu-clock:u", build("lines.c"), status=None
    ).returncode:
        pytest.skip("needs perf to record")
    annotation = ask("annotate")
    assert line_with(annotation, "heavy")["samples"] > 1.5 * line_with(annotation, "light")["samples"] > 0


def test_files_that_changed_or_moved():
    Path("src").mkdir()
    source = Path(shutil.copy(PROGRAMS / "lines.c", "src")).resolve()
    waymark("record", "--", build(source))
    counted = ask("annotate", "subject")["samples"]

    source.write_text(source.read_text().replace("heavy", "\x1b[2Jheavy"))
    done = waymark("annotate", "subject")
    assert "has changed" in done.stderr and "[2Jheavy" in done.stdout and "\x1b" not in done.stdout
    Path("src").rename("moved")
    assert "No source" in waymark("annotate", "subject").stdout
    assert "BURN(180)" in waymark("annotate", "subject", "--source-dir", "moved").stdout

    build("lines.c", "-O0")
    annotation = ask("annotate", "subject")
    assert annotation["samples"] == counted and "build id" in annotation["bodies"][0]["problem"]
    assert {code["text"] for code in annotation["bodies"][0]["instructions"]} == {None}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("insert", "db::Table<int, std::less<int>>::insert"),
        ("Table::insert", "db::Table<int, std::less<int>>::insert"),
        ("strcmp", "__strcmp_avx2"),
        ("strcmp@plt", "strcmp@plt"),
        ("find", "find"),
    ],
)
def test_a_name_may_be_short(typed, meant):
    names = ["db::Table<int, std::less<int>>::insert", "__strcmp_avx2", "strcmp@plt", "find", "a::find"]
    Path("a.folded").write_text("".join(f"app;{name} 1\n" for name in names))
    assert ask("annotate", typed, "a.folded")["symbol"] == meant


def test_a_name_that_is_unclear_or_wrong():
    Path("a.folded").write_text("app;a::find 1\napp;b::find 2\napp;render 1\n")
    assert "may mean 2 functions" in waymark("annotate", "find", "a.folded", status=1).stderr
    assert "did you mean 'render'" in waymark("annotate", "rendre", "a.folded", status=1).stderr
    waymark("annotate", "--no-asm", "--no-source", status=2)
