"""The table that every benchmark prints, and the choice of what to measure."""
import math
import sys
from typing import Callable, Iterable, NamedTuple, Optional, Sequence


class Row(NamedTuple):
    measure: str
    vagus: str
    peer: str = ""
    target: str = ""
    met: Optional[bool] = None  # None for a figure that has no target


def percentile(values: Iterable[float], percent: float) -> float:
    """By nearest rank."""
    ordered = sorted(values)
    return ordered[max(math.ceil(percent / 100 * len(ordered)), 1) - 1]


def print_rows(rows: Iterable[Row]) -> None:
    print("| Measure | Vagus | Peer | Target | Met |\n|---|---|---|---|---|", flush=True)
    for row in rows:
        verdict = {None: "", True: "yes", False: "**no**"}[row.met]
        print(f"| {row.measure} | {row.vagus} | {row.peer} | {row.target} | {verdict} |",
              flush=True)


def main(benchmarks: Sequence[Callable[[], Iterable[Row]]]) -> None:
    """Runs those that the command line names by their function names, or else all but `headline`,
    which is a shorter run of some of the others."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    names = sys.argv[1:] or [name for name in by_name if name != "headline"]
    for name in names:
        if name not in by_name:
            sys.exit(f"there is no benchmark {name}; choose from {', '.join(by_name)}")
    print_rows(row for name in names for row in by_name[name]())
