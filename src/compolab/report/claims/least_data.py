"""The ranking of a search: whether one learner's threshold on a task lies below all the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from compolab.report.claims.cells import group
from compolab.report.claims.claim import NOT_IN_JSON, Claim, Obstacle
from compolab.report.claims.rankings import divisions
from compolab.report.claims.thresholds import MachineThreshold, Threshold

_ERROR_RATE = 0.05


@dataclass(frozen=True, kw_only=True)
class LeastData(Claim):
    """The claim that `learner` needs the least data. Its estimate is its threshold over that of `rival`."""

    kind = "ranking"

    rival: str
    """The first learner that it does not surely beat, or else the runner-up."""
    statistic: str
    sees_outputs: bool | None
    """What the learners of its ranking have in common, where the study has learners of both kinds."""
    machines: int
    """The fewest that either of the two has."""
    threshold: Threshold = field(repr=False, metadata=NOT_IN_JSON)
    """That of `learner`."""


def _need(claim: Threshold) -> float:
    """The threshold, which is 0 where the least data solved most machines, and infinite where none did."""
    always_solved = sum(machine.unsolved_at is None for machine in claim.machines)
    return claim.estimate or (0 if 2 * always_solved > len(claim.machines) else math.inf)


def _need_of(machine: MachineThreshold) -> float:
    return math.inf if machine.solved_at is None else machine.threshold or machine.solved_at


def _luck(first: Threshold, rival: Threshold) -> float:
    """How often luck would give either learner so many of the least needs: Mood's exact median test."""
    own, others = len(first.machines), len(rival.machines)
    # A tie goes to the rival.
    needs = sorted(
        (_need_of(machine), claim is first)
        for claim in (first, rival)
        for machine in claim.machines
    )
    least = sum(is_first for _, is_first in needs[:own])
    ways = (math.comb(own, many) * math.comb(others, own - many) for many in range(least, own + 1))
    return 2 * sum(ways) / math.comb(own + others, own)


def _obstacle(first: Threshold, rival: Threshold, error_rate: float) -> Obstacle | None:
    """A bound is no obstacle for the leader, whose true threshold could only be lower."""
    if math.isinf(_need(first)):
        return "not-bracketed"
    if first.level is None or rival.level is None:
        return "too-few-seeds"
    if first.high is None or first.high >= (rival.low or 0) or _luck(first, rival) > error_rate:
        return "within-noise"
    if rival.is_bound:
        return "moved-by-control" if rival.moved_by else "no-longer-run"
    return None


def _claim(
    claims: Sequence[Threshold], error_rate: float, *, sees_outputs: bool | None
) -> LeastData:
    first, *others = sorted(claims, key=_need)
    rival = next((other for other in others if _obstacle(first, other, error_rate)), others[0])
    return LeastData(
        learner=first.learner,
        rival=rival.learner,
        task=first.task,
        measure=f"ratio of the {first.measure} needed",
        statistic=first.statistic,
        sees_outputs=sees_outputs,
        varied="learner",
        fixed={"machines": True, "test_rows": True},
        estimate=first.estimate / rival.estimate if first.estimate and rival.estimate else None,
        obstacle=_obstacle(first, rival, error_rate),
        machines=min(len(first.machines), len(rival.machines)),
        threshold=first,
        runs=[run for claim in claims for run in claim.runs],
        left_out=[run for claim in claims for run in claim.left_out],
    )


def least_data(thresholds: Sequence[Threshold]) -> list[LeastData]:
    """A claim for each task with several learners. The claims divide the error rate between them."""
    kinds = divisions([cell for claim in thresholds for cell in claim.cells])
    sees_outputs = {cell.number: kind for kind, cells in kinds.items() for cell in cells}
    rivals = group(thresholds, lambda claim: (sees_outputs[claim.cells[0].number], claim.task))
    contests = [(kind, claims) for (kind, _), claims in rivals.items() if len(claims) > 1]
    return [
        _claim(claims, _ERROR_RATE / len(contests), sees_outputs=kind) for kind, claims in contests
    ]
