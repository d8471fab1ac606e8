"""vagus up, join and key: starting, failing to start, recovering and stopping."""
import json
import os
import re
import signal
import socket
import urllib.request
from pathlib import Path

import pytest

from harness.cluster import Cluster, start_ready
from harness.processes import live_processes
from harness.waiting import wait_for
from work import shares


def started_since(before):
    return [line for pid, line in live_processes().items() if pid not in before]


def pids_of(program):
    return [pid for pid, line in live_processes().items() if line.split()[0] == program]


def refusal(host, *arguments):
    before = set(live_processes())
    result = host.run("vagus", *arguments, check=False)
    assert result.returncode == 2, result
    assert started_since(before) == []
    return result.stderr


def listening(host):
    return sorted(line.split()[4] for line in host.run("ss", "-Htuln").stdout.splitlines())


def test_up_alone_stays_on_loopback_and_serves_everything(local):
    up = start_ready(local, "vagus", "up")
    assert "http://127.0.0.1:8650/" in up.log and "vagus join 127.0.0.1:8655" in up.log
    assert [address for address in listening(local) if re.search(r":86\d\d$", address)] == [
        f"127.0.0.1:{port}" for port in (8650, 8655, 8656, 8657, 8658)]

    name = os.uname().nodename
    assert local.run("vagus", "run", "echo $VAGUS_NODE", ":::", "x").stdout == f"{name} x\n"
    page = "http://127.0.0.1:8650/metrics"
    wait_for(lambda: f'"{name}"'.encode() in urllib.request.urlopen(page).read(), "its metrics")

    folder = Path(os.environ["XDG_STATE_HOME"]) / "vagus" / name
    assert (folder / "cluster.key").stat().st_mode & 0o777 == 0o600
    assert f"{folder} is in use by process {up.pid}" in refusal(local, "up")


@pytest.mark.parametrize("flag, port, kind", [
    ("--port", 8655, socket.SOCK_STREAM), ("--http-port", 8650, socket.SOCK_STREAM),
    ("--metrics-port", 8656, socket.SOCK_DGRAM), ("--xml-port", 8657, socket.SOCK_STREAM),
    ("--query-port", 8658, socket.SOCK_STREAM)])
def test_a_taken_port_is_named(local, flag, port, kind):
    with socket.socket(type=kind) as rival:
        rival.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        rival.bind(("127.0.0.1", port))
        if kind == socket.SOCK_STREAM:
            rival.listen()
        message = refusal(local, "up", "--dir", "state")
    assert f"127.0.0.1:{port}: Address already in use" in message and flag in message


def test_an_unwritable_folder_is_named(local, tmp_path):
    sealed = tmp_path / "sealed"
    sealed.mkdir()
    local.run("mount", "-t", "tmpfs", "-o", "ro", "tmpfs", sealed)
    try:
        for folder in sealed, sealed / "below":
            assert f"{folder}: Read-only file system" in refusal(local, "up", "--dir", folder)
    finally:
        local.run("umount", sealed)


@pytest.mark.parametrize("arguments, message", [
    (["up", "--nodes", "257"], "--nodes: "),
    (["up", "--slots", "4097"], "--slots: "),
    (["up", "--step", "3601"], "--step: "),
    (["up", "--name", "a/b"], "--name: "),
    (["up", "--cluster", "../x"], "cannot name a cluster"),
    (["up", "--listen", "10.77.0.9"], "no address of this machine"),
    (["up", "--group", "239.1.1.1"], "--group needs --listen"),
    (["up", "--resource", "gpu"], "--resource: "),
    (["up", "--keep", "a week"], "--keep: "),
    (["up", "--keep-output", "-1d"], "--keep-output: "),
    (["up", "--half-life", "0"], "--half-life: it must be longer than 0"),
    (["up", "--output-quota", "lots"], "--output-quota: "),
    (["up", "--monitor-user", "no one"], '--monitor-user: there is no user "no one"'),
    (["join", "localhost"], "--key is missing"),
    (["join", "localhost", "--key", "absent.key"], "absent.key: No such file"),
    (["join", "localhost", "--key", "/etc/passwd"], "/etc/passwd is not a Vagus key"),
    (["key", "n1"], "run this on the head"),
])
def test_a_wrong_call_says_why(local, arguments, message):
    assert message in refusal(local, *arguments, "--dir", "state")


def test_a_daemon_that_cannot_start_stops_the_rest(local):
    additions = local.folder / "state/gmond.conf.d"
    additions.mkdir(parents=True)
    (additions / "typo.conf").write_text("globles { }\n")
    message = refusal(local, "up", "--dir", "state", "--name", "n")
    assert "globles" in message and "the gmond of n did not start" in message


def test_too_large_an_addition_is_refused(local):
    additions = local.folder / "state/gmond.conf.d"
    additions.mkdir(parents=True)
    (additions / "huge.conf").write_text("#" * (1 << 20) + "\n")
    assert "huge.conf" in refusal(local, "up", "--dir", "state")


def test_settings_of_ones_own_are_added(local):
    cluster = Cluster(local, local.folder / "a \"state\" $folder")
    for daemon, text in ("gmond", 'cluster { owner = "Physics" }'), ("gmetad", 'gridname "Campus"'):
        (cluster.folder / f"{daemon}.conf.d").mkdir(parents=True)
        (cluster.folder / f"{daemon}.conf.d/site.conf").write_text(f"\ufeff{text}\r\n")
    cluster.up("--cluster", "Tom's \"${lab}\"").wait_for_metrics()

    with socket.create_connection(("127.0.0.1", 8657)) as connection:
        xml = connection.makefile(encoding="latin-1").read()
    assert '<GRID NAME="Campus"' in xml
    assert re.search(r'<CLUSTER NAME="Tom(\'|&apos;|&#39;)s &quot;\$\{lab\}&quot;"', xml)


