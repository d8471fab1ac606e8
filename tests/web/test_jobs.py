"""The routes that ask a real dispatcher."""
import signal
from contextlib import ExitStack

import pytest

from clients import ask
from harness.backlog import queue_jobs
from harness.dashboard import api, fetch
from harness.waiting import wait_for
from openapi import checked
from work import await_end

SECRET = "hunter2"


@pytest.fixture
def cluster(monitor):
    monitor.start_with_dispatcher().start_worker("n1", slots=2)
    return monitor


def test_a_job_has_its_attempts_with_their_reasons(cluster):
    job = await_end(cluster.submit("odd", "--array", "1-3", "--retries", 1, "test {} != 2"))
    assert (job["name"], job["state"], job["succeeded"], job["failed"]) == ("odd", "failed", 2, 1)
    assert [(attempt["state"], attempt["outcome"]) for attempt in job["attempts"]
            if attempt["task"] == 2] == [("retried", "exit code 1"), ("failed", "exit code 1")]
    assert all(attempt["why"] for attempt in job["attempts"])
    assert job["nodes"][0]["samples"]
    assert len(checked("attempts", node="n1", range="5m")) == 4
    assert checked("why", job=job["id"], task=1)["lines"]
    assert checked("jobs") == [] and len(checked("jobs", state="all")) == 1
    assert fetch("/api/v1/job", job=job["id"] + 1).status == 404


def test_use_is_served(cluster):
    job = cluster.submit("=long", "--mem", "1G", "--array", "1-2", "sleep 600 # {}")
    wait_for(lambda: [bool(task["curve"]) for task in checked("tasks", job=job)] == [True, True],
             "two curves")
    assert all(task["memory"] and task["curve_omitted"] and not task["command"]
               for task in checked("tasks"))
    details = checked("job", job=job, task=2)
    assert [(attempt["task"], bool(attempt["curve"])) for attempt in details["attempts"]] == \
        [(2, True)]
    assert details["advice"][0].startswith("asked for 1.0G") and details["folder"] is None

    [row] = checked("usage", by="name,node", since="1h", user="root")["rows"]
    assert (row["name"], row["node"], row["attempts"]) == ("=long", "n1", 2)
    assert checked("usage", until="-1h")["rows"] == checked("usage", node="n2")["rows"] == []
    assert fetch("/api/v1/usage", by="name", format="csv").body.splitlines()[1].startswith(
        b"'=long,1,2,0,")
    for name, value in dict(by="queue", since="soon", until="later", format="xml").items():
        refusal = fetch("/api/v1/usage", **{name: value})
        assert refusal.status == 400 and refusal.json["error"].startswith(f"{name}: ")


def test_jobs_are_filtered_and_paged(monitor):
    def ids(**query):
        return [job["id"] for job in checked("jobs", **query)]

    monitor.start_with_dispatcher()
    queue_jobs(monitor, 2500, name="many")
    odd = monitor.submit("odd one", "true")
    monitor.vagus("cancel", 7)
    await_end(7)
    assert ids() == list(range(odd, odd - 200, -1))
    assert ids(name="odd one") == [odd] and ids(name="odd") == ids(user="nobody") == []
    assert ids(state="cancelled") == [7] and ids(state="running") == []
    assert ids(before=9, limit=2) == [8, 6] and ids(before=9, limit=2, state="all") == [8, 7]

    seen, before = [], ""
    while before is not None:
        page = checked("jobs", page="true", name="many", limit=1000, before=before)
        seen += [job["id"] for job in page["jobs"]]
        before = page["next"]
        assert (page["waiting"], page["running"]) == (2500, 0)
    assert seen == [job for job in range(2500, 0, -1) if job != 7]
    for name, value in dict(state="asleep", before=0, page="2").items():
        assert fetch("/api/v1/jobs", **{name: value}).json["error"].startswith(f"{name}: ")


