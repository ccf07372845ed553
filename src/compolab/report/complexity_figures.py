"""The figures of scores by complexity."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import LineStyleType

from compolab.analysis.intervals import mean_estimate
from compolab.report.complexity import Measure, by_complexity, by_task, unseen
from compolab.report.groups import Cell
from compolab.report.style import GREY, Chart, accuracy_axis, legend, look, panels

_BASELINE_DASHES: tuple[LineStyleType, ...] = ":", "-.", "--"
_UNSEEN = "#f1ece0"


def _means(values: dict[int, list[float]]) -> tuple[list[int], list[float]]:
    return list(values), list(map(fmean, values.values()))


def _draw_learner(axes: Axes, cell: Cell, measure: Measure) -> None:
    colour, values = look(0)["color"], by_complexity(cell, measure.key)
    for run in cell.runs:
        entries = run["scores"]["by_complexity"]
        points = (
            [entry["complexity"] for entry in entries],
            [entry[measure.key] for entry in entries],
        )
        axes.plot(*points, color=colour, linewidth=0.5, alpha=0.4)
    for level, scores in values.items():
        if len(scores) > 1:
            estimate = mean_estimate(scores)
            top = estimate.high if measure.key == "mse" else min(1, estimate.high)
            axes.vlines(level, max(0, estimate.low), top, colour, linewidth=3, alpha=0.2)
    axes.plot(
        list(values), list(map(measure.best, values.values())), color=look(1)["color"], linewidth=1
    )
    axes.plot(*_means(values), color=colour, marker="o", markersize=2.5, linewidth=1.5)


def complexity_charts(cells: Sequence[Cell]) -> Iterator[Chart]:
    """A figure for each task, with a panel for each learner and the baselines behind it."""
    tasks = by_task(cells)
    for number, (name, members) in enumerate(tasks.items(), 1):
        measure = Measure.of(members[0])
        learners = [cell for cell in members if not cell.is_baseline] or members
        baselines = list(
            zip((cell for cell in members if cell not in learners), _BASELINE_DASHES, strict=False)
        )
        figure, all_axes = panels(len(learners), columns=2 if len(learners) == 4 else 3, height=2.9)
        for axes, cell in zip(all_axes, learners, strict=True):
            for level in unseen(cell):
                axes.axvspan(level - 0.5, level + 0.5, color=_UNSEEN, linewidth=0, zorder=0)
            for baseline, dashes in baselines:
                axes.plot(
                    *_means(by_complexity(baseline, measure.key)),
                    color=GREY,
                    linestyle=dashes,
                    linewidth=0.9,
                )
            _draw_learner(axes, cell, measure)
            axes.set_title(cell.learner_name, loc="left")
            axes.set_xlabel("Complexity")
            axes.margins(x=0.02)
            axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
            if measure.key == "mse":
                axes.set_yscale("symlog", linthresh=1, linscale=0.5)
                axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
            else:
                accuracy_axis(axes, "Accuracy")
        if measure.key == "mse":
            top = max(2, *(1.5 * axes.dataLim.y1 for axes in all_axes))
            all_axes[0].set(ylabel="Mean squared error", ylim=(-0.1, top))
        entries: list[tuple[Artist, str]] = [
            (Line2D([], [], markersize=2.5, **look(0)), "mean"),
            (Line2D([], [], color=look(1)["color"], linewidth=1), "best"),
            *(
                (Line2D([], [], color=GREY, linestyle=dashes, linewidth=0.9), cell.learner_name)
                for cell, dashes in baselines
            ),
            (Patch(color=_UNSEEN), "not trained on"),
        ]
        legend(figure, entries)
        yield Chart(
            "complexity" if len(tasks) == 1 else f"complexity-{number}",
            f"Each run by complexity{f': {name}' if name else ''}",
            "Thin lines are runs, bars are 95% intervals of the means, and grey lines are baselines.",
            figure,
        )
