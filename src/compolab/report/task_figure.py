"""The figure that sets learners side by side on tasks that no number orders, such as splits."""

from collections.abc import Iterator

from matplotlib.ticker import PercentFormatter

from compolab.report.blocks import Chart
from compolab.report.groups import Cell, GroupedResults
from compolab.report.style import legend, look, marks, panels

_MOST_TASKS, _MOST_DOTS = 24, 30


def _named_values(cell: Cell) -> tuple[str | bool, ...]:
    """The cell's swept task values that are no numbers."""
    values = (value for key, value in cell.values.items() if key.startswith("task."))
    return tuple(value for value in values if isinstance(value, str | bool))


def task_chart(results: GroupedResults) -> Iterator[Chart]:
    """A row for each task, unless numbers alone tell the tasks apart."""
    cells = [cell for cell in results.fair_cells if not cell.has("by_complexity")]
    tasks = list(dict.fromkeys(cell.task_name for cell in cells))
    named = set(map(_named_values, cells))
    if len(named) < 2 or len(tasks) > _MOST_TASKS:
        return
    learners = list(dict.fromkeys(cell.learner_name for cell in cells))
    height = 0.9 + len(tasks) * (0.14 + 0.075 * len(learners))
    figure, (axes,) = panels(1, columns=1, height=height)
    for cell in cells:
        index = learners.index(cell.learner_name)
        place = tasks.index(cell.task_name) + 0.8 * ((index + 0.5) / len(learners) - 0.5)
        style, scores = look(index), cell.accuracies[:_MOST_DOTS]
        if cell.interval:
            axes.hlines(place, *cell.interval[1:], style["color"], linewidth=4, alpha=0.2)
        axes.plot(scores, [place] * len(scores), "|", color=style["color"], markersize=4)
        axes.plot(cell.accuracy, place, markersize=4.5, **style)
    axes.set_yticks(range(len(tasks)), tasks)
    axes.set_yticks([row + 0.5 for row in range(len(tasks) - 1)], minor=True)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(tasks) - 0.5, -0.5), xlabel="Test exact match")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(visible=False, axis="y")
    axes.grid(visible=True, axis="y", which="minor")
    legend(figure, marks(learners, linestyle=""))
    caption = "Marks are means, ticks are runs, and bars are 95% intervals of the means."
    yield Chart("tasks", "Accuracy by task", caption, figure)
