"""The delta rule over packed tokens, step by step, for heads so small that chunks do not pay.

Queries are (tokens, heads, size), keys and values (tokens, reflections, heads, size), rates
(tokens, reflections, heads) and decays (tokens, heads). Each column of a state depends only on
its own column of the values, so a vector of columns is run at a time.
"""

import numpy as np

from compolab.core.compiler import inner_kernel, kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers, prefer_wide_vectors
from compolab.learners.neural.kernels.vectors import LANES, filled, load_flat, store_flat, total

Terms = tuple[Floats, Floats, Floats, Floats, Floats]
"""Queries, keys, values, rates and decays."""

_ZERO, _ONE = np.float32(0), np.float32(1)


@inner_kernel
def _run(
    terms: Terms, tokens: Integers, head: int, column: int, history: Floats, readings: Floats
) -> None:
    """Run one row and head, and write its `readings`.

    The state after step n is left in `history[n + 1, :size]`, and that step's error in the line
    after it. A history of one entry holds only the latest.
    """
    prefer_wide_vectors()
    queries, keys, values, rates, decays = terms
    _, reflections, heads, size = keys.shape
    count, stride = size - column, (size + 1) * LANES * (len(history) > 1)
    history[0] = 0
    before = 0
    for token in tokens:
        for reflection in range(reflections):
            decay, guess = filled(_ONE if reflection else decays[token, head]), filled(_ZERO)
            key = keys[token, reflection, head]
            for line in range(size):
                guess = guess + filled(key[line]) * load_flat(history, before + line * LANES, LANES)
            place = ((token * reflections + reflection) * heads + head) * size + column
            error = load_flat(values, place, count) - decay * guess
            update, after = filled(rates[token, reflection, head]) * error, before + stride
            reading = filled(_ZERO)
            for line in range(size):
                state = decay * load_flat(history, before + line * LANES, LANES)
                state = state + filled(key[line]) * update
                store_flat(history, after + line * LANES, LANES, state)
                reading = reading + filled(queries[token, head, line]) * state
            store_flat(history, after + size * LANES, LANES, error)
            store_flat(readings, (token * heads + head) * size + column, count, reading)
            before = after


@kernel
def delta_forward(terms: Terms, places: Integers, lengths: Integers) -> Floats:
    """The readings, in the queries' shape."""
    _, heads, size = terms[0].shape
    readings, history = np.empty_like(terms[0]), np.empty((1, size + 1, LANES), np.float32)
    for row in range(len(lengths)):
        for head in range(heads):
            for column in range(0, size, LANES):
                _run(terms, places[row, : lengths[row]], head, column, history, readings)
    return readings


@inner_kernel
def _run_back(
    terms: Terms,
    tokens: Integers,
    head: int,
    column: int,
    history: Floats,
    gradient: Floats,
    carried: Floats,
    sums: Terms,
) -> None:
    """Add to `sums` the gradients of one row and head. `carried` is room for that of the state."""
    prefer_wide_vectors()
    queries, keys, _, rates, decays = terms
    query_sums, key_sums, value_sums, rate_sums, decay_sums = sums
    _, reflections, heads, size = keys.shape
    count, stride = size - column, (size + 1) * LANES
    carried[:] = 0
    after = len(tokens) * reflections * stride
    for token in tokens[::-1]:
        of_reading = load_flat(gradient, (token * heads + head) * size + column, count)
        for line in range(size):
            state = load_flat(history, after + line * LANES, LANES)
            query_sums[token, head, line] += total(of_reading * state)
            read = filled(queries[token, head, line]) * of_reading
            store_flat(carried, line * LANES, LANES, load_flat(carried, line * LANES, LANES) + read)
        for reflection in range(reflections - 1, -1, -1):
            decay = filled(_ONE if reflection else decays[token, head])
            key, rate = keys[token, reflection, head], filled(rates[token, reflection, head])
            error, of_update = load_flat(history, after + size * LANES, LANES), filled(_ZERO)
            for line in range(size):
                of_update = of_update + filled(key[line]) * load_flat(carried, line * LANES, LANES)
            rate_sums[token, reflection, head] += total(of_update * error)
            of_error, update, of_decay = rate * of_update, rate * error, filled(_ZERO)
            place = ((token * reflections + reflection) * heads + head) * size + column
            store_flat(value_sums, place, count, of_error)
            after -= stride
            for line in range(size):
                earlier = load_flat(history, after + line * LANES, LANES)
                of_state = load_flat(carried, line * LANES, LANES)
                of_key = of_state * update - of_error * decay * earlier
                key_sums[token, reflection, head, line] += total(of_key)
                of_state = of_state - filled(key[line]) * of_error
                of_decay = of_decay + of_state * earlier
                store_flat(carried, line * LANES, LANES, decay * of_state)
            if not reflection:
                decay_sums[token, head] += total(of_decay)


@kernel
def delta_backward(
    terms: Terms, places: Integers, lengths: Integers, gradient: Floats, sums: Terms
) -> None:
    """Add the terms' gradients to `sums`. The states are computed again, as one row's stay in cache."""
    _, reflections, heads, size = terms[1].shape
    history = np.empty((lengths.max() * reflections + 1, size + 1, LANES), np.float32)
    readings, carried = np.empty_like(gradient), np.empty((size, LANES), np.float32)
    for row in range(len(lengths)):
        tokens = places[row, : lengths[row]]
        for head in range(heads):
            for column in range(0, size, LANES):
                _run(terms, tokens, head, column, history, readings)
                _run_back(terms, tokens, head, column, history, gradient, carried, sums)
