"""The section on scores by complexity: a table, a sentence and a figure for each task."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from compolab.core.spelling import MISSING, TextTable, count, percent
from compolab.evaluation.measures import MEASURES, main_measure
from compolab.report.blocks import Block, Chart, Finding, Table
from compolab.report.complexity_figures import by_complexity, complexity_figure, unseen
from compolab.report.groups import Cell, GroupedResults


def _table(cells: Sequence[Cell], key: str) -> TextTable:
    """Every learner's mean and best, and the overlap."""
    measure, overlaps, rows = MEASURES[key], by_complexity(cells[0], "overlap"), []
    for cell in cells:
        values = by_complexity(cell, key)
        summaries: dict[str, Callable[[list[float]], float]] = {"mean": fmean}
        if len(cell.runs) > 1 and not cell.is_baseline:
            summaries["best"] = measure.best
        for label, summarise in summaries.items():
            entries = (
                measure.spell(summarise(values[level])) if level in values else MISSING
                for level in overlaps
            )
            rows.append([cell.learner_name, label, *entries])
    rows.append(["test rows also in training", "", *map(percent, map(fmean, overlaps.values()))])
    headings = [f"{level}{'*' * (level in unseen(cells[0]))}" for level in overlaps]
    return TextTable(["learner", "", *headings], rows, text_columns=2)


def _finding(task: str, cells: Sequence[Cell], key: str) -> str:
    """How the learners did at the task's greatest complexity."""
    measure, hardest, scores = MEASURES[key], max(by_complexity(cells[0], "rows")), []
    for cell in sorted(cells, key=lambda cell: cell.is_baseline):
        *_, values = by_complexity(cell, key).values()
        has_best = len(values) > 1 and not cell.is_baseline
        best = f" (best {measure.spell(measure.best(values))})" if has_best else ""
        role = "the baseline " if cell.is_baseline else ""
        scores.append(f"{measure.spell(fmean(values))}{best} for {role}{cell.learner_name}")
    where = f"With {task}, at" if task else "At"
    never = ", which training never shows" if hardest in unseen(cells[0]) else ""
    states = cells[0].mean(lambda run: run.data.states)
    size = f" The minimal transducer has {count(states)} states." if states else ""
    return f"{where} complexity {hardest}{never}, the mean {measure.label} is {'; '.join(scores)}.{size}"


def complexity(results: GroupedResults) -> Iterator[Block]:
    """The blocks for each task whose rows have complexities, in that task's main measure."""
    tasks: dict[str, list[Cell]] = {}
    for cell in (cell for cell in results.fair_cells if cell.has("by_complexity")):
        tasks.setdefault(cell.task_name, []).append(cell)
    for number, (task, cells) in enumerate(tasks.items(), 1):
        key, of_task = main_measure(cells[0].answer), f": {task}" if task else ""
        label = MEASURES[key].label
        yield Finding(_finding(task, cells, key))
        yield Table(
            f"complexity-{number}",
            f"{label[0].upper()}{label[1:]} by complexity{of_task}",
            _table(cells, key),
            "* Not trained on. Draws repeat, so simple test rows are also in training.",
        )
        yield Chart(
            "complexity" if len(tasks) == 1 else f"complexity-{number}",
            f"Each run by complexity{of_task}",
            "Thin lines are runs, bars are 95% intervals of the means, and grey lines are baselines.",
            complexity_figure(cells, key),
        )
