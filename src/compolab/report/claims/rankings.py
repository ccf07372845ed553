"""Rankings: which of two learners is ahead on the same rows, and whether one is ahead of all."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from compolab.report.claims.cells import Cell, group
from compolab.report.claims.claim import Obstacle
from compolab.report.claims.contrasts import Contrast, Difference
from compolab.report.claims.criteria import TIE

FEWEST_SEEDS = 6
MOST_LEARNERS = 30
"""Pairs grow with the square of this."""


@dataclass(frozen=True)
class Standing:
    """One learner, with its cells on some tasks."""

    name: str
    cells: list[Cell]
    seeds: frozenset[int] | None = None
    """Those that every learner has, where some have more, as in a study that is unfinished."""

    @cached_property
    def score(self) -> float:
        """The mean over its tasks. A failed run scores 0, or is left out where scores have no worst."""
        by_task = (
            [
                score
                for seed, score in cell.score_by_seed.items()
                if math.isfinite(score) and (not self.seeds or seed in self.seeds)
            ]
            for cell in self.cells
        )
        return fmean(fmean(scores) if scores else math.inf for scores in by_task)

    @property
    def merit(self) -> float:
        """The learner's score, with the sign by which more is better."""
        return self.cells[0].criterion.measure.merit(self.score)

    @cached_property
    def is_at_chance(self) -> bool:
        """Whether it does no better than a constant on any of its tasks, where it did not just fail."""
        scored = [cell for cell in self.cells if cell.runs]
        return bool(scored) and all(cell.criterion.is_at_chance(cell.runs) for cell in scored)

    @property
    def label(self) -> str:
        """The learner without its swept values."""
        return self.cells[0].learner

    @property
    def is_baseline(self) -> bool:
        """Whether the learner is only there to compare others with."""
        return self.cells[0].is_baseline


@dataclass(frozen=True, kw_only=True)
class Lead(Difference):
    """The claim that `learner` is ahead of `rival`, on one task or, without one, on all shared ones."""

    kind = "ranking"

    rival: str

    @property
    def lasting_obstacle(self) -> Obstacle | None:
        """What more seeds like these would not remove."""
        # Where scores have no worst, a failure is left out, which must not flatter the leader.
        leader = self.contrast.after[0].learner
        if any(run.label == leader and not run.is_ok for run in self.left_out):
            return "failed-runs"
        least = TIE * (1 if self.is_share else self.before)
        return None if self.is_gain and abs(self.after - self.before) > least else "too-slight"

    def seeds_to_decide(self) -> int | None:  # noqa: D102
        return None if self.lasting_obstacle else super().seeds_to_decide()


class Match(NamedTuple):
    """Two learners that are still to be tested, the one that is placed higher first."""

    leader: Standing
    rival: Standing
    task: str = ""

    @property
    def contrast(self) -> Contrast:
        """The two learners' runs, of which a failed one scores 0."""
        return Contrast(self.rival.cells, self.leader.cells, counts_failures=True)

    def tested(self, error_rate: float) -> Iterator[Lead]:
        """The claim that the first learner is ahead, if the two share a seed."""
        if not (contrast := self.contrast).seeds:
            return
        claim = Lead(
            learner=self.leader.name,
            rival=self.rival.name,
            task=self.task,
            varied="learner",
            values=(self.rival.name, self.leader.name),
            fixed=contrast.held_fixed,
            **contrast.as_fields(error_rate, FEWEST_SEEDS),
        )
        if self.leader.is_at_chance:
            claim = replace(claim, obstacle="at-chance")
        elif claim.decided:
            claim = replace(claim, obstacle=claim.lasting_obstacle)
        yield claim


def _placed(standings: Sequence[Standing]) -> list[Standing]:
    seeds = {frozenset(cell.score_by_seed) for standing in standings for cell in standing.cells}
    if len(seeds) > 1:
        standings = [replace(each, seeds=frozenset.intersection(*seeds)) for each in standings]
    return sorted(standings, key=lambda standing: (standing.is_at_chance, -standing.merit))


def _by_learner(cells: Sequence[Cell]) -> dict[str, dict[str, Cell]]:
    learners = group(cells, lambda cell: cell.learner_name)
    return {
        name: {cell.task_name: cell for cell in learner_cells}
        for name, learner_cells in learners.items()
    }


