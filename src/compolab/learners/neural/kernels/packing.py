"""The packed order of a batch, for which NumPy's many calls take as long as a small layer."""

import numpy as np

from compolab.core.compiler import kernel
from compolab.learners.neural.kernels.compiled import Integers


@kernel
def pack_rows(lengths: Integers) -> tuple[Integers, Integers, Integers, Integers]:
    """The `places`, `bounds`, `owners` and `positions` of a `Packing`, by a counting sort."""
    longest = lengths.max()
    longer, bounds = np.zeros(longest + 1, np.int64), np.zeros(longest + 1, np.int64)
    for length in lengths:
        for position in range(length):
            longer[position] += 1
    for position in range(longest):
        bounds[position + 1] = bounds[position] + longer[position]
    places = np.zeros((len(lengths), longest), np.int64)
    owners, positions = np.empty(bounds[-1], np.int64), np.empty(bounds[-1], np.int64)
    for row, length in enumerate(lengths):
        # A row comes after all longer ones, and after the earlier ones of its own length.
        rank = longer[length]
        longer[length] += 1
        for position in range(length):
            places[row, position] = token = bounds[position] + rank
            owners[token], positions[token] = row, position
    return places, bounds, owners, positions
