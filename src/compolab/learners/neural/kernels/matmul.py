"""Matrix products on one core, for float32 arrays whose rows are contiguous, except on the left.

A BLAS call rearranges its right operand every time, which costs more than the product itself
when a recurrent layer multiplies a few rows by the same weights at every step. Here `pack`
rearranges once, and `multiply` runs near the processor's peak from four rows upwards.

The factors may also be the pairs that `bfloat16` makes, in arrays of uint32. The sums stay float32.
"""

from typing import Any

import numpy as np

from compolab.core.compiler import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats
from compolab.learners.neural.kernels.squares import load_square, store_square, transposed
from compolab.learners.neural.kernels.tile import TILE_COLUMNS, TILE_ROWS, multiply_tile
from compolab.learners.neural.kernels.vectors import LANES, load, store

NEXT_TILE = np.int64(TILE_ROWS)
"""The `ahead` for a product that is not one of a series. Numba would compile again for a plain int."""

# Floats of the right operand in use at a time, which should stay in the second-level cache.
_CACHED_FLOATS = 110_000
_CACHE_LINE = 16
# The most terms that a tile sums at a time, so that its part of the left stays in the first level.
_DEPTH = 256


@kernel
def empty(rows: int, columns: int) -> Floats:
    """Room for a matrix that starts on a cache line, since a vector across two lines costs double."""
    room = np.empty(rows * columns + _CACHE_LINE, np.float32)
    skip = -(np.int64(room.ctypes.data) // 4) % _CACHE_LINE
    return room[skip : skip + rows * columns].reshape(rows, columns)


@kernel
def empty_panels(depth: int, columns: int) -> Floats:
    """Room for a matrix, as (panels, depth, TILE_COLUMNS)."""
    count = -(-columns // TILE_COLUMNS)
    return empty(count, depth * TILE_COLUMNS).reshape(count, depth, TILE_COLUMNS)


@inner_kernel
def copy_row(source: Floats, destination: Floats, count: int) -> None:
    """Copy `count` floats. Numba's slice assignment is several times slower than this loop."""
    for index in range(count):
        destination[index] = source[index]


@inner_kernel
def _fill(right: Floats, panels: Floats) -> None:
    """Put `pack(right)` at the start of `panels`."""
    for inner in range(len(right)):
        rows = panels[:, inner]
        for column in range(0, right.shape[1], LANES):
            store(rows, column // TILE_COLUMNS, column % TILE_COLUMNS, load(right, inner, column))


@kernel
def pack(right: Floats) -> Floats:
    """Cut a (depth, columns) matrix into the column panels that `multiply` reads."""
    panels = empty_panels(len(right), right.shape[1]).view(right.dtype)
    _fill(right, panels)
    return panels


@inner_kernel
def fill_transposed(right: Floats, panels: Floats) -> None:
    """Put `pack(right.T)` at the start of `panels`."""
    columns, depth = right.shape
    blocked_columns = columns - columns % LANES if depth >= LANES else 0
    for column in range(0, blocked_columns, LANES):
        panel, place = panels[column // TILE_COLUMNS], column % TILE_COLUMNS
        for inner in range(0, depth, LANES):
            first = min(inner, depth - LANES)  # the last square may overlap the one before
            store_square(panel, first, place, transposed(load_square(right, column, first)))
    for column in range(blocked_columns, columns):
        panel, place = panels[column // TILE_COLUMNS], column % TILE_COLUMNS
        for inner in range(depth):
            panel[inner, place] = right[column, inner]


@kernel
def pack_transposed(right: Floats) -> Floats:
    """Return `pack(right.T)`."""
    panels = empty_panels(right.shape[1], len(right)).view(right.dtype)
    fill_transposed(right, panels)
    return panels


@inner_kernel
def _panels_at_a_time(depth: int, columns: int) -> int:
    count = -(-columns // TILE_COLUMNS)
    groups = -(-count * depth * TILE_COLUMNS // _CACHED_FLOATS)
    return max(1, count if groups < 2 else -(-count // groups))


@inner_kernel
def _row_address(matrix: Floats, row: int) -> tuple[Any, int]:
    """Where a row is, and the bytes to the next. A matrix of one row stands for any number of it."""
    stride = matrix.strides[0] if len(matrix) > 1 else 0
    return np.int64(matrix.ctypes.data) + row * stride, stride


@inner_kernel
def multiply(
    left: Floats, panels: Floats, start: Floats, out: Floats, ahead: int | np.int64
) -> None:
    """Set `out = start + left[:, :depth] @ right`, where `panels = pack(right)`.

    `start` is one row, as a bias is, or has a row for each of `out`, and may be `out` itself.
    Each row of the result is the same, bit for bit, whatever the other rows are. Meanwhile, the
    memory that lies `ahead` rows beyond each row of `left` is fetched into the cache.
    """
    (rows, columns), depth = out.shape, panels.shape[1]
    count, group_size = -(-columns // TILE_COLUMNS), _panels_at_a_time(depth, columns)
    if len(left) != rows or left.shape[1] < depth or len(panels) < count:
        raise ValueError("the shapes of a matrix product do not match")
    # The tiles of a group each fetch a share: of the next rows or, in a transpose, of the next lines.
    pace = -(-4 * TILE_ROWS // group_size) if ahead else 0
    share = pace * depth
    if left.strides[1] > 4:
        pace = share = left.strides[1]
    for first in range(0, count, group_size):
        row = 0
        while row < rows:
            # A tile of one or two rows waits for memory, so the last two share their rows evenly.
            rest = rows - row
            height = rest // 2 if TILE_ROWS < rest <= 2 * TILE_ROWS else min(rest, TILE_ROWS)
            factors, stride = _row_address(left, row)
            starts, sums = _row_address(start, row), _row_address(out, row)
            for panel in range(first, min(count, first + group_size)):
                column = panel * TILE_COLUMNS
                operands = (
                    *(factors, stride, left.strides[1]),
                    np.int64(panels.ctypes.data) + panel * panels.strides[0],
                    *(starts[0] + 4 * column, starts[1], sums[0] + 4 * column, sums[1]),
                    *(factors + ahead * stride + (panel - first) * share, pace),
                    *(depth, height, min(TILE_COLUMNS, columns - column)),
                )
                multiply_tile(operands, panels.dtype)
            row += height


@kernel
def multiply_part(
    left: Floats,
    right: Floats,
    start: Floats,
    out: Floats,
    left_is_transposed: bool,
    right_is_transposed: bool,
    part: int,
    parts: int,
) -> None:
    """Set a part of `out = start + left @ right`. No number in it depends on how many parts there are.

    `right` is packed a piece at a time, just before its use, so each piece is still in the cache.
    """
    factor, (rows, columns) = left.T if left_is_transposed else left, out.shape
    depth, count = factor.shape[1], -(-columns // TILE_COLUMNS)
    if (right.T if right_is_transposed else right).shape != (depth, columns) or not depth:
        raise ValueError("the shapes of a matrix product do not match")
    # Parts that share their columns would each pack them, so only a narrow result is cut into rows.
    top, bottom, first, end = rows * part // parts, rows * (part + 1) // parts, 0, columns
    if count >= 4 * parts:
        vectors = -(-columns // LANES)
        top, bottom, first = 0, rows, vectors * part // parts * LANES
        end = min(columns, vectors * (part + 1) // parts * LANES)
    step = -(-depth // -(-depth // _DEPTH))
    width = _panels_at_a_time(step, end - first) * TILE_COLUMNS
    room = empty_panels(step, width).view(right.dtype)
    ahead = np.int64(_CACHE_LINE) if left_is_transposed else NEXT_TILE
    start = start[top:bottom] if len(start) > 1 else start
    for inner in range(0, depth, step):
        terms = slice(inner, min(depth, inner + step))
        for column in range(first, end, width):
            own, panels = slice(column, min(end, column + width)), room[:, : terms.stop - inner]
            if right_is_transposed:
                fill_transposed(right[own, terms], panels)
            else:
                _fill(right[terms, own], panels)
            sums = out[top:bottom, own]
            so_far = sums if inner else start[:, own]
            multiply(factor[top:bottom, terms], panels, so_far, sums, ahead)
