"""The sentence on how many runs carry over from what training showed to what it did not."""

from collections import Counter
from collections.abc import Iterator, Sequence

from compolab.core.spelling import plural
from compolab.report.blocks import Finding
from compolab.report.claims.cells import Cell, GroupedResults, group, without_baselines
from compolab.report.layout import capital, named_list


def how_far(results: GroupedResults, cells: Sequence[Cell]) -> Iterator[Finding]:
    """The finding for cells with one kind of criterion. A score that is an error gets none."""
    cells = [cell for cell in cells if cell.criterion.conditions and cell.criterion.is_share]
    if not (cells := without_baselines(cells)):
        return
    conditions, part = (
        {cell.criterion.conditions for cell in cells},
        cells[0].criterion.trained_part,
    )
    opening = conditions.pop() if len(conditions) == 1 else f"tested beyond {part}"
    tasks = group(cells, lambda cell: cell.task_name)
    if len(tasks) < len({cell.task_name for cell in results.cells}):
        opening = f"on {named_list(tasks, 'task')}, {opening}"
    solved, runs = sum(cell.solved for cell in cells), sum(len(cell.attempts) for cell in cells)
    verb = "is" if solved == 1 else "are"
    text = f"{capital(opening)}, {solved:,} of {plural(runs, 'run')} {verb} solved."
    of_unsolved = Counter(
        cell.criterion.solves_trained(run)
        for cell in cells
        for run in cell.runs
        if not cell.criterion.is_solved(run)
    )
    if of_unsolved and None not in of_unsolved:
        text += f" Of the rest, {of_unsolved[True] or 'none'} learned {part}."
    yield Finding(text, is_headline=True)
