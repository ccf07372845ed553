"""A mixer: one layer, which compolab puts in a network as a tagger or as a decoder.

compolab run compare --mixer examples/mixer.py:Elman --out compared
"""

import torch
from torch import Tensor, nn


class Elman(nn.Module):
    """A simple recurrent layer. Its keyword parameters are settings."""

    def __init__(self, width: int, leak: float = 0.0) -> None:
        super().__init__()
        self.leak = leak
        self.from_input = nn.Linear(width, width)
        self.from_state = nn.Linear(width, width, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        """Turn (rows, length, width) into the same shape, without looking ahead."""
        states = [torch.zeros_like(inputs[:, 0])]
        for step in self.from_input(inputs).unbind(1):
            states.append((step + self.from_state(states[-1])).tanh().lerp(states[-1], self.leak))
        return torch.stack(states[1:], 1)
