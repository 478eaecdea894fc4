"""Every share is of all the CPU time: what no sample covers is a row of its own, in every view."""

import json
import re
from pathlib import Path

import pytest
from scene import SMALL_CORES, Scene
from stopping import STOP_RECORDER
from support import as_ordinary_user, ask, build, rows, stack_weights, waymark

MAIN, BRIEF = 4000, 4001
THROTTLE, RING_FULL = 5, 13
KERNEL, RUNNING = "[kernel, not sampled]", "[running, not sampled]"


def mostly_in_the_kernel():
    """1 ms sampled, 3 ms without the ticks that were due, a wait, 1 ms sampled; and a thread too brief for any."""
    scene = Scene(user_only=True)
    scene.thread(MAIN, "app")
    time = scene.run(0, MAIN, "main parse", 1000)
    scene.span("reading", time, time + 3000, MAIN)
    time = scene.wait(time + 3000, MAIN, "main read", 5000)
    time = scene.run(time, MAIN, "main render", 1000)
    scene.thread(BRIEF, "brief", time)
    scene.exit(time + 70, BRIEF)
    scene.exit(time, MAIN)
    return scene.save()


def microseconds(*flags):
    return {stack: weight / 1000 for stack, weight in stack_weights(*flags).items()}


WHOLE = {"app;main;parse": 1000, "app;main;render": 1000, f"app;{KERNEL}": 3000, f"brief;{RUNNING}": 70}


def test_missing_ticks_are_the_kernels_and_the_rest_is_only_known_to_have_run():
    flags = mostly_in_the_kernel()
    assert microseconds(*flags) == WHOLE
    event = ask("report", *flags)["events"][0]
    assert (event["samples"], event["period"]) == (20, 5070_000)
    assert (event["rows"][0]["symbol"], event["rows"][0]["samples"]) == (KERNEL, 0)
    assert "19.72%" in waymark("report", *flags).stdout


@pytest.mark.parametrize("reason", ["full ring", "throttling"])
def test_ticks_that_may_have_been_lost_are_not_the_kernels(reason):
    scene = Scene(user_only=True)
    scene.thread(MAIN, "app")
    time = scene.run(0, MAIN, "main parse", 1000)
    if reason == "full ring":
        scene.note(time, MAIN, RING_FULL, 10_000_000)
    else:
        scene.other(time, MAIN, THROTTLE, 0, bytes(24))
    time = scene.run(time + 10_000, MAIN, "main parse", 1000)
    scene.exit(scene.run(time + 2000, MAIN, "main parse", 1000), MAIN)
    assert microseconds(*scene.save()) == {"app;main;parse": 3000, f"app;{RUNNING}": 10_000, f"app;{KERNEL}": 2000}


def test_filters_cut_it_as_they_cut_samples():
    flags = mostly_in_the_kernel()
    assert microseconds(*flags, "--tid", BRIEF) == {f"brief;{RUNNING}": 70}
    assert microseconds(*flags, "--span", "reading") == {f"app;{KERNEL}": 3000}
    assert microseconds(*flags, "--time", "0,2500us")[f"app;{KERNEL}"] == pytest.approx(1500, abs=100)


@pytest.mark.parametrize("name", ["copy.data", "copy.folded"])
def test_it_survives_an_export_that_can_be_read_again(name):
    flags = mostly_in_the_kernel()
    waymark("export", *flags, "-o", name)
    assert microseconds(name) == WHOLE


def test_a_filtered_copy_invents_none_for_the_samples_that_it_lacks():
    flags = mostly_in_the_kernel()
    waymark("export", *flags, "--span", "reading", "-o", "part.data")
    assert microseconds("part.data") == {f"app;{KERNEL}": 3000}


@pytest.mark.parametrize("form", ["svg", "speedscope", "firefox", "chrome", "callgrind"])
def test_other_formats_have_it(form):
    assert KERNEL in waymark("export", *mostly_in_the_kernel(), "--format", form).stdout


def test_diff_sees_it_grow():
    flags = mostly_in_the_kernel()
    Path("before.folded").write_text("app;main;parse 1000000\n")
    assert KERNEL in json.dumps(ask("diff", "before.folded", "perf.data", *flags))


def test_the_halves_of_a_hybrid_cpus_event_are_one_profile():
    scene = Scene(switches=False)
    scene.on_hybrid_cpu()
    scene.thread(MAIN, "app")
    scene.run(scene.run(0, MAIN, "main fast", 200), MAIN, "main slow", 5000, event=SMALL_CORES)
    flags = scene.save()
    assert microseconds(*flags) == {"app;main;fast": 200, "app;main;slow": 5000}
    assert [event["samples"] for event in ask("report", *flags)["events"] if event["samples"]] == [52]


def shares(key):
    found = rows(key)
    return {row[key]: row["period"] / sum(row["period"] for row in found) for row in found}


def test_an_ordinary_users_shares_are_of_all_the_time_and_faults_are_under_their_code():
    # This user's recorder has no priority. If it is kept waiting, its rings overflow, and it says so.
    for _ in range(4):
        compute, touch = map(float, as_ordinary_user("record", "--", build("faults.c")).stdout.split())
        if not ask("info")["lost"]:
            break
    found = shares("symbol")
    assert found["compute"] == pytest.approx(compute, abs=0.07)
    # The faults before the first that is timed stay the kernel's.
    assert touch / 2 < found["touch"] < touch + 0.1
    assert found[KERNEL] > 0.1


def test_what_a_stopped_recorder_lost_is_not_the_kernels():
    """The program computes for 300 ms, and the rings hold a few of its samples."""
    script = f"{STOP_RECORDER}; {build('shares.c')}; kill -CONT $PPID"
    as_ordinary_user("record", "-m", "256K", "--", "sh", "-c", script)
    assert ask("info")["lost"]
    assert sum(row["period"] for row in rows("symbol") if row["symbol"] == KERNEL) < 30e6


def test_short_tasks_are_sampled_sooner_and_weigh_no_more_for_it():
    said = waymark("record", "--source", "perf", "--", "sh", "-c", "for i in $(seq 700); do /bin/true; done").stderr
    periods = {int(line.split()[0]) for line in waymark("script", "-F", "period").stdout.splitlines() if line.strip()}
    assert min(periods) < 400_000
    number, unit = re.search(r"of ([\d.]+) (m?s) of CPU time", said).groups()
    used = float(number) * (1e6 if unit == "ms" else 1e9)
    assert ask("report")["events"][0]["period"] == pytest.approx(used, rel=0.25)
