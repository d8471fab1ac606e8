"""Nothing that one user can use up is then missing for the others."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness.paths import SANITIZED
from harness.user import held
from harness.waiting import wait_for
from jobs import wait_for_job
from people import acting_as
from queries import connect, submit

MOST_REQUIRED_METRICS = 246


def test_queued_jobs_and_then_ended_ones(cluster, user, users):
    first, second = users
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    early = second.submit("--wait", "echo early")
    user("drain", "a")
    with acting_as("first"):
        for token in range(1, 10_100):
            submit(cluster, token)
    later = second.submit("true")

    first("cancel", "--all")
    user("resume", "a")
    second("wait", later)
    assert second.lines("logs", early) == ["early"]


def test_required_metrics(cluster, users):
    first, second = users
    cluster.start_gmetad()
    cluster.start_dispatcher()
    cluster.start_worker("a")
    cluster.start_gmond("a")
    options = [f"--require=absent{number}<1" for number in range(MOST_REQUIRED_METRICS)]
    jobs = [first.submit(*options[at:at + 16], "true") for at in range(0, len(options), 16)]
    wait_for_job(second, second.submit("--require", "cpu_num>0", "true"), "to run", 15,
                 state="done")

    excess = first.submit("--require", "mem_total>0", "true")
    first("cancel", jobs[0])
    first("wait", excess)


def test_connections(cluster, user, users):
    first, second = users
    dispatcher = cluster.start_dispatcher(metrics=False, entrance=("prlimit", "--nofile=128"))
    with acting_as("first"):
        hoard = [connect(cluster)]
        assert hoard[0].ask(op="nodes") == ""
        hoard += [connect(cluster) for _ in range(200)]
    assert hoard[0].ask(op="nodes") == ""

    second("nodes", timeout=10)
    cluster.start_worker("a")
    assert second.lines("run", "echo", ":::", "served", timeout=10) == ["served"]
    second.submit("--wait", "echo served", timeout=10)
    assert "connections" in first("nodes", status=2).stderr

    # Both users' connections are then accepted together.
    os.kill(dispatcher.pid, signal.SIGSTOP)
    with acting_as("first"):
        hoard += [connect(cluster) for _ in range(40)]
    with acting_as("second"):
        behind = connect(cluster)
    os.kill(dispatcher.pid, signal.SIGCONT)
    assert behind.ask(op="nodes") == ""

    hoard.clear()
    wait_for(lambda: first.cluster.vagus("nodes", check=False).returncode == 0, "a connection")


def resident_kilobytes(daemon):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1])


def test_the_memory_of_cancelled_arrays(cluster, user):
    dispatcher = cluster.start_dispatcher(metrics=False)
    before = resident_kilobytes(dispatcher)
    growth = []
    for _ in range(10):
        job = user.submit("--array", "1-300000", "true")
        growth.append(resident_kilobytes(dispatcher) - before)
        user("cancel", job)
    # A sanitizer holds on to freed memory.
    wait_for(lambda: SANITIZED or resident_kilobytes(dispatcher) - before < 2 * growth[0],
             f"the memory to be given back, of {growth} kB", 10)
    assert [job["tasks"] for job in user.json("jobs", "--all")] == 10 * [300_000]


@pytest.fixture
def two_nodes(cluster):
    cluster.start_dispatcher(metrics=False)
    for name in "ab":
        cluster.start_worker(name)


def test_only_an_administrator_s_exec_reaches_a_drained_node(user, users, two_nodes):
    first, _ = users
    user("drain", "b")
    assert first.lines("exec", "echo here") == ["a: here"]
    named = first.cluster.vagus("exec", "--nodes", "b", "echo here", check=False, timeout=10)
    assert named.returncode != 0 and not named.stdout
    assert sorted(user.lines("exec", "echo here")) == ["a: here", "b: here"]


def test_a_user_has_four_execs_at_a_time(user, users, two_nodes):
    first, second = users
    clients = [person.start("exec", held()) for person in 4 * [first] + 5 * [user]]
    user.running(2 * len(clients))
    assert "4" in first("exec", "true", status=2).stderr
    second("exec", "true")

    user.open()
    assert {client.wait() for client in clients} == {0}
    first("exec", "true")


def test_and_each_for_an_hour_at_most(user, users, two_nodes):
    first, _ = users
    first("exec", "true")
    user("exec", "true")
    first("exec", "--timeout", "2h", "true")
    assert [user.json("jobs", job)["time_limit"] for job in (1, 2, 3)] == [3600, None, 3600]
