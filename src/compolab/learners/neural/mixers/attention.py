"""The mixer `attention`."""

import torch
from torch import Tensor, nn

from compolab.learners.neural import layers
from compolab.learners.neural.attending import Attending, attend_onwards
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.runtime import sent


class Attention(nn.Module):
    """Causal multi-head self-attention (Vaswani et al. 2017), at a cost of length² × width."""

    def __init__(self, width: int, heads: int = 4, positions: str = "rotary") -> None:
        super().__init__()
        if width % (2 * heads):
            raise ValueError(
                f"the width must be a multiple of twice the heads, which is {2 * heads}"
            )
        self.heads = heads
        self.positions = Positions(positions, width, heads)
        self.to_heads = nn.Linear(width, 3 * width)
        self.to_output = nn.Linear(width, width)

    def _projected(self, inputs: Tensor, packing: Packing) -> Tensor:
        placed = self.positions.add(inputs, sent(packing.positions, inputs.device))
        return layers.linear(self.to_heads, placed)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def forward_packed(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Mix (tokens, width)."""
        attending = Attending(self.positions, packing, packing, causal=True)
        return layers.linear(self.to_output, attending(self._projected(inputs, packing)))

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is the keys and values so far, as (rows, 2, heads, length, size)."""
        earlier = 0 if state is None else state.shape[3]
        new = earlier + torch.arange(inputs.shape[1], device=inputs.device)
        projected = self.to_heads(self.positions.add(inputs, new))
        mixed, memory = attend_onwards(self.positions, projected, state)
        return self.to_output(mixed), memory

    def attention(self, inputs: Tensor) -> Tensor:
        """The weights, as (rows, heads, length, length)."""
        packing = Packing.of_unpadded(inputs)
        attending = Attending(self.positions, packing, packing, causal=True)
        return attending.weights(self._projected(packing.unpad(inputs), packing))
