"""CPU and bytes for each stored sample, at 1,000 hosts."""
import os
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
CYCLE = 40 * STEP  # max_write_delay's default for 10,000 hosts or more, at Ganglia's step
LONG_CYCLE_STEPS = 120  # and for 1,000
STOCK_POLLS = 16
RRDCACHED_STEPS = 20  # its default delay, 300 s


class Scale(NamedTuple):
    hosts: int = HOSTS
    step: int = STEP


class Cost(NamedTuple):
    microseconds: float
    written_bytes: float


class Window:
    """What our gmetad does from now on."""

    def __init__(self, gmetad: Gmetad) -> None:
        self.gmetad = gmetad
        self.figures, self.usage = gmetad.status()["figures"], usage(gmetad.daemon)

    def close(self, hosts: int, metrics: int = len(METRICS),
              step: int = STEP) -> tuple[Usage, float]:
        """What it used, and how many samples it wrote. A sender that fell behind would make the
        work look cheap, so that voids the measure."""
        used, figures = usage(self.gmetad.daemon).since(self.usage), self.gmetad.status()["figures"]
        datagrams, polled, written = (figures.get(name, 0) - self.figures.get(name, 0) for name in (
            "datagrams_total", "polled_values_total", "samples_written_total"))
        share = (datagrams + polled) / (hosts * metrics * used.seconds / step)
        print(f"{self.gmetad.daemon.log_path}: {share:.1%} of the values came", file=sys.stderr)
        assert share > 0.95, "the senders fell behind"
        return used, written


def cost_of(gmetad: Gmetad, used: Usage, samples: float) -> Cost:
    cost = Cost(used.cpu_seconds / samples * 1e6, used.written_bytes / samples)
    print(f"{gmetad.daemon.log_path}: {samples:,.0f} samples, {cost}", file=sys.stderr)
    return cost


def rras_line(rras: Sequence[str]) -> str:
    return "RRAs " + " ".join(f'"{rra}"' for rra in rras)


def delay_lines(step: int) -> list[str]:
    return [] if step == 15 else [f"max_write_delay {LONG_CYCLE_STEPS * step}"]


def cost_of_ours(gmetad: Gmetad, scale: Scale = Scale()) -> Cost:
    """In the steady state, where as many samples reach the RRDs as arrive."""
    time.sleep((LONG_CYCLE_STEPS + 1) * scale.step)
    window = Window(gmetad)
    time.sleep(LONG_CYCLE_STEPS * scale.step)
    used, written = window.close(scale.hosts, step=scale.step)
    assert gmetad.figure("samples_dropped_total") == 0 and not gmetad.status()["problems"]
    gmetad.daemon.stop()
    return cost_of(gmetad, used, written)


def wait_for_polls(gmetad: Gmetad, count: int, step: int) -> None:
    """Returns in the lull after the last of them."""
    def localtime() -> str:
        cluster = gmetad.grid("GET /c/nobody HTTP/1.0").find("CLUSTER")
        return "" if cluster is None else cluster.get("LOCALTIME", "")

    last = localtime()
    for _ in range(count):
        time.sleep(step / 8)
        last = wait_for(lambda: (now := localtime()) != last and now or None, "a poll", 600)
    time.sleep(step / 2)


def cost_of_stock(gmetad: Gmetad, warm_up: int, polls: int, *helpers: Daemon,
                  scale: Scale = Scale()) -> Cost:
    wait_for_polls(gmetad, warm_up - 1, scale.step)
    assert gmetad.ask("/").count(b"<METRIC ") == scale.hosts * len(METRICS), "stock lacks series"
    wait_for_polls(gmetad, 1, scale.step)
    before = usage(gmetad.daemon, *helpers)
    wait_for_polls(gmetad, polls, scale.step)
    stored = polls * scale.hosts * len(METRICS)
    used = usage(gmetad.daemon, *helpers).since(before)
    for daemon in gmetad.daemon, *helpers:
        daemon.stop(seconds=300)
    now = int(time.time())
    assert rows(gmetad.rrds / "c" / host_name(scale.hosts - 1) / f"{METRICS[-1]}.rrd",
                now - int(used.seconds), now, scale.step), "stock has stored nothing"
    return cost_of(gmetad, used, stored)


