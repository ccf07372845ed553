"""Learners against each other on the same data, machine by machine."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from compolab.analysis.intervals import sign_test
from compolab.report.blocks import Table
from compolab.report.groups import Cell, GroupedResults, group, machine_of, unit_of
from compolab.report.layout import signed, tabulate

FEWEST_TO_DECIDE = 6
MOST_LEARNERS = 30
"""Pairs grow with the square of this."""

_TIE, _LEVEL = 0.01, 0.05


class Comparison(NamedTuple):
    """Two learners on the same data."""

    gaps: list[float]
    """For each machine, how much better the first is than the second."""

    @property
    def wins(self) -> tuple[int, int]:
        """The machines on which each is ahead by more than a point."""
        return sum(gap > _TIE for gap in self.gaps), sum(gap < -_TIE for gap in self.gaps)

    @property
    def winner(self) -> int | None:
        """0 or 1 if the sign test decides, which assumes nothing about all-or-nothing outcomes."""
        first, second = self.wins
        return int(second > first) if sign_test(first, second) < _LEVEL else None


def compare(pairs: Sequence[tuple[Cell, Cell]]) -> Comparison:
    """Two learners over some tasks, given as their cells on each."""
    gaps = defaultdict(list)
    for first, second in pairs:
        others, merit = {run.seed: run for run in second.attempts}, first.criterion.measure.merit
        shared = [run for run in first.attempts if run.seed in others]
        if len({run.data.fingerprint for run in shared} - {None}) <= 1:
            # With fixed data, learners without randomness repeat one observation, which counts once.
            ours, theirs = first.observations, second.observations
            shared = list({(ours[run.seed], theirs[run.seed]): run for run in shared}.values())
        for run in shared:
            gap = merit(first.score_by_seed[run.seed]) - merit(second.score_by_seed[run.seed])
            gaps[machine_of(run if run.data.fingerprint else others[run.seed])].append(gap)
    return Comparison([sum(own) / len(own) for own in gaps.values()])


def by_learner_and_task(cells: Sequence[Cell]) -> dict[str, dict[str, Cell]]:
    """Each learner's cell on each of its tasks."""
    learners = group(cells, lambda cell: cell.learner_name)
    return {name: {cell.task_name: cell for cell in own} for name, own in learners.items()}


def _all_pairs(
    learners: Mapping[str, Mapping[str, Cell]],
) -> Iterator[tuple[str, str, str, Comparison]]:
    """Every two learners, or a lone learner with each baseline, on each task and on all."""
    rivals = [
        name for name, own in learners.items() if not any(c.is_baseline for c in own.values())
    ]
    names = (rivals if len(rivals) > 1 else list(learners))[:MOST_LEARNERS]
    for first, second in combinations(names, 2):
        if first in rivals or second in rivals:
            ours, theirs = learners[first], learners[second]
            tasks = {task: (cell, theirs[task]) for task, cell in ours.items() if task in theirs}
            for task, pair in tasks.items():
                yield first, second, task, compare([pair])
            if len(tasks) > 1:
                yield first, second, "all together", compare(list(tasks.values()))


def comparisons(results: GroupedResults) -> Iterator[Table]:
    """A row for each two learners and task. The page has only the rows that are decided."""
    if results.stored.is_search:
        return
    cells = [cell for cell in results.cells if cell.criterion.is_share]
    unit, rows = unit_of(run for cell in cells for run in cell.attempts), []
    for first, second, task, found in _all_pairs(by_learner_and_task(cells)):
        if found.gaps:
            gap, winner = 100 * fmean(found.gaps), found.winner
            entries = {
                f"{unit}s": f"{len(found.gaps):,}",
                "first ahead": f"{found.wins[0]:,}",
                "second ahead": f"{found.wins[1]:,}",
                "mean gap, points": signed(f"{abs(gap):.1f}", gap),
                "verdict": "undecided"
                if winner is None
                else f"{(first, second)[winner]} is better",
            }
            rows.append(([f"{first} against {second}", task], entries))
    note = (
        "Both learners had the same data. One is ahead if its score is more than a point higher, "
        "and a failed run scores 0. The verdict is the sign test's, at 5% for each row."
    )
    keys = ["learners", "task"] if any(task for (_, task), _ in rows) else ["learners"]
    decided = ((words[: len(keys)], row) for words, row in rows if row["verdict"] != "undecided")
    yield Table("comparisons", "", tabulate(["learners", "task"], rows), note, is_shown=False)
    title = "The pairs that are decided"
    yield Table("comparisons", title, tabulate(keys, decided), note, is_exported=False)
