"""A cluster for one measurement."""
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from benchlib.scratch import scratch
from harness.cluster import Cluster
from harness.hosts import Host
from harness.paths import BUILD
from harness.processes import Word
from harness.waiting import wait_for

SPAWN = BUILD / "bench/bin/bench_spawn"


@contextmanager
def fresh_cluster(*arguments: Word) -> Iterator[Cluster]:
    """`vagus up`, with its journals on the build's disk, since /tmp may be in memory."""
    with scratch(Host, BUILD) as host:
        yield Cluster(host).up(*arguments)


def settle(cluster: Cluster) -> None:
    """Waits until gmetad has made its RRDs, which it does once in a cluster's life."""
    cluster.wait_for_metrics()
    for name in cluster.nodes():
        wait_for((cluster.folder / f"rrds/vagus/{name}/cpu_user.rrd").exists, "the RRDs", 60)
    cluster.vagus("flush")


def write_numbers(cluster: Cluster, count: int) -> Path:
    path = cluster.host.folder / f"numbers{count}"
    path.write_text("".join(f"{number}\n" for number in range(1, count + 1)))
    return path


def children_of(pid: int) -> dict[str, int]:
    """Process ids by program name."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in children}
