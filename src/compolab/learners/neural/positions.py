"""The ways in which attention tells positions apart."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from compolab.learners.neural.kernels.attention import AttentionHeads, turns_of
from compolab.learners.neural.settings import LONG_ROW

_LEARNED_POSITIONS = 1024
_BLOCKED = -1e9  # finite, so that a row of padding gives no NaN


def _angles(positions: Tensor, count: int) -> Tensor:
    rates = 10_000 ** -(torch.arange(count, device=positions.device) / count)
    return positions[..., None] * rates


def _slopes(heads: int, device: torch.device | None = None) -> Tensor:
    return 2 ** (-8 * torch.arange(1, heads + 1, device=device) / heads)


@lru_cache(maxsize=8)
def _for_kernels(kind: str, hidden: int, heads: int, scale: float) -> AttentionHeads:
    angles = _angles(torch.arange(LONG_ROW * (kind == "rotary")), hidden // heads // 2)
    turns = turns_of(angles.cos().float().numpy(), angles.sin().float().numpy())
    slopes = _slopes(heads) if kind == "alibi" else torch.empty(0)
    return AttentionHeads(heads, np.float32(scale), slopes.float().numpy(), turns)


class Positions(nn.Module):
    """Positions are counted from the start of their own sequence.

    `rotary` (Su et al. 2021) and `alibi` (Press et al. 2022) also relate a target's positions to its
    source's. `learned` gives all positions beyond its table the last vector.
    """

    def __init__(self, kind: str, hidden: int, heads: int, scale: float | None = None) -> None:
        super().__init__()
        self.kind, self.hidden, self.heads = kind, hidden, heads
        self.scale = scale or (hidden // heads) ** -0.5
        self.is_absolute = kind in ("learned", "sinusoidal")
        self.table = nn.Embedding(_LEARNED_POSITIONS, hidden) if kind == "learned" else None

    def vectors(self, positions: Tensor) -> Tensor:
        """The absolute encoding of (length,) positions, as (length, hidden)."""
        if self.table is not None:
            return self.table.forward(positions.clamp(max=_LEARNED_POSITIONS - 1))
        angles = _angles(positions, self.hidden // 2)
        return torch.cat((angles.sin(), angles.cos()), -1)

    def add(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Add any absolute encoding of (length,) positions to (..., length, hidden)."""
        return vectors + self.vectors(positions) if self.is_absolute else vectors

    def by_head(self, vectors: Tensor, positions: Tensor | None = None) -> Tensor:
        """From (rows, length, width) to (rows, heads, length, size).

        Queries and keys come with their positions, by whose angles `rotary` turns pairs of features.
        """
        vectors = torch.unflatten(vectors, -1, (self.heads, -1)).transpose(1, 2)
        if positions is None or self.kind != "rotary":
            return vectors
        first, second = vectors.chunk(2, -1)
        angles = _angles(positions, first.shape[-1])
        cosines, sines = angles.cos(), angles.sin()
        return torch.cat((first * cosines - second * sines, second * cosines + first * sines), -1)

    def bias(self, queries: Tensor, keys: Tensor, allowed: Tensor) -> Tensor:
        """What is added to the scores, as (rows or 1, heads or 1, queries or 1, keys)."""
        bias = torch.where(allowed, 0.0, _BLOCKED).view(-1, 1, *allowed.shape[-2:])
        if self.kind != "alibi":
            return bias
        return (
            bias - _slopes(self.heads, bias.device)[:, None, None] * (queries[:, None] - keys).abs()
        )

    def for_kernels(self) -> AttentionHeads:
        """The rotations of `by_head` and the slopes of `bias`, as the compiled attention takes them."""
        return _for_kernels(self.kind, self.hidden, self.heads, self.scale)
