"""The figures of how training went: learning curves, and the spread of the runs' outcomes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import plural
from compolab.report.blocks import Chart, Row
from compolab.report.claims.cells import Cell, GroupedResults, group
from compolab.report.style import (
    accuracy_axis,
    count_axis,
    legend,
    look,
    panels,
    panels_left_out,
    set_title,
    shade_legend,
    shades,
    shown_panels,
    values_of,
)

_MOST_LINES = 60
"""Of one learner's runs, to keep files small. Means use them all."""


def _curves(cells: Sequence[Cell]) -> Iterator[Row]:
    """The points of one learner's first runs and then, without a seed, of each cell's mean."""
    has_dev = all("dev_exact_match" in run.scores.curve[0] for cell in cells for run in cell.runs)
    columns = "step", "loss", "dev_exact_match" if has_dev else "batch_exact_match"
    for cell in cells:
        names = {"learner": cell.learner_name, "task": cell.task_name}
        for run in cell.runs[: _MOST_LINES // len(cells)]:
            for point in run.scores.curve:
                yield {**names, "seed": run.seed, **{name: point[name] for name in columns}}
        every_point = (point for run in cell.runs for point in run.scores.curve)
        for points in group(every_point, itemgetter("step")).values():
            # Once a run has stopped early, a mean of the others would jump for no reason.
            if len(points) == len(cell.runs):
                means = {name: fmean([point[name] for point in points]) for name in columns}
                yield {**names, "seed": None, **means}


def _loss_axis(axes: Axes) -> None:
    axes.set(yscale="log", ylabel="Training loss")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    decades = np.ptp(np.log10(axes.get_ylim()))
    axes.yaxis.set_major_locator(
        LogLocator(subs=(1,) if decades > 2 else (1, 2, 5)) if decades > 1 else MaxNLocator(5)
    )


def _draw_curves(data: Sequence[Row]) -> Figure:
    learners, colours = group(data, itemgetter("learner")), shades(data, "task")
    figure, all_axes = panels(2 * len(learners), columns=2, height=2.4, share=False)
    for left, right, (learner, rows) in zip(
        all_axes[::2], all_axes[1::2], learners.items(), strict=True
    ):
        has_dev = "dev_exact_match" in rows[0]
        columns = {left: "loss", right: "dev_exact_match" if has_dev else "batch_exact_match"}
        for axes, column in columns.items():
            for (task, seed), points in group(rows, itemgetter("task", "seed")).items():
                width, alpha = (1.3, 1) if seed is None else (0.5, 0.45)
                curve = values_of(points, "step", column)
                axes.plot(*curve, color=colours[task], linewidth=width, alpha=alpha)
            count_axis(axes, [0, 1], "Step")
        _loss_axis(left)
        set_title(left, learner)
        accuracy_axis(right, "")
        right.set_ylabel("Dev exact match" if has_dev else "Exact match in training")
    shade_legend(figure, colours)
    return figure


def learning_curves_chart(results: GroupedResults) -> Iterator[Chart]:
    """The networks' loss and accuracy, step by step."""
    trained = (
        cell
        for cell in results.drawn_cells
        if all(run.scores.curve for run in cell.runs) and len(cell.runs[0].scores.curve) > 1
    )
    learners = group(trained, lambda cell: cell.learner_name)
    data = [row for cells in shown_panels(learners).values() for row in _curves(cells)]
    if data:
        caption = (
            "Thin lines are runs and thick lines their means. Training figures come from the "
            f"batches themselves, with dropout on.{panels_left_out(learners)}"
        )
        yield Chart(
            "learning-curves", "Learning curves", caption, partial(_draw_curves, data), data
        )


def _draw_distribution(data: Sequence[Row]) -> Figure:
    figure, (axes,) = panels(1, columns=1, height=2.2)
    learners = group(data, itemgetter("learner"))
    width, colours = 0.09 / len(learners), [look(index)["color"] for index in range(len(learners))]
    for index, rows in enumerate(learners.values()):
        lefts, runs = values_of(rows, "from_exact_match", "runs")
        axes.bar(
            np.add(lefts, 0.005 + index * width), runs, width, align="edge", color=colours[index]
        )
    axes.set(xlim=(0, 1), xticks=np.linspace(0, 1, 11), xlabel="Test exact match", ylabel="Runs")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(
        figure,
        [(Patch(color=colour), name) for colour, name in zip(colours, learners, strict=True)],
    )
    return figure


def distribution_chart(results: GroupedResults) -> Iterator[Chart]:
    """A histogram of the runs' accuracies, unless they all fall in one tenth."""
    runs = [run for cell in results.drawn_cells for run in cell.runs]
    tenths = Counter((run.label, min(9, int(run.accuracy * 10 + 1e-9))) for run in runs)
    if len({tenth for _, tenth in tenths}) < 2:
        return
    data: list[Row] = [
        {"learner": learner, "from_exact_match": tenth / 10, "runs": tenths[learner, tenth]}
        for learner in group(runs, lambda run: run.label)
        for tenth in range(10)
    ]
    at_an_end = sum(not 0.1 < run.accuracy < SOLVED for run in runs)
    caption = (
        f"Of {plural(len(runs), 'run')}, {at_an_end:,} scored at least {SOLVED:.0%} or at most 10%. "
        "Where runs gather at both ends, a mean says little."
    )
    title = "Distribution of accuracies"
    yield Chart("distribution", title, caption, partial(_draw_distribution, data), data)
