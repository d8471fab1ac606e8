"""gmond beside node_exporter, on the same devices. See docs/performance/gmond.md."""
import http.client
import random
import re
import select
import socket
import time
from pathlib import Path
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from benchlib.usage import cpu_seconds, kilobytes
from harness.devices import Server
from harness.gmond import Ear, Gmond, decode
from harness.gpus import Amd, put
from harness.hosts import Host
from harness.paths import SOURCE
from harness.peers import peer
from harness.waiting import wait_for

STEP_SECONDS = 15
ROUNDS = 6
COLLECTORS = "diskstats filesystem netdev infiniband rapl edac drm hwmon".split()
OF_ITSELF = "#", "node_scrape_", "node_exporter_", "promhttp_"


def lay_out_gpu_node(folder: Path) -> Server:
    server = Server(folder)
    server.set_cores(1)
    server.set_disks([f"nvme{number}n1" for number in range(10)], [])
    server.set_interfaces([f"ens{number}" for number in range(4)], ["lo"])
    mounts = "".join(f"/dev/nvme{number}n1 /raid{number} xfs rw 0 0\n" for number in range(4))
    server.rewrite("1/mounts", mounts)
    server.rewrite("self/mountinfo", "".join(
        f"1 0 259:{number} / /raid{number} rw - xfs /dev/nvme{number}n1 rw\n"
        for number in range(4)))
    for number in range(4):
        (folder / f"raid{number}").mkdir()
    for number in range(2):
        server.add_package(number)
    gpus = Amd(server.sys, 8)
    (server.sys / "class/hwmon").mkdir()
    for number in range(8):
        server.add_infiniband(f"mlx5_{number}")
        server.add_memory_controller(number)

        # The other ways to a GPU, by which node_exporter comes.
        device = gpus.device(number)
        sensors = next(device.glob("hwmon/*"))
        put(device, {"uevent": "DRIVER=amdgpu\n"})
        put(sensors, {"name": f"amdgpu{number}\n"})
        (server.sys / f"class/drm/card{number}").symlink_to(device.parent)
        (server.sys / "class/hwmon" / sensors.name).symlink_to(sensors)
    return server


def keep_busy(server: Server, chance: random.Random) -> None:
    """Traffic, use, heat, power and clocks change. Sizes, limits and errors do not."""
    for table in "diskstats", "net/dev":
        server.rewrite(table, re.sub(r"\d{7,}", lambda count: str(
            int(count[0]) + chance.randrange(10**6)), (server.proc / table).read_text()))
    for pattern in ("infiniband/*/ports/1/counters/port_*_[dpw]a*", "powercap/*/energy_uj",
                    "drm/card*/device/*_percent", "drm/card*/device/*_used",
                    "hwmon/*/*1_input", "hwmon/*/*_average"):
        for path in server.sys.glob(f"class/{pattern}"):
            count = int(path.read_text())
            path.write_text(f"{count + chance.randrange(1, 10 + count // 10)}\n")


class Sender:
    """A gmond with every family of the default groups, and what is heard of it."""

    def __init__(self, host: Host, settings: str, step_seconds: int, resend_steps: int) -> None:
        groups = (SOURCE / "gmond/config/default_groups.conf").read_text()
        families = re.findall(r'name = "(\w+)"', groups.split("# A metric for each device")[1])
        rules = "".join(f'metric {{ name = "{name}"  value_threshold = 0 }}\n'
                        for name in ["heartbeat", *families])
        self.ear = Ear()
        self.ear.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)

        # The metadata is repeated once in the time that is measured.
        self.pid = Gmond(host, f"""
            globals {{ plugin_scan_every = {step_seconds * 4 // 3}
                       send_metadata_interval = {ROUNDS * step_seconds} }}
            plugin {{ name = sensors  enabled = no }} {settings} {self.ear.channel}
            collection_group {{ collect_every = {step_seconds}
                                time_threshold = {resend_steps * step_seconds}  {rules} }}""",
                         port=None).daemon.pid
        self.names: set[str] = set()


class Exporter:
    def __init__(self, host: Host, port: int, *flags: str) -> None:
        self.pid = host.start(
            *peer("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{port}",
            "--web.disable-exporter-metrics", "--log.level=error", "--collector.disable-defaults",
            *(f"--collector.{name}" for name in COLLECTORS), *flags).pid
        wait_for(lambda: socket.create_connection(("127.0.0.1", port)), "its port").close()
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.series = 0

    def scrape(self) -> None:
        self.connection.request("GET", "/metrics")
        lines = self.connection.getresponse().read().decode().splitlines()
        self.series = sum(not line.startswith(OF_ITSELF) for line in lines)


def listen_until(senders: list[Sender], deadline: float) -> None:
    by_socket = {sender.ear.socket: sender for sender in senders}
    while (left := deadline - time.monotonic()) > 0:
        for ready in select.select(list(by_socket), [], [], left)[0]:
            by_socket[ready].names.add(decode(ready.recv(65536)).name)


def measure(node: Server, senders: list[Sender], exporters: list[Exporter],
            step_seconds: int) -> dict[int, float]:
    """Each one's milliseconds a reading. The first reading, and the start, are left out."""
    pids = [sender.pid for sender in senders] + [exporter.pid for exporter in exporters]
    began, chance = time.monotonic(), random.Random(1)
    for step in range(ROUNDS + 1):
        listen_until(senders, began + step * step_seconds + 1)
        for exporter in exporters:
            exporter.scrape()
        listen_until(senders, began + (step + 0.5) * step_seconds)
        keep_busy(node, chance)
        if step == 0:
            before = [cpu_seconds(pid) for pid in pids]
    return {pid: (cpu_seconds(pid) - then) * 1e3 / ROUNDS for pid, then in zip(pids, before)}


def node_exporter(step_seconds: int = STEP_SECONDS) -> Iterator[Row]:
    with scratch(Host, Path("/dev/shm")) as host:
        node = lay_out_gpu_node(host.folder)
        of_node = node.settings + f'globals {{ mount_root = "{host.folder}" }}'
        exporters = [
            Exporter(host, 9100, f"--path.procfs={node.proc}", f"--path.sysfs={node.sys}",
                     f"--path.rootfs={host.folder}", "--no-collector.netdev.netlink"),
            Exporter(host, 9101)]
        cases = []
        for title, settings, resend_steps, exporter in (
                ("A GPU node's files, every value sent", of_node, 1, exporters[0]),
                ("The same, unchanged values sent every fourth time", of_node, 4, exporters[0]),
                ("This machine's devices", 'globals { sys_root = "/sys" }', 1, exporters[1])):
            cases.append((title, Sender(host, settings, step_seconds, resend_steps), exporter))
            time.sleep(step_seconds / 15)  # so that none runs in the warm caches of another
        cpu = measure(node, [sender for _, sender, _ in cases], exporters, step_seconds)

        for title, sender, exporter in cases:
            ours, theirs = cpu[sender.pid], cpu[exporter.pid]
            yield Row(f"{title}: CPU a reading",
                      f"{ours:.3g} ms for {len(sender.names) - 1} series ({ours / theirs:.2f})",
                      f"node_exporter {theirs:.3g} ms for {exporter.series}", "1/10",
                      ours <= theirs / 10)
            ours, theirs = (kilobytes(pid, "Rss") / 1024 for pid in (sender.pid, exporter.pid))
            yield Row(f"{title}: RSS", f"{ours:.3g} MB ({ours / theirs:.2f})",
                      f"node_exporter {theirs:.3g} MB", "1/4", ours <= theirs / 4)
            sender.ear.close()
