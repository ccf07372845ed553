"""The short convolution, which lets a mixer see a token together with the few before it."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.batches import Packing
from compolab.learners.neural.kernels import operations
from compolab.learners.neural.layers import Step, chain


class ShortConvolution(nn.Module):
    """A causal filter of `span` tokens for each channel, as in H3 and Mamba. It starts as PyTorch's do."""

    def __init__(self, channels: int, span: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(span, channels).uniform_(-(span**-0.5), span**-0.5))

    def forward(self, inputs: Tensor, packing: Packing) -> Tensor:
        """From packed (tokens, channels) to the same."""
        return chain(inputs, self.over(packing))

    def over(self, packing: Packing) -> Step:
        """The layer as a part of a chain."""

        def plain(inputs: Tensor, _: Tensor) -> Tensor:
            return packing.unpad(self.resume(packing.pad(inputs), None)[0])

        return Step(partial(operations.short_convolution, packing.bounds), plain, (self.weight,))

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """Carry on from the state, which is the last inputs, as (rows, span − 1, channels)."""
        span, length = len(self.weight), inputs.shape[1]
        if state is None:
            known = functional.pad(inputs, (0, 0, span - 1, 0))
        else:
            known = torch.cat((state, inputs), 1)
        windows = known.unfold(1, span, 1)
        return (windows * self.weight.flip(0).T).sum(-1), known[:, length:]
