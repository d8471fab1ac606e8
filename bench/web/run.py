"""The dashboard's speed. docs/performance/web.md has the method."""
import http.client
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator

from benchlib import report
from benchlib.report import Row, percentile
from harness.cluster import HTTP_PORT
from harness.dashboard import STEP, Monitor, api, fetch
from harness.hosts import Host
from harness.lifelike import METRICS, write_past
from harness.waiting import wait_for
from web import jobs
from web.crowd import crowd, host_name

STORED_HOSTS = 1000
STORED_METRICS = [str(name) for name, metric in METRICS.items() if metric.type != "string"]
SHORT_ARCHIVES = [f"RRA:AVERAGE:0.5:{steps}:240" for steps in (1, 4, 40)]
WRITE_DELAY = 60
HOSTS_WITH_A_YEAR = 50
RANGES = ["1m", "15m", "hour", "day", "week", "month", "year"]
QUERIES_A_RANGE = 1000
OTHER_HOSTS = 20
VIEWERS, VIEWING_SECONDS = 200, 30


@contextmanager
def monitor_on_loopback() -> Iterator[Monitor]:
    with tempfile.TemporaryDirectory(prefix="vagus-bench-") as folder:
        host = Host(Path(folder))
        try:
            yield Monitor(host)
        finally:
            for daemon in host.daemons:
                daemon.stop(seconds=120)


def node(script: str, *arguments: object) -> Any:
    return json.loads(subprocess.run(
        ["node", Path(__file__).with_name(script), *map(str, arguments)],
        check=True, stdout=subprocess.PIPE, timeout=120).stdout)


def figure(name: str) -> float:
    lines = fetch("/metrics", host_regex="^$").body.decode().splitlines()
    return next(float(line.split()[1]) for line in lines
                if line.startswith(f"vagus_gmetad_{name} "))


def spread(milliseconds: list[float]) -> str:
    return f"{statistics.median(milliseconds):.0f} ms; worst {max(milliseconds):.0f}"


def first_view() -> Iterator[Row]:
    with monitor_on_loopback() as monitor:
        write_past(monitor, [host_name(0)], 900)
        monitor.start(f"RRAs {' '.join(SHORT_ARCHIVES)}")
        with crowd(10000, 20):
            loads = node("first-view.js", 10000)
    for part, measure in [("map", "figures and heat map"), ("charts", "with its four charts")]:
        times = [load[part] for load in loads]
        yield Row(f"Cluster page at 10,000 hosts: {measure}", spread(times), "", "under 1 s",
                  max(times) < 1000)
    size = max(load["bytes"] for load in loads)
    assert all(load["bytes"] > 0.95 * size for load in loads), "the cache was not empty"
    yield Row("Its compressed assets", f"{size / 1000:.0f} kB", "", "under 150 kB", size < 150000)


def change(trials: int = 15) -> Iterator[Row]:
    with monitor_on_loopback() as monitor:
        monitor.up().wait_for_metrics()
        with crowd(OTHER_HOSTS, 1):
            delays = node("change.js", trials)
    yield Row("From load on a node to the screen", spread(delays), "", "2 s", max(delays) <= 2000)


def write_years(monitor: Monitor) -> None:
    """Ganglia's default archives of load_one, full of values that do not repeat."""
    first, now = monitor.archive(host_name(0), "load_one"), int(time.time())
    first.parent.mkdir(parents=True)
    subprocess.run(["rrdtool", "create", first, f"--start={now - 367 * 86400}", f"--step={STEP}",
                    "DS:sum:GAUGE:1200:U:U", "RRA:AVERAGE:0.5:1:5856", "RRA:AVERAGE:0.5:12:20160",
                    "RRA:AVERAGE:0.5:120:52704"], check=True)
    times = [*range(now - 366 * 86400, now - 15 * 86400, 600),
             *range(now - 15 * 86400, now - 86400, 60), *range(now - 86400, now, STEP)]
    subprocess.run(["xargs", "rrdtool", "update", first], check=True, text=True,
                   input=" ".join(f"{at}:{8 + 8 * math.sin(at):.3f}" for at in times))
    for number in range(1, HOSTS_WITH_A_YEAR):
        path = monitor.archive(host_name(number), "load_one")
        path.parent.mkdir()
        path.write_bytes(first.read_bytes())


