"""Counts, states and reasons of jobs that fail, wait, or are stopped."""
import random
import re

import pytest

import scene
from harness.dashboard import api
from harness.paths import BUILD
from harness.waiting import wait_for
from openapi import checked
from work import await_end, report_load, run_mpi_until_rank_2_exits


@pytest.fixture
def cluster(monitor):
    monitor.start_with_dispatcher()
    monitor.start_worker("n1", None, "--resource", "gpu=1", slots=3)
    monitor.start_worker("n2", slots=1)
    return monitor


def restart(cluster):
    cluster.dispatcher.stop()
    cluster.gmetad.stop()
    cluster.start_with_dispatcher()


def all_pages(job, **query):
    found = []
    query |= dict(job=job, limit=17)
    while page := checked("job_attempts", offset=len(found), **query)["attempts"]:
        found += page
    return found


def test_every_attempt_can_be_listed_and_tasks_are_counted_once(cluster):
    bad = sorted(random.Random(1).sample(range(1, 61), 15))
    job = await_end(cluster.submit("some", "--array", "1-60", "--retries", 1,
                                   f"case {{}} in {'|'.join(map(str, bad))}) exit 1;; esac"))
    listed = all_pages(job["id"])
    assert [(attempt["state"], attempt["task"]) for attempt in listed] == [
        *(("failed", task) for task in bad), *(("retried", task) for task in bad),
        *(("succeeded", task) for task in range(1, 61) if task not in bad)]
    assert [sum(node[key] for node in job["nodes"]) for key in ("tasks", "failed")] == [60, 15]
    assert job["spread"]["seconds"]["count"] == sum(job["spread"]["seconds"]["bins"]) == 60

    assert [attempt["seconds"] for attempt in all_pages(job["id"], order="seconds")] == \
        sorted((attempt["seconds"] for attempt in listed), reverse=True)
    assert all_pages(job["id"], state="retried", node="n1") == \
        [one for one in listed if (one["state"], one["node"]) == ("retried", "n1")]
    assert api("job_attempts", job=job["id"], state="failed", limit=0) == \
        dict(attempts=[], total=15, counts=dict(failed=15, retried=15, succeeded=45))

    middle = sorted(attempt["start"] for attempt in listed)[40] + 1e-4
    assert api("job", job=job["id"], attempts=1, to=middle)["attempts_total"] == \
        sum(attempt["start"] <= middle for attempt in listed)
    on_n1 = sum(attempt["node"] == "n1" for attempt in listed)
    for _ in "before", "after":
        assert [stay["attempts"] for stay in checked("stays", node="n1")["stays"]] == [on_n1]
        restart(cluster)


def test_a_cancelled_task_has_not_failed_and_is_in_no_mean(cluster):
    job = cluster.submit("stopped", "--array", "1-8", "test {} = 1 || sleep 600")
    wait_for(lambda: api("job", job=job)["succeeded"] == 1 and len(api("tasks")) == 4, "4 to run")
    cluster.vagus("cancel", job)
    details = await_end(job)
    assert [details[key] for key in ("succeeded", "failed", "cancelled", "waiting")] == [1, 0, 4, 3]
    assert sorted(attempt["state"] for attempt in details["attempts"]) == \
        ["cancelled"] * 4 + ["succeeded"]
    assert details["task_seconds"] == pytest.approx(details["use"]["longest_seconds"], abs=1e-3)
    assert "8, 1 succeeded, 4 cancelled, 3 never ran" in cluster.vagus("jobs", job).stdout


def test_a_halt_fails_only_the_task_that_failed(cluster):
    job = await_end(cluster.submit(
        "halted", "--array", "1-4", "--halt", "now,fail=1",
        "touch {}; test {} != 1 || until [ -e 2 -a -e 3 -a -e 4 ]; do sleep 0.05; done; "
        "test {} != 1 && sleep 600"))
    assert (job["state"], job["failed"], job["cancelled"]) == ("failed", 1, 3)


