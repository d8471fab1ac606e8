"""Thousands of simulated hosts, whose datagrams come from a process of their own."""
import multiprocessing
import socket
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from benchlib.pacing import turns
from harness.cluster import METRICS_PORT
from harness.dashboard import PATIENT_HEARTBEAT, api
from harness.lifelike import live_values
from harness.spoof import Spoof
from harness.waiting import wait_for

KINDS_OF_HOST = 97
LONGEST_SECONDS = 1800


def host_name(number: int) -> str:
    return f"node{number:05}.example.org"


def send_rounds(hosts: int, seconds: float, sent: Any, stopping: Any) -> None:
    kinds = [live_values(str(kind)) for kind in range(KINDS_OF_HOST)]
    senders = [Spoof(f"10.2.{number >> 8}.{number & 255}", host_name(number))
               for number in range(hosts)]
    channel = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    for turn in turns(int(LONGEST_SECONDS / seconds * hosts), seconds / hosts):
        if stopping.is_set():
            return
        sender, values = senders[turn % hosts], kinds[turn % KINDS_OF_HOST]
        datagrams = [sender.value(metric.name, value) for metric, value in values.items()]
        if turn < hosts:
            datagrams[:0] = [*sender.heartbeat(PATIENT_HEARTBEAT), *map(sender.describe, values)]
        for datagram in datagrams:
            channel.sendto(datagram, ("127.0.0.1", METRICS_PORT))
        sent.value += len(datagrams)


@contextmanager
def crowd(hosts: int, seconds: float) -> Iterator[Callable[[], int]]:
    """Each host sends all its values every `seconds`. Gives the count of datagrams sent."""
    sent, stopping = multiprocessing.RawValue("q", 0), multiprocessing.Event()
    sender = multiprocessing.Process(target=send_rounds, args=(hosts, seconds, sent, stopping))
    sender.start()
    try:
        wait_for(lambda: int(api("grid")["hosts_up"]) >= hosts, f"{hosts} hosts", 120)
        yield lambda: int(sent.value)
    finally:
        stopping.set()
        sender.join()
