"""Nodes in namespaces of their own, each held to one core, and medians from rounds."""
import os
import statistics
from contextlib import ExitStack, closing, contextmanager
from string import ascii_lowercase
from typing import Callable, Iterator, NamedTuple, Optional

from benchlib.report import Row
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
Trials = dict[str, Callable[[], float]]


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

    def vagus(self, *arguments: Word, **variables: str) -> str:
        return str(self.cluster.vagus(*arguments, env={**mpi_environment(), **variables}).stdout)

    def await_foreign(self, **runnable: int) -> None:
        for name in self.nodes:
            self.cluster.wait_for_node(name, lambda node: node["foreign"] == runnable.get(name, 0),
                                       "to settle")


@contextmanager
def fresh_rig() -> Iterator[Rig]:
    with ExitStack() as stack, scratch(Network) as network:
        yield Rig(stack, network)


@contextmanager
def plain_nodes(count: int) -> Iterator[Rig]:
    """Nodes a, b and so on, on the first two cores in turn, with no monitoring. Rank 0 is on a."""
    with fresh_rig() as rig:
        rig.cluster.start_dispatcher()
        for number, name in enumerate(ascii_lowercase[:count]):
            rig.cluster.start_worker(name, rig.add(name, number % 2).host)
        yield rig


def medians(trials: Trials, rounds: int = ROUNDS) -> dict[str, float]:
    """Each round takes every trial in turn, so that all meet the same noise."""
    figures = [[trial() for trial in trials.values()] for _ in range(rounds)]
    return dict(zip(trials, map(statistics.median, zip(*figures))))


def of_mpis(figures: dict[str, float], show: Callable[[float], str]) -> str:
    return ", ".join(f"{name} {show(figures[name])}" for name in MPI_NAMES.values())


def beside_faster_mpi(measure: str, seconds: dict[str, float], show: Callable[[float], str],
                      target: float) -> Row:
    ratio = seconds["Vagus"] / min(seconds[name] for name in MPI_NAMES.values())
    return Row(measure, f"{show(seconds['Vagus'])}: {ratio:.2f}", of_mpis(seconds, show),
               f"at most {target} of the faster MPI's time", ratio <= target)


def microseconds(seconds: float) -> str:
    return f"{1e6 * seconds:.2f} µs"
