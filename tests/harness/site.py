"""A head that runs nothing, and nodes on machines of their own: Site(network, a=2, b=1)."""
import json
import subprocess
from typing import Any

from harness.cluster import Cluster
from harness.hosts import Machine, Network
from harness.processes import Daemon, Word


class Site:
    def __init__(self, network: Network, **slots: int) -> None:
        self.network = network
        self.head = network.add("head")
        self.folder = self.head.folder
        self.cluster = Cluster(self.head)
        self.dispatcher = self.cluster.start_dispatcher(metrics=False)
        self.hosts: dict[str, Machine] = {}
        self.workers: dict[str, Daemon] = {}
        for name, count in slots.items():
            self.add(name, slots=count)

    def add(self, name: str, **options: Any) -> None:
        """`options` are those of Cluster.start_worker."""
        self.hosts[name] = self.network.add(name)
        self.workers[name] = self.cluster.start_worker(name, self.hosts[name], "--resource",
                                                       "gpu=2", **options)

    def launch(self, *arguments: Word, **options: Any) -> "subprocess.CompletedProcess[str]":
        result = self.cluster.vagus("launch", *arguments, **options)
        assert "check failed" not in result.stderr, result.stderr
        return result

    def jobs(self) -> Any:
        return json.loads(self.cluster.vagus("jobs", "--all", "--json").stdout)
