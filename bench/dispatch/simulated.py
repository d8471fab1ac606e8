"""adaptive beside pull in the simulator. The figures do not depend on the machine."""
import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple

from benchlib.report import Row
from harness.paths import BUILD

SEEDS = 30
TARGET = 0.6  # of the time of pull, on uneven nodes, where any schedule can reach it
SPEEDS = ["even", "stepped", "scattered", "unmeasured"]
SPREADS = [0, 0.5, 1]
UNEVEN = {("stepped", "none"): "speeds 0.25, 0.5, 0.75 and 1",
          ("scattered", "none"): "speeds anywhere from 0.25 to 1",
          ("even", "lasting"): "a quarter of the nodes loaded"}


class Cell(NamedTuple):
    ratio: float
    nodes: int
    speeds: str
    load: str
    spread: float
    tasks_per_slot: float
    best_ratio: float  # 0 where the best schedule is unknown


def simulate(nodes: int, most_per_slot: float, speeds: str, spread: float) -> list[Cell]:
    arguments = map(str, [nodes, most_per_slot, SEEDS, speeds, spread])
    printed = subprocess.check_output([BUILD / "bench/bin/bench_grid", *arguments], text=True)
    return [Cell(float(adaptive) / float(pull), nodes, speeds, load, spread, float(per_slot),
                 float(best) / float(pull))
            for load, per_slot, adaptive, pull, best in map(str.split, printed.splitlines())]


def span(ratios: list[float]) -> str:
    return f"{min(ratios):.2f} to {max(ratios):.2f}"


def rows(title: str, most_per_slot: dict[int, float]) -> Iterator[Row]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = [pool.submit(simulate, nodes, most_per_slot[nodes], speeds, spread)
                 for nodes, speeds, spread in itertools.product(most_per_slot, SPEEDS, SPREADS)]
    cells = [cell for part in parts for cell in part.result()]

    worst = max(cells)
    over = sum(cell.ratio > 1.05 for cell in cells)
    yield Row(f"Simulated, {title}: the worst of {len(cells)} cells ({worst.nodes:,} nodes, "
              f"{worst.speeds}, load {worst.load}, sigma {worst.spread:g}, "
              f"{worst.tasks_per_slot:g} tasks a slot)",
              f"{worst.ratio:.3f} of `pull`; {over} over 1.05", "", "at most 1.05", over == 0)
    for (speeds, load), name in UNEVEN.items():
        chosen = [cell for cell in cells
                  if (cell.speeds, cell.load, cell.tasks_per_slot) == (speeds, load, 1)]
        equal = [cell.ratio for cell in chosen if cell.spread == 0]
        varied = [cell.ratio for cell in chosen if cell.spread > 0]
        best = [cell.best_ratio for cell in chosen if cell.best_ratio]
        row = Row(f"Simulated, {title}: one task a slot, {name}",
                  f"equal lengths {span(equal)} of `pull`; log-normal {span(varied)}")
        if best:
            to_best = [cell.ratio / cell.best_ratio for cell in chosen if cell.best_ratio]
            row = row._replace(peer=f"the best schedule for equal lengths {span(best)}, "
                                    f"and `adaptive` takes {span(to_best)} of its time")
        if max(best, default=0) <= TARGET:
            row = row._replace(target=f"at most {TARGET}", met=max(equal + varied) <= TARGET)
        yield row


def grid() -> Iterator[Row]:
    return rows("4 to 100 nodes", {4: 30, 16: 30, 100: 30})


def large_grid() -> Iterator[Row]:
    return rows("1,000 nodes", {1000: 3})


def huge_grid() -> Iterator[Row]:
    return rows("10,000 nodes", {10000: 1})
