"""The ways from ring to disk, and what is left when something on them fails."""

import os
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from service import build_service, check_perf_reads, counting, milliseconds, recorded, running, started, steps
from support import WAYMARK, ask, need_root, run, wait_until, waymark

pytestmark = [pytest.mark.threads, pytest.mark.both_sources]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_service(tmp_path_factory.mktemp("service"))


@pytest.mark.parametrize(
    "flags",
    ["-z", "-z19 --aio=2", "--mmap-flush 64K", "--affinity=cpu", "--affinity=node --threads", "--threads=3 -F5000"],
)
def test_every_way_gives_the_same_profile(program, flags):
    with recorded(program, *counting(), *flags.split()) as service:
        service.do("first 80", "child 40", "request 1", "thread 40")
        service.end()
    found = steps()
    assert found["first"] == 80 and found["in_child"] == 40 and found["in_thread"] == 40
    assert ask("spans")["spans"][0]["count"] == 1
    check_perf_reads("perf.data", "in_child")


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_a_pipe_is_the_recordings_alone(program, flags):
    with open("piped", "wb") as pipe:
        argv = [WAYMARK, "record", "-e", "cpu-clock", *flags, "-o", "-", "--", program]
        done = subprocess.run(argv, input=b"first 80\n", stdout=pipe, stderr=subprocess.PIPE, check=True)
    assert b"done\n" in done.stderr and os.listdir() == ["piped"]
    assert "first" in run("sh", "-c", f"cat piped | {WAYMARK} report -").stdout
    if shutil.which("perf"):
        assert "first" in run("sh", "-c", "cat piped | perf script --no-inline -i -").stdout


def test_the_room_for_expanding_is_whole_pages_as_new_perf_demands():
    waymark("record", "-z", "true")
    data = Path("perf.data").read_bytes()
    (start,) = struct.unpack_from("Q", data, 40)
    kind, _, feature, *_, room = struct.unpack_from("IIQ5I", data, start)
    assert (kind, feature, room % 4096) == (80, 27, 0)


def test_a_closed_pipe_ends_the_recording_but_not_the_command(program):
    script = f"echo > begun; read _; echo first 600 | {program}; echo finished"
    with started(WAYMARK, "record", "-o", "-", "--", "sh", "-c", script, text=False) as recorder:
        assert recorder.stdout.read(8) == b"PERFILE2"
        wait_until(Path("begun").exists)
        recorder.stdout.close()
        recorder.stdin.close()
        errors = recorder.stderr.read().decode()
        assert recorder.wait() == 1 and "cannot write to the pipe" in errors and "finished" in errors


@pytest.mark.parametrize("flags", [[], ["-z", "--aio"]])
def test_a_killed_recorder_leaves_what_it_had(program, flags):
    with recorded(program, *counting(), *flags) as service:
        service.do("first 100", "request 5")
        wait_until(lambda: "request" in waymark("spans", status=None).stdout, "the span to be stored")
        service.process.kill()
        service.do("second 1")
    assert not ask("info")["complete"] and steps()["first"] == 100
    check_perf_reads("perf.data", "first")


def test_a_link_like_dev_stdout_is_not_replaced():
    Path("stdout").symlink_to("/proc/self/fd/1")
    done = run("sh", "-c", '"$0" record -o stdout true >kept.data', WAYMARK, status=1)
    assert "- for standard output" in done.stderr
    assert Path("stdout").is_symlink()


def test_sigterm_is_passed_on_and_the_file_completed(program):
    with recorded(program, *counting()) as service:
        service.do("first 50")
        service.process.terminate()
        assert service.process.wait(timeout=60) == 128 + signal.SIGTERM
    assert ask("info")["complete"] and steps()["first"] == 50


@pytest.mark.parametrize(
    ("flags", "name"), [([], "perf.data"), (["--aio"], "perf.data"), (["--flight", "30s"], "perf.data.1")]
)
def test_a_full_disk_stops_the_recording_but_not_the_command(program, flags, name):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))  # noqa: E731
    with recorded(program, "-F", 4000, *flags, preexec_fn=limit) as service:
        service.do("first 300")
        if "--flight" not in flags:
            wait_until(Path(name).exists)
            wait_until(lambda: Path(name).stat().st_size >= 40_000 or service.do("first 10"), "the limit")
        service.do("second 1")
        assert f"cannot write {name}" in service.end(status=1)
    assert milliseconds(name)["first"] > 10


def is_stopped(pid):
    return all(
        path.read_text().rsplit(")", 1)[1].split()[0] == "T" for path in Path(f"/proc/{pid}/task").glob("*/stat")
    )


def test_a_stopped_recorder_counts_exactly_what_it_lost():
    Path("faults.c").write_text(
        "#include <stdio.h>\n#include <sys/mman.h>\n"
        "int main(void) { char *p = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);"
        'puts("1"); fflush(stdout); getchar();'
        "for (int n = 0; n < 20000; n++) { *(volatile char *)p = 1; madvise(p, 4096, MADV_DONTNEED); }"
        'puts("done"); }'
    )
    run("cc", "-O2", "faults.c", "-o", "faults")
    flags = ["-e", "page-faults:u", "-c", 1, "--call-graph", "none", "--no-waits", "-m", "64K"]
    with running(WAYMARK, "record", *flags, "--", "./faults") as target:
        target.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: is_stopped(target.process.pid), "the recorder to stop")
        target.do("go")
        target.process.send_signal(signal.SIGCONT)
        summary = target.end()
    lost = ask("info")["lost"]
    kept = next(row["samples"] for row in ask("report")["events"][0]["rows"] if row["symbol"] == "main")
    assert lost > 15000 and f"{lost:,} lost" in summary
    # Leaving main takes a few more faults, and the exit is a record too.
    assert 20000 <= kept + lost <= 20030


@pytest.mark.perf_source
@pytest.mark.floods
def test_lost_stacks_of_waits_are_told(program):
    need_root()

    def drops_detail(*flags):
        with recorded(program, *flags) as service:
            service.do("volley 700")
            return "switched so often" in service.end()

    if not drops_detail():
        pytest.skip("needs a CPU to switch on")
    assert not drops_detail("--all-waits")
    waymark("record", "--all-waits", "--no-waits", "true", status=2)


@pytest.mark.floods
def test_ten_thousand_forks(program):
    with recorded(program, *counting()) as service:
        service.do("forks 10000", "first 50")
        summary = service.end()
    assert ("has no stack; raise -F" in summary) != ("lower -F" in summary)
    info = ask("info")
    assert info["records"]["FORK"] + info["lost"] > 10000 and steps()["first"] == 50


def test_fifty_thousand_mappings(program):
    with recorded(program, *counting()) as service:
        service.do("maps 50000", "child 50")
        service.end()
    info = ask("info")
    assert info["records"]["MMAP2"] + info["lost"] > 50000 and steps()["in_child"] == 50
