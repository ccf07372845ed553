"""The layers' kernels as operations on arrays, each of which returns its own backward pass.

An operation takes its options, its inputs and its weights. Its backward pass takes the gradient
of the outputs, leaves that as it is, and returns the gradients of the inputs and the weights.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch

from compolab.learners.neural.kernels import attention, loss, recurrence
from compolab.learners.neural.kernels.attention import AttentionHeads, Inputs, Layout
from compolab.learners.neural.kernels.bfloat16 import pair_columns, pair_rows
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.dense import (
    NONE,
    activate,
    added,
    deactivate,
    look_up,
    norm_backward,
    norm_forward,
    sum_by_token,
    sum_rows,
    transpose,
)
from compolab.learners.neural.kernels.diagonal import scan, scan_backward
from compolab.learners.neural.kernels.elementwise import drop
from compolab.learners.neural.kernels.gru import gru_backward, gru_forward
from compolab.learners.neural.kernels.matmul import empty, pack, pack_transposed
from compolab.learners.neural.kernels.products import in_bfloat16, product
from compolab.learners.neural.kernels.short_convolution import convolve, convolve_backward
from compolab.learners.neural.kernels.threads import in_parts, side_by_side

Gradients = Sequence[Floats]
Result = tuple[Floats, Callable[[Floats], Gradients]]
Operation = Callable[..., Result]
Operations = Sequence[tuple[Operation, int]]
"""Each with the number of arrays that it takes after its inputs."""


def in_sequence(operations: Operations, inputs: Floats, *arrays: Floats) -> Result:
    """Operations one after another, each of which takes the outputs of the one before."""
    passes, first = [], 0
    for operation, count in operations:
        inputs, own_pass = operation(inputs, *arrays[first : first + count])
        passes.append(own_pass)
        first += count

    def backward(gradient: Floats) -> Gradients:
        gradients: list[Floats] = []
        while passes:  # what a pass has kept is freed at once, so the next can reuse its memory
            gradient, *gradients[:0] = passes.pop()(gradient)
        return gradient, *gradients

    return inputs, backward


def fork(
    join: Operation, branches: tuple[Operations, Operations], inputs: Floats, *arrays: Floats
) -> Result:
    """Two sequences from the same inputs, whose outputs are joined."""
    split = sum(count for _, count in branches[0])
    left, left_pass = in_sequence(branches[0], inputs, *arrays[:split])
    right, right_pass = in_sequence(branches[1], inputs, *arrays[split:])
    outputs, join_pass = join(left, right)

    def backward(gradient: Floats) -> Gradients:
        to_left, to_right = join_pass(gradient)
        from_left, from_right = left_pass(to_left), right_pass(to_right)
        return added(from_left[0], from_right[0]), *from_left[1:], *from_right[1:]

    return outputs, backward


def add(inputs: Floats, other: Floats) -> Result:
    """The sum of two arrays of one shape."""
    return added(inputs, other), lambda gradient: (gradient, gradient)


def concatenate(left: Floats, right: Floats) -> Result:
    """Two arrays side by side."""
    split = left.shape[1]
    out = np.concatenate((left, right), 1, empty(len(left), split + right.shape[1]))
    return out, lambda gradient: (gradient[:, :split].copy(), gradient[:, split:].copy())


def embed(tokens: Integers, frozen: int | None, table: Floats) -> Result:
    """The table's row for each token. A `frozen` row gets no gradient."""

    def backward(gradient: Floats) -> Gradients:
        sums = sum_by_token(gradient, tokens, len(table))
        if frozen is not None:
            sums[frozen] = 0
        return (sums,)

    return look_up(table, tokens), backward


def dropout(rate: float, inputs: Floats) -> Result:
    """Dropout whose mask follows from one draw of PyTorch's generator."""
    key = int(torch.randint(2**63 - 1, ()))

    def masked(values: Floats) -> Floats:
        out = empty(1, values.size)
        drop(values.ravel(), rate, key, out[0])
        return out.reshape(values.shape)

    return masked(inputs), lambda gradient: (masked(gradient),)


