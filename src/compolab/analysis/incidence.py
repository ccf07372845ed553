"""Which rows hold which items, such as the transitions that each source crosses."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


class Incidence:
    """Rows of items, numbered from 0 to below `size`, in one flat array."""

    def __init__(self, rows: Iterable[Sequence[int] | set[int]], size: int) -> None:
        listed = list(rows)
        self.size = size
        self.lengths: Numbers = np.fromiter(map(len, listed), np.int64, len(listed))
        self.starts: Numbers = self.lengths.cumsum() - self.lengths
        self.items: Numbers = np.fromiter(chain.from_iterable(listed), np.int64)

    @cached_property
    def owners(self) -> Numbers:
        """The row of each entry in `items`."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def totals(self) -> Numbers:
        """How often each item occurs in all rows."""
        return np.bincount(self.items, minlength=self.size)

    @cached_property
    def _rows_by_item(self) -> tuple[Numbers, Numbers]:
        return self.owners[np.argsort(self.items, kind="stable")], self.totals.cumsum()

    def rows_with(self, item: int) -> Numbers:
        """The rows that hold `item`, in order."""
        rows, ends = self._rows_by_item
        return rows[ends[item] - self.totals[item] : ends[item]]

    def count(self, rows: Numbers) -> Numbers:
        """How often each item occurs in these rows."""
        lengths = self.lengths[rows]
        shifts = np.repeat(self.starts[rows] - (lengths.cumsum() - lengths), lengths)
        return np.bincount(self.items[np.arange(len(shifts)) + shifts], minlength=self.size)
