"""Rounding the factors of a product to bfloat16, which some processors multiply twice as fast.

Two numbers that are neighbours along the shared dimension make one uint32. The product of such
pairs is then an ordinary one of half the depth.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from compolab.core.compiler import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, prefer_wide_vectors
from compolab.learners.neural.kernels.matmul import empty, multiply
from compolab.learners.neural.kernels.vectors import floats_at

Pairs = NDArray[np.uint32]

_ZERO = np.float32(0)


@inner_kernel
def _rounded(value: np.float32) -> np.uint32:
    """The upper half of the bits of the nearest bfloat16, or of the even one of two."""
    bits = np.float32(value).view(np.uint32)
    # The casts stop Numba from widening to 64 bits.
    nearest = np.uint32(
        bits + np.uint32(0x7FFF) + (np.uint32(bits >> np.uint32(16)) & np.uint32(1))
    )
    return np.uint32((nearest if value == value else bits) & np.uint32(0xFFFF0000))


@inner_kernel
def _pair(first: np.float32, second: np.float32) -> np.uint32:
    return np.uint32(np.uint32(_rounded(first) >> np.uint32(16)) | _rounded(second))


@inner_kernel
def _fill_with_columns(matrix: Floats, out: Pairs) -> None:
    prefer_wide_vectors()
    width = matrix.shape[1]
    for row in range(len(matrix)):
        # Through its address, the compiler knows that a row of a view is contiguous.
        line, pairs = floats_at(matrix[row].ctypes.data, width)[0], out[row]
        for column in range(width // 2):
            pairs[column] = _pair(line[2 * column], line[2 * column + 1])
        if width % 2:
            pairs[width // 2] = _pair(line[width - 1], _ZERO)


@kernel
def pair_columns(matrix: Floats) -> Any:
    """The pairs of neighbouring columns."""
    out = empty(len(matrix), (matrix.shape[1] + 1) // 2).view(np.uint32)
    _fill_with_columns(matrix, out)
    return out


@kernel
def pair_rows(matrix: Floats) -> Any:
    """The pairs of neighbouring rows."""
    prefer_wide_vectors()
    rows, width = matrix.shape
    out, zeros = empty((rows + 1) // 2, width).view(np.uint32), np.zeros(width, np.float32)
    for row in range(0, rows, 2):
        first, second, pairs = (
            matrix[row],
            matrix[row + 1] if row + 1 < rows else zeros,
            out[row // 2],
        )
        for column in range(width):
            pairs[column] = _pair(first[column], second[column])
    return out


@inner_kernel
def multiply_rows(
    left: Floats, room: Any, panels: Floats, start: Floats, out: Floats, ahead: Any
) -> None:
    """`multiply` by panels of floats or, given room for the pairs of `left`, by panels of pairs."""
    if room is None:
        multiply(left, panels, start, out, ahead)
    else:
        _fill_with_columns(left, room)
        multiply(room[: len(left)], panels, start, out, ahead)
