"""Trends and effects: what a score does when one swept setting changes, and nothing else does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from compolab.report.claims.cells import (
    Cell,
    GroupedResults,
    group,
    on_one_scale,
    without_baselines,
)
from compolab.report.claims.contrasts import Contrast, Difference


@dataclass(frozen=True, kw_only=True)
class Trend(Difference):
    """The change from the least to the greatest value of a study's main key."""

    kind = "trend"


@dataclass(frozen=True, kw_only=True)
class Effect(Difference):
    """The change from the first value of a swept setting to another."""

    kind = "effect"


_Change = TypeVar("_Change", Trend, Effect)


class Candidate(NamedTuple):
    """A change that is still to be tested, once it is known how many there are."""

    key: str
    named_by: Cell
    """The cell before, without the swept keys that its learner's and task's names leave out."""
    contrast: Contrast

    def tested(self, kind: type[_Change], error_rate: float) -> _Change:
        """The claim that results from testing this change at the given error rate."""
        (before, *others), after = self.contrast.before, self.contrast.after[0]
        fixed = {
            key: value
            for key, value in before.without(self.key).values.items()
            if all(other.values[key] == value for other in others)
        }
        return kind(
            learner=self.named_by.learner_name,
            task=self.named_by.task_name,
            varied=self.key,
            values=(before.values[self.key], after.values[self.key]),
            fixed=fixed | self.contrast.held_fixed,
            **self.contrast.as_fields(error_rate),
        )


def along(cells: Sequence[Cell], key: str) -> list[list[Cell]]:
    """The groups of two or more cells that differ in the value of one swept key alone."""
    having = (cell for cell in cells if key in cell.values)
    groups = group(having, lambda cell: (cell.learner, str(cell.without(key).values))).values()
    return [members for members in groups if len(members) > 1]


def _candidate(key: str, named_by: Cell, *pairs: Sequence[Cell]) -> Iterator[Candidate]:
    """Each pair is a cell before the change and one after it."""
    cells = on_one_scale([cell for pair in pairs for cell in pair])
    if (contrast := Contrast(cells[::2], cells[1::2])).seeds:
        yield Candidate(key, named_by, contrast)


def trend_candidates(results: GroupedResults) -> Iterator[Candidate]:
    """A trend to test for each learner and task, along the main key."""
    key = results.main_key
    if key is None or results.stored.study.vary == "one-at-a-time":
        return
    series = [cell for cells in along(on_one_scale(results.fair_cells), key) for cell in cells]
    for cells in along(without_baselines(series), key):
        first, *_, last = sorted(cells, key=lambda cell: cell.values[key])
        yield from _candidate(key, first.without(key), (first, last))


def effect_candidates(results: GroupedResults) -> Iterator[Candidate]:
    """Of each swept setting of a learner, each switch of the task, or any in a study of one at a time."""
    study = results.stored.study
    cells, is_of_one = without_baselines(results.fair_cells), study.vary == "one-at-a-time"
    for key, values in study.sweep.items():
        groups = [
            sorted(members, key=lambda cell: values.index(cell.values[key]))
            for members in along(cells, key)
        ]
        if is_of_one or key.startswith("learner."):
            for first, *others in groups:
                named_by = first.without(*study.sweep if is_of_one else [key])
                for other in others:
                    yield from _candidate(key, named_by, (first, other))
        elif all(isinstance(value, bool) for value in values):
            yield from _over_the_sweep(key, results.main_key, groups)


def _over_the_sweep(
    key: str, main_key: str | None, pairs: Sequence[Sequence[Cell]]
) -> Iterator[Candidate]:
    """A switch has one effect for all values of the main key, since the trend says what those do."""

    def named_by(pair: Sequence[Cell]) -> Cell:
        return pair[0].without(key, main_key)

    for alike in group(pairs, lambda pair: (pair[0].learner, str(named_by(pair).values))).values():
        yield from _candidate(key, named_by(alike[0]), *alike)
