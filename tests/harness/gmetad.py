"""A gmetad, ours or the stock one, and sources of XML for it."""
import itertools
import json
import math
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Iterable, Optional, Sequence
from xml.etree import ElementTree

from harness.hosts import Host
from harness.peers import peer
from harness.processes import Word
from harness.waiting import wait_for

PORTS = itertools.count(20000)
SHORT_RRAS = 'RRAs "RRA:AVERAGE:0.5:1:600" "RRA:AVERAGE:0.5:4:600"'


def exchange(port: int, request: bytes = b"", address: str = "127.0.0.1") -> bytes:
    with socket.create_connection((address, port), timeout=30) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


class Gmetad:
    """It runs once this returns. `lines` follow a configuration with free ports and short RRAs."""

    def __init__(self, host: Host, folder: Path, *lines: str, stock: bool = False,
                 entrance: Sequence[Word] = ()) -> None:
        self.host = host
        self.xml_port, self.query_port = next(PORTS), next(PORTS)
        self.rrds = folder / "rrds"
        self.rrds.mkdir(parents=True, exist_ok=True)
        self.config = folder / "gmetad.conf"
        self.config.write_text("\n".join([
            "setuid off", f'rrd_rootdir "{self.rrds}"', f"xml_port {self.xml_port}",
            f"interactive_port {self.query_port}", SHORT_RRAS, *lines, ""]))
        program = [*peer("gmetad"), "-d", "1"] if stock else ["gmetad", "--foreground"]
        self.command = [*entrance, *program, "-c", self.config]
        self.start()

    def start(self) -> None:
        self.daemon = self.host.start(*self.command)
        wait_for(lambda: not self.daemon.running or self.ask("/status"), "gmetad to answer")
        assert self.daemon.running, self.daemon.log

    def ask(self, line: str) -> bytes:
        return exchange(self.query_port, line.encode() + b"\n", self.host.address)

    def grid(self, line: str = "/") -> ElementTree.Element:
        reply = self.ask(line)
        return ElementTree.fromstring(reply[reply.index(b"<?xml"):])[0]

    def value(self, path: str) -> Optional[str]:
        """Of CLUSTER/HOST/METRIC."""
        metric = self.grid(f"GET /{path} HTTP/1.0").find("CLUSTER/HOST/METRIC")
        return None if metric is None else metric.get("VAL")

    def sums(self, member: str = "") -> dict[str, tuple[float, int]]:
        """SUM and NUM by metric, and the hosts that are up and down under the name "hosts"."""
        grid = self.grid(f"/{member}?filter=summary")
        group = grid.find(f"*[@NAME='{member}']") if member else grid
        parts = [] if group is None else list(group)
        return {part.get("NAME", "hosts"): (float(part.get("SUM", part.get("UP", ""))),
                                            int(part.get("NUM", part.get("DOWN", ""))))
                for part in parts if part.tag in ("HOSTS", "METRICS")}

    def status(self) -> Any:
        return json.loads(self.ask("/status").partition(b"\r\n\r\n")[2])

    def figure(self, name: str) -> float:
        return float(self.status()["figures"][name])

    def problem(self, text: str) -> Optional[str]:
        return next((str(found) for found in self.status()["problems"] if text in found), None)

    def flush(self, check: bool = True) -> "subprocess.CompletedProcess[Any]":
        return self.host.run("vagus", "flush", "--rrd-root", self.rrds, check=check)


def rows(path: Path, start: int, end: int, step: int = 1, source: int = 0,
         function: str = "AVERAGE") -> dict[int, float]:
    """What rrdtool reads from an RRD after `start` and up to `end`, unknown rows left out."""
    lines = subprocess.run(["rrdtool", "fetch", path, function, f"--start={start}", f"--end={end}",
                            f"--resolution={step}"], check=True, capture_output=True).stdout
    cells = [line.replace(b":", b"").split() for line in lines.splitlines()[2:]]
    found = {int(row[0]): float(row[1 + source]) for row in cells}
    return {when: value for when, value in found.items() if when <= end and not math.isnan(value)}


def metric_xml(name: str, value: object, kind: str = "double", slope: str = "both", age: int = 0,
               dmax: int = 0, units: str = "", tmax: int = 60) -> str:
    return (f'<METRIC NAME="{name}" VAL="{value}" TYPE="{kind}" UNITS="{units}" TN="{age}" '
            f'TMAX="{tmax}" DMAX="{dmax}" SLOPE="{slope}">\n<EXTRA_DATA>\n'
            '<EXTRA_ELEMENT NAME="GROUP" VAL="test"/>\n</EXTRA_DATA>\n</METRIC>\n')


def host_xml(name: str, *metrics: str, age: int = 0, tmax: int = 20) -> str:
    return (f'<HOST NAME="{name}" IP="10.0.0.1" TAGS="" REPORTED="{int(time.time()) - age}" '
            f'TN="{age}" TMAX="{tmax}" DMAX="0" LOCATION="rack 1" GMOND_STARTED="1000">\n'
            f'{"".join(metrics)}</HOST>\n')


def cluster_xml(name: str, localtime: int, hosts: Iterable[str]) -> bytes:
    """A whole document, as gmond sends it."""
    return ('<?xml version="1.0" encoding="ISO-8859-1" standalone="yes"?>\n'
            f'<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond">\n<CLUSTER NAME="{name}" '
            f'LOCALTIME="{localtime}" OWNER="us" LATLONG="here" URL="there">\n{"".join(hosts)}'
            "</CLUSTER>\n</GANGLIA_XML>\n").encode()


class Source:
    """Answers poll number N, from 1, with `document(N)`. `read_at[N]` is when the poller, having
    read it, hung up."""

    def __init__(self, document: Callable[[int], bytes], address: str = "127.0.0.1",
                 port: int = 0) -> None:
        self.document = document
        self.port = port or next(PORTS)
        self.endpoint = f"{address}:{self.port}"
        self.polls = 0
        self.read_at: dict[int, float] = {}
        self.listener = socket.create_server((address, self.port))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self) -> None:
        with suppress(OSError):
            while True:
                connection = self.listener.accept()[0]
                self.polls += 1
                with connection, suppress(OSError):
                    connection.sendall(self.document(self.polls))
                    connection.shutdown(socket.SHUT_WR)
                    connection.recv(1)
                    self.read_at[self.polls] = time.monotonic()

    def wait_for_poll(self, number: int) -> None:
        wait_for(lambda: number in self.read_at, f"poll {number}", 30 + 2 * number)

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
