"""Multi-head attention between two packed batches, one pair of rows at a time.

A row is copied to blocks in which each head has whole vectors. A head's scores are held as (keys,
one vector of queries), so that the softmax runs down whole vectors. Rows never meet, so a call
does every `parts`-th of them from `part` on.
"""

from typing import NamedTuple

import numpy as np

from compolab.core.compiler import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import exp
from compolab.learners.neural.kernels.matmul import empty
from compolab.learners.neural.kernels.squares import (
    load_square,
    outer_product,
    store_square,
    times_square,
    transposed,
    zero_square,
)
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
Blocks = tuple[Floats, Floats, Floats]
"""The same of one row."""
Weights = tuple[Floats, Integers, Integers]
"""All weights, the rows in the order of their turns, and where each turn's weights begin."""

_FORWARDS, _BACKWARDS = np.float32(1), np.float32(-1)


class AttentionHeads(NamedTuple):
    """How queries and keys give scores."""

    number: int
    scale: np.float32
    slopes: Floats
    """For each head, or for none, how fast its scores fall with distance."""
    turns: Floats
    """For rotary positions, what `turns_of` gives. Else it has no positions."""


Task = tuple[Inputs, tuple[Layout, Layout], AttentionHeads, Weights, bool]
"""All that both passes need. The last says whether attention is causal."""


def turns_of(cosines: Floats, sines: Floats) -> Floats:
    """From (positions, half a head) to the factors of each feature and of its partner.

    A third table holds the distance to that partner, which is in the head's other half.
    """
    half = np.full_like(sines, sines.shape[1])
    return np.block([[[cosines, cosines]], [[-sines, sines]], [[half, -half]]])


@inner_kernel
def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


@kernel
def new_weights(layouts: tuple[Layout, Layout], heads: int) -> Weights:
    """Room for the weights. The rows take turns in the packed order, in which they are neighbours."""
    (places, queries), (_, keys) = layouts
    rows, starts = np.empty_like(queries), np.zeros(len(queries) + 1, np.int64)
    for row in range(len(rows)):
        rows[places[row, 0]] = row
    for turn, row in enumerate(rows):
        starts[turn + 1] = starts[turn] + heads * _padded(queries[row]) // LANES * keys[row]
    return empty(starts[-1], LANES), rows, starts