def norm(epsilon: float, inputs: Floats, scale: Floats, shift: Floats) -> Result:
    """A layer norm."""
    outputs, moments = norm_forward(inputs, scale, shift, epsilon)
    return outputs, lambda gradient: norm_backward(gradient, inputs, scale, moments)


def dense(activation: int, inputs: Floats, *parts: Floats) -> Result:
    """The activation of `inputs @ weight.T + bias`. Several weights and biases stand side by side."""
    weights, biases = parts[::2], parts[1::2]
    weight, bias = parts if len(parts) == 2 else map(np.concatenate, (weights, biases))
    outputs = product(inputs, weight, bias[None], transpose_right=True)
    if activation:
        activate(outputs, activation)
    activations = outputs if activation else None

    def backward(gradient: Floats) -> Gradients:
        if activations is not None:
            gradient = deactivate(gradient, activations, activation)
        jobs = (
            lambda: [product(gradient, weight)],
            lambda: [product(gradient, inputs, transpose_left=True), sum_rows(gradient)],
        )
        gradients, (to_weight, to_bias) = side_by_side(2 * len(inputs) * weight.size, jobs)
        first = 0
        for units in map(len, biases):
            gradients += to_weight[first : first + units], to_bias[first : first + units]
            first += units
        return gradients

    return outputs, backward


def cross_entropy(wanted: Integers, logits: Floats) -> Result:
    """The summed loss, as an array without axes."""
    total, to_logits = loss.cross_entropy(logits, wanted)
    return np.array(total, np.float32), lambda gradient: (to_logits * gradient[0],)


def _columns(parts: Sequence[Floats]) -> Inputs:
    """Where the queries, keys and values are. The last array holds those that have none of their own."""
    *separate, last = parts
    width = last.shape[1] // (3 - len(separate))
    columns = [(part, 0, part.shape[1]) for part in separate]
    columns += [(last, first, width) for first in range(0, last.shape[1], width)]
    queries, keys, values = columns
    return queries, keys, values


def attend(
    layouts: tuple[Layout, Layout], heads: AttentionHeads, causal: bool, *parts: Floats
) -> Result:
    """For each query and head, the mean of its row's values, weighted by a softmax over its keys."""
    inputs, kept = _columns(parts), attention.new_weights(layouts, heads.number)
    contexts, task = empty(len(parts[0]), inputs[2][2]), (inputs, layouts, heads, kept, causal)
    # Its small products run at a fraction of the speed of large ones.
    work = 4 * kept[0].size * (inputs[1][2] + inputs[2][2]) // heads.number
    in_parts(work, attention.attend_forward, task, (contexts, 0, inputs[2][2]))

    def backward(gradient: Floats) -> Gradients:
        gradients = [empty(*part.shape) for part in parts]
        from_above = gradient, 0, gradient.shape[1]
        in_parts(2 * work, attention.attend_backward, task, from_above, _columns(gradients))
        return gradients

    return contexts, backward


def _recur(run: Callable[..., None], panels: Floats, bounds: Integers, *given: Any) -> None:
    """One part of a recurrence, with room of its own for what it rounds to bfloat16."""
    in_pairs = panels.dtype == np.uint32
    room = np.empty((bounds[1], panels.shape[1]), np.uint32) if in_pairs else None
    run(given[0], panels, room, bounds, *given[1:])


def _direction(
    bounds: Integers, reverse: bool, inputs: Floats, weight: Floats, bias: Floats, states: Floats
) -> Callable[[Floats, Floats, Floats], Floats]:
    """Fill in one direction's `states`. Its backward pass fills in the weight's and bias's gradients."""
    tokens, size, in_pairs = len(inputs), len(bias) // 4, in_bfloat16.get()
    recurrent, gates = weight[:size], product(inputs, weight[size:], bias[None])
    # With the inputs beside the incoming states, one product gives the weights' gradient.
    history, work = (gates, empty(tokens, size), empty(tokens, len(weight))), gates.size * size
    panels = pack(pair_rows(recurrent) if in_pairs else recurrent)
    in_parts(work, _recur, recurrence.run_forward, panels, bounds, history, reverse, inputs, states)

    def backward(gradient: Floats, to_weight: Floats, to_bias: Floats) -> Floats:
        panels = pack_transposed(pair_columns(recurrent) if in_pairs else recurrent)
        given = history, reverse, gradient, np.zeros((2, bounds[1] + 1, size), np.float32)
        in_parts(work, _recur, recurrence.run_backward, panels, bounds, *given)
        to_bias[:] = sum_rows(gates)
        product(history[2], gates, None, to_weight, transpose_left=True)
        return product(gates, weight[size:], transpose_right=True)

    return backward


