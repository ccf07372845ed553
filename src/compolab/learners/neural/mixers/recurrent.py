"""The mixers `lstm` and `gru`."""

import torch
from torch import Tensor, nn

from compolab.learners.neural.batches import Packing
from compolab.learners.neural.layers import Step
from compolab.learners.neural.recurrence import recurring


class LstmMixer(nn.Module):
    """PyTorch's LSTM layer."""

    layer_class: type[nn.LSTM | nn.GRU] = nn.LSTM

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = self.layer_class(width, width, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def steps(self, packing: Packing) -> list[Step]:
        """The steps that mix (tokens, width)."""
        return [recurring(self.layer, packing)]

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, 2, width): the hidden state and the cell."""
        before = None if state is None else state.transpose(0, 1).contiguous().chunk(2)
        outputs, after = self.layer(inputs, before)
        return outputs, torch.cat(after).transpose(0, 1)


class GruMixer(LstmMixer):
    """PyTorch's GRU layer, which has no cell."""

    layer_class = nn.GRU

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, width)."""
        outputs, after = self.layer(inputs, None if state is None else state[None])
        return outputs, after[0]
