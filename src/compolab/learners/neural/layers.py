"""Layers over packed batches: compiled kernels where they are faster, else PyTorch's own.

Both ways compute the same function of the same parameters, so a model moves freely between them.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.kernels import functions, recurrent_functions
from compolab.learners.neural.kernels.dense import NONE, RELU
from compolab.learners.neural.packing import Integers, Packing
from compolab.learners.neural.runtime import sent

_FEW_UNITS = 64
# More than these do not stay in the cache, and PyTorch's own products are then as fast.
_FEW_WEIGHTS = 65_536

_kernels_are_on = ContextVar("kernels", default=not os.environ.get("COMPOLAB_NO_KERNELS"))


@contextmanager
def using_kernels(are_on: bool) -> Iterator[None]:
    """Turn the kernels on or off for a while."""
    before = _kernels_are_on.set(are_on)
    try:
        yield
    finally:
        _kernels_are_on.reset(before)


def uses_kernels(tensor: Tensor) -> bool:
    """Whether the kernels are on, and `tensor` is of the kind that they are written for."""
    return tensor.is_cpu and tensor.dtype == torch.float32 and _kernels_are_on.get()


def dense(inputs: Tensor, weight: Tensor, bias: Tensor, activation: int = NONE) -> Tensor:
    """A dense layer over (tokens, features)."""
    if uses_kernels(inputs) and weight.numel() <= _FEW_WEIGHTS:
        return cast(Tensor, functions.Dense.apply(inputs, weight, bias, activation))
    outputs = functional.linear(inputs, weight, bias)
    return outputs.relu_() if activation == RELU else outputs.tanh_() if activation else outputs


def linear(layer: nn.Linear, inputs: Tensor, activation: int = NONE) -> Tensor:
    """`dense`, with the weights of `layer`."""
    return dense(inputs, layer.weight, layer.bias, activation)


def dropout(inputs: Tensor, rate: float, training: bool) -> Tensor:
    """Zero a share `rate` of the inputs while training, and scale up the rest."""
    if not (training and rate):
        return inputs
    if uses_kernels(inputs):
        return cast(Tensor, functions.Dropout.apply(inputs, rate))
    return functional.dropout(inputs, rate, training)


class LstmLayer(nn.Module):
    """One LSTM layer that starts from a zero state.

    A direction's recurrent and input weights form one matrix, so that its gradient is one product.
    """

    def __init__(self, inputs: int, size: int, directions: int) -> None:
        super().__init__()
        self.size = size
        bound = size**-0.5
        self.weights = nn.Parameter(torch.empty(directions, size + inputs, 4 * size))
        self.biases = nn.Parameter(torch.empty(directions, 4 * size))
        for part in self.parameters():
            nn.init.uniform_(part, -bound, bound)

    def forward(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Turn (tokens, inputs) into (tokens, directions × size)."""
        if uses_kernels(inputs):
            arguments = inputs, packing.bounds, self.weights, self.biases
            return cast(Tensor, recurrent_functions.LstmLayer.apply(*arguments))
        directions = len(self.weights)
        parameters = []
        for weight, bias in zip(self.weights, self.biases, strict=True):
            parts = weight[self.size :].T, weight[: self.size].T, bias, torch.zeros_like(bias)
            parameters += [part.contiguous() for part in parts]
        zeros = inputs.new_zeros(directions, len(packing.lengths), self.size)
        with warnings.catch_warnings():
            # cuDNN copies the weights into its own layout, which costs little at these sizes.
            warnings.filterwarnings("ignore", "RNN module weights are not part of single")
            return torch.lstm(
                data=inputs,
                batch_sizes=torch.from_numpy(np.diff(packing.bounds)),
                hx=(zeros, zeros),
                params=parameters,
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=self.training,
                bidirectional=directions == 2,
            )[0]

    def step(self, inputs: Tensor, state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """Read one token per row in the forward direction, and return the new state and cell."""
        gates = torch.addmm(self.biases[0], torch.cat((state, inputs), 1), self.weights[0])
        input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4, 1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_gate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell


def last_state(layer: nn.RNNBase, inputs: Tensor, lengths: Integers) -> Tensor:
    """Each row's last state in a tanh or GRU layer, over right-padded (rows, steps, features)."""
    if uses_kernels(inputs) and layer.hidden_size <= _FEW_UNITS:
        input_weight, state_weight, input_bias, state_bias = layer.parameters()
        preactivations = functional.linear(inputs, input_weight, input_bias)
        return cast(
            Tensor,
            recurrent_functions.LastState.apply(preactivations, lengths, state_weight, state_bias),
        )
    last = np.arange(len(lengths)) * inputs.shape[1] + lengths - 1
    return cast(Tensor, layer(inputs)[0].flatten(0, 1)[sent(last, inputs.device)])


class FeedForward(nn.Sequential):
    """A norm, and two dense layers with a ReLU between them."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__(
            nn.LayerNorm(width), nn.Linear(width, units), nn.ReLU(), nn.Linear(units, width)
        )

    @property
    def last(self) -> nn.Linear:
        """The layer that reads the `units`."""
        return cast(nn.Linear, self[3])

    def units(self, states: Tensor) -> Tensor:
        """The activations between the dense layers, for (tokens, width)."""
        return linear(cast(nn.Linear, self[1]), self[0](states), RELU)
