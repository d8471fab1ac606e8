"""CPU and bytes for each stored sample, at 1,000 hosts."""
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from benchlib.report import Row
from gmetad.crowd import (DEFAULT_RRAS, METRICS, SHORT_RRAS, host_name, make_archive, sending,
                          serve_xml)
from gmetad.usage import Usage, usage
from harness.gmetad import PORTS, Gmetad, rows
from harness.hosts import Host
from harness.peers import peer
from harness.processes import Daemon
from harness.waiting import wait_for

HOSTS = 1000
# A shorter step gives a quicker trial, whose figures are not to be quoted.
STEP = int(os.environ.get("VAGUS_BENCH_STEP", 15))
CYCLE = 40 * STEP  # max_write_delay's default, at Ganglia's step
STOCK_POLLS = 16
RRDCACHED_STEPS = 20  # its default delay, 300 s


class Cost(NamedTuple):
    microseconds: float
    written_bytes: float


class Window:
    """What our gmetad does from now on."""

    def __init__(self, gmetad: Gmetad) -> None:
        self.gmetad = gmetad
        self.figures, self.usage = gmetad.status()["figures"], usage(gmetad.daemon)

    def close(self, hosts: int, metrics: int = len(METRICS)) -> tuple[Usage, float]:
        """What it used, and how many samples it wrote. A sender that fell behind would make the
        work look cheap, so that voids the measure."""
        used, figures = usage(self.gmetad.daemon).since(self.usage), self.gmetad.status()["figures"]
        datagrams, polled, written = (figures.get(name, 0) - self.figures.get(name, 0) for name in (
            "datagrams_total", "polled_values_total", "samples_written_total"))
        share = (datagrams + polled) / (hosts * metrics * used.seconds / STEP)
        print(f"{self.gmetad.daemon.log_path}: {share:.1%} of the values came", file=sys.stderr)
        assert share > 0.95, "the senders fell behind"
        return used, written


def cost_of(gmetad: Gmetad, used: Usage, samples: float) -> Cost:
    cost = Cost(used.cpu_seconds / samples * 1e6, used.written_bytes / samples)
    print(f"{gmetad.daemon.log_path}: {samples:,.0f} samples, {cost}", file=sys.stderr)
    return cost


def rras_line(rras: Sequence[str]) -> str:
    return "RRAs " + " ".join(f'"{rra}"' for rra in rras)


def cost_of_ours(gmetad: Gmetad, cycles: int) -> Cost:
    """In the steady state, where as many samples reach the RRDs as arrive."""
    time.sleep(CYCLE + STEP)
    window = Window(gmetad)
    time.sleep(cycles * CYCLE)
    used, written = window.close(HOSTS)
    assert gmetad.figure("samples_dropped_total") == 0 and not gmetad.status()["problems"]
    gmetad.daemon.stop()
    return cost_of(gmetad, used, written)


def wait_for_polls(gmetad: Gmetad, count: int) -> None:
    """Returns in the lull after the last of them."""
    def localtime() -> str:
        cluster = gmetad.grid("GET /c/nobody HTTP/1.0").find("CLUSTER")
        return "" if cluster is None else cluster.get("LOCALTIME", "")

    last = localtime()
    for _ in range(count):
        time.sleep(STEP / 8)
        last = wait_for(lambda: (now := localtime()) != last and now or None, "a poll", 600)
    time.sleep(STEP / 2)


def cost_of_stock(gmetad: Gmetad, warm_up: int, polls: int, *helpers: Daemon) -> Cost:
    wait_for_polls(gmetad, warm_up - 1)
    assert gmetad.ask("/").count(b"<METRIC ") == HOSTS * len(METRICS), "stock lacks series"
    wait_for_polls(gmetad, 1)
    before = usage(gmetad.daemon, *helpers)
    wait_for_polls(gmetad, polls)
    stored, used = polls * HOSTS * len(METRICS), usage(gmetad.daemon, *helpers).since(before)
    for daemon in gmetad.daemon, *helpers:
        daemon.stop(seconds=300)
    now = int(time.time())
    assert rows(gmetad.rrds / "c" / host_name(HOSTS - 1) / f"{METRICS[-1]}.rrd",
                now - int(used.seconds), now, STEP), "stock has stored nothing"
    return cost_of(gmetad, used, stored)


