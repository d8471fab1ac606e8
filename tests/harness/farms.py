"""What tests/farm/farm.c takes and prints."""
import re
from typing import NamedTuple

from harness.paths import BUILD

FARM = BUILD / "tests/bin/farm"
PLAIN, BURN, CRASH, CRASH_ONCE, UNTIL_CANCELLED, UNTIL_GO = range(6)
RAN, FATAL, TIMED_OUT = 0, 1, 3


class Result(NamedTuple):
    task: int
    outcome: int
    attempts: int
    rank: int
    node: str


def results_in(output: str) -> list[Result]:
    pattern = r"task (\d+) outcome (\d+) attempts (\d+) rank (\d+) node (\S+)\n"
    return [Result(int(task), int(outcome), int(attempts), int(rank), node)
            for task, outcome, attempts, rank, node in re.findall(pattern, output)]


def failures_among(count: int, output: str) -> dict[int, int]:
    """The outcomes of the tasks that did not run to their end, once all have a result."""
    results = results_in(output)
    assert len(results) == count and f"{count} results\n" in output
    return {each.task: each.outcome for each in results if each.outcome != RAN}
