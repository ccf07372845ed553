"""Whether unsolved runs lacked steps. Only the same runs with more steps can tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from compolab.report.claims.cells import Cell, GroupedResults
from compolab.report.claims.changes import Effect
from compolab.report.claims.claim import NOT_IN_JSON, Claim, Obstacle
from compolab.report.claims.thresholds import LENGTHS_OF_TRAINING, Threshold, has_steps

SLIGHT = 0.05
"""A gain in a share that is surely smaller is no help."""


@dataclass(frozen=True, kw_only=True)
class Undertrained(Claim):
    """The claim that a learner lacked steps. Its estimate is what more steps gained."""

    kind = "undertrained"

    never_fitted: int
    """Of its unsolved runs, those that failed their training rows too."""
    steps_suffice: bool = False
    """Whether at least twice the steps fitted the training rows and surely did not help.

    Nothing else shows a lack of data. Two runs that learned nothing score alike too.
    """
    effect: Effect | None = field(default=None, repr=False, metadata=NOT_IN_JSON)


def _against_longer_training(cell: Cell, effects: Sequence[Effect]) -> Iterator[Effect]:
    """The effects that set this cell against longer training, in either order."""
    for effect in effects:
        sides = effect.contrast.before, effect.contrast.after
        if sides[effect.values[0] > effect.values[1]][0].number == cell.number:
            yield effect


def _longer_runs_fit(effect: Effect) -> bool:
    sides = effect.contrast.after, effect.contrast.before
    runs = sides[effect.values[0] > effect.values[1]][0].runs
    return 2 * sum(run.never_fitted for run in runs) < len(runs)


def _of_cell(cell: Cell, effect: Effect | None) -> Undertrained:
    unsolved = [run for run in cell.runs if not cell.criterion.is_solved(run)]
    sign = 1 if effect is None or effect.values[0] < effect.values[1] else -1
    gain = low = high = None
    if effect and effect.estimate is not None:
        gain = sign * effect.estimate
        if effect.low is not None and effect.high is not None:
            low, high = sorted((sign * effect.low, sign * effect.high))
    helps = bool(effect and effect.decided and effect.is_gain == (sign > 0))
    is_doubled = bool(effect and max(effect.values) >= 2 * min(effect.values))
    is_slight = cell.criterion.is_share and high is not None and high < SLIGHT
    return Undertrained(
        learner=cell.learner_name,
        task=cell.task_name,
        measure=effect.measure if effect else cell.criterion.measure.label,
        varied=effect.varied if effect else LENGTHS_OF_TRAINING[0],
        fixed=effect.fixed if effect else cell.values,
        estimate=gain,
        low=low,
        high=high,
        level=effect.level if effect else None,
        obstacle=(None if helps and not is_slight else effect.obstacle or "within-noise")
        if effect
        else "no-longer-run",
        never_fitted=sum(run.never_fitted for run in unsolved),
        steps_suffice=is_doubled and is_slight and bool(effect and _longer_runs_fit(effect)),
        effect=effect,
        runs=effect.runs if effect else unsolved,
    )


def _most_telling(claims: Sequence[Undertrained]) -> Undertrained:
    """Of one cell's: the greatest sure gain, or else any that leaves room for one, or else the longest."""
    if gains := [claim for claim in claims if claim.decided]:
        return max(gains, key=lambda claim: abs(claim.estimate or 0))
    unsure = [claim for claim in claims if claim.high is None or claim.high >= SLIGHT]
    return max(unsure or claims, key=lambda claim: max(claim.effect.values) if claim.effect else 0)


def _of_threshold(claim: Threshold) -> Undertrained:
    moves = [machine.moved_by["steps"] for machine in claim.machines if "steps" in machine.moved_by]
    obstacle: Obstacle = "within-noise" if len(moves) == len(claim.machines) else "no-longer-run"
    return Undertrained(
        learner=claim.learner,
        task=claim.task,
        measure="share of machines that twice the steps solve from a fifth fewer rows",
        varied=LENGTHS_OF_TRAINING[0],
        fixed=claim.fixed,
        estimate=sum(moves) / len(moves),
        obstacle=None if "steps" in claim.moved_by else obstacle,
        never_fitted=sum(run.never_fitted for run in claim.runs),
        steps_suffice=2 * moves.count(False) > len(claim.machines),
        runs=claim.runs,
    )


def undertraining(
    results: GroupedResults, effects: Sequence[Effect], thresholds: Sequence[Threshold]
) -> Iterator[Undertrained]:
    """A claim for each cell with steps and unsolved runs or, in a search, each threshold with a control."""
    of_steps = [effect for effect in effects if effect.varied in LENGTHS_OF_TRAINING]
    for cell in results.fair_cells:
        if has_steps(cell) and not cell.is_baseline and cell.solved < len(cell.runs):
            tested = [_of_cell(cell, each) for each in _against_longer_training(cell, of_steps)]
            yield _most_telling(tested) if tested else _of_cell(cell, None)
    for claim in thresholds if results.stored.is_search else ():
        is_controlled = any("steps" in machine.moved_by for machine in claim.machines)
        if claim.statistic == "mean_examples" and is_controlled:
            yield _of_threshold(claim)
