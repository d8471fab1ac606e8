"""What counts as foreign load and as used memory, with real workers, tasks and cgroups."""
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness.cluster import Cluster
from harness.gmond import Ear, Gmond, group
from harness.many_threads import ManyThreads
from harness.paths import BUILD
from harness.waiting import wait_for

MB = 1 << 20
METRICS = "node_foreign_runnable", "node_mem_total", "node_mem_available", "node_mem_foreign"
SPIN = "ulimit -t 60; touch spinning$$; while :; do :; done"
HOLD = """
import mmap, os, sys, time
MB = 1 << 20
{}
open(sys.argv[1], "w").close()
time.sleep(120)
"""
FORK = """
done, tell = os.pipe()
for child in range(8):
    if os.fork() == 0:
        {}
        os.write(tell, b".")
        time.sleep(120)
        os._exit(0)
    os.read(done, 1)
"""
BLOCK = 'block = bytearray(b"x") * (128 * MB)'
MAPPING = """
file = os.open("/dev/shm/" + sys.argv[1], os.O_RDWR | os.O_CREAT)
os.unlink("/dev/shm/" + sys.argv[1])
os.ftruncate(file, 128 * MB)
block = mmap.mmap(file, 128 * MB)
block[::4096] = bytes(32768)
"""
# Each with the megabytes that it takes.
TASKS = {
    "forks": (BLOCK + FORK.format("pass"), 128),
    "forks that write": (BLOCK + FORK.format("block[:16 * MB:4096] = bytes(4096)"), 256),
    "shared memory": (MAPPING + FORK.format("block[::4096]"), 128),
}


class Node:
    """A gmond in a cgroup, and what it says there."""

    def __init__(self, host, limits, settings=""):
        self.host, self.limits, self.ear = host, limits, Ear()
        self.gmond = Gmond(host, f'globals {{ node_scope = cgroup sys_root = "/sys" {settings} }}'
                           + self.ear.channel + "plugin { name = sensors enabled = no }"
                           + group(*METRICS), port=None, cgroup=limits)

    def close(self):
        self.ear.close()

    def sample(self):
        """The next one that it sends, with memory in megabytes."""
        self.ear.skip_backlog()
        self.ear.until(METRICS[-1])
        load, total, available, foreign = (self.ear.until(name)[-1].value for name in METRICS)
        return dict(load=load, used=(total - available) / 1024, foreign=foreign / 1024)

    def settles(self, **ranges):
        """Waits until five samples in a row lie within the ranges."""
        deadline, right = time.monotonic() + 30, 0
        while right < 5:
            sample = self.sample()
            within = all(low <= sample[name] <= high for name, (low, high) in ranges.items())
            right = right + 1 if within else 0
            assert time.monotonic() < deadline, f"{sample} is not within {ranges}"

    def hold(self, name, code, run=None):
        script = self.host.folder / f"{name}.py"
        script.write_text(HOLD.format(code))
        command = "/usr/bin/python3", script, name
        if run:
            run(*command)
        else:
            self.host.start(*command, cgroup=self.limits)
        wait_for((self.host.folder / name).exists, f"{name} to have its memory", 60)


