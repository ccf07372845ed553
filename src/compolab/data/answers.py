"""The kinds of answer, which decide a network's output layer and the measures that apply."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal

from compolab.core.symbols import UNSCORED, Pair, Tokens

Answer = Literal["sequence", "aligned", "label", "integer"]
"""Any tokens; one token for each of the source's; one class; or one number."""

SEQUENCES: tuple[Answer, ...] = ("sequence", "aligned")

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_MARK_IN_ANY_SPELLING = re.compile(rf"[\[('\"]*{UNSCORED}(\.0*)?[\])'\",]*")
_ROWS_SEARCHED, _MARKED_SHARE = 1000, 0.1


def as_integer(tokens: Tokens | None) -> int | None:
    """The integer that these tokens spell, if they are one token and do."""
    return int(tokens[0]) if tokens and len(tokens) == 1 and _INTEGER.fullmatch(tokens[0]) else None


def scored_positions(answer: Answer, target: Tokens) -> Sequence[int]:
    """The positions of a target, from 0, that count: all but those marked in an aligned answer.

    >>> scored_positions("aligned", ("-100", "a", "-100", "b"))
    [1, 3]
    """
    if answer == "aligned" and UNSCORED in target:
        return [position for position, token in enumerate(target) if token != UNSCORED]
    return range(len(target))


def scored_part(answer: Answer, target: Tokens, tokens: Tokens) -> Tokens:
    """These tokens without the positions that the target leaves unscored. Surplus ones stay."""
    if len(positions := scored_positions(answer, target)) == len(target):
        return tokens
    kept = (tokens[position] for position in positions if position < len(tokens))
    return (*kept, *tokens[len(target) :])


def has_unscored(answer: Answer, targets: Iterable[Tokens]) -> bool:
    """Whether any position of these targets is left unscored."""
    return answer == "aligned" and any(UNSCORED in target for target in targets)


def masked(answer: Answer, target: Tokens, output: Tokens) -> Tokens:
    """The output with the target's mark at each unscored position, where nothing can be wrong.

    >>> masked("aligned", ("-100", "a"), ("x", "y", "z"))
    ('-100', 'y', 'z')
    """
    if not has_unscored(answer, [target]):
        return output
    pairs = zip(target, output, strict=False)
    kept = (UNSCORED if wanted == UNSCORED else token for wanted, token in pairs)
    return (*kept, *output[len(target) :])


def is_scored(answer: Answer, target: Tokens) -> bool:
    """Whether a row counts at all, which it does unless every position is unscored."""
    return not target or bool(scored_positions(answer, target))


def mismatch(answer: Answer, pair: Pair) -> str | None:
    """The reason why a pair cannot have this kind of answer, if there is one."""
    source, target = pair
    if answer == "aligned" and len(source) != len(target):
        return f"the source has {len(source)} tokens and the target {len(target)}"
    if answer not in SEQUENCES and len(target) != 1:
        return f"the target has {len(target)} tokens, and not one"
    if answer == "integer" and as_integer(target) is None:
        return f"the target {target[0]!r} is not an integer"
    return None


def infer_answer(pairs: Sequence[Pair]) -> Answer:
    """The narrowest kind that fits every pair, except that two distinct values are labels.

    >>> [infer_answer([(("a", "b"), (value,)) for value in values]) for values in ("01", "012")]
    ['label', 'integer']
    """
    kinds: tuple[Answer, ...] = ("integer", "label", "aligned")
    for kind in kinds:
        if not any(mismatch(kind, pair) for pair in pairs):
            is_binary = kind == "integer" and len({target for _, target in pairs}) <= 2
            return "label" if is_binary else kind
    return "sequence"


def lost_mark(answer: Answer, pairs: Sequence[Pair]) -> tuple[int, str] | None:
    """Where targets seem to leave positions unscored that would be scored: a row, and the reason."""
    targets = [target for _, target in pairs[:_ROWS_SEARCHED]] if answer in SEQUENCES else []
    marks = [set(filter(_MARK_IN_ANY_SPELLING.fullmatch, target)) for target in targets]
    if sum(map(bool, marks)) <= _MARKED_SHARE * len(marks):
        return None
    reasons = chain(
        (
            (row, f"it is written {min(spellings - {UNSCORED})!r}, and not alone between spaces")
            for row, spellings in enumerate(marks)
            if spellings - {UNSCORED}
        ),
        ((row, mismatch("aligned", pair)) for row, pair in enumerate(pairs)),
    )
    return next(((row, reason) for row, reason in reasons if reason), None)
