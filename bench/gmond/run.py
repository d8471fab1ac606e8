"""gmond beside stock gmond, with the same configuration. See docs/performance/gmond.md."""
import itertools
import re
import socket
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Iterator, NamedTuple

from benchlib import report
from benchlib.report import Row
from benchlib.scratch import scratch
from benchlib.usage import cpu_seconds, kilobytes
from gmond.exporter import node_exporter
from harness.cgroups import Cgroup
from harness.gmond import PORT, Ear, Gmond, debian_configuration, group, udp_socket_state
from harness.hosts import Host, Network
from harness.many_threads import ManyThreads
from harness.paths import BUILD
from harness.waiting import wait_for

FLOOD = BUILD / "bench/bin/bench_flood"
METRICS = 30
IDLE_SECONDS = 120  # a multiple of the 20 and 40 s of Debian's groups
STARTING_SECONDS = 30
SLEEPERS = 300  # processes; our default configuration looks at each, every second
THREADS_SECONDS = 30

# Stock gmond can have no larger a socket buffer than the system's limit, so both get that.
BUFFER_BYTES = min(int(Path("/proc/sys/net/core/rmem_max").read_text()), 8 << 20)
RECEIVER = f"""globals {{ mute = yes }}
udp_recv_channel {{ port = {PORT}  buffer = {BUFFER_BYTES} }}
tcp_accept_channel {{ port = {PORT} }}"""


def ratio_row(measure: str, ours: float, stock: float, unit: str, most: float, target: str) -> Row:
    return Row(measure, f"{ours:.3g} {unit} ({ours / stock:.3f} of stock)", f"{stock:.4g} {unit}",
               target, ours <= stock * most)


def add_sensors(sys_root: Path) -> None:
    """A server's worth, in plain files: two sockets of 16 cores, and six fans."""
    chips = [{"name": "coretemp", "temp1_label": f"Package id {package}",
              **{f"temp{core + 2}_label": f"Core {core}" for core in range(16)},
              **{f"temp{index + 1}_input": "50000" for index in range(17)}} for package in range(2)]
    chips.append({"name": "nct6775", **{f"fan{fan + 1}_input": "1200" for fan in range(6)}})
    for number, files in enumerate(chips):
        folder = sys_root / f"class/hwmon/hwmon{number}"
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text + "\n")


def milliseconds_a_minute(pids: list[int], seconds: float) -> list[float]:
    before = [cpu_seconds(pid) for pid in pids]
    time.sleep(seconds)
    return [(cpu_seconds(pid) - then) * 1e3 * 60 / seconds for pid, then in zip(pids, before)]


def agents(idle_seconds: int = IDLE_SECONDS,
           starting_seconds: int = STARTING_SECONDS) -> Iterator[Row]:
    """Each agent is alone on a host of its own, and all are measured over the same time."""
    debian = debian_configuration()
    busy = re.sub(r"(collect_every|time_threshold) = \d+", r"\1 = 1", debian) \
        .replace("deaf = no", "deaf = yes")
    with scratch(Network) as network:
        add_sensors(network.folder / "sys")
        own = subprocess.check_output(["gmond", "-t"], text=True) + \
            f'plugin {{ name = sensors param sys_root {{ value = "{network.folder}/sys" }} }}'
        others = network.add("others")
        others.start("sh", "-c", f"for _ in $(seq {SLEEPERS}); do "
                     f"sleep {idle_seconds + starting_seconds + 10} & done; wait")
        gmonds: list[Gmond] = []
        for text, stock in zip([debian, debian, busy, busy, own], itertools.cycle([False, True])):
            machine = network.add(f"n{len(gmonds)}")
            machine.set_plugged(False)
            gmonds.append(Gmond(machine, text, stock=stock, bare=True, port=None))
            time.sleep(0.17)  # so that none runs in the warm caches of another
        time.sleep(3)
        pids = [gmond.daemon.pid for gmond in gmonds]
        cpu = milliseconds_a_minute(pids, idle_seconds)
        pss, rss = ([kilobytes(pid, kind) / 1024 for pid in pids] for kind in ("Pss", "Rss"))
        counts = [len(gmonds[at].metrics(f"n{at}")) - 1 for at in (0, 1, 4)]
        assert counts[0] == counts[1] and "cpu_temp" in gmonds[4].metrics("n4")
        others.start("sh", "-c", f"for _ in $(seq {2 * starting_seconds}); do sleep 0.5; done")
        (starting,) = milliseconds_a_minute(pids[4:], starting_seconds)

    yield ratio_row("CPU, Debian's default configuration", cpu[0], cpu[1], "ms/min", 1 / 10, "1/10")
    yield ratio_row("CPU, deaf, everything each second", cpu[2], cpu[3], "ms/min", 2 / 3, "2/3")
    yield ratio_row("PSS, the same", pss[2], pss[3], "MB", 1, "no more")
    yield ratio_row("RSS, the same", rss[2], rss[3], "MB", 1, "no more")
    yield Row(f"Our default configuration, {counts[2]} metrics with sensors, "
              f"beside {SLEEPERS} idle processes",
              f"{cpu[4]:.3g} ms/min, {pss[4]:.2g} MB PSS")
    yield Row("The same, while two processes start each second", f"{starting:.3g} ms/min")


