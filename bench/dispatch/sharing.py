"""A month of a shared cluster in the simulator. The figures do not depend on the machine."""
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Iterator

from benchlib.report import Row
from harness.paths import BUILD

SEEDS = range(1, 6)
NODES, DAYS, SWEEP_SECONDS = 32, 30, 60
LOADS = [0.7, 0.9]
WIDTHS = ["1", "2 to 8", "16 to 32", "64 to 128", "256 to 512"]

# A job that is passed over for good waits until the arrivals stop, for up to the whole month.
STARVED_SECONDS = 7 * 24 * 3600


def simulate(seed: int, load: float) -> Any:
    arguments = map(str, [seed, NODES, DAYS, load, SWEEP_SECONDS])
    return json.loads(subprocess.check_output([BUILD / "bench/bin/bench_month", *arguments]))


def percents(months: list[Any], field: str) -> str:
    values = [100 * each[field] for each in months]
    return f"{min(values):.1f} to {max(values):.1f}%"


def hours_by_width(months: list[Any], field: str, decimals: int = 0) -> str:
    """The worst of the seeds."""
    return "; ".join(f"{max(each['waits'][width][field] for each in months) / 3600:.{decimals}f}"
                     for width in range(len(WIDTHS))) + " h"


def rows(load: float, months: list[Any]) -> Iterator[Row]:
    jobs = sum(each["jobs"] for each in months)
    succeeded = sum(each["succeeded"] for each in months)
    longest = max(waits["longest"] for each in months for waits in each["waits"])

    yield Row(f"Simulated month of 20 users at {load:.0%} load: slots busy while work waits",
              percents(months, "busy_while_waiting"),
              f"work waits {percents(months, 'work_waited')} of the time", "over 90%",
              all(each["busy_while_waiting"] > 0.9 for each in months))
    yield Row(f"The same: the longest wait, for jobs of {'; '.join(WIDTHS)} slots",
              f"{hours_by_width(months, 'longest')}. {succeeded:,} of {jobs:,} jobs ran",
              f"median {hours_by_width(months, 'median', 1)}", "all run within a week",
              succeeded == jobs and longest < STARVED_SECONDS)
    yield Row("The same, from when its user's earlier jobs had all started",
              hours_by_width(months, "longest_as_oldest"))


def month() -> Iterator[Row]:
    for load in LOADS:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            months = list(pool.map(simulate, SEEDS, [load] * len(SEEDS)))
        yield from rows(load, months)