@pytest.fixture(autouse=True)
def steady_daemons(monkeypatch):
    """ASan keeps what was freed, which would look like memory that others take."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0")


@pytest.fixture
def node_of(cgroup, local):
    nodes = []

    def start(settings="", **limits):
        nodes.append(Node(local, cgroup(**limits), settings))
        return nodes[-1]

    yield start
    for node in nodes:
        node.close()


@pytest.fixture
def cluster(cgroup, local):
    made = Cluster(local)
    made.start_dispatcher(metrics=False)
    return made


def slow(case):
    return pytest.param(case, marks=pytest.mark.slow)


def spinners(local):
    return len(list(local.folder.glob("spinning*")))


@pytest.mark.parametrize("task", ["forks", slow("forks that write"), slow("shared memory")])
@pytest.mark.parametrize("user, options",
                         [("root", []), ("nobody", []), ("nobody", ["--mem", "1G"])],
                         ids=["same user", "other user", "own cgroup"])
def test_a_tasks_pages_count_once(node_of, cluster, task, user, options):
    code, megabytes = TASKS[task]
    node = node_of(f"setuid = yes  user = {user}", memory=2048 * MB)
    cluster.start_worker("n", cgroup=node.limits)
    node.hold("other", BLOCK)
    node.settles(foreign=(128, 2048))
    before = node.sample()
    node.hold("task", code, lambda *words: cluster.vagus("submit", *options, *words))
    node.settles(used=(before["used"] + megabytes - 8, 2048),
                 foreign=(before["foreign"] - 16, before["foreign"] + 24))


@pytest.mark.slow
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_forks_that_fault_without_end_hide_no_foreign_memory(node_of, cluster, user):
    node = node_of(f"setuid = yes  user = {user}", memory=2048 * MB)
    cluster.start_worker("n", cgroup=node.limits)
    node.hold("other", BLOCK)
    before = node.sample()
    churn = "[mmap.mmap(-1, MB, mmap.MAP_PRIVATE).write(bytes(MB)) for _ in range(48)]"
    node.hold("task", BLOCK + FORK.format(churn), lambda *words: cluster.vagus("submit", *words))
    node.settles(used=(before["used"] + 120, 2048), foreign=(128, before["foreign"] + 24))


@pytest.mark.slow
def test_a_file_in_dev_shm_is_the_tasks_until_that_ends(node_of, cluster, local):
    node = node_of("setuid = yes  user = nobody", memory=2048 * MB)
    cluster.start_worker("n", cgroup=node.limits)
    before = node.sample()["foreign"]
    job = cluster.vagus("submit", "--mem", "1G",
                        "head -c 128M /dev/zero >/dev/shm/left; sleep 120").stdout.strip()
    try:
        node.settles(used=(before + 120, 2048), foreign=(0, before + 24))
        cluster.vagus("cancel", job)
        node.settles(foreign=(before + 112, 2048))
    finally:
        Path("/dev/shm/left").unlink(missing_ok=True)


def test_cached_names_keep_no_job_waiting(cgroup, node_of, local):
    node = node_of(memory=400 * MB)
    cluster = Cluster(local).up("--nodes", 0)
    cluster.join("n", None, "--slots", 1, cgroup=node.limits)
    cluster.wait_for_metrics()
    before = node.sample()["used"]
    charged = next(path for folder in node.limits.folders
                   for path in (folder / "memory.current", folder / "memory.usage_in_bytes")
                   if path.exists())
    charged_before = int(charged.read_text())
    (local.folder / "look.pl").write_text("-e $_ for 1 .. 400_000")
    with TemporaryDirectory(dir=BUILD) as on_disk:  # tmpfs forgets names that it lacks
        cluster.vagus("run", "perl", ":::", local.folder / "look.pl", cwd=on_disk)
        assert int(charged.read_text()) - charged_before > 48 * MB
        node.settles(used=(0, before + 16))
        cluster.vagus("run", "--mem", f"{int(400 - before - 32)}M", "true", ":::", 1, timeout=30)


@pytest.mark.parametrize("setting", ["its folder", slow("a link to it"), slow("none")])
def test_a_local_run_is_foreign_load(node_of, cluster, local, setting):
    (local.folder / "link").symlink_to(cluster.node_folder("n"))
    folder = {"its folder": cluster.node_folder("n"), "a link to it": local.folder / "link"}
    node = node_of(f'worker_dir = "{folder.get(setting, "")}"', cores=0.3)
    cluster.start_worker("n", slots=2, cgroup=node.limits)
    for _ in range(2):
        cluster.vagus("submit", SPIN)
    cluster.start_vagus("run", "--local", SPIN + " # {}", ":::", 1, cgroup=node.limits)
    wait_for(lambda: spinners(local) == 3, "the tasks to start")
    node.settles(load=(1, 1))


@pytest.mark.slow
def test_a_local_run_within_our_task_is_ours(node_of, cluster, local):
    node = node_of(f'worker_dir = "{cluster.node_folder("n")}"', cores=0.3)
    cluster.start_worker("n", cgroup=node.limits)
    (local.folder / "inner").write_text(f"vagus run --local '{SPIN} # {{}}' ::: 1")
    cluster.vagus("submit", "sh inner")
    wait_for(lambda: spinners(local) == 1, "the task to start")
    node.settles(load=(0, 0))


@pytest.mark.slow
def test_without_a_setting_the_packaged_worker_is_ours(node_of, cluster, network):
    machine = network.add("n")
    machine.run("mount", "-t", "tmpfs", "none", "/var/lib")
    node = node_of(cores=0.3)
    head = Cluster(network.add("head"))
    head.start_dispatcher(metrics=False)
    head.start_worker("n", machine, "--dir=/var/lib/vagus/node", slots=2, cgroup=node.limits)
    cluster.start_worker("n", cgroup=node.limits)
    for whose in head, head, cluster:
        whose.vagus("submit", SPIN, cwd=node.host.folder)
    wait_for(lambda: spinners(node.host) == 3, "the tasks to start")
    node.settles(load=(1, 1))


@pytest.mark.slow
def test_two_clusters_on_a_node_are_load_to_each_other(cgroup, network):
    limits, machine = cgroup(cores=0.5), network.add("n")
    first = Cluster(machine, machine.folder / "it's [a] ${name}*")
    first.up("--nodes", 2, "--slots", 1, cgroup=limits)
    second = Cluster(network.add("head")).up("--nodes", 0)
    second.join("n", machine, "--slots", 1, cgroup=limits)
    for whose in first, first, second:
        whose.vagus("submit", SPIN, cwd=machine.folder)
    wait_for(lambda: spinners(machine) == 3, "the tasks to start", 60)
    for whose, name, load in (first, "n-1", 1), (first, "n-2", 1), (second, "n", 2):
        whose.wait_for_node(name, lambda node: node["foreign"] == load, f"to have a load of {load}")


@pytest.mark.slow
def test_busy_threads_are_counted_without_reading_those_that_sleep(node_of, local):
    node = node_of(cores=0.5)
    server = ManyThreads(local, 1, 2000, cgroup=node.limits)

    def reads():
        counts = Path(f"/proc/{node.gmond.daemon.pid}/io").read_text()
        return int(re.search(r"syscr: (\d+)", counts)[1])

    for busy, least, most in (0, 0, 0), (1, 1, 1), (3, 3, 3), (12, 7, 20), (0, 0, 0):
        server.set_busy(busy)
        node.settles(load=(least, most))
        before = reads()
        node.ear.until(METRICS[0], 5)
        assert reads() - before < 2 * 2000
