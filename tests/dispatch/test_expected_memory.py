"""Tasks without --mem are admitted by what they are expected to need, and give way if that errs."""
import re
import signal

import pytest

from harness.paths import BUILD
from harness.user import held
from harness.waiting import wait_for

MIMIC = BUILD / "tests/bin/mimic"
MIB = 1 << 20


@pytest.fixture
def start_nodes(cgroup, cluster):
    def start(**megabytes):
        dispatcher = cluster.start_dispatcher(metrics=False)
        for name, size in megabytes.items():
            cluster.start_worker(name, slots=4, cgroup=cgroup(memory=size * MIB))
        return dispatcher

    return start


def attempts(user, job):
    return user.json("jobs", "--tasks", job)["attempts"]


def test_tasks_too_large_to_share_a_node_all_succeed(start_nodes, user):
    start_nodes(a=500)
    printed = user.lines("run", "-k", f"{MIMIC} 0.2 0.1 280M && echo", ":::", *range(8))
    assert printed == [str(number) for number in range(8)]
    last = attempts(user, 1)[-1]
    assert 280 * MIB <= last["expected_memory"] <= 500 * MIB


def test_a_task_that_gave_way_goes_to_a_node_that_holds_it(start_nodes, user):
    start_nodes(small=300, large=900)
    user("drain", "large")
    job = user.submit(f"echo $VAGUS_ATTEMPT; {MIMIC} 0.2 0.1 400M")
    wait_for(lambda: "no node can take" in user("why", job).stdout, "it to outgrow the node")
    user("resume", "large")
    user("wait", job)
    *earlier, last = attempts(user, job)
    assert last["node"] == "large" and all("gave way" in each["outcome"] for each in earlier)
    assert user.lines("logs", job)[-1] == str(len(earlier) + 1)
    details = user.json("jobs", job)
    assert (details["failed"], details["retried"], details["requeued"]) == (0, 0, len(earlier))
    assert {each["state"] for each in earlier} == {"requeued"}
    assert "gave way when a node ran short of memory" in details["advice"][0]
    assert user.json("usage")["total"]["failed"] == 0


def test_it_fails_only_when_no_node_could_hold_it(start_nodes, user):
    start_nodes(a=300, b=300)
    result = user("run", f"{MIMIC} 0.2 0.1", ":::", "600M", "20M", status=1)
    assert result.stderr.count("out of memory") == 1
    assert re.search(r"it had reached \d+M, and no node could hold it", result.stderr)
    assert user.json("jobs", 1)["succeeded"] == 1 and len(attempts(user, 1)) <= 6


def test_no_rerun_is_respected(start_nodes, user):
    start_nodes(small=300, large=900)
    user("drain", "large")
    result = user("run", "--no-rerun", f"{MIMIC} 0.2 0.1", ":::", "400M", status=1)
    assert "out of memory" in result.stderr and len(attempts(user, 1)) == 1
    assert "its node ran short" in result.stderr


def test_later_jobs_of_that_name_wait_for_room_also_after_a_restart(start_nodes, cluster, user):
    dispatcher = start_nodes(a=500)
    user.submit("--wait", "--name", "align", f"{MIMIC} 0.2 0.1 280M")
    user.submit("--wait", "true")  # which syncs the journal
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)

    first = user.submit("--name", "align", f"{MIMIC} 0.1 0.1 280M; {held()}")
    user.running(1)
    second = user.submit("--name", "align", "true")
    user.submit("--wait", "--name", "index", "true")
    why = user("why", second).stdout
    assert "is expected to need" in why and "root's jobs named align" in why
    assert user.json("jobs", second)["state"] == "waiting"
    user.open()
    user("wait", first, second)


def test_one_user_s_jobs_teach_nothing_of_another_s(start_nodes, user, users):
    start_nodes(a=500)
    user.submit("--wait", "--name", "align", f"{MIMIC} 0.1 0.1 100M")
    for person, learnt in (users[0], False), (user, True):
        job = person.submit("--wait", "--name", "align", "true")
        assert bool(attempts(user, job)[0]["expected_memory"]) == learnt
