"""The recurrent layers of every architecture and mixer, over packed batches."""

import warnings
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.batches import Integers, Packing
from compolab.learners.neural.kernels import operations
from compolab.learners.neural.kernels.functions import LastStateFunction
from compolab.learners.neural.layers import Step, chain, uses_kernels
from compolab.learners.neural.runtime import to_device

_FEW_UNITS = 64


class LstmLayer(nn.Module):
    """One LSTM layer that starts from a zero state, with its weights in the kernel's own layout.

    A direction's recurrent and input weights form one matrix, so that its gradient is one product.
    """

    def __init__(self, inputs: int, size: int, directions: int = 1) -> None:
        super().__init__()
        self.size = size
        bound = size**-0.5
        self.weights = nn.Parameter(torch.empty(directions, size + inputs, 4 * size))
        self.biases = nn.Parameter(torch.empty(directions, 4 * size))
        for part in self.parameters():
            nn.init.uniform_(part, -bound, bound)

    def forward(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Turn (tokens, inputs) into (tokens, directions × size)."""
        return chain(inputs, self.over(packing))

    def over(self, packing: Packing) -> Step:
        """The layer as a part of a chain."""
        kernel, plain = partial(operations.lstm, packing.bounds), partial(self._plain, packing)
        return Step(kernel, plain, (self.weights, self.biases))

    def _plain(self, packing: Packing, inputs: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
        directions = len(weights)
        parameters = []
        for weight, bias in zip(weights, biases, strict=True):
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


def recurring(layer: nn.Module, packing: Packing) -> Step:
    """The step of an `LstmLayer`, or of one of PyTorch's layers with the rows first."""
    if isinstance(layer, LstmLayer):
        return layer.over(packing)

    def plain(inputs: Tensor, *_: Tensor) -> Tensor:
        return packing.unpad(layer(packing.pad(inputs))[0])

    if isinstance(layer, nn.RNN):
        return Step(None, plain)
    kernel = operations.pytorchs_lstm if isinstance(layer, nn.LSTM) else operations.gru
    return Step(partial(kernel, packing.bounds), plain, tuple(layer.parameters()))


def run_packed(layer: nn.Module, inputs: Tensor, packing: Packing) -> Tensor:
    """From (tokens, inputs) to that layer's (tokens, size)."""
    return chain(inputs, recurring(layer, packing))


def last_state(layer: nn.RNNBase, inputs: Tensor, lengths: Integers) -> Tensor:
    """Each row's last state in a tanh or GRU layer, over right-padded (rows, steps, features)."""
    if uses_kernels(inputs) and layer.hidden_size <= _FEW_UNITS:
        from_input, from_state, input_bias, state_bias = layer.parameters()
        arguments = functional.linear(inputs, from_input, input_bias), lengths
        return cast(Tensor, LastStateFunction.apply(*arguments, from_state, state_bias))
    last = np.arange(len(lengths)) * inputs.shape[1] + lengths - 1
    return cast(Tensor, layer(inputs)[0].flatten(0, 1)[to_device(last, inputs.device)])
