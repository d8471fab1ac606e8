"""Where tasks go: load, links, requirements and reservations, with the real daemons."""
import json
import os
import signal
import sys

import pytest

from harness.cluster import METRICS_PORT, Cluster
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for
from work import HOG, foreign_load, numbers, shares, wait_until_idle

# Fills a link of 1 MB/s for a minute, with datagrams to a closed port.
FLOOD = """
import socket, sys, time
out = socket.socket(type=socket.SOCK_DGRAM)
for _ in range(6000):
    for _ in range(16):
        out.sendto(bytes(1400), (sys.argv[1], 9))
    time.sleep(0.01)
"""

# Holds all but 32 MiB of what is left of a cgroup's 512, for two minutes.
HOARD = """
import pathlib, re, sys, time
figures = pathlib.Path(sys.argv[1], "memory.stat").read_text()
held = b"x" * ((480 << 20) - int(re.search(r"^(?:total_rss|anon) (\\d+)", figures, re.M)[1]))
time.sleep(120)
"""

# A task that notes its start, and goes on until the test lets it go.
GATED = "touch started.{}; until [ -e go.{} ] || [ -e go ]; do sleep 0.05; done"


def started(host):
    return {path.suffix[1:] for path in host.folder.glob("started.*")}


def newest_job(cluster):
    return json.loads(cluster.vagus("jobs", "--json").stdout)[0]


def bare_cluster(host, **workers):
    cluster = Cluster(host)
    cluster.start_dispatcher(metrics=False)
    for name, slots in workers.items():
        cluster.start_worker(name, slots=slots)
    return cluster


def test_adaptive_leaves_a_loaded_node_idle_where_pull_uses_it(cgroup, local):
    groups = {name: cgroup(cores=0.25) for name in ("idle", "loaded")}
    cluster = Cluster(local).up("--nodes", 0)
    for name, group in groups.items():
        cluster.join(name, None, "--slots", 1, cgroup=group)
    for _ in range(12):
        local.start("nice", "-n", 19, *HOG, cgroup=groups["loaded"])
    cluster.wait_for_node("loaded", lambda node: foreign_load(node) >= 12, "to show its load")

    run = cluster.start_vagus("run", GATED + "; echo $VAGUS_NODE", ":::", "a", "b")
    wait_for(lambda: started(local), "the first task")
    why = cluster.vagus("why", newest_job(cluster)["id"]).stdout
    assert "faster nodes will finish it sooner" in why
    assert started(local) == {"a"}
    run.stop(signal.SIGINT)

    cluster.start_vagus("run", "--policy", "pull", GATED, ":::", "c", "d")
    wait_for(lambda: {"c", "d"} <= started(local), "pull to use both nodes")


def test_a_node_short_of_memory_loses_weight_and_work(cgroup, local):
    groups = {name: cgroup(cores=0.5, memory=512 << 20) for name in ("roomy", "tight")}
    cluster = Cluster(local).up("--nodes", 0)
    for name, group in groups.items():
        cluster.join(name, None, "--slots", 1, cgroup=group)
    wait_until_idle(cluster)

    local.start(sys.executable, "-c", HOARD, groups["tight"].folders[-1], cgroup=groups["tight"])
    cluster.wait_for_node("tight", lambda node: node["foreign"] == 0 and node["weight"] < 0.25,
                          "to lose weight", 60)
    assert shares(cluster, 60, "--policy", "wrr")["tight"] <= 24


def test_net_moves_work_off_a_full_link(cgroup, network, tmp_path):
    cluster = Cluster(network.add("head")).up("--nodes", 0)
    speed = tmp_path / "megabits"
    speed.write_text("8\n")
    hosts = {name: network.add(name) for name in ("free", "full")}
    for name, host in hosts.items():
        host.run("mount", "--bind", speed, "/sys/class/net/eth0/speed")
        cluster.join(name, host, "--slots", 1, cgroup=cgroup(cores=0.5))
    wait_until_idle(cluster)

    hosts["full"].start(sys.executable, "-c", FLOOD, network.address)
    cluster.vagus("run", "--nodes", "full", "--require", "node_link_use>90", "true", ":::", "x")
    assert shares(cluster, 60, "--policy", "wrr", "--net")["full"] <= 12
    assert shares(cluster, 60, "--policy", "wrr")["full"] >= 18


