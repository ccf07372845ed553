"""Batches of sequences without padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from compolab.learners.neural.runtime import sent
from compolab.learners.neural.settings import LONG_ROW

Integers = NDArray[np.int64]

_ALL = slice(None)
# What one more call of a small network costs, in positions.
_CALL = 200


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
    owners: Integers
    """(tokens,): each token's row."""
    positions: Integers
    """(tokens,): each token's position in its row."""

    @classmethod
    def of(cls, lengths: Integers) -> "Packing":
        """The packing of rows with these lengths."""
        order, steps = np.argsort(-lengths, kind="stable"), np.arange(lengths.max())
        positions, ranks = np.nonzero(steps[:, None] < lengths[order])
        owners, places = order[ranks], np.zeros((len(lengths), len(steps)), np.int64)
        places[owners, positions] = np.arange(len(owners))
        bounds = np.append(places[order[0]], len(owners))
        return cls(lengths, places, steps < lengths[:, None], bounds, owners, positions)

    @classmethod
    def of_unpadded(cls, tokens: Tensor) -> "Packing":
        """The packing of (rows, length), in which all rows are that long."""
        return cls.of(np.full(len(tokens), tokens.shape[1]))

    def pad(self, packed: Tensor, rows: Integers | slice = _ALL) -> Tensor:
        """Turn (tokens, ...) into (rows, longest, ...), with arbitrary values as padding."""
        places = self.places[rows, : self.lengths[rows].max()]
        padded = packed.index_select(0, sent(places.ravel(), packed.device))
        return torch.unflatten(padded, 0, places.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        order = self.owners * padded.shape[1] + self.positions
        return padded.flatten(0, 1).index_select(0, sent(order, padded.device))

    def join(self, groups: Sequence[Integers], padded: Sequence[Tensor]) -> Tensor:
        """`unpad` for groups of rows that were padded apart."""
        starts, taken = np.empty_like(self.lengths), 0
        for rows, part in zip(groups, padded, strict=True):
            starts[rows] = taken + part.shape[1] * np.arange(len(rows))
            taken += len(rows) * part.shape[1]
        flat = torch.cat([part.flatten(0, 1) for part in padded])
        return flat.index_select(0, sent(starts[self.owners] + self.positions, flat.device))


def long_rows_apart(lengths: Integers) -> Iterator[Integers]:
    """A batch's rows in groups, so that no long row is with one under half its length."""
    rows = np.arange(len(lengths))
    while len(rows):
        longest = lengths[rows].max()
        taken = (2 * lengths[rows] > longest) | (longest <= LONG_ROW)
        yield rows[taken]
        rows = rows[~taken]


def cheapest_groups(lengths: Integers, extra_rows: int) -> list[Integers]:
    """A batch's rows in groups of like length, which are padded apart and cost the least in all.

    A call costs its padded positions, a fixed amount, and `extra_rows` for stepping along them.
    """
    distinct, counts = np.unique(lengths, return_counts=True)
    before = np.append(0, counts.cumsum())
    # For the rows up to each length: their least cost, and where their last group then starts.
    costs, starts = np.zeros(len(before)), [0]
    for end, length in enumerate(distinct, 1):
        options = costs[:end] + _CALL + length * (extra_rows + before[end] - before[:end])
        starts.append(int(options.argmin()))
        costs[end] = options[starts[end]]
    order, groups, end = np.argsort(lengths, kind="stable"), [], len(distinct)
    while end:
        groups.append(order[before[starts[end]] : before[end]])
        end = starts[end]
    return groups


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
        places = self._starts[rows][packing.owners] + packing.positions + skip
        return sent(self._tokens[places].astype(np.int64), device)