def write_short_archives(monitor: Monitor) -> None:
    template = monitor.folder / "template.rrd"
    subprocess.run(["rrdtool", "create", template, f"--step={STEP}",
                    f"DS:sum:GAUGE:{8 * STEP}:U:U", *SHORT_ARCHIVES], check=True)
    content = template.read_bytes()
    for number in range(STORED_HOSTS):
        for name in STORED_METRICS:
            path = monitor.archive(host_name(number), name)
            path.parent.mkdir(exist_ok=True)
            if not path.exists():
                path.write_bytes(content)
    os.sync()


@contextmanager
def storing() -> Iterator[Monitor]:
    with monitor_on_loopback() as monitor:
        write_years(monitor)
        write_short_archives(monitor)
        yield monitor.start(f"max_write_delay {WRITE_DELAY}")


def time_queries() -> dict[str, list[float]]:
    draw = random.Random(1)
    times: dict[str, list[float]] = {name: [] for name in RANGES}
    with closing(http.client.HTTPConnection("127.0.0.1", HTTP_PORT)) as connection:
        for turn in range(QUERIES_A_RANGE * len(RANGES)):
            length, host = RANGES[turn % len(RANGES)], host_name(draw.randrange(HOSTS_WITH_A_YEAR))
            # No two questions within a second are the same, so none gets a shared answer.
            path = (f"/api/v1/history?host={host}&metric=load_one&range={length}"
                    f"&points={400 + turn // len(RANGES) % 200}")
            began = time.perf_counter()
            connection.request("GET", path)
            body = connection.getresponse().read()
            times[length].append((time.perf_counter() - began) * 1000)
            values = json.loads(body)["series"][0]["values"]
            assert values.count(None) < len(values) / 2, path
            time.sleep(0.002)
    return times


def one_series() -> Iterator[Row]:
    with storing(), crowd(STORED_HOSTS, STEP):
        wait_for(lambda: figure("samples_written_total") > 2 * STORED_HOSTS * len(STORED_METRICS),
                 "the RRDs to be written", 2 * WRITE_DELAY)
        written, began = figure("samples_written_total"), time.monotonic()
        times = time_queries()
        rate = (figure("samples_written_total") - written) / (time.monotonic() - began)
    for length, milliseconds in times.items():
        tail = percentile(milliseconds, 99)
        yield Row(f"One series, `range={length}`, 1,000 hosts being stored",
                  f"{statistics.median(milliseconds):.1f} ms; p99 {tail:.1f}", "",
                  "p99 under 5 ms", tail < 5)
    yield Row("Samples written to RRDs meanwhile", f"{rate:,.0f} a second")


def count_gaps(start: int, end: int) -> int:
    gaps = 0
    for number in range(STORED_HOSTS):
        answer = api("history", host=host_name(number), metric=STORED_METRICS, start=start, end=end)
        gaps += sum(series["values"].count(None) for series in answer["series"])
    return gaps


def viewers() -> Iterator[Row]:
    with storing():
        with crowd(STORED_HOSTS, STEP) as count_sent:
            wait_for(lambda: figure("samples_total") > 2 * STORED_HOSTS * len(STORED_METRICS),
                     "whole steps")
            start = int(time.time())
            seen = node("viewers.js", VIEWERS, VIEWING_SECONDS, *map(host_name, range(VIEWERS)))
            gaps = count_gaps(start, int(time.time()) - 2 * STEP)
        # The last datagrams may still be in gmetad's socket.
        with suppress(AssertionError):
            wait_for(lambda: figure("datagrams_total") == count_sent(), "all datagrams", 2)
        lost = count_sent() - figure("datagrams_total")
        dropped = lost + gaps + sum(map(figure, ["samples_dropped_total", "steps_missed_total"]))
    yield Row(f"Samples dropped under {VIEWERS} live viewers, 1,000 hosts",
              f"{dropped:.0f} of {count_sent():,}", "", "none", dropped == 0)
    yield Row("A viewer's refresh meanwhile",
              f"{statistics.median(seen['refreshes']):.0f} ms; p99 "
              f"{percentile(seen['refreshes'], 99):.0f}; {seen['failures']} of "
              f"{seen['requests']:,} requests failed")


def million_tasks() -> Iterator[Row]:
    with monitor_on_loopback() as monitor:
        yield from jobs.measure_large_job(monitor)


def million_jobs() -> Iterator[Row]:
    for measure in jobs.measure_long_history, jobs.measure_long_queue:
        with monitor_on_loopback() as monitor:
            yield from measure(monitor)


def headline() -> Iterator[Row]:
    yield from first_view()
    yield from change(trials=5)


if __name__ == "__main__":
    report.main([first_view, change, one_series, viewers, million_tasks, million_jobs, headline])
