"""The cluster as one machine: ps, kill, exec, drain, resume and --stage."""
import os

import pytest

from harness.cluster import Cluster
from harness.user import User, held


def test_ps_lists_the_tasks_of_every_node(user):
    job = user.submit("--policy", "pull", "--array", "1-4", f"echo $$ $VAGUS_NODE > {{}}; {held()}")
    tasks = user.running(4)
    for task in tasks:
        assert user.read_line(str(task["task"])) == f"{task['pid']} {task['node']}"
    heading, *rows = [line.split()[:4] for line in user.lines("ps", "--node", "b", job)]
    assert heading == ["TASK", "USER", "NODE", "PID"]
    assert len(rows) == 2
    assert rows == [[f"{job}.{task['task']}", "root", "b", str(task["pid"])]
                    for task in tasks if task["node"] == "b"]
    assert user.json("ps", "--user", "nobody") == []


@pytest.mark.parametrize("words", [["-s", "usr1"], ["--signal=SIGUSR1"], ["-USR1"], ["-10"]])
def test_kill_reaches_just_that_task(user, words):
    job = user.submit("--array", "1-2",
                      f"trap 'echo hit > hit{{}}' USR1; echo > ready{{}}; {held()}; true")
    user.read_line("ready1")
    user.read_line("ready2")
    user.running(2)
    user("kill", *words, f"{job}.2")
    user.read_line("hit2")
    user.open()
    user("wait", job)
    assert not (user.folder / "hit1").exists()


def test_a_killed_task_has_failed(user):
    job = user.submit("--array", "1-2", "sleep 600")
    user.running(2)
    user("kill", job)
    user("wait", job, status=1)
    assert user("logs", job).stderr.count("signal 15") == 2
    assert "nothing of" in user("kill", job, status=1).stderr


def test_exec_runs_once_on_every_node_even_a_full_one(user):
    user.submit("--policy", "pull", "--array", "1-4", held())
    user.running(4)
    assert sorted(user.lines("exec", "echo {} $VAGUS_NODE; printf unended")) == \
        ["a: unended", "a: {} a", "b: unended", "b: {} b"]
    assert sorted(user.lines("logs", "--tag")) == ["a: unended", "a: {} a", "b: unended", "b: {} b"]
    assert user.lines("exec", "--nodes", "b", "--no-tag", "echo $VAGUS_NODE") == ["b"]
    failure = user("exec", "test $VAGUS_NODE = a", status=1).stderr
    assert "failed on b" in failure and "failed on a" not in failure


def test_a_drained_node_finishes_its_tasks_and_gets_no_more(user):
    job = user.submit("--nodes", "a", held())
    user.running(1)
    drain = user.start("drain", "--wait", "--reason", "new fan", "a")
    user.cluster.wait_for_node("a", lambda node: node["state"] == "draining", "to drain")
    assert set(user.lines("run", "-N0", "echo $VAGUS_NODE", ":::", *range(12))) == {"b"}
    assert drain.running
    user.open()
    assert drain.wait() == 0
    user("wait", job)
    row = user.lines("nodes")[1]
    assert row.split()[:3] == ["a", "drained", "0/2"] and "new fan" in row

    job = user.submit("--nodes", "a", "true")
    assert "drain" in user("why", job).stdout
    user("resume", "a")
    user("wait", job)


@pytest.mark.parametrize("command", ["drain", "resume"])
def test_an_unknown_node_is_an_error(user, command):
    assert "nonesuch" in user(command, "nonesuch", status=2).stderr


def test_stage_brings_a_program_to_a_node_without_the_folder(network, tmp_path):
    cluster = Cluster(network.add("head"))
    cluster.start_dispatcher()
    work = tmp_path / "home" / "work"
    (work / "data").mkdir(parents=True)
    (work / "data" / "in put").write_bytes(os.urandom(600_000))
    (work / "count").write_text('#!/bin/sh\nwc -c < "$1"\n')
    (work / "count").chmod(0o755)
    far = network.add("far")
    far.run("mount", "-t", "tmpfs", "tmpfs", tmp_path / "home")
    cluster.start_worker("far", far)

    user = User(cluster, work)
    assert str(work) in user("run", "./count", ":::", "data/in put", status=2).stderr
    assert user.lines("run", "--stage", "count", "--stage", "data", "./count", ":::",
                      "data/in put", "data/in put") == ["600000", "600000"]
