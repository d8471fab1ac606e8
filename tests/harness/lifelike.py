"""Simulated hosts that behave like a busy cluster, for screenshots and benchmarks."""
import math
import random
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Union

from harness.dashboard import STEP, Monitor, write_archives
from harness.spoof import Metric

CORES = 32
MEMORY = 128 << 20
BOOTED = time.time() - 41.3 * 86400

METRICS = {metric.name: metric for metric in [
    Metric("cpu_user", "%", "cpu", "CPU User"),
    Metric("cpu_system", "%", "cpu", "CPU System"),
    Metric("cpu_wio", "%", "cpu", "CPU Waiting for I/O"),
    Metric("cpu_idle", "%", "cpu", "CPU Idle"),
    Metric("cpu_num", "CPUs", "cpu", "CPU Count", slope="zero"),
    Metric("cpu_speed", "MHz", "cpu", "CPU Speed", slope="zero"),
    Metric("load_one", " ", "load", "One Minute Load Average"),
    Metric("proc_run", " ", "process", "Running Processes"),
    Metric("mem_total", "KB", "memory", "Memory Total", slope="zero"),
    Metric("mem_free", "KB", "memory", "Free Memory"),
    Metric("mem_cached", "KB", "memory", "Cached Memory"),
    Metric("bytes_in", "bytes/sec", "network", "Bytes Received"),
    Metric("bytes_out", "bytes/sec", "network", "Bytes Sent"),
    Metric("disk_total", "GB", "disk", "Total Disk Space"),
    Metric("disk_free", "GB", "disk", "Disk Space Available"),
    Metric("cpu_temp", "Celsius", "sensors", "CPU package"),
    Metric("inlet_temp", "Celsius", "sensors", "Inlet"),
    Metric("fan1", "RPM", "sensors", "Front fan"),
    Metric("fan2", "RPM", "sensors", "Rear fan"),
    Metric("boottime", "s", "system", "Last Boot Time", slope="zero"),
    Metric("os_name", "", "system", "Operating System", "string", "zero"),
    Metric("os_release", "", "system", "Operating System Release", "string", "zero"),
    Metric("machine_type", "", "system", "Machine Type", "string", "zero"),
]}
REPORTED = ["cpu_user", "cpu_system", "cpu_wio", "cpu_num", "load_one", "proc_run", "mem_total",
            "mem_free", "mem_cached", "bytes_in", "bytes_out"]


def wander(seed: str, at: float, period: float) -> float:
    """Between 0 and 1, and smooth in `at`."""
    step, part = divmod(at / period, 1)
    before, after = (random.Random(f"{seed} {knot}").random() for knot in (step, step + 1))
    return before + (after - before) * (1 - math.cos(math.pi * part)) / 2


def readings(host: str, at: float) -> dict[str, float]:
    tide, flicker = wander("tide", at, 110), wander(host, at, 7)
    use = min(max(1.0 * wander(host, at, 300) + 0.6 * tide + 0.1 * flicker - 0.25, 0.01), 0.97)
    traffic = 2e6 + 9e7 * wander("traffic", at, 25) ** 4 + 2e7 * flicker * use
    wait = 5 * wander("traffic", at, 25) ** 3 * (1 - use)
    used, cached = MEMORY * (0.1 + 0.5 * use), MEMORY * (0.1 + 0.15 * wander("cache", at, 400))
    return {"cpu_user": 91 * use, "cpu_system": 9 * use, "cpu_wio": wait,
            "cpu_idle": 100 - 100 * use - wait, "cpu_num": CORES, "cpu_speed": 2900,
            "load_one": CORES * use,
            "proc_run": round(CORES * use * (0.9 + 0.2 * wander("r", at, 6))),
            "mem_total": MEMORY, "mem_free": MEMORY - used - cached, "mem_cached": cached,
            "bytes_in": traffic, "bytes_out": 0.2 * traffic + 3e7 * wander("out", at, 40) ** 2,
            "disk_total": 1920, "disk_free": 1204, "cpu_temp": 38 + 36 * use + 3 * flicker,
            "inlet_temp": 21 + flicker, "fan1": 3000 + 4000 * use, "fan2": 2800 + 3100 * use,
            "boottime": BOOTED}


def live_values(host: str) -> dict[Metric, Union[float, str, bytes]]:
    texts = {"os_name": "Linux", "os_release": "6.1.0-28-amd64", "machine_type": "x86_64"}
    return {METRICS[name]: value for name, value in (readings(host, time.time()) | texts).items()}


def write_past(monitor: Monitor, hosts: list[str], seconds: int) -> None:
    """The archives that these hosts would have left by now."""
    end = int(time.time()) // STEP * STEP
    archives: dict[Path, list[tuple[float, ...]]] = defaultdict(list)
    for at in range(end - seconds, end + 1, STEP):
        everyone = [readings(host, at) for host in hosts]
        for name in [*REPORTED, "cpu_temp", "cpu_idle"]:
            total = (at, sum(values[name] for values in everyone), len(hosts))
            archives[monitor.archive(None, name)].append(total)
            archives[monitor.folder / "rrds" / "__SummaryInfo__" / f"{name}.rrd"].append(total)
            for host, values in zip(hosts, everyone):
                archives[monitor.archive(host, name)].append((at, values[name]))
    write_archives(dict(archives))


class Crowd:
    """Reports for `hosts` every second, with `overrides` on top, until it is closed."""

    def __init__(self, monitor: Monitor, hosts: list[str]) -> None:
        self.overrides: dict[str, dict[Metric, float]] = {host: {} for host in hosts}
        self.closed = threading.Event()
        self.thread = threading.Thread(target=self.report, args=[monitor], daemon=True)
        self.thread.start()

    def report(self, monitor: Monitor) -> None:
        while not self.closed.is_set():
            for host, overrides in self.overrides.items():
                monitor.report(host, {**live_values(host), **overrides})
                self.closed.wait(1 / len(self.overrides))

    def close(self) -> None:
        self.closed.set()
        self.thread.join()
