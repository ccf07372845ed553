"""The norm of a gradient and a step of AdamW, each in one call for all of a network's tensors.

A table has a row for each tensor: its size, and the addresses of its gradient, its weights, its two
moments and its count of steps.
"""

import numpy as np

from compolab.core.compiler import inner_kernel
from compolab.learners.neural.kernels.compiled import Integers
from compolab.learners.neural.kernels.vectors import (
    LANES,
    filled,
    floats_at,
    load,
    square_root,
    store,
    total,
)

BETAS, EPSILON = (0.9, 0.999), 1e-8

# Floats whose squares are summed in single precision.
_RUN = 1024


@inner_kernel
def gradient_norm(table: Integers) -> float:
    """The Euclidean norm of all gradients together."""
    squares = 0.0
    for row in range(len(table)):
        size = table[row, 0]
        gradient = floats_at(table[row, 1], size)
        for first in range(0, size, _RUN):
            sums = filled(0)
            for index in range(first, min(size, first + _RUN), LANES):
                values = load(gradient, 0, index)
                sums += values * values
            squares += total(sums)
    return float(np.sqrt(squares))


@inner_kernel
def count_step(table: Integers) -> None:
    """Add one to each count of steps."""
    for row in range(len(table)):
        floats_at(table[row, 5], 1)[0, 0] += 1


@inner_kernel
def update(table: Integers, rate: float, decay: float, scale: float, part: int, parts: int) -> None:
    """Update a part of each tensor, from its gradient times `scale`."""
    new_mean, new_square = np.float32(1 - BETAS[0]), np.float32(1 - BETAS[1])
    kept, clipped = np.float32(1 - rate * decay), np.float32(scale)
    for row in range(len(table)):
        size, step = table[row, 0], np.float64(floats_at(table[row, 5], 1)[0, 0])
        stride = np.float32(rate / (1 - BETAS[0] ** step))
        correction = np.float32((1 - BETAS[1] ** step) ** -0.5)
        gradients, weights = floats_at(table[row, 1], size), floats_at(table[row, 2], size)
        means, squares = floats_at(table[row, 3], size), floats_at(table[row, 4], size)
        vectors = -(-size // LANES)
        for vector in range(vectors * part // parts, vectors * (part + 1) // parts):
            index = vector * LANES
            gradient = clipped * load(gradients, 0, index)
            mean, square = load(means, 0, index), load(squares, 0, index)
            mean += new_mean * (gradient - mean)
            square += new_square * (gradient * gradient - square)
            change = mean / (square_root(square) * correction + EPSILON)
            store(weights, 0, index, kept * load(weights, 0, index) - stride * change)
            store(means, 0, index, mean)
            store(squares, 0, index, square)
