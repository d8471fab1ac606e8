"""Nodes in namespaces of their own, each held to one core, and medians from rounds."""
import os
import statistics
from contextlib import ExitStack, closing, contextmanager
from typing import Callable, Iterator, NamedTuple, Optional

from benchlib.scratch import scratch
from harness.cgroups import Cgroup
from harness.cluster import Cluster
from harness.hosts import Machine, Network
from harness.mpi import mpi_environment
from harness.paths import BUILD
from harness.processes import Word

PROGRAMS = BUILD / "bench/bin"
MPI_NAMES = {"openmpi": "Open MPI", "mpich": "MPICH"}
ROUNDS = 9


class Node(NamedTuple):
    host: Machine
    cgroup: Optional[Cgroup]


class Rig:
    def __init__(self, stack: ExitStack, network: Network) -> None:
        self.stack = stack
        self.network = network
        self.cluster = Cluster(network.add("head"))
        self.nodes: dict[str, Node] = {}

    def add(self, name: str, core: int, quota: Optional[float] = None) -> Node:
        host = self.network.add(name)
        host.entrance += ["taskset", "-c", sorted(os.sched_getaffinity(0))[core]]
        cgroup = self.stack.enter_context(closing(Cgroup(cores=quota))) if quota else None
        self.nodes[name] = Node(host, cgroup)
        return self.nodes[name]

    def vagus(self, *arguments: Word) -> str:
        return str(self.cluster.vagus(*arguments, env=mpi_environment()).stdout)

    def await_foreign(self, **runnable: int) -> None:
        for name in self.nodes:
            self.cluster.wait_for_node(name, lambda node: node["foreign"] == runnable.get(name, 0),
                                       "to settle")


@contextmanager
def fresh_rig() -> Iterator[Rig]:
    with ExitStack() as stack, scratch(Network) as network:
        yield Rig(stack, network)


@contextmanager
def two_nodes() -> Iterator[Rig]:
    """A core each, and no monitoring. Rank 0 goes to a."""
    with fresh_rig() as rig:
        rig.cluster.start_dispatcher()
        for core, name in enumerate("ab"):
            rig.cluster.start_worker(name, rig.add(name, core).host)
        yield rig


def medians(trials: dict[str, Callable[[], float]]) -> dict[str, float]:
    """Each round takes every trial in turn, so that all meet the same noise."""
    rounds = [[trial() for trial in trials.values()] for _ in range(ROUNDS)]
    return dict(zip(trials, map(statistics.median, zip(*rounds))))