def test_the_dispatcher_gets_its_settings(local):
    settings = "--keep-output 2d --keep 52w --half-life 12h --output-quota 1K"
    cluster = Cluster(local).up(*settings.split())
    assert settings in live_processes()[pids_of("vagus-dispatcher")[0]]
    job = cluster.vagus("submit", "seq 9999").stdout.strip()
    assert cluster.vagus("wait", job, check=False).returncode == 1


def test_each_daemon_is_started_again(local):
    cluster = Cluster(local).up("--slots", 1)
    for program in "gmond", "gmetad", "vagus-dispatcher", "vagus-worker":
        killed = pids_of(program)
        os.kill(min(killed), signal.SIGKILL)
        wait_for(lambda: set(pids_of(program)) - set(killed), f"a new {program}")
    cluster.wait_for_node("n", lambda node: node["state"] == "up" and node["metrics"] == "direct",
                          "to be back")
    assert shares(cluster, 3) == {"n": 3}
    assert "gmetad ended (signal 9" in cluster.supervisor.log


def test_daemons_do_not_outlive_a_killed_up(local):
    before = set(live_processes())
    Cluster(local).up().supervisor.stop(signal.SIGKILL)
    wait_for(lambda: not started_since(before), "the daemons to end")


def test_a_hang_up_stops_up_unless_it_is_ignored(local):
    before = set(live_processes())
    cluster = Cluster(local).up(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    cluster.supervisor.send(signal.SIGHUP)
    assert shares(cluster, 1) == {"n": 1}
    assert cluster.supervisor.stop() == 0

    cluster.up(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    assert cluster.supervisor.stop(signal.SIGHUP) == 0
    assert started_since(before) == []


def test_an_ordinary_user_needs_no_root(real_root, local, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    os.chown(home, 65534, 65534)
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                 "env", f"--chdir={home}", f"HOME={home}", "XDG_STATE_HOME="]
    start_ready(local, *as_nobody, "vagus", "up")
    assert local.run(*as_nobody, "vagus", "run", "id", ":::", "-un").stdout == "nobody\n"


def test_only_the_right_key_joins(local):
    cluster = Cluster(local).up("--nodes", 0)
    key = cluster.node_key("n1")
    stranger = local.folder / "stranger.key"
    stranger.write_text("vagus-cluster-key-1 " + "ab" * 32 + "\n")

    def join(*arguments):
        return refusal(local, "join", "localhost", "--dir", "node", *arguments)

    assert "does not have our key" in join("--key", stranger, "--name", "n1")
    assert re.search("n1.*n2|n2.*n1", join("--key", key, "--name", "n2"))
    cluster.vagus("key", "--revoke", "n1")
    assert "revoked" in join("--key", key)
    assert [node["state"] for node in cluster.nodes().values()] in ([], ["revoked"])

    cluster.vagus("key", "--restore", "n1")
    key.write_text("\ufeff" + key.read_text().replace("\n", "\r\n"))
    cluster.join("n1", None, "--slots", 1)
    start_ready(local, "vagus", "join", "localhost", "--dir", "other", "--key", cluster.key,
                "--name", "n2", "--slots", 1)
    assert shares(cluster, 4, "--policy", "static") == {"n1": 2, "n2": 2}


def test_join_can_wait_for_its_head(local):
    cluster = Cluster(local).up("--nodes", 0)
    key = cluster.node_key("n1")
    cluster.supervisor.stop()
    arguments = ["join", "localhost", "--dir", "node", "--key", key]
    assert "Connection refused" in refusal(local, *arguments)

    join = local.start("vagus", *arguments, "--wait")
    join.wait_for_log("trying again")
    cluster.up("--nodes", 0)
    join.wait_for_log("Node n1 has joined")


@pytest.mark.parametrize("listen, address", [("10.77.0.1", "10.77.0.1"), ("0.0.0.0", "head"),
                                             ("fd77::1", "[fd77::1]")])
def test_unicast_needs_no_multicast(network, listen, address):
    head, far = network.add("head"), network.add("far")
    far.run("ip", "link", "set", "eth0", "multicast", "off")
    cluster = Cluster(head).up("--nodes", 0, "--listen", listen, "--unicast")
    cluster.address = f"{address}:8655"
    assert f"vagus join {cluster.address} " in cluster.supervisor.log
    assert "127.0.0.1:8650" in listening(head)

    cluster.join("far", far)
    node = cluster.wait_for_node("far", lambda node: node["metrics"] != "none", "to have metrics")
    assert node["metrics"] == "direct"


def test_the_setup_file_has_a_version(local):
    cluster = Cluster(local).up("--nodes", 0, "--port", 0)
    setup = json.loads((cluster.folder / "setup.json").read_text())
    assert setup["version"] == 1 and setup["dispatcher"] in listening(local)


def test_ctrl_c_of_the_cluster_leaves_no_process(network):
    hosts = network.add("head"), network.add("far")
    before = set(live_processes())
    cluster = Cluster(hosts[0]).up("--nodes", 2, "--slots", 1)
    join = cluster.join("far", hosts[1], "--slots", 1)
    run = cluster.start_vagus("run", "setsid sleep {} & sleep {}", ":::", 971, 972, 973)
    wait_for(lambda: sum(line.startswith("sleep 97") for line in live_processes().values()) == 6,
             "a task on each node")

    assert join.stop(signal.SIGINT) == 0
    assert cluster.supervisor.stop(signal.SIGINT) == 0
    run.stop(signal.SIGKILL)
    assert started_since(before) == []
