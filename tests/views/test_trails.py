"""Origins, locks and the measures of diff, on generated recordings whose truth is known to the nanosecond."""

import csv
import random
import shutil
import struct

import pytest
from scene import CARRIER, PID, START, Scene, varints
from support import ask, waymark

A, B, C, D = range(PID, PID + 4)
US = 1000
LOCK = "pthread_mutex_lock"


def start(*names):
    scene = Scene()
    for tid, name in enumerate(names, PID):
        scene.thread(tid, name)
    return scene


def origins(scene, *flags):
    found = ask("explain", *scene.save(), *flags)
    difference = found["slow"]["mean_ns"] - found["typical"]["mean_ns"]
    assert sum(origin["extra_ns"] for origin in found["origins"]) == pytest.approx(
        difference, abs=len(found["origins"])
    )
    return {(o["kind"], o["comm"], " ".join(o["stack"])): o["extra_ns"] / US for o in found["origins"] if o["extra_ns"]}


def wait_on(scene, time, tid, stack, address, duration, waker):
    scene.sample(time, tid, "", event=CARRIER, payload=bytes([3, 1]) + varints(9, address, 1))
    return scene.wait(time, tid, stack, duration, waker)


def two_hops():
    scene = start("server", "pool", "backend")
    scene.run(0, C, "main earlier", 1000)
    scene.run(1000, C, "main compact", 3000)
    scene.wait(4000, C, "main flush", 2000, "interrupt")
    scene.run(0, B, "worker earlier", 500)
    scene.wait(500, B, "worker call read", 5500, (C, "main write"))
    scene.run(6000, B, "worker decode", 1000)
    scene.wait(1000, A, "main handle future", 6000, (B, "worker post"))
    scene.span("request", 1000, 7000, A, 7)
    return scene


def test_a_wait_is_replaced_by_what_its_wakers_did_during_it():
    assert origins(two_hops()) == {
        ("cpu", "backend", "main compact"): 3000,
        ("blocked", "backend", "main flush"): 2000,
        ("cpu", "pool", "worker decode"): 1000,
    }
    first = ask("explain", *two_hops().save())["origins"][0]
    assert [(hop["comm"], hop["stack"][-1]) for hop in first["path"]] == [("server", "future"), ("pool", "read")]


@pytest.mark.parametrize(
    ("runs", "again", "is_followed"),
    [(10, "main handle future", True), (500, "main handle future", False), (10, "main handle other", False)],
)
def test_a_timeout_that_changes_nothing_does_not_end_the_trail(runs, again, is_followed):
    scene = start("server", "backend")
    scene.run(0, B, "main compact", 20_000)
    now = 1000
    for _ in range(2):
        scene.note(now, A, 1, stack="main handle future")
        scene.switch_out(now, A)
        scene.sample(now + 4000, A, "", event=CARRIER, payload=bytes([3, 1]) + varints(4, A, 1))  # a timer
        scene.switch_in(now + 4000, A)
        now += 4000 + runs
    now = scene.wait(now, A, again, 4000, (B, "main post"))
    scene.span("request", 1000, now, A, 7)
    found = origins(scene)
    assert found["cpu", "backend", "main compact"] == (12_000 if is_followed else 4000)
    assert found.get(("blocked", "server", "main handle future"), 0) == (0 if is_followed else 8000)


def test_an_origin_without_a_name_gets_its_nearest_caller_that_has_one():
    scene = start("server")
    scene.span("request", 0, scene.run(0, A, "main serve app+0x10 app+0x20", 5000), A, 7)
    assert "app+0x20 (under serve)" in waymark("explain", *scene.save()).stdout


def test_threads_that_only_wait_for_work_are_one_line():
    scene = start("server", "idler")
    scene.wait(1000, A, "main handle read", 5000)
    scene.wait(10, B, "worker pthread_cond_wait", 6000)
    report = "report", *scene.save(), "--measure", "off-cpu"
    folded, whole = waymark(*report).stdout, waymark(*report, "--idle").stdout
    assert "1 thread (idler) only waited for work" in folded and "cond_wait" not in folded and "cond_wait" in whole


def test_the_text_gives_the_way_and_one_spans_story():
    lines = [" ".join(line.split()) for line in waymark("explain", *two_hops().save(), "--id", 7).stdout.splitlines()]
    way = lines.index("100% in main > compact")
    assert lines[way + 1 : way + 3] == [
        "kept pool waiting in worker > call > read",
        "kept server waiting in main > handle > future",
    ]
    story = lines[lines.index("At For Kind Origin") + 1 :][:3]
    assert [line.split(" ", 2)[2] for line in story] == [
        "3.00 ms cpu compact, on backend",
        "2.00 ms blocked flush, on backend",
        "1.00 ms cpu decode, on pool",
    ]


