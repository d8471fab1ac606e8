"""Short tasks through a pool of nodes from a real Slurm, beside a job array of that Slurm."""
import os
import time
from contextlib import closing, contextmanager
from statistics import median
from typing import Callable, Iterator

from benchlib import report
from benchlib.report import Row
from benchlib.scratch import scratch
from dispatch.testbed import SPAWN
from harness.cluster import Cluster
from harness.hosts import Host, Network
from harness.paths import BUILD
from harness.slurm import Slurm
from harness.waiting import wait_for

TASKS, ROUNDS = 1000, 3
SCRIPT = """#!/bin/sh
#SBATCH --array=1-{}
#SBATCH --output=/dev/null
echo $SLURM_ARRAY_TASK_ID >>ran
"""

# On top of the harness's settings, with which the scheduler runs as soon as a job has ended.
TUNED = {"SchedulerType": "sched/builtin", "ProctrackType": "proctrack/pgid",
         "SlurmctldDebug": "error", "SlurmdDebug": "error", "EpilogMsgTime": "1"}
UNTUNED = {"SchedulerParameters": "", "Epilog": ""}
UNTUNED_TASKS = 40


@contextmanager
def two_nodes(cpus: int, settings: dict[str, str]) -> Iterator[Slurm]:
    nodes = dict.fromkeys("ab", f"CPUs={cpus} RealMemory=4000")
    with scratch(Network, BUILD) as network, closing(Slurm(network, nodes, **settings)) as slurm:
        yield slurm


def time_script(host: Host, submit: Callable[[str], object], tasks: int) -> float:
    """From the submission until each task has written its number."""
    (host.folder / "job.sh").write_text(SCRIPT.format(tasks))
    ran = host.folder / "ran"
    ran.write_text("")
    start = time.time()
    submit("job.sh")
    wait_for(lambda: ran.read_text().count("\n") >= tasks, "the tasks", 1800)
    assert sorted(map(int, ran.read_text().split())) == list(range(1, tasks + 1))
    return ran.stat().st_mtime - start


def as_array(cpus: int, settings: dict[str, str], tasks: int = TASKS) -> float:
    with two_nodes(cpus, settings) as slurm:
        return time_script(slurm.login, lambda script: slurm.ask("sbatch", script), tasks)


def through_pool(cpus: int) -> tuple[float, float]:
    """With no node up at first, and then again on the nodes that have come."""
    with two_nodes(cpus, TUNED) as slurm:
        cluster = Cluster(slurm.login).up("--nodes", 0)
        cluster.vagus("pool", "add", "slurm", "--max", 2, "--", f"--cpus-per-task={cpus}",
                      env=slurm.environment)
        assert not slurm.jobs() and not cluster.nodes()
        cold = time_script(slurm.login, lambda script: cluster.vagus("submit", script), TASKS)
        cluster.vagus("wait")
        return cold, time_script(slurm.login, lambda script: cluster.vagus("submit", script), TASKS)


def bare() -> float:
    """No scheduler could be faster than starting the same script on each real core."""
    with scratch(Host, BUILD) as host:
        script = host.folder / "job.sh"
        script.write_text(SCRIPT.format(TASKS))
        script.chmod(0o755)
        start = time.perf_counter()
        host.run(SPAWN, len(os.sched_getaffinity(0)), TASKS, script)
        return time.perf_counter() - start


def compare(cpus: int, tunings: list[dict[str, str]], turns: int = ROUNDS) -> Iterator[Row]:
    rounds = [(*through_pool(cpus), min(as_array(cpus, settings) for settings in tunings), bare())
              for _ in range(turns)]
    cold, warm, array, least = (median(times) for times in zip(*rounds))
    yield Row(f"{TASKS:,} short tasks on {2 * cpus} CPUs, through a pool with no node up",
              f"{cold:.2f} s: {array / cold:.0f} times", f"a tuned job array {array:.1f} s")
    yield Row("The same, with its nodes up", f"{warm:.2f} s: {array / warm:.0f} times",
              f"bare `posix_spawn` {least:.2f} s: {array / least:.0f} times")


def narrow() -> Iterator[Row]:
    yield from compare(1, [TUNED])


def wide() -> Iterator[Row]:
    """With many CPUs, one pass of the scheduler a second may cost less than an epilog a job."""
    yield from compare(32, [TUNED, {**TUNED, "Epilog": ""}])


def untuned() -> Iterator[Row]:
    seconds = as_array(1, UNTUNED, UNTUNED_TASKS)
    yield Row(f"A job array of {UNTUNED_TASKS} on 2 CPUs, with Slurm's default scheduling", "",
              f"{seconds:.0f} s, or {UNTUNED_TASKS / seconds:.1f} tasks a second")


def headline() -> Iterator[Row]:
    return compare(1, [TUNED], turns=1)


report.main([narrow, wide, untuned, headline])
