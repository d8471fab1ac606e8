"""The policies on four one-slot nodes, each a cgroup with a part of a core."""
import os
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Iterator, NamedTuple

from benchlib.report import Row
from dispatch.testbed import children_of, fresh_cluster
from harness.cgroups import Cgroup
from harness.cluster import Cluster
from harness.paths import BIN, BUILD
from harness.processes import words

BURN = BUILD / "bench/bin/bench_burn"
UNEVEN = {"a": 0.1, "b": 0.2, "c": 0.4, "loaded": 0.8}
EVEN = dict.fromkeys(UNEVEN, 0.3)
HOGS = 3
ARRIVAL_SECONDS = 1
SAMPLE_SECONDS = 1
ROUNDS = 3


class Trial(NamedTuple):
    tasks: int
    options: tuple[str, ...] = ()
    cores: dict[str, float] = UNEVEN
    cpu_seconds: float = 5
    loaded_before: bool = False
    metrics: bool = True
    delay: float = 0  # seconds from the nodes' first metrics to the start


class Outcome(NamedTuple):
    seconds: float
    daemon_seconds: float  # of CPU, inside the nodes


def core_of(node: str) -> int:
    """The loaded node has one core, and the rest share another."""
    return sorted(os.sched_getaffinity(1))[node == "loaded"]


def pin(pid: int, node: str) -> None:
    os.sched_setaffinity(pid, [core_of(node)])


def cpu_seconds_of(pids: list[int]) -> float:
    return sum(int(thread.read_text().split()[0]) for pid in pids
               for thread in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def start_node(cluster: Cluster, name: str, group: Cgroup, metrics: bool) -> list[int]:
    """Returns the ids of its daemons."""
    pin(0, name)
    try:
        if metrics:
            top = cluster.join(name, None, "--slots", 1, cgroup=group).pid
        else:
            top = cluster.start_worker(name, cgroup=group).pid
    finally:
        os.sched_setaffinity(0, os.sched_getaffinity(1))
    children = list(children_of(top).values())
    return [top, *children, *(pid for child in children for pid in children_of(child).values())]


def run_trial(trial: Trial) -> Outcome:
    with ExitStack() as stack:
        groups = {name: stack.enter_context(closing(Cgroup(cores=cores)))
                  for name, cores in trial.cores.items()}
        cluster = stack.enter_context(fresh_cluster("--nodes", 0))
        daemons = [pid for name, group in groups.items()
                   for pid in start_node(cluster, name, group, trial.metrics)]

        def start_hogs() -> None:
            for _ in range(HOGS):
                pin(cluster.host.start(BURN, 30, cgroup=groups["loaded"]).pid, "loaded")

        if trial.loaded_before:
            start_hogs()
        for name in groups if trial.metrics else ():
            foreign = HOGS if trial.loaded_before and name == "loaded" else 0
            cluster.wait_for_node(name, lambda node: node["foreign"] == foreign, "to settle")
        time.sleep(trial.delay)

        command = words([BIN / "vagus", "run", *trial.options, BURN, ":::",
                         *[str(trial.cpu_seconds / trial.tasks)] * trial.tasks])
        used, start = cpu_seconds_of(daemons), time.perf_counter()
        run = subprocess.Popen(command, env=cluster.environment)
        if not trial.loaded_before:
            with suppress(subprocess.TimeoutExpired):
                run.wait(ARRIVAL_SECONDS)
            start_hogs()
        assert run.wait() == 0
        outcome = Outcome(time.perf_counter() - start, cpu_seconds_of(daemons) - used)
    return outcome


def compare(*trials: Trial, turns: int = ROUNDS) -> list[Outcome]:
    """The median of each, from rounds that take them in turn. From round to round, the load
    arrives at another point between two of gmond's samples."""
    rounds = [[run_trial(trial._replace(delay=SAMPLE_SECONDS * turn / turns)) for trial in trials]
              for turn in range(turns)]
    return [sorted(outcomes)[turns // 2] for outcomes in zip(*rounds)]


def ideal_seconds(cpu_seconds: float) -> float:
    before = sum(UNEVEN.values())
    after = before - UNEVEN["loaded"] * HOGS / (HOGS + 1)
    return ARRIVAL_SECONDS + (cpu_seconds - before * ARRIVAL_SECONDS) / after


def best_seconds(trial: Trial) -> float:
    """With whole tasks, no overhead, and knowledge of the load to come."""
    def seconds_for(node: str, work: float) -> float:
        alone = work / trial.cores[node]
        return alone + HOGS * max(alone - ARRIVAL_SECONDS, 0) * (node == "loaded")

    return sorted(seconds_for(node, count * trial.cpu_seconds / trial.tasks)
                  for node in trial.cores for count in range(1, trial.tasks + 1))[trial.tasks - 1]


def ratio_row(measure: str, ours: float, name: str, theirs: float, most: float = 0) -> Row:
    row = Row(measure, f"{ours:.2f} s: {ours / theirs:.3f}", f"{name} {theirs:.2f} s")
    return row._replace(target=f"at most {most}", met=ours <= most * theirs) if most else row


def many_tasks(turns: int = ROUNDS) -> Iterator[Row]:
    equal = ",".join(f"{name}=1" for name in UNEVEN)
    adaptive, pull, wrr, static = compare(
        Trial(250), Trial(250, ("--policy", "pull")), Trial(250, ("--policy", "wrr")),
        Trial(250, ("--policy", "static", "--weights", equal)), turns=turns)
    yield ratio_row("Uneven cluster, 250 tasks: `adaptive`", adaptive.seconds, "`pull`",
                    pull.seconds, 1.03)
    yield ratio_row("The same", adaptive.seconds,
                    f"ideal, with the daemons' {adaptive.daemon_seconds:.2f} s of CPU,",
                    ideal_seconds(Trial(250).cpu_seconds + adaptive.daemon_seconds), 1.1)
    yield ratio_row("The same: `wrr`", wrr.seconds, "equal `static`", static.seconds, 0.65)


def few_tasks() -> Iterator[Row]:
    for tasks in 8, 12, 14, 20:
        adaptive, pull = compare(Trial(tasks), Trial(tasks, ("--policy", "pull")))
        yield ratio_row(f"Uneven cluster, {tasks} tasks: `adaptive`", adaptive.seconds,
                        f"`pull` {pull.seconds:.2f} s; the ratio is to the best schedule,",
                        best_seconds(Trial(tasks)))


def control(turns: int = ROUNDS) -> Iterator[Row]:
    trial = Trial(4, cores=EVEN, cpu_seconds=1.5, loaded_before=True)
    seeing, blind = (outcome.seconds for outcome in
                     compare(trial, trial._replace(metrics=False), turns=turns))
    yield Row("Four equal nodes, one loaded, 4 tasks: `adaptive` without metrics",
              f"{blind:.2f} s: {blind / seeing:.2f}", f"with metrics {seeing:.2f} s",
              "at least 1.2", blind >= 1.2 * seeing)