def barging(first_waits_from=900):
    """The holder wakes one waiter. A thread that was elsewhere takes the lock first, and wakes the other."""
    scene = start("holder", "first", "second", "barger")
    scene.run(100, A, "main rebuild", 5900)
    scene.run(100, D, "main unrelated", 5900)
    scene.run(6000, D, "main count", 500)
    wait_on(scene, first_waits_from, B, f"reader get {LOCK}", 0x4000, 6000 - first_waits_from, (A, "main unlock"))
    wait_on(scene, 1000, C, f"reader get {LOCK}", 0x4000, 5500, (D, "main unlock"))
    wait_on(scene, 6100, B, "reader idle pthread_cond_wait", 0x5000, 9000, (A, "main signal"))
    scene.span("request", 1000, 6500, C)
    return scene


def test_a_locks_waker_answers_only_for_the_time_since_the_last_release():
    assert origins(barging()) == {("cpu", "holder", "main rebuild"): 5000, ("cpu", "barger", "main count"): 500}


def test_locks_give_each_holder_the_waiting_that_it_caused():
    names = barging().save()
    (lock,) = ask("locks", *names)["locks"]
    assert (lock["name"], lock["waits"], lock["wait_ns"], lock["longest_ns"]) == ("0x4000", 2, 10600 * US, 5500 * US)
    assert [(party["comm"], party["stack"][-1], party["ns"] / US) for party in lock["holders"]] == [
        ("holder", "rebuild", 10100),
        ("barger", "count", 500),
    ]
    assert [party["ns"] / US for party in ask("locks", *names, "--comm", "second")["locks"][0]["holders"]] == [
        5000,
        500,
    ]
    rows = list(csv.DictReader(waymark("locks", *names, "--format", "csv").stdout.splitlines()))
    assert [sum(int(row["ns"]) for row in rows if row["role"] == role) for role in ("waiter", "holder")] == [
        10600 * US
    ] * 2
    assert "held 95% holder cpu main > rebuild" in " ".join(waymark("locks", *names).stdout.split())
    assert "see explain" in waymark("locks", "--span", "request", status=2).stderr


def between(begin, end):
    return "--time", f"{(START + begin) / 1e6:.6f},{(START + end) / 1e6:.6f}"


def test_a_range_of_time_changes_no_locks_holder():
    names = barging(first_waits_from=4000).save()
    for begin, end, expected in (
        (0, 3000, {"holder": 2000}),
        (2000, 6200, {"holder": 6000, "barger": 200}),
        (6100, 6200, {"barger": 100}),
    ):
        (lock,) = ask("locks", *names, *between(begin, end))["locks"]
        assert {party["comm"]: party["ns"] / US for party in lock["holders"]} == expected
        assert lock["wait_ns"] == sum(expected.values()) * US
    assert ask("locks", *names, *between(7000, 8000))["locks"] == []


def test_a_range_of_time_changes_no_origin():
    scene = barging()
    scene.span("early", 1000, 3000, C)
    for flags in (), between(0, 3500):
        assert origins(scene, "--span", "early", *flags) == {("cpu", "holder", "main rebuild"): 2000}


def test_a_wait_without_a_stack_is_told_by_others_outside_the_range_of_time():
    scene = start("holder", "waiter")
    scene.run(100, A, "main rebuild", 8000)
    wait_on(scene, 1000, B, f"main {LOCK}", 0x4000, 1000, (A, "main unlock"))
    wait_on(scene, 5000, B, "", 0x4000, 700, (A, "main unlock"))
    (lock,) = ask("locks", *scene.save(), *between(4000, 7000))["locks"]
    assert (lock["name"], lock["waits"], lock["wait_ns"]) == ("0x4000", 1, 700 * US)


@pytest.mark.parametrize("hogs", [False, True])
def test_an_event_loops_other_work_is_blamed_only_if_it_delayed_the_span(hogs):
    scene = start("loop")
    scene.run(1000, A, "main other", 2000)
    scene.wait(3000, A, "main epoll_wait", 1000, "interrupt")
    end = scene.run(4000, A, "main hog", 3000) if hogs else 4000
    end = scene.run(end, A, "main respond", 100)
    scene.span("neighbour", 900, 2000, A)
    scene.span("request", 1000, end, A)
    expected = {("pending", "loop", "main epoll_wait"): 3000, ("cpu", "loop", "main respond"): 100}
    assert origins(scene, "--span", "request") == expected | ({("cpu", "loop", "main hog"): 3000} if hogs else {})


def test_a_quota_is_not_others_having_the_cpus():
    scene = start("server")
    scene.wait(1000, A, "main work", 4000, preempted=True)
    scene.note(4999, A, 10)
    scene.wait(5001, A, "main work", 999, preempted=True)
    scene.span("request", 1000, 6000, A)
    found = origins(scene)
    assert (found["throttled", "server", "main work"], found["runnable", "server", "main work"]) == (4000, 999)


