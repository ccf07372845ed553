"""Matrix products on one core, for C-contiguous float32 arrays.

A BLAS call rearranges its right operand every time, which costs more than the product itself
when a recurrent layer multiplies a few rows by the same weights at every step. Here `pack`
rearranges once, and `multiply` runs near the processor's peak from four rows upwards.
"""

import numpy as np

from compolab.core.compiling import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers, prefer_wide_vectors
from compolab.learners.neural.kernels.tile import (
    BLOCK,
    TILE_COLUMNS,
    TILE_ROWS,
    multiply_tile,
    transpose_block,
)

NEXT_TILE = np.int64(TILE_ROWS)
"""The `ahead` for a product that is not one of a series. Numba would compile again for a plain int."""

# Floats of the right operand in use at a time, which should stay in the second-level cache.
_CACHED_FLOATS = 110_000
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


@inner_kernel
def _fill_row(row: Floats, panels: Floats, inner: int) -> None:
    prefer_wide_vectors()
    whole = len(row) // TILE_COLUMNS
    for panel in range(whole):
        part, room = row[panel * TILE_COLUMNS :], panels[panel, inner]
        for column in range(TILE_COLUMNS):
            room[column] = part[column]
    if whole < len(panels):
        copy_row(row[whole * TILE_COLUMNS :], panels[whole, inner], len(row) % TILE_COLUMNS)


@kernel
def pack_rows(right: Floats, rows: Integers) -> Floats:
    """Cut `right[rows]`, a (depth, columns) matrix, into the column panels that `multiply` reads."""
    panels = _empty_panels(len(rows), right.shape[1])
    for inner in range(len(rows)):
        _fill_row(right[rows[inner]], panels, inner)
    return panels


@kernel
def pack(right: Floats) -> Floats:
    """Return `pack_rows` of all rows."""
    return pack_rows(right, np.arange(len(right)))


@kernel
def pack_transposed(right: Floats) -> Floats:
    """Return `pack(right.T)`."""
    columns, depth = right.shape
    panels = _empty_panels(depth, columns)
    blocked_columns, blocked_depth = columns - columns % BLOCK, depth - depth % BLOCK
    for column in range(0, blocked_columns, BLOCK):
        source = np.int64(right.ctypes.data) + 4 * column * depth
        destination = np.int64(panels.ctypes.data) + 4 * (column % TILE_COLUMNS)
        destination += column // TILE_COLUMNS * panels.strides[0]
        for inner in range(0, blocked_depth, BLOCK):
            offset = 4 * inner
            transpose_block(source + offset, 4 * depth, destination + offset * TILE_COLUMNS)
    for column in range(columns):
        for inner in range(blocked_depth if column < blocked_columns else 0, depth):
            panels[column // TILE_COLUMNS, inner, column % TILE_COLUMNS] = right[column, inner]
    return panels


@inner_kernel
def multiply(
    left: Floats, panels: Floats, start: Floats, out: Floats, ahead: int | np.int64
) -> None:
    """Set `out = start + left[:, :depth] @ right`, where `panels = pack(right)`.

    `start` is one row, as a bias is, or has a row for each of `out`, and may be `out` itself.
    Each row of the result is the same, bit for bit, whatever the other rows are. Meanwhile, the
    memory that lies `ahead` rows beyond each row of `left` is fetched into the cache.
    """
    rows, columns = out.shape
    count, depth, _ = panels.shape
    if len(left) != rows or left.shape[1] < depth or count != -(-columns // TILE_COLUMNS):
        raise ValueError("the shapes of a matrix product do not match")
    left_stride, out_stride = 4 * left.shape[1], 4 * columns
    start_stride = out_stride if len(start) > 1 else 0
    groups = -(-panels.size // _CACHED_FLOATS)
    group_size = -(-count // groups)
    for first in range(0, count, group_size):
        row = 0
        while row < rows:
            # A tile of one or two rows waits for memory, so the last three share their rows evenly.
            tiles_left = -(-(rows - row) // TILE_ROWS)
            height = TILE_ROWS if tiles_left > 3 else -(-(rows - row) // tiles_left)
            tile_left = np.int64(left.ctypes.data) + row * left_stride
            share = -(-4 * height // group_size)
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
                        tile_left + ahead * left_stride + (panel - first) * share * depth,
                        share,
                        depth,
                        height,
                        min(TILE_COLUMNS, columns - column),
                    )
                )
            row += height
