"""Multi-head attention between two packed batches, one pair of rows at a time.

A head's scores are held as (keys, one vector of queries), so that the softmax runs down whole vectors.
Rows never meet, so a call does every `parts`-th of them from `part` on.
"""

from typing import NamedTuple

import numpy as np

from compolab.core.compiler import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import exp
from compolab.learners.neural.kernels.matmul import empty
from compolab.learners.neural.kernels.tile import transpose_block
from compolab.learners.neural.kernels.vectors import (
    LANES,
    filled,
    if_above,
    lane_numbers,
    load,
    prefetch,
    store,
)

Layout = tuple[Integers, Integers]
"""Each token's index in its packed batch, as (rows, longest), and each row's length."""
Columns = tuple[Floats, int, int]
"""A packed array, and the first and the number of the columns that are meant."""
Inputs = tuple[Columns, Columns, Columns]
"""The queries, the keys and the values."""

_FORWARDS, _BACKWARDS = np.float32(1), np.float32(-1)
# Numba would compile a function again for each plain constant that it is given.
_SET, _ADD = np.False_, np.True_


class AttentionHeads(NamedTuple):
    """How queries and keys give scores."""

    number: int
    scale: np.float32
    slopes: Floats
    """For each head, or for none, how fast its scores fall with distance."""
    turns: Floats
    """For rotary positions, the cosines and the sines, as (2, positions, half a head). Else it is empty."""


@inner_kernel
def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


@kernel
def new_weights(layouts: tuple[Layout, Layout], heads: int) -> tuple[Floats, Integers]:
    """An array for all weights, and where each row's begin in it."""
    (_, queries), (_, keys) = layouts
    starts = np.zeros(len(queries) + 1, np.int64)
    for row in range(len(queries)):
        starts[row + 1] = starts[row] + heads * _padded(queries[row]) // LANES * keys[row]
    return empty(starts[-1], LANES), starts


@kernel
def _new_block(layout: Layout, columns: Columns) -> Floats:
    """Room for the longest row, in whole squares of vectors."""
    block = empty(_padded(layout[0].shape[1]), _padded(columns[2]))
    block[:] = 0
    return block


@inner_kernel
def _gather(columns: Columns, layout: Layout, row: int, following: int, block: Floats) -> None:
    """Copy a row's tokens to `block`, and fetch those of the `following` row, which lie far apart."""
    (packed, first, width), (places, lengths) = columns, layout
    own = packed[:, first : first + width]
    for position in range(lengths[row]):
        token = places[row, position]
        for column in range(0, width, LANES):
            store(block, position, column, load(own, token, column))
    for position in range(lengths[following] if following < len(lengths) else 0):
        for column in range(0, width, LANES):
            prefetch(own, places[following, position], column)


@inner_kernel
def _scatter(block: Floats, layout: Layout, row: int, columns: Columns) -> None:
    (packed, first, width), (places, lengths) = columns, layout
    own = packed[:, first : first + width]
    for position in range(lengths[row]):
        token = places[row, position]
        for column in range(0, width, LANES):
            store(own, token, column, load(block, position, column))


@inner_kernel
def _turn(block: Floats, length: int, heads: AttentionHeads, sign: np.float32) -> None:
    """Turn a row's (positions, width) by its positions' angles, or back again."""
    cosines, sines, half = heads.turns[0], heads.turns[1], heads.turns.shape[2]
    for head in range(heads.number if len(cosines) else 0):
        own = block[:, 2 * head * half : 2 * (head + 1) * half]
        firsts, seconds = own[:, :half], own[:, half:]
        for column in range(0, half, LANES):
            for position in range(length):
                cosine, sine = load(cosines, position, column), sign * load(sines, position, column)
                first, second = load(firsts, position, column), load(seconds, position, column)
                store(firsts, position, column, first * cosine - second * sine)
                store(seconds, position, column, second * cosine + first * sine)


@inner_kernel
def _transpose(block: Floats, first: int, out: Floats) -> None:
    """Set `out` to the transpose of one vector's worth of rows, from `first` on."""
    source, stride = np.int64(block.ctypes.data) + first * block.strides[0], block.strides[0]
    for column in range(0, block.shape[1], LANES):
        destination = np.int64(out.ctypes.data) + 4 * LANES * column
        transpose_block(source + 4 * column, stride, destination, 4 * LANES)


