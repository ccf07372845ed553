"""The ways in which a Transformer tells positions apart."""

import torch
from torch import Tensor, nn

_LEARNED_POSITIONS = 1024
_BLOCKED = -1e9  # finite, so that a row of padding gives no NaN


def _angles(positions: Tensor, count: int) -> Tensor:
    rates = 10_000 ** -(torch.arange(count, device=positions.device) / count)
    return positions[..., None] * rates


class Positions(nn.Module):
    """Each method takes positions as (rows, length), counted from the start of their own sequence.

    `rotary` (Su et al. 2021) and `alibi` (Press et al. 2022) also relate a target's positions to its
    source's. `learned` gives all positions beyond its table the last vector.
    """

    def __init__(self, kind: str, hidden: int, heads: int) -> None:
        super().__init__()
        self.kind, self.hidden, self.heads = kind, hidden, heads
        self.table = nn.Embedding(_LEARNED_POSITIONS, hidden) if kind == "learned" else None

    def add(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Add any absolute encoding to (rows, length, hidden)."""
        if self.table is not None:
            return torch.add(vectors, self.table(positions.clamp(max=_LEARNED_POSITIONS - 1)))
        if self.kind == "sinusoidal":
            angles = _angles(positions, self.hidden // 2)
            return vectors + torch.cat((angles.sin(), angles.cos()), -1)
        return vectors

    def turns(self, positions: Tensor) -> tuple[Tensor, Tensor] | None:
        """What `rotate` needs, which all layers share."""
        if self.kind != "rotary":
            return None
        angles = _angles(positions, self.hidden // self.heads // 2)[:, :, None]
        cosines, sines = angles.cos(), angles.sin()
        return torch.cat((cosines, cosines), -1), torch.cat((-sines, sines), -1)

    def bias(self, queries: Tensor, keys: Tensor, allowed: Tensor) -> Tensor:
        """What is added to the attention scores, as (rows, 1 or heads, queries, keys)."""
        bias = torch.where(allowed, 0.0, _BLOCKED)[:, None]
        if self.kind != "alibi":
            return bias
        slopes = 2 ** (-8 * torch.arange(1, self.heads + 1, device=bias.device) / self.heads)
        return bias - slopes[:, None, None] * (queries[:, :, None] - keys[:, None]).abs()[:, None]


def rotate(vectors: Tensor, turns: tuple[Tensor, Tensor] | None) -> Tensor:
    """Turn pairs of the features in (rows, length, heads, size) by their position's angles."""
    if turns is None:
        return vectors
    return torch.addcmul(vectors * turns[0], vectors.roll(vectors.shape[-1] // 2, -1), turns[1])
