"""The profile: learners by tasks, as a table for a paper, one for a terminal, and one sentence."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import MISSING, TextTable, listed, quantity, spell
from compolab.report.blocks import Finding, TableBlock
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import (
    Cell,
    GroupedResults,
    chance_of,
    group,
    score_name,
    without_baselines,
)
from compolab.report.claims.criteria import name_of
from compolab.report.claims.rankings import divisions
from compolab.report.layout import capital, model_sizes, named, named_list, tabulate
from compolab.report.links import Link

_MOST_TASKS, _MOST_NAMED, _MOST_GROUPS = 24, 3, 6
_CHANCE = "(chance)"


def _mean_and_deviation(cell: Cell, scores: Sequence[float | None]) -> str:
    """Shares are in percent, without the sign, which a column would only repeat."""
    values = [score for score in scores if score is not None]
    if not values or len(values) < len(scores):
        return MISSING
    mean = cell.criterion.measure.spell(fmean(values)).removesuffix("%")
    if len(values) == 1 or cell.is_one_result:
        return mean
    deviation = f"{100 * stdev(values):.1f}" if cell.criterion.is_share else quantity(stdev(values))
    return f"{mean} ± {deviation}"


def _chosen(cell: Cell) -> dict[str, str]:
    """For each tuned setting, the values that won and how often."""
    wins = Counter(
        (key, spell(choice) + " (edge)" * (key in (run.scores.grid_edges or ())))
        for run in cell.runs
        for key, choice in run.scores.chosen.items()
    )
    return {
        f"chosen {key}": ", ".join(
            f"{value} ×{times}" if times > 1 and len(winners) > 1 else value
            for (_, value), times in winners
        )
        for key, winners in group(wins.most_common(), lambda win: win[0][0]).items()
    }


def _entries(cell: Cell, name: str, unit: str, *, is_best: bool) -> dict[str, str]:
    criterion, failed = cell.criterion, len(cell.attempts) - len(cell.runs)
    trained = [criterion.trained_score(run) for run in cell.runs]
    score = _mean_and_deviation(cell, cell.scores) if cell.runs else "failed"
    solved = f"{cell.solved}/{len(cell.attempts)}{f', {failed} failed' if failed else ''}"
    return {
        f"{name}{unit}": Link.to([cell], score, is_best=is_best),
        f"at {criterion.trained_part}{unit}": _mean_and_deviation(cell, trained),
        "seeds solved": Link.to([cell], solved),
        **model_sizes(cell),
        **_chosen(cell),
    }


def _chance(cells: Sequence[Cell]) -> str:
    """The chance level of the task of these cells, spelled as a score."""
    return cells[0].criterion.measure.spell(chance_of(cells))


def _table(cells: Sequence[Cell], best_cells: Collection[int]) -> TextTable:
    """With one task, a column for each quantity. With several, a panel for each."""
    name = score_name(cell for cell in cells if cell.runs)
    unit = " (%)" if all(cell.criterion.is_share for cell in cells) else ""
    tasks = group(cells, lambda cell: cell.task_name)
    entries: dict[str, dict[str, dict[str, str]]] = {}
    for learner, own in group(cells, lambda cell: cell.learner_name).items():
        entries[Link.to(own, learner)] = {
            cell.task_name: _entries(cell, name, unit, is_best=cell.number in best_cells)
            for cell in own
        }
    levels = {task: _chance(own).removesuffix("%") for task, own in tasks.items()}
    entries[_CHANCE] = {
        task: {f"{name}{unit}": level} for task, level in levels.items() if level != MISSING
    }
    by_quantity = tabulate(
        ["learner"], (([learner], row) for learner, own in entries.items() for row in own.values())
    )
    if len(tasks) == 1:
        return by_quantity
    rows = []
    for panel in by_quantity.headings[1:]:
        for learner, by_task in entries.items():
            row = [by_task.get(task, {}).get(panel, MISSING) for task in tasks]
            if set(row) != {MISSING}:
                rows.append([panel, learner, *row])
    return TextTable(["quantity", "learner", *tasks], rows, 2)


def overview(results: GroupedResults) -> tuple[str, TextTable]:
    """The first panel of the profile in few characters, with its title."""
    cells = results.fair_cells
    if len(tasks := group(cells, lambda cell: cell.task_name)) == 1:
        return definition(results), _table(cells, ())
    rows = []
    for learner, learner_cells in group(cells, lambda cell: cell.learner_name).items():
        scores = {
            cell.task_name: cell.criterion.measure.spell(cell.score) for cell in learner_cells
        }
        rows.append(([learner], dict.fromkeys(tasks, MISSING) | scores))
    if any(cell.chance is not None for cell in cells):
        rows.append(([_CHANCE], {task: _chance(own) for task, own in tasks.items()}))
    name = score_name(cells)
    title = f"Means. {definition(results)}" if name == "score" else f"Mean {name}"
    return title, tabulate(["learner"], rows)


def definition(results: GroupedResults) -> str:
    """What “score” and “solved” mean in this study."""
    cells = [cell for cell in results.comparable_cells if cell.runs]
    kinds = group(cells, lambda cell: (cell.criterion.key, cell.criterion.part))
    if len(kinds) == 1:
        shares = (replace(cell.criterion, key=cell.criterion.share_key) for cell in cells)
        return f"A run is solved from {SOLVED:.0%} {name_of(shares)}."
    parts = []
    for of_kind in kinds.values():
        where = named_list(group(of_kind, lambda cell: cell.task_name), "task")
        parts.append(f"{score_name(of_kind)} on {where}")
    return f"The score is {'; '.join(parts)}. A run is solved from {SOLVED:.0%}." if parts else ""


def _which(solved: Sequence[str], tried: Sequence[str]) -> str:
    unsolved = [task for task in tried if task not in solved]
    if not solved:
        return "none"
    if not unsolved and len(tried) > 1:
        return "both tasks" if len(tried) == 2 else f"all {len(tried)} tasks"
    if len(solved) <= _MOST_NAMED:
        return listed(map(named, solved))
    if len(unsolved) < _MOST_NAMED:
        return f"all but {listed(map(named, unsolved))}"
    return f"{len(solved)} of {len(tried)} tasks"


def _who_solves_what(cells: Sequence[Cell]) -> str:
    """Baselines have a caveat of their own, unless they alone solve anything."""
    if any(cell.is_mostly_solved for cell in without_baselines(cells)):
        cells = without_baselines(cells)
    solved, tried = {}, {}
    for learner, learner_cells in group(cells, lambda cell: cell.learner_name).items():
        solved[learner] = [cell.task_name for cell in learner_cells if cell.is_mostly_solved]
        tried[learner] = [cell.task_name for cell in learner_cells]
    seeds = "in most seeds" if any(len(cell.attempts) > 1 for cell in cells) else "with one seed"
    if not any(solved.values()):
        return f"No learner solves any of the tasks {seeds}."
    ranked = sorted(solved, key=lambda learner: -len(solved[learner]))
    alike = group(ranked, lambda learner: _which(solved[learner], tried[learner]))
    clauses = [
        f"{named_list(names, 'learner')} solve{'s' * (len(names) == 1)} {which}"
        for which, names in alike.items()
    ]
    more = "; the table has the others" * (len(clauses) > _MOST_GROUPS)
    return f"{capital(seeds)}, {'; '.join(clauses[:_MOST_GROUPS])}{more}."


def profile(results: Analysis) -> Iterator[Finding | TableBlock]:
    """For each learner on each task: its score, its solved seeds, its size and its chosen settings."""
    tasks = {cell.task_name for cell in results.comparable_cells}
    if not results.fair_cells or len(tasks) > _MOST_TASKS:
        return
    if results.has_named_tasks:
        yield Finding(_who_solves_what(results.comparable_cells), is_headline=True)
    note = (
        "Scores are means over the seeds ± their standard deviation, and shares are in percent. "
        + definition(results)
    )
    if any(run.scores.state_size for run in results.runs):
        note += " The state size is the numbers carried on after the longest training row."
    if any(run.scores.grid_edges for run in results.runs):
        note += " “Edge” marks the least or the greatest value of a grid."
    if seeing := group(
        divisions(results.comparable_cells).get(True, ()), lambda cell: cell.learner
    ):
        note += f" Ranked apart, for seeing earlier outputs: {listed(map(named, seeing))}."
    if results.best_cells:
        note += (
            " Bold marks a learner that is surely ahead of all that it is ranked with on a task."
        )
    content = _table(results.comparable_cells, results.best_cells)
    yield TableBlock("profile", "Learners by tasks", content, note, has_panels=len(tasks) > 1)
