"""A real cluster, on loopback or on the bridge. Its daemons end with their hosts.

As users start it:

    cluster = Cluster(local).up("--nodes", 2, "--slots", 2)       # nodes n-1 and n-2
    cluster.join("far", network.add("far"), "--slots", 1)

Or daemon by daemon, so that a test can kill one and call the same method again:

    cluster = Cluster(local)
    dispatcher = cluster.start_dispatcher()
    worker = cluster.start_worker("n1", slots=2)
"""
import copy
import itertools
import json
import os
import select
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Callable, Optional

from harness.cgroups import Cgroup
from harness.hosts import Host
from harness.paths import BIN
from harness.processes import Daemon, Word
from harness.waiting import wait_for

PORT = 8655
METRICS_PORT = 8656
HTTP_PORT = 8650
SERIALS = itertools.count(1)

Node = dict[str, Any]


def has_notice(notices: socket.socket) -> bool:
    return bool(select.select([notices], [], [], 0)[0])


def start_ready(host: Host, *command: Word, **options: Any) -> Daemon:
    """Starts a daemon, and returns once it has said that it is ready."""
    with tempfile.TemporaryDirectory() as folder, \
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        path = f"{folder}/ready"
        notices.bind(path)
        os.chmod(folder, 0o755)
        os.chmod(path, 0o777)
        options["env"] = {**options.get("env", os.environ), "NOTIFY_SOCKET": path}
        daemon = host.start(*command, **options)
        wait_for(lambda: not daemon.running or has_notice(notices), f"{command[0]!r} to be ready",
                 60)
        assert has_notice(notices), f"{command[0]!r} ended at once:\n{daemon.log}"
    return daemon


class Cluster:
    """The head is on `host`, with its state in `folder`."""

    def __init__(self, host: Host, folder: Optional[Path] = None) -> None:
        self.host = host
        self.folder = folder or host.folder / f"head{next(SERIALS)}"
        self.address = f"{host.address}:{PORT}"
        self.key = self.folder / "cluster.key"
        self.dashboard = f"http://127.0.0.1:{HTTP_PORT}"
        self.supervisor: Optional[Daemon] = None
        self.programs = BIN

    def using(self, programs: Path) -> "Cluster":
        """The same cluster, for starting the programs in another folder, such as a release's."""
        other = copy.copy(self)
        other.programs = programs
        return other

    @property
    def environment(self) -> dict[str, str]:
        """For programs that are to find this cluster."""
        return {**os.environ, "VAGUS_DIR": str(self.folder)}

    def vagus(self, *arguments: Word, **options: Any) -> "subprocess.CompletedProcess[Any]":
        """Runs a command on the head. `options` are those of Host.run."""
        options["env"] = {**self.environment, **options.get("env", {}),
                          "VAGUS_DIR": str(self.folder)}
        return self.host.run(self.programs / "vagus", *arguments, **options)

    def start_vagus(self, *arguments: Word, **options: Any) -> Daemon:
        """The same in the background."""
        return self.host.start(self.programs / "vagus", *arguments, env=self.environment,
                               **options)

    def nodes(self) -> dict[str, Node]:
        return {node["name"]: node for node in json.loads(self.vagus("nodes", "--json").stdout)}

    def wait_for_node(self, name: str, condition: Callable[[Node], Any], what: str,
                      seconds: float = 30) -> Node:
        def check() -> Optional[Node]:
            seen[:] = [self.nodes().get(name)]
            return seen[0] if seen[0] and condition(seen[0]) else None

        seen: list[Optional[Node]] = []
        try:
            return wait_for(check, f"{name} {what}", seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}; the node was {seen}") from None

    def wait_for_metrics(self) -> None:
        for name in self.nodes():
            self.wait_for_node(name, lambda node: node["metrics"] != "none", "to have metrics")

    def node_folder(self, name: str) -> Path:
        """The state folder of a node from `join` or `start_worker`."""
        return self.folder.with_name(f"{self.folder.name}-{name}")

    def node_key(self, name: str) -> Path:
        path = self.folder.with_name(f"{self.folder.name}-{name}.key")
        if not path.exists():
            path.touch(0o600)
            path.write_text(self.vagus("key", name).stdout)
        return path

    def up(self, *arguments: Word, **options: Any) -> "Cluster":
        """`vagus up`, which listens on the host's address. One local node is called n."""
        listen = [] if self.host.address == "127.0.0.1" else ["--listen", self.host.address]
        self.supervisor = start_ready(self.host, self.programs / "vagus", "up",
                                      "--dir", self.folder, "--name", "n", *listen, *arguments,
                                      **options)
        return self

    def join(self, name: str, host: Optional[Host] = None, *arguments: Word,
             cgroup: Optional[Cgroup] = None) -> Daemon:
        """`vagus join`, with the node's own key."""
        return start_ready(host or self.host, self.programs / "vagus", "join", self.address,
                           "--key", self.node_key(name), "--dir", self.node_folder(name),
                           *arguments, cgroup=cgroup)

    def start_dispatcher(self, *arguments: Word, entrance: tuple[Word, ...] = (),
                         metrics: bool = True, **options: Any) -> Daemon:
        """`entrance` is put before the command. With `metrics` it follows those of `start_gmetad`,
        and tells clients when it has lacked them for 10 s."""
        stream: list[Word] = ["--stream-socket", self.folder / "gmetad.sock"] if metrics else []
        self.folder.mkdir(parents=True, exist_ok=True)
        return start_ready(self.host, *entrance, self.programs / "vagus-dispatcher",
                           "--dir", self.folder, "--listen", self.address, "--cluster", "vagus",
                           "--metrics-channel", f"{self.host.address}:{METRICS_PORT}",
                           *stream, *arguments, **options)

    def start_worker(self, name: str, host: Optional[Host] = None, *arguments: Word, slots: int = 1,
                     **options: Any) -> Daemon:
        """A node with no gmond, unless `start_gmond` adds one."""
        self.node_folder(name).mkdir(exist_ok=True)
        return start_ready(host or self.host, self.programs / "vagus-worker",
                           "--dir", self.node_folder(name), "--head", self.address,
                           "--key", self.node_key(name), "--name", name, "--slots", slots,
                           "--allow-root", *arguments, **options)

    def start_gmetad(self, *directives: str) -> Daemon:
        """It hears unicast datagrams at METRICS_PORT of the head's address."""
        (self.folder / "rrds").mkdir(parents=True, exist_ok=True)
        config = self.folder / "gmetad.conf"
        config.write_text("\n".join([
            "setuid off", "xml_port 0", "interactive_port 0",
            f'listen "vagus" 5 {self.host.address}:{METRICS_PORT}',
            f'rrd_rootdir "{self.folder}/rrds"',
            f'journal_dir "{self.folder}/samples"',
            f'stream_socket "{self.folder}/gmetad.sock"',
            *directives, ""]))
        return start_ready(self.host, self.programs / "gmetad", "--foreground", "-c", config)

    def start_gmond(self, name: str, host: Optional[Host] = None, **options: Any) -> Daemon:
        self.node_folder(name).mkdir(exist_ok=True)
        config = self.node_folder(name) / "gmond.conf"
        config.write_text(f"""
            globals {{ daemonize = no  setuid = no  deaf = yes  override_hostname = "{name}"
                       send_metadata_interval = 5  default_metrics = yes  node_scope = "cgroup" }}
            cluster {{ name = "vagus" }}
            udp_send_channel {{ host = {self.host.address}  port = {METRICS_PORT} }}
        """)
        return start_ready(host or self.host, self.programs / "gmond", "-f", "-c", config,
                           **options)
