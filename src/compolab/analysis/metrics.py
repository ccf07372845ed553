"""How close predictions come to their targets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from compolab.core.symbols import Tokens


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
