"""Whether a learner's threshold is a constant, or changes with the number of rules or a swept setting."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from compolab.analysis.intervals import Estimate
from compolab.analysis.threshold import growth
from compolab.report.claims.cells import group
from compolab.report.claims.claim import Claim, Obstacle
from compolab.report.claims.thresholds import MachineThreshold, Threshold, is_varied
from compolab.studies.run_names import short_key

FLAT = 0.15
"""The greatest slope, either way, that counts as constant."""
FEWEST_KINDS, LEAST_SPAN = 3, 3
"""A slope takes so many tasks, the largest so many times the size of the smallest."""

_RULES = "rules"


def size_of(varied: str, claim: Threshold, machine: MachineThreshold) -> float:
    """A machine's number of rules, or the value of a swept key."""
    return (machine.rules or 1) if varied == _RULES else float(claim.fixed[varied])


@dataclass(frozen=True, kw_only=True)
class Growth(Claim):
    """The slope of log threshold on the log of what was varied. It is decided if it surely is not flat."""

    kind = "trend"

    size_name: str
    """What was varied, in a word."""
    is_constant: bool
    """Whether the whole interval is flat, and every machine was solved."""
    tasks: list[str]
    """Those that count, since no control showed their threshold to be only a bound."""
    with_bounds: Estimate | None
    """The slope over all tasks, which may be that of the training budget."""


def _sizes(varied: str, claims: Sequence[Threshold]) -> list[float]:
    return [
        fmean(size_of(varied, claim, machine) for machine in claim.machines) for claim in claims
    ]


def _varied(claims: Sequence[Threshold]) -> str | None:
    """The number of rules if that differs, or else the one swept key if that is a positive number."""
    if is_varied(_sizes(_RULES, claims)):
        return _RULES
    keys = [
        key for key in claims[0].fixed if len({str(claim.fixed.get(key)) for claim in claims}) > 1
    ]
    values = [claim.fixed.get(key) for claim in claims for key in keys]
    is_numeric = all(type(value) in (int, float) and value and value > 0 for value in values)
    return keys[0] if len(keys) == 1 and is_numeric else None


def _slope(varied: str, claims: Sequence[Threshold]) -> Estimate | None:
    sizes = _sizes(varied, claims)
    if len(sizes) < FEWEST_KINDS or max(sizes) < LEAST_SPAN * min(sizes):
        return None
    points = [
        (size_of(varied, claim, machine), machine.nearest, machine.gap, claim.task)
        for claim in claims
        for machine in claim.machines
    ]
    return growth(*zip(*points, strict=True))


def _obstacle(varied: str, claims: Sequence[Threshold], slope: Estimate | None) -> Obstacle | None:
    """A threshold beyond the amounts tried is no obstacle only where it could but steepen a sure slope."""
    if not slope:
        return "too-few-sizes"
    machines = [
        (math.log(size_of(varied, claim, machine)), machine)
        for claim in claims
        for machine in claim.machines
    ]
    middle = fmean(size for size, _ in machines)
    # The true threshold of a machine that was never solved is higher, and of any other one lower.
    pulls = [
        (size - middle) * (1 if machine.solved_at is None else -1)
        for size, machine in machines
        if not machine.threshold
    ]
    direction = (slope.low > FLAT) - (slope.high < -FLAT)
    if any(pull * direction <= 0 for pull in pulls):
        return "not-bracketed"
    return None if direction else "within-noise"


def growths(thresholds: Sequence[Threshold]) -> Iterator[Growth]:
    """A claim for each learner with thresholds on three or more tasks that a number orders."""
    for learner, claims in group(thresholds, lambda claim: claim.learner).items():
        if len(claims) < FEWEST_KINDS or not (varied := _varied(claims)):
            continue
        kept = [claim for claim in claims if not claim.is_bound]
        slope = _slope(varied, kept)
        name = f"{claims[0].rule_noun}s" if varied == _RULES else short_key(varied)
        is_bracketed = all(machine.threshold for claim in claims for machine in claim.machines)
        yield Growth(
            learner=learner,
            task="",
            measure=f"slope of log threshold on log {name}",
            varied=varied,
            size_name=name,
            fixed={"machines": False, "test_rows": False},
            estimate=slope.value if slope else None,
            low=slope.low if slope else None,
            high=slope.high if slope else None,
            level=0.95 if slope else None,
            obstacle=_obstacle(varied, kept, slope),
            is_constant=bool(slope and is_bracketed and -FLAT <= slope.low <= slope.high <= FLAT),
            tasks=[claim.task for claim in kept],
            with_bounds=_slope(varied, claims),
            runs=[run for claim in kept for run in claim.runs],
            left_out=[run for claim in claims if claim.is_bound for run in claim.runs],
        )
