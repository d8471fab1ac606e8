"""Enrolment tokens, with which identical machines get keys of their own."""
import signal

import pytest

from harness.cluster import Cluster, start_ready
from harness.waiting import wait_for


@pytest.fixture
def cluster(local):
    made = Cluster(local)
    made.dispatcher = made.start_dispatcher(metrics=False)
    return made


def make_token(cluster, *limits, name="token"):
    path = cluster.host.folder / name
    path.touch(0o600)
    path.write_text(cluster.vagus("key", "--token", *limits).stdout)
    return path


def joining(cluster, token, folder, *arguments):
    return "vagus", "join", cluster.address, "--key", token, "--dir", folder, *arguments


def join(cluster, token, name):
    return start_ready(cluster.host, *joining(cluster, token, name, "--name", name))


def refusal(cluster, token, name):
    result = cluster.host.run(*joining(cluster, token, "refused", "--name", name), check=False)
    assert result.returncode == 2 and not (cluster.host.folder / "refused/node.key").exists()
    return result.stderr


def test_identical_machines_each_get_a_name_and_a_key(network):
    cluster = Cluster(network.add("head")).up("--nodes", 0)
    token = make_token(cluster, "--count", 3)
    machines = [network.add(f"n{number}") for number in range(4)]
    for machine in machines:
        machine.run("hostname", "image")
    joins = [machine.start(*joining(cluster, token, "state")) for machine in machines]
    wait_for(lambda: all("has joined" in each.log or not each.running for each in joins), "all")

    [refused] = [each for each in joins if not each.running]
    assert "the token is used up: it was for 3 nodes" in refused.log
    names = ["image", "image-2", "image-3"]
    assert {name: node["state"] for name, node in cluster.nodes().items()} == \
        dict.fromkeys(names, "up")
    keys = [path for machine in machines for path in machine.folder.glob("state/node.key")]
    assert sorted(path.read_text() for path in keys) == \
        sorted(cluster.vagus("key", name).stdout for name in names)
    assert {path.stat().st_mode & 0o777 for path in keys} == {0o600}
    assert len(cluster.vagus("exec", "echo", "here").stdout.splitlines()) == 3


def test_it_cannot_take_the_name_of_a_node_that_is_up(cluster):
    token = make_token(cluster)
    worker = cluster.start_worker("n1")
    assert "a node named n1 is up" in refusal(cluster, token, "n1")
    assert worker.running and cluster.nodes()["n1"]["state"] == "up"

    cluster.vagus("submit", "--hold", "true")  # its answer waits until the journal has the node too
    cluster.dispatcher.stop(signal.SIGKILL)
    worker.send(signal.SIGSTOP)
    cluster.start_dispatcher(metrics=False)
    assert "a node named n1 may be up" in refusal(cluster, token, "n1")
    join(cluster, token, "n2")


def test_it_gives_no_key_of_a_submit_host_or_a_revoked_node(local):
    cluster = Cluster(local)
    cluster.start_dispatcher("--submit-host", "login", metrics=False)
    cluster.vagus("key", "--revoke", "stolen")
    token = make_token(cluster)
    assert "login is a submit host" in refusal(cluster, token, "login")
    assert "the key of stolen is revoked" in refusal(cluster, token, "stolen")


def test_it_expires(cluster):
    token = make_token(cluster, "--for", "0.2s", "--count", 1000)
    names = (f"n{number}" for number in range(1000))
    wait_for(lambda: "the token has expired" in cluster.host.run(
        "vagus-worker", "--probe", "--head", cluster.address, "--key", token,
        "--dir", name := next(names), "--name", name, check=False).stderr, "the token to expire")
    assert "the token has expired" in refusal(cluster, token, "late")


def test_its_count_survives_a_crash(cluster):
    token = make_token(cluster, "--count", 2)
    join(cluster, token, "n1")
    cluster.dispatcher.stop(signal.SIGKILL)
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    join(cluster, token, "n2")
    cluster.dispatcher.stop()
    cluster.start_dispatcher(metrics=False)
    assert "used up" in refusal(cluster, token, "n3")


def test_a_machine_without_a_disk_enrols_again_at_no_cost(cluster):
    token = make_token(cluster)
    join(cluster, token, "n1").stop()
    cluster.dispatcher.stop()
    cluster.start_dispatcher(metrics=False)
    start_ready(cluster.host, *joining(cluster, token, "second-boot", "--name", "n1"))
    assert "used up" in refusal(cluster, token, "n2")


def test_revoking_ends_all_tokens_and_none_of_the_keys_that_they_gave(cluster):
    tokens = [make_token(cluster, "--count", 5, name=name) for name in ("one", "other")]
    node = join(cluster, tokens[0], "n1")
    cluster.vagus("key", "--token", "--revoke")
    cluster.dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    for token in tokens:
        assert "was revoked" in refusal(cluster, token, "n2")
    node.stop()
    join(cluster, tokens[0], "n1")
    join(cluster, make_token(cluster), "n2")


def test_a_worker_alone_enrols_and_goes_on_under_its_key(cluster):
    start_ready(cluster.host, "vagus-worker", "--dir", "state", "--head", cluster.address,
                "--key", make_token(cluster), "--name", "n1", "--allow-root")
    assert cluster.vagus("run", "echo $VAGUS_NODE; :", ":::", "x").stdout == "n1\n"


def test_another_clusters_token_is_refused(cluster, network):
    foreign = make_token(Cluster(network.add("head")).up("--nodes", 0))
    assert "key" in refusal(cluster, foreign, "n1")
    assert not cluster.nodes()
