"""The section on sources that are longer than any in training: a table, sentences and one figure."""

from collections.abc import Iterator
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import count, percent, percents
from compolab.evaluation.breakdowns import BREAKDOWNS
from compolab.evaluation.measures import MEASURES
from compolab.report.blocks import Block, Chart, Finding, Table
from compolab.report.groups import Cell, GroupedResults
from compolab.report.shortcuts import success_level
from compolab.report.style import UNSEEN, accuracy_axis, count_axis, legend, look, marks, panels
from compolab.report.summary import by_cell
from compolab.studies.records import RunRecord
from compolab.tasks.lengths import TRAINED_LENGTHS

_MOST_TASKS, _MOST_SEEDS_DRAWN, _POINTS = 12, 10, 40
_FAR_SHARE, _FEWEST_ROWS = 0.1, 30


class _Axis(NamedTuple):
    breakdown: str
    measure: str


def _axis(cell: Cell) -> _Axis:
    """Where each input has its own output, a position says more than a whole row's length."""
    if cell.answer == "aligned":
        return _Axis("by_position", "token_accuracy")
    return _Axis("by_source_length", "exact_match")


def _points(
    run: RunRecord, axis: _Axis, *, with_trained: bool = True
) -> list[tuple[int, int, float]]:
    """Each length or position with its rows and score, in the main test set and the trained lengths'."""
    others = (each for each in run.scores.by_test_set if each.test_set == TRAINED_LENGTHS)
    key, parts = BREAKDOWNS[axis.breakdown].key, [run.scores, *(others if with_trained else ())]
    entries = (entry for scores in parts for entry in scores.breakdown(axis.breakdown))
    return sorted((entry[key], entry["rows"], entry[axis.measure]) for entry in entries)


def _pooled(points: list[tuple[int, int, float]]) -> float:
    return fmean([score for *_, score in points], [rows for _, rows, _ in points])


def is_beyond(cell: Cell) -> bool:
    """Whether, in every run, most test sources are longer than any that was trained on."""

    def is_longer(run: RunRecord) -> bool:
        longest, entries = run.data.longest_trained_source, run.scores.breakdown("by_source_length")
        longer = sum(each["rows"] for each in entries if longest and each["length"] > longest)
        return bool(2 * longer > run.scores.test_rows)

    return bool(cell.runs) and not cell.has("by_complexity") and all(map(is_longer, cell.runs))


def _far_end(run: RunRecord) -> int:
    """The greatest length that enough test rows reach, so that one long row decides nothing."""
    rows, entries = 0, run.scores.breakdown("by_source_length")
    for entry in reversed(entries):
        if (rows := rows + entry["rows"]) >= min(_FEWEST_ROWS, run.scores.test_rows / 2):
            break
    return int(entry["length"])


def far_score(cell: Cell, run: RunRecord) -> float:
    """A run's score from the last tenth before its far end on."""
    points, start = _points(run, _axis(cell), with_trained=False), (1 - _FAR_SHARE) * _far_end(run)
    return _pooled([each for each in points if each[0] > start])


def far_scores(cell: Cell) -> list[float]:
    """That of each run."""
    return [far_score(cell, run) for run in cell.runs]


def successes(cell: Cell) -> int:
    """How many seeds succeed at the far end."""
    return sum(
        far_score(cell, run) >= success_level(run.data.lookup_of_nothing) for run in cell.runs
    )


def _row(cell: Cell) -> dict[str, str]:
    far, seen = far_scores(cell), []
    for run in cell.runs:
        points = _points(run, _axis(cell))
        if within := [each for each in points if each[0] <= (run.data.longest_trained_source or 0)]:
            seen.append(_pooled(within))
    return {
        "weights": count(cell.mean(lambda run: run.scores.weights)),
        "trained lengths": percent(median(seen) if seen else None),
        "far end": percent(median(far)),
        "each seed": percents(far),
        "succeeded": f"{successes(cell)} of {len(cell.attempts)}",
    }


