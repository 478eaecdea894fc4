"""Commands, flags and keys are those of the committed lists. Lines may be added to those, but never changed."""

import json

from releases import RELEASES
from support import ROOT, WAYMARK, run, tool, waymark

WAITS, ACTS = RELEASES / "1" / "waits.data", RELEASES / "1" / "acts.data"
SORT_KEYS = "comm,pid,tid,cpu,cgroup,activity,file,dso,symbol,srcline"
SCRIPT_FIELDS = """comm pid tid cpu misc tod time period event trace addr data_src weight ins_lat retire_lat ip sym
    symoff dso srcline iregs uregs brstack brstacksym brstackoff phys_addr data_page_size code_page_size cgroup
    transaction id read raw aux"""
# The keys of these objects are the kernel's names.
OPEN_OBJECTS = "records", "attr"
QUESTIONS = {
    "annotate": [["compute", WAITS]],
    "diff": [[WAITS, WAITS]],
    "doctor": [[]],
    "doctor --events": [["clock"]],
    "explain": [["--span", "request", "--slower-than", "30ms", path] for path in (WAITS, ACTS)],
    "info": [[WAITS]],
    "locks": [[WAITS]],
    "maps": [[WAITS]],
    "maps --shared": [[ACTS]],
    "probes": [[WAYMARK, "main"]],
    "report": [["--sort", SORT_KEYS, "-g", "top-down", ACTS]],
    "spans": [[WAITS], ["--by", "label", WAITS]],
    "stat": [["-e", "task-clock", "-r2", "--", "true", "--vs", "true"], ["-e", "task-clock", "-I10", "sleep", "0.3"]],
}


def committed(name):
    return (ROOT / "tests" / name).read_text().splitlines()


def paths_in(value, path=""):
    if isinstance(value, dict) and not path.endswith(OPEN_OBJECTS):
        return {found for key in value for found in {f"{path}.{key}", *paths_in(value[key], f"{path}.{key}")}}
    return {found for item in value for found in paths_in(item, f"{path}[]")} if isinstance(value, list) else set()


def find_keys():
    found = set()
    for command, variants in QUESTIONS.items():
        for words in variants:
            as_json, as_csv = (waymark(*command.split(), "--format", form, *words).stdout for form in ("json", "csv"))
            found |= {f"{command} {path}" for path in paths_in(json.loads(as_json))}
            found |= {f"{command} csv {i:2} {name}" for i, name in enumerate(as_csv.split("\n")[0].split(","), 1)}
    return sorted(found)


def test_commands_and_flags():
    assert sorted(set(run(tool("list_options")).stdout.splitlines())) == committed("flags.txt")


def test_json_keys_and_csv_columns():
    assert find_keys() == committed("keys.txt")


def test_fields_of_script():
    listed = waymark("script", "--help").stdout.split("Fields:")[1].split("Examples:")[0]
    assert listed.split() == SCRIPT_FIELDS.split()