def polled_by_ours(host: Host, folder: Path, scale: Scale = Scale()) -> Cost:
    source, = serve_xml(scale.hosts, ["c"])
    return cost_of_ours(Gmetad(host, folder, f'data_source "c" {scale.step} {source.endpoint}',
                               rras_line(DEFAULT_RRAS), *delay_lines(scale.step)), scale)


def polled_by_stock(host: Host, folder: Path, cache_steps: int = 0, scale: Scale = Scale()) -> Cost:
    """Alone, or with an rrdcached whose delay is that many steps."""
    source, = serve_xml(scale.hosts, ["c"])
    lines = [f'data_source "c" {scale.step} {source.endpoint}', rras_line(DEFAULT_RRAS)]
    if not cache_steps:
        return cost_of_stock(Gmetad(host, folder, *lines, stock=True), 3, STOCK_POLLS,
                             scale=scale)

    address, journal = f"127.0.0.1:{next(PORTS)}", folder / f"cache{cache_steps}"
    journal.mkdir()
    cache = host.start(*peer("rrdcached"), "-g", "-l", address, "-b", folder, "-p",
                       journal / "pid", "-w", cache_steps * scale.step, "-j", journal)
    wait_for((journal / "pid").exists, "rrdcached")
    # It writes all its files at about one time, so the measure begins and ends between two such.
    return cost_of_stock(Gmetad(host, folder, *lines, f"rrdcached_address {address}", stock=True),
                         cache_steps // 4, cache_steps, cache, scale=scale)


def heard_by_ours(host: Host, folder: Path) -> Cost:
    port = next(PORTS)
    gmetad = Gmetad(host, folder, f'listen "c" {STEP} 127.0.0.1:{port}', rras_line(SHORT_RRAS),
                    *delay_lines(STEP))
    with sending(port, HOSTS, STEP):
        return cost_of_ours(gmetad)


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


def bytes_rows(ours: Cost, cached: Cost, equal: Cost, note: str = "") -> Iterator[Row]:
    """`cached` is with rrdcached's default delay, and `equal` with ours."""
    yield compared("Bytes written a sample, each with its default delay", "B", ours.written_bytes,
                   cached.written_bytes, 4, f" with rrdcached{note}")
    yield Row(f"The same, both with a delay of {LONG_CYCLE_STEPS} steps",
              f"{ours.written_bytes:,.1f} B: {ours.written_bytes / equal.written_bytes:.2f}",
              f"{equal.written_bytes:,.1f} B with rrdcached")


def storing() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="vagus-bench-") as name:
        folders = [Path(name) / str(number) for number in range(4)]
        for folder, rras in zip(folders, [DEFAULT_RRAS, DEFAULT_RRAS, SHORT_RRAS, SHORT_RRAS]):
            make_archive(folder / "rrds/c", HOSTS, STEP, rras)
        hosts = [Host(folder.with_suffix(".logs")) for folder in folders]
        with ThreadPoolExecutor() as threads:
            ours_polled = threads.submit(polled_by_ours, hosts[0], folders[0])
            ours_heard = threads.submit(heard_by_ours, hosts[2], folders[2])
            stock_heard = heard_by_stock(hosts[3], folders[3])
            equal = polled_by_stock(hosts[1], folders[1], LONG_CYCLE_STEPS)
            stock, cached = (polled_by_stock(hosts[1], folders[1], steps)
                             for steps in (0, RRDCACHED_STEPS))
            polled, heard = ours_polled.result(), ours_heard.result()

    yield compared("CPU a stored sample, polled as XML", "µs", polled.microseconds,
                   min(stock.microseconds, cached.microseconds, equal.microseconds), 12,
                   f", the least of: alone {stock.microseconds:.1f}; with rrdcached "
                   f"{cached.microseconds:.1f}, or at our delay {equal.microseconds:.1f}")
    yield compared("CPU a stored sample, heard directly", "µs", heard.microseconds,
                   stock_heard.microseconds, 8, ", gmond included")
    yield from bytes_rows(polled, cached, equal, f"; {stock.written_bytes:,.0f} without")
