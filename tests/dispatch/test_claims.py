"""Slots that are kept for a large job, and what may run in them meanwhile."""
import pytest

from harness.user import held
from jobs import lines_of, wait_for_job


def noting(word):
    return f"echo {word} >> order"


def claim_the_node(cluster, holder, claimant, *holder_options):
    """One slot of four is taken until the gate opens. Returns the job that wants them all."""
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=4)
    holder.submit(*holder_options, held())
    holder.running(1)
    return claimant.submit("--cpus", 4, noting("large"))


@pytest.mark.parametrize("who", [0, 1], ids=["the same user", "another"])
def test_large_jobs_that_wait_do_not_close_the_cluster(cluster, users, who):
    first, _ = users
    cluster.start_dispatcher(metrics=False)
    for name in "abcd":
        cluster.start_worker(name, slots=8)
        first.submit("--nodes", name, held())
    first.running(4)
    large = [first.submit("--cpus", 8, "true") for _ in range(5)]

    assert users[who].lines("run", "echo", ":::", "now", timeout=10) == ["now"]
    first.open()
    first("wait", *large)


def test_only_tasks_that_will_end_in_time_are_backfilled(cluster, user):
    claim_the_node(cluster, user, user, "--timeout", "1h")
    user.submit("--timeout", "2h", noting("long"))
    user.submit(noting("endless"))
    short = user.submit("--timeout", "10m", "--array", "1-6", noting("short"))
    wait_for_job(user, short, "to be backfilled", 10, state="done")

    user.open()
    user("wait")
    order = lines_of(user.folder / "order")
    assert order[:7] == 6 * ["short"] + ["large"] and sorted(order[7:]) == ["endless", "long"]


def test_a_task_without_a_timeout_is_expected_to_last_as_long_again(cluster, user):
    claim_the_node(cluster, user, user)
    user.submit("--timeout", "10m", noting("long"))
    short = user.submit("--timeout", "2s", noting("short"))
    wait_for_job(user, short, "to be backfilled", 10, state="done")
    assert user.json("jobs", short)["started"] - user.json("jobs", 1)["started"] > 1.5

    user.open()
    user("wait")
    assert lines_of(user.folder / "order") == ["short", "large", "long"]


def test_a_claim_does_not_bind_a_job_of_higher_priority(cluster, user):
    claim_the_node(cluster, user, user)
    user.submit(noting("equal"))
    urgent = user.submit("--priority", 1, noting("urgent"))
    wait_for_job(user, urgent, "to run", 10, state="done")

    user.open()
    user("wait")
    assert lines_of(user.folder / "order") == ["urgent", "large", "equal"]


def test_nor_a_lighter_user(cluster, users):
    first, second = users
    claim_the_node(cluster, first, first)
    first.submit(noting("bound"))
    assert second.lines("run", "echo", ":::", "now", timeout=10) == ["now"]

    first.open()
    first("wait")
    assert lines_of(first.folder / "order") == ["large", "bound"]


def test_it_binds_a_heavier_one_whatever_the_priority(cluster, users):
    first, second = users
    claim_the_node(cluster, first, second, "--timeout", "1h")
    (first.folder / "order").touch()
    (first.folder / "order").chmod(0o666)
    first.submit("--priority", 100, noting("bound"))
    short = first.submit("--timeout", "10m", noting("short"))
    wait_for_job(first, short, "to be backfilled", 10, state="done")

    first.open()
    first("wait")
    assert lines_of(first.folder / "order") == ["short", "large", "bound"]