def flood(kind: str, hosts: int, rate: int, count: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen([FLOOD, kind, *map(str, (PORT, hosts, rate, count))],
                            stdout=subprocess.PIPE)


def finish(sender: "subprocess.Popen[bytes]") -> int:
    """Returns how many it sent, once the receiver has taken them."""
    sent = int(sender.communicate()[0])
    wait_for(lambda: udp_socket_state(PORT).queued == 0, "the receiver to catch up")
    return sent


def dump() -> tuple[float, bytes]:
    began = time.monotonic()
    pieces = []
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        while piece := connection.recv(1 << 20):
            pieces.append(piece)
    return time.monotonic() - began, b"".join(pieces)


class Holding(NamedTuple):
    series_bytes: float
    dump_seconds: float
    lost: int
    sent: int
    datagram_microseconds: float


def hold(host: Host, stock: bool, hosts: int) -> Holding:
    gmond = Gmond(host, RECEIVER, stock=stock)
    sockets = host.run("ss", "-uanm", f"sport = {PORT}").stdout
    assert f",rb{2 * BUFFER_BYTES}," in sockets, sockets  # the kernel doubles what is asked for
    pid, series = gmond.daemon.pid, hosts * METRICS
    empty = kilobytes(pid)
    for _ in range(8):  # until none is missing for a datagram that was dropped
        finish(flood("describe", hosts, 20000, 2 * series))
        full = kilobytes(pid)
        if dump()[1].count(b"<METRIC ") == series:
            break
    else:
        raise AssertionError("the receiver never held every series")
    seconds = statistics.median(dump()[0] for _ in range(3))

    dropped = udp_socket_state(PORT).dropped
    sender = flood("values", hosts, 20000, 20000 * 60)
    time.sleep(0.2)
    until = time.monotonic() + 3
    while time.monotonic() < until:
        dump()
    sender.terminate()
    sent = finish(sender)
    lost = udp_socket_state(PORT).dropped - dropped

    dropped, used = udp_socket_state(PORT).dropped, cpu_seconds(pid)
    taken = finish(flood("values", hosts, 50000, 250000)) - udp_socket_state(PORT).dropped + dropped
    used = cpu_seconds(pid) - used
    gmond.daemon.stop()
    return Holding((full - empty) * 1024 / series, seconds, lost, sent, used / taken * 1e6)


def receivers(hosts: int) -> Iterator[Row]:
    with scratch(Host) as host:
        ours, stock = hold(host, False, hosts), hold(host, True, hosts)
    size = f"{hosts:,} hosts x {METRICS}"
    yield ratio_row(f"Memory a series, {size}", ours.series_bytes, stock.series_bytes, "bytes",
                    1 / 40, "1/40")
    yield ratio_row(f"XML dump, {size}", ours.dump_seconds * 1e3, stock.dump_seconds * 1e3, "ms",
                    1 / 5, "1/5")
    yield Row(f"Datagrams lost during dumps at 20,000/s, {size}, "
              f"both with a `buffer` of {BUFFER_BYTES >> 10:,} KiB",
              f"{ours.lost:,} of {ours.sent:,}", f"{stock.lost:,} of {stock.sent:,}", "none",
              ours.lost == 0)
    yield ratio_row(f"CPU a datagram at 50,000/s, {size}", ours.datagram_microseconds,
                    stock.datagram_microseconds, "µs", 1 / 2, "1/2")


def thousand_hosts() -> Iterator[Row]:
    return receivers(1000)


def ten_thousand_hosts() -> Iterator[Row]:
    return receivers(10000)


def reaction() -> Iterator[Row]:
    """From the start of a busy process until a datagram shows it."""
    delays = []
    with scratch(Host) as host, closing(Ear()) as ear:
        Gmond(host, ear.channel + "globals { default_metrics = yes }", port=None)
        for attempt in range(8):
            while float(ear.until("cpu_user")[-1].value or 0) > 5:
                continue
            time.sleep(attempt / 8)
            began = time.monotonic()
            hog = host.start("timeout", "20", "sh", "-c", "while :; do :; done")
            while float(ear.until("node_foreign_runnable")[-1].value or 0) < 1:
                continue
            delays.append(time.monotonic() - began)
            ear.until("heartbeat")
            hog.stop()
            while float(ear.until("node_foreign_runnable")[-1].value or 0) >= 1:
                continue
    yield Row("A busy process shows, with our default configuration; slowest of 8",
              f"{max(delays):.2f} s", "", "2 s", max(delays) <= 2)


def beside_threads(processes: int, threads: int) -> Iterator[Row]:
    """In a cgroup with a quota, so that the rest of the machine is not in the count."""
    size = f"{processes} x {threads:,} sleeping threads"
    delays = []
    with closing(Cgroup(cores=1.5)) as node, scratch(Host) as host, closing(Ear()) as ear:
        server = ManyThreads(host, processes, threads, cgroup=node)
        gmond = Gmond(host, ear.channel + 'globals { default_metrics = yes  node_scope = cgroup  '
                      'sys_root = "/sys" }' + group("node_foreign_runnable", every=1, threshold=1),
                      port=None, cgroup=node)

        def load() -> float:
            return float(ear.until("node_foreign_runnable")[-1].value or 0)

        host.start("sh", "-c", f"for _ in $(seq {4 * THREADS_SECONDS}); do sleep 0.5; done")
        ear.until("node_foreign_runnable", 5)
        (cpu,) = milliseconds_a_minute([gmond.daemon.pid], THREADS_SECONDS)
        ear.skip_backlog()
        for step, busy in enumerate([1, 4, 0, 6]):
            load()
            time.sleep(step / 4)
            began = time.monotonic()
            server.set_busy(busy)
            while load() != busy and time.monotonic() - began < 10:
                continue
            delays.append(time.monotonic() - began)
    yield Row(f"CPU beside {size}", f"{cpu / 600:.2g}% of a core", "", "0.5%", cpu / 600 < 0.5)
    yield Row("The count is right after some wake or stop; slowest of 4", f"{max(delays):.2f} s",
              "", "2 s", max(delays) <= 2)


def many_threads() -> Iterator[Row]:
    for processes, threads in (1, 2000), (1, 20000), (20, 1000):
        yield from beside_threads(processes, threads)


def headline() -> Iterator[Row]:
    yield from agents(idle_seconds=40, starting_seconds=4)
    yield from node_exporter(step_seconds=4)
    yield from thousand_hosts()


report.main([agents, node_exporter, thousand_hosts, ten_thousand_hosts, reaction, many_threads,
             headline])
