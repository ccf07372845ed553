"""The kernels as autograd functions of float32 tensors on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from compolab.learners.neural.kernels.attention import (
    Heads,
    Inputs,
    Layout,
    attend_backward,
    attend_forward,
    new_arrays,
)
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.convolution import (
    SECOND_FILTERS,
    Filters,
    maps_backward,
    maps_forward,
)
from compolab.learners.neural.kernels.dense import dense_backward, dense_forward
from compolab.learners.neural.kernels.elementwise import drop
from compolab.learners.neural.kernels.matmul import NEXT_TILE, multiply, pack, pack_transposed
from compolab.learners.neural.kernels.recurrence import run_backward, run_forward
from compolab.learners.neural.kernels.small_recurrence import small_backward, small_forward


def _array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.numpy())


def _product(left: Floats, panels: Floats, start: Floats) -> Floats:
    out = np.empty((len(left), start.shape[1]), np.float32)
    multiply(left, panels, start, out, NEXT_TILE)
    return out


def _zero_row(like: Tensor | Floats) -> Floats:
    return np.zeros((1, like.shape[1]), np.float32)


class Dense(Function):
    """The activation of `inputs @ weight.T + bias`."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, activation: int) -> Tensor:
        arrays = _array(inputs), _array(weight), _array(bias)
        outputs, ctx.activation = torch.from_numpy(dense_forward(*arrays, activation)), activation
        # Without an activation the outputs are not needed, and so may be changed in place.
        ctx.save_for_backward(inputs, outputs if activation else inputs, weight)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, outputs, weight = map(_array, ctx.saved_tensors)
        found = dense_backward(_array(gradient), inputs, outputs, weight, ctx.activation)
        return *map(torch.from_numpy, found), None


class Dropout(Function):
    """Dropout whose mask follows from one draw of PyTorch's generator."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, rate: float) -> Tensor:
        ctx.mask = rate, int(torch.randint(2**63 - 1, ()))
        return Dropout.backward(ctx, inputs)[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        out = gradient.new_empty(gradient.shape)
        rate, key = ctx.mask
        drop(_array(gradient).ravel(), rate, key, out.numpy().ravel())
        return out, None


class LstmLayer(Function):
    """One layer, given each direction's (size + inputs, 4 × size) weights and its bias."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, bounds: Integers, weights: Tensor, biases: Tensor
    ) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        ctx.bounds, ctx.directions = bounds, []
        values, size = _array(inputs), biases.shape[1] // 4
        states = np.empty((len(values), len(weights) * size), np.float32)
        for direction, (weight, bias) in enumerate(
            zip(_array(weights), _array(biases), strict=True)
        ):
            gates = _product(values, pack(weight[size:]), bias[None])
            cells = np.empty((len(values) + 1, size), np.float32)
            cells[-1] = 0
            # With the inputs beside the incoming states, one product gives the weights' gradient.
            incoming = np.empty((len(values), len(weight)), np.float32)
            incoming[:, size:] = values
            ctx.directions.append(history := (gates, cells, incoming))
            run_forward(history, pack(weight[:size]), bounds, direction > 0, states)
        return torch.from_numpy(states)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights = map(_array, ctx.saved_tensors)
        # The gates are overwritten below, so a second backward pass must fail, not mislead.
        directions = vars(ctx).pop("directions")
        from_above, size = _array(gradient), weights.shape[2] // 4
        input_gradient, weight_gradients = np.empty_like(inputs), gradient.new_empty(weights.shape)
        bias_gradients = np.zeros((len(weights), 4 * size), np.float32)
        for direction, weight in enumerate(weights):
            gates, _, incoming = history = directions.pop(0)
            carried = np.zeros((2, ctx.bounds[1], size), np.float32)
            panels = pack_transposed(weight[:size])
            sums = (carried[0], carried[1], bias_gradients[direction])
            run_backward(history, panels, ctx.bounds, direction > 0, from_above, sums)
            so_far = input_gradient if direction else _zero_row(inputs)
            multiply(gates, pack_transposed(weight[size:]), so_far, input_gradient, NEXT_TILE)
            torch.mm(
                torch.from_numpy(incoming.T),
                torch.from_numpy(gates),
                out=weight_gradients[direction],
            )
        return (
            torch.from_numpy(input_gradient),
            None,
            weight_gradients,
            torch.from_numpy(bias_gradients),
        )


class LastState(Function):
    """The last state of a small simple or gated recurrent layer, given its inputs' contribution."""

    @staticmethod
    def forward(
        ctx: Any, input_preactivations: Tensor, lengths: Integers, weight: Tensor, bias: Tensor
    ) -> Tensor:
        ctx.inputs = _array(input_preactivations), lengths, _array(weight.T)
        ctx.history = small_forward(
            _array(input_preactivations), lengths, ctx.inputs[2], _array(bias)
        )
        return torch.from_numpy(ctx.history[0][np.arange(len(lengths)), lengths])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        input_preactivations, lengths, weights = ctx.inputs
        gradients = small_backward(
            input_preactivations, lengths, weights, ctx.history, _array(gradient)
        )
        to_input, to_recurrent = map(torch.from_numpy, gradients)
        before = torch.from_numpy(ctx.history[0][:, :-1]).flatten(0, 1)
        to_recurrent = to_recurrent.flatten(0, 1)
        return to_input, None, to_recurrent.T @ before, to_recurrent.sum(0)


def _columns(parts: list[Floats]) -> Inputs:
    """Where the queries, keys and values are. The last array holds those that have none of their own."""
    *own, last = parts
    width = last.shape[1] // (3 - len(own))
    found = [(part, 0, part.shape[1]) for part in own]
    queries, keys, values = found + [
        (last, first, width) for first in range(0, last.shape[1], width)
    ]
    return queries, keys, values


class Attention(Function):
    """For each query and head, the mean of its row's values, weighted by a softmax over its keys."""

    @staticmethod
    def forward(
        ctx: Any, layouts: tuple[Layout, Layout], heads: Heads, causal: bool, *parts: Tensor
    ) -> Tensor:
        ctx.save_for_backward(*parts)
        inputs = _columns(list(map(_array, parts)))
        ctx.given = layouts, heads, new_arrays(inputs, layouts, heads.number)
        contexts = np.empty((len(parts[0]), inputs[2][2]), np.float32)
        attend_forward(inputs, layouts, heads, ctx.given[2], causal, contexts)
        return torch.from_numpy(contexts)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        parts = list(map(_array, ctx.saved_tensors))
        out, (layouts, heads, arrays) = list(map(np.empty_like, parts)), vars(ctx).pop("given")
        attend_backward(_columns(parts), layouts, heads, arrays, _array(gradient), _columns(out))
        return None, None, None, *map(torch.from_numpy, out)


class FeatureMaps(Function):
    """The CNN's convolutions and pooling, given the fields of `Filters`."""

    @staticmethod
    def forward(ctx: Any, channels: Integers, *weights: Tensor) -> Tensor:
        table, matrix, first_bias, second_bias = map(_array, weights)
        ctx.channels = np.ascontiguousarray(channels)
        ctx.filters = Filters(table, matrix, first_bias, second_bias[None])
        out = np.empty((len(channels), (channels.shape[1] + 2) * 3 * SECOND_FILTERS), np.float32)
        maps_forward(ctx.channels, ctx.filters, out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        sums = Filters(*map(np.zeros_like, ctx.filters))
        maps_backward(
            ctx.channels, ctx.filters, pack_transposed(ctx.filters.matrix), _array(gradient), sums
        )
        return None, *map(torch.from_numpy, (*sums[:3], sums.second_bias[0]))
