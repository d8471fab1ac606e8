"""Whole programs on nodes that are uneven or busy, timed from their command to its end."""
import math
import shlex
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from benchlib.report import Row
from dispatch.uneven import ARRIVAL_SECONDS, BURN, EVEN, HOGS, UNEVEN, Trial, best_seconds
from harness.mpi import mpi_environment
from harness.paths import BUILD
from harness.processes import Daemon, Word, words
from runtime.rig import PROGRAMS, Rig, fresh_rig, medians

MANDELBROT = BUILD / "examples/mandelbrot"
PICTURE_CPU_SECONDS = 5
STEPS, STEP_SECONDS, QUOTA = 20, 0.1, 0.5
POLICIES = {"`adaptive`": ["-p", "adaptive"], "`wrr`": ["-p", "wrr"], "`pull`": ["-p", "pull"],
            "`static` with equal weights": ["-p", "static", "-e"]}


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def join_nodes(rig: Rig, quotas: dict[str, float], alone: str) -> None:
    """`alone` has one core, and the rest share another."""
    rig.cluster.up("--nodes", 0)
    for name, quota in quotas.items():
        node = rig.add(name, int(name == alone), quota)
        rig.cluster.join(name, node.host, "--slots", 1, cgroup=node.cgroup)


def serial_seconds(rig: Rig, iterations: int) -> float:
    return seconds_of(partial(rig.vagus, "launch", "--local", "-n", 1, MANDELBROT, "-qs",
                              "-i", iterations, "trial.ppm"))


def fitting_iterations(rig: Rig) -> int:
    """Those that make the picture take the same time on any machine."""
    few, many = 100, 5000
    short, long = serial_seconds(rig, few), serial_seconds(rig, many)
    return few + round((many - few) * (PICTURE_CPU_SECONDS - short) / (long - short))


def start_hogs(rig: Rig, seconds: int) -> list[Daemon]:
    loaded = rig.nodes["loaded"]
    return [loaded.host.start(BURN, seconds, cgroup=loaded.cgroup) for _ in range(HOGS)]


def draw(rig: Rig, *options: Word) -> float:
    return seconds_of(partial(rig.vagus, "launch", MANDELBROT, "-q", *options, "picture.ppm"))


def draw_while_load_arrives(rig: Rig, *options: Word) -> float:
    rig.await_foreign()
    start = time.perf_counter()
    run = rig.cluster.start_vagus("launch", MANDELBROT, "-q", *options, "picture.ppm")
    with suppress(subprocess.TimeoutExpired):
        run.wait(ARRIVAL_SECONDS)
    hogs = start_hogs(rig, 30)
    assert run.process.wait() == 0, run.log
    seconds = time.perf_counter() - start
    for hog in hogs:
        hog.stop()
    return seconds


def compare_policies(measure: str, run: Callable[..., float], best: float, rounds: int) -> Row:
    seconds = medians({name: partial(run, *options) for name, options in POLICIES.items()}, rounds)
    shown = [f"{name} {taken:.2f} s: {taken / best:.2f}" for name, taken in seconds.items()]
    return Row(f"Mandelbrot, {measure}: as ratios to the best schedule, {best:.2f} s",
               "; ".join(shown[:2]), "with no use of metrics: " + "; ".join(shown[2:]))


def mandelbrot_loaded(rounds: int = 3) -> Iterator[Row]:
    """The nodes are equal, so nothing but metrics can tell a policy which one to spare."""
    tasks = 6
    with fresh_rig() as rig:
        iterations = fitting_iterations(rig)
        task_seconds = serial_seconds(rig, iterations) / tasks / EVEN["loaded"]
        join_nodes(rig, EVEN, alone="loaded")
        start_hogs(rig, 600)
        rig.await_foreign(loaded=HOGS)
        # The loaded node would need longer for one task than the other three need for all.
        best = math.ceil(tasks / (len(EVEN) - 1)) * task_seconds
        yield compare_policies(f"{tasks} tasks on four equal nodes, one loaded",
                               partial(draw, rig, "-i", iterations, "-t", tasks), best, rounds)


def mandelbrot_uneven(rounds: int = 3, task_counts: tuple[int, ...] = (12, 180)) -> Iterator[Row]:
    """With few tasks it matters who gets the last ones. With many, a pull queue does as well."""
    with fresh_rig() as rig:
        iterations = fitting_iterations(rig)
        cpu_seconds = serial_seconds(rig, iterations)
        join_nodes(rig, UNEVEN, alone="loaded")
        for tasks in task_counts:
            yield compare_policies(
                f"{tasks} tasks on the uneven cluster",
                partial(draw_while_load_arrives, rig, "-i", iterations, "-t", tasks),
                best_seconds(Trial(tasks, cpu_seconds=cpu_seconds)), rounds)


def write_remote_shell(rig: Rig) -> Path:
    """Stands in for ssh, at no cost."""
    path = rig.cluster.host.folder / "rsh"
    cases = "".join(
        f"{node.host.address}) exec "
        f"{shlex.join(map(str, words(node.host.command(cgroup=node.cgroup))))} sh -c \"$*\";;\n"
        for node in rig.nodes.values())
    path.write_text(f"#!/bin/sh\nhost=$1\nshift\ncase $host in\n{cases}esac\n")
    path.chmod(0o755)
    return path


def busy_node() -> Iterator[Row]:
    program = PROGRAMS / "bench_lockstep_openmpi"
    with fresh_rig() as rig:
        join_nodes(rig, dict.fromkeys("abc", QUOTA), alone="b")
        head, busy = rig.cluster.host, rig.nodes["a"]
        busy.host.start(BURN, 200, cgroup=busy.cgroup)
        (head.folder / "hosts").write_text(
            "".join(f"{node.host.address} slots=1\n" for node in rig.nodes.values()))
        plain = partial(head.run, "mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none",
                        "--mca", "plm_rsh_agent", write_remote_shell(rig),
                        "--mca", "plm_rsh_no_tree_spawn", 1, "--hostfile", "hosts", "-n", 2,
                        program, STEPS, env=mpi_environment())
        rig.await_foreign(a=1)
        seconds = medians({
            "Vagus": partial(seconds_of, partial(rig.vagus, "mpirun", "-n", 2, program, STEPS)),
            "plain": partial(seconds_of, plain)})
    ratio = seconds["Vagus"] / seconds["plain"]
    best = STEPS * STEP_SECONDS / QUOTA
    yield Row("A 2-rank MPI job on three half-core nodes, the first busy",
              f"{seconds['Vagus']:.2f} s: {ratio:.2f}",
              f"Open MPI with a plain hostfile {seconds['plain']:.2f} s; "
              f"the best possible is {best:.2f} s", "at most 0.6", ratio <= 0.6)
