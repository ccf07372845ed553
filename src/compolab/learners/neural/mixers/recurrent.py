"""The mixers `lstm` and `gru`."""

import torch
from torch import Tensor, nn


class Lstm(nn.Module):
    """An LSTM layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = nn.LSTM(width, width, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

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

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, width)."""
        outputs, after = self.layer(inputs, None if state is None else state[None])
        return outputs, after[0]
