"""The coverage at which half the machines are solved, with an interval from resampling machines."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

_RESAMPLES, _MOST_BINS, _NEWTON_STEPS, _FEWEST_MACHINES = 2000, 60, 15, 4
_TAIL = 0.025
# More machines are resampled in this many random groups, which varies alike and is quicker.
_MOST_GROUPS = 200

_Floats = NDArray[np.float64]


class Threshold(NamedTuple):
    """An end of the interval is None where the runs leave it open."""

    value: float | None
    """None unless some runs are solved, others with less coverage are not, and the trend says so."""
    low: float | None
    high: float | None
    machines: int


def _midpoints(places: _Floats, solved: _Floats, unsolved: _Floats, within_gap: _Floats) -> _Floats:
    """For each row of counts at `places`, where a logistic curve crosses a half, or ±inf if outside.

    Where no outcomes overlap, any point of the gap between them fits, and `within_gap` picks one.
    """
    trials = solved + unsolved
    centre, spread = places.mean(), places.std() or 1.0
    design = np.stack((np.ones_like(places), (places - centre) / spread), 1)  # (bins, 2)
    products = (design[:, :, None] * design[:, None]).reshape(-1, 4)
    weights = np.zeros((len(trials), 2))
    for _ in range(_NEWTON_STEPS):
        chances = special.expit(weights @ design.T)
        # A slight pull towards zero keeps the steps finite.
        gradient = (solved - trials * chances) @ design - 0.01 * weights
        curvature = ((trials * chances * (1 - chances)) @ products).reshape(-1, 2, 2)
        weights += np.linalg.solve(curvature + 0.01 * np.eye(2), gradient[:, :, None])[:, :, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        fitted = centre - spread * weights[:, 0] / weights[:, 1]
        least_solved = np.where(solved > 0, places, np.inf).min(1)
        most_unsolved = np.where(unsolved > 0, places, -np.inf).max(1)
        in_gap = most_unsolved + within_gap * (least_solved - most_unsolved)
    outside = np.where(2 * solved.sum(1) > trials.sum(1), -np.inf, np.inf)
    lowest = np.where(trials > 0, places, np.inf).min(1)
    highest = np.where(trials > 0, places, -np.inf).max(1)
    fitted = np.where(
        (weights[:, 1] > 0) & (lowest <= fitted) & (fitted <= highest), fitted, outside
    )
    return np.where(np.isfinite(in_gap) & (most_unsolved < least_solved), in_gap, fitted)


def fit_threshold(
    coverages: Sequence[float], solved: Sequence[bool], machines: Sequence[Hashable]
) -> Threshold:
    """Fit solved against log(1 + coverage). Runs on one machine are resampled together.

    The percentiles are widened for few machines, as Hesterberg (2015) advises.
    """
    logs = np.log1p(coverages)
    places, bins = np.unique(logs, return_inverse=True)
    if len(places) > _MOST_BINS:
        _, bins = np.unique(
            np.round((_MOST_BINS - 1) * (logs - places[0]) / np.ptp(places)), return_inverse=True
        )
        places = np.bincount(bins, logs) / np.bincount(bins)
    random, distinct = np.random.default_rng(0), list(dict.fromkeys(machines))
    count = min(len(distinct), _MOST_GROUPS)
    numbers = dict(zip(distinct, (random.permutation(len(distinct)) % count).tolist(), strict=True))
    cells = [
        (not each) * count + numbers[machine]
        for each, machine in zip(solved, machines, strict=True)
    ]
    flat = np.bincount(np.array(cells) * len(places) + bins, minlength=2 * count * len(places))
    counts = flat.astype(float).reshape(2, count, -1)  # (solved or not, machines, bins)
    wins, losses = counts.sum(1, keepdims=True)
    value = _midpoints(places, wins, losses, np.array([0.5]))[0]
    low, high = -np.inf, np.inf
    if np.isfinite(value) and count >= _FEWEST_MACHINES:
        draws = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        resampled = draws.astype(float) @ counts  # (2, resamples, bins)
        values = _midpoints(places, resampled[0], resampled[1], random.random(_RESAMPLES))
        tail = special.ndtr(special.stdtrit(count - 1, _TAIL) * (count / (count - 1)) ** 0.5)
        low, high = np.quantile(values, (tail, 1 - tail), method="nearest")
    ends = (value, min(low, value), max(high, value))
    middle, least, most = (float(np.expm1(end)) if np.isfinite(end) else None for end in ends)
    return Threshold(middle, least, most, len(distinct))
