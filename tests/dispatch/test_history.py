"""Ended jobs move to history.db, and all that worked on them still does."""
import signal

import pytest

from harness.user import held
from jobs import history, lines_of, wait_for_job, wait_for_the_history
from queries import answer, submit


@pytest.fixture(params=["at once", "after a restart"])
def move(request, cluster, user):
    """Starts two nodes, and gives a function that returns once all ended jobs have moved."""
    def wait():
        wait_for_the_history(user)
        if request.param == "after a restart":
            dispatcher.stop(signal.SIGKILL)
            cluster.start_dispatcher(metrics=False)

    dispatcher = cluster.start_dispatcher(metrics=False)
    for name in "ab":
        cluster.start_worker(name)
    return wait


def end_a_job_in_each_way(user):
    user("run", "--nodes", "a", "--retries", 1, "echo out {}; echo err {} >&2; exit {}", ":::", 0,
         3, status=1)
    user.submit("--wait", "--name", "twins", "--nodes", "b", "--array", "5,7", "echo live {}")
    user.submit("--after", 1, "true")
    user("cancel", user.submit("--require", "absent>0", "--array", "1-9", "true"))
    user("wait", 3, 4, status=2)


def test_queries(cluster, user, move):
    def described(job):
        return (user.json("jobs", "--tasks", job), user.lines("why", job),
                [answer(cluster, op=op, job=job) for op in ("job", "tasks", "attempts")])

    end_a_job_in_each_way(user)
    before = [described(job) for job in range(1, 5)]
    move()
    assert [described(job) for job in range(1, 5)] == before
    assert answer(cluster, op="tasks", job=3)["hindrance"] == "dependency"
    assert user.json("jobs") == []
    assert [(job["id"], job["state"]) for job in user.json("jobs", "--all")][-4:] == [
        (4, "cancelled"), (3, "unrunnable"), (2, "done"), (1, "failed")]
    assert [job["id"] for job in answer(cluster, op="jobs", all=True, name="twins")] == [2]
    assert [job["id"] for job in answer(cluster, op="jobs", state="failed")] == [1]
    assert "Task 7 ran on b" in user("why", "2.7").stdout
    assert history(user, 1) == [("a", "succeeded", "exit code 0"), ("a", "retried", "exit code 3"),
                                ("a", "failed", "exit code 3")]


def test_the_attempts_on_a_node(cluster, user, move):
    def on(node, start, end):
        listed = answer(cluster, **{"op": "history", "node": node, "from": start, "to": end})
        return sorted((each["job"], each["task"]) for each in listed)

    end_a_job_in_each_way(user)
    first, second = (user.json("jobs", job) for job in (1, 2))
    move()
    assert on("a", first["submitted"], second["ended"]) == [(1, 1), (1, 2), (1, 2)]
    assert on("b", first["submitted"], second["ended"]) == [(2, 5), (2, 7)]
    assert on("b", 1, first["submitted"]) == []


def test_output(user, move):
    end_a_job_in_each_way(user)
    move()
    attached = user("attach", 1, status=1)
    assert attached.stdout == "out 0\nout 3\n" and "err 3\n" in attached.stderr
    assert user.lines("logs", 2) == ["live 5", "live 7"]
    assert user.lines("logs", "-f", "2.7") == ["live 7"]
    user("wait", 2)
    user("wait", 4, status=1)


def test_a_job_is_still_its_owner_s(users, move):
    first, second = users
    job = first.submit("--wait", "echo private")
    move()
    assert first.lines("logs", job) == ["private"]
    assert "belongs to first" in second("logs", job, status=2).stderr
    assert [person.json("jobs", job)["command"] for person in users] == ["echo private", None]


def test_jobs_that_come_after(user, move):
    end_a_job_in_each_way(user)
    gate = user.submit(held())
    early = user.submit("--after", f"2,{gate}", "true")
    move()
    user.submit("--wait", "--after", 2, "true")
    for job, state in (1, "failed"), (3, "unrunnable"), (4, "cancelled"):
        later = user.submit("--after", f"2,{job}", "true")
        wait_for_job(user, later, "to be given up", state="unrunnable",
                     reason=f"job {job}, which it comes after, ended as {state}")
    assert "999" in user("submit", "--after", 999, "true", status=2).stderr
    user.open()
    user("wait", early)


def test_a_job_after_thousands(cluster, user, move):
    jobs = [submit(cluster, token, tasks=0) for token in range(1, 3001)]
    move()
    user.submit("--wait", "--after", ",".join(map(str, jobs)), "true")


def test_a_token_that_is_submitted_again_finds_its_job(cluster, user, move):
    command = f"echo ran >> {user.folder}/runs"
    job = submit(cluster, 77, command)
    user("wait", job)
    move()
    assert submit(cluster, 77, command) == job
    assert user.json("jobs") == []
    assert lines_of(user.folder / "runs") == ["ran"]


def test_a_client_that_slept_through_a_restart_and_the_move_gets_its_output(cluster, user):
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    client = user.start("run", "-k", f"{held()}; echo {{}} | tee -a runs", ":::", 1, 2)
    user.running(1)
    client.send(signal.SIGSTOP)
    dispatcher.stop()
    cluster.start_dispatcher(metrics=False)
    user.open()
    user("wait", 1)
    wait_for_the_history(user)

    client.send(signal.SIGCONT)
    assert client.wait() == 0
    assert [line for line in client.log.splitlines() if line.isdigit()] == ["1", "2"]
    assert lines_of(user.folder / "runs") == ["1", "2"]


def test_pages_hold_each_job_once_wherever_it_is(cluster, user, move):
    for number in range(1, 26):
        if number % 3:
            submit(cluster, number, tasks=0)
        else:
            user.submit("--require", "absent>0", "true")
    move()
    listed, position = [], {"before": 26}
    while position["before"]:
        page = answer(cluster, op="jobs", all=True, page=True, limit=4, **position)
        assert len(page["jobs"]) <= 4 and page["waiting"] == 8
        listed += [job["id"] for job in page["jobs"]]
        position["before"] = page["next"]
    assert listed == list(range(25, 0, -1))
