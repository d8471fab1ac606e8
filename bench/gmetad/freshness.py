"""How soon the query port shows a node that turns busy, or dies, with each gmond's defaults."""
import os
import random
import signal
import statistics
import time
from contextlib import contextmanager
from typing import Callable, Iterator, Sequence

from benchlib.report import Row
from benchlib.scratch import scratch
from harness.gmetad import Gmetad
from harness.hosts import Host, Network
from harness.peers import PEERS, peer
from harness.processes import Daemon

PAIRS = 5  # of each kind, started at different moments
LONGEST_SECONDS = 150


def start_pair(network: Network, number: int, stock: bool) -> tuple[Daemon, Gmetad]:
    """A gmond and a gmetad on one machine, with a multicast group to themselves."""
    node = network.add(f"n{len(network.machines)}")
    group = f"239.2.{int(stock)}.{number + 1}"
    defaults = ((PEERS / "etc/ganglia/gmond.conf").read_text() if stock
                else node.run("gmond", "--default_config").stdout)
    (node.folder / "gmond.conf").write_text(
        defaults.replace("239.2.11.71", group).replace("setuid = yes", "setuid = no")
        .replace("/usr/lib/", f"{PEERS}/usr/lib/"))
    gmetad = Gmetad(node, node.folder, "all_trusted on", 'data_source "c" localhost' if stock
                    else f'listen "c" {group}:8649', stock=stock)
    return node.start(*(peer("gmond") if stock else ["gmond"]), "-f", "-c", "gmond.conf"), gmetad


def idle_percent(gmetad: Gmetad) -> float:
    metric = gmetad.grid("GET /*/*/cpu_idle HTTP/1.0").find(".//METRIC")
    return float("nan" if metric is None else metric.get("VAL", ""))


def is_down(gmetad: Gmetad) -> bool:
    host = gmetad.grid("GET /*/*/cpu_idle HTTP/1.0").find(".//HOST")
    return host is not None and int(host.get("TN", "")) >= 4 * int(host.get("TMAX", ""))


def seconds_until(shows: Callable[[Gmetad], bool], gmetads: Sequence[Gmetad],
                  pause: float) -> list[float]:
    began, seconds = time.monotonic(), dict[int, float]()
    while len(seconds) < len(gmetads):
        assert time.monotonic() < began + LONGEST_SECONDS, "it never showed"
        time.sleep(pause)
        seconds |= {number: time.monotonic() - began for number, gmetad in enumerate(gmetads)
                    if number not in seconds and shows(gmetad)}
    return [seconds[number] for number in range(len(gmetads))]


@contextmanager
def all_cores_busy(host: Host) -> Iterator[None]:
    hogs = [host.start("timeout", LONGEST_SECONDS, "sh", "-c", "while :; do :; done")
            for _ in os.sched_getaffinity(0)]
    yield
    for hog in hogs:
        hog.stop()


def timed(measure: str, seconds: list[float], target: int) -> Row:
    ours, stock = (f"median {statistics.median(side):.1f} s, worst {max(side):.1f} s"
                   for side in (seconds[0::2], seconds[1::2]))
    return Row(measure, ours, stock, f"{target} s", max(seconds[0::2]) <= target)


def freshness() -> Iterator[Row]:
    chance, pairs = random.Random(1), []
    with scratch(Network) as network:
        for number in range(PAIRS):
            pairs += [start_pair(network, number, stock) for stock in (False, True)]
            time.sleep(chance.uniform(2, 6))
        gmetads = [gmetad for _, gmetad in pairs]
        seconds_until(lambda gmetad: idle_percent(gmetad) > 50, gmetads, 1)
        time.sleep(2)
        with all_cores_busy(network.machines[0]):
            busy = seconds_until(lambda gmetad: idle_percent(gmetad) < 10, gmetads, 0.05)
        for gmond, _ in pairs[0::2]:
            gmond.stop(signal.SIGKILL)
        dead = seconds_until(is_down, gmetads[0::2], 0.1)

    yield timed("From a node going to 100% CPU until the query port shows over 90%", busy, 2)
    yield Row("From a node's death until it shows as down", f"worst {max(dead):.1f} s", "", "10 s",
              max(dead) <= 10)