def lstm(bounds: Integers, inputs: Floats, weights: Floats, biases: Floats) -> Result:
    """One layer, given each direction's (size + inputs, 4 × size) weights and its bias."""
    states, work = empty(len(inputs), biases.size // 4), len(inputs) * weights.size
    directions = enumerate(zip(weights, biases, strict=True))
    jobs = [partial(_direction, bounds, side > 0, inputs, *own, states) for side, own in directions]
    passes = side_by_side(work, jobs)

    def backward(gradient: Floats) -> Gradients:
        sums = empty(len(weights), weights[0].size).reshape(weights.shape), np.empty_like(biases)
        jobs = [partial(own, gradient, *out) for own, *out in zip(passes, *sums, strict=True)]
        return reduce(added, side_by_side(2 * work, jobs)), *sums

    return states, backward


def pytorchs_lstm(bounds: Integers, inputs: Floats, *parameters: Floats) -> Result:
    """`lstm` for one direction, given the weights and biases of `torch.nn.LSTM`."""
    from_input, from_state, input_bias, state_bias = parameters
    size, weights = from_state.shape[1], transpose(np.concatenate((from_state, from_input), 1))
    states, own_pass = lstm(bounds, inputs, weights[None], (input_bias + state_bias)[None])

    def backward(gradient: Floats) -> Gradients:
        to_inputs, (to_weights,), (to_bias,) = own_pass(gradient)
        to_matrices = transpose(to_weights[size:]), transpose(to_weights[:size])
        return to_inputs, *to_matrices, to_bias, to_bias.copy()

    return states, backward


def gru(bounds: Integers, inputs: Floats, *parameters: Floats) -> Result:
    """One layer, given the weights and biases of `torch.nn.GRU`."""
    from_input, from_state, input_bias, state_bias = parameters
    gates, input_pass = dense(NONE, inputs, from_input, input_bias)
    incoming = np.zeros((len(gates), from_state.shape[1]), np.float32)
    history, states = (gates, np.empty_like(gates), incoming), np.empty_like(incoming)
    gru_forward(history, pack_transposed(from_state), state_bias[None], bounds, states)

    def backward(gradient: Floats) -> Gradients:
        carried = np.zeros((bounds[1], gradient.shape[1]), np.float32)
        gru_backward(history, pack(from_state), bounds, gradient, carried)
        to_inputs, to_weight, to_bias = input_pass(history[0])
        to_recurrent = product(history[1], incoming, transpose_left=True)
        return to_inputs, to_weight, to_recurrent, to_bias, sum_rows(history[1])

    return states, backward


def diagonal(bounds: Integers, lowest: float, terms: Floats, initial: Floats) -> Result:
    """A linear recurrence whose eigenvalues go from `lowest` to 1."""
    given, states = (terms, initial[None], bounds, lowest), empty(len(terms), len(initial))
    scan(*given, states)

    def backward(gradient: Floats) -> Gradients:
        carried, to_terms = np.zeros((bounds[1], len(initial)), np.float32), empty(*terms.shape)
        scan_backward(*given, states, gradient, carried, to_terms)
        return to_terms, sum_rows(carried)

    return states, backward


def short_convolution(bounds: Integers, inputs: Floats, weights: Floats) -> Result:
    """A causal filter for each channel."""
    given = inputs, weights, bounds
    return convolve(*given), partial(convolve_backward, *given)
