"""Two ranks on one machine, which talk through shared memory."""
import os
from functools import partial
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from harness.hosts import Host
from harness.mpi import mpi_environment
from harness.processes import Word
from runtime.messages import LARGE
from runtime.rig import PROGRAMS, ROUNDS, beside_faster_mpi, medians, microseconds, of_mpis

LAUNCH = ["vagus", "launch", "--local", "-n", "2"]
PROGRAM = str(PROGRAMS / "bench_bounce_vagus")
# The MPIs bind each rank to a core, and `vagus launch` does not. This does it for two ranks.
BOUND = ["sh", "-c",
         'mkdir "claim-$PPID" 2>/dev/null && core={} || core={}; exec taskset -c $core "$@"'
         .format(*sorted(os.sched_getaffinity(0))[:2]), "sh"]
COMMANDS = {
    "Vagus": [*LAUNCH, *BOUND, PROGRAM],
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
    seconds = bounce({**COMMANDS, "unbound": [*LAUNCH, PROGRAM]}, 8, 500_000, rounds)
    row = beside_faster_mpi("8 bytes one way, through shared memory", seconds, microseconds, 1.5)
    yield row._replace(
        vagus=f"{row.vagus}; not bound to cores, {microseconds(seconds['unbound'])}")


def shared_bandwidth() -> Iterator[Row]:
    over_tcp = ["env", "VAGUS_SHARED_MEMORY=0", *COMMANDS["Vagus"]]
    seconds = bounce({**COMMANDS, "TCP": over_tcp}, LARGE, 100, ROUNDS)
    ratio = seconds["TCP"] / seconds["Vagus"]

    def show(value: float) -> str:
        return f"{LARGE / value / 1e9:.2f} GB/s"

    yield Row("4 MiB messages through shared memory", f"{show(seconds['Vagus'])}: {ratio:.2f}",
              f"Vagus over TCP {show(seconds['TCP'])}; {of_mpis(seconds, show)}",
              "at least its rate over TCP", ratio >= 1)
