"""Work with no sizes given, beside the same work with the right ones and with generous ones."""
import json
import os
import time
from contextlib import ExitStack, closing, contextmanager
from statistics import median
from typing import Callable, Iterator, NamedTuple, Optional

from benchlib.report import Row
from dispatch.testbed import fresh_cluster
from harness.cgroups import Cgroup
from harness.cluster import Cluster
from harness.paths import BUILD
from harness.processes import Word

MIMIC = BUILD / "tests/bin/mimic"
MIB = 1 << 20
ROUNDS = 3


class Site(NamedTuple):
    cluster: Cluster
    groups: dict[str, Cgroup]


class Outcome(NamedTuple):
    seconds: float
    succeeded: int
    repeated: int  # attempts that did not count


@contextmanager
def on_core(number: int) -> Iterator[None]:
    """For the processes that are started in the block."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[number % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def two_nodes(slots: int, memory: Optional[int] = None) -> Iterator[Site]:
    """A cluster with no history. Each node is `vagus join` in a cgroup, on a core of its own."""
    with ExitStack() as stack:
        groups = {name: stack.enter_context(closing(Cgroup(cores=1, memory=memory)))
                  for name in "ab"}
        cluster = stack.enter_context(fresh_cluster("--nodes", 0))
        for core, (name, group) in enumerate(groups.items()):
            with on_core(core):
                cluster.join(name, None, "--slots", slots, cgroup=group)
        cluster.wait_for_metrics()
        yield Site(cluster, groups)


def time_jobs(cluster: Cluster, work: Callable[[], object]) -> Outcome:
    """Counts the tasks of the jobs that end while `work` runs."""
    def jobs() -> list[dict[str, int]]:
        listed: list[dict[str, int]] = json.loads(
            cluster.vagus("jobs", "--json", "--all", "--limit", "all").stdout)
        return listed

    earlier = {job["id"] for job in jobs() if job["ended"]}
    began = time.perf_counter()
    work()
    seconds = time.perf_counter() - began
    ended = [job for job in jobs() if job["id"] not in earlier]
    return Outcome(seconds, sum(job["succeeded"] for job in ended),
                   sum(job["requeued"] for job in ended))


def run_alike(cluster: Cluster, tasks: int, shape: str, *options: Word) -> Outcome:
    return time_jobs(cluster, lambda: cluster.vagus(
        "run", *options, f"{MIMIC} {shape}", ":::", *range(tasks), check=False, timeout=600))


def medians(*trials: Callable[[], Outcome]) -> list[Outcome]:
    """From rounds that take the trials in turn. The count of successes is the worst round's."""
    rounds = [[trial() for trial in trials] for _ in range(ROUNDS)]
    return [Outcome(median(each.seconds for each in outcomes),
                    min(each.succeeded for each in outcomes),
                    max(each.repeated for each in outcomes)) for outcomes in zip(*rounds)]


def alike(slots: int, memory: Optional[int], tasks: int, shape: str,
          *options: Word) -> Callable[[], Outcome]:
    def trial() -> Outcome:
        with two_nodes(slots, memory) as site:
            return run_alike(site.cluster, tasks, shape, *options)

    return trial


def hungry() -> Iterator[Row]:
    tasks, shape = 40, "1 0.5 300M"
    ours, right, generous = medians(*(alike(4, 512 * MIB, tasks, shape, *options)
                                      for options in [(), ("--mem", "320M"), ("--mem", "450M")]))
    ratio = ours.seconds / right.seconds
    yield Row(f"{tasks} tasks too large to share a node",
              f"{ours.succeeded} succeed, {ours.repeated} gave way; {ours.seconds:.1f} s: "
              f"{ratio:.2f}",
              f"the right `--mem` {right.seconds:.1f} s; a generous one {generous.seconds:.1f} s",
              "all, within 1.15", ours.succeeded == tasks and ratio <= 1.15)


def by_slots(title: str, tasks: int, shape: str, most: float) -> Row:
    ours, slots = medians(alike(1, None, tasks, shape, "--auto"), alike(1, None, tasks, shape))
    ratio = ours.seconds / slots.seconds
    return Row(f"{tasks} tasks that {title}, under `--auto`", f"{ours.seconds:.1f} s: {ratio:.3f}",
               f"a slot each {slots.seconds:.1f} s", f"at most {most}",
               ours.succeeded == tasks and ratio <= most)


def waiting() -> Iterator[Row]:
    yield by_slots("wait 90% of the time", 100, "1 0.1 0", 0.2)


def computing() -> Iterator[Row]:
    yield by_slots("only compute", 60, "0.5 1 0", 1.03)


def run_caught(*options: Word) -> Outcome:
    length, arrival, hogs = 15, 2, 7
    with two_nodes(1) as (cluster, groups):
        def work() -> None:
            run = cluster.start_vagus("run", *options, f"{MIMIC} {length} 1 0", ":::", 1)
            time.sleep(arrival)
            [task] = json.loads(cluster.vagus("ps", "--json").stdout)
            with on_core(list(groups).index(task["node"])):
                for _ in range(hogs):
                    cluster.host.start(MIMIC, 2 * length, 1, 0, cgroup=groups[task["node"]])
            run.process.wait(20 * length)

        return time_jobs(cluster, work)


def caught() -> Iterator[Row]:
    moved, stayed = run_caught("--auto"), run_caught()
    ratio = moved.seconds / stayed.seconds
    yield Row("One long task whose node gets seven busy processes, under `--auto`",
              f"{moved.seconds:.1f} s: {ratio:.2f}", f"staying {stayed.seconds:.1f} s",
              "at most 0.3", moved.succeeded == 1 and ratio <= 0.3)
