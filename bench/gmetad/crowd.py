"""Many hosts, usually of 30 metrics: as XML, as datagrams, and as an archive."""
import multiprocessing
import os
import random
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator, Sequence

from benchlib.pacing import turns
from harness.gmetad import Source, cluster_xml, host_xml
from harness.spoof import Metric, Spoof, xdr

METRICS = [f"metric_number_{number:02}" for number in range(30)]
DESCRIBED = [Metric(name, "%", "cpu", name, "float") for name in METRICS]
DEFAULT_RRAS = ["RRA:AVERAGE:0.5:1:5856", "RRA:AVERAGE:0.5:4:20160", "RRA:AVERAGE:0.5:40:52704"]
SHORT_RRAS = ["RRA:AVERAGE:0.5:1:240", "RRA:AVERAGE:0.5:4:240", "RRA:AVERAGE:0.5:40:240"]
FLOAT = 134
SETS_OF_VALUES = 2  # they alternate, so that every value differs from the one before it


def host_name(number: int) -> str:
    return f"node{number:05}.example.org"


def metric_xml(name: str, value: float) -> str:
    """As long as those of a stock gmond."""
    return (f'<METRIC NAME="{name}" VAL="{value:.2f}" TYPE="float" UNITS="%" TN="3" TMAX="90" '
            'DMAX="0" SLOPE="both">\n<EXTRA_DATA>\n<EXTRA_ELEMENT NAME="GROUP" VAL="cpu"/>\n'
            '<EXTRA_ELEMENT NAME="DESC" VAL="Percentage of time that the CPU or CPUs spent on '
            f'this"/>\n<EXTRA_ELEMENT NAME="TITLE" VAL="{name}"/>\n</EXTRA_DATA>\n</METRIC>\n')


def serve_xml(hosts: int, clusters: Sequence[str]) -> list[Source]:
    """One source for each cluster, all with the same hosts."""
    chance = random.Random(1)
    bodies = ["".join(host_xml(host_name(number), *(metric_xml(name, chance.uniform(0, 100))
                                                    for name in METRICS))
                      for number in range(hosts)) for _ in range(SETS_OF_VALUES)]

    def source_of(cluster: str) -> Source:
        return Source(lambda poll: cluster_xml(cluster, int(time.time()),
                                               [bodies[poll % SETS_OF_VALUES]]))
    return [source_of(cluster) for cluster in clusters]


def send_rounds(ports: Sequence[int], hosts: int, step: float, metrics: Sequence[Metric]) -> None:
    chance = random.Random(1)
    spoofs = [Spoof(f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}", host_name(number))
              for number in range(hosts)]
    chance.shuffle(spoofs)
    values = [[xdr(metric.name, 1, "%.2f") + struct.pack(">f", chance.uniform(0, 100))
               for metric in metrics] for _ in range(101)]
    channel = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    for turn in turns(10**6 * hosts, step / hosts):
        spoof = spoofs[turn % hosts]
        head = xdr(FLOAT, spoof.identity)
        for address in (("127.0.0.1", port) for port in ports):
            for metric in metrics if turn < hosts else []:
                channel.sendto(spoof.describe(metric), address)
            for value in values[turn % len(values)]:
                channel.sendto(head + value, address)


@contextmanager
def sending(port: int, hosts: int, step: float, metrics: Sequence[Metric] = DESCRIBED,
            also_to: Sequence[int] = ()) -> Iterator[None]:
    """Each host sends all its values once a step, the hosts spread evenly over it."""
    sender = multiprocessing.get_context("spawn").Process(
        target=send_rounds, args=([port, *also_to], hosts, step, metrics))
    sender.start()
    try:
        yield
    finally:
        sender.kill()
        sender.join()


def make_archive(cluster: Path, hosts: int, step: int, rras: Sequence[str],
                 metrics: Sequence[str] = METRICS,
                 name_of: Callable[[int], str] = host_name) -> None:
    """It ends up on disk and out of the cache, as after a reboot."""
    cluster.mkdir(parents=True)
    template = cluster / "template"
    subprocess.run(["rrdtool", "create", template, f"--step={step}",
                    f"DS:sum:GAUGE:{8 * step}:U:U", *rras], check=True)
    content = template.read_bytes()
    template.unlink()
    for number in range(hosts):
        (cluster / name_of(number)).mkdir()

    def paths() -> Iterator[str]:
        return (f"{cluster}/{name_of(number)}/{name}.rrd"
                for number in range(hosts) for name in metrics)

    for path in paths():
        with open(path, "wb", buffering=0) as file:
            file.write(content)
    subprocess.run(["sync", "--file-system", cluster], check=True)
    for path in paths():
        descriptor = os.open(path, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)
