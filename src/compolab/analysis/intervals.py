"""95% intervals for the accuracies of a few runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

SOLVED = 0.9
"""The exact match from which rows count as learned: test rows as solved, training rows as fitted."""

_TAIL = 0.025


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def mean_accuracy(accuracies: Sequence[float]) -> Estimate:
    """The mean with Student's interval, cut to the range 0 to 1. One run rules nothing out."""
    count, mean = len(accuracies), float(np.mean(accuracies))
    if count < 2:
        return Estimate(mean, 0.0, 1.0)
    margin = float(special.stdtrit(count - 1, 1 - _TAIL) * np.std(accuracies, ddof=1) / count**0.5)
    return Estimate(mean, max(0.0, mean - margin), min(1.0, mean + margin))


def share(successes: int, trials: int) -> Estimate:
    """The share of successes with the exact interval of Clopper and Pearson."""
    failures = trials - successes
    low = special.betaincinv(successes, failures + 1, _TAIL) if successes else 0.0
    high = special.betaincinv(successes + 1, failures, 1 - _TAIL) if failures else 1.0
    return Estimate(successes / trials, float(low), float(high))