@inner_kernel
def _product(left: Floats, right: Floats, out: Floats, adds: np.bool_) -> None:
    """Set `out` to `left @ right`, or add that, for matrices too small to repay the tiles' setting up."""
    last = len(out) - 1
    for column in range(0, out.shape[1], LANES):
        for row in range(0, len(out), 4):
            # Beyond the last row, that one is computed again.
            rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
            first = second = third = fourth = filled(0)
            if adds:
                first, second = load(out, rows[0], column), load(out, rows[1], column)
                third, fourth = load(out, rows[2], column), load(out, rows[3], column)
            lines = left[np.uint64(rows[0])], left[np.uint64(rows[1])]
            later = left[np.uint64(rows[2])], left[np.uint64(rows[3])]
            for inner in range(len(right)):
                factor = load(right, inner, column)
                first, second = first + lines[0][inner] * factor, second + lines[1][inner] * factor
                third, fourth = third + later[0][inner] * factor, fourth + later[1][inner] * factor
            store(out, rows[0], column, first)
            store(out, rows[1], column, second)
            store(out, rows[2], column, third)
            store(out, rows[3], column, fourth)


@inner_kernel
def _softmax(scores: Floats, first: int, heads: AttentionHeads, head: int, causal: bool) -> None:
    """From one head's products for the queries from `first` on to their weights."""
    slope = heads.slopes[head] if len(heads.slopes) else np.float32(0)
    largest, total, ahead = filled(-np.inf), filled(0), lane_numbers() + first
    for key in range(len(scores)):
        score = heads.scale * load(scores, key, 0)
        if slope:
            score -= slope * if_above(ahead, 0, ahead, 0 - ahead)
        if causal:
            score = if_above(0, ahead, -np.inf, score)
        store(scores, key, 0, score)
        largest, ahead = if_above(score, largest, score, largest), ahead - 1
    for key in range(len(scores)):
        weight = exp(load(scores, key, 0) - largest)
        store(scores, key, 0, weight)
        total += weight
    share = 1 / total
    for key in range(len(scores)):
        store(scores, key, 0, load(scores, key, 0) * share)


@inner_kernel
def _softmax_backward(weights: Floats, gradient: Floats, scale: np.float32) -> None:
    """Turn the gradient of the weights into that of the products."""
    mean = filled(0)
    for key in range(len(weights)):
        mean += load(weights, key, 0) * load(gradient, key, 0)
    for key in range(len(weights)):
        store(gradient, key, 0, scale * load(weights, key, 0) * (load(gradient, key, 0) - mean))


@inner_kernel
def _fetch_row(
    inputs: Inputs,
    layouts: tuple[Layout, Layout],
    heads: AttentionHeads,
    rows: tuple[int, int],
    blocks: tuple[Floats, Floats, Floats],
) -> None:
    """Put the first row's queries, keys and values in `blocks`. The second row is the next to come."""
    for side in range(3):
        layout = layouts[min(side, 1)]
        _gather(inputs[side], layout, rows[0], rows[1], blocks[side])
        if side < 2:
            _turn(blocks[side], layout[1][rows[0]], heads, _FORWARDS)


@kernel
def _new_blocks(inputs: Inputs, layouts: tuple[Layout, Layout]) -> tuple[Floats, Floats, Floats]:
    targets, sources = layouts
    queries, keys = _new_block(targets, inputs[0]), _new_block(sources, inputs[1])
    return queries, keys, _new_block(sources, inputs[2])


@inner_kernel
def _row_forward(
    blocks: tuple[Floats, Floats, Floats],
    lengths: tuple[int, int],
    widths: tuple[int, int],
    heads: AttentionHeads,
    causal: bool,
    transposed: Floats,
    all_weights: Floats,
    contexts: Floats,
) -> None:
    queries, keys, values = blocks
    narrow, wide, taken = widths[0] // heads.number, widths[1] // heads.number, 0
    for first in range(0, lengths[0], LANES):
        end = min(lengths[0], first + LANES)
        seen = min(end, lengths[1]) if causal else lengths[1]
        _transpose(queries, first, transposed)
        for head in range(heads.number):
            own, value = (
                slice(head * narrow, (head + 1) * narrow),
                slice(head * wide, (head + 1) * wide),
            )
            weights, taken = all_weights[taken : taken + seen, :], taken + seen
            _product(keys[:, own], transposed[own, :], weights, _SET)
            _softmax(weights, first, heads, head, causal)
            _product(weights.T, values[:seen, value], contexts[first:end, value], _SET)


