"""The recurrent kernels as autograd functions of float32 tensors on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from compolab.learners.neural.kernels.compiled import Integers
from compolab.learners.neural.kernels.dense import sum_rows
from compolab.learners.neural.kernels.functions import as_array
from compolab.learners.neural.kernels.gru import gru_backward, gru_forward
from compolab.learners.neural.kernels.matmul import pack, pack_transposed
from compolab.learners.neural.kernels.products import product
from compolab.learners.neural.kernels.small_recurrence import small_backward, small_forward


class GruFunction(Function):
    """One layer, given its input pre-activations and its recurrent weight and bias."""

    @staticmethod
    def forward(
        ctx: Any, input_preactivations: Tensor, bounds: Integers, weight: Tensor, bias: Tensor
    ) -> Tensor:
        ctx.save_for_backward(weight)
        gates = as_array(input_preactivations).copy()
        incoming = np.zeros((len(gates), weight.shape[1]), np.float32)
        ctx.bounds, ctx.history = bounds, (gates, np.empty_like(gates), incoming)
        states, panels = np.empty_like(incoming), pack_transposed(as_array(weight))
        gru_forward(ctx.history, panels, as_array(bias)[None], bounds, states)
        return torch.from_numpy(states)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        history, panels = vars(ctx).pop("history"), pack(as_array(*ctx.saved_tensors))
        carried = np.zeros((ctx.bounds[1], gradient.shape[1]), np.float32)
        gru_backward(history, panels, ctx.bounds, as_array(gradient), carried)
        to_inputs, to_recurrent, incoming = history
        to_weights = product(to_recurrent, incoming, transpose_left=True), sum_rows(to_recurrent)
        return torch.from_numpy(to_inputs), None, *map(torch.from_numpy, to_weights)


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
