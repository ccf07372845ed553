"""The convolutional network of Bezema (2019)."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural import layers
from compolab.learners.neural.kernels import functions
from compolab.learners.neural.kernels.convolution import FIRST_FILTERS, SECOND_FILTERS
from compolab.learners.neural.runtime import sent

_ACTIVATIONS = {"none": nn.Identity, "relu": nn.ReLU, "tanh": nn.Tanh}


class Cnn(nn.Module):
    """LeNet over a one-hot image that is one pixel high, with the symbols as its channels."""

    def __init__(
        self, symbols: int, outputs: int, *, width: int, dropout: float, activation: str
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.first = nn.Conv2d(symbols, FIRST_FILTERS, 3, padding=2)
        self.second = nn.Conv2d(FIRST_FILTERS, SECOND_FILTERS, 3, padding=2)
        self.dense = nn.ModuleList(
            [
                nn.Linear((width + 2) * 3 * SECOND_FILTERS, 120),
                nn.Linear(120, 84),
                nn.Linear(84, outputs),
            ]
        )
        self.activation = _ACTIVATIONS[activation]()

    def forward(self, channels: Tensor) -> Tensor:
        """From (rows, width), each pixel's channel or a negative number for none, to (rows, outputs)."""
        maps = self._fused_maps if layers.uses_kernels(self.first.weight) else self._plain_maps
        values = layers.dropout(maps(channels), self.dropout, self.training)
        for depth, layer in enumerate(self.dense):
            values = layers.linear(
                cast(nn.Linear, layer), self.activation(values) if depth else values
            )
        return values

    def _plain_maps(self, channels: Tensor) -> Tensor:
        channels = sent(channels.numpy(), self.first.weight.device)
        every_channel = torch.arange(self.first.in_channels, device=channels.device)
        maps = (channels[:, None, None] == every_channel[:, None, None]).to(self.first.weight)
        for layer in (self.first, self.second):
            maps = functional.max_pool2d(layer(maps).relu(), 2, stride=1)
        return maps.permute(0, 3, 2, 1).flatten(1)  # (rows, (width + 2) × 3 heights × filters)

    def _fused_maps(self, channels: Tensor) -> Tensor:
        """Fold the image's height into the channels, which leaves no padding to multiply by."""
        assert self.first.bias is not None
        assert self.second.bias is not None
        # Output height h of the first layer sees the one pixel through the filter's row 2 - h.
        # The table is (3, symbols, 3 × filters).
        table = self.first.weight.flip(2).permute(3, 1, 2, 0).flatten(2)
        rows = self.second.weight.flip(2).permute(3, 1, 2, 0)  # (3, filters in, 3, filters out)
        # Input height h of the second layer reaches the output heights h to h + 2.
        by_height = [functional.pad(rows, (0, 0, height, 1 - height)) for height in (0, 1)]
        matrix = torch.stack(by_height, 1).flatten(3).flatten(0, 2)  # (3 × 2 × in, 4 × out)
        biases = self.first.bias.repeat(3), self.second.bias.repeat(4)
        return cast(Tensor, functions.FeatureMaps.apply(channels.numpy(), table, matrix, *biases))