def test_require_takes_any_metric_and_waits_for_it(local):
    cluster = Cluster(local).up("--nodes", 2, "--slots", 1)

    def report(node, degrees):
        local.run("gmetric", "-c", cluster.folder / f"nodes/{node}/gmond.conf", "-n", "inlet_temp",
                  "-t", "float", "-v", degrees)

    report("n-1", 90)
    report("n-2", 95)
    run = cluster.start_vagus("run", "--require", "inlet_temp<85", "echo on $VAGUS_NODE", ":::",
                              *"abcdef")
    wait_for(lambda: "its inlet_temp is 95" in cluster.vagus("why", 1, check=False).stdout,
             "the job to wait")
    report("n-2", 60)
    assert run.wait() == 0
    assert run.log.count("on n-2") == 6


@pytest.mark.parametrize("cause", ["the sensor dies", "gmetad forgets it"])
def test_require_does_not_hold_on_a_value_that_is_no_longer_sent(local, cause):
    cluster = Cluster(local)
    gmetad = cluster.start_gmetad()
    cluster.start_dispatcher()
    cluster.start_worker("n")
    cluster.start_gmond("n")

    def report(tmax):
        local.run("gmetric", "-c", cluster.node_folder("n") / "gmond.conf", "-n", "inlet_temp",
                  "-t", "float", "-v", 20, "--tmax", tmax)

    def why(job):
        return cluster.vagus("why", job, check=False).stdout

    witness = cluster.vagus("submit", "--require", "inlet_temp>85", "true").stdout.strip()
    cluster.wait_for_metrics()
    report(1 if cause == "the sensor dies" else 600)
    wait_for(lambda: "its inlet_temp is 20" in why(witness), "the value")
    if cause == "gmetad forgets it":
        gmetad.stop()
        (cluster.folder / "samples/roster").unlink()  # it would bring the value back
        cluster.start_gmetad()
    wait_for(lambda: "inlet_temp is 20" not in why(witness), "the value to go", 15)
    cluster.wait_for_metrics()

    job = cluster.vagus("submit", "--require", "inlet_temp<85", "true").stdout.strip()
    wait_for(lambda: "inlet_temp" in why(job), "the job to wait")
    report(600)
    cluster.vagus("wait", job)


def test_require_reads_the_host_of_the_dispatchers_cluster(local):
    cluster = Cluster(local)
    cluster.start_gmetad('listen "other" 127.0.0.1:8659')
    cluster.start_dispatcher()
    cluster.start_worker("n")
    jobs = [cluster.vagus("submit", "--require", rule, "true").stdout.strip()
            for rule in ("inlet_temp<85", "marker>0")]
    node = Spoof("10.0.0.1", "n")

    def report(port, **values):
        for name, value in values.items():
            send(port, node.describe(Metric(name)), node.value(name, value))

    def why():
        return cluster.vagus("why", jobs[0], check=False).stdout

    report(METRICS_PORT, inlet_temp=90)
    wait_for(lambda: "its inlet_temp is 90" in why(), "the job to wait")
    report(8659, inlet_temp=20)
    report(METRICS_PORT, marker=1)
    cluster.vagus("wait", jobs[1])
    assert "its inlet_temp is 90" in why()


def test_speculate_overtakes_a_straggler(local):
    cluster = bare_cluster(local, good=1, stuck=1)
    result = cluster.vagus("run", "--speculate", "-k",
                           "[ $VAGUS_NODE = good ] || sleep 100; echo {} $VAGUS_NODE",
                           input=numbers(4), timeout=60)
    assert result.stdout == "".join(f"{number} good\n" for number in range(4))
    cluster.wait_for_node("stuck", lambda node: node["used"] == 0, "to end the first copy")


