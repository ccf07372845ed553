"""Layers over packed batches: compiled kernels where they are faster, else PyTorch's own.

Both ways compute the same function of the same parameters, so a model moves freely between them.
"""

import warnings
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.kernels import functions
from compolab.learners.neural.packing import Packing

_FEW_UNITS = 64


def uses_kernels(tensor: Tensor) -> bool:
    """Whether `tensor` is of the kind that the kernels are written for."""
    return tensor.is_cpu and tensor.dtype == torch.float32


def linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Apply `layer` to (tokens, features)."""
    if uses_kernels(inputs):
        return cast(Tensor, functions.Linear.apply(inputs, layer.weight, layer.bias))
    return functional.linear(inputs, layer.weight, layer.bias)


def dropout(inputs: Tensor, rate: float, training: bool) -> Tensor:
    """Zero a share `rate` of the inputs while training, and scale up the rest."""
    if training and rate and uses_kernels(inputs):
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
        self.weights = nn.Parameter(
            torch.empty(directions, size + inputs, 4 * size).uniform_(-bound, bound)
        )
        self.biases = nn.Parameter(torch.empty(directions, 4 * size).uniform_(-bound, bound))

    def forward(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Turn (tokens, inputs) into (tokens, directions × size)."""
        if uses_kernels(inputs):
            arguments = inputs, packing.bounds, self.weights, self.biases
            return cast(Tensor, functions.LstmLayer.apply(*arguments))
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


def last_state(layer: nn.RNNBase, inputs: Tensor, lengths: Tensor) -> Tensor:
    """Each row's last state in a tanh or GRU layer, over right-padded (rows, steps, features)."""
    if uses_kernels(inputs) and layer.hidden_size <= _FEW_UNITS:
        input_weight, state_weight, input_bias, state_bias = layer.parameters()
        preactivations = functional.linear(inputs, input_weight, input_bias)
        return cast(
            Tensor,
            functions.LastState.apply(preactivations, lengths.numpy(), state_weight, state_bias),
        )
    return cast(
        Tensor, layer(inputs)[0][torch.arange(len(inputs), device=inputs.device), lengths - 1]
    )


def attention_weights(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """Those of scaled dot-product attention over (rows, heads, length, size)."""
    return torch.softmax(queries @ keys.mT * keys.shape[-1] ** -0.5 + bias, -1)


def attend_padded(queries: Tensor, keys: Tensor, values: Tensor, present: Tensor) -> Tensor:
    """Dot-product attention over (rows, positions, features), blind to absent positions."""
    scores = queries @ keys.transpose(1, 2)  # (rows, queries, positions)
    return scores.masked_fill(~present[:, None], -torch.inf).softmax(2) @ values


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, targets: Packing, sources: Packing
) -> Tensor:
    """Dot-product attention from the tokens of `targets` to those of the same row in `sources`."""
    if uses_kernels(queries):
        layouts = (targets.places, targets.lengths), (sources.places, sources.lengths)
        return cast(Tensor, functions.Attention.apply(queries, keys, values, *layouts))
    present = torch.from_numpy(sources.present).to(queries.device)
    contexts = attend_padded(targets.pad(queries), sources.pad(keys), sources.pad(values), present)
    return targets.unpad(contexts)
