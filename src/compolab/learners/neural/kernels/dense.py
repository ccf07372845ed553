"""What surrounds the product of a dense layer: its activation, its bias, a norm and an embedding."""

import numpy as np

from compolab.core.compiler import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers, prefer_wide_vectors
from compolab.learners.neural.kernels.elementwise import tanh
from compolab.learners.neural.kernels.matmul import empty
from compolab.learners.neural.kernels.squares import load_square, store_square, transposed
from compolab.learners.neural.kernels.vectors import (
    LANES,
    filled,
    if_above,
    lane_numbers,
    load,
    load_flat,
    store,
    store_flat,
    total,
)

NONE, RELU, TANH = range(3)

_ZERO, _ONE = np.float32(0), np.float32(1)


@inner_kernel
def activate(matrix: Floats, activation: int) -> None:
    """Replace the values by their activations."""
    prefer_wide_vectors()
    values = matrix.reshape(matrix.size)
    for index in range(len(values) if activation == RELU else 0):
        values[index] *= _ONE if values[index] > 0 else _ZERO
    for index in range(len(values) if activation == TANH else 0):
        values[index] = tanh(values[index])


@kernel
def deactivate(gradient: Floats, activations: Floats, activation: int) -> Floats:
    """From the gradient of the activations to that of what went into them."""
    prefer_wide_vectors()
    out = empty(*gradient.shape)
    above, values, below = gradient.ravel(), activations.ravel(), out.ravel()
    for index in range(len(below) if activation == RELU else 0):
        below[index] = above[index] * (_ONE if values[index] > 0 else _ZERO)
    for index in range(len(below) if activation == TANH else 0):
        below[index] = above[index] * (_ONE - values[index] * values[index])
    return out


@kernel
def added(first: Floats, second: Floats) -> Floats:
    """The sum of two matrices of one shape."""
    if first.shape != second.shape:
        raise ValueError("the shapes of a sum do not match")
    out = empty(*first.shape)
    for index in range(0, out.size, LANES):
        rest = out.size - index
        store_flat(out, index, rest, load_flat(first, index, rest) + load_flat(second, index, rest))
    return out


@kernel
def transpose(matrix: Floats) -> Floats:
    """A copy of the transpose. Where there are whole squares, it is made of those."""
    rows, columns = matrix.shape
    out = empty(columns, rows)
    if min(rows, columns) < LANES:
        for row in range(rows):
            for column in range(columns):
                out[column, row] = matrix[row, column]
        return out
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            top, first = min(row, rows - LANES), min(column, columns - LANES)
            store_square(out, first, top, transposed(load_square(matrix, top, first)))
    return out


@kernel
def sum_rows(rows: Floats) -> Floats:
    """The sum of all rows, as the gradient of a bias is."""
    sums = empty(1, rows.shape[1])
    sums[:] = 0
    for first in range(0, len(rows), 8):
        for column in range(0, rows.shape[1], LANES):
            partial = filled(0)
            for row in range(first, min(first + 8, len(rows))):
                partial += load(rows, row, column)
            store(sums, 0, column, load(sums, 0, column) + partial)
    summed: Floats = sums[0]
    return summed


@kernel
def look_up(table: Floats, tokens: Integers) -> Floats:
    """The table's row for each token."""
    out = empty(len(tokens), table.shape[1])
    for row, token in enumerate(tokens):
        if not 0 <= token < len(table):
            raise IndexError("a token is not in the embedding")
        for column in range(0, table.shape[1], LANES):
            store(out, row, column, load(table, token, column))
    return out


@kernel
def sum_by_token(gradient: Floats, tokens: Integers, symbols: int) -> Floats:
    """The gradient of the table in `look_up`."""
    sums = np.zeros((symbols, gradient.shape[1]), np.float32)
    for row, token in enumerate(tokens):
        for column in range(0, gradient.shape[1], LANES):
            store(sums, token, column, load(sums, token, column) + load(gradient, row, column))
    return sums


@kernel
def norm_forward(
    inputs: Floats, scale: Floats, shift: Floats, epsilon: float
) -> tuple[Floats, Floats]:
    """A layer norm's outputs, and each row's mean and the inverse of its standard deviation."""
    rows, width = inputs.shape
    out, moments, share = empty(rows, width), empty(2, rows), np.float32(1 / width)
    scales, shifts = scale.reshape(1, width), shift.reshape(1, width)
    # A pass over some rows for each stage, so that no row waits for its own sum or root.
    for first in range(0, rows, 32):
        some = range(first, min(rows, first + 32))
        for row in some:
            sums = filled(0)
            for column in range(0, width, LANES):
                sums += load(inputs, row, column)
            moments[0, row] = total(sums) * share
        for row in some:
            sums, mean = filled(0), moments[0, row]
            for column in range(0, width, LANES):
                centred = if_above(
                    width - column, lane_numbers(), load(inputs, row, column) - mean, 0
                )
                sums += centred * centred
            moments[1, row] = _ONE / np.sqrt(total(sums) * share + np.float32(epsilon))
        for row in some:
            mean, inverse = moments[0, row], moments[1, row]
            for column in range(0, width, LANES):
                normed = (load(inputs, row, column) - mean) * inverse
                store(out, row, column, normed * load(scales, 0, column) + load(shifts, 0, column))
    return out, moments


@kernel
def norm_backward(
    gradient: Floats, inputs: Floats, scale: Floats, moments: Floats
) -> tuple[Floats, Floats, Floats]:
    """The gradients of a layer norm's inputs, scale and shift."""
    rows, width = inputs.shape
    out, sums, share = empty(rows, width), empty(2, width), np.float32(1 / width)
    scales, sums[:] = scale.reshape(1, width), 0
    for row in range(rows):
        mean, inverse = moments[0, row], moments[1, row]
        plain = weighted = filled(0)
        for column in range(0, width, LANES):
            above, normed = (
                load(gradient, row, column),
                (load(inputs, row, column) - mean) * inverse,
            )
            store(sums, 0, column, load(sums, 0, column) + above * normed)
            store(sums, 1, column, load(sums, 1, column) + above)
            scaled = above * load(scales, 0, column)
            plain, weighted = plain + scaled, weighted + scaled * normed
        level, slope = total(plain) * share, total(weighted) * share * inverse
        for column in range(0, width, LANES):
            scaled = load(gradient, row, column) * load(scales, 0, column)
            centred = load(inputs, row, column) - mean
            store(out, row, column, (scaled - level - centred * slope) * inverse)
    return out, sums[0], sums[1]
