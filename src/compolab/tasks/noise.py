"""Noise: spoiling the targets of some training rows."""

from dataclasses import replace
from typing import Literal

import numpy as np

from compolab.core.errors import CompolabError
from compolab.core.symbols import UNSCORED, Tokens
from compolab.data.answers import SEQUENCES, is_scored, scored_part
from compolab.data.dataset import Dataset

NoiseKind = Literal["wrong-token", "dropped-or-added", "wrong-target"]


def _spoil(
    target: Tokens, kind: NoiseKind, tokens: list[str], random: np.random.Generator
) -> Tokens:
    """Another target. An empty one has nothing to change or drop, and so gains a token."""

    def other_than(token: str) -> str:
        drawn = tokens[random.integers(len(tokens) - 1)]
        return tokens[-1] if drawn == token else drawn

    if not target or (kind == "dropped-or-added" and random.random() < 0.5):
        place = random.integers(len(target) + 1)
        return (*target[:place], tokens[random.integers(len(tokens))], *target[place:])
    if kind == "wrong-target":
        return tuple(map(other_than, target))
    place = random.integers(len(target))
    instead = [other_than(target[place])] if kind == "wrong-token" else []
    return (*target[:place], *instead, *target[place + 1 :])


def _spoil_scored(
    target: Tokens, kind: NoiseKind, tokens: list[str], random: np.random.Generator
) -> Tokens:
    """Another aligned target, with the same positions left unscored."""
    spoiled = iter(_spoil(scored_part("aligned", target, target), kind, tokens, random))
    return tuple(token if token == UNSCORED else next(spoiled) for token in target)


def with_noise(
    rows: Dataset, share: float, kind: NoiseKind, random: np.random.Generator
) -> Dataset:
    """The rows with this share of them spoiled. A greater share spoils the same rows and more."""
    tokens = sorted(rows.target_symbols)
    spoil = _spoil_scored if rows.has_unscored else _spoil
    if kind == "dropped-or-added" and (rows.has_unscored or rows.answer not in SEQUENCES):
        reason = "have unscored positions" if rows.has_unscored else "are one token each"
        raise CompolabError(
            f"these targets {reason}, so no token can be dropped or added. "
            "Use the noise_kind wrong-token."
        )
    if len(tokens) < 2:
        raise CompolabError("noise needs training targets with at least two different tokens")
    pairs, noisy = list(rows), [False] * len(rows)
    order = random.permutation(len(rows)).tolist()
    scored = [row for row in order if is_scored(rows.answer, pairs[row][1])]
    for row in scored[: round(share * len(scored))]:
        source, target = pairs[row]
        pairs[row], noisy[row] = (source, spoil(target, kind, tokens, random)), True
    return replace(rows, pairs=tuple(pairs)).with_slice("noisy", noisy)
