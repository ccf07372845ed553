"""Matrix products on one core, for C-contiguous float32 arrays.

A BLAS call rearranges its right operand every time, which costs more than the product itself
when a recurrent layer multiplies a few rows by the same weights at every step. Here `pack`
rearranges once, and `multiply` runs near the processor's peak from four rows upwards.
"""

import numpy as np

from compolab.learners.neural.kernels.compiled import Floats, inner_kernel, kernel
from compolab.learners.neural.kernels.tile import TILE_COLUMNS, TILE_ROWS, multiply_tile

# Floats of the right operand in use at a time: 400 kB stays in the second-level cache.
_CACHED_FLOATS = 100_000
_CACHE_LINE = 16


@kernel
def _empty_panels(depth: int, columns: int) -> Floats:
    """Zero-padded room for a matrix, as (panels, depth, TILE_COLUMNS), aligned to a cache line."""
    count = -(-columns // TILE_COLUMNS)
    size = count * depth * TILE_COLUMNS
    room = np.empty(size + _CACHE_LINE, np.float32)
    skip = -(np.int64(room.ctypes.data) // 4) % _CACHE_LINE
    flat = room[skip : skip + size]
    if columns % TILE_COLUMNS:
        flat[size - depth * TILE_COLUMNS :] = 0
    return flat.reshape(count, depth, TILE_COLUMNS)


@inner_kernel
def copy_row(source: Floats, destination: Floats, count: int) -> None:
    """Copy `count` floats. Numba's slice assignment is several times slower than this loop."""
    for index in range(count):
        destination[index] = source[index]


@kernel
def pack(right: Floats) -> Floats:
    """Cut a (depth, columns) matrix into the column panels that `multiply` reads."""
    depth, columns = right.shape
    panels = _empty_panels(depth, columns)
    for inner in range(depth):
        for panel in range(len(panels)):
            first = panel * TILE_COLUMNS
            copy_row(right[inner, first:], panels[panel, inner], min(TILE_COLUMNS, columns - first))
    return panels


@kernel
def pack_transposed(right: Floats) -> Floats:
    """Return `pack(right.T)`."""
    columns, depth = right.shape
    panels = _empty_panels(depth, columns)
    for panel in range(len(panels)):
        block = right[panel * TILE_COLUMNS : (panel + 1) * TILE_COLUMNS]
        for inner in range(depth):
            for column in range(len(block)):
                panels[panel, inner, column] = block[column, inner]
    return panels


@kernel
def multiply(left: Floats, panels: Floats, start: Floats, out: Floats) -> None:
    """Set `out = start + left @ right`, where `panels = pack(right)`.

    `start` is one row, as a bias is, or has a row for each of `out`, and may be `out` itself.
    Each row of the result is the same, bit for bit, whatever the other rows are.
    """
    rows, columns = out.shape
    count, depth, _ = panels.shape
    if left.shape != (rows, depth) or count != -(-columns // TILE_COLUMNS):
        raise ValueError("the shapes of a matrix product do not match")
    left_stride, out_stride = 4 * depth, 4 * columns
    start_stride = out_stride if len(start) > 1 else 0
    groups = -(-panels.size // _CACHED_FLOATS)
    group_size = -(-count // groups)
    # While it works, each tile fetches its share of the next rows of `left`.
    share = -(-4 * TILE_ROWS // group_size)
    for first in range(0, count, group_size):
        for row in range(0, rows, TILE_ROWS):
            tile_left = np.int64(left.ctypes.data) + row * left_stride
            for panel in range(first, min(count, first + group_size)):
                column = panel * TILE_COLUMNS
                multiply_tile(
                    (
                        tile_left,
                        left_stride,
                        np.int64(panels.ctypes.data) + panel * panels.strides[0],
                        np.int64(start.ctypes.data) + row * start_stride + 4 * column,
                        start_stride,
                        np.int64(out.ctypes.data) + row * out_stride + 4 * column,
                        out_stride,
                        tile_left + TILE_ROWS * left_stride + (panel - first) * share * depth,
                        share,
                        depth,
                        min(TILE_ROWS, rows - row),
                        min(TILE_COLUMNS, columns - column),
                    )
                )
