"""The kernels as autograd functions of float32 tensors on the CPU."""

from collections.abc import Callable, Sequence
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
from compolab.learners.neural.kernels.operations import Result


def as_array(tensor: Tensor) -> Floats:
    """The tensor as the kernels take it."""
    return np.ascontiguousarray(tensor.numpy())


class ChainFunction(Function):
    """Operations one after another, each with its number of the tensors that follow the inputs.

    They make one node of the graph, since a node takes as long as a small layer's arithmetic.
    """

    @staticmethod
    def forward(
        ctx: Any, operations: Sequence[tuple[Callable[..., Result], int]], *tensors: Tensor
    ) -> Tensor:
        arrays, first, ctx.passes = list(map(as_array, tensors)), 1, []
        values = arrays[0]
        for operation, count in operations:
            values, backward = operation(values, *arrays[first : first + count])
            first += count
            ctx.passes.append(backward)
        outputs = torch.from_numpy(values)
        ctx.save_for_backward(tensors[0], outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        # Reading them fails if they were changed in place. A second pass fails too, and does not
        # mislead, as some operations overwrite what they kept.
        passes, _ = vars(ctx).pop("passes"), ctx.saved_tensors
        below = above = as_array(gradient)
        gradients: list[Floats] = []
        while passes:
            below, *gradients[:0] = passes.pop()(below)
        # Autograd adds to a new tensor in place, so none may share the memory that it was given.
        tensors = [
            gradient if part is above else torch.from_numpy(part) for part in (below, *gradients)
        ]
        return None, *tensors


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
