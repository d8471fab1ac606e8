"""vagus nettest, over links whose rates are known."""
import json
import re
import urllib.request

from harness.cluster import Cluster
from harness.firewall import add_rule
from harness.processes import live_processes
from harness.waiting import wait_for

RATE = 1e6  # bytes a second


def start(network, *names):
    cluster = Cluster(network.add("head")).up("--nodes", 0)
    hosts = {name: network.add(name) for name in names}
    for name, host in hosts.items():
        cluster.join(name, host, "--slots", 1)
    return cluster, hosts


def test_it_finds_a_slow_link_and_publishes_the_matrix(network):
    cluster, hosts = start(network, "a", "b", "slow")
    for name, host in hosts.items():
        host.run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "burst", "32kb", "latency",
                 "100ms", "rate", f"{RATE * (1 if name == 'slow' else 20):.0f}bps")

    matrix = json.loads(cluster.vagus("nettest", "--json", "--seconds", 2).stdout)
    assert {name: sorted(row) for name, row in matrix.items()} == {
        "a": ["b", "slow"], "b": ["a", "slow"], "slow": ["a", "b"]}
    for pair in matrix["slow"].values():
        assert 0.3 * RATE < pair["bandwidth"] < 1.3 * RATE
        assert pair["loaded_latency"] > pair["latency"] > 0
    assert matrix["a"]["b"]["bandwidth"] > 1.5 * RATE

    def published():
        with cluster.host.inside():
            page = urllib.request.urlopen(f"{cluster.dashboard}/metrics").read().decode()
        return re.search(r'^\S*net_bandwidth_to_a\S*\{.*"slow".*\} (\S+)', page, re.M)

    assert abs(float(wait_for(published, "the metric")[1]) / matrix["slow"]["a"]["bandwidth"] - 1) \
        < 1e-3
    assert not [line for line in live_processes().values() if "nettest --" in line]


def test_too_many_nodes_and_too_long_a_flood_are_refused(local):
    cluster = Cluster(local)
    cluster.start_dispatcher(metrics=False)
    for number in range(65):
        local.start("vagus-worker", "--dir", local.folder / f"n{number}", "--head", cluster.address,
                    "--key", cluster.key, "--name", f"n{number}")
    wait_for(lambda: len(cluster.nodes()) == 65, "the nodes", 120)
    for options, message in ([], "at most 64 nodes"), (["--seconds", 61], "from 0.05 to 60"):
        result = cluster.vagus("nettest", *options, check=False)
        assert result.returncode == 2 and message in result.stderr


def test_a_closed_port_costs_only_its_own_pairs(network):
    cluster, hosts = start(network, "a", "walled")
    add_rule(hosts["walled"], "tcp dport 7000 reject with tcp reset")

    result = cluster.vagus("nettest", "--seconds", "0.05", "--port", 7000, check=False)
    assert result.returncode == 1
    assert f"from a to walled: {hosts['walled'].address}:7000: Connection refused" in result.stderr
    assert len(re.findall(r"^a +- +failed\nwalled +[\d.]+ +-$", result.stdout, re.M)) == 3

    for nodes, message in ("a", "needs two nodes"), ("a,z", 'no node "z" is up'):
        result = cluster.vagus("nettest", "--nodes", nodes, check=False)
        assert result.returncode == 2 and message in result.stderr
