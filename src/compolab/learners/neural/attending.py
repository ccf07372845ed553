"""Multi-head attention over packed batches, which every network with attention shares."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional

from compolab.learners.neural import layers
from compolab.learners.neural.kernels import functions
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.settings import LONG_ROW


def _thirds(parts: Sequence[Tensor]) -> Sequence[Tensor]:
    return (*parts[:-1], *parts[-1].chunk(4 - len(parts), -1))


class Attending(NamedTuple):
    """From the tokens of `targets` to those of the same row in `sources`.

    Its methods take packed queries, keys and values. Those may stand side by side in the last tensor.
    """

    positions: Positions
    targets: Packing
    sources: Packing
    causal: bool = False

    def _padded(self, parts: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Queries, keys and values, as (rows, heads, length, size), and what is added to the scores."""
        (queries, keys, values), device = _thirds(parts), parts[0].device
        looking, seen = (
            torch.arange(each.present.shape[1], device=device)
            for each in (self.targets, self.sources)
        )
        allowed = (
            looking[:, None] >= seen if self.causal else sent(self.sources.present, device)[:, None]
        )
        return (
            self.positions.by_head(self.targets.pad(queries), looking),
            self.positions.by_head(self.sources.pad(keys), seen),
            self.positions.by_head(self.sources.pad(values)),
            self.positions.bias(looking, seen, allowed).to(queries.dtype),
        )

    def __call__(self, *parts: Tensor) -> Tensor:
        """Each query's context."""
        targets, sources = self.targets, self.sources
        # The kernel keeps every weight, which PyTorch's own attention avoids on long rows.
        longest = max(targets.present.shape[1], sources.present.shape[1])
        if layers.uses_kernels(parts[0]) and longest <= LONG_ROW:
            layouts = (targets.places, targets.lengths), (sources.places, sources.lengths)
            heads = self.positions.for_kernels()
            return cast(Tensor, functions.Attention.apply(layouts, heads, self.causal, *parts))
        return targets.unpad(attend_padded(self.positions, *self._padded(parts)))

    def weights(self, *parts: Tensor) -> Tensor:
        """(rows, heads, queries, keys)."""
        queries, keys, _, bias = self._padded(parts)
        return torch.softmax(queries @ keys.mT * self.positions.scale + bias, -1)


def attend_padded(
    positions: Positions, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
) -> Tensor:
    """From (rows, heads, length, size) to the contexts, as (rows, length, width)."""
    mixed = functional.scaled_dot_product_attention(
        queries, keys, values, bias, scale=positions.scale
    )
    return mixed.transpose(1, 2).flatten(2)


def attend_onwards(
    positions: Positions, projected: Tensor, memory: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Causal attention of (rows, length, 3 × width) that comes after `memory`, and the new memory.

    A memory is the keys and values so far, as (rows, 2, heads, length, size).
    """
    earlier = 0 if memory is None else memory.shape[3]
    every = torch.arange(earlier + projected.shape[1], device=projected.device)
    new, (queries, keys, values) = every[earlier:], projected.chunk(3, -1)
    kept = torch.stack((positions.by_head(keys, new), positions.by_head(values)), 1)
    kept = kept if memory is None else torch.cat((memory, kept), 3)
    bias = positions.bias(new, every, new[:, None] >= every).to(projected.dtype)
    return attend_padded(
        positions, positions.by_head(queries, new), kept[:, 0], kept[:, 1], bias
    ), kept
