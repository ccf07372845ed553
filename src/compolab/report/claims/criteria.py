"""What a task's runs are judged by. Every section takes a run's score, and “solved”, from here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar

from compolab.analysis.intervals import SOLVED, Estimate, accuracy_interval, mean_estimate
from compolab.core.spelling import percent
from compolab.evaluation.breakdowns import BREAKDOWNS, Entry
from compolab.evaluation.measures import MEASURES
from compolab.evaluation.measures.base import Measure
from compolab.report.shortcuts import success_level
from compolab.studies.records import RunRecord
from compolab.tasks.lengths import TRAINED_LENGTHS

TIE = 0.01
"""Scores that differ by less are alike."""

_FAR_SHARE, _FEWEST_ROWS = 0.1, 30


def pooled(entries: Sequence[Entry], key: str) -> float:
    """One measure over all the rows of some entries of a breakdown."""
    return fmean([entry[key] for entry in entries], [entry["rows"] for entry in entries])


@dataclass(frozen=True)
class Criterion:
    """One measure on all the test rows."""

    key: str = "exact_match"

    part: ClassVar[str] = ""
    """The part of the test rows that counts, if not all do."""
    trained_part: ClassVar[str] = ""
    """The part of them that is like the training rows."""

    @property
    def measure(self) -> Measure:
        """The measure of the score."""
        return MEASURES[self.key]

    @property
    def is_share(self) -> bool:
        """Whether scores lie between 0 and 100%."""
        return self.measure.spell is percent

    @property
    def share_key(self) -> str:
        """The measure that says whether a run is solved, which an error such as MSE cannot."""
        return self.key if self.is_share else "exact_match"

    @property
    def place(self) -> str:
        """Where `part` lies in this task."""
        return ""

    @property
    def conditions(self) -> str:
        """How the test goes beyond training, if it does."""
        return ""

    def score(self, run: RunRecord) -> float:
        """A run's score. One that failed has the worst there is."""
        if run.is_ok:
            return self._tested(run, self.key)
        return 0 if self.measure.higher_is_better else math.inf

    def is_solved(self, run: RunRecord) -> bool:
        """Whether a run has learned the task."""
        return run.is_ok and self._tested(run, self.share_key) >= self._level(run)

    def trained_score(self, run: RunRecord) -> float | None:
        """A run's score on `trained_part`, if the test rows have one."""
        return pooled(entries, self.key) if (entries := self._trained(run)) else None

    def solves_trained(self, run: RunRecord) -> bool | None:
        """Whether a run has learned `trained_part`, if the test rows have one."""
        entries = self._trained(run)
        return pooled(entries, self.share_key) >= self._level(run) if entries else None

    def chance(self, run: RunRecord) -> float | None:
        """The score of always giving one answer, or of one token at every position."""
        scores, commonest = run.scores, run.data.lookup_of_nothing or 0
        if not self.is_share:
            explained = scores.get("r_squared")
            return None if explained in (None, 1) else scores.get(self.key) / (1 - explained)
        if self.key == "exact_match" and scores.unscored_tokens:
            return None  # it depends on each row's number of scored positions, which is not kept
        if self.key == "exact_match" and (lengths := scores.breakdown("by_length")):
            shares = [commonest ** entry["length"] for entry in lengths]
            return fmean(shares, [entry["rows"] for entry in lengths])
        return commonest

    def is_at_chance(self, runs: Sequence[RunRecord]) -> bool:
        """Whether their mean leads chance by no more than the luck of one set of test rows."""
        levels = [level for run in runs if (level := self.chance(run)) is not None]
        if not levels or len(levels) < len(runs):
            return False
        chance, score = fmean(levels), fmean(map(self.score, runs))
        rows = max(1, runs[0].scores.test_rows)
        if not self.is_share:
            return score >= chance * (1 - TIE)
        return score <= chance + max(TIE, 2 * math.sqrt(chance * (1 - chance) / rows))

    def interval(self, scores: Sequence[float]) -> Estimate | None:
        """The mean of some scores with its interval, where that says anything."""
        if self.is_share:
            return accuracy_interval(scores)
        estimate = mean_estimate(scores)
        return estimate if 0 <= estimate.low < estimate.high else None

    def _tested(self, run: RunRecord, key: str) -> float:
        return float(run.scores.get(key) or 0)

    def _trained(self, run: RunRecord) -> list[Entry]:
        return []

    def _level(self, run: RunRecord) -> float:
        return SOLVED


@dataclass(frozen=True, kw_only=True)
class EveryComplexity(Criterion):
    """The measure on all the test rows, which a run must pass at each complexity to be solved."""

    complexity: int
    """The greatest."""
    is_trained: bool

    trained_part = "the trained complexities"

    @property
    def conditions(self) -> str:  # noqa: D102
        beyond = f"up to complexity {self.complexity}, which training never shows"
        return "" if self.is_trained else beyond

    def failed_complexities(self, run: RunRecord) -> list[int]:
        """The complexities at which a scored run is not solved."""
        entries = run.scores.breakdown("by_complexity")
        return [entry["complexity"] for entry in entries if entry[self.share_key] < SOLVED]

    def is_solved(self, run: RunRecord) -> bool:
        """At every complexity, since a shortcut that counts words can be right at the greatest."""
        return run.is_ok and not self.failed_complexities(run)

    def _tested(self, run: RunRecord, key: str) -> float:
        return pooled(run.scores.breakdown("by_complexity"), key)

    def _trained(self, run: RunRecord) -> list[Entry]:
        entries = [] if self.is_trained else run.scores.breakdown("by_complexity")
        return [entry for entry in entries if entry["trained"]]


