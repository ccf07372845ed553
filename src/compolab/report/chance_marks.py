"""The line that shows chance in a figure, from the column `chance` of a panel's rows."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from compolab.report.blocks import Row

_STYLE: dict[str, Any] = {"color": "black", "linestyle": (0, (1, 1.5)), "linewidth": 1.1}


def mark_chance(axes: Axes, rows: Sequence[Row], along: str | None = None) -> None:
    """A level line, or one against the column `along` where chance changes with that."""
    levels = {row.get(str(along)): row["chance"] for row in rows if row["chance"] is not None}
    if len(set(levels.values())) == 1:
        axes.axhline(next(iter(levels.values())), label="chance", **_STYLE)
    elif points := sorted(point for point in levels.items() if point[0] is not None):
        axes.plot(*zip(*points, strict=True), label="chance", **_STYLE)


def mark_chance_upright(axes: Axes, rows: Sequence[Row]) -> None:
    """The line for a panel whose scores run from left to right."""
    if (level := rows[0]["chance"]) is not None:
        axes.axvline(level, label="chance", **_STYLE)


def chance_entry(rows: Sequence[Row]) -> list[tuple[Artist, str]]:
    """A legend's entry for the line, if any panel has it."""
    is_marked = any(row["chance"] is not None for row in rows)
    return [(Line2D([], [], **_STYLE), "chance")] if is_marked else []
