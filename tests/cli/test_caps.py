"""vagus limit, and the rest that an administrator does about users."""
import pytest

from dispatch.people import people
from harness.cluster import Cluster
from harness.user import User, held
from harness.waiting import wait_for

BUILT_IN = {"slots": None, "jobs": 2_000_000, "output": None, "time": None}


@pytest.fixture
def cluster(local):
    """One for each test, since caps last."""
    cluster = Cluster(local)
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=4)
    return cluster


@pytest.fixture
def user(cluster, tmp_path):
    return User(cluster, tmp_path)


def caps_of(user, name):
    [entry] = user.json("limit", name)
    assert entry["name"] == name
    return entry["caps"]


def test_caps_are_set_lifted_and_put_back(user):
    assert user.json("limit")[0] == {"name": None, "caps": BUILT_IN}
    assert user("limit", "--slots", 8, "--output", "1.5G", "--time", "1h30m").stdout == ""
    default = {"slots": 8, "jobs": 2_000_000, "output": 3 << 29, "time": 5400}
    assert caps_of(user, "root") == caps_of(user, "nobody") == default

    user("limit", "root", "--slots", "None", "--jobs", 5)
    user("limit", "--time", "0.5s", "root")
    assert caps_of(user, "root") == {**default, "slots": None, "jobs": 5, "time": 1}
    assert caps_of(user, "nobody") == default
    [entry] = user.json("limit", "root", "--slots", "default", "--time", "default")
    assert entry["caps"] == {**default, "jobs": 5}

    user("limit", *(f"--{cap}=default" for cap in BUILT_IN))
    assert caps_of(user, "nobody") == BUILT_IN


def test_the_table_has_use_beside_caps(user):
    user("limit", "root", "--slots", 2, "--output", "10M", "--time", "2h")
    user.submit("--array", "1-5", f"head -c 1024 /dev/zero; {held()}")
    user.submit("--after", 1, "true")
    user.running(2)
    wait_for(lambda: user.json("limit", "root")[0]["output"] == 2048, "the output")
    heading, default, root = (line.split() for line in user.lines("limit"))
    assert heading == "USER SLOTS RECENT JOBS OUTPUT MAX-SLOTS MAX-JOBS MAX-OUTPUT MAX-TIME".split()
    assert default == "(default) - - - - none 2000000 none none".split()
    assert 0 <= float(root.pop(2)) <= 2
    assert root == "root 2 2 2.0K 2 2000000 10M 2h00m".split()


def test_each_cap_binds(user):
    user("limit", "root", "--slots", 2, "--jobs", 1, "--output", "100K", "--time", "1h")
    for options in ["--cpus", 3], ["--timeout", "2h"]:
        user("submit", *options, "true", status=2)
    user("run", "head -c {} /dev/zero", ":::", "1M", status=1)
    user.submit(held())
    user("submit", "true", status=2)
    user("limit", "root", "--jobs", "none", "--time", "100ms")
    assert "time limit" in user("run", "sleep", ":::", 600, status=1).stderr


def test_a_name_that_may_be_mistyped_gets_a_warning(user):
    assert "has no user roto" in user("limit", "roto", "--jobs", 1).stderr
    assert user("limit", "root", "--jobs", 1).stderr == ""


def test_a_wrong_call_sets_nothing(user):
    for words, message in [
            (["--slots", 0], "more than 0"), (["--time", "0s"], "more than 0"),
            (["--time", 60], "needs a unit"),
            (["--output", "0.1"], "more than 0"), (["--slots", -1], "--slots: "),
            (["--slots", "1.5"], "--slots: "), (["--output", "lots"], "is not a size"),
            (["--time", "soon"], "is not a length of time"), ([""], "name is empty"),
            (["root", "nobody"], 'unexpected argument "nobody"')]:
        assert message in user("limit", "--jobs", 9, *words, status=2).stderr
    assert caps_of(user, "root") == BUILT_IN


def test_users_may_look_and_only_the_administrator_acts_on_them(real_root, cluster, user):
    with people(cluster, user.folder) as both:
        first, second = (User(person, user.folder) for person in both)
        assert "is for root" in first("limit", "first", "--jobs", "none", status=2).stderr
        ended = first.submit("echo said")
        first("wait", ended)
        assert "belongs to first" in second("logs", "--delete", ended, status=2).stderr
        assert first.lines("logs", ended) == ["said"]

        jobs = [person.submit(held()) for person in (first, second, user)]
        assert {entry["name"]: entry["jobs"] for entry in second.json("limit")[1:]} == {
            "first": 1, "second": 1, "root": 1}
        second("cancel", "--all", "--user", "first", status=2)
        user("cancel", "--all")
        user("cancel", "--all", "--user", "second")
        user("wait", *jobs[1:], status=1)
        assert [job["id"] for job in user.json("jobs")] == jobs[:1]
        first("cancel", "--all")
        first("wait")
