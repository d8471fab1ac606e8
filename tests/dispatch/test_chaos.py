"""Two users' jobs on machines that are killed, frozen and cut off, whose dispatcher is killed too.
Half of the workers are the last release's."""
import os
import random
import signal
import warnings

import pytest

from harness.cluster import Cluster
from harness.release import NOT_BUILT, RELEASE, is_built
from harness.user import User, held
from harness.waiting import wait_for
from jobs import lines_of
from people import accounts

TASKS = 1000  # in each job
HELD_FROM = 850  # these wait for the last faults
BRIEF_FAULTS_UNTIL = 650
RELEASED, PRESENT = ["a", "b"], ["c", "d"]
NAMES = RELEASED + PRESENT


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
        released = name in RELEASED and is_built()
        cluster = self.cluster.using(RELEASE / "bin") if released else self.cluster
        self.workers[name] = cluster.start_worker(name, self.machines[name], slots=2)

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


class Run:
    """A user's `vagus run`, in the background."""

    def __init__(self, user, name):
        self.user, self.name = user, name
        self.output, self.joblog = user.folder / f"{name}.output", user.folder / f"{name}.joblog"
        code = f"[ {{}} -lt {HELD_FROM} ] || {held()}; sleep 0.02; echo {name} $(id -un) {{}}"
        with open(self.output, "wb") as file:
            self.client = user.start("run", "--name", name, "--joblog", self.joblog, code,
                                     ":::", *range(TASKS), stdout=file)

    def check(self):
        """Returns the job, once it has ended with each result exactly once."""
        assert self.client.wait(120) == 0, self.client.log
        [job] = [self.user.json("jobs", job["id"])
                 for job in self.user.json("jobs", "--all", "--mine") if job["name"] == self.name]
        expected = sorted(f"{self.name} {job['user']} {number}" for number in range(TASKS))
        assert sorted(lines_of(self.output)) == expected
        assert sorted(self.user.lines("attach", job["id"])) == expected
        assert sorted(int(line.split()[0]) for line in lines_of(self.joblog)[1:]) == \
            list(range(1, TASKS + 1))
        assert job["succeeded"] == TASKS
        nodes = {node["name"] for node in job["nodes"] if node["tasks"]}
        assert nodes & set(RELEASED) and nodes & set(PRESENT)
        return job


@pytest.fixture
def people_of(tmp_path):
    """It comes before the machines, which copy the list of users as they are made."""
    if os.environ.get("VAGUS_REAL_ROOT"):
        with accounts(tmp_path) as people_of:
            yield people_of
    else:
        warnings.warn("one user has both jobs, since a second one needs real root")
        yield lambda cluster: [cluster, cluster]


def run_under_faults(people_of, network, folder, seed):
    if not is_built():
        warnings.warn(f"all the workers are of the present build: {NOT_BUILT}")
    chance = random.Random(seed)
    site = Site(network)
    admin = User(site.cluster, folder)
    runs = [Run(User(person, folder), name)
            for person, name in zip(people_of(site.cluster), ["one", "other"])]

    # Brief faults first; then one of each kind that lasts until the head has given up on it.
    faults = [site.kill, site.freeze, site.cut_off]
    plan = chance.sample(faults * 2 + [None] * 3, 9)
    marks = sorted(chance.sample(range(25, BRIEF_FAULTS_UNTIL), len(plan)))
    mends = {}
    for fault, mark in zip(plan, marks):
        wait_for(lambda: any(len(lines_of(run.output)) >= mark for run in runs),
                 f"{mark} results", 60)
        if not fault:
            site.restart_dispatcher()
            continue
        name = chance.choice([name for name in NAMES if name not in mends])
        mends[name] = fault(name)
        if len(mends) > 2:
            mends.pop(chance.choice(sorted(mends)))()
    for mend in mends.values():
        mend()

    wait_for(lambda: {task["node"] for task in admin.json("ps") if task["task"] > HELD_FROM}
             == set(NAMES) == {name for name, node in site.cluster.nodes().items()
                               if node["state"] == "up"}, "every node to hold a last task", 90)
    victims = chance.sample(NAMES, len(faults))
    mends = [fault(name) for fault, name in zip(faults, victims)]
    admin.open()
    for name in victims:
        site.cluster.wait_for_node(name, lambda node: node["state"] != "up" and not node["used"],
                                   "to be given up")
    for mend in mends:
        mend()

    assert sum(run.check()["retried"] for run in runs) >= len(faults)


def test_each_result_comes_exactly_once(people_of, network, tmp_path):
    run_under_faults(people_of, network, tmp_path, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 11))
def test_so_it_does_with_more_seeds(people_of, network, tmp_path, seed):
    run_under_faults(people_of, network, tmp_path, seed)
