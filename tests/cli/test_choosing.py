"""Host lists, --exclude, and labels."""
import signal

import pytest

from harness.cluster import Cluster
from harness.user import User, held

LABELS = {"n08": "ssd,os=Debian,generation=2", "n09": "os=rocky, generation=3",
          "n10": "partition=short,partition=long", "gpu1": "ssd,partition=long"}


@pytest.fixture
def cluster(local):
    cluster = Cluster(local)
    cluster.dispatcher = cluster.start_dispatcher("--submit-host", "n[08-09]", metrics=False)
    for name, labels in LABELS.items():
        cluster.start_worker(name, None, "--label", labels)
    return cluster


@pytest.fixture
def user(cluster, tmp_path):
    return User(cluster, tmp_path)


def nodes_of(user, *options):
    return set(user.lines("run", "--policy", "static", "-N0", *options, "echo $VAGUS_NODE",
                          ":::", *range(8)))


def test_jobs_take_host_lists(user):
    assert nodes_of(user, "--nodes", "n[08-09]") == {"n08", "n09"}
    assert nodes_of(user, "--nodes", "gpu*,n[08,10]", "--exclude", "n1?") == {"gpu1", "n08"}
    assert nodes_of(user, "--exclude", "n[01-09]", "--exclude", "gpu1") == {"n10"}
    assert nodes_of(user, "--weights", "n[08-09]=1,g*=2") == {"n08", "n09", "gpu1"}
    assert user.lines("exec", "--exclude", "n*", "echo up") == ["gpu1: up"]
    for options, message in [(("--nodes", "n[08-11]"), "there is no node n11"),
                             (("--nodes", "fat*"), "no node matches fat*"),
                             (("--nodes", "n[9-1]"), "rising numbers"),
                             (("--exclude", ""), "the list is empty"),
                             (("--exclude", "*"), "the job excludes it")]:
        assert message in user("submit", *options, "true", status=2).stderr


def test_commands_take_host_lists(cluster, user):
    def where(key, value):
        return {name for name, node in cluster.nodes().items() if node[key] == value}

    assert where("submit_host", True) == {"n08", "n09"}
    user("drain", "--wait", "n[08-09]", "g*")
    assert where("state", "up") == {"n10"}
    assert "no node matches x*" in user("resume", "n08", "x*", status=2).stderr
    assert where("state", "up") == {"n10"}
    user("resume", "*")
    assert [node["name"] for node in user.json("nodes", "n0*")] == ["n08", "n09"]

    user.submit("--array", "1-4", held())
    user.running(4)
    assert {task["node"] for task in user.json("ps", "--node", "n[09-10]")} == {"n09", "n10"}
    user.open()
    user("wait")
    rows = user.json("usage", "--by", "node", "--node", "g*,n[09-10]")["rows"]
    assert {row["node"] for row in rows} == {"gpu1", "n09", "n10"}


def test_labels_choose_nodes(user):
    for requirements, nodes in [(["ssd"], "n08 gpu1"), (["!ssd"], "n09 n10"),
                                (["OS = debian"], "n08"), (["os!=debian"], "n09 n10 gpu1"),
                                (["generation>=3"], "n09"), (["partition=long"], "n10 gpu1"),
                                (["os=rocky | partition=short"], "n09 n10"),
                                (["ssd", "partition=long"], "gpu1")]:
        assert nodes_of(user, *(f"--require={each}" for each in requirements)) == set(nodes.split())
    assert "do not meet os=plan9" in user("submit", "--require=os=plan9", "true", status=2).stderr
    for wrong in "os<debian", "ssd|", "a,b", "!os=rocky", "":
        assert "is not a label" in user("submit", "--require", wrong, "true", status=2).stderr
    assert "ssd,os=Debian,generation=2" in user("nodes").stdout
    assert "NAME=VALUE" in user("join", "head", "--label", "a=b=c", status=2).stderr


def test_a_waiting_job_takes_a_node_that_joins_after_a_restart(cluster, user):
    user("drain", "gpu1")
    job = user.submit("--nodes", "gpu*", "--exclude", "gpu2", "--require", "ssd",
                      "echo $VAGUS_NODE")
    cluster.dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    for name, label in ("gpu2", "ssd"), ("gpu3", "slow"), ("gpu4", "ssd"):
        cluster.start_worker(name, None, "--label", label)
    user("wait", job)
    assert user.lines("logs", job) == ["gpu4"]
    assert user.json("jobs", job)["excluded"] == ["gpu2"]
