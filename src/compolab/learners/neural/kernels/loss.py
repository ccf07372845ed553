"""Cross-entropy, its gradient and the rows that are right, in one pass over the logits."""

import numpy as np

from compolab.core.compiler import kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import exp
from compolab.learners.neural.kernels.matmul import empty
from compolab.learners.neural.kernels.vectors import (
    LANES,
    filled,
    if_above,
    lane_numbers,
    load,
    store,
    total,
)


@kernel
def cross_entropy(logits: Floats, wanted: Integers) -> tuple[float, Floats]:
    """The summed loss and its gradient. A negative number in `wanted` adds nothing to either."""
    count, classes = logits.shape
    gradient, loss = empty(count, classes), 0.0
    for token in range(count):
        label, largest, sums = wanted[token], logits[token, 0], filled(0)
        if label >= classes:
            raise IndexError("a label has no logit")
        for column in range(1, classes):
            largest = if_above(logits[token, column], largest, logits[token, column], largest)
        for column in range(0, classes, LANES):
            weight = exp(load(logits, token, column) - largest)
            sums += if_above(classes - column, lane_numbers(), weight, 0)
        whole = total(sums)
        share = np.float32(0 if label < 0 else 1 / whole)
        for column in range(0, classes, LANES):
            store(gradient, token, column, share * exp(load(logits, token, column) - largest))
        if label >= 0:
            gradient[token, label] -= 1
            loss += np.log(whole) - (logits[token, label] - largest)
    return loss, gradient


@kernel
def count_right_rows(
    logits: Floats, wanted: Integers, rows: Integers, count: int, choices: Integers
) -> int:
    """In how many of `count` rows each token's `wanted` class is the first best of the `choices`."""
    are_wrong = np.zeros(count, np.int64)
    for token, row in enumerate(rows):
        if not are_wrong[row]:
            best, most = -1, -np.inf
            for choice in choices:
                logit = logits[token, choice]
                best, most = (choice, logit) if logit > most else (best, most)
            are_wrong[row] = best != wanted[token] or best < 0
    return count - int(are_wrong.sum())