def _standings(cells: Sequence[Cell]) -> list[Standing]:
    """The learners on the tasks that all share, the best first and those at chance last."""
    learners = _by_learner(cells)
    tasks = next(iter(learners.values()), {})
    shared = [task for task in tasks if all(task in by_task for by_task in learners.values())]
    if not shared:
        return []
    return _placed(
        [Standing(name, [by_task[task] for task in shared]) for name, by_task in learners.items()]
    )


@dataclass(frozen=True)
class Ranking:
    """Learners that may be set against each other, from the best to the worst."""

    standings: list[Standing]
    task: str = ""
    """Empty where it is over the tasks that all share."""
    sees_outputs: bool | None = None
    """What its learners have in common, where the study has learners of both kinds."""
    leads: list[Lead] = field(default_factory=list)

    @property
    def _contenders(self) -> list[Standing]:
        """On one task of several, baselines count only against a lone learner, to keep the pairs few."""
        learners = [standing for standing in self.standings if not standing.is_baseline]
        return (learners if self.task and len(learners) != 1 else self.standings)[:MOST_LEARNERS]

    @property
    def matches(self) -> list[Match]:
        """The pairs that are to be tested."""
        return [
            Match(*pair, self.task)
            for pair in combinations(self._contenders, 2)
            if not (self.task and all(standing.is_baseline for standing in pair))
        ]

    def tested(self, error_rate: float) -> "Ranking":
        """The ranking with the claim on each pair."""
        leads = [lead for match in self.matches for lead in match.tested(error_rate)]
        return replace(self, leads=leads)

    @property
    def rivals(self) -> list[Standing]:
        """Those that the first must beat to win: the other learners, or else its own other settings."""
        others = [standing for standing in self._contenders if standing is not self.standings[0]]
        return [other for other in others if other.label != self.standings[0].label] or others

    def lead_over(self, rival: Standing) -> Lead | None:
        """The claim that the first is ahead of another, if the two share a seed."""
        pair = self.standings[0].name, rival.name
        return next((lead for lead in self.leads if (lead.learner, lead.rival) == pair), None)

    def beats(self, rivals: Sequence[Standing]) -> bool:
        """Whether there are rivals, and the first is surely ahead of each."""
        return bool(rivals) and all(lead and lead.decided for lead in map(self.lead_over, rivals))

    @cached_property
    def best(self) -> Standing | None:
        """The first, if it is surely ahead of all others, its own other settings among them."""
        first = self.standings[0]
        others = [standing for standing in self._contenders if standing is not first]
        return first if self.beats(others) else None

    @property
    def winner(self) -> str | None:
        """The name of `best`, or only its label if that is sure but its setting is not."""
        if self.best:
            return self.best.name
        return self.standings[0].label if self.beats(self.rivals) else None


def divisions(cells: Sequence[Cell]) -> dict[bool | None, list[Cell]]:
    """Earlier outputs give away the state, so networks that see them stand apart from those that do not.

    Only networks record which they are. Any other learner goes with those that do not.
    """
    seeing = {cell.learner_name for cell in cells if cell.sees_outputs}
    others = [cell for cell in cells if cell.learner_name not in seeing]
    if not seeing or not any(
        cell.mean_score("weights") and not cell.is_baseline for cell in others
    ):
        return {None: list(cells)}
    return {False: others, True: [cell for cell in cells if cell.learner_name in seeing]}


def overall_rankings(cells: Sequence[Cell]) -> list[Ranking]:
    """The learners on the tasks that they share, still to be tested.

    Shares and errors cannot be averaged, so each has a ranking of its own.
    """
    by_scale = sorted(cells, key=lambda cell: not cell.criterion.is_share)
    return [
        Ranking(placed, sees_outputs=sees_outputs)
        for sees_outputs, members in divisions(by_scale).items()
        for on_scale in group(members, lambda cell: cell.criterion.is_share).values()
        if (placed := _standings(on_scale))
    ]


def task_rankings(cells: Sequence[Cell]) -> list[Ranking]:
    """Where there are several tasks, the learners on each, still to be tested."""
    if len({cell.task_name for cell in cells}) < 2:
        return []
    return [
        Ranking(_placed([Standing(cell.learner_name, [cell]) for cell in of_task]), task, sees)
        for sees, members in divisions(cells).items()
        for task, of_task in group(members, lambda cell: cell.task_name).items()
    ]
