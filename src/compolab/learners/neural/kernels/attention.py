"""Dot-product attention between two packed batches, one pair of rows at a time.

`places[row, position]` is a token's index in its packed batch, and `lengths[row]` the row's length.
"""

import numpy as np

from compolab.core.compiling import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.matmul import (
    NEXT_TILE,
    copy_row,
    multiply,
    pack_rows,
    pack_transposed,
)
from compolab.learners.neural.kernels.tile import BLOCK

Layout = tuple[Integers, Integers]


@kernel
def _gather(packed: Floats, tokens: Integers) -> Floats:
    block = np.empty((len(tokens), packed.shape[1]), np.float32)
    for position in range(len(tokens)):
        copy_row(packed[tokens[position]], block[position], block.shape[1])
    return block


@inner_kernel
def _scatter(block: Floats, packed: Floats, tokens: Integers) -> None:
    for position in range(len(tokens)):
        copy_row(block[position], packed[tokens[position]], block.shape[1])


@kernel
def _product(left: Floats, panels: Floats, columns: int) -> Floats:
    out = np.empty((len(left), columns), np.float32)
    multiply(left, panels, np.zeros((1, columns), np.float32), out, NEXT_TILE)
    return out


@kernel
def _pack_columns(packed: Floats, tokens: Integers) -> Floats:
    """The panels of `packed[tokens].T`, padded to whole blocks, which transpose much faster."""
    block = np.zeros((-(-len(tokens) // BLOCK) * BLOCK, packed.shape[1]), np.float32)
    for position in range(len(tokens)):
        copy_row(packed[tokens[position]], block[position], block.shape[1])
    return pack_transposed(block)


@kernel
def _transposed(matrix: Floats) -> Floats:
    out = np.empty((matrix.shape[1], len(matrix)), np.float32)
    for row in range(len(matrix)):
        for column in range(len(out)):
            out[column, row] = matrix[row, column]
    return out


@inner_kernel
def _softmax(scores: Floats) -> None:
    largest, total = scores[0], np.float32(0)
    for score in scores:
        largest = max(largest, score)
    for index in range(len(scores)):
        scores[index] = np.exp(scores[index] - largest)
        total += scores[index]
    for index in range(len(scores)):
        scores[index] /= total


@kernel
def attend_forward(
    queries: Floats, keys: Floats, values: Floats, targets: Layout, sources: Layout, out: Floats
) -> Floats:
    """Write each query's context to `out`. Return the weights, (queries, longest source)."""
    all_weights = np.empty((len(queries), sources[0].shape[1]), np.float32)
    for row in range(len(targets[1])):
        target, source = targets[0][row, : targets[1][row]], sources[0][row, : sources[1][row]]
        weights = _product(_gather(queries, target), _pack_columns(keys, source), len(source))
        for position in range(len(weights)):
            _softmax(weights[position])
        _scatter(weights, all_weights, target)
        _scatter(_product(weights, pack_rows(values, source), values.shape[1]), out, target)
    return all_weights


@kernel
def attend_backward(
    inputs: tuple[Floats, Floats, Floats],
    all_weights: Floats,
    targets: Layout,
    sources: Layout,
    gradient: Floats,
    out: tuple[Floats, Floats, Floats],
) -> None:
    """Write the gradients of the queries, keys and values in `inputs` to `out`."""
    queries, keys, values = inputs
    for row in range(len(targets[1])):
        target, source = targets[0][row, : targets[1][row]], sources[0][row, : sources[1][row]]
        scores = _product(_gather(gradient, target), _pack_columns(values, source), len(source))
        weights = np.empty_like(scores)
        for position in range(len(scores)):
            weight, score = weights[position], scores[position]
            copy_row(all_weights[target[position]], weight, len(weight))
            mean = np.float32(0)
            for index in range(len(weight)):
                mean += weight[index] * score[index]
            for index in range(len(weight)):
                score[index] = weight[index] * (score[index] - mean)
        for left, right, summed_over, result, tokens in (
            (scores, keys, source, out[0], target),
            (_transposed(scores), queries, target, out[1], source),
            (_transposed(weights), gradient, target, out[2], source),
        ):
            _scatter(_product(left, pack_rows(right, summed_over), right.shape[1]), result, tokens)
