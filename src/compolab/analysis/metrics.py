"""How close predictions come to their targets."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from operator import eq
from statistics import pvariance
from typing import Any

from rapidfuzz.distance import Levenshtein

from compolab.core.symbols import Tokens

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")


@dataclass(frozen=True)
class LengthScore:
    """Exact match among the rows whose target has one length."""

    length: int
    rows: int
    exact_match: float


def exact_match(targets: Sequence[Tokens], predictions: Sequence[Tokens | None]) -> float:
    """The share of predictions that equal their target. No answer, None, is always wrong."""
    return sum(target == given for target, given in zip(targets, predictions, strict=True)) / len(
        targets
    )


def token_error_rate(targets: Sequence[Tokens], predictions: Sequence[Tokens | None]) -> float:
    """Tokens inserted, deleted or replaced, per target token. It can exceed 1.

    No answer costs the whole target, and one error where that is empty.
    """
    # RapidFuzz compares hashes, and distinct small numbers cannot collide.
    numbers: dict[str, int] = {}

    def errors(target: Tokens, given: Tokens | None) -> int:
        if given is None:
            return max(1, len(target))
        first, second = (
            [numbers.setdefault(token, len(numbers)) for token in side] for side in (target, given)
        )
        return Levenshtein.distance(first, second)

    total = sum(errors(*row) for row in zip(targets, predictions, strict=True) if row[0] != row[1])
    return total / max(1, sum(map(len, targets)))


def accuracy_by_length(
    targets: Sequence[Tokens], predictions: Sequence[Tokens | None]
) -> list[LengthScore]:
    """Exact match for each length of target, shortest first."""
    rows = Counter(map(len, targets))
    right = Counter(
        len(target) for target, given in zip(targets, predictions, strict=True) if target == given
    )
    return [
        LengthScore(length, rows[length], right[length] / rows[length]) for length in sorted(rows)
    ]


def as_integer(tokens: Tokens | None) -> int | None:
    """The integer that these tokens spell, if they are one token and do."""
    return int(tokens[0]) if tokens and len(tokens) == 1 and _INTEGER.fullmatch(tokens[0]) else None


def mean_squared_error(
    targets: Sequence[Tokens], predictions: Sequence[Tokens | None]
) -> float | None:
    """None unless all targets are integers. A prediction that is not one counts as 0."""
    total = 0
    for target, given in zip(targets, predictions, strict=True):
        if (value := as_integer(target)) is None:
            return None
        total += (value - (as_integer(given) or 0)) ** 2
    return total / len(targets)


def r_squared(targets: Sequence[Tokens], predictions: Sequence[Tokens | None]) -> float | None:
    """The share of the variance of integer targets that the predictions account for."""
    error = mean_squared_error(targets, predictions)
    variance = 0 if error is None else pvariance([as_integer(target) or 0 for target in targets])
    return 1 - error / variance if error is not None and variance else None


def scores_by_complexity(
    complexities: Sequence[int],
    targets: Sequence[Tokens],
    predictions: Sequence[Tokens | None],
    in_training: Sequence[bool],
) -> list[dict[str, Any]]:
    """For each complexity, the scores and the `overlap`: the share of its rows that training has."""
    groups = defaultdict(list)
    for complexity, *row in zip(complexities, targets, predictions, in_training, strict=True):
        groups[complexity].append(row)
    scores = []
    for complexity in sorted(groups):
        wanted, given, seen = zip(*groups[complexity], strict=True)
        scores.append(
            {
                "complexity": complexity,
                "rows": len(wanted),
                "exact_match": exact_match(wanted, given),
                "mse": mean_squared_error(wanted, given),
                "overlap": sum(seen) / len(seen),
            }
        )
    return scores


def scores_by_group(
    groups: Sequence[str], targets: Sequence[Tokens], predictions: Sequence[Tokens | None]
) -> list[dict[str, Any]]:
    """Exact match for each group, in the order of their names."""
    rows = Counter(groups)
    right = Counter(compress(groups, map(eq, targets, predictions)))
    return [
        {"group": group, "rows": rows[group], "exact_match": right[group] / rows[group]}
        for group in sorted(rows)
    ]
