"""The mixer `attention`."""

import torch
from torch import Tensor, nn

from compolab.learners.neural.attention import attend_onwards, attending, recording_attention
from compolab.learners.neural.batches import Packing
from compolab.learners.neural.layers import SUM, Dense, Step, chain
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.runtime import to_device


class AttentionMixer(nn.Module):
    """Causal multi-head self-attention (Vaswani et al. 2017), at a cost of length² × width."""

    def __init__(self, width: int, heads: int = 4, positions: str = "rotary") -> None:
        super().__init__()
        if width % (2 * heads):
            raise ValueError(
                f"the width must be a multiple of twice the heads, which is {2 * heads}"
            )
        self.positions = Positions(positions, width, heads)
        self.to_heads = Dense(width, 3 * width)
        self.to_output = Dense(width, width)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def steps(self, packing: Packing) -> list[Step]:
        """The steps that mix (tokens, width)."""
        attention = attending("self", self.positions, packing, packing, causal=True)
        steps = [self.to_heads.step(), attention, self.to_output.step()]
        if self.positions.is_absolute:
            places = to_device(packing.positions, self.to_heads.weight.device)
            steps.insert(0, SUM._replace(tensors=(self.positions.vectors(places),)))
        return steps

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
        with recording_attention() as records:
            chain(packing.unpad(inputs), *self.steps(packing))
        return records["self"][-1]
