"""Draws the plots of docs/performance.md from that page's tables. It needs python3-matplotlib.
Usage: /usr/bin/python3 bench/plot.py"""
import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
BLUE, ORANGE, GREYS = "#1f6fb2", "#d9730d", ["#5c6570", "#98a1ab", "#ccd2d8"]
HEADLINE = re.compile(r"^\| \[([^]]+)\]\(#[^|]+\| ([^|]+) \| ([\d.]+) \|$", re.MULTILINE)
PROGRAM = re.compile(r"^\| (.+) on the uneven cluster, under `--auto` \| ([\d.]+) s: [\d.]+ \| "
                     r"`pull` ([\d.]+) s; GNU parallel ([\d.]+) s, and ([\d.]+) s", re.MULTILINE)
WAYS = ["Vagus, --auto", "Vagus, a pull queue", "GNU parallel", "GNU parallel, four jobs a slot"]


def plain(markdown: str) -> str:
    return markdown.replace("`", "")


def draw_ratios(page: str) -> Figure:
    rows = HEADLINE.findall(page)
    ratios = [float(ratio) for _, _, ratio in rows]
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes = figure.subplots()

    # Each bar starts at 1, so that a loss points to the left.
    bars = axes.barh([plain(f"{measure}\nPeer: {peer}") for measure, peer, _ in rows],
                     [ratio - 1 for ratio in ratios], left=1, height=0.6,
                     color=[BLUE if ratio >= 1 else ORANGE for ratio in ratios])
    axes.bar_label(bars, [ratio for _, _, ratio in rows], padding=3)
    axes.axvline(1, color=GREYS[0], linewidth=0.8)
    axes.set(xscale="log", xlim=(min(ratios) / 1.6, max(ratios) * 1.6),
             xlabel="Times better than the peer (log scale)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    return figure


def draw_programs(page: str) -> Figure:
    rows = PROGRAM.findall(page)
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes = figure.subplots()

    for index, (way, colour) in enumerate(zip(WAYS, [BLUE, *GREYS])):
        seconds = [row[1 + index] for row in rows]
        bars = axes.bar([place + (index - 1.5) / 5 for place in range(len(rows))],
                        [float(each) for each in seconds], width=0.19, color=colour, label=way)
        axes.bar_label(bars, seconds, padding=2)
    axes.set_xticks(range(len(rows)), [plain(row[0]) for row in rows])
    axes.set_ylabel("Seconds until all tasks have ended")
    axes.legend(frameon=False)
    return figure


def main() -> None:
    page = (DOCS / "performance.md").read_text()

    # With a fixed salt and no date, the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "vagus", "font.size": 9,
                                "axes.spines.top": False, "axes.spines.right": False})
    for name, draw in ("ratios", draw_ratios), ("programs", draw_programs):
        draw(page).savefig(DOCS / f"images/{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
