"""Users take turns by what they have used lately, not only by what they hold now."""
import signal
from collections import Counter

import pytest

from harness.user import held
from harness.waiting import wait_for
from jobs import compact_the_journal, lines_of
from queries import usage_of


def order_of_turns(user, *people):
    """They queue a job each, in that order, while the node is drained."""
    order = user.folder / "order"
    order.touch()
    order.chmod(0o666)
    user("drain", "a")
    jobs = [person.submit("id -un >> order") for person in people]
    user("resume", "a")
    user("wait", *jobs)
    return lines_of(order)


@pytest.mark.parametrize("between", ["nothing", "a stop", "a crash", "a compaction and a crash"])
def test_the_user_who_has_had_less_goes_first(cluster, user, users, between):
    first, second = users
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    first("run", "sleep", ":::", 1)
    second("run", "true", ":::", 1)
    user.submit("true")  # it returns once all before it is on the disk
    if "compaction" in between:
        compact_the_journal(cluster, user)
    if between != "nothing":
        dispatcher.stop(signal.SIGKILL if "crash" in between else signal.SIGTERM)
        cluster.start_dispatcher(metrics=False)
        cluster.wait_for_node("a", lambda a: a["state"] == "up", "to be back")
    assert order_of_turns(user, first, second) == ["second", "first"]


def test_old_use_fades(cluster, user, users):
    first, second = users
    cluster.start_dispatcher("--half-life", "0.5s", metrics=False)
    cluster.start_worker("a")
    first("run", "sleep", ":::", 1.5)
    assert 0 < usage_of(cluster, "first")["recent"] < 1
    wait_for(lambda: usage_of(cluster, "first")["recent"] < 0.02, "that to fade")
    second("run", "sleep", ":::", 0.5)
    assert order_of_turns(user, second, first) == ["first", "second"]


def test_a_newcomer_gets_more_than_half_from_one_who_had_all(cluster, user, users):
    first, second = users
    cluster.start_dispatcher("--half-life", "1s", metrics=False)
    cluster.start_worker("a", slots=8)
    first.submit("--array", "1-8", held("end"))
    user.running(8)
    for person in first, second:
        person.submit("--array", "1-8", held())
    wait_for(lambda: usage_of(cluster, "first")["recent"] > 6, "the use to count")
    usage = usage_of(cluster, "first")
    assert (usage["slots"], usage["jobs"]) == (8, 2) and usage["recent"] <= 8

    user.open("end")
    user("wait", 1)
    assert Counter(task["user"] for task in user.running(8))["second"] >= 6
