"""`waymark explain`, on generated recordings whose truth is known to the nanosecond."""

import csv
import random

import pytest
from scene import STACKS_BIT, SWITCHES_BIT, WAKERS_BIT, Scene
from support import ask, waymark

MAIN, HELPER = 4000, 4001
US = 1000


def start(**options):
    scene = Scene(**options)
    scene.thread(MAIN, "server")
    scene.thread(HELPER, "helper")
    return scene


def serve(scene, extra, count=200, function="handle"):
    """Requests that parse and render for 100 us each, and in between do what extra does."""
    time = 10
    for number in range(count):
        begin = time
        time = scene.run(time, MAIN, "main handle parse", 100)
        time = extra(number, time) or time
        time = scene.run(time, MAIN, "main handle render", 100)
        scene.span("request", begin, time, MAIN, number, function=function)
        time += 10
    scene.exit(time, MAIN)


def explain(scene, *flags):
    found = ask("explain", *scene.save(), *flags)
    extras = [cause["extra_ns"] for cause in found["causes"]]
    assert extras == sorted(extras, reverse=True)
    parts = sum(extras) + sum(cause["extra_ns"] for cause in found["shared"]) + found["unexplained_ns"]
    assert parts == found["slow"]["mean_ns"] - found["typical"]["mean_ns"]
    return found


def text(scene, *flags):
    return waymark("explain", *scene.save(), *flags).stdout


def extras(causes):
    return {(c["kind"], " ".join(c["stack"])): c["extra_ns"] / US for c in causes if c["extra_ns"]}


def two_causes(**options):
    scene = start(**options)

    def extra(number, time):
        if number % 100 == 7:
            waker = HELPER, "helper flush unlock"
            return scene.wait(time, MAIN, "main handle get lock futex", 9000, waker, delay=200)
        if number % 100 == 9:
            time = scene.run(time, MAIN, "main handle rehash hash", 2000)
            return scene.run(time, MAIN, "main handle rehash copy", 1000)
        return None

    serve(scene, extra)
    return scene


def test_a_lock_and_a_slow_path_are_both_named():
    found = explain(two_causes(), "--span", "request", "--slower-than", "1ms")
    assert (found["slow"]["count"], found["typical"]["count"], found["typical"]["mean_ns"]) == (4, 196, 200 * US)
    assert extras(found["causes"]) == {
        ("blocked", "main handle get lock futex"): 4400,
        ("cpu", "main handle rehash hash"): 1000,
        ("cpu", "main handle rehash copy"): 500,
        ("runnable", "main handle get lock futex"): 100,
    }
    lock, hashing = found["causes"][:2]
    assert lock["waker"] == {"comm": "helper", "share": 1, "stack": ["helper", "flush", "unlock"]}
    assert (lock["frame"], lock["margin_ns"], lock["spans"]) == ("get", 0, 2)
    assert (hashing["frame"], hashing["seen"], hashing["waker"]) == ("rehash", 40, None)
    assert hashing["margin_ns"] == pytest.approx(2 * 40**0.5 * 100 * US / 4, abs=1)
    assert (found["unexplained_ns"], found["shared"]) == (0, [])


def test_the_text_sums_causes_by_where_they_part():
    lines = [" ".join(line.split()) for line in text(two_causes(), "--slower-than", "1ms").splitlines()]
    assert "4.40 ms 73% ±1.08 ms 2 cpu [running, not sampled], on helper" in lines
    assert "1.50 ms 25% ±387 us 2 cpu rehash" in lines
    assert "100 us 2% all other origins" in lines
    assert any(line.startswith("cpu in [running, not sampled], on helper: CPU time that no sample") for line in lines)
    assert "kept server waiting in main > handle > get > lock > futex" in lines
    assert "67% in ... > hash" in lines
    assert "100 us 2% exact 2 runnable" in " ".join(text(two_causes(), "--slower-than", "1ms", "--limit", "0").split())


def test_an_example_is_given_only_if_its_argument_picks_it_out():
    assert "(as in --id " in text(two_causes(), "--slower-than", "1ms")
    scene = start()
    for begin in 10, 6000:
        scene.span("request", begin, scene.wait(begin, MAIN, "main handle read", 5000), MAIN, 0)
    scene.exit(12000, MAIN)
    found = text(scene, "--slower-than", "1ms")
    assert "2 waits" in found and "--id" not in found


