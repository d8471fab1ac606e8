"""What goes on during the soak, each kind in a thread of its own."""
import itertools
import socket
import sys
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPException
from threading import Event
from typing import Callable

from harness.cluster import HTTP_PORT, METRICS_PORT
from harness.spoof import Metric, Spoof
from harness.waiting import wait_for
from soak.incidents import COOL, SICK, Incidents
from soak.site import PAST_ALERTS, Site, usage_of

PASSING_HOSTS = 20
TASKS = 40
UNANSWERED = "no dispatcher answers"
PAGES = ["api/v1/grid", "api/v1/hosts", "api/v1/host?host=witness", "metrics", "",
         "api/v1/history?host=witness&metric=clock&range=600",
         "api/v1/alerts", "api/v1/rules", "api/v1/annotations",
         "api/v1/history?host=witness&metric=max(soak_wear)&range=600",
         "graph.php?c=vagus&h=witness&m=clock&r=hour"]
JOB_PAGES = ["api/v1/nodes", "api/v1/jobs"]


def repeat(action: Callable[[int], None], pause: float, until: Event) -> None:
    for turn in itertools.takewhile(lambda _: not until.wait(pause), itertools.count()):
        action(turn)


def of_device(family: str, device: object, dmax: int = 0) -> Metric:
    return Metric(f"{family}_{device}", family=family, labels=(("device", str(device)),), dmax=dmax)


class Traffic:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.counts: Counter[str] = Counter()
        self.over, self.closed = Event(), Event()
        self.incidents = Incidents(site)
        with site.head.inside():
            self.channel = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        empty, _ = usage_of(site.daemons["gmetad"].pid)
        self.fill_logbook()
        self.logbook_mib = usage_of(site.daemons["gmetad"].pid)[0] - empty
        self.pool = ThreadPoolExecutor()
        self.sender = self.pool.submit(repeat, self.send_metrics, 1, self.closed)
        self.threads = [self.pool.submit(repeat, *kind, self.over) for kind in [
            (self.run_job, 3), (self.view, 2), (self.have_incident, 3)]]

    def close(self) -> None:
        """The metrics go on until the last incident is over."""
        self.over.set()
        wait(self.threads)
        self.closed.set()
        for thread in *self.threads, self.sender:
            thread.result()

    def count(self, kind: str, failure: object) -> None:
        self.counts[kind] += 1
        if failure:
            self.counts[f"failed {kind}"] += 1
            print(f"{time.strftime('%X')} {kind}: {failure}", file=sys.stderr)

    def send(self, host: Spoof, metric: Metric, value: float) -> None:
        for datagram in *host.heartbeat(5), host.describe(metric), host.value(metric.name, value):
            self.channel.sendto(datagram, (self.site.head.address, METRICS_PORT))

    def fill_logbook(self) -> None:
        """It grows up to its limit, as a leak would. Once it is full, any growth is a leak."""
        def flap() -> bool:
            for value in [1, 0] * 200:
                self.send(Spoof("10.0.0.1", "witness"), Metric("soak_flap", dmax=20), value)
            return self.site.count_past_alerts() >= PAST_ALERTS

        wait_for(flap, "a full logbook", 120)
        # A note has the logbook saved at once, so that no kill can empty it again.
        self.incidents.notes.append("the logbook is full")
        self.site.ask("note", self.incidents.notes[-1])

    def send_metrics(self, turn: int) -> None:
        """Each second one host, one metric name and one device come, and as many fall silent.
        A device wears as it ages, so its alert fires and is gone with it."""
        witness = Spoof("10.0.0.1", "witness")
        self.send(witness, Metric("clock"), time.time())
        for number in range(turn, turn + PASSING_HOSTS):
            host = Spoof(f"10.1.{number // 250}.{number % 250}", f"passing-{number}")
            self.send(host, Metric("load_one"), turn % 7)
            self.send(witness, Metric(f"passing_{number}", dmax=20), turn)
            self.send(witness, of_device("soak_wear", number, dmax=20),
                      turn + PASSING_HOSTS - number)
        for device, value in enumerate([COOL, self.incidents.temperature]):
            self.send(Spoof(self.site.addresses[SICK], SICK), of_device("soak_temp", device), value)
        self.counts.update(["hosts", "metrics", "devices"])

    def have_incident(self, turn: int) -> None:
        self.count("incidents", self.incidents.run(turn))

    def run_job(self, turn: int) -> None:
        vagus = self.site.cluster.vagus
        words = ["sleep 0.05; echo", ":::", *map(str, range(TASKS))]
        while True:
            result = vagus("submit" if turn % 2 else "run", *words, check=False, timeout=300)
            if UNANSWERED not in result.stderr:
                break
            time.sleep(0.2)  # the dispatcher is being restarted, and has accepted nothing
        if turn % 2 and result.returncode == 0:
            job = result.stdout.strip()
            while UNANSWERED in (result := vagus("logs", "-f", job, check=False)).stderr:
                time.sleep(0.2)

        # The log of a batch job also has what a lost attempt had printed.
        lines = set(result.stdout.split()) if turn % 2 else result.stdout.split()
        whole = result.returncode == 0 and sorted(map(int, lines)) == list(range(TASKS))
        self.count("jobs", not whole and f"{result.args[-TASKS - 3]}: {result.stderr}")

    def fetch(self, page: str, size: int = -1) -> None:
        start, failure = time.time(), None
        address = f"http://{self.site.head.address}:{HTTP_PORT}/{page}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    address, timeout=30) as response:
                response.read(None if size < 0 else size)
        except (OSError, HTTPException) as error:
            failure = f"/{page}: {error}"
        needed = ["gmetad", "dispatcher"] if page in JOB_PAGES else ["gmetad"]
        if not any(self.site.was_away(start, name) for name in needed):
            self.count("requests", failure)

    def view(self, turn: int) -> None:
        """A viewer loads some pages, hears an event, and hangs up."""
        pages = PAGES + JOB_PAGES
        for page in (pages[(3 * turn + offset) % len(pages)] for offset in range(3)):
            self.fetch(page)
        self.fetch("api/v1/events", 10)
        self.counts["viewers"] += 1
