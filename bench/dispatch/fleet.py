"""The real dispatcher with thousands of light workers, and jobs for them."""
import json
import signal
import subprocess
import time
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NamedTuple

from benchlib.scratch import scratch
from benchlib.usage import own_cpu_seconds
from harness.cluster import PORT, Cluster, start_ready
from harness.hosts import Host
from harness.paths import BUILD
from harness.processes import Daemon, Word
from harness.waiting import wait_for

PROGRAMS = BUILD / "bench" / "bin"
WARMING_SECONDS = 3
WINDOW_SECONDS = 8
PATIENCE_SECONDS = 600
ENDLESS = ("--seconds", "1d", "--policy", "pull")

# Longer than an ended job takes to move to the history.
QUIET_SECONDS = 2


class Counts(NamedTuple):
    connected: int
    running: int
    finished: int
    lapses: int


class Sample(NamedTuple):
    """What happened in some stretch of time."""
    seconds: float
    cpu_seconds: float
    tasks: int

    @property
    def load(self) -> float:
        """The part of a core."""
        return self.cpu_seconds / self.seconds

    @property
    def rate(self) -> float:
        return self.tasks / self.seconds

    def microseconds_a_task(self, idle_load: float = 0) -> float:
        return (self.cpu_seconds - idle_load * self.seconds) / self.tasks * 1e6


class Fleet:
    def __init__(self, host: Host, nodes: int, slots: int) -> None:
        self.nodes = nodes
        self.cluster = Cluster(host)
        self.dispatcher = self.cluster.start_dispatcher()
        self.workers = start_ready(host, PROGRAMS / "bench_nodes", PORT, self.cluster.key,
                                   self.cluster.folder / "gmetad.sock", nodes, slots,
                                   stdout=subprocess.PIPE)
        self.wait_until(lambda counts: counts.connected == nodes, "the nodes to join")

    def counts(self) -> Counts:
        assert self.workers.process.stdout
        self.workers.send(signal.SIGUSR1)
        return Counts(*map(int, self.workers.process.stdout.readline().split()))

    def wait_until(self, condition: Callable[[Counts], bool], what: str) -> None:
        wait_for(lambda: not self.dispatcher.running or condition(self.counts()), what,
                 PATIENCE_SECONDS)
        assert self.dispatcher.running, "the dispatcher has ended"

    def submit(self, *options: Word) -> int:
        """Takes the options of bench_submit, and returns the last job's number."""
        return int(self.cluster.host.run(PROGRAMS / "bench_submit", *options,
                                         cwd=self.cluster.folder, timeout=PATIENCE_SECONDS).stdout)

    def start_submitter(self, *options: Word) -> Daemon:
        return self.cluster.host.start(PROGRAMS / "bench_submit", *options, cwd=self.cluster.folder)

    def occupy(self, tasks: int, *options: Word) -> int:
        """Returns the last job's number, once so many more tasks run that do not end."""
        running = self.counts().running + tasks
        job = self.submit(*ENDLESS, *options)
        self.wait_until(lambda counts: counts.running == running, "the slots to fill")
        return job

    def ask(self, command: str, *arguments: Word) -> Any:
        return json.loads(self.cluster.vagus(command, "--json", *arguments).stdout)

    def cancel(self, job: int) -> None:
        self.cluster.vagus("cancel", job)

    def restart(self) -> float:
        """Kills the dispatcher. Returns the time at which the next one was started."""
        self.dispatcher.stop(signal.SIGKILL)
        wait_for(lambda: self.counts().connected == 0, "the nodes to notice")
        began = time.monotonic()
        self.dispatcher = self.cluster.start_dispatcher()
        return began

    def measure(self, work: Callable[[], object]) -> Sample:
        before = self.counts()
        began, cpu_seconds = time.monotonic(), own_cpu_seconds(self.dispatcher.pid)
        work()
        seconds = time.monotonic() - began
        cpu_seconds = own_cpu_seconds(self.dispatcher.pid) - cpu_seconds
        after = self.counts()
        assert after.lapses == before.lapses and after.connected == self.nodes, \
            "the dispatcher has lost nodes, or fallen behind their metrics"
        return Sample(seconds, cpu_seconds, after.finished - before.finished)

    def steady_state(self) -> Sample:
        time.sleep(WARMING_SECONDS)
        return self.measure(lambda: time.sleep(WINDOW_SECONDS))

    def settle(self) -> None:
        """Waits until the dispatcher's load has stopped falling, or for a minute."""
        previous = float("inf")
        for _ in range(60 // QUIET_SECONDS):
            load = self.measure(lambda: time.sleep(QUIET_SECONDS)).load
            if previous - 0.02 < load < 0.5:
                return
            previous = load


@contextmanager
def fresh_fleet(nodes: int, slots: int) -> Iterator[Fleet]:
    """With the journal on the build's disk, since /tmp may be in memory."""
    with scratch(Host, BUILD) as host:
        yield Fleet(host, nodes, slots)
