"""The kernels as autograd functions of float32 tensors on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from compolab.learners.neural.kernels.attention import Layout, attend_backward, attend_forward
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import drop
from compolab.learners.neural.kernels.matmul import multiply, pack, pack_transposed
from compolab.learners.neural.kernels.recurrence import run_backward, run_forward


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


def _product(left: Floats, panels: Floats, start: Floats) -> Floats:
    out = np.empty((len(left), start.shape[1]), np.float32)
    multiply(left, panels, start, out)
    return out


def _zero_row(like: Tensor) -> Floats:
    return np.zeros((1, like.shape[1]), np.float32)


class Linear(Function):
    """`inputs @ weight.T + bias`."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        panels = pack_transposed(_array(weight))
        return torch.from_numpy(_product(_array(inputs), panels, _array(bias)[None]))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        inputs, weight = ctx.saved_tensors
        input_gradient = _product(_array(gradient), pack(_array(weight)), _zero_row(inputs))
        return torch.from_numpy(input_gradient), gradient.T @ inputs, gradient.sum(0)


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
    """One layer, given each direction's (inputs + size, 4 × size) weights and its bias."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, bounds: Integers, weights: Tensor, biases: Tensor
    ) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        ctx.bounds, ctx.directions = bounds, []
        values, width = _array(inputs), inputs.shape[1]
        states = np.empty((len(inputs), biases.numel() // 4), np.float32)
        for direction, (weight, bias) in enumerate(
            zip(_array(weights), _array(biases), strict=True)
        ):
            gates = _product(values, pack(weight[:width]), bias[None])
            history = run_forward(gates, pack(weight[width:]), bounds, direction > 0, states)
            ctx.directions.append((gates, *history))
        return torch.from_numpy(states)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights = ctx.saved_tensors
        # The gates are overwritten below, so a second backward pass must fail, not mislead.
        directions = vars(ctx).pop("directions")
        from_above, width = _array(gradient), inputs.shape[1]
        input_gradient = inputs.new_empty(inputs.shape).numpy()
        weight_gradients = torch.empty_like(weights)
        bias_gradients = []
        for direction, weight in enumerate(_array(weights)):
            gates, cells, incoming = directions[direction]
            panels = pack_transposed(weight[width:])
            bias_gradients.append(
                run_backward(gates, cells, panels, ctx.bounds, direction > 0, from_above)
            )
            so_far = input_gradient if direction else _zero_row(inputs)
            multiply(gates, pack_transposed(weight[:width]), so_far, input_gradient)
            joined = torch.cat((inputs, torch.from_numpy(incoming)), 1)  # (tokens, inputs + size)
            torch.mm(joined.T, torch.from_numpy(gates), out=weight_gradients[direction])
        return (
            torch.from_numpy(input_gradient),
            None,
            weight_gradients,
            torch.from_numpy(np.stack(bias_gradients)),
        )


class Attention(Function):
    """For each query, the mean of its row's values, weighted by a softmax over its row's keys."""

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, values: Tensor, targets: Layout, sources: Layout
    ) -> Tensor:
        ctx.save_for_backward(queries, keys, values)
        ctx.layouts = targets, sources
        contexts = queries.new_empty(len(queries), values.shape[1])
        ctx.weights = attend_forward(
            _array(queries), _array(keys), _array(values), targets, sources, contexts.numpy()
        )
        return contexts

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values = map(_array, ctx.saved_tensors)
        out = np.empty_like(queries), np.empty_like(keys), np.empty_like(values)
        targets, sources = ctx.layouts
        inputs = queries, keys, values
        attend_backward(inputs, ctx.weights, targets, sources, _array(gradient), out)
        return *map(torch.from_numpy, out), None, None
