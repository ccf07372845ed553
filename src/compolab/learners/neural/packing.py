"""Batches of sequences without padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Packing:
    """The order of a batch's tokens: all first tokens, then all second ones, longest rows first."""

    lengths: Integers
    """(rows,), in the batch's own order."""
    places: Integers
    """(rows, longest): each token's index in the packed order, and 0 past the end of a row."""
    present: NDArray[np.bool_]
    """(rows, longest): whether a row has a token at a position."""
    bounds: Integers
    """(longest + 1,): where each position's tokens begin in the packed order."""

    @classmethod
    def of(cls, lengths: Integers) -> "Packing":
        """The packing of rows with these lengths, none of them zero."""
        present = np.arange(lengths.max()) < lengths[:, None]
        bounds = np.concatenate(([0], present.sum(0).cumsum()))
        ranks = np.argsort(np.argsort(-lengths, kind="stable"))
        return cls(lengths, (bounds[:-1] + ranks[:, None]) * present, present, bounds)

    @classmethod
    def of_unpadded(cls, tokens: Tensor) -> "Packing":
        """The packing of (rows, length), in which all rows are that long."""
        return cls.of(np.full(len(tokens), tokens.shape[1]))

    def pad(self, packed: Tensor) -> Tensor:
        """Turn (tokens, ...) into (rows, longest, ...), with arbitrary values as padding."""
        return packed[torch.from_numpy(self.places).to(packed.device)]

    def unpad(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        order = np.flatnonzero(self.present)[np.argsort(self.places[self.present])]
        return padded.flatten(0, 1)[torch.from_numpy(order).to(padded.device)]


def like_lengths(lengths: Integers, short: int = 0) -> Iterator[Integers]:
    """A batch's rows in groups, none under half as long as its longest, so that little is padding.

    Rows up to the length `short` all stay together.
    """
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        rows, order = np.split(order, [((2 * lengths[order] > longest) | (longest <= short)).sum()])
        yield rows


class Sequences:
    """Many sequences of token numbers in one flat array, from which batches are cut quickly."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        self.lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        self._starts = self.lengths.cumsum() - self.lengths
        self._tokens = np.fromiter(chain.from_iterable(sequences), np.int32)

    def padded(self, rows: Integers, padding: int) -> Integers:
        """The tokens of `rows` as (rows, longest), with `padding` on the right."""
        positions = np.arange(self.lengths[rows].max())
        present = positions < self.lengths[rows, None]
        tokens = self._tokens[(self._starts[rows, None] + positions) * present]
        return np.where(present, tokens, padding).astype(np.int64)

    def packed(
        self, rows: Integers, packing: Packing, device: torch.device, skip: int = 0
    ) -> Tensor:
        """The tokens of `rows` in packed order, leaving out the first `skip` of each."""
        row, position = np.nonzero(packing.present)
        tokens = np.empty(len(row), np.int64)
        tokens[packing.places[row, position]] = self._tokens[
            self._starts[rows][row] + position + skip
        ]
        return torch.from_numpy(tokens).to(device)
