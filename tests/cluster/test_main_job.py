"""Metrics in, weighted tasks out: a head and three nodes on a bridge, each node in a cgroup."""
import os
import re
import signal
import socket
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.cgroups import Cgroup
from harness.cluster import METRICS_PORT, Cluster
from harness.hosts import Network
from harness.processes import live_processes
from harness.waiting import wait_for
from work import HOG, foreign_load, shares, wait_until_idle

GROUP = "239.2.11.86"
NAMES = ["n1", "n2", "n3"]
CORES = 0.25

EIGHT_THREADS = """
import hashlib, pathlib, threading, time
for _ in range(8):
    threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha256", b"", b"", 10**9)).start()
pathlib.Path("busy").touch()
"""


@pytest.fixture(scope="module")
def site():
    if not os.environ.get("VAGUS_REAL_ROOT"):
        pytest.skip("needs real root, for cgroups")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vagus-")))
        groups = {name: stack.enter_context(closing(Cgroup(cores=CORES))) for name in NAMES}
        network = stack.enter_context(closing(Network(folder)))
        cluster = Cluster(network.add("head")).up("--nodes", 0, "--step", 1)
        hosts = {name: network.add(name) for name in NAMES}
        joins = {name: cluster.join(name, hosts[name], "--slots", 1, cgroup=groups[name])
                 for name in NAMES}
        cluster.wait_for_metrics()
        yield SimpleNamespace(cluster=cluster, hosts=hosts, groups=groups, joins=joins)


def kernel_figure(path, label):
    return int(re.search(rf"^{label}\s+(\d+)", Path(path).read_text(), re.M)[1])


def archived(cluster, node, metric):
    cluster.vagus("flush")
    rows = cluster.host.run("rrdtool", "fetch", cluster.folder / f"rrds/vagus/{node}/{metric}.rrd",
                            "AVERAGE", "--start", "-60", check=False).stdout
    return [float(value) for value in re.findall(r"^\d+: (\d\S+)", rows, re.M)]


def gmond_of(join):
    children = Path(f"/proc/{join.pid}/task/{join.pid}/children").read_text().split()
    return next(int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "gmond\n")


def test_metrics_travel_by_multicast(site):
    unheard = {host.address for host in site.hosts.values()}
    with socket.socket(type=socket.SOCK_DGRAM) as ear:
        ear.bind((GROUP, METRICS_PORT))
        ear.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                       socket.inet_aton(GROUP) + socket.inet_aton(Network.address))
        ear.settimeout(30)
        for _ in range(1000):
            unheard.discard(ear.recvfrom(2048)[1][0])
            if not unheard:
                break
    assert not unheard
    assert [node["metrics"] for node in site.cluster.nodes().values()] == ["direct"] * 3


@pytest.mark.parametrize("node", NAMES)
def test_rrdtool_reads_back_what_the_kernel_says(site, node):
    expected = {
        "mem_total": kernel_figure("/proc/meminfo", "MemTotal:"),
        "cpu_num": len(re.findall(r"^cpu\d", Path("/proc/stat").read_text(), re.M)),
        "boottime": kernel_figure("/proc/stat", "btime"),
        "node_cores": CORES,
    }
    for metric, value in expected.items():
        values = wait_for(lambda: archived(site.cluster, node, metric), f"samples of {metric}")
        assert values[-1] == pytest.approx(value, rel=1e-6), metric
        assert (site.cluster.folder / f"rrds/vagus/{node}/{metric}.rrd").stat().st_size < 500_000, \
            "a new file has its full length"


def test_run_prints_what_sha256sum_prints(site, tmp_path):
    names = ["plain", "two words", "it's", 'say "hi"', "$(touch planted)", "`touch planted`",
             "a;b&c|d", "*", "{}", "back\\slash", "line\nbreak", "naïve"]
    names += [f"file{number}" for number in range(20)]
    for name in names:
        (tmp_path / name).write_text(name * 100)

    printed = site.cluster.vagus("run", "-k", "sha256sum", ":::", *names, cwd=tmp_path).stdout
    assert printed == site.cluster.host.run("sha256sum", *names, cwd=tmp_path).stdout
    assert not (tmp_path / "planted").exists()


def test_static_splits_by_the_given_weights(site):
    counts = shares(site.cluster, 60, "--policy", "static", "--weights", "n1=3,n2=2,n3=1")
    assert counts == {"n1": 30, "n2": 20, "n3": 10}


def test_wrr_follows_the_load_that_gmond_reports(site):
    cluster = site.cluster
    wait_until_idle(cluster)
    before = cluster.nodes()["n3"]["weight"]

    def is_loaded(node):
        return foreign_load(node) >= 3

    # The same load on two nodes shows only where gmond can tell of it.
    gmond = gmond_of(site.joins["n3"])
    os.kill(gmond, signal.SIGSTOP)
    hogs = {name: [site.hosts[name].start(*HOG, cgroup=site.groups[name]) for _ in range(3)]
            for name in ("n3", "n2")}
    try:
        cluster.wait_for_node("n2", is_loaded, "to show its load")
        assert cluster.nodes()["n3"]["weight"] == before
        os.kill(gmond, signal.SIGCONT)
        for hog in hogs["n2"]:
            hog.stop()
        assert cluster.wait_for_node("n3", is_loaded, "to show its load")["weight"] < before / 3
        cluster.wait_for_node("n2", lambda node: node["foreign"] == 0, "to be idle again")

        # Weights of 4, 4 and 1.
        counts = shares(cluster, 90, "--policy", "wrr")
        assert 3 <= counts["n3"] <= 17, counts
        assert min(counts["n1"], counts["n2"]) >= 1.5 * counts["n3"], counts
    finally:
        os.kill(gmond, signal.SIGCONT)
        for hog in hogs["n2"] + hogs["n3"]:
            hog.stop()


def test_our_own_threads_are_no_foreign_load(site, tmp_path):
    cluster = site.cluster
    wait_until_idle(cluster)
    run = cluster.start_vagus("run", "--nodes", "n1", "--timeout", 120, "/usr/bin/python3 -c",
                              ":::", EIGHT_THREADS, cwd=tmp_path)
    wait_for((tmp_path / "busy").exists, "the threads to start", 60)

    # A sample that shows a later, foreign thread was taken while all eight ran.
    hog = site.hosts["n1"].start(*HOG, cgroup=site.groups["n1"])
    try:
        node = cluster.wait_for_node("n1", lambda node: foreign_load(node) >= 1, "to show the hog")
        assert node["foreign"] < 4 and node["used"] == 1
    finally:
        hog.stop()
        run.stop(signal.SIGINT)


def test_a_failing_task_gives_status_1_and_its_errors(site):
    result = site.cluster.vagus("run", "ls -d", ":::", "/", "/no/such/file", check=False)
    assert (result.returncode, result.stdout) == (1, "/\n")
    assert "/no/such/file': No such file or directory" in result.stderr


def test_ctrl_c_of_a_run_ends_its_tasks(site):
    def sleepers():
        return [line for line in live_processes().values() if line.startswith("sleep 98")]

    # Under adaptive, a node still marked by an earlier test's load might be left idle.
    run = site.cluster.start_vagus("run", "--policy", "pull", "sleep {} & sleep {}", ":::",
                                   981, 982, 983, 984)
    wait_for(lambda: len(sleepers()) == 6, "a task on each node")
    run.stop(signal.SIGINT)
    assert sleepers() == []
