"""The words and the table entries for a claim that two scores differ."""

import math
from collections.abc import Sequence

from compolab.analysis.paired_differences import MOST_SUGGESTED
from compolab.core.spelling import MISSING, interval, quantity
from compolab.report.claims.claim import Claim
from compolab.report.claims.contrasts import Difference
from compolab.report.layout import named, signed

NOTE = (
    "Each pair of runs has the same seed. The intervals are widened for the number of comparisons, so "
    "that all of a study's hold together 95% of the time."
)
OBSTACLES = {
    "different-test-rows": "not compared: the test rows differ",
    "too-few-seeds": "undecided: too few seeds",
    "within-noise": "undecided",
    "too-slight": "not ranked: the lead is too slight",
    "failed-runs": "not ranked: the leader has failed runs",
    "at-chance": "not ranked: at chance",
}

_KINDS = {False: "never see earlier outputs", True: "see earlier outputs"}

_ROUNDING = 1e-9


def among(*, sees_outputs: bool | None) -> str:
    """The learners that a ranking is of, where those that see earlier outputs stand apart."""
    return "" if sees_outputs is None else f" of those that {_KINDS[sees_outputs]}"


def subject(claim: Claim) -> str:
    """The learner, and the task if the study has several."""
    return f"{named(claim.learner)} on {named(claim.task)}" if claim.task else named(claim.learner)


def size(value: float, *, is_share: bool) -> str:
    """A difference with its sign, in points if it is of shares."""
    return signed(f"{100 * abs(value):.1f} points" if is_share else quantity(abs(value)), value)


def spread(claim: Claim, *, is_share: bool) -> str:
    """A difference's interval, if it has one."""
    if claim.low is None or claim.high is None:
        return MISSING
    if claim.high - claim.low < _ROUNDING:
        return "the same in every seed"
    scale = 100 if is_share else 1
    return interval(scale * claim.low, scale * claim.high)


def with_interval(claim: Claim, *, is_share: bool) -> str:
    """A difference with its interval, such as "+12.0 points (5 to 19)"."""
    ends = spread(claim, is_share=is_share)
    return size(claim.estimate or 0, is_share=is_share) + f" ({ends})" * (ends != MISSING)


def entries(claim: Difference, decided: str) -> dict[str, str]:
    """A table's entries for it, with this verdict if it is decided."""
    change = MISSING if claim.estimate is None else size(claim.estimate, is_share=claim.is_share)
    return {
        "difference": change,
        "interval": spread(claim, is_share=claim.is_share),
        "seeds": f"{claim.seeds:,}",
        "verdict": OBSTACLES[claim.obstacle] if claim.obstacle else decided,
    }


def what_would_decide(claims: Sequence[Difference], fewest: int = 0) -> str:
    """A sentence on the seeds that it would take to decide all of some claims."""
    if any(claim.is_one_result for claim in claims):
        return " The seeds only repeat one result, so it takes other data to decide."
    needs = [(claim.seeds_to_decide() or math.inf, claim.seeds) for claim in claims]
    needed, seeds = max(needs)
    if math.isinf(needed):
        return (
            f" It would take over {MOST_SUGGESTED} seeds to decide, and this study has {seeds:,}."
        )
    if seeds == 1:  # which shows no spread to reckon with
        return f" It takes at least {max(needed, fewest)} seeds to decide, and this study has 1."
    return f" About {max(needed, fewest)} seeds would decide, and this study has {seeds:,}."
