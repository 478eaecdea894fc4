"""The names that explain gives to origins in servers with pools of threads, frameworks and runtimes."""

from scene import PID, Scene
from support import ask, waymark

US = 1000


def serve(work, names=("server",), count=200):
    """Requests that go to the threads in turn. work gives the stacks of each, with their times."""
    scene, time = Scene(gaps=False), 10
    for tid, name in enumerate(names, PID):
        scene.thread(tid, name)
    for number in range(count):
        tid, begin = PID + number % len(names), time
        for stack, duration in work(number):
            time = scene.run(time, tid, stack, duration)
        scene.span("request", begin, time, tid, number)
        time += 10
    return [*scene.save(), "--slower-than", "3ms"]


def rows(flags):
    lines = waymark("explain", *flags).stdout.splitlines()
    return [line.split(" cpu ")[1].strip() for line in lines if " cpu " in line]


def test_the_threads_of_a_pool_share_their_origins():
    def work(number):
        return [("main parse", 100)] + [("main rehash", 4000)] * (number in (8, 9))

    flags = serve(work, ["pool-1-thread-9", "pool-1-thread-10", "stage1", "stage2"])
    found = {(o["comm"], o["stack"][-1]): o["extra_ns"] for o in ask("explain", *flags)["origins"]}
    assert found["pool-*-thread-*", "rehash"] == 4000 * US
    assert {comm for comm, _ in found} == {"pool-*-thread-*", "stage1", "stage2"}
    assert rows(flags)[0] == "rehash"


def test_a_lone_thread_keeps_its_number():
    flags = serve(lambda number: [("main work", 4000 if number == 7 else 100)], ["worker-1"])
    assert {origin["comm"] for origin in ask("explain", *flags)["origins"]} == {"worker-1"}


def test_a_framework_that_all_requests_pass_is_not_the_origin():
    def work(number):
        brief = [("main valve filter page render", 100)] * (number % 20 == 0)
        return [("main read", 1000), *brief] + [("main valve filter page reindex put", 9000)] * (number == 7)

    assert rows(serve(work))[0] == "reindex"


def test_scattered_work_goes_by_its_caller():
    def work(number):
        return [(f"run export step{n}", 100) for n in range(100)] if number == 7 else [("main parse", 100)]

    assert rows(serve(work, ["server"] * 7 + ["exporter"], count=14))[0] == "export"


def test_only_the_ends_of_long_callers_are_shown():
    def work(number):
        slow = [(f"main {caller} a b c d e copy", 2000) for caller in ("load", "store")]
        return slow if number == 7 else [("main parse", 100)]

    found = rows(serve(work, ["server"] * 7 + ["exporter"], count=14))
    assert sorted(found[:2]) == ["copy (from load > ... > e)", "copy (from store > ... > e)"]


def test_the_frame_with_most_of_the_work_is_shown_below_a_distant_origin():
    def work(number):
        slow = [(f"main valve filter servlet page reindex {leaf}", 2000) for leaf in ("put", "hash")]
        return [("main read", 1000)] + slow * (number == 7)

    text = waymark("explain", *serve(work)).stdout
    assert "100% in main > valve\n  100% in ... > servlet > page > reindex\n" in text
