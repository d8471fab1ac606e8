"""Farms and advice across namespaces."""
import json
import re
import signal
import subprocess
from collections import Counter

import pytest

from harness.cluster import Cluster
from harness.farms import FARM, PLAIN, TIMED_OUT, UNTIL_GO, failures_among, results_in
from harness.firewall import refuse_connections
from harness.paths import BUILD
from harness.site import Site
from harness.waiting import wait_for

ADVISE = BUILD / "tests/bin/advise"
# Microseconds. Shorter tasks travel in batches, and the rest of one that is held up is dealt anew.
UNBATCHED = 3000


def tasks_by_node(output):
    return Counter(result.node for result in results_in(output))


def start_stream(site, *nodes, ranks=2):
    run = site.cluster.start_vagus("launch", "-n", ranks, FARM, "stream", 20000, PLAIN)
    await_results(run, *nodes)
    return run


def await_results(run, *nodes):
    wait_for(lambda: not run.running or set(nodes) <= set(tasks_by_node(run.log)),
             f"results from {nodes}")
    assert run.running, run.log


def finish_stream(site, run):
    (site.folder / "go").touch()
    assert run.wait(60) == 0, run.log
    taken, submitted = re.search(r"(\d+) results of (\d+)", run.log).groups()
    assert taken == submitted


def test_every_task_has_one_right_result_through_the_relay(network):
    site = Site(network, a=1, b=2)
    refuse_connections(site.hosts["a"], site.hosts["b"])
    refuse_connections(site.hosts["b"], site.hosts["a"])
    assert site.launch(FARM, "mixture", 9, 6000).stdout == "6000 results\n"


def test_a_farm_shows_in_vagus_jobs(network):
    site = Site(network, a=1, b=1)
    run = site.cluster.start_vagus("launch", "--policy", "pull", FARM, "alike", 7, 0, UNTIL_GO)

    def listed():
        return [(job["kind"], job["policy"], job["tasks"], job["running"], job["succeeded"])
                for job in site.jobs()]

    wait_for(lambda: listed() == [("farm", "pull", 7, 2, 0)], "the farm's counts")
    (site.folder / "go").touch()
    assert run.wait() == 0 and listed() == [("farm", "pull", 7, 0, 7)]


def test_a_farm_s_counts_outlast_a_crash_of_the_head_right_after_its_end(network):
    site = Site(network, a=1, b=1)
    site.launch("--policy", "pull", FARM, "alike", 300, UNBATCHED)
    site.cluster.vagus("submit", "--require", "absent>0", "true")  # returns once all is synced
    site.dispatcher.stop(signal.SIGKILL)
    site.cluster.start_dispatcher(metrics=False)

    def counts():
        job = site.jobs()[-1]
        return job["kind"], job["policy"], job["tasks"], job["succeeded"]

    assert counts() == ("farm", "pull", 300, 300)
    wait_for(lambda: any(b"pull" in path.read_bytes()
                         for path in site.cluster.folder.glob("history.db*")), "the move")
    assert counts() == ("farm", "pull", 300, 300)


def test_static_follows_given_weights(network):
    site = Site(network, a=1, b=1, c=1)
    result = site.launch("--policy", "static", FARM, "alike", 400, UNBATCHED,
                         env={"WEIGHTS": "a=3,b=1"})
    shares = tasks_by_node(result.stdout)
    assert set(shares) == {"a", "b"} and shares["a"] == pytest.approx(300, abs=2)


def test_static_follows_capacities(cgroup, network):
    site = Site(network, a=1)
    site.add("b", cgroup=cgroup(cores=0.25))
    result = site.launch("--policy", "static", FARM, "alike", 500, UNBATCHED)
    assert tasks_by_node(result.stdout)["a"] == pytest.approx(400, abs=2)


def test_a_node_that_joins_is_taken_in(network):
    site = Site(network, a=1, b=1, idle=1)
    run = start_stream(site, "a", "b")
    site.add("late", slots=2)
    await_results(run, "late")
    wait_for(lambda: len({each.rank for each in results_in(run.log) if each.node == "late"}) == 2,
             "a rank for each of its slots")
    finish_stream(site, run)
    assert "idle" not in tasks_by_node(run.log)


@pytest.mark.parametrize("fault", ["stopped", pytest.param("unplugged", marks=pytest.mark.slow)])
def test_a_lost_nodes_tasks_run_again_and_its_rank_is_replaced(network, fault):
    site = Site(network, a=1, b=1, spare=1)
    run = start_stream(site, "a", "b")
    (site.folder / "stall-b").touch()
    wait_for((site.folder / "stalled").exists, "b to be in the middle of a task")
    if fault == "stopped":
        site.workers["b"].stop()
    else:
        site.hosts["b"].set_plugged(False)
    await_results(run, "spare")
    finish_stream(site, run)
    assert any(result.attempts == 2 for result in results_in(run.log))
    job, = site.jobs()
    assert job["state"] == "done" and job["retried"] > 0


def test_a_task_that_hangs_times_out_and_its_job_is_done(network):
    site = Site(network, a=1, b=1)
    result = site.launch("--policy", "static", FARM, "hanging", 400, 21)
    assert failures_among(400, result.stdout) == {21: TIMED_OUT}
    job, = site.jobs()
    assert (job["state"], job["succeeded"], job["failed"]) == ("done", 399, 1)


def test_a_farm_outlives_the_dispatcher(network):
    site = Site(network, a=1, b=1)
    run = start_stream(site, "a", "b")
    site.dispatcher.stop()
    site.cluster.start_dispatcher()
    finish_stream(site, run)
    assert all(result.attempts == 1 for result in results_in(run.log))


def test_advice_follows_the_nodes(cgroup, network):
    site = Site(network, a=1)
    site.add("b", cgroup=cgroup(cores=0.5))
    with subprocess.Popen([ADVISE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env=site.cluster.environment) as advisor:
        def refreshed():
            print(file=advisor.stdin, flush=True)
            return json.loads(advisor.stdout.readline())

        advice = json.loads(advisor.stdout.readline())
        assert [(node["name"], node["address"], node["weight"]) for node in advice["nodes"]] == \
            [("a", site.hosts["a"].address, 1), ("b", site.hosts["b"].address, 0.5)]
        assert (advice["picks"], advice["shares"]) == (" ".join("aba" * 4), [400, 200])
        site.cluster.vagus("drain", "a")
        assert refreshed()["shares"] == [0, 600]
        site.cluster.vagus("drain", "b")
        assert "no node is up" in refreshed()["error"]


def test_live_load_steers_counts_and_round_robin(cgroup, network):
    cluster = Cluster(network.add("head")).up("--nodes", 0)
    for name in "busy", "idle":
        host, group = network.add(name), cgroup(cores=0.15)
        cluster.join(name, host, "--slots", 1, cgroup=group)
        for _ in range(3 * (name == "busy")):
            host.start("timeout", 120, "sh", "-c", "while :; do :; done", cgroup=group)
    cluster.wait_for_node("busy", lambda node: node["foreign"] == 3, "to be loaded", 60)
    cluster.wait_for_node("idle", lambda node: node["foreign"] == 0, "to be measured", 60)

    said = map(json.loads, cluster.vagus("launch", ADVISE, "counts").stdout.splitlines())
    counts = {rank["node"]: rank["counts"][rank["rank"]] for rank in said}
    assert sum(counts.values()) == 600 and counts["idle"] > 1.5 * counts["busy"]
    shares = tasks_by_node(
        cluster.vagus("launch", "--policy", "wrr", FARM, "alike", 60, 0).stdout)
    assert shares["idle"] > 1.5 * shares["busy"]
