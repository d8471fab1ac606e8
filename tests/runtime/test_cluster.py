"""The runtime across namespaces: where ranks go, how their bytes travel, and nodes that fail."""
import re
import signal
import socket
import struct

import pytest

from harness.firewall import add_rule, drop_packets, refuse_connections
from harness.paths import BUILD
from harness.site import Site
from harness.traffic import MEBIBYTE, bytes_into, tapping
from harness.waiting import wait_for

RANKS = BUILD / "tests/bin/ranks"


def lines(result):
    return sorted(result.stdout.splitlines())


def wall_off(site, first, second):
    drop_packets(site.hosts[first], site.hosts[second])
    drop_packets(site.hosts[second], site.hosts[first])


def start_ranks(site, ranks, *arguments, says):
    run = site.cluster.start_vagus("launch", "-n", ranks, RANKS, *arguments)
    wait_for(lambda: not run.running or run.log.count(says) == ranks, "the ranks")
    assert run.running, run.log
    return run


def test_ranks_go_to_the_best_nodes(cgroup, network):
    site = Site(network, b=1, c=1)
    site.add("a", cgroup=cgroup(cores=0.25))
    assert lines(site.launch("-n", 2, RANKS, "hello")) == \
        ["0 of 2 on b heard 1", "1 of 2 on c heard 0"]
    assert lines(site.launch(RANKS, "hello"))[2] == "2 of 3 on a heard 1"
    result = site.launch("-n", 4, RANKS, "hello", check=False)
    assert result.returncode == 2 and "room for 4 at once" in result.stderr


def test_collectives_agree_with_serial_results_for_1_to_9_ranks(network):
    site = Site(network, a=3, b=3, c=3)
    wall_off(site, "a", "c")
    assert lines(site.launch(RANKS, "collectives", 3, 11)) == \
        [f"{size} agree" for size in range(1, 10)]


@pytest.mark.parametrize("wall, relayed", [
    ("", False), ("a refuses", False), ("b refuses", False), ("drops", True)])
def test_the_head_relays_only_where_neither_rank_can_call(network, wall, relayed):
    site = Site(network, a=1, b=1)
    if wall == "drops":
        wall_off(site, "a", "b")
    elif wall:
        refuse_connections(site.hosts[wall[0]], site.hosts["b" if wall[0] == "a" else "a"])
    site.launch(RANKS, "crossing", 12)
    assert bytes_into(site.head) > 24 * MEBIBYTE if relayed else bytes_into(site.head) < MEBIBYTE


def test_order_holds_between_a_private_cluster_and_a_node_outside(network):
    site = Site(network, a=1, b=1, outside=1)
    for inside in "ab":
        refuse_connections(site.hosts[inside], site.hosts["outside"])
        refuse_connections(site.hosts["outside"], site.hosts[inside])
    assert site.launch(RANKS, "order").stderr == ""


def test_large_halos_and_parts_cross_between_nodes_and_through_the_relay(network):
    site = Site(network, a=1, b=1, c=1)
    refuse_connections(site.hosts["a"], site.hosts["b"])
    refuse_connections(site.hosts["b"], site.hosts["a"])
    for scenario in "neighbours", "large-parts":
        assert site.launch(RANKS, scenario, 8).stderr == ""


def test_the_wire_bytes_of_every_type(network):
    site = Site(network, a=1, b=1)
    with tapping(site.hosts["a"]) as heard:
        site.launch(RANKS, "wire")
    for number, (code, *items) in enumerate([
            ("B", 0, 0xfe), ("b", -2, 127), ("B", 200, 1), ("h", -2, 0x0102), ("H", 0xf1f2, 3),
            ("i", -2, 0x01020304), ("I", 0xf1f2f3f4, 5), ("q", -2, 0x0102030405060708),
            ("Q", 0xf1f2f3f4f5f6f7f8, 9), ("f", -1.5, 0.1), ("d", -1.5, 0.1)]):
        body = struct.pack(f"<2{code}", *items)
        context, tag = 16, 1
        assert struct.pack("<IiQ", context, tag, len(body) | number << 56) + body in heard


def test_messages_are_plain_unless_encrypted_or_relayed(network):
    site = Site(network, a=1, b=1)

    def overheard(*options):
        with tapping(site.hosts["a"]) as heard:
            site.launch(*options, RANKS, "chatter", "the password is swordfish")
        assert len(heard) > 1000
        return b"swordfish" in heard

    assert overheard() and not overheard("--encrypt")
    wall_off(site, "a", "b")
    assert not overheard()


