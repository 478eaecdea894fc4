"""Names come from the code that ran, whatever has become of its file, or else there are none."""

import itertools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from stopping import STOP_RECORDER
from support import NOBODY, WAYMARK, ask, build, need, need_root, need_to_run, rows, run, wait_until, waymark

FUNCTIONS = ("alpha", "beta", "early", "late")
SYSTEM_CALLS = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100000", "status=none")
CHANGES = {"deleted": "rm prog", "replaced": "cp beta new; mv new prog", "overwritten": "cat beta > prog"}
WITH_AND_WITHOUT_IDS = pytest.mark.parametrize("build_id", ["sha1", "none"])


def build_two(build_id="sha1"):
    """Two programs whose code lies at the same offsets, and a copy of the first."""
    for name in ("alpha", "beta"):
        build("identity.c", f"-DNAME={name}", f"-Wl,--build-id={build_id}", output=name)
    shutil.copy("alpha", "prog")


def busy_processes():
    """Those of our programs that the growing recording has samples of."""
    text = waymark("report", "--sort", "pid,dso", "--format", "csv", status=None).stdout
    return set(re.findall(r",(\d+),[^,]*(?:/prog|memfd:|/perf-|/runtime)[^,]*,\d\d", text))


def record(script, programs=1):
    """Lets each program exit only once the recorder has seen it, however busy the machine is."""
    argv = [WAYMARK, "record", "--", "sh", "-ec", script]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
        for count in range(1, programs + 1):
            wait_until(lambda count=count: recorder.poll() is not None or len(busy_processes()) >= count)
            print(file=recorder.stdin, flush=True)
        messages = recorder.communicate()[1]
    assert recorder.returncode == 0, messages
    return messages


def perf_record(*argv):
    need("perf")
    options = ["-o", "perf.data", "--no-bpf-event", "--no-buildid-cache", "-e", "cpu-clock:u"]
    run("perf", "record", *options, *argv, stdin=subprocess.DEVNULL)


def functions(*argv):
    """Which of our functions each process ran, in the order of the pids."""
    found = {}
    for row in sorted(rows("pid,symbol", *argv), key=lambda row: (row["pid"], row["symbol"])):
        if row["symbol"] in FUNCTIONS and row["samples"]:
            found.setdefault(row["pid"], []).append(row["symbol"])
    return ["+".join(names) for names in found.values()]


def stacks():
    return waymark("export", "--format", "folded").stdout


def warnings(*argv):
    return waymark("report", *argv).stderr


def drop_embedded_names():
    data = Path("perf.data").read_bytes()
    assert data.endswith(b"WAYMARK\n")
    Path("perf.data").write_bytes(data[:-8])


@WITH_AND_WITHOUT_IDS
@pytest.mark.parametrize("change", CHANGES)
def test_a_binary_that_changes_after_the_recording(change, build_id):
    build_two(build_id)
    record("./prog")
    questions = [("report", "--sort", "dso,symbol,srcline"), ("report", "-g", "top-down"), ("maps",)]
    before = [ask(*question) for question in questions]
    shutil.copy("perf.data", "complete.data")
    drop_embedded_names()
    assert functions() == ["alpha"]

    run("sh", "-c", CHANGES[change])
    assert [ask(*question, "complete.data") for question in questions] == before
    assert "identity.c:" in str(before)
    assert warnings("complete.data") == ""
    assert functions() == []
    assert re.search(r"no names for .*/prog: \w", warnings())

    copy = Path(f"root{Path.cwd()}/prog")
    copy.parent.mkdir(parents=True)
    shutil.copy("alpha", copy)
    assert functions("--symfs", "root") == ["alpha"]


@WITH_AND_WITHOUT_IDS
@pytest.mark.parametrize("change", ["replaced", "overwritten"])
def test_a_binary_that_changes_during_the_recording(change, build_id):
    build_two(build_id)
    record(f"./prog; {CHANGES[change]}; ./prog; rm prog", programs=2)
    assert sorted(functions()) == ["alpha", "beta"]
    assert len(re.findall(r"^prog;_start;.*;main;(?:alpha|beta) ", stacks(), re.M)) == 2


@pytest.mark.parametrize("how", ["unlink", "exec alpha", "load alpha.so"])
def test_code_that_has_no_path(how):
    if how.startswith("load"):
        build("identity.c", "-DNAME=alpha", "-shared", "-fPIC", output="alpha.so")
    build_two()
    record(f"./prog {how}")
    assert re.search(r";_start;.*;main;alpha ", stacks())
    assert any(("/memfd:copy" if " " in how else "/prog") in row["dso"] for row in rows("dso") if row["samples"] > 9)


@pytest.mark.parametrize("change", CHANGES)
def test_a_binary_that_changes_before_the_recorder_can_look(change):
    build_two()
    script = f"{STOP_RECORDER}; ./prog < /dev/null; {CHANGES[change]}; kill -CONT $PPID"
    assert re.search(r"no names for .*/prog: it was .* before the recorder", record(script, programs=0))
    assert functions() == []
    drop_embedded_names()
    assert functions() == []


