"""Tasks of recall, which ask how much of its input a network can keep."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from compolab.core.reference import Reference
from compolab.core.symbols import UNSCORED, Pair
from compolab.data.answers import Answer
from compolab.tasks.lengths import LengthTask, PairSampler

BLANK = "_"
_MOST_SYMBOLS, _MOST_KEPT = 100_000, 10_000


def _scattered(tokens: list[str], places: list[int], length: int, filler: str) -> list[str]:
    row = [filler] * length
    for token, place in zip(tokens, places, strict=True):
        row[place] = token
    return row


class RecallTask(LengthTask):
    """Rows of one length by default, in training and in the test, with only the recall scored."""

    train_lengths: str | None = None
    """The lengths of training sources, with both ends included. Unset, four for each thing to keep."""
    test_lengths: str | None = None
    """The lengths of test sources. Unset, those of training."""

    def answer_kind(self) -> Answer:
        """A token for each position."""
        return "aligned"


class Mqar(RecallTask):
    """Pairs of a key and a value, and then each key again, among blanks, for its value.

    `k3 v7 k0 v2 _ k0 k3 _` → `-100 -100 -100 -100 -100 v2 v7 -100`. This is the multi-query associative
    recall of Arora et al. (2023). Only the queries are scored. So that it trains in seconds, the
    vocabulary is far smaller than theirs. Their filler is random tokens, and their queries follow a
    power law, where ours are spread evenly.
    """

    kind = "mqar"

    pairs: int = Field(8, ge=1, le=_MOST_KEPT)
    """The pairs in a row, whose keys all differ."""
    keys: int = Field(64, ge=1, le=_MOST_SYMBOLS)
    """The number of possible keys."""
    values: int = Field(64, ge=2, le=_MOST_SYMBOLS)
    """The number of possible values."""

    @model_validator(mode="after")
    def _keys_suffice(self) -> Self:
        if self.keys < self.pairs:
            raise ValueError(f"{self.pairs} pairs need at least as many keys, and not {self.keys}")
        return self

    def usual_length(self) -> int:
        """As many blanks as queries."""
        return 4 * self.pairs

    def _restriction(self) -> str:
        return f" with {self.pairs} pairs, which take {3 * self.pairs} tokens,"

    def pair_sampler(self, reference: Reference | None, seed: int) -> PairSampler:
        """The queries come in any order, and at any places after the pairs."""

        def draw(random: np.random.Generator, length: int) -> Pair | None:
            if (rest := length - 2 * self.pairs) < self.pairs:
                return None
            keys = [f"k{key}" for key in random.choice(self.keys, self.pairs, replace=False)]
            values = [f"v{value}" for value in random.integers(self.values, size=self.pairs)]
            places = random.choice(rest, self.pairs, replace=False).tolist()
            listed = [token for pair in zip(keys, values, strict=True) for token in pair]
            source = *listed, *_scattered(keys, places, rest, BLANK)
            return source, (*[UNSCORED] * len(listed), *_scattered(values, places, rest, UNSCORED))

        return draw


class SelectiveCopy(RecallTask):
    """Symbols scattered among blanks, and then a mark for each, at which it is to be given in order.

    `_ s3 _ _ s1 _ ? ?` → `-100 -100 -100 -100 -100 -100 s3 s1` (Gu and Dao 2023). Only the marks
    are scored.
    """

    kind = "selective-copy"

    copied: int = Field(8, ge=1, le=_MOST_KEPT)
    """The symbols in a row."""
    symbols: int = Field(16, ge=2, le=_MOST_SYMBOLS)
    """Size of the alphabet."""

    def usual_length(self) -> int:
        """Two blanks for each symbol."""
        return 4 * self.copied

    def _restriction(self) -> str:
        return f" with {self.copied} symbols to copy, which take {2 * self.copied} tokens,"

    def pair_sampler(self, reference: Reference | None, seed: int) -> PairSampler:
        """The symbols may stand at any places before the marks."""

        def draw(random: np.random.Generator, length: int) -> Pair | None:
            if (read := length - self.copied) < self.copied:
                return None
            symbols = [f"s{symbol}" for symbol in random.integers(self.symbols, size=self.copied)]
            places = sorted(random.choice(read, self.copied, replace=False).tolist())
            source = *_scattered(symbols, places, read, BLANK), *["?"] * self.copied
            return source, (*[UNSCORED] * read, *symbols)

        return draw