def polled_by_ours(host: Host, folder: Path) -> Cost:
    source, = serve_xml(HOSTS, ["c"])
    return cost_of_ours(Gmetad(host, folder, f'data_source "c" {STEP} {source.endpoint}',
                               rras_line(DEFAULT_RRAS), f"max_write_delay {CYCLE}"), cycles=3)


def polled_by_stock(host: Host, folder: Path) -> tuple[Cost, Cost]:
    """Alone, and with rrdcached."""
    source, = serve_xml(HOSTS, ["c"])
    lines = [f'data_source "c" {STEP} {source.endpoint}', rras_line(DEFAULT_RRAS)]
    alone = cost_of_stock(Gmetad(host, folder, *lines, stock=True), 3, STOCK_POLLS)

    address = f"127.0.0.1:{next(PORTS)}"
    (folder / "cache").mkdir()
    cache = host.start(*peer("rrdcached"), "-g", "-l", address, "-b", folder, "-p",
                       folder / "pid", "-w", RRDCACHED_STEPS * STEP,
                       "-j", folder / "cache", "-F")
    wait_for((folder / "pid").exists, "rrdcached")
    cached = cost_of_stock(Gmetad(host, folder, *lines, f"rrdcached_address {address}", stock=True),
                           RRDCACHED_STEPS, 2 * RRDCACHED_STEPS, cache)
    shutil.rmtree(folder)
    return alone, cached


def heard_by_ours(host: Host, folder: Path) -> Cost:
    port = next(PORTS)
    gmetad = Gmetad(host, folder, f'listen "c" {STEP} 127.0.0.1:{port}', rras_line(SHORT_RRAS),
                    f"max_write_delay {CYCLE}")
    with sending(port, HOSTS, STEP):
        return cost_of_ours(gmetad, cycles=3)


def heard_by_stock(host: Host, folder: Path) -> Cost:
    port = next(PORTS)
    (folder / "gmond.conf").write_text(
        'globals { daemonize = no  setuid = no  mute = yes }\ncluster { name = "c" }\n'
        f"udp_recv_channel {{ bind = 127.0.0.1  port = {port}  buffer = 4000000 }}\n"
        f"tcp_accept_channel {{ bind = 127.0.0.1  port = {port} }}\n")
    gmond = host.start(*peer("gmond"), "-f", "-c", folder / "gmond.conf")
    with sending(port, HOSTS, STEP):
        time.sleep(3 * STEP + 5)
        gmetad = Gmetad(host, folder, f'data_source "c" {STEP} 127.0.0.1:{port}',
                        rras_line(SHORT_RRAS), stock=True)
        return cost_of_stock(gmetad, 3, STOCK_POLLS, gmond)


def compared(measure: str, unit: str, ours: float, stock: float, share: int, note: str = "") -> Row:
    return Row(measure, f"{ours:,.1f} {unit} (1/{stock / ours:.1f})", f"{stock:,.1f} {unit}{note}",
               f"1/{share}", ours * share <= stock)


def storing() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="vagus-bench-") as name:
        folders = [Path(name) / str(number) for number in range(4)]
        for folder, rras in zip(folders, [DEFAULT_RRAS, DEFAULT_RRAS, SHORT_RRAS, SHORT_RRAS]):
            make_archive(folder / "rrds/c", HOSTS, STEP, rras)
        hosts = [Host(folder.with_suffix(".logs")) for folder in folders]
        with ThreadPoolExecutor() as threads:
            ours_polled = threads.submit(polled_by_ours, hosts[0], folders[0])
            ours_heard = threads.submit(heard_by_ours, hosts[2], folders[2])
            time.sleep(CYCLE)  # so that stock is measured while ours are
            stock_heard = heard_by_stock(hosts[3], folders[3])
            stock, cached = polled_by_stock(hosts[1], folders[1])
            polled, heard = ours_polled.result(), ours_heard.result()

    yield compared("CPU a stored sample, polled as XML", "µs", polled.microseconds,
                   stock.microseconds, 5, f"; with rrdcached {cached.microseconds:.1f}")
    yield compared("CPU a stored sample, heard directly", "µs", heard.microseconds,
                   stock_heard.microseconds, 8, ", gmond included")
    yield compared("Bytes written a sample", "B", polled.written_bytes, stock.written_bytes, 10,
                   f"; with rrdcached {cached.written_bytes:,.1f}")
