"""What waiting jobs add to the cost of other tasks, and of metrics."""
from typing import Iterator, NamedTuple, Sequence

from benchlib.report import Row
from dispatch.fleet import ENDLESS, Fleet, Sample, fresh_fleet
from harness.processes import Word
from harness.waiting import wait_for

NODES = 1000
WAITING = 100_000
USERS = 20
SLOTS = 32
TASK = ("--seconds", "0.5")

# Priorities. Jobs that cannot run come first, so that the dispatcher has to get past them.
BLOCKED, MEASURED, STOPPER, BEHIND = 3, 2, 1, 0


class Costs(NamedTuple):
    array: Sample
    separate: Sample


def fill_all_but_one_slot_a_node(fleet: Fleet) -> None:
    """With the gpus too. Each of those users then holds more slots than are left."""
    fleet.occupy(NODES, "--jobs", USERS, "--users", USERS, "--tasks", NODES // USERS,
                 "--cpus", SLOTS - 1, "--use", "gpu=1", "--timeout", "2d")


def submit_stopper(fleet: Fleet) -> int:
    """It takes the slots that no measured task wants, so that the waiting jobs go on waiting."""
    return fleet.submit(*ENDLESS, "--tasks", NODES, "--priority", STOPPER)


def wait_for_stopper(fleet: Fleet, stopper: int) -> None:
    """One slot may be kept for a job that waits for a gpu."""
    wait_for(lambda: int(fleet.ask("jobs", stopper)["running"]) >= NODES - 1, "the slots to fill",
             120)


def measure_tasks(fleet: Fleet, stopper: int) -> tuple[Costs, int]:
    """Lets each kind of measured tasks take over from a stopper. Returns the last one too."""
    job = fleet.submit(*TASK, "--priority", MEASURED, "--tasks", 100 * NODES)
    fleet.cancel(stopper)
    array = fleet.steady_state()
    stopper = submit_stopper(fleet)
    fleet.cancel(job)
    wait_for_stopper(fleet, stopper)

    submitter = fleet.start_submitter(*TASK, "--priority", MEASURED, "--wait",
                                      "--jobs", 1000 * NODES, "--connections", 2 * NODES)
    wait_for(lambda: int(fleet.ask("jobs", "--limit", 1)[0]["id"]) >= stopper + 2 * NODES,
             "the first jobs", 120)
    fleet.cancel(stopper)
    separate = fleet.steady_state()
    stopper = submit_stopper(fleet)
    assert submitter.stop() == 0, submitter.log
    wait_for_stopper(fleet, stopper)
    return Costs(array, separate), stopper


def unfinished_jobs(fleet: Fleet) -> int:
    return sum(user["jobs"] for user in fleet.ask("limit") if user["name"])


def compare(kind: str, options: Sequence[Word], could_run: bool) -> Iterator[Row]:
    with fresh_fleet(NODES, SLOTS) as fleet:
        fill_all_but_one_slot_a_node(fleet)
        stopper = submit_stopper(fleet)
        wait_for_stopper(fleet, stopper)
        idle = fleet.steady_state().load
        alone, stopper = measure_tasks(fleet, stopper)

        fleet.submit(*TASK, "--jobs", WAITING, "--priority", BEHIND if could_run else BLOCKED,
                     *options)
        fleet.settle()
        beside, stopper = measure_tasks(fleet, stopper)
        if not could_run:
            fleet.cancel(stopper)
        metrics = fleet.steady_state().load
        left = unfinished_jobs(fleet)
        assert left >= 0.95 * WAITING, f"only {left} jobs have kept waiting"

    for shape, short, long in zip(("one array", "separate jobs"), alone, beside):
        empty, full = short.microseconds_a_task(idle), long.microseconds_a_task(idle)
        yield Row(f"{NODES:,} nodes, {WAITING:,} jobs {kind}: CPU a task of {shape}",
                  f"{full:.0f} µs at {long.rate:,.0f} a second: {full / empty:.2f}",
                  f"an empty queue {empty:.0f} µs at {short.rate:,.0f}", "at most 1.2",
                  full <= 1.2 * empty)
    yield Row("The same queue, while only metrics arrive", f"{metrics:.1%} of a core",
              f"an empty queue {idle:.1%}", "under 5%", metrics < 0.05)


def behind() -> Iterator[Row]:
    return compare("of lower priority", [], True)


def unmet() -> Iterator[Row]:
    return compare("whose `--require` no node meets", ["--require", "node_pressure_cpu>100"], False)


def busy() -> Iterator[Row]:
    return compare("that wait for a gpu", ["--use", "gpu=1"], False)


def mixed() -> Iterator[Row]:
    return compare(f"of {USERS} heavier users, no two alike", ["--users", USERS, "--mixed"], True)