@pytest.mark.parametrize(
    "mount",
    [
        "mount --bind lower box",
        "mount -t tmpfs none box; cp beta box/prog",
        "mount -t overlay -o lowerdir=lower:empty none box",
    ],
    ids=["bind", "tmpfs", "overlay"],
)
def test_a_container_with_another_file_at_the_path(mount):
    build_two()
    for directory in ("box", "lower", "empty"):
        Path(directory).mkdir()
    shutil.copy("alpha", "box/prog")
    shutil.copy("beta", "lower/prog")
    need_to_run("unshare", "-mpf", "sh", "-ec", mount)
    record(f"unshare -mpf sh -ec '{mount}; box/prog'")
    assert functions() == ["beta"]
    assert re.search(r";_start;.*;main;beta ", stacks())
    drop_embedded_names()
    assert functions() == []


def test_a_killed_recorder_leaves_names_to_the_binaries_that_match():
    build_two()
    with subprocess.Popen([WAYMARK, "record", "--", "./prog"], stdin=subprocess.PIPE) as recorder:
        wait_until(busy_processes)
        recorder.send_signal(signal.SIGKILL)
    assert not ask("info")["complete"]
    assert functions() == ["alpha"]
    shutil.copy("beta", "new")
    os.replace("new", "prog")
    assert functions() == []
    assert re.search(r"prog: it has build id \w+, but \w+ was recorded", warnings())


@pytest.mark.parametrize("option", ["--buildid-mmap", "--no-buildid"])
def test_perfs_recordings_after_a_rebuild(option):
    build_two()
    perf_record(option, "./prog")
    assert functions() == ["alpha"]
    waymark("export", "--format", "perf", "-o", "complete.data")
    run("sh", "-c", CHANGES["overwritten"])
    assert functions() == []
    assert "no names for" in warnings()
    assert functions("complete.data") == ["alpha"]


def test_build_ids_in_mappings_tell_two_files_at_one_path_apart():
    build_two()
    perf_record("--buildid-mmap", "sh", "-c", f"./prog; {CHANGES['replaced']}; ./prog")
    assert functions() == ["beta"]


def test_another_kernel_is_not_named_from_this_one():
    need_root()
    waymark("record", "--", *SYSTEM_CALLS)

    def kernel_names(*argv):
        return {row["symbol"] for row in rows("dso,symbol", *argv) if row["dso"] == "[kernel.kallsyms]"}

    names = kernel_names()
    ids = [note["build_id"] for note in ask("info")["build_ids"] if note["path"] == "[kernel.kallsyms]"]
    if len(names) < 2 or not ids:
        pytest.skip("needs the kernel's symbols and build id")
    shutil.copy("perf.data", "complete.data")
    drop_embedded_names()
    assert kernel_names() == names
    for path in (Path("perf.data"), Path("complete.data")):
        path.write_bytes(path.read_bytes().replace(bytes.fromhex(ids[0]), bytes.fromhex(ids[0])[::-1]))
    assert kernel_names("complete.data") == names
    assert kernel_names() == {"[unknown]"}
    assert "--kallsyms" in warnings()
    Path("kallsyms").write_text(Path("/proc/kallsyms").read_text())
    assert kernel_names("--kallsyms", "kallsyms") == names


def test_a_bpf_program_that_has_gone():
    need_root()
    program = str(build("bpf.c"))
    need_to_run(program)
    need_to_run("grep", "-qx", "1", "/proc/sys/net/core/bpf_jit_enable")
    waymark("record", "--", program)
    assert re.search(r";main;syscall;.*;bpf_prog_\w+_counted_\[k\] ", stacks())


def test_a_jitdump_tells_functions_at_one_address_apart_by_time():
    build("runtime.c")
    record("./runtime dump; rm jit-*.dump")
    assert functions() == ["early+late"]
    in_order = re.findall(r"\b(?:early|late)$", waymark("script", "-G", "-F", "ip,sym").stdout, re.M)
    assert [name for name, _ in itertools.groupby(in_order)] == ["early", "late"]
    assert warnings() == ""


def test_a_forked_child_runs_inherited_code_until_its_own_replaces_it():
    build("runtime.c")
    record("./runtime dump fork")
    assert (functions(), warnings()) == (["early+late"], "")
    drop_embedded_names()
    assert (functions(), warnings()) == (["early+late"], "")


def test_a_forked_childs_perf_map_counts_from_when_it_appears():
    build("runtime.c")
    assert "guesses" not in record("./runtime map fork")
    assert functions() == ["early+late"]
    drop_embedded_names()
    assert "some names are guesses" in warnings()


def test_a_jitdumps_times_count_only_on_the_recordings_clock():
    build("runtime.c")
    perf_record("-k", "monotonic", "./runtime", "dump")
    assert (functions(), warnings()) == (["early+late"], "")
    perf_record("./runtime", "dump")
    assert "some names are guesses" in warnings()


def test_a_perf_map_in_a_container():
    build("runtime.c")
    need_to_run("unshare", "-mpf", "mount", "-t", "tmpfs", "none", "/tmp")
    record("unshare -mpf sh -ec 'mount -t tmpfs none /tmp; ./runtime map'")
    assert functions() == ["early"]


def test_another_users_perf_map_is_not_trusted():
    need_root()
    build("runtime.c")
    record("./runtime map")
    perf_map = Path(rows("dso")[0]["dso"])
    try:
        drop_embedded_names()
        assert functions() == ["early"]
        os.chown(perf_map, NOBODY, NOBODY)
        assert functions() == []
        assert "belongs to another user" in warnings()
    finally:
        perf_map.unlink()
