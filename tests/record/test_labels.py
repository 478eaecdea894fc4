"""Labels, from the macro to the views."""

import csv
import io
import json
import re

import pytest
from support import BUILD, ROOT, ask, build, waymark

ODD = '=A1,"\x1b[2J\x9b\u202e<b>'


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    flags = f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a"
    return build("labels.c", *flags, output=tmp_path_factory.mktemp("labels") / "labels")


def test_spans_groups_by_label_and_explain_chooses_by_it(program):
    waymark("record", program, *["/"] * 20, "slow", "slow", "slower", "x" + "é" * 200)
    counts = {row["label"]: row["count"] for row in ask("spans", "--by", "label")["spans"]}
    assert counts == {"/": 20, "slow": 2, "slower": 1, "x" + "é" * 127: 1}
    assert [ask("explain", "--label", label)["slow"]["count"] for label in ("slow", "slo")] == [2, 3]
    kinds = [origin["kind"] for origin in ask("explain", "--label", "slow")["origins"]]
    assert next(kind for kind in kinds if kind != "runnable") == "blocked"  # the machine decides the wait for a CPU
    assert "--by label" in waymark("explain", "--label", "absent", status=1).stderr


def test_a_label_stays_text(program):
    waymark("record", program, *["/"] * 20, f"slow{ODD}", ODD)
    assert {span["arg"]: span["label"] for span in ask("spans")["spans"][0]["slowest"]}[21] == f"slow{ODD}"
    for view in "spans", "spans --by label", "explain --slower-than 40ms", "script --show-all-events":
        text = waymark(*view.split()).stdout
        assert "[2J" in text and not re.search("[\x1b\x9b\u202e]", text), view
    for format in "chrome", "firefox":
        assert json.dumps(f"slow{ODD}") in json.dumps(json.loads(waymark("export", "--format", format).stdout))
    table = csv.DictReader(io.StringIO(waymark("spans", "--by", "label", "--format", "csv").stdout))
    assert [row["label"][0] for row in table if row["label"].startswith(("=", "'="))] == ["'"]


def test_labels_compile_away():
    build("labels.c", f"-I{ROOT}/include", "-DWAYMARK_DISABLE", "-Wall", "-Werror")
