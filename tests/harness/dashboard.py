"""A real gmetad with its dashboard on loopback, and a client for it."""
import http.client
import json
import subprocess
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Optional, Union
from urllib.parse import urlencode

from harness import spoof
from harness.cluster import HTTP_PORT, METRICS_PORT, Cluster
from harness.hosts import Host
from harness.spoof import Metric, Spoof, Text
from harness.waiting import wait_for

STEP = 5
PATIENT_HEARTBEAT = 600


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def fetch(path: str, method: str = "GET", headers: Optional[dict[str, str]] = None,
          **query: Any) -> Response:
    connection = http.client.HTTPConnection("127.0.0.1", HTTP_PORT, timeout=60)
    try:
        connection.request(method, path + (f"?{urlencode(query, doseq=True)}" if query else ""),
                           headers=headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()


def api(route: str, **query: Any) -> Any:
    response = fetch(f"/api/v1/{route}", **query)
    assert response.status == 200, response.body
    return response.json


class Monitor(Cluster):
    """Its hosts are in the cluster "vagus"."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.senders: dict[Text, Spoof] = {}

    def start(self, *directives: str) -> "Monitor":
        self.gmetad = self.start_gmetad(f"http_listen 127.0.0.1:{HTTP_PORT}", *directives)
        return self

    def start_with_dispatcher(self, *directives: str) -> "Monitor":
        self.start(f'dispatcher_socket "{self.folder}/control.sock"', *directives)
        self.dispatcher = self.start_dispatcher()
        return self

    def sender(self, host: Text) -> Spoof:
        number = len(self.senders) + 1
        return self.senders.setdefault(host, Spoof(f"10.1.{number // 256}.{number % 256}", host))

    def report(self, host: Text, values: dict[Metric, Union[float, Text]],
               heartbeat: int = PATIENT_HEARTBEAT, port: int = METRICS_PORT) -> None:
        sender = self.sender(host)
        spoof.send(port, *sender.heartbeat(heartbeat), *map(sender.describe, values),
                   *(sender.value(metric.name, value) for metric, value in values.items()))

    def wait_for_hosts(self, count: int, state: str = "all") -> None:
        wait_for(lambda: len(api("hosts", state=state)) == count, f"{count} hosts ({state})")

    def submit(self, name: str, *arguments: Any) -> int:
        return int(self.vagus("submit", "--name", name, *arguments).stdout)

    def archive(self, host: Optional[str], metric: str) -> Path:
        """Of the cluster's sums, without a host."""
        return self.folder / "rrds" / "vagus" / (host or "__SummaryInfo__") / f"{metric}.rrd"


def write_archives(archives: dict[Path, Iterable[tuple[float, ...]]]) -> None:
    """Makes files as Ganglia does. A row is a time and a sum, and in a summary also a count."""
    script = []
    for path, given in archives.items():
        rows = list(given)
        path.parent.mkdir(parents=True, exist_ok=True)
        sources = [f"DS:{name}:GAUGE:{8 * STEP}:U:U" for name in ["sum", "num"][:len(rows[0]) - 1]]
        script.append(f"create {path} --start {rows[0][0] - STEP} --step {STEP} {' '.join(sources)}"
                      " RRA:AVERAGE:0.5:1:5856 RRA:AVERAGE:0.5:40:2000")
        words = [":".join(f"{number:.12g}" for number in row) for row in rows]
        script += [f"update {path} {' '.join(words[at:at + 100])}"
                   for at in range(0, len(words), 100)]
    said = subprocess.run(["rrdtool", "-"], input="\n".join(script) + "\n", text=True, check=True,
                          capture_output=True).stdout
    assert "ERROR" not in said, said
