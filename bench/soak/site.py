"""A head and three nodes on lossy links, each daemon of which can be restarted."""
import json
import math
import os
import time
import urllib.request
from functools import partial
from threading import Lock
from typing import Any, Callable

from benchlib.usage import proc_field
from harness.cluster import HTTP_PORT, Cluster
from harness.hosts import Network
from harness.processes import Daemon
from soak.webhook import Webhook

NODES = ["n1", "n2", "n3"]
STEP = 5
LOSS_PERCENT = 3
ALERTS = ["default_alerts on", 'alert "hot" "max(soak_temp) > 85"', 'drain_on "hot"',
          'alert "worn" "soak_wear > 10"', 'alert "flapping" "soak_flap > 0"', "notify_wait 1"]
PAST_ALERTS = 10_000  # the most that the logbook keeps

Usage = tuple[float, int]


def usage_of(pid: int) -> Usage:
    """Anonymous resident memory in MiB, and open descriptors."""
    return proc_field(pid, "status", "RssAnon") / 1024, len(os.listdir(f"/proc/{pid}/fd"))


class Site:
    def __init__(self, network: Network) -> None:
        self.head = network.add("head")
        self.cluster = cluster = Cluster(self.head)
        self.webhook = Webhook(self.head)
        self.addresses: dict[str, str] = {}
        self.restarting = Lock()
        self.starters: dict[str, Callable[[], Daemon]] = {
            "gmetad": partial(cluster.start_gmetad, 'RRAs "RRA:AVERAGE:0.5:1:2000"', "host_dmax 30",
                              f"http_listen {self.head.address}:{HTTP_PORT}",
                              f'dispatcher_socket "{cluster.folder}/control.sock"', *ALERTS,
                              f'notify webhook "{self.webhook.url}" "hot" "worn"'),
            "dispatcher": partial(cluster.start_dispatcher, "--keep", "1m")}
        for name in NODES:
            machine = network.add(name)
            self.addresses[name] = machine.address
            machine.run("nft", "-f", "-", input=f"""table netdev loss {{ chain in {{
                type filter hook ingress device eth0 priority 0
                numgen random mod 100 < {LOSS_PERCENT} drop; }}
            }}""")
            self.starters[f"gmond {name}"] = partial(cluster.start_gmond, name, machine)
            self.starters[f"worker {name}"] = partial(cluster.start_worker, name, machine, slots=2)
        self.daemons = {name: start() for name, start in self.starters.items()}
        self.restarts = 0
        self.outages: dict[str, list[tuple[float, float]]] = {name: [] for name in self.daemons}

    def restart(self, name: str, signal: int) -> None:
        down = time.time()
        self.outages[name].append((down, math.inf))
        with self.restarting:
            self.daemons[name].stop(signal)
            self.daemons[name] = self.starters[name]()
        self.outages[name][-1] = down, time.time()
        self.restarts += 1

    def ask(self, *words: str) -> Any:
        """Runs a command of `vagus` between two restarts, and returns the JSON that it prints."""
        with self.restarting:
            return json.loads(self.cluster.vagus(*words).stdout or "null")

    def reload_with(self, rule: str) -> list[str]:
        """Has gmetad take one more rule in place of the last such, and returns its rules' names."""
        config = self.cluster.folder / "gmetad.conf"
        with self.restarting:
            kept = config.read_text().partition("# reloaded\n")[0]
            config.write_text(f'{kept}# reloaded\nalert "{rule}" "clock < 0"\n')
            self.cluster.vagus("reload")
            rules = json.loads(self.cluster.vagus("alerts", "--rules", "--json").stdout)
        return [each["name"] for each in rules]

    def count_past_alerts(self) -> int:
        address = f"http://{self.head.address}:{HTTP_PORT}/api/v1/annotations?kind=alert&limit=1"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
            return int(json.load(answer)["total"])

    def was_away(self, since: float, name: str) -> bool:
        """A daemon that is back gets a moment to hear from the hosts."""
        return any(up + STEP >= since for _, up in self.outages[name])
