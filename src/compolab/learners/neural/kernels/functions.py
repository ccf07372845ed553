"""The kernels as autograd functions of float32 tensors on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.convolution import (
    SECOND_FILTERS,
    Filters,
    maps_backward,
    maps_forward,
)
from compolab.learners.neural.kernels.matmul import pack_transposed
from compolab.learners.neural.kernels.operations import Operation
from compolab.learners.neural.kernels.small_recurrence import small_backward, small_forward


def as_array(tensor: Tensor) -> Floats:
    """The tensor as the kernels take it."""
    return np.ascontiguousarray(tensor.numpy())


class OperationFunction(Function):
    """An operation as one node of the graph. A node takes as long as a small layer's arithmetic."""

    @staticmethod
    def forward(ctx: Any, operation: Operation, *tensors: Tensor) -> Tensor:
        values, ctx.own_pass = operation(*map(as_array, tensors))
        outputs = torch.from_numpy(values)
        ctx.save_for_backward(tensors[0], outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        # Reading them fails if they were changed in place. A second pass fails too, and does not
        # mislead, as some operations overwrite what they kept.
        own_pass, _ = vars(ctx).pop("own_pass"), ctx.saved_tensors
        arrays = own_pass(above := as_array(gradient))
        # Autograd adds to a new tensor in place, so no two may share their memory.
        tensors = {id(array): torch.from_numpy(array) for array in arrays} | {id(above): gradient}
        return None, *[tensors[id(array)] for array in arrays]


class FeatureMapsFunction(Function):
    """The CNN's convolutions and pooling, given the fields of `Filters`."""

    @staticmethod
    def forward(ctx: Any, channels: Integers, *weights: Tensor) -> Tensor:
        table, matrix, first_bias, second_bias = map(as_array, weights)
        ctx.channels = np.ascontiguousarray(channels)
        ctx.filters = Filters(table, matrix, first_bias, second_bias[None])
        out = np.empty((len(channels), (channels.shape[1] + 2) * 3 * SECOND_FILTERS), np.float32)
        maps_forward(ctx.channels, ctx.filters, out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        sums = Filters(*map(np.zeros_like, ctx.filters))
        maps_backward(
            ctx.channels, ctx.filters, pack_transposed(ctx.filters.matrix), as_array(gradient), sums
        )
        return None, *map(torch.from_numpy, (*sums[:3], sums.second_bias[0]))


class LastStateFunction(Function):
    """The last state of a small simple or gated recurrent layer, given its inputs' contribution."""

    @staticmethod
    def forward(
        ctx: Any, input_preactivations: Tensor, lengths: Integers, weight: Tensor, bias: Tensor
    ) -> Tensor:
        ctx.inputs = as_array(input_preactivations), lengths, as_array(weight.T)
        ctx.history = small_forward(
            as_array(input_preactivations), lengths, ctx.inputs[2], as_array(bias)
        )
        return torch.from_numpy(ctx.history[0][np.arange(len(lengths)), lengths])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        input_preactivations, lengths, weights = ctx.inputs
        gradients = small_backward(
            input_preactivations, lengths, weights, ctx.history, as_array(gradient)
        )
        to_input, to_recurrent = map(torch.from_numpy, gradients)
        before = torch.from_numpy(ctx.history[0][:, :-1]).flatten(0, 1)
        to_recurrent = to_recurrent.flatten(0, 1)
        return to_input, None, to_recurrent.T @ before, to_recurrent.sum(0)
