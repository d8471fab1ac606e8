"""One job on machines that are killed, frozen and cut off, whose dispatcher is killed too."""
import random
import signal

import pytest

from harness.cluster import Cluster
from harness.user import User, held
from harness.waiting import wait_for
from jobs import lines_of

TASKS = 2000
HELD_FROM = 1700  # these wait for the last faults
NAMES = ["a", "b", "c", "d"]


class Site:
    """Each fault returns what mends it."""

    def __init__(self, network):
        self.cluster = Cluster(network.add("head"))
        self.machines = {name: network.add(name) for name in NAMES}
        self.dispatcher = self.cluster.start_dispatcher()
        self.workers = {}
        for name in NAMES:
            self.start_worker(name)

    def start_worker(self, name):
        self.workers[name] = self.cluster.start_worker(name, self.machines[name], slots=2)

    def kill(self, name):
        self.workers[name].stop(signal.SIGKILL)
        return lambda: self.start_worker(name)

    def freeze(self, name):
        self.workers[name].send(signal.SIGSTOP)
        return lambda: self.workers[name].send(signal.SIGCONT)

    def cut_off(self, name):
        self.machines[name].set_plugged(False)
        return lambda: self.machines[name].set_plugged(True)

    def restart_dispatcher(self):
        self.dispatcher.stop(signal.SIGKILL)
        self.dispatcher = self.cluster.start_dispatcher()


def run_under_faults(network, folder, seed):
    chance = random.Random(seed)
    site = Site(network)
    user = User(site.cluster, folder)
    output, log = folder / "output", folder / "joblog"
    with open(output, "wb") as file:
        code = f"[ {{}} -lt {HELD_FROM} ] || {held()}; sleep 0.02; echo result {{}}"
        client = user.start("run", "--joblog", log, code, ":::", *range(TASKS), stdout=file)

    # Brief faults first; then one of each kind that lasts until the head has given up on it.
    faults = [site.kill, site.freeze, site.cut_off]
    plan = chance.sample(faults * 2 + [None] * 3, 9)
    marks = sorted(chance.sample(range(50, TASKS * 3 // 4), len(plan)))
    mends = {}
    for fault, mark in zip(plan, marks):
        wait_for(lambda: len(lines_of(output)) >= mark, f"{mark} results", 60)
        if not fault:
            site.restart_dispatcher()
            continue
        name = chance.choice([name for name in NAMES if name not in mends])
        mends[name] = fault(name)
        if len(mends) > 2:
            mends.pop(chance.choice(sorted(mends)))()
    for mend in mends.values():
        mend()

    wait_for(lambda: {task["node"] for task in user.json("ps") if task["task"] > HELD_FROM}
             == set(NAMES) == {name for name, node in site.cluster.nodes().items()
                               if node["state"] == "up"}, "every node to hold a last task", 90)
    victims = chance.sample(NAMES, len(faults))
    mends = [fault(name) for fault, name in zip(faults, victims)]
    user.open()
    for name in victims:
        site.cluster.wait_for_node(name, lambda node: node["state"] != "up" and not node["used"],
                                   "to be given up")
    for mend in mends:
        mend()

    assert client.wait(120) == 0, client.log
    expected = [f"result {number}" for number in range(TASKS)]
    assert sorted(lines_of(output)) == sorted(user.lines("attach", 1)) == sorted(expected)
    assert sorted(int(line.split()[0]) for line in lines_of(log)[1:]) == list(range(1, TASKS + 1))
    job = user.json("jobs", 1)
    assert job["succeeded"] == TASKS and job["retried"] >= len(faults)


def test_each_result_comes_exactly_once(network, tmp_path):
    run_under_faults(network, tmp_path, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 11))
def test_so_it_does_with_more_seeds(network, tmp_path, seed):
    run_under_faults(network, tmp_path, seed)
