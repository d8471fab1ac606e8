"""Workers that know when they must have left, or are warned of it."""
import os
import signal
import time

import pytest

from harness.cluster import Cluster
from harness.user import held, is_alive
from harness.waiting import wait_for

WHERE = "echo $VAGUS_NODE; :"


@pytest.fixture
def cluster(local):
    made = Cluster(local)
    made.dispatcher = made.start_dispatcher(metrics=False)
    return made


def start_brief(cluster, seconds, name="brief", **options):
    return cluster.start_worker(name, None, "--transient", "--ends", str(time.time() + seconds),
                                **options)


def test_it_takes_no_task_whose_limit_lies_past_its_end(cluster, user):
    start_brief(cluster, 600)
    assert user.lines("run", "--timeout", "5m", WHERE, ":::", "x") == ["brief"]
    cluster.start_worker("lasting")
    user("drain", "lasting")
    job = user.submit("--timeout", "11m", "--name", "unheard-of", WHERE)
    assert "brief takes no task of it now: it lasts for 9m" in user("why", job).stdout

    cluster.dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    assert user.lines("run", WHERE, ":::", "x") == ["brief"]
    user("resume", "lasting")
    user("wait", job)
    assert user.lines("logs", job) == ["lasting"]


def test_without_a_limit_it_goes_by_what_such_tasks_have_taken(cluster, user):
    cluster.start_worker("lasting", slots=8)
    job = user.submit("--array", "1-17", f"sleep 3; [ {{}} -le 8 ] || {held()}; {WHERE}")
    wait_for(lambda: user.json("jobs", job)["succeeded"] == 8, "the first tasks to end")
    start_brief(cluster, 3).wait()
    user("cancel", job)
    attempts = user("jobs", "--tasks", job).stdout
    assert "lasting" in attempts and "brief" not in attempts


def test_it_leaves_before_its_end_and_is_forgotten(cluster, user):
    job = user.submit(f"echo $$ >$VAGUS_NODE; {held()}; {WHERE}")
    brief = start_brief(cluster, 3)
    task = user.read_line("brief")
    brief.wait()
    assert "its time is nearly up" in brief.log and not is_alive(task)
    wait_for(lambda: not cluster.nodes(), "the node to be forgotten")
    cluster.start_worker("lasting")
    user.open()
    user("wait", job)
    assert user.lines("logs", job) == ["lasting"]


@pytest.mark.parametrize("warning", [signal.SIGUSR1, signal.SIGUSR2])
def test_a_warning_lets_tasks_save_their_work_and_go_on_elsewhere(cluster, user, warning):
    node = cluster.join("warned", None, "--slots", 1)
    job = user.submit("--signal", "HUP@60", f"""
        [ -e saved ] && exec cat saved
        trap 'echo checkpoint of $VAGUS_NODE >saved; exit 1' HUP
        echo >started; {held()}""")
    user.read_line("started")
    cluster.start_worker("other")
    node.send(warning)
    assert node.wait() == 0
    user("wait", job)
    assert user.lines("logs", job) == ["checkpoint of warned"]
    wait_for(lambda: list(cluster.nodes()) == ["other"], "the node to be forgotten")
    assert "lost warned" not in cluster.dispatcher.log


@pytest.mark.parametrize("warning", [signal.SIGUSR1, signal.SIGTERM])
def test_a_task_that_the_signal_reaches_first_has_not_failed(cluster, user, warning):
    job = user.submit(f"echo $$ >$VAGUS_NODE; {held()}; {WHERE}")
    for turn in range(4):  # more often than a task may be suspected of killing its workers
        worker = start_brief(cluster, 600, f"n{turn}")
        task = int(user.read_line(f"n{turn}"))
        worker.send(signal.SIGSTOP)
        os.killpg(task, warning)
        wait_for(lambda: not is_alive(task), "the task to die")
        worker.stop(warning)
    cluster.start_worker("lasting")
    user.open()
    user("wait", job)
    assert user.lines("logs", job) == ["lasting"]


def test_a_task_that_dies_of_such_a_signal_alone_has_failed(cluster, user):
    start_brief(cluster, 600)
    assert "signal 15" in user("run", "kill $$; :", ":::", "x", status=1).stderr


def test_a_killed_node_is_forgotten_once_its_end_has_passed(cluster):
    start_brief(cluster, 3).stop(signal.SIGKILL)
    cluster.start_worker("lasting").stop(signal.SIGKILL)
    wait_for(lambda: list(cluster.nodes()) == ["lasting"], "the node to be forgotten")
