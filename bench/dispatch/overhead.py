"""What a task costs: throughput, latency, and a long queue."""
import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Iterator, Sequence

from benchlib.report import Row, percentile
from benchlib.usage import proc_field
from dispatch.testbed import SPAWN, children_of, fresh_cluster, settle, write_numbers
from harness.cluster import Cluster
from harness.paths import BIN
from harness.peers import peer
from harness.processes import Word, words
from harness.waiting import wait_for

TASKS = 5000
ROUNDS = 5
MILLION = 1_000_000
CLIENTS = 16
NO_INPUT = Path("/dev/null")


def seconds_of(cluster: Cluster, command: Sequence[Word], source: Path = NO_INPUT) -> float:
    environment = cluster.environment
    with source.open() as lines:
        start = time.perf_counter()
        subprocess.run(words(command), stdin=lines, env=environment, check=True)
        return time.perf_counter() - start


def throughput(turns: int = ROUNDS) -> Iterator[Row]:
    with fresh_cluster("--slots", 2) as cluster:
        settle(cluster)
        numbers = write_numbers(cluster, TASKS)

        def rate(*command: Word) -> float:
            return TASKS / seconds_of(cluster, [*command, "/bin/true"], numbers)

        rounds = [(rate(BIN / "vagus", "run"), rate("xargs", "-P2", "-n1"), rate(SPAWN, 2, TASKS))
                  for _ in range(turns)]
        parallel = rate(*peer("parallel"), "--will-cite", "-j2")
    ours, xargs, bare = (median(rates) for rates in zip(*rounds))
    yield Row(f"{TASKS:,} x `/bin/true`, 2 slots, tasks a second",
              f"{ours:,.0f}: {ours / xargs:.2f}", f"`xargs -P2` {xargs:,.0f}", "1.35 times",
              ours >= 1.35 * xargs)
    yield Row("The same", f"{ours / bare:.2f}",
              f"bare `posix_spawn` {bare:,.0f}, which is {bare / xargs:.2f} times `xargs`")
    yield Row("The same", f"{ours / parallel:.1f} times", f"GNU parallel {parallel:,.0f}",
              "5 times", ours >= 5 * parallel)


def percentiles(seconds: Sequence[float]) -> str:
    return " / ".join(f"{percentile(seconds, percent) * 1e3:.1f}" for percent in (50, 90, 99))


def latency() -> Iterator[Row]:
    one_task = ["/bin/true", ":::", "x"]
    with fresh_cluster("--slots", 2) as cluster:
        settle(cluster)

        def sample(command: Sequence[Word], clients: int, count: int) -> list[float]:
            with ThreadPoolExecutor(clients) as pool:
                return list(pool.map(lambda _: seconds_of(cluster, command), range(count)))

        for clients, title in (1, "idle cluster"), (CLIENTS, f"{CLIENTS} clients at once"):
            ours = sample([BIN / "vagus", "run", *one_task], clients, 1000)
            theirs = sample([*peer("parallel"), "--will-cite", *one_task], clients, 32)
            yield Row(f"One task, start to exit of `vagus run`, {title}: ms at 50 / 90 / 99%",
                      percentiles(ours), f"GNU parallel {percentiles(theirs)}",
                      "median under 5" if clients == 1 else "",
                      median(ours) < 5e-3 if clients == 1 else None)


def resident_bytes(pid: int) -> int:
    return proc_field(pid, "status", "VmRSS") * 1024


def drain_queue(tasks: int) -> tuple[float, float]:
    """Returns the rate of the first TASKS, and the bytes for each in dispatcher and client."""
    with fresh_cluster("--slots", 2) as cluster:
        assert cluster.supervisor
        dispatcher = children_of(cluster.supervisor.pid)["vagus-dispatche"]
        joblog = cluster.host.folder / "joblog"
        cluster.vagus("drain", "n")
        before = resident_bytes(dispatcher)
        run = cluster.start_vagus("run", "--joblog", joblog, "/bin/true", "::::",
                                  write_numbers(cluster, tasks))
        wait_for(lambda: [job["waiting"] for job in
                          json.loads(cluster.vagus("jobs", "--json").stdout)] == [tasks],
                 "the queue to fill", 120)
        memory = resident_bytes(dispatcher) - before + resident_bytes(run.pid)

        cluster.vagus("resume", "n")
        wait_for(lambda: joblog.read_bytes().count(b"\n") > TASKS, "the tasks to run", 120)
        run.stop(signal.SIGINT)
        lines = joblog.read_text().splitlines()[1:TASKS + 1]
    starts = [float(line.split("\t")[2]) for line in lines]
    return TASKS / (max(starts) - min(starts)), memory / tasks


def million() -> Iterator[Row]:
    rounds = [(drain_queue(MILLION), drain_queue(TASKS)) for _ in range(ROUNDS)]
    long, short = (median(pair[side][0] for pair in rounds) for side in (0, 1))
    size = max(pair[0][1] for pair in rounds)
    yield Row("A million queued: tasks a second", f"{long:,.0f}", f"{TASKS:,} queued: {short:,.0f}",
              "the same, within 5%", long >= 0.95 * short)
    yield Row("A million queued: bytes each, dispatcher and client", f"{size:.0f}", "", "under 200",
              size < 200)
