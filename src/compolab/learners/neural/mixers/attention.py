"""The mixer `attention`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.layers import attention_weights
from compolab.learners.neural.positions import Positions, rotate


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

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def _terms(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The queries, the new state, and what is added to the scores."""
        earlier = 0 if state is None else state.shape[3]
        every = torch.arange(earlier + inputs.shape[1], device=inputs.device)[None]
        new = every[:, earlier:]
        projected = self.to_heads(self.positions.add(inputs, new))
        queries, keys, values = projected.unflatten(-1, (3, self.heads, -1)).unbind(2)
        turns = self.positions.turns(new)
        memory = torch.stack((rotate(keys, turns), values), 1).transpose(2, 3)
        memory = memory if state is None else torch.cat((state, memory), 3)
        bias = self.positions.bias(new, every, new[:, :, None] >= every[:, None]).to(inputs.dtype)
        return rotate(queries, turns).transpose(1, 2), memory, bias

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is the keys and values so far, as (rows, 2, heads, length, size)."""
        queries, memory, bias = self._terms(inputs, state)
        mixed = functional.scaled_dot_product_attention(queries, memory[:, 0], memory[:, 1], bias)
        return self.to_output(mixed.transpose(1, 2).flatten(2)), memory

    def attention(self, inputs: Tensor) -> Tensor:
        """The weights, as (rows, heads, length, length)."""
        queries, memory, bias = self._terms(inputs, None)
        return attention_weights(queries, memory[:, 0], bias)
