"""`waymark fleet push` beside a recorder that is still writing."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from fleets import contents, once, relay
from support import WAYMARK, ask, wait_until, waymark


def assert_counted_once(found, wanted):
    """Where a snapshot ends, a thread's time since its last tick is not sampled; a later snapshot has that tick."""
    gaps = {key for key in found + wanted if "not sampled" in key}
    assert {key: found[key] for key in found.keys() - gaps} == {key: wanted[key] for key in wanted.keys() - gaps}
    assert all(abs(found[key] - wanted[key]) < 3_000_000 for key in gaps)


def publish(path, name):
    shutil.copy(path, "profiles/unfinished")
    os.rename("profiles/unfinished", f"profiles/{name}")


@contextmanager
def watching(fleet, url=None):
    """Follows the directory "profiles", and gives a function for what has been said."""
    with (
        open("log", "w") as log,
        subprocess.Popen(fleet.argv("push", "--watch", "profiles", url=url), stderr=log) as watcher,
    ):
        try:
            yield Path("log").read_text
        finally:
            watcher.terminate()


def test_watch_follows_a_directory_through_an_outage(fleet, files):
    os.mkdir("profiles")
    publish(files[0], "perf.data.1")
    Path("profiles/perf.data.notes.1").write_text("not a recording, nor of the series")
    shutil.copy(files[2], "profiles/perf.data.5.part")
    up = threading.Event()
    with relay(fleet.server, lambda _, forward: up.is_set() and forward()) as url, watching(fleet, url) as said:
        wait_until(lambda: "trying again" in said())
        os.remove("profiles/perf.data.1")  # as --switch-max-files does
        publish(files[1], "perf.data.4")
        up.set()
        wait_until(lambda: said().count(": pushed") == 2)
        assert fleet.profile() == contents(*files[:2])
        publish(files[2], "perf.data.1")  # the recorder has started again
        wait_until(lambda: said().count(": pushed") == 3)
    assert fleet.profile() == contents(*files)
    assert said().count("notes.1") == 1 and "already" not in said()
    assert said().count("came and went") == 1 and "2 files before profiles/perf.data.4" in said()


def test_watch_waits_for_a_copy_that_has_stalled(fleet, files):
    os.mkdir("profiles")
    whole, copy = files[0].read_bytes(), Path("profiles/perf.data.1")
    copy.write_bytes(whole[: len(whole) // 2])
    with watching(fleet) as said:
        wait_until(lambda: "is not complete" in said())
        copy.write_bytes(whole)
        wait_until(lambda: ": pushed" in said())
    assert fleet.profile() == contents(files[0])


@contextmanager
def recorder_with_one_file(program, *mode):
    """Its second and last file comes when the block ends."""
    argv = [WAYMARK, "record", *mode, "-o", "profiles/perf.data", "--", program, "0"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        recorder.send_signal(signal.SIGUSR2)
        wait_until(Path("profiles/perf.data.1").exists)
        yield
        recorder.stdin.write(b"\n")
        recorder.stdin.flush()
        assert recorder.stdout.readline() == b"ready\n"
        recorder.communicate()


@pytest.mark.parametrize("mode", [["--switch-output"], ["--flight", "10m"]])
def test_watch_counts_each_of_a_recorders_samples_once(fleet, program, mode):
    os.mkdir("profiles")
    with watching(fleet) as said:
        with recorder_with_one_file(program, *mode):
            wait_until(lambda: "perf.data.1: pushed" in said())
        wait_until(lambda: "perf.data.2: pushed" in said())
    # A flight recorder's last snapshot holds the first.
    whole = ["profiles/perf.data.2"] + ([] if "--flight" in mode else ["profiles/perf.data.1"])
    assert ("the rest came with another" in said()) == ("--flight" in mode)
    assert_counted_once(fleet.profile(), contents(*whole))
    spans = sum(span["count"] for path in whole for span in ask("spans", path)["spans"])
    assert fleet.sql("SELECT count() FROM DB.spans") == str(spans)


def test_overlapping_snapshots_that_are_pushed_at_once_count_once(fleet, program):
    os.mkdir("profiles")
    with recorder_with_one_file(program, "--flight", "10m"):
        first, last = "profiles/perf.data.1", "profiles/perf.data.2"
    with relay(fleet.server, once("INTO+recordings", lambda forward: fleet("push", first) and forward())) as url:
        assert "pushed meanwhile" in fleet("push", last, url=url).stderr
    assert_counted_once(fleet.profile(), contents(last))


def test_a_recording_under_way_is_refused(fleet, program):
    with subprocess.Popen([WAYMARK, "record", "--", program, "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE):
        wait_until(lambda: "request" in waymark("spans", status=None).stdout)
        assert "still being written" in fleet("push", status=1).stderr
