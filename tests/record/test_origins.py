"""`explain` and `locks` on real programs with planted causes."""

import shutil

import pytest
from service import record_waits_as_user
from support import BUILD, ROOT, as_ordinary_user, ask, build, need_bpf, need_to_run, run, waymark

LIBRARY = f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("waiting/origins.c", *LIBRARY, output=tmp_path_factory.mktemp("origins") / "origins")


def is_unsampled(origin):
    """As a virtual CPU is while its host holds it up."""
    return "not sampled" in " ".join(origin["stack"])


def waits_outside(origin):
    """For a timer, a disk, or a stranger that holds one of the kernel's locks."""
    return origin["ended_by"] or "usleep" in origin["stack"]


def assert_blames_the_plant(found, truth, kinds):
    # What a host takes from a virtual CPU is in no thread's CPU time, but samples can show it.
    own, elapsed = map(int, truth.split())

    def share(origins):
        return sum(origin["slow_ns"] for origin in origins) * found["slow"]["count"] / own

    planted = [origin for origin in found["origins"] if "plant" in origin["stack"] and origin["kind"] in kinds]
    assert max(0.4, 0.9 - share(filter(is_unsampled, found["origins"]))) <= share(planted) <= 1.1 * elapsed / own
    difference = found["slow"]["mean_ns"] - found["typical"]["mean_ns"]
    assert sum(origin["extra_ns"] for origin in found["origins"]) == pytest.approx(difference, abs=100)
    for origin in found["origins"]:
        if origin["kind"] in ("cpu", "blocked") and "plant" not in origin["stack"]:
            assert origin["extra_ns"] < 0.05 * difference or is_unsampled(origin) or waits_outside(origin), origin
    return planted[0]


@pytest.mark.parametrize("way", ["sleep", "compute"])
@pytest.mark.parametrize(
    ("shape", "hops"),
    [("pool", 1), ("fan-out", 1), ("pipeline", None), ("convoy", 1), ("readers", 1), ("hand-over", 0)],
)
def test_the_origin_is_within_a_tenth_of_the_truth(program, shape, hops, way):
    need_bpf()
    truth = waymark("record", "--", program, shape, way).stdout
    found = ask("explain", "--slower-than", "40ms")
    origin = assert_blames_the_plant(found, truth, ["blocked", "runnable"] if way == "sleep" else ["cpu"])
    assert len(origin["path"]) == hops if hops is not None else origin["path"][-1]["stack"].count("stage") == 1


def test_stalls_are_found_without_spans_or_root(program):
    # No stretch is trusted across a loss, which this user's small rings have if the recorder is kept waiting.
    for _ in range(4):
        truth = as_ordinary_user("record", "--", shutil.copy(program, "."), "unmarked", "compute").stdout
        if not ask("info")["lost"]:
            break
    assert_blames_the_plant(ask("explain", "--busy", "--slower-than", "50ms"), truth, ["cpu"])
    assert "(--busy)" in waymark("explain").stdout
    (busy,) = ask("spans", "--busy")["spans"]
    assert busy["count"] > 100 and busy["max_ns"] > 60e6


@pytest.mark.parametrize("source", [[], ["--source", "perf"]])
def test_a_stall_triggers_a_snapshot(program, source):
    def snapshots(rule):
        script = f"{program} unmarked compute; sleep 0.7"
        said = waymark("record", *source, "--flight", "1s", "--trigger", rule, "sh", "-c", script).stderr
        assert "no signpost" not in said
        return said.count(rule)

    assert snapshots("busy>50ms") >= 1
    assert snapshots("busy>1h") == 0


@pytest.mark.parametrize("record", [waymark, as_ordinary_user])
def test_a_commands_duration_is_followed_through_its_children(record):
    for _ in range(3):
        said = record("record", "--", "sh", "-c", "(sleep 0.1; echo short) & sleep 0.3; echo long; (sleep 0.2); wait")
        # A short sleep that was held up until it ended last would be rightly blamed.
        if said.stdout.split() == ["short", "long"]:
            break
    assert "(--elapsed)" in waymark("explain").stdout
    found = ask("explain", "--elapsed")
    assert sum(origin["extra_ns"] for origin in found["origins"]) == pytest.approx(found["elapsed_ns"], abs=100)
    slept = {}
    for origin in found["origins"]:
        if origin["kind"] == "blocked" and origin["comm"] == "sleep":
            slept[origin["arguments"]] = slept.get(origin["arguments"], 0) + origin["extra_ns"]
    assert slept["sleep 0.3"] >= 0.29e9 and slept["sleep 0.2"] >= 0.19e9 and slept.get("sleep 0.1", 0) < 0.02e9


def assert_locks(names, holder="hold"):
    found = [lock for lock in ask("locks")["locks"] if lock["wait_ns"] > 50e6]
    assert {lock["name"].split("+")[0] for lock in found} == set(names) and len(found) == len(names)
    for lock in found:
        assert sum(waiter["ns"] for waiter in lock["waiters"]) == pytest.approx(lock["wait_ns"], abs=100)
        held = sum(party["ns"] for party in lock["holders"] if any(holder in frame for frame in party["stack"]))
        assert held == pytest.approx(lock["wait_ns"], rel=0.1)


def test_locks_of_cxx_are_named_and_a_condition_variable_is_none():
    need_bpf()
    waymark("record", "--", build("waiting/locks.cc", "-std=c++17"))
    assert_locks(["shop::orders", "shop::prices"])
    assert "std::unique_lock" not in waymark("locks").stdout
    assert "cond_wait" in waymark("report", "--measure", "off-cpu", "--idle").stdout


def test_locks_of_rust():
    need_bpf()
    need_to_run("rustc", "--version")
    run("rustc", "-O", "-g", ROOT / "tests/programs/waiting/locks.rs")
    waymark("record", "--", "./locks")
    assert_locks(["locks::ORDERS", "locks::PRICES"])


@pytest.mark.parametrize(("shape", "name"), [("convoy", "table_lock"), ("readers", "config")])
def test_locks_of_musl(shape, name):
    need_bpf()
    flags = f"-I{ROOT}/include", "-DWAYMARK_DISABLE", "-static"
    waymark("record", "--", build("waiting/origins.c", *flags, compiler="musl-gcc"), shape, "compute")
    assert [lock["name"] for lock in ask("locks")["locks"]][0] == name + "+0x8" * (shape == "readers")


def test_an_ordinary_user_sees_a_mutexs_holder(program):
    truth = int(record_waits_as_user(shutil.copy(program, "."), "convoy", "sleep").stdout.split()[0])
    worst = ask("locks")["locks"][0]
    assert worst["name"] == "table_lock" and "reader" in worst["waiters"][0]["stack"]
    assert "plant" in worst["holders"][0]["stack"] and worst["holders"][0]["ns"] > truth / 2
    assert ask("explain", "--slower-than", "40ms")["origins"][0]["frame"] == "plant"
