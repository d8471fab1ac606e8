"""Real pipelines, scaled down and replayed as separate jobs with --after.

VAGUS_TRACES names a folder of CSV files with the columns task, step, seconds, cpu_percent,
peak_bytes and after."""
import csv
import os
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from benchlib.report import Row
from dispatch.unsized import MIB, MIMIC, Outcome, time_jobs, two_nodes
from harness.cluster import Cluster
from harness.processes import Word

SLOTS = 4
NODE_MEMORY = 512 * MIB
LARGEST_TASK = 300 * MIB
PROGRAM_MEMORY = 8 * MIB  # that a task takes beside what it allocates
CORES_A_SLOT = 0.22  # four of them leave a tenth of a node's core to the daemons
LEAST_SECONDS = 20  # that any schedule needs


class Task(NamedTuple):
    name: str
    step: str
    seconds: float
    slots: float
    memory: int
    after: list[str]


Sizing = Callable[[Task], list[Word]]


def read_trace(path: Path) -> list[Task]:
    with path.open(newline="") as file:
        return [Task(row["task"], row["step"], float(row["seconds"]),
                     float(row["cpu_percent"]) / 100, int(row["peak_bytes"]), row["after"].split())
                for row in csv.DictReader(file)]


def whole_slots(task: Task) -> int:
    return min(max(round(task.slots), 1), SLOTS)


def scale_down(tasks: list[Task]) -> list[Task]:
    ends: dict[str, float] = {}
    for task in tasks:
        ends[task.name] = task.seconds + max((ends[name] for name in task.after), default=0)
    slot_seconds = sum(task.seconds * whole_slots(task) for task in tasks)
    least = max(*ends.values(), slot_seconds / (2 * SLOTS))
    largest = max(task.memory for task in tasks)
    return [task._replace(seconds=task.seconds * LEAST_SECONDS / least,
                          memory=task.memory * LARGEST_TASK // largest) for task in tasks]


def right_size(task: Task) -> list[Word]:
    return ["--cpus", whole_slots(task), "--mem", task.memory + PROGRAM_MEMORY]


def replay(cluster: Cluster, tasks: list[Task], sizing: Sizing) -> Outcome:
    """All the jobs are queued before the clock starts."""
    jobs: dict[str, str] = {}
    cluster.vagus("drain", "a", "b")
    for task in tasks:
        after = ["--after", ",".join(jobs[name] for name in task.after)] if task.after else []
        jobs[task.name] = cluster.vagus(
            "submit", "--name", task.step, *after, *sizing(task),
            f"{MIMIC} {task.seconds:.4f} {task.slots * CORES_A_SLOT:.4f} {task.memory} {task.name}"
        ).stdout.strip()

    def work() -> None:
        cluster.vagus("resume", "a", "b")
        cluster.vagus("wait", check=False, timeout=100 * LEAST_SECONDS)

    return time_jobs(cluster, work)


def compare(path: Path) -> Iterator[Row]:
    tasks = scale_down(read_trace(path))
    generous = right_size(Task("", "", 0, max(task.slots for task in tasks), LARGEST_TASK, []))
    with two_nodes(SLOTS, NODE_MEMORY) as site:
        right = replay(site.cluster, tasks, right_size)
        one_size = replay(site.cluster, tasks, lambda task: generous)
    with two_nodes(SLOTS, NODE_MEMORY) as site:
        first, second = [replay(site.cluster, tasks, lambda task: ["--auto"]) for _ in range(2)]

    peers = f"every size right {right.seconds:.1f} s; one size {one_size.seconds:.1f} s"
    assert right.succeeded == one_size.succeeded == len(tasks)
    for title, ours, peer, most in [(f"{path.stem}, {len(tasks)} jobs", first, peers, 1.2),
                                    ("Its second run", second, "", 1.05)]:
        ratio = ours.seconds / right.seconds
        yield Row(title, f"{ours.succeeded} succeed, {ours.repeated} ran again; "
                  f"{ours.seconds:.1f} s: {ratio:.2f}", peer, f"all, within {most}",
                  ours.succeeded == len(tasks) and ratio <= most)


def traces() -> Iterator[Row]:
    folder = os.environ.get("VAGUS_TRACES")
    paths = sorted(Path(folder).glob("*.csv")) if folder else []
    if not paths:
        yield Row("Pipelines", "not run: VAGUS_TRACES names no folder with CSV files")
    for path in paths:
        yield from compare(path)
