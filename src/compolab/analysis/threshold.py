"""The threshold of several machines, from that of each, and its growth with their size."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from compolab.analysis.intervals import Estimate

FEWEST_MACHINES = 5
LEAST_LEVEL = 1 - 2 / 2**FEWEST_MACHINES
"""The chance that five machines lie on both sides of their median, which is 93.75%."""


def median_threshold(crossings: Sequence[Estimate]) -> tuple[Estimate, float | None]:
    """The amount of data that solves half of such machines, and the level of its interval.

    The ends are order statistics, of the amounts that failed and of those that sufficed. So they assume
    nothing about how machines vary or where a crossing lies between two runs, and a machine that was
    never solved still counts. An open end is 0 or infinite, as both are for too few machines.

    >>> median_threshold([Estimate(n, n - 1, n + 1) for n in (4, 5, 7, 9, 20)])
    (Estimate(value=7.0, low=3.0, high=21.0), 0.9375)
    """
    values, lows, highs = np.sort(np.array(crossings, float), axis=0).T
    middle = values[[(len(values) - 1) // 2, len(values) // 2]]
    median = float(middle.max() if np.isinf(middle).any() else np.sqrt(middle.prod()))
    levels = 1 - 2 * special.bdtr(np.arange(len(values)), len(values), 0.5)
    if not (rank := int((levels >= LEAST_LEVEL - 1e-12).sum())):
        return Estimate(median, 0, math.inf), None
    level = round(float(levels[rank - 1]), 9)
    return Estimate(median, float(lows[rank - 1]), float(highs[-rank])), level


def growth(
    sizes: Sequence[float], thresholds: Sequence[float], gaps: Sequence[float], tasks: Sequence[str]
) -> Estimate:
    """The slope of log threshold on log size by least squares, with its 95% interval.

    A threshold may lie anywhere in a span whose ends have the ratio in `gaps`. The machines of a task are
    tried at much the same amounts, so they share that error, and more of them do not lessen it.
    """
    across, up = (np.log(side) - np.log(side).mean() for side in (sizes, thresholds))
    weights, freedom = across / (across @ across), len(sizes) - 2
    slope = float(weights @ up)
    variance = ((up - slope * across) ** 2).sum() / freedom / (across @ across)
    spans = np.bincount(np.unique(tasks, return_inverse=True)[1], weights * np.log(gaps))
    variance += spans @ spans / 12  # that of a uniform error
    margin = float(special.stdtrit(freedom, 0.975) * math.sqrt(variance))
    return Estimate(slope, slope - margin, slope + margin)
