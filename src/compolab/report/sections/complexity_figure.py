"""The figure of scores by complexity."""

from collections.abc import Sequence
from itertools import cycle
from operator import itemgetter
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from compolab.report.blocks import Row
from compolab.report.chance_marks import chance_entry, mark_chance
from compolab.report.claims.cells import group
from compolab.report.claims.criteria import Criterion
from compolab.report.layout import capital
from compolab.report.style import GREY, UNSEEN, legend, look, panels, score_axis, values_of

_DASHES = "--", "-.", (0, (6, 2)), (0, (4, 1, 1, 1, 1, 1))


def _styles(learners: dict[str, list[Row]]) -> dict[str, dict[str, Any]]:
    """Baselines are grey and dashed, unless there is nothing else."""
    rivals = [name for name, rows in learners.items() if not rows[0]["baseline"]] or list(learners)
    baselines = zip((name for name in learners if name not in rivals), cycle(_DASHES))
    return {
        name: look(index) | {"markersize": 3.5, "linewidth": 1.5, "zorder": 3}
        for index, name in enumerate(rivals)
    } | {name: {"color": GREY, "linestyle": dashes, "linewidth": 0.9} for name, dashes in baselines}


def _draw_learner(axes: Axes, rows: Sequence[Row], style: dict[str, Any]) -> None:
    lines, colour = group(rows, itemgetter("line")), style["color"]
    means = lines.pop("mean")
    axes.plot(*values_of(means, "complexity", "score"), **style)
    for points in lines.values():
        axes.plot(*values_of(points, "complexity", "score"), color=colour, linewidth=0.5, alpha=0.3)
    if not rows[0]["baseline"]:
        known = [point for point in means if point["low"] is not None]
        levels, lows, highs = values_of(known, "complexity", "low", "high")
        axes.vlines(levels, lows, highs, colour, linewidth=4, alpha=0.2)


def draw_complexity(data: Sequence[Row], criterion: Criterion) -> Figure:
    """The learners of one task in one panel, with the baselines behind them."""
    figure, (axes,) = panels(1, columns=1, height=3.3)
    learners = group(data, itemgetter("learner"))
    entries: list[tuple[Artist, str]] = []
    for name, style in _styles(learners).items():
        _draw_learner(axes, learners[name], style)
        entries.append((Line2D([], [], **style), name))
    mark_chance(axes, data)
    entries += chance_entry(data)
    if untrained := sorted({row["complexity"] for row in data if row.get("trained") is False}):
        entries.append((Patch(color=UNSEEN), "not trained on"))
    for level in untrained:
        axes.axvspan(level - 0.5, level + 0.5, color=UNSEEN, linewidth=0, zorder=0)
    axes.set_xlabel("Complexity")
    axes.margins(x=0.02)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    score_axis(axes, capital(criterion.measure.label), is_share=criterion.is_share)
    legend(figure, entries)
    return figure
