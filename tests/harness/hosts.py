"""Test hosts: this namespace itself, and further machines on a bridge."""
import ctypes
import itertools
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

from harness.cgroups import Cgroup
from harness.processes import Daemon, Word, words

CLONE_NEWNET = 0x40000000
SERIALS = itertools.count(1)


def require_isolation() -> None:
    if not os.environ.get("VAGUS_ISOLATED"):
        raise RuntimeError("run this under tests/isolate, which keeps its traffic to itself")


class Host:
    """Runs programs on loopback. Their logs go to `folder`."""

    def __init__(self, folder: Path, name: str = "localhost", address: str = "127.0.0.1") -> None:
        require_isolation()
        self.name = name
        self.address = address
        self.folder = folder
        self.daemons: list[Daemon] = []
        self.entrance: list[Word] = []
        folder.mkdir(parents=True, exist_ok=True)

    def command(self, *command: Word, cgroup: Optional[Cgroup] = None,
                cwd: Optional[Path] = None) -> list[Word]:
        """The words that run `command` on this host. It keeps the process id that they get."""
        return [*(cgroup.entrance if cgroup else []), *self.entrance,
                "env", f"--chdir={cwd or self.folder}", *command]

    def run(self, *command: Word, cgroup: Optional[Cgroup] = None, cwd: Optional[Path] = None,
            check: bool = True, **options: Any) -> "subprocess.CompletedProcess[Any]":
        defaults: dict[str, Any] = {"capture_output": True, "text": True, "timeout": 120}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        result = subprocess.run(words(self.command(*command, cgroup=cgroup, cwd=cwd)),
                                **{**defaults, **options})
        assert not check or result.returncode == 0, \
            f"{words(command)[:12]} gave {result.returncode}:\n" \
            f"{str(result.stdout or '')[-2000:]}{result.stderr}"
        return result

    def start(self, *command: Word, cgroup: Optional[Cgroup] = None, cwd: Optional[Path] = None,
              **options: Any) -> Daemon:
        log_path = self.folder / f"{len(self.daemons)}-{Path(str(command[0])).name}.log"
        daemon = Daemon(self.command(*command, cgroup=cgroup, cwd=cwd), log_path, **options)
        self.daemons.append(daemon)
        return daemon

    def close(self) -> None:
        """Stops the daemons, and prints their logs for pytest to show after a failure."""
        for daemon in reversed(self.daemons):
            daemon.stop()
            print(f"--- {self.name}: {daemon.log_path.name}\n{daemon.log[-4000:]}")


class Machine(Host):
    """A host with its own network, host name, IPC and mounts, and `eth0` on the bridge."""

    def __init__(self, folder: Path, name: str, number: int, bridge: str) -> None:
        super().__init__(folder, name, f"10.77.0.{number}")
        self.address6 = f"fd77::{number}"
        self.port = f"port{next(SERIALS)}"
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--ipc", "--mount", "sh", "-ec",
             '"$0"; hostname "$1"; echo ready; read -r _',
             Path(__file__).with_name("furnish-host"), name],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout and self.holder.stdout.readline() == b"ready\n"
        self.entrance = ["nsenter", "--target", self.holder.pid, "--net", "--uts", "--ipc",
                         "--mount"]
        ip(f"link add {self.port} type veth peer name eth0 netns {self.holder.pid}",
           f"link set {self.port} master {bridge} up")
        self.run("ip", "-batch", "-", input="\n".join([
            f"address add {self.address}/24 dev eth0",
            f"address add {self.address6}/64 dev eth0 nodad",
            "link set eth0 up",
            "route add 224.0.0.0/4 dev eth0"]))

    def set_plugged(self, plugged: bool) -> None:
        """Cuts the host off silently: its own link stays up, and its packets go nowhere."""
        subprocess.run(["bridge", "link", "set", "dev", self.port, "state",
                        "3" if plugged else "0"], check=True)

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Sockets that this thread opens in the block belong to this host's network."""
        libc = ctypes.CDLL(None, use_errno=True)
        with open("/proc/thread-self/ns/net") as ours, \
                open(f"/proc/{self.holder.pid}/ns/net") as theirs:
            assert libc.setns(theirs.fileno(), CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert libc.setns(ours.fileno(), CLONE_NEWNET) == 0

    def close(self) -> None:
        super().close()
        ip(f"link delete {self.port}")
        self.holder.communicate()


def ip(*commands: str) -> None:
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Network:
    """A bridge with machines at 10.77.0.1 upwards, whose names resolve through /etc/hosts.
    The test is on it too, at 10.77.0.254."""

    address = "10.77.0.254"

    def __init__(self, folder: Path) -> None:
        require_isolation()
        self.folder = folder
        self.machines: list[Machine] = []
        self.bridge = f"bridge{next(SERIALS)}"
        folder.mkdir(parents=True, exist_ok=True)
        self.hosts_file = folder / "hosts"
        self.hosts_file.write_text(f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost\n")
        subprocess.run(["mount", "--bind", self.hosts_file, "/etc/hosts"], check=True)
        ip(f"link add {self.bridge} type bridge mcast_snooping 0",
           f"address add {self.address}/24 dev {self.bridge}",
           f"address add fd77::254/64 dev {self.bridge} nodad",
           f"link set {self.bridge} up",
           f"route add 224.0.0.0/4 dev {self.bridge}")

    def add(self, name: str) -> Machine:
        machine = Machine(self.folder / name, name, len(self.machines) + 1, self.bridge)
        self.machines.append(machine)
        with self.hosts_file.open("a") as hosts:
            hosts.write(f"{machine.address} {name}\n")
        return machine

    def close(self) -> None:
        for machine in reversed(self.machines):
            machine.close()
        ip(f"link delete {self.bridge}")
        subprocess.run(["umount", "/etc/hosts"], check=True)
