"""Two sets of cells, paired seed by seed: the evidence for a trend, an effect or a ranking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from compolab.analysis.paired_differences import paired_estimate, pairs_to_decide
from compolab.report.claims.cells import Cell, score_name
from compolab.report.claims.claim import NOT_IN_JSON, Claim, Obstacle, finite
from compolab.studies.records import RunRecord

_OF_TRAINING_ALONE = "train_rows", "noise", "noise_kind"
_ROUNDING = 1e-9


def have_same_test_rows(first: RunRecord, second: RunRecord) -> bool:
    """By their digests or, for a run that has none, by the settings that choose test rows."""
    if first.data.test_digest and second.data.test_digest:
        return first.data.test_digest == second.data.test_digest
    unset = dict.fromkeys(_OF_TRAINING_ALONE)
    return (first.task | unset, first.task_seed) == (second.task | unset, second.task_seed)


def _have_different_machines(first: RunRecord, second: RunRecord) -> bool:
    """Whether the languages differ. A machine that is built from a finite list of rows does not count."""
    facts = (run.data for run in (first, second) if run.data.fingerprint)
    languages = {(data.fingerprint, data.is_base_machine) for data in facts}
    return len(languages) == 2 and not first.data.finite_language


@dataclass(frozen=True)
class Contrast:
    """Some cells before a change and after it: one of each, or one for each task of a ranking."""

    before: Sequence[Cell]
    after: Sequence[Cell]
    counts_failures: bool = False
    """Whether a failed run scores 0, where scores are shares. Otherwise its seed is left out."""

    @property
    def _cells(self) -> list[Cell]:
        return [*self.before, *self.after]

    @cached_property
    def seeds(self) -> list[int]:
        """The seeds with a score in every cell. Repeats of the very same result count once."""
        scored = [
            {run.seed for run in cell.attempts if run.is_ok or self.counts_failures}
            & {seed for seed, score in cell.score_by_seed.items() if math.isfinite(score)}
            for cell in self._cells
        ]
        seeds = sorted(set.intersection(*scored))
        if any(cell.has_several_machines for cell in self._cells):
            return seeds
        results = {tuple(cell.observations[seed] for cell in self._cells): seed for seed in seeds}
        return sorted(results.values())

    def _scores(self, cells: Sequence[Cell]) -> list[float]:
        return [fmean([cell.score_by_seed[seed] for cell in cells]) for seed in self.seeds]

    @cached_property
    def differences(self) -> list[float]:
        """For each seed, the score after less that before."""
        pairs = zip(self._scores(self.before), self._scores(self.after), strict=True)
        return [after - before for before, after in pairs]

    @cached_property
    def _paired_runs(self) -> list[tuple[RunRecord, RunRecord]]:
        pairs = []
        for before, after in zip(self.before, self.after, strict=True):
            later = {run.seed: run for run in after.runs}
            pairs += [(run, later[run.seed]) for run in before.runs if run.seed in later]
        return pairs

    @cached_property
    def held_fixed(self) -> dict[str, bool]:
        """Whether both sides had the same machines, and the same test rows."""
        return {
            "machines": not any(_have_different_machines(*pair) for pair in self._paired_runs),
            "test_rows": all(have_same_test_rows(*pair) for pair in self._paired_runs),
        }

    @property
    def is_fair(self) -> bool:
        """Whether the test is the same, as far as it can be: another machine needs other rows."""
        return self.held_fixed["test_rows"] or not self.held_fixed["machines"]

    def as_fields(self, error_rate: float, fewest_seeds: int = 2) -> dict[str, Any]:
        """The fields of a `Difference` that its runs give."""
        attempts, seeds = [run for cell in self._cells for run in cell.attempts], set(self.seeds)
        fields = {
            "contrast": self,
            "measure": score_name(cell for cell in self._cells if cell.runs),
            "before": fmean(self._scores(self.before)),
            "after": fmean(self._scores(self.after)),
            "seeds": len(seeds),
            "runs": [run for run in attempts if run.seed in seeds],
            "left_out": [run for run in attempts if run.seed not in seeds],
        }
        if not self.is_fair:
            return fields | {"estimate": None, "obstacle": "different-test-rows"}
        mean, low, high = paired_estimate(self.differences, error_rate)
        if math.isinf(low) or len(seeds) < fewest_seeds:
            return fields | {"estimate": mean, "level": 1 - error_rate, "obstacle": "too-few-seeds"}
        if self.before[0].criterion.is_share:
            low, high = max(low, -1), min(high, 1)
        obstacle: Obstacle | None = (
            "within-noise" if low <= _ROUNDING and high >= -_ROUNDING else None
        )
        interval = {"low": finite(low), "high": finite(high), "level": 1 - error_rate}
        return fields | {"estimate": mean, **interval, "obstacle": obstacle}


@dataclass(frozen=True, kw_only=True)
class Difference(Claim):
    """A claim that a score differs. Its estimate is `after` less `before`."""

    contrast: Contrast = field(compare=False, repr=False, metadata=NOT_IN_JSON)
    values: tuple[Any, Any]
    """What was varied, before and after."""
    before: float
    after: float
    seeds: int

    @property
    def is_share(self) -> bool:
        """Whether the compared scores lie between 0 and 1."""
        return self.contrast.before[0].criterion.is_share

    @property
    def is_gain(self) -> bool:
        """Whether the score after is the better one."""
        return self.contrast.before[0].criterion.measure.merit(self.after - self.before) > 0

    @property
    def is_of_one_language(self) -> bool:
        """Whether all its seeds share one machine or one set of files."""
        return len(self.contrast.before) == 1 and not self.contrast.before[0].has_several_machines

    @property
    def is_one_result(self) -> bool:
        """Whether its seeds only repeat each other, so that more would add nothing."""
        return all(cell.is_one_result for cell in (*self.contrast.before, *self.contrast.after))

    def spell(self, score: float) -> str:
        """A score as text."""
        return self.contrast.before[0].criterion.measure.spell(score)

    def seeds_to_decide(self) -> int | None:
        """How many seeds would decide a difference of this size and spread, if a hundred would."""
        return pairs_to_decide(self.contrast.differences, 1 - self.level) if self.level else None
