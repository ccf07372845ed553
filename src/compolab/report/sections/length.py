"""The section on sources that are longer than any in training: a sentence, a figure and a table."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from statistics import fmean, median

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from compolab.core.spelling import percent, percents
from compolab.evaluation.breakdowns import BREAKDOWNS
from compolab.report.blocks import Block, Chart, Row, TableBlock
from compolab.report.chance_marks import chance_entry, mark_chance
from compolab.report.claims.cells import Cell, GroupedResults, chance_of, group
from compolab.report.claims.criteria import FarEnd, pooled
from compolab.report.layout import by_cell, capital, model_sizes
from compolab.report.sections.generalisation import how_far
from compolab.report.style import (
    UNSEEN,
    accuracy_axis,
    count_axis,
    legend,
    look,
    marks,
    panels_left_out,
    shown_panels,
    task_panels,
    values_of,
)
from compolab.studies.records import RunRecord

_MOST_SEEDS_DRAWN, _POINTS = 10, 40


def _curve(run: RunRecord, criterion: FarEnd) -> tuple[list[float], list[float]]:
    """The run's scores in bands, so that a line shows the trend and not the noise of a few rows."""
    entries, place_of = criterion.entries(run), itemgetter(criterion.axis)
    width = -(-place_of(entries[-1]) // _POINTS)
    bands = group(entries, lambda entry: (place_of(entry) - 1) // width).values()
    places = [fmean(map(place_of, band)) for band in bands]
    return places, [pooled(band, criterion.key) for band in bands]


def _lines(cell: Cell, criterion: FarEnd) -> Iterator[Row]:
    curves = {f"seed {run.seed}": _curve(run, criterion) for run in cell.runs}
    places = max((curve[0] for curve in curves.values()), key=len)
    medians = np.median([np.interp(places, *curve) for curve in curves.values()], 0).tolist()
    for line, curve in (*list(curves.items())[:_MOST_SEEDS_DRAWN], ("median", (places, medians))):
        for place, score in zip(*curve, strict=True):
            yield {
                "task": cell.task_name,
                "learner": cell.learner_name,
                "line": line,
                "axis": BREAKDOWNS[criterion.breakdown].label,
                "place": place,
                "longest_trained": criterion.longest_trained,
                "measure": criterion.measure.label,
                "score": score,
            }


def _draw(data: Sequence[Row]) -> Figure:
    learners = list(group(data, itemgetter("learner")))
    figure, tasks = task_panels(data, height=3.0)
    label = capital(" or ".join(group(data, itemgetter("measure"))))
    for axes, rows in tasks:
        for (learner, line), points in group(rows, itemgetter("learner", "line")).items():
            index, curve = learners.index(learner), values_of(points, "place", "score")
            if line != "median":
                axes.plot(*curve, color=look(index)["color"], linewidth=0.5, alpha=0.45)
                continue
            # Lines often coincide, so each has its markers at places of its own.
            every = (1 + 3 * index % 10, 10) if len(points) > 12 else 1
            axes.plot(*curve, markersize=3.5, markevery=every, zorder=3, **look(index))
        trained = rows[0]["longest_trained"] + 0.5
        axes.axvspan(trained, axes.dataLim.x1, color=UNSEEN, linewidth=0, zorder=0)
        mark_chance(axes, rows)
        count_axis(axes, [0, 1], capital(rows[0]["axis"]))
        accuracy_axis(axes, label)
    unseen = Patch(color=UNSEEN), "longer than training"
    legend(figure, [*marks(learners), *chance_entry(data), unseen])
    return figure


def _row(cell: Cell) -> dict[str, str]:
    trained = [
        score for run in cell.runs if (score := cell.criterion.trained_score(run)) is not None
    ]
    return {
        "far end": percent(median(cell.scores)),
        "trained lengths": percent(median(trained) if trained else None),
        "each seed": percents(cell.scores),
        "solved": f"{cell.solved} of {len(cell.attempts)}",
        **model_sizes(cell),
    }


def length_generalisation(results: GroupedResults) -> Iterator[Block]:
    """The blocks for the tasks whose test sources are longer than their training sources."""
    beyond = [
        (cell, far) for cell in results.fair_cells if isinstance(far := cell.criterion, FarEnd)
    ]
    cells, tasks = [cell for cell, _ in beyond], group(beyond, lambda pair: pair[0].task_name)
    yield from how_far(results, cells)
    data: list[Row] = []
    for of_task in shown_panels(tasks).values():
        chance = {"chance": chance_of(cell for cell, _ in of_task)}
        data += (row | chance for pair in of_task for row in _lines(*pair))
    if len({row["place"] for row in data}) > 1:
        caption = f"Thin lines are seeds, and thick lines their medians.{panels_left_out(tasks)}"
        title = "Accuracy beyond the trained lengths"
        yield Chart("longer", title, caption, partial(_draw, data), data)
    note = (
        "Medians over the seeds. The far end is the last tenth of the positions or lengths that "
        "enough test rows reach. A solved seed also has at most half the errors of the most frequent "
        "output."
    )
    content = by_cell(results, ((cell, _row(cell)) for cell in cells))
    yield TableBlock("longer", "Each seed at the far end", content, note)
