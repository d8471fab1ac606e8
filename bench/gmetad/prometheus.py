"""Debian's Prometheus, scraping the series that a crowd sends to gmetad."""
import http.server
import json
import multiprocessing
import random
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Sequence

from gmetad.crowd import host_name
from harness.gmetad import PORTS
from harness.hosts import Host
from harness.peers import peer
from harness.spoof import Metric
from harness.waiting import wait_for

SETS_OF_VALUES = 7


def page(metrics: Sequence[Metric], hosts: int, chance: random.Random) -> bytes:
    def labels(metric: Metric, host: int) -> str:
        pairs = [*metric.labels, *([("host", host_name(host))] if hosts > 1 else [])]
        return ",".join(f'{key}="{value!s}"' for key, value in pairs)

    return "".join(f"{metric.family or metric.name!s}{{{labels(metric, host)}}} "
                   f"{chance.uniform(0, 100):.2f}\n"
                   for metric in metrics for host in range(hosts)).encode()


def serve(port: int, metrics: Sequence[Metric], hosts_a_target: int) -> None:
    chance = random.Random(1)
    pages = [page(metrics, hosts_a_target, chance) for _ in range(SETS_OF_VALUES)]

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # a target keeps its connection, as node_exporter does
        scrapes = 0

        def do_GET(self) -> None:
            self.scrapes += 1
            body = pages[self.scrapes % SETS_OF_VALUES]
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    http.server.ThreadingHTTPServer.request_queue_size = 1024
    http.server.ThreadingHTTPServer(("0.0.0.0", port), Handler).serve_forever()


@contextmanager
def exporting(metrics: Sequence[Metric], targets: int, hosts_a_target: int) -> Iterator[list[str]]:
    """Gives the targets' addresses, all on loopback."""
    port = next(PORTS)
    server = multiprocessing.get_context("spawn").Process(target=serve,
                                                          args=(port, metrics, hosts_a_target))
    server.start()
    try:
        yield [f"127.1.{number // 250}.{number % 250 + 1}:{port}" for number in range(targets)]
    finally:
        server.kill()
        server.join()


class Prometheus:
    def __init__(self, host: Host, folder: Path, targets: Sequence[str], step: int,
                 rules: Sequence[str] = ()) -> None:
        self.port = next(PORTS)
        self.data = folder / "data"
        folder.mkdir()
        (folder / "rules.json").write_text(json.dumps({"groups": [{"name": "all", "rules": [
            {"alert": f"r{number}", "expr": rule, "for": "5m"}
            for number, rule in enumerate(rules)]}]}))
        (folder / "config.json").write_text(json.dumps({
            "global": {"scrape_interval": f"{step}s", "scrape_timeout": f"{step}s",
                       "evaluation_interval": f"{step}s"},
            "rule_files": [str(folder / "rules.json")],
            "scrape_configs": [{"job_name": "nodes", "static_configs": [{"targets": targets}]}]}))
        self.daemon = host.start(*peer("prometheus"), f"--config.file={folder}/config.json",
                                 f"--storage.tsdb.path={self.data}",
                                 f"--web.listen-address=127.0.0.1:{self.port}")
        wait_for(lambda: self.get("/-/ready"), "Prometheus")

    def get(self, path: str) -> str:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}") as answer:
            return str(answer.read().decode())

    def figure(self, name: str) -> float:
        return sum(float(line.split()[-1]) for line in self.get("/metrics").splitlines()
                   if line.startswith((f"{name} ", f"{name}{{")))

    def samples(self) -> float:
        return self.figure("prometheus_tsdb_head_samples_appended_total")
