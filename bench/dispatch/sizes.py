"""What grows with the number of jobs, the length of a chain, and the number of workers."""
import time
from typing import Iterator, NamedTuple

from benchlib.report import Row
from dispatch.fleet import Fleet, fresh_fleet
from dispatch.overhead import resident_bytes
from harness.processes import Word

MILLION = 1_000_000
CONNECTIONS = 1000
LONG_CHAIN, SHORT_CHAIN, SHORT_CHAINS = 100_000, 1000, 20
LONG_MIX, SHORT_MIX, MIX_NODES = 100_000, 10_000, 1000
MANY_WORKERS, FEW_WORKERS = 10_000, 100


def million_jobs() -> Iterator[Row]:
    with fresh_fleet(10, 1) as fleet:
        fleet.occupy(10, "--tasks", 10)
        before = resident_bytes(fleet.dispatcher.pid)
        began = time.monotonic()
        last = fleet.submit("--jobs", MILLION, "--users", 20, "--connections", CONNECTIONS)
        rate = MILLION / (time.monotonic() - began)
        fleet.settle()
        queued = (resident_bytes(fleet.dispatcher.pid) - before) / MILLION

        began = fleet.restart()
        job = fleet.ask("jobs", last)
        seconds = time.monotonic() - began
        assert last == MILLION + 1 and job["state"] == "waiting"
        replayed = (resident_bytes(fleet.dispatcher.pid) - before) / MILLION
    yield Row(f"{MILLION:,} separate jobs queued: resident bytes each",
              f"{queued:,.0f}; after a restart {replayed:,.0f}", "", "under 1,000",
              max(queued, replayed) < 1000)
    yield Row("The same: from a restart to the first answer", f"{seconds:.1f} s", "", "under 10 s",
              seconds < 10)
    yield Row("The same: jobs submitted a second", f"{rate:,.0f}")


def microseconds_a_job(nodes: int, jobs: int, rounds: int, *options: Word) -> float:
    """From submission to the history. In each round all the jobs wait before any of them runs."""
    def run_all(fleet: Fleet) -> None:
        for done in range(rounds):
            stopper = fleet.occupy(nodes, "--tasks", nodes, "--cpus", 32)
            fleet.submit("--jobs", jobs, "--connections", CONNECTIONS, *options)
            fleet.cancel(stopper)
            fleet.wait_until(lambda counts: counts.finished == (done + 1) * jobs, "the jobs to end")
        fleet.settle()

    with fresh_fleet(nodes, 32) as fleet:
        idle = fleet.steady_state().load
        return fleet.measure(lambda: run_all(fleet)).microseconds_a_task(idle)


def chain() -> Iterator[Row]:
    short = microseconds_a_job(10, SHORT_CHAIN, SHORT_CHAINS, "--chain")
    long = microseconds_a_job(10, LONG_CHAIN, 1, "--chain")
    yield Row(f"A chain of {LONG_CHAIN:,} `--after`: CPU a job",
              f"{long:.0f} µs: {long / short:.2f}", f"a chain of {SHORT_CHAIN:,} {short:.0f} µs",
              "the same, within 20%", long <= 1.2 * short)


def mix_running() -> Iterator[Row]:
    short, long = (microseconds_a_job(MIX_NODES, jobs, 1, "--users", 20, "--mixed",
                                      "--seconds", "0.5") for jobs in (SHORT_MIX, LONG_MIX))
    yield Row(f"{MIX_NODES:,} nodes run {LONG_MIX:,} jobs of 20 users, no two alike: CPU a job",
              f"{long:.0f} µs: {long / short:.2f}", f"{SHORT_MIX:,} such jobs {short:.0f} µs")


class Crowd(NamedTuple):
    idle_load: float
    net: float  # microseconds a task
    gross: float
    seconds_to_return: float
    tasks_lost: int


def measure_crowd(nodes: int) -> Crowd:
    """Whatever their number, the nodes have the same slots in all, and run the same tasks."""
    with fresh_fleet(nodes, MANY_WORKERS // nodes) as fleet:
        idle = fleet.steady_state().load
        job = fleet.submit("--tasks", 50 * MANY_WORKERS, "--seconds", 2)
        fleet.wait_until(lambda counts: counts.finished > MANY_WORKERS, "the first tasks to end")
        working = fleet.steady_state()

        began = fleet.restart()
        fleet.wait_until(lambda counts: counts.connected == nodes, "the nodes to be back")
        seconds = time.monotonic() - began
        lost = fleet.ask("jobs", job)["retried"]
    return Crowd(idle, working.microseconds_a_task(idle), working.microseconds_a_task(), seconds,
                 lost)


def workers() -> Iterator[Row]:
    few, many = measure_crowd(FEW_WORKERS), measure_crowd(MANY_WORKERS)
    yield Row(f"{MANY_WORKERS:,} workers: CPU a task",
              f"{many.net:.0f} µs: {many.net / few.net:.2f}",
              f"{FEW_WORKERS:,} workers {few.net:.0f} µs", "the same, within 20%",
              many.net <= 1.2 * few.net)
    yield Row("The same, with their pings and metrics",
              f"{many.gross:.0f} µs; without tasks {many.idle_load:.1%} of a core",
              f"{few.gross:.0f} µs; {few.idle_load:.1%}")
    yield Row("The same: from a restart until all are back",
              f"{many.seconds_to_return:.1f} s; {many.tasks_lost:,} tasks given up",
              f"{few.seconds_to_return:.1f} s", "within 10 s", many.seconds_to_return <= 10)