def test_a_slow_nodes_speed_is_measured(local):
    cluster = bare_cluster(local, fast=4, slow=4)
    cluster.vagus("run", "--policy", "static", ": {}; [ $VAGUS_NODE = fast ] && exec sleep 0.05;"
                  "exec sleep 0.4", input=numbers(48))
    nodes = cluster.nodes()
    assert nodes["slow"]["speed"] < nodes["fast"]["speed"]


def test_cpus_reserve_slots_and_set_the_thread_count(local):
    cluster = bare_cluster(local, big=4, small=1)
    show = ["run", "--cpus", 2, "echo $VAGUS_NODE $OMP_NUM_THREADS", ":::", "x"]
    assert cluster.vagus(*show).stdout == "big 2 x\n"
    assert cluster.vagus(*show, env={"OMP_NUM_THREADS": "7"}).stdout == "big 7 x\n"

    cluster.start_vagus("run", "--cpus", 2, GATED, ":::", *"abc")
    wait_for(lambda: len(started(local)) == 2, "two tasks")
    assert (newest_job(cluster)["waiting"], cluster.nodes()["big"]["used"]) == (1, 4)


def test_memory_is_reserved_and_the_owner_keeps_some(cgroup, local):
    cluster = Cluster(local).up("--nodes", 0)
    cluster.join("n", None, "--slots", 4, "--reserve-mem", "1G", "--nice", 7,
                 cgroup=cgroup(memory=2 << 30))
    assert cluster.nodes()["n"]["memory"] == 1 << 30
    assert cluster.vagus("run", "nice; :", ":::", "x").stdout == f"{max(7, os.nice(0))}\n"

    run = cluster.start_vagus("run", "--mem", "300M", GATED, ":::", *"abcd")
    wait_for(lambda: 2 <= len(started(local)), "the tasks that fit")
    assert newest_job(cluster)["waiting"] >= 1
    (local.folder / "go").touch()
    assert run.wait() == 0


def test_counted_resources_hand_out_indices(local):
    cluster = bare_cluster(local, plain=4)
    cluster.start_worker("gpus", None, "--resource", "gpu=2", slots=4)
    run = cluster.start_vagus("run", "-k", "--use", "gpu=1",
                              GATED + "; echo $VAGUS_NODE:$CUDA_VISIBLE_DEVICES", ":::", *"abc")
    wait_for(lambda: started(local) == {"a", "b"}, "a task on each GPU")
    assert newest_job(cluster)["waiting"] == 1
    (local.folder / "go.b").touch()
    wait_for(lambda: "c" in started(local), "the freed GPU to be taken")
    (local.folder / "go").touch()
    assert run.wait() == 0
    assert run.log.split() == ["gpus:0", "gpus:1", "gpus:1"]


def test_small_tasks_do_not_starve_a_large_one(local):
    cluster = bare_cluster(local, n=3)
    cluster.start_vagus("run", "touch started.{}; sleep 0.1$(({} % 7))", ":::", *range(5000))
    wait_for(lambda: len(started(local)) > 3, "the small tasks to run")
    assert cluster.vagus("run", "--cpus", 3, "echo", ":::", "ran", timeout=60).stdout == "ran\n"
    assert newest_job(cluster)["waiting"] > 0


def test_what_can_never_fit_is_refused_at_once(local):
    cluster = bare_cluster(local, n=2)
    for options, cause in [(["--cpus", 3], "it has 2 slots"), (["--mem", "900T"], "memory"),
                           (["--use", "gpu=1"], "it has 0 gpu"), (["--nodes", "z"], "no node z")]:
        result = cluster.vagus("run", *options, "true", ":::", "x", check=False, timeout=30)
        assert result.returncode == 2 and cause in result.stderr, result
