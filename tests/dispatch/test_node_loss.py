"""Nodes that die, freeze, are cut off or leave."""
import signal
import time

import pytest

import frames
from harness.cluster import Cluster
from harness.user import User, held, is_alive
from harness.waiting import wait_for
from jobs import attempts, history, lines_of, wait_for_job

STUCK_ON_A = f"echo $$ > pid.$VAGUS_NODE; [ $VAGUS_NODE != a ] || {held()}; echo $VAGUS_NODE #"


def start_on_a(user, *options):
    """Starts a job while the node a is the only one, and returns its client and the task's pid."""
    client = user.start("run", *options, STUCK_ON_A, ":::", "1")
    user.running(1)
    return client, int(user.read_line("pid.a"))


def heard_since(cluster, node):
    """Returns a time after which the head has surely heard from that node's worker."""
    before = time.time()
    assert frames.Client(cluster.node_folder(node) / "control.sock").ask(op="nodes") == ""
    return before


def test_the_tasks_of_a_killed_worker_die_and_run_elsewhere(cluster, user):
    cluster.start_dispatcher(metrics=False)
    worker = cluster.start_worker("a")
    client, pid = start_on_a(user)
    cluster.start_worker("b")

    heard = heard_since(cluster, "a")
    worker.stop(signal.SIGKILL)
    wait_for(lambda: not is_alive(pid), "the task to die with its worker")
    assert client.wait() == 0
    assert client.log == "b\n"
    assert history(user, 1) == [("a", "retried", "node lost"), ("b", "succeeded", "exit code 0")]
    assert attempts(user, 1)[1]["start"] > heard + 4.9


def test_a_frozen_node_gets_no_work_and_ends_its_stale_copy_later(cluster, user):
    cluster.start_dispatcher(metrics=False)
    worker = cluster.start_worker("a", slots=2)
    client, pid = start_on_a(user)
    cluster.start_worker("b")

    worker.send(signal.SIGSTOP)
    assert cluster.wait_for_node("a", lambda a: a["state"] == "silent", "to fall silent")
    assert user.lines("run", "echo $VAGUS_NODE #", ":::", *range(4)) == ["b"] * 4
    assert client.wait() == 0 and is_alive(pid)

    worker.send(signal.SIGCONT)
    wait_for(lambda: not is_alive(pid), "the stale copy to end")
    cluster.wait_for_node("a", lambda a: (a["state"], a["used"]) == ("up", 0), "to be back")
    assert client.log == "b\n"


def test_a_result_from_behind_a_cut_cable_does_not_count_twice(network, tmp_path):
    cluster = Cluster(network.add("head"))
    user = User(cluster, tmp_path)
    far = network.add("far")
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", far)
    client, pid = start_on_a(user)
    cluster.start_worker("b")

    far.set_plugged(False)
    user.open()
    assert client.wait() == 0 and not is_alive(pid)
    far.set_plugged(True)
    cluster.wait_for_node("a", lambda a: a["state"] == "up", "to be back")
    assert user.lines("run", "--nodes", "a", "echo", ":::", "again") == ["again"]
    assert user.lines("attach", 1) == ["b"]
    assert user.json("jobs", 1)["succeeded"] == 1


def test_a_broken_connection_costs_no_task(cluster, user):
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    client, _ = start_on_a(user)

    cluster.host.run("ss", "--kill", "--tcp", "dport = :8655")
    dispatcher.wait_for_log("lost a")
    user.open()
    assert client.wait() == 0
    assert history(user, 1) == [("a", "succeeded", "exit code 0")]


def test_no_rerun_marks_the_task_lost(cluster, user):
    cluster.start_dispatcher(metrics=False)
    worker = cluster.start_worker("a")
    client, _ = start_on_a(user, "--no-rerun", "--retries", 3)
    cluster.start_worker("b")

    worker.stop(signal.SIGKILL)
    assert client.wait() == 1
    assert "node lost" in client.log
    assert history(user, 1) == [("a", "failed", "node lost")]


def test_nodes_join_and_leave_during_a_job(cluster, user):
    cluster.start_dispatcher(metrics=False)
    client = user.start("run", STUCK_ON_A, ":::", 1, 2, 3)
    client.wait_for_log("no node with slots has joined")
    worker = cluster.start_worker("a")
    pid = int(user.read_line("pid.a"))
    cluster.start_worker("b")
    wait_for_job(user, 1, "to use the new node", succeeded=2)

    assert worker.stop() == 0 and not is_alive(pid)
    assert client.wait() == 0
    assert client.log.endswith("b\nb\nb\n")
    assert cluster.nodes()["a"]["reason"] == "it has left"


def test_a_task_that_kills_its_workers_is_given_up_and_spares_the_others(cluster, user):
    cluster.start_dispatcher(metrics=False)
    worker = cluster.start_worker("a", slots=2)
    code = f"""if [ {{}} = guilty ]; then {held('ready')}; rm ready; echo >> kills; kill -9 $PPID
               else touch ready; {held()}; fi"""
    client = user.start("run", code, ":::", "guilty", "innocent")
    for _ in range(2):
        worker.wait()
        worker = cluster.start_worker("a", slots=2)

    # Both are suspects now, so only one of them runs.
    user.open()
    user.open("ready")
    worker.wait()
    cluster.start_worker("a", slots=2)
    assert client.wait() == 1
    assert len(lines_of(user.folder / "kills")) == 3
    results = {each["task"]: each["outcome"] for each in attempts(user, 1)
               if each["state"] != "retried"}
    assert "worker" in results[1] and results[2] == "exit code 0"


@pytest.mark.slow
def test_a_long_task_is_waited_for_a_tenth_of_its_time(cluster, user):
    cluster.start_dispatcher(metrics=False)
    worker = cluster.start_worker("a")
    client, _ = start_on_a(user)
    cluster.start_worker("b")
    wait_for(lambda: user.json("ps")[0]["seconds"] > 120, "the task to grow old", 200)

    heard = heard_since(cluster, "a")
    worker.send(signal.SIGSTOP)
    assert client.wait(60) == 0
    assert attempts(user, 1)[1]["start"] > heard + 11.9
