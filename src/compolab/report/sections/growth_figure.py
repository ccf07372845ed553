"""The figure of each machine's threshold against its size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

from compolab.report.blocks import Chart, Row
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import group
from compolab.report.claims.growth import size_of
from compolab.report.layout import capital
from compolab.report.style import GREY, legend, look, marks, panels, values_of

_SPREAD = 0.1
"""The share of the axis over which the dots of one size are set side by side."""


def _side_by_side(data: Sequence[Row]) -> Iterator[Row]:
    """The rows, with a size moved a little where others have it too, so that no dot hides another."""
    sizes = [row["size"] for row in data]
    width, totals, seen = (max(sizes) / min(sizes)) ** _SPREAD, Counter(sizes), Counter[float]()
    for row, size in zip(data, sizes, strict=True):
        yield row | {"size": size * width ** ((seen[size] + 0.5) / totals[size] - 0.5)}
        seen[size] += 1


def draw_growth(data: Sequence[Row], size_name: str, noun: str) -> Figure:
    """Each machine's threshold against its size, hollow where it is only a bound."""
    figure, (axes,) = panels(1, columns=1, height=3.2)
    learners = group(data, itemgetter("learner"))
    for index, rows in enumerate(learners.values()):
        style = look(index)
        fills = ["white" if row["is_bound"] else style["color"] for row in rows]
        sizes, needs = values_of(rows, "size", "examples")
        outline = {"marker": style["marker"], "edgecolors": style["color"], "linewidths": 0.8}
        axes.scatter(sizes, needs, 18, facecolors=fills, **outline)
    axes.set(
        xscale="log", yscale="log", xlabel=capital(size_name), ylabel=f"Examples per {noun} needed"
    )
    for axis in (axes.xaxis, axes.yaxis):
        least, most = axis.get_data_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if most > 5 * least else AutoLocator())
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axis.set_minor_formatter(NullFormatter())
    hollow = Line2D([], [], color=GREY, marker="o", markersize=4, fillstyle="none", linestyle="")
    bounds = [(hollow, "only a bound")] if any(row["is_bound"] for row in data) else []
    legend(figure, [*marks(learners, linestyle=""), *bounds])
    return figure


def growth_chart(results: Analysis) -> Iterator[Chart]:
    """The thresholds of a search on tasks that a number orders."""
    if not results.growths:
        return
    varied, name = results.growths[0].varied, results.growths[0].size_name
    data = [
        {"learner": claim.learner, "task": claim.task, "seed": machine.seed}
        | {"size": size_of(varied, claim, machine), "examples": machine.nearest}
        | {"is_bound": claim.is_bound or not machine.threshold}
        for claim in results.mean_thresholds
        for machine in claim.machines
    ]
    unit = results.mean_thresholds[0].unit
    caption = f"A dot is one {unit}, and those of one size stand side by side. "
    caption += "A constant threshold would give a level row."
    draw = partial(draw_growth, list(_side_by_side(data)), name, results.rule_noun)
    yield Chart("growth", f"The threshold against the {name}", caption, draw, data)
