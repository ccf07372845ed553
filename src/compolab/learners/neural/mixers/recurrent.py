"""The mixers `lstm` and `gru`."""

from typing import cast

import torch
from torch import Tensor, nn

from compolab.learners.neural import layers
from compolab.learners.neural.kernels.recurrent_functions import GruLayer, LstmLayer
from compolab.learners.neural.packing import Packing


class Lstm(nn.Module):
    """An LSTM layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = nn.LSTM(width, width, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def forward_packed(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Mix (tokens, width)."""
        if not layers.uses_kernels(inputs):
            return packing.unpad(self(packing.pad(inputs)))
        from_input, from_state, input_bias, state_bias = self.layer.parameters()
        weights, biases = torch.cat((from_state.T, from_input.T)), input_bias + state_bias
        return cast(Tensor, LstmLayer.apply(inputs, packing.bounds, weights[None], biases[None]))

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, 2, width): the hidden state and the cell."""
        before = None if state is None else state.transpose(0, 1).contiguous().chunk(2)
        outputs, after = self.layer(inputs, before)
        return outputs, torch.cat(after).transpose(0, 1)


class Gru(nn.Module):
    """A GRU layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = nn.GRU(width, width, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def forward_packed(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Mix (tokens, width)."""
        if not layers.uses_kernels(inputs):
            return packing.unpad(self(packing.pad(inputs)))
        from_input, from_state, input_bias, state_bias = self.layer.parameters()
        preactivations = layers.dense(inputs, from_input, input_bias)
        return cast(Tensor, GruLayer.apply(preactivations, packing.bounds, from_state, state_bias))

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, width)."""
        outputs, after = self.layer(inputs, None if state is None else state[None])
        return outputs, after[0]
