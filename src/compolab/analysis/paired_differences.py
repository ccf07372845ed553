"""The one test behind every trend, effect and ranking: the mean of some paired differences."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

from compolab.analysis.intervals import Estimate

MOST_SUGGESTED = 100

_MOST_ENUMERATED = 100
_GREATEST_STEP = 1.5


def _all_or_nothing_value(pairs: int, error_rate: float) -> float:
    """The critical value of t where each run is a toss between two scores.

    A difference is then +1, 0 or −1, so t has few values. A real study scatters around them, so the
    result lies between the last that is rare enough and the next.
    """
    gains, losses = np.array(
        [(up, down) for up in range(pairs + 1) for down in range(pairs + 1 - up)]
    ).T
    ties = pairs - gains - losses
    orders = special.gammaln(pairs + 1) - special.gammaln(np.array([gains, losses, ties]) + 1).sum(
        0
    )
    chances = np.exp(orders + (gains + losses) * math.log(1 / 4) + ties * math.log(1 / 2))
    squares = pairs * (gains + losses) - (gains - losses) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = np.abs(gains - losses) * np.sqrt((pairs - 1) / squares)
    values, places = np.unique(
        np.nan_to_num(statistics, posinf=np.inf).round(9), return_inverse=True
    )
    tails = np.bincount(places, chances)[::-1].cumsum()[::-1]
    too_common = int((tails > error_rate).sum()) - 1
    if too_common == len(values) - 1:
        return math.inf
    return float(
        min(values[too_common : too_common + 2].mean(), _GREATEST_STEP * values[too_common])
    )


@cache
def critical_value(pairs: int, error_rate: float) -> float:
    """The standard errors that a mean difference must pass, or infinity if no result could decide.

    Student's value alone is far too small for the all-or-nothing scores of networks: three tosses that
    all go one way have no variance at all. So this is the greater of the values for both kinds of noise.

    >>> round(critical_value(6, 0.05), 2), critical_value(3, 0.01)
    (2.7, inf)
    """
    if pairs < 2:
        return math.inf
    student = float(special.stdtrit(pairs - 1, 1 - error_rate / 2))
    if pairs > _MOST_ENUMERATED:
        return student
    return max(student, _all_or_nothing_value(pairs, error_rate))


def paired_estimate(differences: Sequence[float], error_rate: float) -> Estimate:
    """The mean, with an interval that wrongly leaves out 0 at no more than that rate."""
    mean, margin = float(np.mean(differences)), critical_value(len(differences), error_rate)
    if math.isfinite(margin):
        margin *= float(np.std(differences, ddof=1)) / math.sqrt(len(differences))
    return Estimate(mean, mean - margin, mean + margin)


def pairs_to_decide(differences: Sequence[float], error_rate: float) -> int | None:
    """How many pairs with this mean and spread would leave out 0, unless that is over a hundred."""
    mean, spread = abs(np.mean(differences)), np.std(differences, ddof=len(differences) > 1)
    for pairs in range(len(differences) + 1, MOST_SUGGESTED + 1):
        critical = critical_value(pairs, error_rate)
        if math.isfinite(critical) and critical * spread / math.sqrt(pairs) < mean:
            return pairs
    return None
