"""The figure of scores by complexity."""

from collections.abc import Sequence
from statistics import fmean

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import LineStyleType

from compolab.analysis.intervals import accuracy_interval, mean_estimate
from compolab.core.spelling import percent
from compolab.evaluation.measures import MEASURES
from compolab.report.breakdowns import entries_by_value
from compolab.report.groups import Cell
from compolab.report.style import GREY, UNSEEN, accuracy_axis, legend, look, panels

_BASELINE_DASHES: tuple[LineStyleType, ...] = ":", "-.", "--"


def by_complexity(cell: Cell, key: str) -> dict[int, list[float]]:
    """One figure of each run, for each complexity."""
    levels = entries_by_value(cell, "by_complexity")
    return {level: [entry[key] for entry in entries] for level, entries in levels.items()}


def unseen(cell: Cell) -> list[int]:
    """The complexities that were tested and never trained on."""
    return [level for level, trained in by_complexity(cell, "trained").items() if not any(trained)]


def _means(values: dict[int, list[float]]) -> tuple[list[int], list[float]]:
    return list(values), list(map(fmean, values.values()))


def _draw_learner(axes: Axes, cell: Cell, key: str) -> None:
    colour, values, measure = look(0)["color"], by_complexity(cell, key), MEASURES[key]
    for run in cell.runs:
        points = [(each["complexity"], each[key]) for each in run.scores.breakdown("by_complexity")]
        axes.plot(*zip(*points, strict=True), color=colour, linewidth=0.5, alpha=0.4)
    for level, scores in values.items():
        estimate = (accuracy_interval if measure.spell is percent else mean_estimate)(scores)
        if estimate and estimate.low >= 0:
            axes.vlines(level, estimate.low, estimate.high, colour, linewidth=3, alpha=0.2)
    axes.plot(
        list(values), list(map(measure.best, values.values())), color=look(1)["color"], linewidth=1
    )
    axes.plot(*_means(values), color=colour, marker="o", markersize=2.5, linewidth=1.5)


def complexity_figure(cells: Sequence[Cell], key: str) -> Figure:
    """A panel for each learner of one task, with the baselines behind it."""
    measure = MEASURES[key]
    learners = [cell for cell in cells if not cell.is_baseline] or cells
    baselines = list(
        zip((cell for cell in cells if cell not in learners), _BASELINE_DASHES, strict=False)
    )
    figure, all_axes = panels(len(learners), columns=2 if len(learners) == 4 else 3, height=2.9)
    for axes, cell in zip(all_axes, learners, strict=True):
        for level in unseen(cell):
            axes.axvspan(level - 0.5, level + 0.5, color=UNSEEN, linewidth=0, zorder=0)
        for baseline, dashes in baselines:
            means = _means(by_complexity(baseline, key))
            axes.plot(*means, color=GREY, linestyle=dashes, linewidth=0.9)
        _draw_learner(axes, cell, key)
        axes.set_title(cell.learner_name, loc="left")
        axes.set_xlabel("Complexity")
        axes.margins(x=0.02)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        if measure.spell is percent:
            accuracy_axis(axes, measure.label.capitalize())
        else:
            axes.set_yscale("symlog", linthresh=1, linscale=0.5)
            axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    if measure.spell is not percent:
        top = max(2, *(1.5 * axes.dataLim.y1 for axes in all_axes))
        all_axes[0].set(ylabel=measure.label, ylim=(-0.1, top))
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], markersize=2.5, **look(0)), "mean"),
        (Line2D([], [], color=look(1)["color"], linewidth=1), "best"),
        *(
            (Line2D([], [], color=GREY, linestyle=dashes, linewidth=0.9), cell.learner_name)
            for cell, dashes in baselines
        ),
        (Patch(color=UNSEEN), "not trained on"),
    ]
    legend(figure, entries)
    return figure
