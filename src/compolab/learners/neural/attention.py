"""Multi-head attention over packed batches, which every network with attention shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from compolab.learners.neural.batches import Packing
from compolab.learners.neural.kernels import operations
from compolab.learners.neural.layers import Step
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.runtime import to_device
from compolab.learners.neural.settings import LONG_ROW

AttentionMaps = dict[str, tuple[Packing, Packing, Tensor]]
"""For each layer, the tokens that look, those that are seen, and (rows, heads, queries, keys)."""

_records: ContextVar[AttentionMaps | None] = ContextVar("attention", default=None)


@contextmanager
def recording_attention() -> Iterator[AttentionMaps]:
    """Collect the weights of each step of `attending`."""
    records: AttentionMaps = {}
    before = _records.set(records)
    try:
        yield records
    finally:
        _records.reset(before)


def attending(
    name: str,
    positions: Positions,
    targets: Packing,
    sources: Packing,
    *later_parts: Tensor,
    causal: bool = False,
) -> Step:
    """The step to the context of each token of `targets`, from the same row's tokens in `sources`.

    Its inputs and the `later_parts` are the queries, keys and values. The last may hold several.
    """
    plain = partial(_attend_plainly, name, positions, targets, sources, causal)
    # The kernel keeps every weight, which PyTorch's own attention avoids on long rows.
    is_long = max(targets.places.shape[1], sources.places.shape[1]) > LONG_ROW
    if is_long or _records.get() is not None:
        return Step(None, plain, later_parts)
    layouts = (targets.places, targets.lengths), (sources.places, sources.lengths)
    kernel = partial(operations.attend, layouts, positions.for_kernels(), causal)
    return Step(kernel, plain, later_parts)


def _attend_plainly(
    name: str,
    positions: Positions,
    targets: Packing,
    sources: Packing,
    causal: bool,
    *parts: Tensor,
) -> Tensor:
    lengths, records = (targets.places.shape[1], sources.places.shape[1]), _records.get()
    queries, keys, values = *parts[:-1], *parts[-1].chunk(4 - len(parts), -1)
    looking, seen = (torch.arange(length, device=queries.device) for length in lengths)
    allowed = (
        looking[:, None] >= seen if causal else to_device(sources.present, seen.device)[:, None]
    )
    queries = positions.by_head(targets.pad(queries), looking)
    keys = positions.by_head(sources.pad(keys), seen)
    values = positions.by_head(sources.pad(values))
    bias = positions.bias(looking, seen, allowed).to(queries.dtype)
    if records is not None:
        weights = torch.softmax(queries @ keys.mT * positions.scale + bias, -1)
        records[name] = targets, sources, weights
    return targets.unpad(attend_padded(positions, queries, keys, values, bias))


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
    queries = positions.by_head(queries, new)
    return attend_padded(positions, queries, kept[:, 0], kept[:, 1], bias), kept
