"""The commands on a queue of thousands. Jobs wait until a test starts a worker."""
import json
import re
import signal
from pathlib import Path

import pytest

from harness.backlog import queue_jobs
from harness.cluster import Cluster
from harness.paths import BIN, SANITIZED
from harness.user import User, held
from harness.waiting import wait_for

LONG_COMMAND = ": ".ljust(5000, "x")


@pytest.fixture
def cluster(local):
    return Cluster(local)


@pytest.fixture
def dispatcher(cluster):
    return cluster.start_dispatcher(metrics=False)


@pytest.fixture
def user(dispatcher, cluster, tmp_path):
    return User(cluster, tmp_path)


def numbers(table):
    heading, *rows = table.splitlines()
    assert heading.split()[0] == "JOB"
    return [int(row.split()[0]) for row in rows]


def catches(pid, number):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def in_little_memory(cluster, *arguments):
    """Less than the whole listing would take. A sanitizer maps terabytes, so it gets no limit."""
    limit = [] if SANITIZED else ["prlimit", f"--data={48 << 20}"]
    return cluster.host.run(*limit, BIN / "vagus", *arguments, env=cluster.environment)


@pytest.mark.parametrize("count, command", [
    pytest.param(10_000, LONG_COMMAND, id="long commands"),
    pytest.param(100_000, "true", id="many", marks=pytest.mark.slow)])
def test_jobs_wait_and_cancel_bear_a_long_queue(cluster, user, count, command):
    queue_jobs(cluster, count, command)
    everything = list(range(count, 0, -1))

    table = in_little_memory(cluster, "jobs", "--limit", "all")
    assert numbers(table.stdout) == everything and table.stderr == ""
    listed = json.loads(in_little_memory(cluster, "jobs", "--limit", count, "--json").stdout)
    assert [job["id"] for job in listed] == everything
    assert listed[0]["command"] == command[:4096]
    assert bool(listed[0].get("command_cut")) == (len(command) > 4096)
    assert user.json("jobs", count)["command"] == command
    assert f"showed 200 of {count} jobs" in user("jobs").stderr

    assert "job 1 has not ended in time" in user("wait", "--timeout", "1ms", status=124).stderr
    waiter = user.start("wait")
    # It catches signals only once it has listed the jobs, and begun to wait for the first.
    wait_for(lambda: catches(waiter.pid, signal.SIGTERM), "it to wait", 120)
    user("cancel", "--all")
    assert waiter.wait(240) == 1 and waiter.log.count("was cancelled") == count
    assert user.json("jobs") == []
    assert numbers(user("jobs", "--state", "cancelled", "--limit", "all").stdout) == everything


def test_following_the_hint_lists_each_job_once(cluster, user):
    queue_jobs(cluster, 5000)
    user("cancel", *range(1, 5001, 3))
    seen, before = [], []
    while True:
        part = user("jobs", "--all", "--limit", 2100, *before)
        seen += numbers(part.stdout)
        user.submit("true")  # a newer job shifts nothing
        if not part.stderr:
            break
        before = re.search(r"--before \d+", part.stderr)[0].split()
    assert seen == list(range(5000, 0, -1))


def test_wait_goes_on_over_a_restart_between_two_jobs(dispatcher, cluster, user):
    queue_jobs(cluster, 3000)
    user("cancel", *range(1, 3000))
    waiter = user.start("wait", *range(1, 3001))
    waiter.wait_for_log("job 2 was cancelled")
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    user("cancel", 3000)
    assert waiter.wait(120) == 1, waiter.log[-1000:]
    assert waiter.log.count("was cancelled") == 3000


@pytest.mark.parametrize("command", ["wait", "cancel", "kill", "logs --delete"])
def test_a_dispatcher_that_hangs_or_is_gone_is_reported_once(dispatcher, user, command):
    def complaint():
        return user(*command.split(), *range(1, 3001), status=2,
                    env={"VAGUS_TIMEOUT": "0.2"}).stderr

    dispatcher.send(signal.SIGSTOP)
    assert complaint().count("did not answer") == 1
    dispatcher.stop()
    assert complaint().count("\n") == 1


def test_a_job_comes_after_thousands(cluster, user):
    count = 3000
    queue_jobs(cluster, count)
    last = user.submit(held())
    all_of_them = ",".join(map(str, range(1, count + 1)))
    joined = user.submit("--after", all_of_them, "--after", last, "echo joined")
    doomed = user.submit("--after", f"{all_of_them},{user.submit('false')}", "echo doomed")

    cluster.start_worker("a", slots=4)
    user("wait", *range(1, count + 1))
    user("wait", doomed, status=2)
    assert user.json("jobs", joined)["state"] == "waiting"
    assert f"job {last}" in user("why", joined).stdout
    user.open()
    user("wait", joined)
    assert user.lines("logs", joined) == ["joined"]
    assert user.lines("logs", doomed) == []

    assert user("kill", *range(1, count + 1), status=1).stderr.count("nothing of") == count
    user("logs", "--delete", *range(1, joined + 1))
    assert user.lines("logs", joined) == []