def test_a_stranger_at_a_ranks_port_is_turned_away(network):
    site = Site(network, a=1, b=1)
    run = start_ranks(site, 2, "pause", says="pauses")
    address, port = re.search(r"(\S+):(\d+) ", site.hosts["a"].run("ss", "-Hltn").stdout).groups()
    with socket.create_connection((address, port), timeout=30) as stranger:
        stranger.sendall(struct.pack("<IiQ", 16, -2, 4 | 5 << 56) + b"\x07\0\0\0")
        with pytest.raises((ConnectionResetError, EOFError)):
            while stranger.recv(100):
                pass
            raise EOFError
    (site.folder / "go").touch()
    assert run.wait() == 0 and run.log.count("counts 2") == 2


@pytest.mark.parametrize("relayed", [False, True])
def test_survivors_of_deaths_in_mid_collective_go_on(network, relayed):
    site = Site(network, a=2, b=2)
    if relayed:
        refuse_connections(site.hosts["a"], site.hosts["b"])
        refuse_connections(site.hosts["b"], site.hosts["a"])
    assert lines(site.launch(RANKS, "deaths", 7, 0, 3)) == ["1 is now 0 of 2", "2 is now 1 of 2"]
    job, = site.jobs()
    assert (job["state"], job["reason"]) == ("done", "it went on without 2 ranks")


@pytest.mark.parametrize("fault", ["stopped", pytest.param("unplugged", marks=pytest.mark.slow)])
def test_survivors_of_a_lost_node_go_on(network, fault):
    site = Site(network, a=1, b=1, c=1)
    run = start_ranks(site, 3, "endure", 2, says="has begun")
    if fault == "stopped":
        site.workers["b"].stop()
    else:
        site.hosts["b"].set_plugged(False)
    assert run.wait(120) == 0, run.log
    assert sorted(re.findall(r"\d is now.*", run.log)) == ["0 is now 0 of 2", "2 is now 1 of 2"]


def test_a_connection_that_is_reset_costs_one_rank(network):
    site = Site(network, a=1, b=1, c=1)
    run = start_ranks(site, 3, "endure", 2, says="has begun")
    add_rule(site.hosts["a"], f"ip saddr {site.hosts['b'].address} meta l4proto tcp "
             "reject with tcp reset")
    run.wait(60)
    assert sorted(re.findall(r"\d is now.*", run.log)) == ["0 is now 0 of 2", "2 is now 1 of 2"]


@pytest.mark.slow
def test_a_firewall_that_comes_between_two_ranks_costs_one(network):
    site = Site(network, a=1, b=1, c=1)
    run = start_ranks(site, 3, "endure", 2, says="has begun")
    wall_off(site, "a", "b")
    run.wait(120)
    assert sorted(re.findall(r"\d is now.*", run.log)) == ["0 is now 0 of 2", "2 is now 1 of 2"]


def test_spawned_ranks_take_free_slots(network):
    site = Site(network, a=1, b=1, c=1)
    assert lines(site.launch("-n", 1, RANKS, "spawn", 1, "c")) == \
        ["0 of 2 on a", "1 of 2 on c, spawned"]
    assert lines(site.launch("-n", 1, RANKS, "spawn", 5)) == \
        ["0 of 3 on a", "1 of 3 on b, spawned", "2 of 3 on c, spawned"]
    assert site.launch(RANKS, "spawn", 1).stdout == "no node has room for another rank now\n" * 3


def test_connections_outlive_the_dispatcher(network):
    site = Site(network, a=1, b=1)
    run = start_ranks(site, 2, "pause", says="pauses")
    site.dispatcher.stop(signal.SIGKILL)
    site.cluster.start_dispatcher()
    (site.folder / "go").touch()
    assert run.wait(60) == 0 and run.log.count("counts 2") == 2


def test_a_group_shrinks_and_is_relayed_after_the_dispatcher_restarts(network):
    site = Site(network, a=1, b=1, c=1)
    wall_off(site, "a", "c")
    run = start_ranks(site, 3, "endure", 2, says="has begun")
    site.dispatcher.stop(signal.SIGKILL)
    site.cluster.start_dispatcher(metrics=False)
    site.workers["b"].stop()
    assert run.wait(60) == 0, run.log
    assert sorted(re.findall(r"\d is now.*", run.log)) == ["0 is now 0 of 2", "2 is now 1 of 2"]


def test_a_task_of_vagus_run_is_a_job_of_one_rank(network):
    site = Site(network, a=2)
    assert site.cluster.vagus("run", RANKS, "hello", ":::", "x").stdout == \
        "0 of 1 on a heard 0 x\n"


def test_large_allreduces_after_the_first_send_less(network):
    site = Site(network, a=1, b=1, c=1, d=1)
    before = bytes_into(site.hosts["a"])
    site.launch(BUILD / "tests/bin/sharing", "sums")
    # Among four ranks, doubling receives the items twice, and halving one and a half times.
    assert 4.9 < (bytes_into(site.hosts["a"]) - before) / 400_008 < 5.7
