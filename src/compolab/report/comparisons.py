"""Learners against each other on the same data, machine by machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from compolab.analysis.intervals import sign_test
from compolab.core.spelling import TextTable, plural
from compolab.evaluation.measures import main_measure
from compolab.report.blocks import Finding, Table
from compolab.report.groups import Cell, GroupedResults, machine_of, observation, unit_of
from compolab.report.length_generalisation import far_score, is_beyond
from compolab.studies.records import RunRecord

_TIE, _LEVEL, _FEWEST_TO_DECIDE, _MOST_SENTENCES = 0.01, 0.05, 6, 6
_ALL = "all together"


class Comparison(NamedTuple):
    """Two learners on one task, or on all."""

    first: str
    second: str
    task: str
    gaps: list[float]
    """For each machine, the first's score less the second's."""
    unit: str

    @property
    def wins(self) -> tuple[int, int]:
        """The machines on which each is ahead by more than a point."""
        return sum(gap > _TIE for gap in self.gaps), sum(gap < -_TIE for gap in self.gaps)

    @property
    def verdict(self) -> str:
        """By the sign test, which assumes nothing about outcomes that are all or nothing."""
        if sign_test(*self.wins) < _LEVEL:
            return f"{self.first if self.wins[0] > self.wins[1] else self.second} is better"
        return "undecided"


def _score(cell: Cell, run: RunRecord, is_far: bool) -> float:
    return far_score(cell, run) if is_far and run.is_ok else run.accuracy


def _compare(names: tuple[str, str], task: str, pairs: Sequence[tuple[Cell, Cell]]) -> Comparison:
    """With fixed data, learners without randomness repeat one observation, which counts once."""
    unit = unit_of(run for cells in pairs for cell in cells for run in cell.attempts)
    gaps, seen = defaultdict(list), set()
    for first, second in pairs:
        is_far = is_beyond(first) or is_beyond(second)
        others = {run.seed: run for run in second.attempts}
        for run in (run for run in first.attempts if run.seed in others):
            other = others[run.seed]
            observed = (observation(run), observation(other)) if unit == "seed" else None
            if observed is None or observed not in seen:
                seen.add(observed)
                machine = machine_of(run if run.data.fingerprint else other)
                gaps[machine].append(_score(first, run, is_far) - _score(second, other, is_far))
    return Comparison(*names, task, list(map(fmean, gaps.values())), unit)


def _compare_all(results: GroupedResults) -> list[Comparison]:
    """Every two learners, or a lone learner with each baseline. Integer answers go by MSE instead."""
    learners: dict[str, dict[str, Cell]] = defaultdict(dict)
    for cell in () if results.stored.is_search else results.cells:
        if main_measure(cell.answer) == "exact_match":
            learners[cell.learner_name][cell.task_name] = cell
    rivals = [
        name
        for name, cells in learners.items()
        if not any(cell.is_baseline for cell in cells.values())
    ]
    found = []
    for first, second in combinations((rivals if len(rivals) > 1 else list(learners)), 2):
        tasks = {
            task: (cell, learners[second][task])
            for task, cell in learners[first].items()
            if task in learners[second]
        }
        if first in rivals or second in rivals:
            found += [_compare((first, second), task, [cells]) for task, cells in tasks.items()]
            if len(tasks) > 1:
                found.append(_compare((first, second), _ALL, list(tasks.values())))
    return [each for each in found if each.gaps]


def _table(found: Sequence[Comparison]) -> TextTable:
    """A row for each comparison."""
    headings = [
        "learners",
        "task",
        "machines" if all(each.unit == "machine" for each in found) else "seeds",
        "first ahead",
        "second ahead",
        "mean gap, points",
        "verdict",
    ]
    rows = [
        [
            f"{each.first} against {each.second}",
            each.task,
            *(f"{number:,}" for number in (len(each.gaps), *each.wins)),
            f"{100 * fmean(each.gaps):+.1f}".replace("-", "−"),
            each.verdict,
        ]
        for each in found
    ]
    return TextTable(headings, rows, text_columns=2)


def _sentences(found: Sequence[Comparison]) -> Iterator[str]:
    """A sentence for each two learners, over all that they share."""
    overall = list({(each.first, each.second): each for each in found}.values())
    for each in overall if len(overall) <= _MOST_SENTENCES else ():
        is_few = len(each.gaps) < _FEWEST_TO_DECIDE
        too_few = f", as it takes {_FEWEST_TO_DECIDE} {each.unit}s to decide" if is_few else ""
        counted = plural(len(each.gaps), "machine" if each.unit == "machine" else "distinct seed")
        scope = (
            "" if each.unit == "machine" or each.verdict == "undecided" else " on this one language"
        )
        yield (
            f"Of {counted}, {each.first} is ahead on {each.wins[0]:,} and "
            f"{each.second} on {each.wins[1]:,}: {each.verdict}{scope}{too_few}."
        )
    if len(overall) > _MOST_SENTENCES:
        yield f"The report compares {len(overall):,} pairs of learners on the same data."


def comparisons(results: GroupedResults) -> Iterator[Finding | Table]:
    """The section that compares learners."""
    if found := _compare_all(results):
        yield Finding(" ".join(_sentences(found)))
        note = (
            "Both learners had the same data. One is ahead on a machine if its exact match is more "
            "than a point higher, and a failed run scores 0. Beyond the trained lengths, the score "
            "is that of the far end. The verdict is the sign test's, at 5%."
        )
        yield Table("comparisons", "Machine by machine", _table(found), note)