@dataclass(frozen=True, kw_only=True)
class FarEnd(Criterion):
    """The measure on the last tenth of the lengths, or positions, that enough test rows reach."""

    breakdown: str
    longest_trained: int
    far_end: int

    part = "at the far end"
    trained_part = "the trained lengths"

    @property
    def axis(self) -> str:
        """The key of an entry's length or position."""
        return BREAKDOWNS[self.breakdown].key

    @property
    def place(self) -> str:  # noqa: D102
        return f"near {self.axis} {self.far_end:,}"

    @property
    def conditions(self) -> str:  # noqa: D102
        return f"trained to length {self.longest_trained:,} and tested near {self.far_end:,}"

    def entries(self, run: RunRecord) -> list[Entry]:
        """The breakdown's entries for the main test set and for the trained lengths, in order."""
        others = (scores for scores in run.scores.by_test_set if scores.test_set == TRAINED_LENGTHS)
        entries = (
            entry for scores in (run.scores, *others) for entry in scores.breakdown(self.breakdown)
        )
        return sorted(entries, key=lambda entry: entry[self.axis])

    def _tested(self, run: RunRecord, key: str) -> float:
        entries, axis = run.scores.breakdown(self.breakdown), self.axis
        # The last positions may all be unscored.
        start = (1 - _FAR_SHARE) * min(_far_end(run), entries[-1][axis])
        return pooled([entry for entry in entries if entry[axis] > start], key)

    def _trained(self, run: RunRecord) -> list[Entry]:
        # A network that reads the whole source first may fail on a long row's first positions too.
        others = (scores for scores in run.scores.by_test_set if scores.test_set == TRAINED_LENGTHS)
        entries = next(others, run.scores).breakdown(self.breakdown)
        longest = run.data.longest_trained_source or 0
        return [entry for entry in entries if entry[self.axis] <= longest]

    def _level(self, run: RunRecord) -> float:
        return success_level(run.data.lookup_of_nothing)


def _far_end(run: RunRecord) -> int:
    """The greatest length that enough test rows reach, so that one long row decides nothing."""
    rows, entries = 0, run.scores.breakdown("by_source_length")
    for entry in reversed(entries):
        if (rows := rows + entry["rows"]) >= min(_FEWEST_ROWS, run.scores.test_rows / 2):
            break
    return int(entry["length"])


def _is_tested_longer(run: RunRecord) -> bool:
    """Whether most test sources are longer than any that was trained on."""
    longest, entries = run.data.longest_trained_source, run.scores.breakdown("by_source_length")
    longer = sum(entry["rows"] for entry in entries if longest and entry["length"] > longest)
    return bool(2 * longer > run.scores.test_rows)


def has_score(run: RunRecord, key: str) -> bool:
    """Whether a measure applies to a run. An error does not where some rows have no answer."""
    is_whole = MEASURES[key].higher_is_better or not run.scores.no_answer
    return is_whole and run.scores.get(key) is not None


def criterion_for(runs: Sequence[RunRecord], measure: str | None = None) -> Criterion:
    """The criterion of the task that these scored runs share: its hardest part, if it has one.

    A `measure` that the study names takes the place of the one that suits the task.
    """
    if not runs:
        return Criterion()
    first, key = runs[0], measure or runs[0].scores.main_measure
    rivals = [run for run in runs if not run.baseline] or runs
    if not all(has_score(run, key) for run in rivals):
        key = "exact_match"
    has_complexities = all(run.scores.breakdown("by_complexity") for run in runs)
    if has_complexities and key in BREAKDOWNS["by_complexity"].measures:
        last = first.scores.breakdown("by_complexity")[-1]
        is_trained = last["trained"] is not False
        return EveryComplexity(key, complexity=last["complexity"], is_trained=is_trained)
    if not all(map(_is_tested_longer, runs)):
        return Criterion(key)
    # Where each input has its own output, a position says more than a whole row's length.
    is_aligned = all(run.scores.answer == "aligned" for run in runs)
    if measure not in BREAKDOWNS["by_source_length"].measures:
        key = "token_accuracy" if is_aligned else "exact_match"
    return FarEnd(
        key,
        breakdown="by_position" if is_aligned and key != "exact_match" else "by_source_length",
        longest_trained=max(run.data.longest_trained_source or 0 for run in runs),
        far_end=min(map(_far_end, runs)),
    )


def name_of(criteria: Iterable[Criterion]) -> str:
    """What the scores of these criteria are called, as exactly as holds for all of them."""
    distinct = set(criteria)
    for names in (
        {f"{criterion.measure.label} {criterion.place}" for criterion in distinct},
        {f"{criterion.measure.label} {criterion.part}" for criterion in distinct},
    ):
        if len(names) == 1:
            return names.pop().strip()
    return "score"
