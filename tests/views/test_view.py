"""`waymark view`: the command here, and the page in viewer/tests, on recordings that are made here."""

import base64
import fcntl
import os
import random
import re
import zlib
from pathlib import Path

import pytest
from scene import CARRIER, SMALL_CORES, Scene, varints
from support import ROOT, WAYMARK, ask, build, need, run, wait_until, waymark
from workloads import build_shifts

VIEWER = ROOT / "viewer"
MAIN, HELPER, WORKER = 4000, 4001, 4002
HOSTILE = "</script><img/src=x/onerror=alert(1)><!--&amp;\"'`${x}\\"


@pytest.fixture(autouse=True)
def no_desktop(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SUDO_USER"):
        monkeypatch.delenv(name, raising=False)


def serve(**kind):
    """100 requests, of which five wait for a lock and five sort; and a worker that recurses."""
    scene = Scene(**kind)
    for tid, name in (MAIN, "server"), (HELPER, "flusher"), (WORKER, "worker"):
        scene.thread(tid, name)
    now = 0
    for number in range(100):
        begin = now
        now = scene.run(now, MAIN, "main handle parse", 200)
        scene.span("parse", begin + 1, now, MAIN)
        if number % 20 == 7:
            now = scene.wait(now, MAIN, "main handle lock", 9000 + number, (HELPER, "flush unlock"), delay=300)
        if number % 20 == 13:
            now = scene.run(now, MAIN, "main handle sort", 4000)
        now = scene.run(now, MAIN, "main handle render", 100 + 100 * (number % 3))
        scene.span("request", begin, now, MAIN, 2**64 - 1 if number == 99 else 1000 + number)
        now = scene.wait(now + 10, MAIN, "main accept" if number % 2 else "", 90)
    scene.run(0, WORKER, "work walk walk walk parse", 20_000)
    scene.run(20_000, WORKER, "... walk", 1000)
    for tid in (MAIN, HELPER, WORKER):
        scene.exit(now, tid)
    return scene


def label_last_span(scene, time, text):
    item = varints(1, 2 * scene.ns(time), 2 * scene.spans) + f"{text}\0".encode()
    scene.sample(time, MAIN, "", event=CARRIER, payload=bytes([7, 1]) + item)


def tangle(seed):
    """Threads that wake each other, share a lock, hand spans over, allocate, and lose records."""
    rng, scene = random.Random(seed), Scene()
    tids = range(MAIN, MAIN + 4)
    for tid in tids:
        scene.thread(tid, ["a", "b", "c-1", "c-2"][tid - MAIN])
    for tid in tids:
        now = 10
        while now < 50_000:
            begin, stack = now, rng.choice(["main f", "main f g f", "main g h", "... h"])
            scene.heap(now, tid, now * 16 + tid % 4 * 2**32, rng.randrange(1, 9000), stack, rng.choice([1, 4096]))
            if rng.randrange(4):
                scene.heap(now + rng.randrange(1, 9000), rng.choice(tids), now * 16 + tid % 4 * 2**32)
            now = scene.run(now, tid, stack, rng.randrange(1, 900))
            scene.sample(now, tid, "", event=CARRIER, payload=bytes([3, 1]) + varints(9, 64, 1))
            waker = rng.choice([None, "interrupt", (rng.choice(tids), "main wake")])
            stack = rng.choice(["", "main read", "main pthread_mutex_lock"])
            now = scene.wait(now, tid, stack, rng.randrange(1, 3000), waker, preempted=not rng.randrange(8))
            end = now + rng.randrange(2) * 700
            scene.span(rng.choice(["get", "put"]), begin, end, tid, scene.spans, rng.choice([tid, MAIN]))
            label_last_span(scene, begin, rng.choice(["/", "/cart", "/cart/new"]))
    scene.lose(30_000)
    return scene


def data_of(page):
    return zlib.decompress(base64.b64decode(re.search(r'id="json">([^<]*)', page)[1])).decode()


def in_browser(name, browser="chromium"):
    """Runs a file of viewer/tests in this directory."""
    need(browser, "node", "npm")
    with (VIEWER / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # npm writes this last, so an interrupted install is done again.
        if not (VIEWER / "node_modules" / ".package-lock.json").exists():
            installed = run("npm", "ci", "--no-audit", "--no-fund", cwd=VIEWER, status=None, timeout=300)
            if installed.returncode:
                pytest.skip(f"needs playwright-core, which npm could not install: {installed.stderr[:200]}")
    in_node(name)


def in_node(name):
    need("node")
    test = VIEWER / "tests" / f"{name}.test.js"
    done = run("node", test, env=os.environ | {"WAYMARK": str(WAYMARK)}, status=None, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_figures_equal_those_of_report_spans_and_explain():
    serve().save()
    in_browser("figures")


@pytest.mark.parametrize("seed", range(2))
def test_seeded_selections_agree_with_the_commands(seed):
    tangle(seed).save()
    Path("perf.data").rename("tangle.data")
    in_node("agreement")


def test_selections_of_real_programs_agree_with_the_commands():
    for name in "waits", "heap", "acts":
        Path(f"{name}.data").symlink_to(ROOT / f"tests/releases/1/{name}.data")
    in_node("agreement")


def test_pointer_keys_and_url():
    serve(gaps=False).save()
    in_browser("use")


def test_in_firefox():
    serve().save()
    in_browser("firefox", "firefox-esr")


def hand_over():
    """A span goes from a sender to a worker, which waits for a lock. Ten more threads only fill the timeline."""
    scene = Scene()
    for tid, name in enumerate(["sender", "holder", "worker", *(f"other{n}" for n in range(10))], MAIN):
        scene.thread(tid, name)
        scene.run(6000, tid, "main other", 200)
    scene.heap(100, MAIN, 0x1000, 1024, "main keep")
    scene.heap(200, MAIN, 0x2000, 2048, "main borrow")
    scene.heap(300, MAIN, 0x2000)
    scene.run(0, MAIN, f"main space::{'Nested<' * 30}int{'>' * 30}::the_end", 500)
    scene.run(500, MAIN, "main" + " deep er" * 40, 500)
    scene.wait(1000, MAIN, "main sleep", 4500)
    scene.run(1000, HELPER, "main compact", 3000)
    scene.sample(1000, WORKER, "", event=CARRIER, payload=bytes([3, 1]) + varints(9, 64, 1))
    scene.wait(1000, WORKER, "main get pthread_mutex_lock", 3000, (HELPER, "main unlock"))
    scene.span("request", 1000, scene.run(4000, WORKER, "main work", 1000), MAIN, 0xFEDCBA9876543210, WORKER)
    label_last_span(scene, 1000, "GET /checkout")
    return scene


def test_origins_locks_heap_and_comparison_in_a_small_window():
    hand_over().save()
    Path("large.txt").write_text("app;main;f 1192192191000\n")
    for name, weight in ("before", 100), ("after", 120):
        Path(f"{name}.txt").write_text("".join(f"app;main;caller{n};spread {weight}\n" for n in range(20)))
    in_browser("answers")


def test_choosing_the_thread_that_begins_a_span_keeps_the_switches_of_the_one_that_ends_it():
    flags = hand_over().save()
    assert ask("explain", *flags, "--tid", MAIN) == ask("explain", *flags)


def test_real_programs():
    waymark("record", "-o", "lines.data", "--", build("lines.c"))
    waymark("record", "-o", "shifts.data", "--", build_shifts(), 1000, 2000, 1000)
    waymark("record", "-o", "job.data", "--", "sh", "-c", "sleep 0.3; true")
    Path("acts.data").symlink_to(VIEWER.parent / "tests/releases/1/acts.data")
    in_browser("programs")


def save_hybrid():
    scene = Scene()
    scene.on_hybrid_cpu()
    scene.thread(MAIN, "server")
    now = scene.wait(scene.run(0, MAIN, "main big", 1000), MAIN, "main", 500)
    scene.exit(scene.run(now, MAIN, "main small", 2000, event=SMALL_CORES), MAIN)
    scene.save()
    Path("perf.data").rename("hybrid.data")


def test_hostile_names_and_recordings_that_lack_things():
    save_hybrid()
    scene = Scene()
    scene.thread(MAIN, HOSTILE)
    scene.thread(HELPER, HOSTILE)
    scene.span(HOSTILE, 0, scene.run(0, MAIN, f"main {HOSTILE}", 1000), MAIN)
    scene.span(HOSTILE, 1000, scene.wait(1000, MAIN, f"main {HOSTILE}", 5000, (HELPER, HOSTILE)), MAIN)
    scene.lose(7000)
    scene.run(10_000, HELPER, "flush", 200)
    scene.save()
    Path("hostile.txt").write_text(HOSTILE)
    Path("stacks.txt").write_text("\ufeffapp;main;parse line 30\r\n\r\napp;main;find 60\r\nworker;read_[k] 10\r\n")
    for name, event in ("cycles", "3000000 cycles:P"), ("periodless", "cpu-clock"), ("faults", "1 page-faults"):
        sample = "app 7 1.{:03}000: {}:\n\t1234 {} (/app)\n\n"
        times = {"early": range(40), "late": range(60, 100)}
        Path(f"{name}.txt").write_text("".join(sample.format(ms, event, key) for key in times for ms in times[key]))
    in_browser("edges")


def test_the_page_is_named_after_the_recording():
    Path("elsewhere").mkdir()
    Path("elsewhere/a.txt").write_text("app;main 1\n")
    done = waymark("view", "elsewhere/a.txt")
    assert "wrote a.txt.html" in done.stderr and not done.stdout
    assert waymark("view", "elsewhere/a.txt", "-o", "-").stdout == Path("a.txt.html").read_text()


def test_a_failure_loses_nothing():
    Path("bad.data").write_bytes(b"PERFILE2\xff")
    Path("bad.data.html").write_text("the last one")
    assert "bad.data" in waymark("view", "bad.data", status=1).stderr
    waymark("view", "bad.data", "-o", "bad.data", status=2)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        "bad.data": b"PERFILE2\xff",
        "bad.data.html": b"the last one",
    }


def test_what_a_filter_leaves_out_is_not_in_the_page():
    flags = serve().save()
    whole, part = (data_of(waymark("view", *flags, *more, "-o", "-").stdout) for more in ([], ["--comm", "server"]))
    for name in '"walk"', '"worker"':
        assert name in whole and name not in part


def test_a_browser_starts_only_on_a_desktop(monkeypatch):
    Path("a.txt").write_text("app;main 1\n")
    Path("xdg-open").write_text('#!/bin/sh\necho "$1" >> opened\n')
    Path("xdg-open").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert "open it in a browser" in waymark("view", "a.txt").stderr
    monkeypatch.setenv("DISPLAY", ":none")
    assert "open it in a browser" in waymark("view", "a.txt", "--no-open").stderr
    assert "opening it" in waymark("view", "a.txt", "--output=-b.html").stderr
    wait_until(lambda: Path("opened").exists() and Path("opened").read_text())
    assert Path("opened").read_text() == f"{Path.cwd()}/-b.html\n"
    Path("xdg-open").unlink()
    assert "cannot run xdg-open" in waymark("view", "a.txt").stderr