@kernel
def attend_forward(
    inputs: Inputs,
    layouts: tuple[Layout, Layout],
    heads: AttentionHeads,
    kept: tuple[Floats, Integers],
    causal: bool,
    out: Floats,
    part: int,
    parts: int,
) -> None:
    """Write the weights to `kept`, and each query's context to `out`."""
    blocks = _new_blocks(inputs, layouts)
    contexts, transposed = _new_block(layouts[0], inputs[2]), empty(blocks[0].shape[1], LANES)
    for row in range(part, len(layouts[0][1]), parts):
        _fetch_row(inputs, layouts, heads, (row, row + parts), blocks)
        lengths, sizes = (layouts[0][1][row], layouts[1][1][row]), (inputs[0][2], inputs[2][2])
        weights = kept[0][kept[1][row] :]
        _row_forward(blocks, lengths, sizes, heads, causal, transposed, weights, contexts)
        _scatter(contexts, layouts[0], row, (out, 0, out.shape[1]))


@inner_kernel
def _row_backward(
    blocks: tuple[Floats, Floats, Floats],
    lengths: tuple[int, int],
    widths: tuple[int, int],
    heads: AttentionHeads,
    causal: bool,
    scratch: tuple[Floats, Floats],
    all_weights: Floats,
    from_above: Floats,
    gradients: tuple[Floats, Floats, Floats],
) -> None:
    (queries, keys, values), (to_queries, to_keys, to_values) = blocks, gradients
    narrow, wide, taken = widths[0] // heads.number, widths[1] // heads.number, 0
    for block in (to_keys, to_values):
        for position in range(lengths[1]):
            for column in range(0, block.shape[1], LANES):
                store(block, position, column, filled(0))
    for first in range(0, lengths[0], LANES):
        end = min(lengths[0], first + LANES)
        seen = min(end, lengths[1]) if causal else lengths[1]
        transposed, scores = scratch[0], scratch[1][:seen, :]
        _transpose(from_above, first, transposed)
        for head in range(heads.number):
            own, value = (
                slice(head * narrow, (head + 1) * narrow),
                slice(head * wide, (head + 1) * wide),
            )
            weights, taken = all_weights[taken : taken + seen, :], taken + seen
            _product(values[:, value], transposed[value, :], scores, _SET)
            _softmax_backward(weights, scores, heads.scale)
            _product(weights, from_above[first:end, value], to_values[:seen, value], _ADD)
            _product(scores.T, keys[:seen, own], to_queries[first:end, own], _SET)
            _product(scores, queries[first:end, own], to_keys[:seen, own], _ADD)


@kernel
def attend_backward(
    inputs: Inputs,
    layouts: tuple[Layout, Layout],
    heads: AttentionHeads,
    kept: tuple[Floats, Integers],
    causal: bool,
    gradient: Floats,
    out: Inputs,
    part: int,
    parts: int,
) -> None:
    """Write the gradients of the queries, keys and values in `inputs` to `out`."""
    blocks, gradients = _new_blocks(inputs, layouts), _new_blocks(inputs, layouts)
    from_above = _new_block(layouts[0], inputs[2])
    scratch = empty(from_above.shape[1], LANES), empty(len(blocks[1]), LANES)
    for row in range(part, len(layouts[0][1]), parts):
        _fetch_row(inputs, layouts, heads, (row, row + parts), blocks)
        _gather((gradient, 0, gradient.shape[1]), layouts[0], row, row + parts, from_above)
        lengths, sizes = (layouts[0][1][row], layouts[1][1][row]), (inputs[0][2], inputs[2][2])
        weights = kept[0][kept[1][row] :]
        _row_backward(
            blocks, lengths, sizes, heads, causal, scratch, weights, from_above, gradients
        )
        for side in range(3):
            layout = layouts[min(side, 1)]
            if side < 2:
                _turn(gradients[side], layout[1][row], heads, _BACKWARDS)
            _scatter(gradients[side], layout, row, out[side])
