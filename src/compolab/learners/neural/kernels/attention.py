"""Dot-product attention between two packed batches, one pair of rows at a time.

`places[row, position]` is a token's index in its packed batch, and `lengths[row]` the row's length.
"""

import numpy as np

from compolab.learners.neural.kernels.compiled import Floats, Integers, kernel
from compolab.learners.neural.kernels.matmul import copy_row, multiply, pack, pack_transposed

Layout = tuple[Integers, Integers]

# NumPy's booleans, since Numba would compile `_product` again for each of Python's.
_AS_IS, _TRANSPOSED = np.False_, np.True_


@kernel
def _gather(packed: Floats, layout: Layout, row: int) -> Floats:
    places, lengths = layout
    block = np.empty((lengths[row], packed.shape[1]), np.float32)
    for position in range(len(block)):
        copy_row(packed[places[row, position]], block[position], block.shape[1])
    return block


@kernel
def _scatter(block: Floats, packed: Floats, layout: Layout, row: int) -> None:
    for position in range(len(block)):
        copy_row(block[position], packed[layout[0][row, position]], block.shape[1])


@kernel
def _product(left: Floats, right: Floats, transpose_right: np.bool_) -> Floats:
    panels = pack_transposed(right) if transpose_right else pack(right)
    columns = len(right) if transpose_right else right.shape[1]
    out = np.empty((len(left), columns), np.float32)
    multiply(left, panels, np.zeros((1, columns), np.float32), out)
    return out


@kernel
def _transposed(matrix: Floats) -> Floats:
    out = np.empty((matrix.shape[1], len(matrix)), np.float32)
    for row in range(len(matrix)):
        for column in range(len(out)):
            out[column, row] = matrix[row, column]
    return out


@kernel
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
        weights = _product(_gather(queries, targets, row), _gather(keys, sources, row), _TRANSPOSED)
        for position in range(len(weights)):
            _softmax(weights[position])
        _scatter(weights, all_weights, targets, row)
        _scatter(_product(weights, _gather(values, sources, row), _AS_IS), out, targets, row)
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
        from_above = _gather(gradient, targets, row)
        scores = _product(from_above, _gather(values, sources, row), _TRANSPOSED)
        weights = np.empty_like(scores)
        for position in range(len(scores)):
            weight, score = weights[position], scores[position]
            copy_row(all_weights[targets[0][row, position]], weight, len(weight))
            mean = np.float32(0)
            for index in range(len(weight)):
                mean += weight[index] * score[index]
            for index in range(len(weight)):
                score[index] = weight[index] * (score[index] - mean)
        row_keys, row_queries = _gather(keys, sources, row), _gather(queries, targets, row)
        _scatter(_product(scores, row_keys, _AS_IS), out[0], targets, row)
        _scatter(_product(_transposed(scores), row_queries, _AS_IS), out[1], sources, row)
        _scatter(_product(_transposed(weights), from_above, _AS_IS), out[2], sources, row)
