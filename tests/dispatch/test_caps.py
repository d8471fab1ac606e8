"""What an administrator allows a user: slots, unfinished jobs, output and time."""
import signal

import pytest

from harness.user import held
from harness.waiting import wait_for
from jobs import attempts, wait_for_job
from people import acting_as
from queries import answer, connect, usage_of

MEBIBYTE = 1 << 20
BUILT_IN = {"slots": None, "jobs": 2_000_000, "output": None, "time": None}


@pytest.fixture(params=["at once", "after a restart"])
def cap_first(request, cluster, users):
    """Starts a node of four slots, with those caps on the first user."""
    def start(**caps):
        dispatcher = cluster.start_dispatcher(metrics=False)
        answer(cluster, op="cap", user="first", **caps)
        if request.param == "after a restart":
            dispatcher.stop(signal.SIGKILL)
            cluster.start_dispatcher(metrics=False)
        cluster.start_worker("a", slots=4)

    return start


def test_slots(cluster, user, users, cap_first):
    first, second = users
    cap_first(slots=2)
    assert "2" in first("submit", "--cpus", 3, "true", status=2).stderr
    first.submit("--array", "1-3", held())
    later = first.submit(held())
    user.running(2)
    second("run", "--cpus", 2, "true", ":::", 1, timeout=10)
    assert usage_of(cluster, "first")["slots"] == 2
    assert "cap" in first("why", later).stdout

    answer(cluster, op="cap", user="first", slots="none")
    user.running(4)


def test_jobs(users, cap_first):
    first, second = users
    cap_first(jobs=3)
    jobs = [first.submit(held()) for _ in range(3)]
    assert "3" in first("submit", "true", status=2).stderr
    second("run", "true", ":::", 1)

    first("cancel", jobs[0])
    first("wait", jobs[0], status=1)
    first("run", "true", ":::", 1)


def test_output(cluster, users, cap_first):
    first, second = users
    cap_first(output=MEBIBYTE)
    kept = first.submit("--wait", "head -c 600K /dev/zero")
    excess = first.submit("head -c 600K /dev/zero")
    wait_for_job(first, excess, "to fail", state="failed")
    assert "output not kept" in attempts(first, excess)[0]["outcome"]
    # In the history, a spool that was emptied counts as one byte.
    wait_for(lambda: usage_of(cluster, "first")["output"] >> 10 == 600, "its bytes to go")
    second.submit("--wait", "head -c 2M /dev/zero")

    with acting_as("first"):
        assert answer(cluster, op="discard", job=kept) == {"bytes": 600 << 10}
    first.submit("--wait", "head -c 600K /dev/zero")


def test_time(users, cap_first):
    first, second = users
    cap_first(time=1)
    assert "--timeout" in first("submit", "--timeout", 2, "true", status=2).stderr
    first("run", "--timeout", 1, "true", ":::", 1)
    free = second.submit(held())
    second.running(1)
    assert "time limit" in first("run", "sleep", ":::", 600, status=1, timeout=10).stderr
    second.open()
    second("wait", free)


def test_output_that_is_kept_still_counts_after_a_restart(cluster, users):
    first, _ = users
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    answer(cluster, op="cap", output=MEBIBYTE)
    first.submit("--wait", "head -c 600K /dev/zero")
    dispatcher.stop()
    cluster.start_dispatcher(metrics=False)
    wait_for(lambda: usage_of(cluster, "first")["output"] == 600 << 10, "the output to count")
    first("submit", "--wait", "head -c 600K /dev/zero", status=1)


def test_a_cap_for_all_holds_for_those_without_their_own(cluster, users):
    first, second = users
    cluster.start_dispatcher(metrics=False)
    assert usage_of(cluster, None)["caps"] == BUILT_IN
    answer(cluster, op="cap", jobs=1, time=60)
    answer(cluster, op="cap", user="first", jobs=2, time="none")
    answer(cluster, op="cap", user="first", slots=7)
    for person in first, first, second:
        person.submit("true")
    for person in first, second:
        person("submit", "true", status=2)
    assert usage_of(cluster, "first")["caps"] == {**BUILT_IN, "slots": 7, "jobs": 2}
    assert usage_of(cluster, "second")["caps"] == {**BUILT_IN, "jobs": 1, "time": 60}

    answer(cluster, op="cap", user="first", slots=0, jobs=0, time=0)
    assert usage_of(cluster, "first")["caps"] == usage_of(cluster, "second")["caps"]
    answer(cluster, op="cap", jobs=0, time=0)
    assert usage_of(cluster, "first")["caps"] == BUILT_IN


@pytest.mark.parametrize("value", [-1, "many", [1], True])
def test_a_cap_that_is_no_amount_changes_nothing(cluster, value):
    cluster.start_dispatcher(metrics=False)
    assert "slots" in connect(cluster).ask(op="cap", jobs=5, slots=value)
    assert usage_of(cluster, None)["caps"] == BUILT_IN


def test_only_an_administrator_sets_caps(cluster, users):
    first, _ = users
    cluster.start_dispatcher("--reader", "second", metrics=False)
    answer(cluster, op="cap", user="first", jobs=1)
    first.submit("true")
    for name in "first", "second":
        with acting_as(name):
            client = connect(cluster)
        assert client.ask(op="cap", user="first", jobs="none")
        assert client.ask(op="cap", slots=1)
    assert usage_of(cluster, "first")["caps"] == {**BUILT_IN, "jobs": 1}
