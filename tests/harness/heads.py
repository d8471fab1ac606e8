"""Two heads that take turns, and two nodes, each on a machine of its own.

Each head sees the state folder through a FUSE mount of its own. As on NFS, they share files but no
sockets, locks or cached pages, and a mount can hang.
"""
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Optional

from harness.cluster import PORT, Cluster, start_ready
from harness.hosts import Machine, Network
from harness.paths import BIN
from harness.processes import Daemon, live_processes
from harness.user import User
from harness.waiting import wait_for

FAULTS = ["kill", "freeze", "cut", "cut_with_storage"]


class Head:
    def __init__(self, machine: Machine, storage: Path, folder: Path) -> None:
        self.machine = machine
        self.cluster = Cluster(machine, folder)
        self.mount = machine.start("bindfs", "-f", storage, folder)
        wait_for(lambda: machine.run("mountpoint", folder, check=False).returncode == 0, "a mount")
        self.supervisor: Optional[Daemon] = None

    def start(self) -> None:
        self.cluster.up("--standby", "--nodes", 0, "--unicast", "--step", 1, "--submit-host", "n1")
        self.supervisor = self.cluster.supervisor

    def signal_all(self, number: int) -> None:
        own = os.readlink(f"/proc/{self.machine.holder.pid}/ns/net")
        for pid in live_processes().keys() - {self.machine.holder.pid, self.mount.pid}:
            with suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") == own:
                    os.kill(pid, number)

    def suffer(self, fault: str) -> None:
        if fault.startswith("cut"):
            self.machine.set_plugged(False)
        else:
            self.signal_all(signal.SIGSTOP)
        if fault == "kill":
            self.signal_all(signal.SIGKILL)
        if fault == "cut_with_storage":
            self.mount.send(signal.SIGSTOP)

    def recover(self) -> None:
        """Returns once it stands by."""
        assert self.supervisor
        said = len(self.supervisor.log)
        self.mount.send(signal.SIGCONT)
        self.machine.set_plugged(True)
        self.signal_all(signal.SIGCONT)
        if not self.supervisor.running:
            self.start()
            said = 0
        supervisor = self.supervisor
        wait_for(lambda: "standing by" in supervisor.log[max(said - 2000, 0):].rpartition(
            "serving, with term")[2], "the old head to stand by", 60)


class Heads:
    """`user` types commands on the node n1."""

    def __init__(self, network: Network, slots: int = 2) -> None:
        self.storage, self.folder = network.folder / "storage", network.folder / "state"
        self.storage.mkdir()
        self.folder.mkdir()
        self.serving, self.standby = (Head(network.add(name), self.storage, self.folder)
                                      for name in ("head-a", "head-b"))
        self.serving.start()
        self.standby.start()
        self.nodes = {name: network.add(name) for name in ("n1", "n2")}
        addresses = f"{self.serving.machine.address}:{PORT},{self.standby.machine.address}"
        for name, machine in self.nodes.items():
            start_ready(machine, BIN / "vagus", "join", addresses, "--slots", slots,
                        "--key", self.serving.cluster.node_key(name), "--dir", machine.folder)
        self.user = User(Cluster(self.nodes["n1"], self.nodes["n1"].folder), network.folder)

    def fail(self, fault: str) -> None:
        """The head that suffers becomes `standby`, though it stands by only after `recover`."""
        self.serving.suffer(fault)
        self.serving, self.standby = self.standby, self.serving

    def await_work(self) -> None:
        """Returns once a new job has run."""
        def echo() -> str:
            return str(self.user.cluster.vagus("do", "echo", "on", check=False).stdout)

        wait_for(lambda: echo() == "on\n", "work to go on", 90)

    def close(self) -> None:
        for head in self.serving, self.standby:
            head.mount.send(signal.SIGCONT)
            head.signal_all(signal.SIGCONT)
