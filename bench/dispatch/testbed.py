"""A cluster for one measurement."""
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Iterator

from harness.cluster import Cluster
from harness.hosts import Host
from harness.paths import BUILD
from harness.processes import Word
from harness.waiting import wait_for


@contextmanager
def fresh_cluster(*arguments: Word) -> Iterator[Cluster]:
    """`vagus up`, with its journals on the build's disk, since /tmp may be in memory."""
    logs = StringIO()
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        host = Host(Path(folder))
        try:
            yield Cluster(host).up(*arguments)
        finally:
            with redirect_stdout(sys.stderr if sys.exc_info()[0] else logs):
                host.close()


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
