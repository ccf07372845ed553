"""The profile: one table of learners by tasks, for a study that has several of each."""

from collections.abc import Iterator
from statistics import median

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import MISSING, TextTable, count, percent
from compolab.evaluation.measures import main_measure
from compolab.report.blocks import Table
from compolab.report.groups import Cell, GroupedResults
from compolab.report.length_generalisation import far_scores, is_beyond, successes

_MOST_TASKS = 10


def _entry(cell: Cell | None) -> str:
    if cell is None:
        return MISSING
    is_far = is_beyond(cell)
    scores, solved = (
        (far_scores(cell), successes(cell)) if is_far else (cell.accuracies, cell.solved)
    )
    return f"{percent(median(scores))} ({solved}/{len(cell.attempts)})"


def _weights(cells: list[Cell]) -> str:
    """They differ a little with a task's vocabulary."""
    weights = [each for cell in cells if (each := cell.mean(lambda run: run.scores.weights))]
    return count(median(weights)) if weights else MISSING


def profile_table(results: GroupedResults) -> TextTable:
    """It has no rows unless the study lists several tasks."""
    learners: dict[str, dict[str, Cell]] = {}
    for cell in results.fair_cells:
        if main_measure(cell.answer) == "exact_match" and not cell.has("by_complexity"):
            learners.setdefault(cell.learner_name, {})[cell.task_name] = cell
    tasks = list(dict.fromkeys(task for own in learners.values() for task in own))
    rows = [
        [name, _weights(list(own.values())), *map(_entry, map(own.get, tasks))]
        for name, own in learners.items()
    ]
    applies = len(results.stored.study.task) > 1 and len(tasks) <= _MOST_TASKS
    return TextTable(["learner", "weights", *tasks], rows if applies else [])


def profile(results: GroupedResults) -> Iterator[Table]:
    """The section with that table."""
    note = (
        f"Each entry is the median over the seeds, and how many of them reach {SOLVED:.0%}. The score "
        "is exact match. Where test sources are longer than any in training, it is that of their far "
        "end, which is token accuracy if each input has its own output."
    )
    yield Table("profile", "Profile", profile_table(results), note)