def test_csv_has_the_same_sum():
    rows = list(csv.DictReader(text(two_causes(), "--slower-than", "1ms", "--format", "csv").splitlines()))
    assert sum(int(row["extra_ns"]) for row in rows) == 6000 * US
    assert (rows[0]["stack"], rows[0]["waker_stack"]) == ("main;handle;get;lock;futex", "helper;flush;unlock")
    assert rows[-1]["kind"] == "unexplained"
    assert all(None not in row and None not in row.values() for row in rows)


def test_slow_spans_are_the_slowest_hundredth_or_have_the_id():
    scene = two_causes()
    assert explain(scene)["slow"] == {"count": 2, "mean_ns": 9200 * US, "handed_over": 0}
    found = explain(scene, "--id", 109)
    assert (found["slow"]["count"], found["typical"]["count"]) == (1, 197)
    assert found["causes"][0]["frame"] == "rehash"
    nothing = ask("explain", *scene.save(), "--slower-than", "1s")
    assert (nothing["slow"]["count"], nothing["causes"]) == (0, [])
    assert explain(scene, "--slower-than", "1us")["typical"]["count"] == 0


def test_a_span_that_reaches_outside_the_time_filter_is_left_out():
    found = explain(two_causes(), "--slower-than", "1ms", "--time", "5ms,")
    assert (found["slow"]["count"], found["unexplained_ns"]) == (3, pytest.approx(0, abs=3))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ((), 1, "choose a name with --span; it has 'other', 'request'"),
        (("--span", "reqest"), 1, "did you mean 'request'"),
        (("--span", "request", "--id", "999"), 1, "has the argument 999"),
        (("--id", "1", "--slower-than", "1ms"), 2, "give one"),
        (("--dso", "libc.so.6"), 2, "takes no --dso"),
    ],
)
def test_a_question_without_an_answer_is_refused(flags, status, message):
    scene = two_causes()
    scene.span("other", 1, 2, HELPER)
    assert message in waymark("explain", *scene.save(), *flags, status=status).stderr


@pytest.mark.parametrize("function", ["handle", ""])
@pytest.mark.parametrize(
    ("usual", "more", "frames"),
    [
        (["step a", "step b"], ["step a", "step b"], {"step"}),  # the same work, for longer
        (["step a", "step b"], ["step b"], {"b"}),
        (["step a", "step b"], ["step b new deep", "step b new deeper"], {"new"}),
        (["step a", "step"], ["step"], {"step"}),
        ([], ["one deep", "two deep"], {"one", "two"}),
    ],
)
def test_a_cause_is_named_where_slow_and_typical_part_ways(usual, more, frames, function):
    scene = start()

    def extra(number, time):
        for stack in usual + more * 30 * (number == 5):
            time = scene.run(time, MAIN, "main handle " + stack, 100)
        return time

    serve(scene, extra, 20, function)
    assert {cause["frame"] for cause in explain(scene)["causes"] if cause["extra_ns"]} == frames


@pytest.mark.parametrize("usual", ["", "main handle parse", "main handle take_lock mutex_lock"])
@pytest.mark.parametrize("where", ["", " take_lock", " take_lock now", " take_lock mutex_lock", " other"])
@pytest.mark.parametrize("chance", ["sample", "wait"])
def test_one_chance_sighting_in_a_typical_span_does_not_move_the_name(usual, where, chance):
    scene = start()
    for number in range(100):
        begin = 10_000 * number + 10
        end = begin + 20
        if number == 50:
            end = scene.wait(begin, MAIN, "main handle take_lock mutex_lock", 5000)
        elif number == 7 and chance == "sample":
            scene.sample(begin + 5, MAIN, "main handle" + where, 100)
        elif number == 7:
            end = scene.wait(begin, MAIN, "main handle" + where, 100)
        elif number > 93 and usual:
            scene.sample(begin + 5, MAIN, usual, 100)
        scene.span("request", begin, end, MAIN, number, function="handle")
    scene.exit(1_000_000, MAIN)
    assert explain(scene)["causes"][0]["frame"] == "take_lock"


@pytest.mark.parametrize(("usual_wait", "frame"), [(5, "get"), (500, "lock")])
def test_one_typical_spans_waits_count_unless_they_are_negligible(usual_wait, frame):
    scene = start()
    for begin, more in (10, 0), (10_000, 5000):
        end = scene.wait(begin, MAIN, "main handle get read", usual_wait) + 1000
        end = scene.wait(end, MAIN, "main handle get lock", more) if more else end
        scene.span("request", begin, end, MAIN, function="handle")
    scene.exit(20_000, MAIN)
    assert explain(scene)["causes"][0]["frame"] == frame


