"""How long a cluster stands still when its head fails."""
import itertools
import statistics
import time
from contextlib import closing
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from harness.heads import FAULTS, Heads
from harness.hosts import Network

ROUNDS = 3


def takeover() -> Iterator[Row]:
    seconds: dict[str, list[float]] = {fault: [] for fault in FAULTS}
    with scratch(Network) as network, closing(Heads(network)) as heads:
        for _, fault in itertools.product(range(ROUNDS), FAULTS):
            heads.await_work()
            start = time.monotonic()
            heads.fail(fault)
            heads.await_work()
            seconds[fault].append(time.monotonic() - start)
            heads.standby.recover()
    for fault, times in seconds.items():
        yield Row(f"From a head's {fault.replace('_', ' ')} until a new job has run",
                  f"median {statistics.median(times):.1f} s, worst {max(times):.1f}", "",
                  "within 15 s", max(times) <= 15)
