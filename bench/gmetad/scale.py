"""10,000 hosts that are stored, and 65,536, both stored and only live."""
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from benchlib.report import Row, percentile
from gmetad.crowd import METRICS, SHORT_RRAS, host_name, make_archive, sending, serve_xml
from gmetad.storing import CYCLE, STEP, Window, rras_line
from gmetad.usage import peak_megabytes
from harness.gmetad import PORTS, Gmetad
from harness.hosts import Host
from harness.paths import BUILD

QUERIES_A_SECOND = 20


def query_milliseconds(gmetad: Gmetad, hosts: int, seconds: float) -> list[float]:
    chance, times = random.Random(1), []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(chance.expovariate(QUERIES_A_SECOND))
        began = time.monotonic()
        reply = gmetad.ask(f"/c/{host_name(chance.randrange(hosts))}")
        times.append((time.monotonic() - began) * 1000)
        assert reply.count(b"<METRIC ") == len(METRICS)
    return times


def drops(gmetad: Gmetad) -> int:
    figures = gmetad.status()["figures"]
    counts = {name: int(figures.get(f"{name}_total", 0)) for name in
              ["datagrams_dropped", "samples_dropped", "steps_missed", "polls_failed"]}
    if any(counts.values()):
        print(counts, file=sys.stderr)
    return sum(counts.values())


def stored() -> Iterator[Row]:
    hosts, port = 10_000, next(PORTS)
    with tempfile.TemporaryDirectory(prefix="vagus-bench-") as name:
        make_archive(Path(name) / "rrds/c", hosts, STEP, SHORT_RRAS)
        gmetad = Gmetad(Host(Path(name)), Path(name), f'listen "c" {STEP} 127.0.0.1:{port}',
                        rras_line(SHORT_RRAS), f"max_write_delay {CYCLE}")
        with sending(port, hosts, STEP):
            time.sleep(CYCLE + STEP)
            window = Window(gmetad)
            slowest = percentile(query_milliseconds(gmetad, hosts, CYCLE), 99)
            used, written = window.close(hosts)
        cores, memory, dropped = (used.cpu_seconds / used.seconds, peak_megabytes(gmetad.daemon),
                                  drops(gmetad))
        gmetad.daemon.stop()

    assert written > 0.95 * hosts * len(METRICS) * used.seconds / STEP, "the writer fell behind"
    yield Row("10,000 hosts, heard and stored: cores", f"{cores:.3f}", "", "1/3", cores < 1 / 3)
    yield Row("The same: peak memory", f"{memory:.0f} MB", "", "500 MB", memory < 500)
    yield Row("The same: datagrams and samples dropped", f"{dropped}", "", "0", dropped == 0)
    yield Row("The same: a host query, 99th percentile", f"{slowest:.1f} ms", "", "10 ms",
              slowest < 10)


@contextmanager
def flooding(port: int, hosts: int, steps: int = 20) -> Iterator[None]:
    """Python cannot send at the rate of this many hosts."""
    series = hosts * len(METRICS)
    flood = str(BUILD / "bench/bin/bench_flood")
    words = [str(port), str(hosts), str(series // STEP)]
    subprocess.run([flood, "describe", *words, str(2 * series)], check=True, capture_output=True)
    with subprocess.Popen([flood, "values", *words, str(steps * series)],
                          stdout=subprocess.DEVNULL) as sender:
        try:
            yield
        finally:
            sender.terminate()


def all_stored() -> Iterator[Row]:
    hosts, port = int(os.environ.get("VAGUS_BENCH_HOSTS", 65_536)), next(PORTS)
    with tempfile.TemporaryDirectory(prefix="vagus-bench-") as name:
        make_archive(Path(name) / "rrds/c", hosts, STEP, SHORT_RRAS,
                     [f"bench_metric_{number:02}" for number in range(len(METRICS))],
                     lambda number: f"node{number:05}.cluster.example")
        gmetad = Gmetad(Host(Path(name)), Path(name), f'listen "c" {STEP} 127.0.0.1:{port}',
                        rras_line(SHORT_RRAS), f"max_write_delay {CYCLE}")
        with flooding(port, hosts, 3 * CYCLE // STEP):
            time.sleep(CYCLE + STEP)
            window = Window(gmetad)
            time.sleep(CYCLE)
            used, written = window.close(hosts)
        memory, dropped = peak_megabytes(gmetad.daemon), drops(gmetad)
        lag = gmetad.figure("write_lag_seconds")
        gmetad.daemon.stop()

        # The row comes first, since removing the files takes minutes.
        share = written / (hosts * len(METRICS) * used.seconds / STEP)
        yield Row(f"{hosts:,} hosts, heard and stored",
                  f"{dropped} dropped; {share:.0%} as many written as came, {lag:.0f} s behind; "
                  f"{used.cpu_seconds / used.seconds:.2f} cores, {memory:,.0f} MB, "
                  f"{used.written_bytes / used.seconds / 1e6:.0f} MB written a second", "",
                  "nothing dropped", dropped == 0 and share > 0.95)


def live_rows(how: str, gmetad: Gmetad, hosts: int, metric: str) -> Iterator[Row]:
    time.sleep(4 * STEP)
    window = Window(gmetad)
    time.sleep(6 * STEP)
    used, _ = window.close(hosts)
    cores, memory = used.cpu_seconds / used.seconds, peak_megabytes(gmetad.daemon)
    summed, dropped = gmetad.sums()[metric][1], drops(gmetad)
    gmetad.daemon.stop()
    yield Row(f"65,536 hosts, {how}, live state and summaries",
              f"{cores:.2f} cores, {memory:.0f} MB, {summed:,} summed, {dropped} drops", "",
              "1 core, 2 GB", cores < 1 and memory < 2000 and summed == hosts)


def live() -> Iterator[Row]:
    hosts, clusters, port = 65_536, 16, next(PORTS)
    with tempfile.TemporaryDirectory(prefix="vagus-bench-") as name:
        folder = Path(name)
        gmetad = Gmetad(Host(folder), folder, f'listen "c" {STEP} 127.0.0.1:{port}',
                        "write_rrds off")
        with flooding(port, hosts):
            yield from live_rows("heard", gmetad, hosts, "bench_metric_29")

        sources = serve_xml(hosts // clusters, [f"c{number}" for number in range(clusters)])
        gmetad = Gmetad(Host(folder), folder, "write_rrds off",
                        *(f'data_source "c" {STEP} {source.endpoint}' for source in sources))
        yield from live_rows(f"polled from {clusters} sources", gmetad, hosts, METRICS[-1])
