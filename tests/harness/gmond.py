"""A gmond, ours or stock, and what it serves and sends."""
import gzip
import itertools
import select
import socket
import struct
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Optional, Union
from xml.etree import ElementTree

from harness.hosts import Host, Machine
from harness.peers import PEERS, peer
from harness.waiting import wait_for

PORT = 8649
SERIALS = itertools.count(1)
LOOPBACK = f"""
udp_send_channel {{ host = 127.0.0.1 port = {PORT} }}
udp_recv_channel {{ port = {PORT} }}
tcp_accept_channel {{ port = {PORT} }}
"""

# A metric's attributes, and under each extra's name the list of its values.
Attributes = dict[str, Any]


def stock_modules() -> Path:
    return next(PEERS.glob("usr/lib/*/ganglia"))


def debian_configuration() -> str:
    """Debian's own file, but for where its modules and its user are."""
    return (PEERS / "etc/ganglia/gmond.conf").read_text() \
        .replace('"/usr/lib/', f'"{PEERS}/usr/lib/').replace("user = ganglia", "user = nobody") \
        .replace("/etc/ganglia/conf.d", "/nonexistent")


def group(*names: str, every: float = 0.1, threshold: float = 0.1) -> str:
    metrics = "".join(f'metric {{ name = "{name}" }}\n' for name in names)
    return f"collection_group {{ collect_every = {every} time_threshold = {threshold}\n" \
        f"{metrics}}}\n"


def read_all(connection: socket.socket) -> bytes:
    with connection, connection.makefile("rb") as stream:
        return stream.read()


def parse_hosts(document: bytes) -> dict[str, dict[str, Attributes]]:
    """The metrics of each host. Its own attributes stand under the name ""."""
    hosts = {}
    for host in ElementTree.fromstring(document).iter("HOST"):
        metrics: dict[str, Attributes] = {"": dict(host.attrib)}
        for metric in host:
            attributes: Attributes = dict(metric.attrib)
            for extra in metric.iter("EXTRA_ELEMENT"):
                attributes.setdefault(extra.attrib["NAME"], []).append(extra.attrib["VAL"])
            metrics[metric.attrib["NAME"]] = attributes
        hosts[host.attrib["NAME"]] = metrics
    return hosts


class Gmond:
    """Unless it is `bare`, `text` follows settings that keep it in its own folder."""

    def __init__(self, host: Host, text: str, stock: bool = False, bare: bool = False,
                 port: Optional[int] = PORT, **options: Any) -> None:
        self.host = host
        self.port = port
        self.path = host.folder / f"gmond{next(SERIALS)}.conf"
        self.plugins = self.path.with_suffix(".plugins")
        own = f'plugin_dir = "{self.plugins}" plugin_scan_every = 0.1 sys_root = "/nonexistent"'
        self.preamble = "" if bare else f"globals {{ setuid = no {'' if stock else own} }}\n"
        self.write(text)
        self.daemon = host.start(*(peer("gmond") if stock else ["gmond"]), "-f", "-c", self.path,
                                 **options)
        if port:
            wait_for(lambda: not self.daemon.running or self.xml(), "its port")
            assert self.daemon.running, self.daemon.log

    def write(self, text: str) -> None:
        self.path.write_text(self.preamble + text)

    def connect(self) -> socket.socket:
        with self.host.inside() if isinstance(self.host, Machine) else nullcontext():
            return socket.create_connection(("127.0.0.1", self.port or PORT), timeout=60)

    def xml(self) -> bytes:
        document = read_all(self.connect())
        return gzip.decompress(document) if document.startswith(b"\x1f\x8b") else document

    def hosts(self) -> dict[str, dict[str, Attributes]]:
        return parse_hosts(self.xml())

    def metrics(self, host: str = "localhost") -> dict[str, Attributes]:
        return self.hosts().get(host, {})

    def wait_for(self, name: str, value: Optional[str] = None, host: str = "localhost",
                 seconds: float = 30) -> Attributes:
        def find() -> Optional[Attributes]:
            metric = self.metrics(host).get(name)
            return metric if metric and value in (None, metric.get("VAL")) else None
        return wait_for(find, f"{name} of {host} to be {value or 'there'}", seconds)


class SocketState(NamedTuple):
    queued: int  # bytes
    dropped: int  # datagrams


def udp_socket_state(port: int) -> SocketState:
    """By the kernel's account, of the IPv4 socket on that port."""
    (fields,) = [fields for line in Path("/proc/net/udp").read_text().splitlines()
                 if (fields := line.split())[1].endswith(f":{port:04X}")]
    return SocketState(int(fields[4].split(":")[1], 16), int(fields[-1]))


class Datagram(NamedTuple):
    kind: int
    host: str
    name: str
    format: Optional[str] = None
    value: Union[str, float, None] = None


def decode(packet: bytes) -> Datagram:
    def take(layout: str) -> Any:
        nonlocal packet
        value, packet = struct.unpack_from(layout, packet)[0], packet[struct.calcsize(layout):]
        return value

    def text() -> str:
        length = take(">I")
        return str(take(f"{length}s{-length % 4}x").decode(errors="replace"))

    kind, host, name, _ = take(">I"), text(), text(), take(">I")
    if kind in (128, 136):
        return Datagram(kind, host, name)
    layouts = {129: ">I", 130: ">i", 131: ">i", 132: ">I", 134: ">f", 135: ">d"}
    return Datagram(kind, host, name, text(), text() if kind == 133 else take(layouts[kind]))


class Ear:
    """A plain UDP receiver on loopback, to see each datagram."""

    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(60)
        self.channel = \
            f"udp_send_channel {{ host = 127.0.0.1 port = {self.socket.getsockname()[1]} }}\n"

    def until(self, name: str, count: int = 1) -> list[Datagram]:
        """All that comes up to the `count`th value of `name`."""
        heard = []
        while count > 0:
            heard.append(decode(self.socket.recv(65536)))
            count -= heard[-1].name == name and heard[-1].value is not None
        return heard

    def skip_backlog(self) -> None:
        while select.select([self.socket], [], [], 0)[0]:
            self.socket.recv(65536)

    def close(self) -> None:
        self.socket.close()