@kernel
def _new_block(layout: Layout, columns: Columns, heads: int) -> Floats:
    """Room for the longest row, in whole squares. `_turn` looks beyond it, at one more line."""
    block = empty(1 + _padded(layout[0].shape[1]), heads * _padded(columns[2] // heads))
    block[:] = 0
    return block[1:]


@kernel
def _new_blocks(inputs: Inputs, layouts: tuple[Layout, Layout], heads: int) -> Blocks:
    targets, sources = layouts
    queries, keys = _new_block(targets, inputs[0], heads), _new_block(sources, inputs[1], heads)
    return queries, keys, _new_block(sources, inputs[2], heads)


@inner_kernel
def _tokens(layout: Layout, rows: Integers, turn: int) -> tuple[Integers, int]:
    """The places of the row that has this turn, and its length, which is 0 after the last turn."""
    row = rows[min(turn, len(rows) - 1)]
    return layout[0][row], layout[1][row] * (turn < len(rows))


@inner_kernel
def _gather(
    columns: Columns,
    layout: Layout,
    rows: Integers,
    turns: tuple[int, int],
    heads: int,
    out: Floats,
) -> None:
    """Copy the tokens of the first turn to a block, and fetch those of the second, which lie apart."""
    (packed, first, width), (places, length) = columns, _tokens(layout, rows, turns[0])
    pieces = 1 if width == out.shape[1] else heads
    size, room = width // pieces, out.shape[1] // pieces
    for piece in range(pieces):
        own = packed[:, first + piece * size : first + (piece + 1) * size]
        for position in range(length):
            token = places[position]
            for column in range(0, size, LANES):
                store(out, position, piece * room + column, load(own, token, column))
    places, length = _tokens(layout, rows, turns[1])
    for position in range(length):
        for column in range(first, first + width, LANES):
            prefetch(packed, places[position], column)


@inner_kernel
def _scatter(
    block: Floats, layout: Layout, rows: Integers, turn: int, heads: int, columns: Columns
) -> None:
    (packed, first, width), (places, length) = columns, _tokens(layout, rows, turn)
    pieces = 1 if width == block.shape[1] else heads
    size, room = width // pieces, block.shape[1] // pieces
    for piece in range(pieces):
        own = packed[:, first + piece * size : first + (piece + 1) * size]
        for position in range(length):
            token = places[position]
            for column in range(0, size, LANES):
                store(own, token, column, load(block, position, piece * room + column))


@inner_kernel
def _turn(block: Floats, length: int, heads: AttentionHeads, sign: np.float32, out: Floats) -> None:
    """Turn a row's (positions, width) by its positions' angles, or back again."""
    cosines, sines, distances = heads.turns[0], heads.turns[1], heads.turns[2]
    room, half = block.shape[1] // heads.number, cosines.shape[1] // 2
    for feature in range(0, room, LANES):
        distance = load(distances, 0, feature)
        for position in range(length):
            cosine, sine = load(cosines, position, feature), sign * load(sines, position, feature)
            for column in range(feature, block.shape[1], room):
                later = if_above(distance, 0, load(block, position, column + half), 0)
                partner = if_above(0, distance, load(block, position, column - half), later)
                store(
                    out, position, column, load(block, position, column) * cosine + partner * sine
                )


@inner_kernel
def _compare(keys: Floats, queries: Floats, first: int, head: tuple[int, int], out: Floats) -> None:
    """The products of each key with the queries from `first` on, in one head's columns."""
    for column in range(head[0], head[1], LANES):
        square = transposed(load_square(queries, first, column))
        for key in range(len(out)):
            so_far = load(out, key, 0) if column > head[0] else filled(0)
            store(out, key, 0, times_square(keys, key, column, square, so_far))


@inner_kernel
def _mix(weights: Floats, values: Floats, first: int, head: tuple[int, int], out: Floats) -> None:
    """For each query from `first` on, the weighted sum of the values."""
    for column in range(head[0], head[1], LANES):
        square = zero_square()
        for key in range(len(weights)):
            square = outer_product(weights, key, 0, load(values, key, column), square)
        store_square(out, first, column, square)


@inner_kernel
def _credit(
    weights: Floats, queries: Floats, first: int, head: tuple[int, int], out: Floats
) -> None:
    """Add to each key the weighted sum of the queries from `first` on."""
    for column in range(head[0], head[1], LANES):
        square = load_square(queries, first, column)
        for key in range(len(weights)):
            store(out, key, column, times_square(weights, key, 0, square, load(out, key, column)))


@inner_kernel
def _clear(block: Floats) -> None:
    for position in range(len(block)):
        for column in range(0, block.shape[1], LANES):
            store(block, position, column, filled(0))


@inner_kernel
def _softmax(
    scores: Floats, first: int, scale: np.float32, slope: np.float32, causal: bool
) -> None:
    """From one head's products for the queries from `first` on to their weights."""
    largest, total, ahead = filled(-np.inf), filled(0), lane_numbers() + first
    for key in range(len(scores)):
        score = scale * load(scores, key, 0)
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
    rows: Integers,
    turns: tuple[int, int],
    spare: Blocks,
    blocks: Blocks,
) -> None:
    """Put the queries, keys and values of the first of the turns in `blocks`."""
    turned = 2 if heads.turns.size else 0
    for side in range(3):
        block = spare[side] if side < turned else blocks[side]
        _gather(inputs[side], layouts[min(side, 1)], rows, turns, heads.number, block)
    for side in range(turned):
        _turn(spare[side], layouts[side][1][rows[turns[0]]], heads, _FORWARDS, blocks[side])


@inner_kernel
def _forward_rows(
    task: Task, out: Columns, share: tuple[int, int], room: tuple[Blocks, Blocks, Floats]
) -> None:
    (inputs, layouts, heads, (all_weights, rows, starts), causal), (part, parts) = task, share
    blocks, spare, contexts = room
    queries, keys, values = blocks
    narrow, wide = keys.shape[1] // heads.number, values.shape[1] // heads.number
    for turn in range(part, len(rows), parts):
        _fetch_row(inputs, layouts, heads, rows, (turn, turn + parts), spare, blocks)
        lengths, taken = (layouts[0][1][rows[turn]], layouts[1][1][rows[turn]]), starts[turn]
        for first in range(0, lengths[0], LANES):
            seen = min(first + LANES, lengths[1]) if causal else lengths[1]
            for head in range(heads.number):
                weights, taken = all_weights[taken : taken + seen], taken + seen
                slope = heads.slopes[head] if len(heads.slopes) else np.float32(0)
                _compare(keys, queries, first, (head * narrow, (head + 1) * narrow), weights)
                _softmax(weights, first, heads.scale, slope, causal)
                _mix(weights, values, first, (head * wide, (head + 1) * wide), contexts)
        _scatter(contexts, layouts[0], rows, turn, heads.number, out)


@kernel
def attend_forward(task: Task, out: Columns, part: int, parts: int) -> None:
    """Write the task's weights, and each query's context to `out`."""
    inputs, layouts, heads = task[0], task[1], task[2].number
    blocks, spare = _new_blocks(inputs, layouts, heads), _new_blocks(inputs, layouts, heads)
    _forward_rows(task, out, (part, parts), (blocks, spare, _new_block(layouts[0], out, heads)))


@inner_kernel
def _backward_rows(
    task: Task,
    gradient: Columns,
    out: Inputs,
    share: tuple[int, int],
    room: tuple[Blocks, Blocks, Blocks, Floats, Floats],
) -> None:
    (inputs, layouts, heads, (all_weights, rows, starts), causal), (part, parts) = task, share
    blocks, spare, sums, from_above, all_scores = room
    (queries, keys, values), (to_queries, to_keys, to_values) = blocks, sums
    narrow, wide = keys.shape[1] // heads.number, values.shape[1] // heads.number
    for turn in range(part, len(rows), parts):
        _fetch_row(inputs, layouts, heads, rows, (turn, turn + parts), spare, blocks)
        _gather(gradient, layouts[0], rows, (turn, turn + parts), heads.number, from_above)
        lengths, taken = (layouts[0][1][rows[turn]], layouts[1][1][rows[turn]]), starts[turn]
        # The queries that fill up the last square are an earlier row's, and must add nothing.
        _clear(from_above[lengths[0] : _padded(lengths[0])])
        _clear(to_keys[: lengths[1]])
        _clear(to_values[: lengths[1]])
        for first in range(0, lengths[0], LANES):
            seen = min(first + LANES, lengths[1]) if causal else lengths[1]
            scores = all_scores[:seen]
            for head in range(heads.number):
                own, value = (head * narrow, (head + 1) * narrow), (head * wide, (head + 1) * wide)
                weights, taken = all_weights[taken : taken + seen], taken + seen
                for line in range(taken, taken + seen):
                    prefetch(all_weights, line, 0)
                _compare(values, from_above, first, value, scores)
                _credit(weights, from_above, first, value, to_values)
                _softmax_backward(weights, scores, heads.scale)
                _mix(scores, keys, first, own, to_queries)
                _credit(scores, queries, first, own, to_keys)
        for side in range(3):
            block = sums[side]
            if side < 2 and heads.turns.size:
                _turn(block, lengths[side], heads, _BACKWARDS, spare[side])
                block = spare[side]
            _scatter(block, layouts[min(side, 1)], rows, turn, heads.number, out[side])


@kernel
def attend_backward(task: Task, gradient: Columns, out: Inputs, part: int, parts: int) -> None:
    """Write the gradients of the task's queries, keys and values to `out`."""
    inputs, layouts, heads = task[0], task[1], task[2].number
    blocks, spare = _new_blocks(inputs, layouts, heads), _new_blocks(inputs, layouts, heads)
    sums, from_above = _new_blocks(inputs, layouts, heads), _new_block(layouts[0], gradient, heads)
    room = blocks, spare, sums, from_above, empty(len(blocks[1]), LANES)
    _backward_rows(task, gradient, out, (part, parts), room)
