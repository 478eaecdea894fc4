"""Off-CPU and wall time, and the span filters, on generated recordings and on perf's."""

import os

import pytest
from scene import SWITCHES, SWITCHES_BIT, Scene
from support import ROOT, ask, build, need, run, stack_weights, waymark

MAIN, HELPER = 4000, 4001


def folded(*flags, **options):
    return {stack: weight / 1000 for stack, weight in stack_weights(*flags, **options).items()}


def day_of_a_thread():
    scene = Scene()
    scene.thread(MAIN, "app")
    time = scene.run(0, MAIN, "main work", 1000)
    time = scene.wait(time, MAIN, "main read", 4000, "interrupt", delay=500)
    time = scene.wait(time, MAIN, "", 2000)
    time = scene.wait(time, MAIN, "... lock", 700)
    time = scene.wait(time, MAIN, "main work", 300, preempted=True)
    scene.exit(time + 600, MAIN)
    scene.span("quick", 500, 1500, MAIN)
    scene.span("quick", 2000, 2100, MAIN)
    return scene.save()


def test_each_measure_holds_its_part_of_a_threads_time():
    flags = day_of_a_thread()
    assert folded(*flags) == {"app;main;work": 1000, "app;[running, not sampled]": 600}
    assert folded(*flags, "--measure", "off-cpu") == {
        "app;main;read": 3500,
        "app;main;read;[runnable]": 500,
        "app;[stack unknown]": 2000,
        "app;[truncated];lock": 700,
        "app;main;work;[runnable]": 300,
    }
    wall = folded(*flags, "--measure", "wall")
    assert (wall["app;main;read;[blocked]"], wall["app;[running, not sampled]"]) == (3500, 600)
    assert sum(wall.values()) == 8600
    (event,) = ask("report", *flags, "--measure", "wall", "--sort", "comm")["events"]
    assert (event["name"], event["period"]) == ("wall-time", 8600 * 1000)
    assert "5 waits, 7.00 ms off the CPU" in waymark("report", *flags, "--measure", "off-cpu").stdout


def test_span_filters_cut_samples_and_waits():
    flags = *day_of_a_thread(), "--measure", "wall", "--span", "quick"
    assert folded(*flags) == {"app;main;work": 500, "app;main;read;[blocked]": 600}
    assert folded(*flags, "--slower-than", "200us") == {"app;main;work": 500, "app;main;read;[blocked]": 500}
    with open("perf.data", "rb") as recording:
        assert folded("-i", "-", *flags, stdin=recording) == folded(*flags)
    assert [row["count"] for row in ask("spans", "--slower-than", "200us")["spans"]] == [1]
    assert "did you mean 'quick'" in waymark("report", "--span", "quik", status=1).stderr


def test_time_without_switches_is_never_a_wait():
    scene = Scene()
    scene.thread(MAIN, "app")
    scene.detail(0, SWITCHES_BIT)
    scene.run(0, MAIN, "main", 1000)
    scene.switch_out(1000, MAIN)
    scene.detail(2000, 0)
    scene.detail(9000, SWITCHES_BIT)
    scene.switch_in(9500, MAIN)
    scene.exit(9500, MAIN)
    flags = scene.save()
    assert folded(*flags, "--measure", "wall") == {
        "app;main": 1000,
        "app;[stack unknown];[blocked]": 1000,
        "app;[state unknown]": 7500,
    }
    assert "7.50 ms of the threads' time is left out" in waymark("report", "--measure", "off-cpu").stderr


def test_samples_of_context_switches_give_waits_their_stacks():
    scene = Scene()
    scene.thread(MAIN, "app")
    scene.sample(99, MAIN, "main nap", event=SWITCHES)
    scene.wait(100, MAIN, "", 800)
    scene.wait(1000, MAIN, "", 50)
    assert folded(*scene.save(), "--measure", "off-cpu") == {"app;main;nap": 800, "app;[stack unknown]": 50}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("switches", [False, True])
def test_the_sums_of_perf_record_off_cpu_count_once(packed, switches):
    scene = Scene(switches)
    scene.thread(MAIN, "app")
    scene.exit(scene.wait(scene.run(0, MAIN, "main work", 1000), MAIN, "", 4000), MAIN)
    scene.summed_wait(MAIN, "main nap", 4000, packed)
    flags = scene.save()
    assert folded(*flags, "--measure", "off-cpu") == {"app;main;nap": 4000}
    assert folded(*flags, "--measure", "wall") == {"app;main;work": 1000, "app;main;nap;[blocked]": 4000}
    assert "--time cannot divide" in waymark("report", "--measure", "wall", "--time", ",1ms", status=1).stderr


def test_a_recording_without_waits_says_how_to_get_them():
    scene = Scene(switches=False)
    scene.run(0, MAIN, "main", 1000)
    assert "--switch-events" in waymark("report", *scene.save(), "--measure", "wall", status=1).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_waits_in_a_file_of_perfs():
    need("perf")
    program = build("waits.c", "-DWAYMARK_DISABLE", "-I" + str(ROOT / "include"))
    events = "--switch-events", "-e", "cpu-clock/period=1000000/", "-e", "context-switches/period=1/"
    truth = run(
        "perf", "record", "-o", "perf.data", "-BN", "--no-bpf-event", *events, "--call-graph", "dwarf", program, "lock"
    ).stdout
    waited = sum(time for stack, time in folded("--measure", "off-cpu").items() if ";take_lock;" in stack)
    assert waited == pytest.approx(int(truth) / 1000, rel=0.1)
