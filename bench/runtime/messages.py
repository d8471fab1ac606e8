"""Two ranks on two nodes: latency, bandwidth, waiting, and tasks that do nothing."""
from functools import partial
from typing import Callable, Iterator

from benchlib.report import Row
from harness.processes import Word
from runtime.rig import MPI_NAMES, PROGRAMS, Rig, medians, two_nodes

LARGE = 4 << 20
Trials = dict[str, Callable[[], float]]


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


def of_mpis(figures: dict[str, float], show: Callable[[float], str]) -> str:
    return ", ".join(f"{name} {show(figures[name])}" for name in MPI_NAMES.values())


def latency() -> Iterator[Row]:
    with two_nodes() as rig:
        seconds = medians(bounce_trials(rig, 8, 20000))
    ratio = seconds["Vagus"] / min(seconds[name] for name in MPI_NAMES.values())

    def show(value: float) -> str:
        return f"{1e6 * value:.2f} µs"

    yield Row("8 bytes, one way", f"{show(seconds['Vagus'])}: {ratio:.2f}",
              f"{of_mpis(seconds, show)}; raw TCP, polling, {show(seconds['polling'])}",
              "at most 1.1 of the faster MPI", ratio <= 1.1)


def waiting() -> Iterator[Row]:
    with two_nodes() as rig:
        use = medians(bounce_trials(rig, 8, 1000, pause=1))
    yield Row("A rank that waits for a second: its use of a core", f"{use['Vagus']:.2%}",
              of_mpis(use, "{:.0%}".format), "under 1%", use["Vagus"] < 0.01)


def bandwidth() -> Iterator[Row]:
    with two_nodes() as rig:
        seconds = medians(bounce_trials(rig, LARGE, 150))
    ratio = min(seconds["polling"], seconds["blocking"]) / seconds["Vagus"]

    def show(value: float) -> str:
        return f"{LARGE / value / 1e9:.2f} GB/s"

    yield Row("4 MiB messages", f"{show(seconds['Vagus'])}: {ratio:.2f}",
              f"raw TCP {show(seconds['polling'])} polling, {show(seconds['blocking'])} blocking; "
              f"{of_mpis(seconds, show)}", "at least 0.95 of the faster raw TCP", ratio >= 0.95)


def empty_tasks() -> Iterator[Row]:
    many, few = 2_000_000, 40_000
    with two_nodes() as rig:
        run = partial(figure, rig, 0)
        trials: Trials = {"Vagus": partial(run, "launch", PROGRAMS / "bench_empty_vagus", many)}
        for mpi, name in MPI_NAMES.items():
            master = PROGRAMS / f"bench_master_{mpi}"
            trials[name] = partial(run, "mpirun", master, few, 1)
            trials[f"{name} batched"] = partial(run, "mpirun", master, many, 64)
            trials[f"over {name}"] = partial(run, "mpirun", PROGRAMS / f"bench_empty_{mpi}", many)
        rates = medians(trials)
    show = "{:,.0f}".format
    rates = {name: round(rate, -3) for name, rate in rates.items()}
    ratio = rates["Vagus"] / max(rates[name] for name in MPI_NAMES.values())
    batched = {name: rates[f"{name} batched"] for name in MPI_NAMES.values()}

    yield Row("Empty farm tasks a second, submitted one by one",
              f"{show(rates['Vagus'])}: {ratio:.1f}", f"16 in flight: {of_mpis(rates, show)}",
              "at least 10 times the faster", ratio >= 10)
    yield Row("The same", f"{show(rates['Vagus'])}: {rates['Vagus'] / max(batched.values()):.2f}",
              f"16 batches of 64 in flight: {of_mpis(batched, show)}")
    yield Row("The same farm over a communicator",
              of_mpis({name: rates[f"over {name}"] for name in MPI_NAMES.values()}, show))
