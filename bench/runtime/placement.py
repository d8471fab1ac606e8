"""Whole programs on nodes that are uneven or busy, timed from their command to its end."""
import shlex
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from benchlib.report import Row
from dispatch.uneven import ARRIVAL_SECONDS, BURN, HOGS, UNEVEN
from harness.mpi import mpi_environment
from harness.paths import BUILD
from harness.processes import Word, words
from runtime.rig import PROGRAMS, Rig, fresh_rig, medians

MANDELBROT = BUILD / "examples/mandelbrot"
PICTURE_CPU_SECONDS = 5
STEPS = 20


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


def fitting_iterations(rig: Rig) -> int:
    """Those that make the picture take the same time on any machine."""
    few, many = 100, 5000
    serial = partial(rig.vagus, "launch", "--local", "-n", 1, MANDELBROT, "-qs", "trial.ppm", "-i")
    short, long = (seconds_of(partial(serial, iterations)) for iterations in (few, many))
    return few + round((many - few) * (PICTURE_CPU_SECONDS - short) / (long - short))


def draw(rig: Rig, *options: Word) -> float:
    rig.await_foreign()
    loaded = rig.nodes["loaded"]
    start = time.perf_counter()
    run = rig.cluster.start_vagus("launch", MANDELBROT, "-q", *options, "picture.ppm")
    with suppress(subprocess.TimeoutExpired):
        run.wait(ARRIVAL_SECONDS)
    hogs = [loaded.host.start(BURN, 30, cgroup=loaded.cgroup) for _ in range(HOGS)]
    assert run.process.wait() == 0, run.log
    seconds = time.perf_counter() - start
    for hog in hogs:
        hog.stop()
    return seconds


def mandelbrot() -> Iterator[Row]:
    with fresh_rig() as rig:
        size = "-i", fitting_iterations(rig)
        join_nodes(rig, UNEVEN, alone="loaded")
        seconds = medians({"split": partial(draw, rig, *size, "-s"),
                           "wrr": partial(draw, rig, *size),
                           "adaptive": partial(draw, rig, *size, "-p", "adaptive"),
                           "static": partial(draw, rig, *size, "-p", "static", "-e")})
    ratios = {name: taken / seconds["split"] for name, taken in seconds.items()}
    peer = f"an equal static split {seconds['split']:.2f} s"
    for policy in "wrr", "adaptive":
        yield Row(f"Mandelbrot on the uneven cluster: `{policy}`",
                  f"{seconds[policy]:.2f} s: {ratios[policy]:.2f}", peer, "at most 0.5",
                  ratios[policy] <= 0.5)
    yield Row("The same: `static` with equal weights, which fixes only each rank's count of rows",
              f"{seconds['static']:.2f} s: {ratios['static']:.2f}", peer)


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
        join_nodes(rig, dict.fromkeys("abc", 0.5), alone="b")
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
    yield Row("A 2-rank MPI job on three half-core nodes, the first busy",
              f"{seconds['Vagus']:.2f} s: {ratio:.2f}",
              f"Open MPI with a plain hostfile {seconds['plain']:.2f} s", "at most 0.6",
              ratio <= 0.6)
