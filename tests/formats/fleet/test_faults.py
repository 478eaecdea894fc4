"""A fleet counts each sample once and gives no wrong profile, whatever the network and the server do."""

import random
import struct
from pathlib import Path

import pytest
from fleets import Fleet, contents, moved, once, relay
from support import ask

FAULTS = {
    "answer lost": lambda forward: forward() and None,
    "refused by a proxy": lambda forward: (503, b"<html>busy</html>"),
    "error after 200": lambda forward: (200, b"Code: 252. DB::Exception: Too many parts"),
}


@pytest.mark.parametrize("table", ["samples", "recordings"])
def test_a_failed_insert_is_repeated_and_counts_once(fleet, files, table):
    paths = files[: len(FAULTS)]
    for path, fault in zip(paths, FAULTS.values(), strict=True):
        with relay(fleet.server, once(f"INTO+{table}", fault)) as url:
            assert "trying again" in fleet("push", path, url=url).stderr
    assert fleet.profile() == contents(*paths)


def test_an_insert_that_a_proxy_repeats_counts_once(fleet, files):
    with relay(fleet.server, once("INTO+samples", lambda forward: forward() and forward())) as url:
        assert "other rows than those sent" in fleet("push", files[0], url=url).stderr
    assert fleet.profile() == contents(files[0])


def test_two_pushes_at_once_count_once(fleet, files):
    with relay(fleet.server, once("INTO+recordings", lambda forward: fleet("push", files[0]) and forward())) as url:
        fleet("push", files[0], url=url)
    assert fleet.sql("SELECT count() FROM DB.recordings") == "2"
    assert fleet.profile() == contents(files[0])


def test_a_server_that_is_killed_midway_loses_nothing(shards, files):
    fleet = Fleet(shards[1])
    fleet("init")

    def crash(forward):
        answer = forward()
        fleet.server.kill()
        fleet.server.start()
        fleet.server.wait()
        return answer and None

    with relay(fleet.server, once("INTO+samples", crash)) as url:
        fleet("push", *files, url=url)
    assert fleet.sql("SELECT uniqExact(push) FROM DB.samples") == "4"
    assert fleet.profile() == contents(*files)


def test_rows_that_the_server_lost_are_missed_and_sent_again(fleet, files):
    fleet("push", files[0])
    fleet.sql("TRUNCATE TABLE DB.samples")
    fleet("push", files[1])
    for flags in ([], ["--span", "request"]):
        assert "push the files again" in fleet("query", *flags).stderr
    fleet("push", *files[:2])
    assert fleet.profile() == contents(*files[:2])
    for table in ("frames", "stacks"):
        fleet.sql(f"TRUNCATE TABLE DB.{table}")
        assert "lacks some stacks" in fleet("query").stderr
        assert ask("report", "fleet.data")["events"][0]["period"] == sum(
            ask("report", path)["events"][0]["period"] for path in files[:2]
        )


def test_a_damaged_answer_gives_no_profile(fleet, files):
    fleet("push", files[0])
    late = b"\r\n__exception__\r\ntag\r\nCode: 241. DB::Exception: Memory limit exceeded\n47 tag\r\n__exception__\r\n"
    for damage, message in (
        (lambda body: body + late, "Memory limit"),
        (lambda body: body[:-3] + late, "Memory limit"),
        (lambda body: body[:-3], "not ClickHouse's"),
        (lambda body: b"<html>Sign in</html>", "not ClickHouse's"),
    ):
        for trigger in ("sum(period)", "FROM stacks", "FROM frames"):
            with relay(fleet.server, once(trigger, lambda forward, d=damage: (200, d(forward()[1])))) as url:
                assert message in fleet("query", url=url, status=1).stderr
    assert not Path("fleet.data").exists()


def test_answers_with_random_damage_never_crash_a_query(fleet, files):
    fleet("push", files[0])
    answers, chance = {}, random.Random(1)

    def damage(text, forward):
        answers[text] = answers.get(text) or forward()
        body = bytearray(answers[text][1])
        if body and chance.random() < 0.3:
            body[chance.randrange(len(body))] = chance.choice([0, 0x7F, 0x80, 0xFF])
        return answers[text][0], body

    with relay(fleet.server, damage) as url:
        statuses = {fleet("query", url=url, status=None).returncode for _ in range(25)}
    assert statuses <= {0, 1} and len(answers) >= 5


def test_a_bad_file_does_not_stop_the_others(fleet, files):
    Path("junk").write_bytes(b"\0junk" * 100)
    said = fleet("push", "junk", "absent", moved(files[1], "future", 2**33), files[0], status=1).stderr
    assert "junk" in said and "absent" in said and "future: its times" in said
    assert fleet.profile() == contents(files[0])


@pytest.mark.parametrize("is_off", [0, 1])
def test_inserts_are_awaited_where_a_profile_says_otherwise(fleet, files, is_off):
    """The server may be too old for the setting, so the relay answers for it."""
    inserts = []

    def meddle(text, forward):
        if "system.settings" in text:
            return 200, struct.pack("<BQ", 0xFF, is_off)
        if "INSERT" not in text:
            return forward()
        inserts.append("wait_for_async_insert=1" in text)
        return 200, b""

    with relay(fleet.server, meddle) as url:
        fleet("push", files[0], "--retry-for", "1ms", url=url, status=None)
    assert set(inserts) == {bool(is_off)}