@pytest.mark.parametrize("seed", range(10))
def test_origins_add_up_whoever_wakes_whom(seed):
    rng, scene = random.Random(seed), start(*"abcd")
    for tid in A, B, C, D:
        time = 10
        while time < 50_000:
            begin = time
            time = scene.run(time, tid, f"main f{rng.randrange(4)}", rng.randrange(1, 900))
            waker = rng.choice([None, "interrupt", (rng.choice([A, B, C, D]), "main wake")])
            time = wait_on(
                scene, time, tid, rng.choice(["", "main read", f"main {LOCK}"]), 64, rng.randrange(1, 3000), waker
            )
            scene.span("request", begin, time + rng.randrange(2) * 700, tid, end_tid=rng.choice([tid, A]))
    assert origins(scene, "--slower-than", "2ms") and origins(scene, "--busy")
    (lock,) = ask("locks", *scene.save())["locks"]
    held = sum(party["ns"] for party in lock["holders"]) + lock["holder_unknown_ns"]
    assert held == pytest.approx(lock["wait_ns"], abs=100)


def test_a_report_can_show_wakers():
    names = two_hops().save()
    plain, woken = (
        ask("report", "--measure", "off-cpu", "-g", "top-down", *names, *flags) for flags in ([], ["--wakers"])
    )
    assert plain["events"][0]["period"] == woken["events"][0]["period"]
    symbols = " ".join(row["symbol"] for row in woken["events"][0]["rows"])
    assert "future [woken by pool] worker post" in symbols and "flush [woken by interrupt]" in symbols
    assert "--measure" in waymark("report", "--wakers", status=2).stderr


def save_run(name, pause, size):
    scene = start("job")
    time = scene.run(10, A, "main compute", 20_000)
    time = scene.wait(time, A, "main back_off", pause, "interrupt")
    scene.heap(100, A, 0x1000, size, "main cache")
    scene.exit(time, A)
    names = scene.save()
    shutil.move("perf.data", name)
    return names


def test_diff_sees_waits_and_the_heap():
    save_run("old", 1000, 4096)
    names = "old", "new", *save_run("new", 21_000, 6144)
    plain = waymark("diff", *names, "--fail-above", "20%").stdout
    assert "Elapsed 20.9 ms → 41.0 ms" in plain and "--measure wall" in plain
    for measure, function, change in (
        ("wall", "back_off", 20e6),
        ("off-cpu", "back_off", 20e6),
        ("leaked", "cache", 2048),
    ):
        found = ask("diff", *names, "--measure", measure)
        first = found["functions"][0]
        assert (found["change"], first["symbol"], first["change"], first["significant"]) == (
            change,
            function,
            change,
            True,
        )
        assert function in waymark("diff", *names, "--measure", measure, "--fail-above", "20%", status=1).stderr


def test_a_loop_is_one_whatever_time_is_asked_for():
    scene = start("loop")
    scene.span("neighbour", 100, 300, A)
    scene.span("neighbour", 200, 400, A)
    scene.run(100, A, "main other", 2900)
    scene.wait(3000, A, "main epoll_wait", 1000, "interrupt")
    scene.span("request", 1000, scene.run(4000, A, "main respond", 100), A)
    expected = {("pending", "loop", "main epoll_wait"): 3000, ("cpu", "loop", "main respond"): 100}
    assert origins(scene, "--span", "request") == expected
    assert origins(scene, "--span", "request", "--time", f"{scene.ns(500) / 1e9:.6f},") == expected


@pytest.mark.parametrize(("naps", "helpers_part"), [(10, 1500), (1, 11_500)])
def test_a_thread_that_polls_until_the_end_does_not_answer_for_the_whole_run(naps, helpers_part):
    scene = start()
    scene.other(-1, A, 3, 1 << 13, struct.pack("<II8s", PID, A, b"main"))  # an exec
    scene.other(0, A, 7, 0, struct.pack("<IIIIQ", PID, PID, B, A, scene.ns(0)))
    scene.thread(B, "helper")
    now = 0
    for nap in [10_000 // naps] * naps + [1500]:
        now = scene.wait(now + 1, B, "watch nanosleep", nap - 1, "interrupt")
    scene.run(0, A, "main work", 10_000)
    scene.wait(10_000, A, "main pthread_join", 1500, (B, "watch exit"))
    scene.exit(now, B)
    scene.exit(now + 100, A)
    found = ask("explain", *scene.save(), "--elapsed")["origins"]
    assert sum(o["extra_ns"] for o in found if o["comm"] == "helper") == pytest.approx(helpers_part * US, abs=20 * US)