def test_a_job_that_has_started_says_what_it_waits_for(cluster):
    job = cluster.submit("second", "--array", "1-2", "--use", "gpu=1", "-j", 1,
                         "until [ -e go ]; do sleep 0.05; done # {}")
    wait_for(lambda: api("running"), "its first task")
    cluster.submit("first", "--priority", 9, "--use", "gpu=1", "sleep 600")
    (cluster.host.folder / "go").touch()
    wait_for(lambda: re.search("as for n1, .*gpu", api("job", job=job)["reason"]), "its reason")

    details = api("job", job=job)
    assert (details["state"], details["succeeded"], details["running"]) == ("running", 1, 0)
    assert details["reason"] in cluster.vagus("why", job).stdout


def test_a_job_that_has_started_says_which_metric_keeps_it_waiting(cluster):
    job = cluster.submit("cool", "--array", "1-2", "-j", 1, "--require", "cpu_temp<85",
                         "until [ -e go ]; do sleep 0.05; done # {}")
    wait_for(lambda: cluster.report("n1", scene.usual(0, heat=50)) or api("running"), "a task")
    cluster.report("n1", scene.usual(0, heat=95))
    probe = cluster.submit("probe", "--require", "cpu_temp>90", "true")
    await_end(probe)
    (cluster.host.folder / "go").touch()
    wait_for(lambda: api("job", job=job)["succeeded"] == 1, "its first task to end")
    [listed] = api("jobs", state="running")
    assert re.search("as for n1, .*cpu_temp", listed["reason"])


def test_a_node_that_load_kept_from_a_job_is_named(cluster):
    report_load(cluster, "n1", 0)
    report_load(cluster, "n2", 12)
    cluster.wait_for_node("n2", lambda node: node["foreign"] == 12, "to be loaded")
    job = cluster.submit("few", "--array", "1-2", "until [ -e go ]; do sleep 0.05; done # {}")
    wait_for(lambda: api("job", job=job)["passed_over"], "the sample")
    (cluster.host.folder / "go").touch()
    await_end(job)
    restart(cluster)
    details = checked("job", job=job)
    assert [node["name"] for node in details["nodes"]] == ["n1"]
    assert [(node["name"], node["samples"][0][2]) for node in details["passed_over"]] == \
        [("n2", 12)]


def test_a_farms_results_are_no_failures(cluster):
    cluster.vagus("launch", "-n", 4, BUILD / "examples/primes")
    for _ in "before", "after":
        job = await_end(1)
        assert (job["tasks"], job["succeeded"], job["failed"]) == (999998, 999998, 0)
        assert sum(share["tasks"] for share in job["farm_shares"]) == 999998
        assert "Of its 999998 tasks, 999998 succeeded" in cluster.vagus("why", 1).stdout
        restart(cluster)


def test_the_mpi_rank_that_failed_is_the_one_blamed(cluster):
    run_mpi_until_rank_2_exits(cluster)
    for _ in "before", "after":
        job = await_end(1)
        ranks = {attempt["rank"]: attempt for attempt in job["attempts"]}
        assert [ranks[rank]["state"] for rank in range(4)] == \
            ["aborted", "aborted", "failed", "aborted"]
        assert job["reason"] == f"rank 2 failed on {ranks[2]['node']}: exit code 7"
        assert "4, 1 failed, 3 aborted" in cluster.vagus("jobs", 1).stdout
        restart(cluster)


def test_jobs_are_searched_in_the_queue_and_the_history(cluster):
    for name in "Über 1", "other", "über 3":
        await_end(cluster.submit(name, "true"))
    restart(cluster)
    cluster.submit("ÜBER held", "--hold", "true")

    def found(text, state="all"):
        return [job["id"] for job in checked("jobs", state=state, q=text)]

    assert found("über") == [4, 3, 1] and found("über", "ended") == found("done ÜBER") == [3, 1]
    assert [found(text) for text in ("#1", "#4", "2", "#9", "%")] == [[1], [4], [2], [], []]


def test_the_most_wasteful_jobs_come_first(cluster):
    jobs = [cluster.submit("idle", "--cpus", cpus, "sleep 0.4") for cpus in (1, 3, 2)]
    for job in jobs:
        await_end(job)
    wasteful = checked("usage", wasteful=100)["wasteful"]
    assert sorted(job["job"] for job in wasteful) == jobs
    idle = [job["idle_seconds"] for job in wasteful]
    assert idle == sorted(idle, reverse=True) and idle[0] > 1
    assert api("usage", wasteful=2)["wasteful"] == wasteful[:2]
