"""Four ranks on four nodes, two to a core."""
from functools import partial
from typing import Iterator

from benchlib.report import Row
from harness.processes import Word
from runtime.rig import (MPI_NAMES, PROGRAMS, ROUNDS, Rig, beside_faster_mpi, medians,
                         microseconds, plain_nodes)

SECONDS = "0.4"


def one_allreduce(rig: Rig, command: str, *arguments: Word) -> float:
    return float(rig.vagus(command, "-n", 4, *arguments, SECONDS, OMPI_MCA_mpi_yield_when_idle="1"))


def allreduce(rounds: int = ROUNDS) -> Iterator[Row]:
    with plain_nodes(4) as rig:
        run = partial(one_allreduce, rig)
        for words, size, show in [("8 bytes", 8, microseconds),
                                  ("8 MiB", 8 << 20, lambda seconds: f"{1e3 * seconds:.1f} ms")]:
            seconds = medians({
                "Vagus": partial(run, "launch", PROGRAMS / "bench_allreduce_vagus", size),
                **{name: partial(run, "mpirun", PROGRAMS / f"bench_allreduce_{mpi}", size)
                   for mpi, name in MPI_NAMES.items()}}, rounds)
            yield beside_faster_mpi(f"Allreduce of {words}, 4 ranks over TCP", seconds, show, 1.1)