def test_stacks_that_differ_only_in_what_is_not_shown_are_one_line():
    scene = start()

    def extra(number, time):
        for hidden in "xyz" * (number == 5):
            stack = f"main handle a b c d e f g {hidden} h i j"
            time = scene.wait(time, MAIN, stack, 1000)
        return time

    serve(scene, extra, 20)
    assert [line.split()[0] for line in text(scene).splitlines() if "% in " in line] == ["100%"]


def test_causes_of_one_name_are_told_apart_by_their_callers():
    scene = start()

    def extra(number, time):
        for caller in "get", "put":
            time = scene.run(time, MAIN, f"main handle {caller} table find", 100)
            if number == 5:
                time = scene.wait(time, MAIN, f"main handle {caller} table lock", 1000)
        return time

    serve(scene, extra, 20)
    shown = text(scene)
    assert shown.count("lock (from get > table)") == shown.count("lock (from put > table)") == 2


def test_waits_without_a_whole_stack_say_so():
    scene = start()

    def extra(number, time):
        if number == 5:
            time = scene.wait(time, MAIN, "", 5000)
            time = scene.wait(time, MAIN, "... get futex", 3000, "interrupt")
            return scene.wait(time, MAIN, "", 1000, preempted=True)
        return None

    serve(scene, extra, 20)
    unknown, cut, preempted = explain(scene)["causes"][:3]
    assert (unknown["stack"], unknown["frame"]) == (["[stack unknown]"], "[stack unknown]")
    assert (cut["stack"], cut["frame"]) == (["[truncated]", "get", "futex"], "get")
    assert cut["waker"] == {"comm": "[interrupt]", "share": 1, "stack": []}
    assert (preempted["kind"], preempted["extra_ns"]) == ("runnable", 1000 * US)
    assert all(words in text(scene) for words in ("[truncated] > get", "waiting for a CPU", "an interrupt"))


def test_time_without_switches_is_unexplained_and_says_why():
    scene = start()
    scene.detail(1, SWITCHES_BIT | STACKS_BIT | WAKERS_BIT)

    def extra(number, time):
        if number == 5:
            scene.detail(time, 0)
            scene.run(time, MAIN, "main handle work", 1000)
            scene.detail(time + 5000, SWITCHES_BIT)
            return time + 5000
        return None

    serve(scene, extra, 20)
    found = explain(scene)
    assert extras(found["causes"]) == {("cpu", "main handle work"): 1000}
    assert found["unexplained_ns"] == 4000 * US
    assert found["unrecorded_ns"] == pytest.approx(4000 * US, abs=100 * US)
    assert "while threads switched very often" in text(scene)
    assert "waits were not recorded" in text(two_causes(switches=False))


@pytest.mark.parametrize(
    ("details", "note"),
    [([1], "Record as root"), ([7], "a process that was not recorded"), ([7, 1], "the recorder left out wakers")],
)
def test_a_missing_waker_is_accounted_for(details, note):
    scene = start()
    for bits in details:
        scene.detail(1, bits)
    serve(scene, lambda number, time: number == 5 and scene.wait(time, MAIN, "main handle read", 5000), 20)
    assert note in text(scene)


def test_a_wait_is_not_believed_across_lost_records():
    scene = start()

    def extra(number, time):
        if number == 5:
            scene.lose(time + 100)
            return scene.wait(time, MAIN, "main handle get", 5000)
        return None

    serve(scene, extra, 20)
    assert (extras(explain(scene)["causes"]), explain(scene)["unrecorded_ns"]) == ({}, 5000 * US)


def test_running_time_without_samples_is_not_given_to_the_sampled_code():
    scene = start()
    serve(scene, lambda number, time: time + 5000 * (number == 5), 20)
    found = explain(scene)
    assert (extras(found["causes"]), found["unexplained_ns"], found["unrecorded_ns"]) == ({}, 5000 * US, 0)
    assert "CPU time that no sample covers" in text(scene)


def test_samples_never_count_for_more_than_short_spans_took():
    scene = start()
    for number in range(1000):
        sampled = number % 100 == 0
        scene.span("tick", 100 * number + 10, 100 * number + 15 + 15 * sampled, MAIN)
        if sampled:
            scene.sample(100 * number + 12, MAIN, "main tick", 1000)
    scene.exit(100_000, MAIN)
    assert extras(explain(scene)["causes"]) == {("cpu", "main tick"): 20}
    assert "being sampled is what made them slow" in text(scene)


