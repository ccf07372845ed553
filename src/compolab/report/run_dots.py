"""A series of cells as a dot for each run and a line through the means, against some number."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from compolab.report.blocks import Row
from compolab.report.claims.cells import Cell
from compolab.report.style import GREY, values_of

BARS = "Bars are 95% intervals of the means, where those stay within the possible scores."
CAPTION = f"Dots are runs, and lines join the means. {BARS}"

_MOST_DOTS = 600
"""In one series, to keep files small. Means use all runs."""


def dots_and_means(
    cells: Sequence[Cell], facts: Sequence[str], key: str | None = None
) -> Iterator[tuple[Cell, Row]]:
    """Rows for each cell's first runs and then, without a seed, for its mean.

    Each has the swept value of `key`, and these facts of the runs' data.
    """
    for cell in cells:
        swept = {key: cell.values.get(key)} if key else {}
        for run in cell.runs[: max(1, _MOST_DOTS // len(cells))]:
            place = swept | {name: run.data.get(name) for name in facts}
            score = cell.score_by_seed[run.seed]
            yield cell, place | {"seed": run.seed, "score": score, "never_fitted": run.never_fitted}
        _, low, high = cell.criterion.interval(cell.scores) or (None, None, None)
        means = swept | {name: cell.mean_fact(name) for name in facts}
        yield cell, means | {"seed": None, "score": cell.score, "low": low, "high": high}


def draw_dots(
    axes: Axes,
    x: Sequence[float],
    y: Sequence[float],
    runs: Sequence[Row],
    style: dict[str, Any],
    size: float = 15,
) -> None:
    """A dot for each run, hollow if it never fitted."""
    fills = ["white" if run["never_fitted"] else style["color"] for run in runs]
    outline = {"edgecolors": style["color"], "linewidths": 0.8}
    axes.scatter(
        x, y, size, marker=style["marker"], facecolors=fills, alpha=0.8, zorder=3, **outline
    )


def draw_series(axes: Axes, rows: Sequence[Row], column: str, style: dict[str, Any]) -> None:
    """Draw the rows of `dots_and_means` against one of its columns, or level if they lack it."""
    if rows[0][column] is None:
        axes.axhline(rows[-1]["score"], color=style["color"], linestyle="--", linewidth=1)
        return
    runs = [row for row in rows if row["seed"] is not None]
    means = sorted((row for row in rows if row["seed"] is None), key=itemgetter(column))
    places, scores = values_of(runs, column, "score")
    draw_dots(axes, places, scores, runs, style)
    dash: dict[str, Any] = {"marker": "_", "markersize": 8, "markeredgewidth": 1.5}
    axes.plot(*values_of(means, column, "score"), **style | dash)
    places, lows, highs = values_of([row for row in means if row["high"]], column, "low", "high")
    axes.vlines(places, lows, highs, colors=style["color"], linewidth=4, alpha=0.2)


def hollow_entry(rows: Sequence[Row]) -> list[tuple[Artist, str]]:
    """A legend's entry for hollow dots, if there are any."""
    hollow = Line2D([], [], color=GREY, marker="o", markersize=4, fillstyle="none", linestyle="")
    return [(hollow, "never fitted")] if any(row.get("never_fitted") for row in rows) else []
