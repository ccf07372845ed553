"""The amount of data from which one machine is solved, from its runs on training sets of several sizes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from compolab.analysis.intervals import SOLVED, Estimate

# Scores of 0 and 100% have no logit, and say no more about the crossing than these do.
_CLIPPED = 0.01, 0.99
_ABRUPT = special.logit(_CLIPPED[1]) - special.logit(SOLVED)


def _curve(
    sizes: Sequence[float], accuracies: Sequence[float]
) -> tuple[NDArray[np.intp], NDArray[np.float64], int]:
    """A run of each size, the accuracies made to rise with the size, and the first that is solved."""
    from scipy.optimize import isotonic_regression

    _, firsts, places = np.unique(sizes, return_index=True, return_inverse=True)
    runs = np.bincount(places)
    rising = isotonic_regression(np.bincount(places, accuracies) / runs, weights=runs).x
    return firsts, special.logit(np.clip(rising, *_CLIPPED)), int(np.searchsorted(rising, SOLVED))


def crossing(
    amounts: Sequence[float], accuracies: Sequence[float], sizes: Sequence[float] | None = None
) -> Estimate:
    """Where the accuracy reaches `SOLVED`, between the amounts that were tried on either side.

    An unlucky run is pooled with its neighbours, so that more data never score less. The value is 0
    if even the least amount is solved, and infinite if even the greatest is not. `sizes` order the
    training sets where the amounts cannot, as the rarest rule may have no example in several.

    >>> crossing([10, 20, 40], [0.2, 0.9, 1.0])
    Estimate(value=20.0, low=10.0, high=20.0)
    >>> crossing([10, 20], [0.2, 0.3])
    Estimate(value=inf, low=20.0, high=inf)
    >>> crossing([0, 0], [0.2, 1.0], sizes=[10, 20])
    Estimate(value=0.0, low=0.0, high=0.0)
    """
    firsts, logits, first_solved = _curve(sizes or amounts, accuracies)
    tried = np.maximum.accumulate(np.array(amounts, float)[firsts])
    if first_solved == len(tried):
        return Estimate(math.inf, float(tried[-1]), math.inf)
    if first_solved == 0:
        return Estimate(0.0, 0.0, float(tried[0]))
    sides = slice(first_solved - 1, first_solved + 1)
    value = np.expm1(np.interp(special.logit(SOLVED), logits[sides], np.log1p(tried[sides])))
    low, high = tried[sides].tolist()
    return Estimate(min(max(round(float(value), 9), low), high), low, high)


def is_abrupt(sizes: Sequence[float], accuracies: Sequence[float]) -> bool:
    """Whether the accuracy jumps so far at the crossing, as from 90% to 99%, that it cannot place it.

    >>> is_abrupt([10, 20], [0.3, 1.0]), is_abrupt([10, 20], [0.85, 0.95])
    (True, False)
    """
    _, logits, solved = _curve(sizes, accuracies)
    return 0 < solved < len(logits) and bool(logits[solved] - logits[solved - 1] > _ABRUPT)