def _sentence(task: str, cells: list[Cell]) -> str:
    axis, run = _axis(cells[0]), cells[0].runs[0]
    ranked = sorted(cells, key=lambda cell: -median(far_scores(cell)))
    scores = (
        f"{cell.learner_name} {(row := _row(cell))['far end']} ({row['succeeded']})"
        for cell in ranked
    )
    return (
        f"{f'On {task}, trained' if task else 'Trained'} to length {run.data.longest_trained_source}, "
        f"the median {MEASURES[axis.measure].label} near {_far_end(run)} and the seeds that "
        f"succeed are: {', '.join(scores)}."
    )


def _curve(run: RunRecord, axis: _Axis) -> tuple[list[float], list[float]]:
    """The run's points in bands, so that a line shows the trend and not the noise of a few rows."""
    points = _points(run, axis)
    width, bands = -(-points[-1][0] // _POINTS), dict[int, list[tuple[int, int, float]]]()
    for point in points:
        bands.setdefault((point[0] - 1) // width, []).append(point)
    return [fmean(each[0] for each in band) for band in bands.values()], list(
        map(_pooled, bands.values())
    )


def _figure(tasks: dict[str, list[Cell]]) -> Figure:
    learners = list(dict.fromkeys(cell.learner_name for cells in tasks.values() for cell in cells))
    figure, all_axes = panels(len(tasks), columns=2 if len(tasks) == 4 else 3, height=3.0)
    labels = {MEASURES[_axis(cells[0]).measure].label for cells in tasks.values()}
    for axes, (task, cells) in zip(all_axes, tasks.items(), strict=True):
        axis = _axis(cells[0])
        for cell in cells:
            style, curves = (
                look(learners.index(cell.learner_name)),
                [_curve(run, axis) for run in cell.runs],
            )
            for curve in curves[:_MOST_SEEDS_DRAWN]:
                axes.plot(*curve, color=style["color"], linewidth=0.5, alpha=0.45)
            places = max((curve[0] for curve in curves), key=len)
            medians = np.median([np.interp(places, *curve) for curve in curves], 0)
            offset = 3 + learners.index(cell.learner_name) if len(places) > 12 else 0
            axes.plot(
                places, medians, markersize=3.5, markevery=(offset, 10 if offset else 1), **style
            )
        trained = max(run.data.longest_trained_source or 0 for run in cells[0].runs)
        axes.axvspan(trained + 0.5, axes.dataLim.x1, color=UNSEEN, linewidth=0, zorder=0)
        axes.set_title(task, loc="left")
        count_axis(axes, [0, 1], BREAKDOWNS[axis.breakdown].label.capitalize())
        accuracy_axis(axes, " or ".join(sorted(labels)).capitalize())
    legend(figure, [*marks(learners), (Patch(color=UNSEEN), "longer than training")])
    return figure


def length_generalisation(results: GroupedResults) -> Iterator[Block]:
    """The blocks for the tasks whose test sources are longer than their training sources."""
    cells, tasks = list(filter(is_beyond, results.fair_cells)), dict[str, list[Cell]]()
    for cell in cells:
        tasks.setdefault(cell.task_name, []).append(cell)
    if shown := dict(list(tasks.items())[:_MOST_TASKS]):
        yield from (Finding(_sentence(*each)) for each in shown.items())
        yield Chart(
            "longer",
            "Accuracy beyond the trained lengths",
            "Thin lines are seeds, and thick lines their medians. By position it is token accuracy, "
            "and by source length exact match.",
            _figure(shown),
        )
        note = (
            "Medians of the same scores. The far end is the last tenth of the positions or lengths "
            f"that {_FEWEST_ROWS} test rows reach. A seed succeeds from {SOLVED:.0%} there, with at most "
            "half the errors of the most frequent output."
        )
        rows = ((cell, _row(cell)) for cell in cells)
        yield Table("longer", "Seeds that succeed on longer sources", by_cell(results, rows), note)
