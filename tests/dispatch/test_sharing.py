"""Who gets the next free slot."""
from collections import Counter

from harness.user import held
from harness.waiting import wait_for
from jobs import lines_of

GATED = held("go.$VAGUS_JOB.$VAGUS_TASK")


def test_users_share_equally_however_many_jobs_and_priorities_they_have(cluster, user, users):
    first, second = users
    cluster.start_dispatcher()
    for _ in range(3):
        first.submit("--priority", 100, "--array", "1-20", GATED)
    second.submit("--array", "1-20", GATED)
    cluster.start_worker("a", slots=6)

    tasks = user.running(6)
    assert Counter(task["job"] for task in tasks) == {1: 1, 2: 1, 3: 1, 4: 3}


def test_a_newcomer_gets_slots_as_they_come_free(cluster, user, users):
    first, second = users
    cluster.start_dispatcher()
    cluster.start_worker("a", slots=4)
    first.submit("--array", "1-20", GATED)
    user.running(4)
    second.submit("--array", "1-20", GATED)
    assert "first in line" in second("why", 2).stdout

    for task in range(1, 5):
        user.open(f"go.1.{task}")
    wait_for(lambda: user.json("jobs", 1)["succeeded"] == 4, "the first four to end")
    assert Counter(task["user"] for task in user.running(4)) == {"first": 2, "second": 2}


def test_tasks_sent_ahead_come_back_from_behind_a_long_one(cluster, user):
    cluster.start_dispatcher()
    for name in "ab":
        cluster.start_worker(name)
    code = f"[ {{}} != 100 ] || {held()}; echo {{}} >> done"
    client = user.start("run", code, ":::", *range(400))
    wait_for(lambda: len(lines_of(user.folder / "done")) == 399, "all the others to end")
    user.open()
    assert client.wait() == 0
    assert sorted(map(int, lines_of(user.folder / "done"))) == list(range(400))
