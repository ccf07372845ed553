"""The figure that sets learners side by side on tasks that no number orders, such as splits."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from compolab.report.blocks import Chart, Row
from compolab.report.chance_marks import chance_entry, mark_chance_upright
from compolab.report.claims.cells import Cell, GroupedResults, chance_of, group
from compolab.report.claims.rankings import divisions
from compolab.report.layout import capital
from compolab.report.run_dots import dots_and_means, draw_dots, hollow_entry
from compolab.report.style import legend, panels, set_title, values_of, wrapped

_MOST_TASKS, _MOST_LEARNERS, _MOST_DOTS, _COLUMNS = 24, 30, 30, 6
_BARS = {True: "#56B4E9", False: "#d5d9de"}
_DOTS = {"color": "#1c2128", "marker": "o"}


def _rows(cell: Cell, chance: float | None, *, is_apart: bool) -> Iterator[Row]:
    *runs, mean = (row for _, row in dots_and_means([cell], ()))
    criterion = cell.criterion
    names: Row = {"task": cell.task_name, "learner": cell.learner_name, "chance": chance}
    names["ranked_apart"] = is_apart
    names["measure"] = f"{criterion.measure.label} {criterion.place}".strip()
    yield from (names | run for run in runs[:_MOST_DOTS])
    yield names | mean | {"mostly_solved": cell.is_mostly_solved, "is_share": criterion.is_share}


def _draw_task(axes: Axes, rows: Sequence[Row], learners: Sequence[str]) -> None:
    runs, means = ([row for row in rows if (row["seed"] is None) == wanted] for wanted in (0, 1))
    places = {name: place for place, name in enumerate(learners)}
    names, scores, solved = values_of(means, "learner", "score", "mostly_solved")
    axes.barh(
        [places[name] for name in names],
        scores,
        0.8,
        color=[_BARS[is_solved] for is_solved in solved],
    )
    for name, own in group(runs, itemgetter("learner")).items():
        # Runs often score alike, so each has its own height within the bar.
        heights = places[name] + np.linspace(-0.42, 0.42, len(own) + 2)[1:-1]
        draw_dots(axes, [run["score"] for run in own], heights.tolist(), own, _DOTS, size=5)
    mark_chance_upright(axes, rows)
    if means[0]["is_share"]:
        axes.set_xlim(-0.06, 1.06)
        axes.set_xticks([0, 0.5, 1], ["0", "50", "100%"])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.grid(visible=False, axis="y")
    axes.grid(visible=True, axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", labelsize=7)


def _draw(data: Sequence[Row]) -> Figure:
    learners, tasks = list(group(data, itemgetter("learner"))), group(data, itemgetter("task"))
    rows = -(-len(tasks) // _COLUMNS)
    height, columns = 0.9 + 0.28 * len(learners), max(3, -(-len(tasks) // rows))
    figure, all_axes = panels(len(tasks), columns=columns, height=height + 0.4, row_height=height)
    apart = [learners.index(row["learner"]) for row in data if row["ranked_apart"]]
    for axes, (task, task_rows) in zip(all_axes, tasks.items(), strict=True):
        if apart:
            axes.axhline(min(apart) - 0.5, color="black", linewidth=0.8)
        _draw_task(axes, task_rows, learners)
        set_title(axes, task)
        axes.set_xlabel(
            wrapped(capital(task_rows[0]["measure"]), 1.2 * axes.bbox.width / figure.dpi), size=7
        )
    all_axes[0].set_yticks(range(len(learners)), [wrapped(name, 1.6) for name in learners])
    all_axes[0].set_ylim(len(learners) - 0.5, -0.5)
    solved = (Patch(color=_BARS[True]), "most seeds solved")
    unsolved = (Patch(color=_BARS[False]), "half or fewer")
    legend(figure, [solved, unsolved, *hollow_entry(data), *chance_entry(data)])
    return figure


def task_chart(results: GroupedResults) -> Iterator[Chart]:
    """A panel for each task and a bar for each learner, unless numbers alone tell cells apart."""
    apart = {cell.number for cell in divisions(results.fair_cells).get(True, ())}
    cells = sorted(results.fair_cells, key=lambda cell: cell.number in apart)
    tasks = group(cells, lambda cell: cell.task_name)
    learners = {cell.learner_name for cell in cells}
    is_small = len(tasks) <= _MOST_TASKS and len(learners) <= _MOST_LEARNERS
    if len(cells) < 2 or not is_small or (results.main_key and not results.has_named_tasks):
        return
    data = [
        row
        for cell in cells
        for row in _rows(cell, chance_of(tasks[cell.task_name]), is_apart=cell.number in apart)
    ]
    caption = "Bars are means, and dots are runs."
    if not all(cell.criterion.is_share for cell in cells):
        caption += " For an error such as MSE, shorter is better."
    if apart:
        caption += " The learners below the line see earlier outputs, and are ranked apart."
    title = "Each learner on each task" if len(tasks) > 1 else "Each learner's score"
    yield Chart("tasks", title, caption, partial(_draw, data), data)
