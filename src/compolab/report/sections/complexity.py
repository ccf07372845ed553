"""The section on scores by complexity: a sentence, and a figure and a table for each task."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from statistics import fmean

from compolab.core.spelling import MISSING, TextTable, count, listed, percent, plural
from compolab.report.blocks import Block, Caveat, Chart, Row, TableBlock
from compolab.report.claims.cells import Cell, GroupedResults, chance_of, group
from compolab.report.claims.criteria import EveryComplexity
from compolab.report.layout import capital
from compolab.report.links import Link
from compolab.report.run_dots import BARS
from compolab.report.sections.breakdowns import entries_by_value
from compolab.report.sections.complexity_figure import draw_complexity
from compolab.report.sections.generalisation import how_far
from compolab.report.style import MOST_PANELS

_MOST_SEEDS_DRAWN = 30


def _lines(cell: Cell) -> Iterator[Row]:
    """The points of a cell's first runs, of their mean and of the best of them."""
    criterion, names = cell.criterion, {"learner": cell.learner_name, "baseline": cell.is_baseline}
    for run in cell.runs[: 0 if cell.is_baseline else _MOST_SEEDS_DRAWN]:
        for entry in run.scores.breakdown("by_complexity"):
            point = {"complexity": entry["complexity"], "score": entry[criterion.key]}
            yield names | {"line": f"seed {run.seed}"} | point
    for complexity, entries in entries_by_value(cell, "by_complexity").items():
        scores = [entry[criterion.key] for entry in entries]
        _, low, high = criterion.interval(scores) or (None, None, None)
        trained = any(entry["trained"] is not False for entry in entries)
        point = {"complexity": complexity, "score": fmean(scores), "low": low, "high": high}
        yield names | {"line": "mean"} | point | {"trained": trained}
        if len(scores) > 1 and not cell.is_baseline:
            best = criterion.measure.best(scores)
            yield names | {"line": "best", "complexity": complexity, "score": best}


def _table(cells: Sequence[Cell], data: Sequence[Row]) -> TextTable:
    """Every learner's mean and best, and the overlap."""
    levels, spell = entries_by_value(cells[0], "by_complexity"), cells[0].criterion.measure.spell
    lines, rows = group(data, itemgetter("learner", "line")), list[list[str]]()
    for cell in cells:
        for line in ("mean", "best"):
            points = lines.get((cell.learner_name, line), ())
            if scores := {point["complexity"]: spell(point["score"]) for point in points}:
                entries = (scores.get(level, MISSING) for level in levels)
                rows.append([Link.to([cell], cell.learner_name), line, *entries])
    overlaps = (
        percent(fmean(entry["overlap"] or 0 for entry in at_level)) for at_level in levels.values()
    )
    rows.append(["test rows also in training", "", *overlaps])
    headings = (
        f"{level}{'*' * (at_level[0]['trained'] is False)}" for level, at_level in levels.items()
    )
    return TextTable(["learner", "of the runs", *headings], rows, text_columns=2)


def _right_only_at_the_greatest(cells: Sequence[Cell]) -> Iterator[Caveat]:
    """The runs whose score says more for them than their other complexities do."""
    gaps = [
        failed
        for cell in cells
        for run in cell.runs
        if isinstance(criterion := cell.criterion, EveryComplexity)
        and (failed := criterion.failed_complexities(run))
        and criterion.complexity not in failed
    ]
    if gaps:
        places = listed(map(str, sorted(set().union(*gaps))))
        yield Caveat(
            f"{plural(len(gaps), 'run')} succeeded at the greatest complexity but failed at a "
            f"smaller one ({places}). That suggests a shortcut, and does not count as solved."
        )


def complexity(results: GroupedResults) -> Iterator[Block]:
    """The blocks for each task whose rows have complexities, in that task's main measure."""
    graded = [cell for cell in results.fair_cells if isinstance(cell.criterion, EveryComplexity)]
    yield from how_far(results, graded)
    yield from _right_only_at_the_greatest(graded)
    tasks = group(graded, lambda cell: cell.task_name)
    for number, (task, cells) in enumerate(tasks.items(), 1):
        criterion, data = cells[0].criterion, [row for cell in cells for row in _lines(cell)]
        title = f"{capital(criterion.measure.label)} by complexity{f': {task}' if task else ''}"
        if number <= MOST_PANELS and len({row["complexity"] for row in data}) > 1:
            chance = chance_of(cells)
            drawn = [row | {"chance": chance} for row in data if row["line"] != "best"]
            caption = f"Thick lines are means, and thin lines are runs. {BARS}"
            yield Chart(
                "complexity" if len(tasks) == 1 else f"complexity-{number}",
                title,
                caption + " Chance is that of all test rows." * (chance is not None),
                partial(draw_complexity, drawn, criterion),
                drawn,
            )
        note = "* Not trained on. Draws repeat, so simple test rows are also in training."
        if states := cells[0].mean_fact("states"):
            note += f" The minimal transducer has {count(states)} states."
        yield TableBlock(f"complexity-{number}", title, _table(cells, data), note)
