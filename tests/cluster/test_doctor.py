"""vagus doctor names each fault that a test really causes, and no other."""
import json
import os
import re

import pytest

from harness.cluster import Cluster, start_ready
from harness.firewall import add_rule
from harness.paths import BUILD, SOURCE
from work import HOG, foreign_load

# These depend on what else this machine does.
AMBIENT = {"load", "disk"}


def examine(host, *arguments):
    """Returns what is not ok, by check."""
    result = host.run("vagus", "doctor", "--json", *arguments, check=False)
    findings = json.loads(result.stdout)
    assert result.returncode == any(finding["verdict"] == "problem" for finding in findings)
    return {finding["check"]: "{verdict}: {text} {advice}".format(**finding)
            for finding in findings if finding["verdict"] != "ok"}


def only_fault(check, host, *arguments):
    faults = examine(host, *arguments)
    assert set(faults) - AMBIENT == {check} - AMBIENT, faults
    return faults[check]


@pytest.fixture
def cluster(network):
    return Cluster(network.add("head")).up("--nodes", 0)


def test_a_node_through_its_life(network, cluster):
    head, far = cluster.host, network.add("far")
    on_head, on_node = ("--dir", cluster.folder), ("--dir", cluster.node_folder("far"))
    faults = examine(head, *on_head)
    assert "the dashboard is empty" in faults["gmetad"] and "239.2.11.86:8656" in faults["gmetad"]
    assert "vagus join" in faults["nodes"]

    join = cluster.join("far", far)
    assert set(examine(head, *on_head)) <= AMBIENT
    assert set(examine(far, *on_node)) <= AMBIENT
    assert "ok       Nodes up: 1 of 1" in cluster.vagus("doctor").stdout

    cluster.vagus("drain", "far")
    assert "vagus resume" in examine(head, *on_head)["drained"]
    cluster.vagus("resume", "far")

    join.stop()
    cluster.wait_for_node("far", lambda node: node["state"] == "down", "to be down")
    assert "Not connected: far" in examine(head, *on_head)["away"]
    assert "No worker runs" in only_fault("worker", far, *on_node)

    cluster.supervisor.stop()
    assert {"gmetad", "dashboard", "dispatcher"} <= set(examine(head, *on_head))
    assert "is closed" in only_fault("port", far, *on_node)


def test_the_way_to_the_head(network, cluster):
    far = network.add("far")
    key = cluster.node_key("far")
    assert set(examine(far, "head", "--key", key)) <= AMBIENT
    assert "--listen" in only_fault("port", far, "head:8000", "--key", key)
    assert "Network is unreachable" in only_fault("port", far, "10.78.0.1")

    wrong = key.with_name("wrong.key")
    wrong.touch(0o600)
    wrong.write_text("vagus-node-key-1 far " + "ab" * 32)
    assert "vagus key far" in only_fault("key", far, "head", "--key", wrong)
    assert "not a Vagus key" in only_fault("key", far, "head", "--key", "/etc/hosts")
    key.chmod(0o644)
    assert "chmod 600" in only_fault("key-file", far, "head", "--key", key)
    key.chmod(0o600)

    far.run("ip", "link", "set", "eth0", "multicast", "off")
    far.run("ip", "route", "delete", "224.0.0.0/4")
    assert "no route to the multicast group 239.2.11.86" in \
        only_fault("multicast", far, "head", "--key", key)

    add_rule(cluster.host, "tcp dport 8655 drop")
    assert "firewall" in only_fault("port", far, "head", "--key", key)


def test_lost_datagrams_take_the_tunnel(network, cluster):
    add_rule(cluster.host, "udp dport 8656 drop")
    cluster.join("far", network.add("far"))
    # The tunnel takes seconds to open, and the doctor does not take that time for a fault.
    assert "--unicast" in only_fault("tunnel", cluster.host, "--dir", cluster.folder)
    assert cluster.nodes()["far"]["metrics"] == "tunnelled"


def test_a_wrong_clock_and_no_gmond(local):
    cluster = Cluster(local)
    cluster.start_dispatcher()
    cluster.start_worker("right")
    cluster.start_worker("early", env={
        **os.environ, "LD_PRELOAD": str(BUILD / "tests/lib/skew_clock.so"),
        "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})
    faults = examine(local, "--dir", cluster.folder)
    assert "No fresh metrics: early, right." in faults["metrics"]
    # The greeting's time on its way, up to 5 s, counts against the hour.
    assert re.search(r": early \((1h00m|59m5[5-9]s) ahead\)\. Run an NTP client", faults["clock"])


def test_nodes_that_get_no_work(real_root, local):
    cluster = Cluster(local)
    cluster.start_dispatcher(metrics=False)
    for name in "good", "banned":
        cluster.start_worker(name)
    cluster.vagus("key", "--revoke", "banned")
    assert "Key revoked: banned" in examine(local, "--dir", cluster.folder)["revoked"]

    home, key = local.folder / "home", cluster.node_key("desk")
    home.mkdir()
    for path in home, key:
        os.chown(path, 65534, 65534)
    start_ready(local, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                "vagus", "join", "localhost", "--key", key, "--dir", home)
    assert "desk (only for nobody)" in examine(local, "--dir", cluster.folder)["user"]


def test_a_loaded_node(cgroup, local):
    group = cgroup(cores=0.2)
    cluster = Cluster(local).up("--nodes", 0)
    cluster.join("busy", cgroup=group)
    for _ in range(2):
        local.start(*HOG, cgroup=group)
    cluster.wait_for_node("busy", lambda node: foreign_load(node) >= 2, "to show its load")
    assert "foreign threads" in only_fault("load", local, "--dir", cluster.folder)


@pytest.mark.parametrize("options, words", [("size=1m", "is full"), ("nr_inodes=9", "inodes"),
                                            ("ro", "read-only")])
def test_a_disk_without_room(local, tmp_path, options, words):
    rrds = tmp_path / "state/rrds"
    rrds.mkdir(parents=True)
    local.run("mount", "-t", "tmpfs", "-o", options, "tmpfs", rrds)
    try:
        fault = examine(local, "--dir", rrds.parent)["disk"]
    finally:
        local.run("umount", rrds)
    assert fault.startswith(f"problem: The disk under {rrds} ") and words in fault


def test_a_disk_below_its_floor_is_full(local, tmp_path):
    """It has 33 MiB free, and a floor of 35."""
    disk = tmp_path / "state"
    disk.mkdir()
    local.run("mount", "-t", "tmpfs", "-o", "size=700m", "tmpfs", disk)
    try:
        local.run("fallocate", "--length", "667M", disk / "filler")
        fault = examine(local, "--dir", disk)["disk"]
    finally:
        local.run("umount", disk)
    assert fault.startswith("problem: ") and "is full" in fault


def test_the_first_version_of_the_setup_file_is_read(local):
    faults = examine(local, "--dir", SOURCE / "tests/cluster/fixtures/setup-1")
    assert "TCP port 8000 of 127.0.0.1 is closed" in faults["port"]
    assert "/nonexistent/n1.key" in faults["key"]
