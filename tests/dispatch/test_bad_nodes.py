"""Nodes that fail tasks which succeed elsewhere, and jobs that fail everywhere."""
import pytest

from harness.user import held
from harness.waiting import wait_for
from jobs import wait_for_job

ONLY_ON_GOOD = "case $VAGUS_NODE in bad*) exit 1;; esac"
BAD = ["bad1", "bad2", "bad3"]
BLAME = "it fails tasks that do not fail elsewhere"


def start(cluster, *nodes):
    cluster.start_dispatcher(metrics=False)
    for name in nodes:
        cluster.start_worker(name)


def states(cluster):
    return {name: node["state"] for name, node in cluster.nodes().items()}


def run_until_the_bad_nodes_are_blamed(person):
    client = person.start("run", f"{ONLY_ON_GOOD}; sleep 0.1 #", ":::", *range(2000))
    wait_for(lambda: client.log.count(BLAME) >= len(BAD), "a notice for each node")
    return client


def test_two_nodes_of_ten_that_fail_at_once_cost_few_tasks(cluster, user):
    start(cluster, "bad1", "bad2", *(f"good{number}" for number in range(8)))
    client = user.start("run", f"{ONLY_ON_GOOD}; {held()} #", ":::", *range(200))
    user.running(8)
    wait_for(lambda: client.log.count(BLAME) == 2 or not user.json("jobs", 1)["waiting"],
             "a notice for each node")
    user.open()
    assert client.wait() == 1

    assert user.json("jobs", 1)["failed"] <= 20
    for name in "bad1", "bad2":
        assert f"{name} gets no more of this job: {BLAME}" in client.log


def test_the_jobs_of_one_user_set_no_node_aside_for_others(cluster, users):
    first, second = users
    start(cluster, "good", *BAD)
    for job in 1, 2:
        run_until_the_bad_nodes_are_blamed(first)
        assert set(states(cluster).values()) == {"up"}
        assert first.json("jobs", job)["failed"] <= 10 * len(BAD)
        first("cancel", job)

    for person in first, second:
        for name in BAD:
            assert person.lines("run", "--nodes", name, "echo $VAGUS_NODE #", ":::", 1) == [name]


def test_those_of_two_users_do(cluster, user, users):
    first, second = users
    start(cluster, "good", *BAD)
    client = run_until_the_bad_nodes_are_blamed(first)
    first("cancel", 1)
    client.wait()
    assert first.lines("run", "--nodes", "bad1", "echo", ":::", "sound", timeout=5) == ["sound"]

    run_until_the_bad_nodes_are_blamed(second)
    assert states(cluster) == {"good": "up", "bad1": "up", "bad2": "set-aside", "bad3": "set-aside"}
    assert sorted(second.lines("exec", "echo here")) == ["bad1: here", "good: here"]
    assert "Set aside for a while: bad2" in cluster.vagus("doctor", check=False).stdout
    user("resume", "bad2")
    assert states(cluster)["bad2"] == "up"


@pytest.mark.parametrize("successes", [0, 20])
def test_a_job_that_fails_everywhere_ends_promptly(cluster, user, successes):
    start(cluster, *"abcd")
    user("run", "--silent", f"[ {{}} -lt {successes} ]", ":::", *range(200), status=1, timeout=9)
    assert user.json("jobs", 1)["failed"] == 200 - successes
    assert set(states(cluster).values()) == {"up"}


def test_also_if_one_long_task_made_a_node_look_better(cluster, user):
    start(cluster, *"abcd")
    job = user.submit("--array", "1-100", f"[ {{}} != 1 ] || {{ {held()}; sleep 1; }}; false")
    wait_for(lambda: user.json("jobs", job)["failed"] >= 9, "failures on the other nodes")
    user.open()
    wait_for_job(user, job, "to end", 9, state="failed", failed=100)


def test_a_broken_node_costs_few_of_many_separate_jobs(cluster, user):
    start(cluster, "good1", "good2", "bad")
    gate = user.submit("--nodes", "good1", held())
    jobs = [user.submit("--after", gate, f"{ONLY_ON_GOOD}; sleep 0.05") for _ in range(60)]
    user.open()
    user("wait", *jobs, status=1)
    assert sum(job["failed"] for job in user.json("jobs", "--all")) <= 10
    assert states(cluster)["bad"] == "up"
