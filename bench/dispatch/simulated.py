"""adaptive beside pull in the simulator. The figures do not depend on the machine."""
import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple

from benchlib.report import Row
from harness.paths import BUILD

SEEDS = 30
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


def simulate(nodes: int, most_per_slot: float, speeds: str, spread: float) -> list[Cell]:
    arguments = map(str, [nodes, most_per_slot, SEEDS, speeds, spread])
    printed = subprocess.check_output([BUILD / "bench/bin/bench_grid", *arguments], text=True)
    return [Cell(float(adaptive) / float(pull), nodes, speeds, load, spread, float(per_slot))
            for load, per_slot, adaptive, pull in map(str.split, printed.splitlines())]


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
        ratios = [cell.ratio for cell in cells
                  if (cell.speeds, cell.load, cell.tasks_per_slot) == (speeds, load, 1)]
        yield Row(f"Simulated, {title}: one task a slot, {name}",
                  f"{min(ratios):.2f} to {max(ratios):.2f} of `pull`", "", "at most 0.6",
                  max(ratios) <= 0.6)


def grid() -> Iterator[Row]:
    return rows("4 to 100 nodes", {4: 30, 16: 30, 100: 30})


def large_grid() -> Iterator[Row]:
    return rows("1,000 and 10,000 nodes", {1000: 3, 10000: 1.5})