def test_users_have_their_use_and_their_caps(cluster):
    cluster.vagus("limit", "--jobs", 50)
    cluster.vagus("limit", "root", "--slots", 1)
    cluster.submit("long", "--array", "1-3", "sleep 600 # {}")
    wait_for(lambda: api("running"), "a running task")
    default, root = checked("users")
    assert default == {"name": None, "caps": dict(slots=None, jobs=50, output=None, time=None)}
    assert (root["name"], root["slots"], root["jobs"]) == ("root", 1, 1)
    assert root["caps"] == {**default["caps"], "slots": 1}


def test_running_work_is_counted_by_node(cluster):
    job = cluster.submit("long", "--array", "1-3", "sleep 600 # {}")
    wait_for(lambda: [(work["node"], work["job"], work["tasks"]) for work in checked("running")]
             == [("n1", job, 2)], "two running tasks")
    assert [(node["name"], node["used"]) for node in checked("nodes")] == [("n1", 2)]


def test_commands_and_output_are_hidden_unless_configured(cluster):
    cluster.vagus("run", f"TOKEN={SECRET} printenv TOKEN; echo {SECRET} >&2", ":::", SECRET)
    job = int(cluster.vagus("submit", f"TOKEN={SECRET} printenv TOKEN; echo no >&2").stdout)
    task = await_end(job)["attempts"][0]["task"]
    cluster.vagus("submit", f"TOKEN={SECRET} sleep 600")
    wait_for(lambda: api("running"), "a running task")
    for route, query in [("jobs", {"state": "all"}), ("job", {"job": job}), ("running", {}),
                         ("jobs", {"state": "all", "page": "true"}),
                         ("attempts", {"node": "n1"}), ("why", {"job": job, "task": task})]:
        assert SECRET not in str(api(route, **query)), route
    assert fetch("/api/v1/output", job=job, task=task).status == 403

    private = cluster.submit("private", "--hold", "--notify-command", SECRET, "--output", SECRET,
                             f"TOKEN={SECRET} true", ":::", SECRET)
    assert SECRET not in str([api("job", job=private, task=1), api("job_attempts", job=1)])

    cluster.gmetad.stop()
    cluster.start(f'dispatcher_socket "{cluster.folder}/control.sock"', "http_show_commands on")
    assert SECRET in api("job", job=job)["command"] and api("job", job=job)["folder"]
    assert SECRET in api("jobs", page="true")["jobs"][0]["command"]
    assert checked("output", job=job, task=task) == {
        "output": f"{SECRET}\n", "errors": "no\n", "truncated": False}


def test_long_output_is_cut(monitor):
    monitor.start_with_dispatcher("http_show_commands on").start_worker("n1")
    job = monitor.submit("loud", "--array", "7", "seq 100000; echo {} >&2")
    await_end(job)
    printed = api("output", job=job, task=7)
    assert (len(printed["output"]), printed["errors"], printed["truncated"]) == (65536, "7\n", True)

    job = monitor.submit("moaning", "--array", "7", "seq 100000 >&2; echo {} is the cause >&2")
    await_end(job)
    assert checked("output", job=job, task=7)["errors_end"].endswith("100000\n7 is the cause\n")


def test_a_dispatcher_that_hangs_or_is_gone_leaves_a_monitor(cluster):
    cluster.dispatcher.send(signal.SIGSTOP)
    assert fetch("/api/v1/jobs")[::2] == (503, b'{"error":"the dispatcher does not answer"}\n')
    cluster.dispatcher.stop()
    assert "not running" in fetch("/api/v1/nodes").json["error"]
    assert api("hosts") == []


def test_gmetad_stops_while_questions_wait_for_their_turn(monitor):
    monitor.start_with_dispatcher().dispatcher.send(signal.SIGSTOP)
    with ExitStack() as stack:
        for job in range(300):
            stack.enter_context(ask(f"/api/v1/job?job={job}"))
        assert fetch("/").status == 200
        assert monitor.gmetad.stop() == 0
