"""The submitter's soft limits travel with a job."""
import resource
import signal

import pytest

from harness.cluster import Cluster
from harness.user import User


@pytest.fixture
def cluster(local):
    cluster = Cluster(local)
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    return cluster


def typed(cluster, line):
    return cluster.host.run("bash", "-ec", line, env=cluster.environment).stdout.split()


@pytest.mark.parametrize("command", ["run :::", "do bash -c", "launch -n 1 bash -c"])
def test_tasks_have_the_limits_of_the_shell(cluster, command):
    cluster.start_worker("n")
    assert typed(cluster, "ulimit -S -s unlimited -n 200 -c 0 -t 999; "
                 f"vagus {command} 'ulimit -s; ulimit -n; ulimit -c; ulimit -t; "
                 "echo ${VAGUS_ULIMITS-unset}'") == ["unlimited", "200", "0", "999", "unset"]


def test_they_last_in_the_queue_and_stop_at_the_nodes_hard_limit(cluster, tmp_path):
    def restrict():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 64 << 20))
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, 32768))

    cluster.start_worker("n", preexec_fn=restrict)
    cluster.vagus("drain", "n")
    job, = typed(cluster, "ulimit -S -s unlimited -l 8; vagus submit 'ulimit -s; ulimit -l'")
    cluster.dispatcher.stop(signal.SIGTERM)
    cluster.start_dispatcher(metrics=False)
    user = User(cluster, tmp_path)
    user("resume", "n")
    user("wait", job)
    assert user.lines("logs", job) == ["65536", "32"]
