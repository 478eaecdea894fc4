"""The BPF source on Linux 6.1, which has kprobes but no sched_exit_tp, and throttles whole queues."""

import re

import pytest


def under(guest, function, flags=""):
    rows = guest.ask(f"report --sort symbol {flags}")["events"][0]["rows"]
    return sum(row["total_period"] for row in rows if row["symbol"] == function)


def notes(guest):
    return guest.run("waymark script --show-switch-events -F tid,event").stdout


def test_it_is_the_default_and_copies_long_stacks(guest):
    guest.run("waymark record -F 100 -- switches dive 300")
    assert guest.ask("info")["source"] == "bpf"
    stacks = guest.run("waymark export --format folded").stdout.splitlines()
    assert any(";_start;" in stack and stack.count("deeply") == 301 for stack in stacks)


def test_waits_get_weighted_stacks_as_they_end(guest):
    often, seldom, rarely, switches = map(int, guest.run("waymark record -- switches volley 10000").stdout.split())
    assert 2 * switches - 20 <= guest.ask("info")["records"]["SWITCH"] <= 2.02 * switches
    waited = {name: under(guest, name, "--measure off-cpu") for name in ("often", "seldom", "rarely")}
    assert waited["rarely"] == pytest.approx(rarely, rel=0.05)
    assert waited["seldom"] / waited["often"] == pytest.approx(seldom / often, rel=0.3)
    assert under(guest, "finish_task_switch", "--measure off-cpu") > 0, "no stack was taken on return"


def test_objects_and_wakers(guest):
    guest.run("ifconfig lo up")
    socket, futex, pid = guest.run("sleep 1 | waymark record -- switches each 0").stdout.split()
    text = notes(guest)
    assert f"on fd={socket}" in text and f"on futex={futex}" in text and "cause=timer" in text
    assert len(re.findall(rf"wait: wakes tid={pid}\b", text)) >= 2 and "cause=network" not in text


def test_a_cgroup_and_its_quota(guest):
    guest.run("""mkdir groups && mount -t cgroup2 none groups && echo +cpu >groups/cgroup.subtree_control
        mkdir groups/slow && echo 30000 >groups/slow/cpu.max
        waymark record --cgroup /tmp/groups/slow -- sh -c 'switches breed 20; echo $$ >groups/slow/cgroup.procs
            exec switches work 100'
        status=$?; rmdir groups/slow; umount groups; exit $status""")
    assert notes(guest).count("was throttled") >= 2
    assert under(guest, "at_length") == pytest.approx(100e6, rel=0.1) and not under(guest, "briefly")
