"""Two ranks on two nodes: latency, bandwidth, waiting, and tasks that do nothing."""
from functools import partial
from typing import Iterator

from benchlib.report import Row
from harness.processes import Word
from runtime.rig import (MPI_NAMES, PROGRAMS, ROUNDS, Rig, Trials, beside_faster_mpi, medians,
                         microseconds, of_mpis, plain_nodes)

LARGE = 4 << 20
TASKS, OPEN_TASKS = 2_000_000, 16_384


def figure(rig: Rig, column: int, command: str, *arguments: Word) -> float:
    return float(rig.vagus(command, "-n", 2, *arguments).split()[column])


def bounce_trials(rig: Rig, size: int, trips: int, pause: int = 0) -> Trials:
    """With a pause they give the use of a core, and else the time of one way."""
    run = partial(figure, rig, int(pause > 0))
    arguments = size, trips, pause
    return {
        "Vagus": partial(run, "launch", PROGRAMS / "bench_bounce_vagus", *arguments),
        **{name: partial(run, "mpirun", PROGRAMS / f"bench_bounce_{mpi}", *arguments)
           for mpi, name in MPI_NAMES.items()},
        **{manner: partial(run, "launch", PROGRAMS / "bench_bounce_tcp", *arguments,
                           rig.nodes["a"].host.address, manner)
           for manner in ("polling", "blocking") if not pause}}


def millions(rate: float) -> str:
    return f"{rate / 1e6:.1f} million"


def latency(rounds: int = ROUNDS) -> Iterator[Row]:
    with plain_nodes(2) as rig:
        seconds = medians(bounce_trials(rig, 8, 20000), rounds)
    row = beside_faster_mpi("8 bytes one way, over TCP", seconds, microseconds, 1.1)
    yield row._replace(peer=f"{row.peer}; raw TCP, polling, {microseconds(seconds['polling'])}")


def waiting() -> Iterator[Row]:
    with plain_nodes(2) as rig:
        use = medians(bounce_trials(rig, 8, 1000, pause=1))
    yield Row("A rank that waits for a second: its use of a core", f"{use['Vagus']:.2%}",
              of_mpis(use, "{:.0%}".format), "under 1%", use["Vagus"] < 0.01)


def bandwidth() -> Iterator[Row]:
    with plain_nodes(2) as rig:
        seconds = medians(bounce_trials(rig, LARGE, 150))
    ratio = min(seconds["polling"], seconds["blocking"]) / seconds["Vagus"]

    def show(value: float) -> str:
        return f"{LARGE / value / 1e9:.2f} GB/s"

    yield Row("4 MiB messages over TCP", f"{show(seconds['Vagus'])}: {ratio:.2f}",
              f"raw TCP {show(seconds['polling'])} polling, {show(seconds['blocking'])} blocking; "
              f"{of_mpis(seconds, show)}", "at least 0.95 of the faster raw TCP", ratio >= 0.95)


def empty_tasks(rounds: int = ROUNDS) -> Iterator[Row]:
    manners = {"all before any result is taken": TASKS,
               f"with at most {OPEN_TASKS:,} outstanding": OPEN_TASKS}
    with plain_nodes(2) as rig:
        run = partial(figure, rig, 0)
        rates = medians({
            **{manner: partial(run, "launch", PROGRAMS / "bench_empty_vagus", TASKS, most_open)
               for manner, most_open in manners.items()},
            **{name: partial(run, "mpirun", PROGRAMS / f"bench_master_{mpi}", TASKS, 64)
               for mpi, name in MPI_NAMES.items()}}, rounds)
    for manner in manners:
        ratio = rates[manner] / max(rates[name] for name in MPI_NAMES.values())
        yield Row(f"Empty farm tasks a second over TCP, submitted one by one, {manner}",
                  f"{millions(rates[manner])}: {ratio:.2f}",
                  f"batched by hand, 16 batches of 64 in flight: {of_mpis(rates, millions)}",
                  "at least the faster MPI's", ratio >= 1)


def empty_tasks_over_mpi() -> Iterator[Row]:
    with plain_nodes(2) as rig:
        rates = medians({
            name: partial(figure, rig, 0, "mpirun", PROGRAMS / f"bench_empty_{mpi}", TASKS, TASKS)
            for mpi, name in MPI_NAMES.items()})
    yield Row("The same farm over an MPI communicator", of_mpis(rates, millions))
