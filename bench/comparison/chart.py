"""Draws a family's speed-ups as a bar chart."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .spec import Row
from .table import significant


def draw(path: Path, title: str, bars: list[tuple[Row, float]]) -> None:
    """The same figures give the same bytes, and labels stay text."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ot", "text.parse_math": False}):
        figure = Figure(figsize=(6, 0.6 + 0.3 * len(bars)))
        axes = figure.subplots()
        speed_ups = [speed_up for _, speed_up in bars]
        axes.barh(range(len(bars)), [speed_up - 1 for speed_up in speed_ups], left=1, color="#3b7ea1")
        for position, (row, speed_up) in enumerate(bars):
            if row.target:
                axes.plot(row.target, position, "|", color="black", markersize=14, markeredgewidth=2)
            end = max(speed_up, row.target or 1, 1)
            axes.annotate(f"{significant(speed_up)}×", (end, position), (5, 0), textcoords="offset points", va="center")
        largest = max(1, *speed_ups, *(row.target or 1 for row, _ in bars))
        axes.set(xscale="log", xlim=(min(1, 0.8 * min(speed_ups)), max(10, 2.5 * largest)), title=title)
        axes.set_xlabel("speed-up over the fastest peer (a black tick marks the target)")
        axes.xaxis.set_major_formatter("{x:g}×")
        axes.tick_params(which="minor", labelbottom=False)
        axes.set_yticks(range(len(bars)), [row.work.replace("`", "") for row, _ in bars])
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, bbox_inches="tight", metadata={"Date": None, "Creator": None})