@pytest.mark.parametrize(
    ("name", "begin", "end", "own", "shared"),
    [
        ("request", 3000, 4000, 4000, 1000),
        ("request", 5000, 9000, 4000, 1000),
        ("job", 500, 3000, 3000, 2000),
        ("job", 5000, 9000, 4000, 1000),
        ("part", 3000, 4000, 5000, 0),
        ("part", 1000, 4000, 5000, 0),
        ("connection", 500, 6000, 5000, 0),
        ("request", 6000, 7000, 5000, 0),
    ],
)
def test_time_in_overlapping_spans_is_not_a_spans_own(name, begin, end, own, shared):
    scene = start()
    scene.span("request", 1000, 6000, MAIN, 1)
    scene.span("request", 1000, 6000, HELPER, 2)
    scene.span(name, begin, end, MAIN, 3)
    scene.exit(scene.run(0, MAIN, "main loop", 10_000), MAIN)
    found = explain(scene, "--span", "request", "--id", 1)
    assert [sum(c["slow_ns"] for c in found[key]) for key in ("causes", "shared")] == [own * US, shared * US]


@pytest.mark.parametrize("seed", range(15))
def test_shared_time_agrees_with_its_definition(seed):
    chance = random.Random(seed)
    spans = [("request", 10, 30)] + [
        (chance.choice(["request", "job", "job", "job"]), begin, begin + chance.randrange(1, 25))
        for begin in chance.choices(range(1, 35), k=4)
    ]
    scene = start()
    for number, (name, begin, end) in enumerate(spans):
        scene.span(name, 100 * begin, 100 * end, MAIN, number)
    scene.exit(scene.run(0, MAIN, "main loop", 7000), MAIN)
    rivals = [(b, e) for name, b, e in spans[1:] if name == "request" or (b < 10 and e < 30) or (b > 10 and e > 30)]
    shared = sum(any(begin <= tick < end for begin, end in rivals) for tick in range(10, 30))
    found = explain(scene, "--span", "request", "--id", 0)
    assert sum(cause["slow_ns"] for cause in found["shared"]) == shared * 100 * US
    assert sum(cause["slow_ns"] for cause in found["causes"]) == (20 - shared) * 100 * US


@pytest.mark.parametrize("wakers", [True, False])
def test_a_span_is_followed_to_the_thread_that_ends_it(wakers):
    scene = start()
    scene.run(1000, MAIN, "main accept decode", 2000)
    scene.run(3000, MAIN, "main unrelated", 4000)
    scene.wait(10, HELPER, "helper pop", 2990, wakers and (MAIN, "main push"))
    scene.run(3000, HELPER, "helper compute", 3000)
    scene.span("request", 1000, 6000, MAIN, end_tid=HELPER)
    found = explain(scene)
    first = ("cpu", "main accept decode") if wakers else ("blocked", "helper pop")
    assert extras(found["causes"]) == {first: 2000, ("cpu", "helper compute"): 3000}
    assert found["slow"]["handed_over"] == 1
    assert ("decode, on server" if wakers else "The trail ends at a wait") in text(scene)


def test_names_cannot_drive_the_terminal():
    scene = Scene()
    scene.thread(MAIN, "server")
    scene.thread(HELPER, "\x1b[2J")
    scene.span("\x1b]0;", 10, scene.wait(10, MAIN, "=a\x1bb", 500, (HELPER, "c\x1bd")), MAIN)
    shown = text(scene)
    assert "\x1b" not in shown and shown.count("\\x1b") >= 4


def test_the_example_of_a_cause_is_the_span_with_most_of_it():
    scene = start()

    def extra(number, time):
        if number == 7:
            time = scene.wait(time, MAIN, "main handle lock", 20_000)
            return scene.run(time, MAIN, "main handle sort", 100)
        return scene.run(time, MAIN, "main handle sort", 5000) if number == 9 else None

    serve(scene, extra)
    details = [line for line in text(scene, "--slower-than", "1ms").splitlines() if "as in" in line]
    assert [(line.split(":")[0], line.split()[-1]) for line in details] == [
        ("blocked in lock", "7)"),
        ("cpu in sort", "9)"),
    ]
