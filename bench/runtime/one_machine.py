"""Two ranks on one machine, which talk through shared memory."""
from functools import partial
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from harness.hosts import Host
from harness.mpi import mpi_environment
from harness.processes import Word
from runtime.messages import LARGE
from runtime.rig import PROGRAMS, ROUNDS, beside_faster_mpi, medians, microseconds, of_mpis

VAGUS = ["vagus", "launch", "--local", "-n", "2", str(PROGRAMS / "bench_bounce_vagus")]
COMMANDS = {
    "Vagus": VAGUS,
    "Open MPI": ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "core", "-n", "2",
                 str(PROGRAMS / "bench_bounce_openmpi")],
    "MPICH": ["env", "UCX_TLS=self,sm", "mpiexec.hydra", "-bind-to", "core", "-n", "2",
              str(PROGRAMS / "bench_bounce_mpich")]}


def one_way(host: Host, *command: Word) -> float:
    return float(host.run(*command, env=mpi_environment()).stdout.split()[0])


def bounce(commands: dict[str, list[str]], size: int, trips: int, rounds: int) -> dict[str, float]:
    with scratch(Host) as host:
        return medians({name: partial(one_way, host, *command, size, trips, 0)
                        for name, command in commands.items()}, rounds)


def shared_latency(rounds: int = ROUNDS) -> Iterator[Row]:
    yield beside_faster_mpi("8 bytes one way, through shared memory",
                            bounce(COMMANDS, 8, 500_000, rounds), microseconds, 1.5)


def shared_bandwidth() -> Iterator[Row]:
    seconds = bounce({**COMMANDS, "TCP": ["env", "VAGUS_SHARED_MEMORY=0", *VAGUS]}, LARGE, 100,
                     ROUNDS)
    ratio = seconds["TCP"] / seconds["Vagus"]

    def show(value: float) -> str:
        return f"{LARGE / value / 1e9:.2f} GB/s"

    yield Row("4 MiB messages through shared memory", f"{show(seconds['Vagus'])}: {ratio:.2f}",
              f"Vagus over TCP {show(seconds['TCP'])}; {of_mpis(seconds, show)}",
              "at least its rate over TCP", ratio >= 1)
