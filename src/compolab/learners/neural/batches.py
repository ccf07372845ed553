"""Batches of sequences, their packed order without padding, and the ways to group rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from compolab.learners.neural.kernels.packing import pack_rows
from compolab.learners.neural.runtime import select_rows, to_device
from compolab.learners.neural.settings import LONG_ROW
from compolab.learners.neural.vocabulary import END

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
    bounds: Integers
    """(longest + 1,): where each position's tokens begin in the packed order."""
    owners: Integers
    """(tokens,): each token's row."""
    positions: Integers
    """(tokens,): each token's position in its row."""

    @classmethod
    def of(cls, lengths: Integers) -> "Packing":
        """The packing of rows with these lengths."""
        return cls(lengths, *pack_rows(lengths))

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """(rows, longest): whether a row has a token at a position."""
        return np.arange(self.places.shape[1]) < self.lengths[:, None]

    @classmethod
    def of_unpadded(cls, tokens: Tensor) -> "Packing":
        """The packing of (rows, length), in which all rows are that long."""
        return cls.of(np.full(len(tokens), tokens.shape[1]))

    def pad(self, packed: Tensor, rows: Integers | slice = _ALL) -> Tensor:
        """Turn (tokens, ...) into (rows, longest, ...), with arbitrary values as padding."""
        return select_rows(packed, self.places[rows, : self.lengths[rows].max()])

    def unpad(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        return select_rows(padded.flatten(0, 1), self.owners * padded.shape[1] + self.positions)

    def join(
        self, groups: Sequence[Integers], padded: Sequence[Tensor], wanted: Integers | slice = _ALL
    ) -> Tensor:
        """`unpad` for groups of rows that were padded apart, for all tokens or the `wanted` ones."""
        starts, taken = np.empty_like(self.lengths), 0
        for rows, part in zip(groups, padded, strict=True):
            starts[rows] = taken + part.shape[1] * np.arange(len(rows))
            taken += len(rows) * part.shape[1]
        flat = torch.cat([part.flatten(0, 1) for part in padded])
        return select_rows(flat, (starts[self.owners] + self.positions)[wanted])


@dataclass(frozen=True)
class Batch:
    """Rows of token numbers. They stay on the CPU until an architecture asks for one of their forms."""

    numbers: NDArray[Any]
    """(rows, longest), padded on the right with end marks."""
    lengths: Integers
    device: torch.device

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def packing(self) -> Packing:
        """The order of `tokens`."""
        return Packing.of(self.lengths)

    def on_device(self, array: NDArray[Any]) -> Tensor:
        """The array as a tensor on the batch's device."""
        return to_device(np.ascontiguousarray(array), self.device)

    @property
    def tokens(self) -> Tensor:
        """The numbers on the device, as packed (tokens,)."""
        return self.on_device(self.numbers[self.packing.owners, self.packing.positions])

    @property
    def padded(self) -> Tensor:
        """The numbers on the device, as (rows, longest)."""
        return self.on_device(self.numbers)

    def select(self, rows: Integers) -> "Batch":
        """These rows, with no more padding than they need."""
        lengths = self.lengths[rows]
        return Batch(self.numbers[rows, : lengths.max()], lengths, self.device)

    def followed_by(self, target: "Batch") -> tuple["Batch", Integers]:
        """Each row with its target in place of its end mark, and where the target's tokens are packed."""
        rows, positions = target.packing.owners, target.packing.positions
        lengths, shifted = self.lengths - 1 + target.lengths, self.lengths[rows] - 1 + positions
        both = Batch(np.full((len(self), lengths.max()), END), lengths, self.device)
        both.numbers[:, : self.lengths.max()] = self.numbers[:, : self.lengths.max()]
        both.numbers[rows, shifted] = target.numbers[rows, positions]
        return both, both.packing.places[rows, shifted]


def long_rows_apart(lengths: Integers) -> Iterator[Integers]:
    """A batch's rows in groups, so that no long row is with one under half its length."""
    rows = np.arange(len(lengths))
    while (longest := lengths[rows].max(initial=0)) > LONG_ROW:
        is_long = 2 * lengths[rows] > longest
        yield rows[is_long]
        rows = rows[~is_long]
    if len(rows):
        yield rows


def batches_by_length(lengths: Integers, positions: int, *, equal: bool) -> Iterator[Integers]:
    """Rows of like or of `equal` length. A long row is never joined by far shorter ones."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        fitting = lengths[order[: max(1, positions // longest)]]
        shortest = longest if equal else longest // 4 * (longest > LONG_ROW)
        rows, order = np.split(order, [(fitting >= shortest).sum()])
        yield rows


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

    def __init__(self, sequences: Sequence[Sequence[float]], dtype: type = np.int64) -> None:
        self.lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        self._starts = self.lengths.cumsum() - self.lengths
        self._numbers: NDArray[Any] = np.fromiter(chain.from_iterable(sequences), dtype)

    def batch(self, rows: Integers, device: torch.device) -> Batch:
        """The sequences with these indices."""
        lengths = self.lengths[rows]
        positions = np.arange(lengths.max())
        numbers = self._numbers.take(self._starts[rows, None] + positions, mode="clip")
        numbers[positions >= lengths[:, None]] = END
        return Batch(numbers, lengths, device)
