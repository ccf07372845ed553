"""All the claims of a study, which between them may be wrong in one study of twenty."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from compolab.report.claims.cells import GroupedResults
from compolab.report.claims.changes import (
    Candidate,
    Effect,
    Trend,
    effect_candidates,
    trend_candidates,
)
from compolab.report.claims.claim import Claim
from compolab.report.claims.growth import Growth, growths
from compolab.report.claims.least_data import LeastData, least_data
from compolab.report.claims.rankings import Lead, Ranking, overall_rankings, task_rankings
from compolab.report.claims.thresholds import Threshold, thresholds
from compolab.report.claims.undertraining import Undertrained, undertraining

ERROR_RATE = 0.04
"""A little under the stated 5%, since the test is only close to exact for scores that are not normal."""


def _fair(candidates: Sequence[Candidate]) -> int:
    return sum(candidate.contrast.is_fair for candidate in candidates)


def _pairs(rankings: Sequence[Ranking]) -> int:
    return sum(len(ranking.matches) for ranking in rankings)


@dataclass(frozen=True)
class Analysis(GroupedResults):
    """A study's results with their claims, which every section of its report is given."""

    @cached_property
    def _changes(self) -> tuple[list[Candidate], list[Candidate]]:
        return list(trend_candidates(self)), list(effect_candidates(self))

    @cached_property
    def _untested_rankings(self) -> tuple[list[Ranking], list[Ranking]]:
        cells = self.comparable_cells if self.fair_cells else []
        return overall_rankings(cells), task_rankings(cells)

    def _error_rate(self, comparisons: int) -> float:
        """The error rate of one comparison. Each kind has an equal share, which its comparisons divide."""
        kinds = sum(map(bool, (*map(_fair, self._changes), *map(_pairs, self._untested_rankings))))
        return ERROR_RATE / max(1, kinds * comparisons)

    @cached_property
    def trends(self) -> list[Trend]:
        """The claims on how each learner's score changes along the study's main key."""
        rate = self._error_rate(_fair(candidates := self._changes[0]))
        return [candidate.tested(Trend, rate) for candidate in candidates]

    @cached_property
    def effects(self) -> list[Effect]:
        """The claims on what changing a single setting does."""
        rate = self._error_rate(_fair(candidates := self._changes[1]))
        return [candidate.tested(Effect, rate) for candidate in candidates]

    def _tested(self, rankings: Sequence[Ranking]) -> list[Ranking]:
        rate = self._error_rate(_pairs(rankings))
        return [ranking.tested(rate) for ranking in rankings]

    @cached_property
    def rankings(self) -> list[Ranking]:
        """The learners in order over the tasks that they share, apart where they cannot be compared."""
        return self._tested(self._untested_rankings[0])

    @cached_property
    def rankings_by_task(self) -> list[Ranking]:
        """The learners in order on each task, where there are several."""
        return self._tested(self._untested_rankings[1])

    @property
    def leads(self) -> list[Lead]:
        """The claims on which of two learners is ahead, over all tasks and then on each."""
        rankings = *self.rankings, *self.rankings_by_task
        return [lead for ranking in rankings for lead in ranking.leads]

    @cached_property
    def best_cells(self) -> set[int]:
        """The numbers of the cells that are surely ahead of the others on their task."""
        winners = (ranking.best for ranking in self.rankings_by_task or self.rankings)
        return {cell.number for best in winners if best for cell in best.cells}

    @cached_property
    def thresholds(self) -> list[Threshold]:
        """The claims on the coverage that each learner needs, as its mean and as its minimum."""
        return list(thresholds(self))

    @property
    def mean_thresholds(self) -> list[Threshold]:
        """The thresholds in mean examples per rule, which sentences and figures show."""
        return [claim for claim in self.thresholds if claim.statistic == "mean_examples"]

    @cached_property
    def least_data(self) -> list[LeastData]:
        """For each task of a search, the claim that one learner needs less data than all others."""
        return least_data(self.mean_thresholds) if self.stored.is_search else []

    @cached_property
    def growths(self) -> list[Growth]:
        """How the thresholds of a search change with the size of the machine."""
        return list(growths(self.mean_thresholds)) if self.stored.is_search else []

    @cached_property
    def undertrained(self) -> list[Undertrained]:
        """The claims on whether unsolved runs lacked steps."""
        return list(undertraining(self, self.effects, self.thresholds))

    @property
    def claims(self) -> list[Claim]:
        """The claims of every kind."""
        differences = *self.trends, *self.effects, *self.leads, *self.least_data
        return [*differences, *self.thresholds, *self.growths, *self.undertrained]
