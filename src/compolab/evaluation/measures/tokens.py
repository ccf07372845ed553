"""The measures that give credit for part of a sequence."""

from operator import eq

from rapidfuzz.distance import Levenshtein

from compolab.core.symbols import Tokens
from compolab.data.answers import SEQUENCES
from compolab.evaluation.measures.base import measure
from compolab.evaluation.predictions import Predictions


@measure("token accuracy", shown_for=SEQUENCES, on_training=True)
def token_accuracy(table: Predictions) -> float | None:
    """The share of positions at which the prediction has the target's token.

    A token past the end of the target is a wrong position.
    """
    positions, wrong = table.scored_tokens, 0
    for target, output in table.mistakes:
        length = max(len(target), len(output or ()))
        positions += length - len(target)
        wrong += length - sum(map(eq, target, output or ()))
    return (positions - wrong) / positions if positions else None


@measure("token error rate", higher_is_better=False, shown_for=("sequence",))
def token_error_rate(table: Predictions) -> float:
    """The tokens inserted, deleted or replaced, per target token. It can exceed 1.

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

    return sum(errors(*row) for row in table.mistakes) / max(1, table.scored_tokens)
