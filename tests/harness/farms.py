"""What tests/farm/farm.c takes and prints."""
import re
from typing import NamedTuple

from harness.paths import BUILD

FARM = BUILD / "tests/bin/farm"
PLAIN, BURN, CRASH, CRASH_ONCE, UNTIL_CANCELLED, UNTIL_GO = range(6)
RAN, FATAL = 0, 1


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
