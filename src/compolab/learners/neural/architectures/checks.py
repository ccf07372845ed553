"""The checks on a user's layers, which could otherwise train perfectly and decode nonsense."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from compolab.core.errors import CompolabError
from compolab.learners.neural.architectures.base import EncoderDecoder
from compolab.learners.neural.batches import Batch
from compolab.learners.neural.runtime import keeping_random_state, without_tf32
from compolab.learners.neural.vocabulary import END, START, UNKNOWN

_ROWS, _STEPS = 16, 4


def require_shape(value: Any, what: str, **sizes: int | None) -> Tensor:
    """What a user's method `what` gave, if it is a tensor with these axes. None stands for any size."""
    given = tuple(value.shape) if isinstance(value, Tensor) else type(value).__name__
    fits = (size in (None, actual) for size, actual in zip(sizes.values(), given, strict=True))
    if isinstance(value, Tensor) and value.ndim == len(sizes) and all(fits):
        return value
    axes = ", ".join(name if size is None else f"{name}={size}" for name, size in sizes.items())
    raise CompolabError(f"{what} gave {given}, and not a tensor of the shape ({axes})")


def has_rows_first(value: Any, rows: int) -> bool:
    """Whether it is a tensor from which decoding can select rows."""
    return isinstance(value, Tensor) and value.shape[:1] == (rows,)


def _agree(first: Tensor, second: Tensor) -> bool:
    """Whether they differ by no more than the rounding of their type could explain."""
    tolerance = max(1e-3, 4 * torch.finfo(first.dtype).eps)
    return torch.allclose(first, second, rtol=tolerance, atol=tolerance, equal_nan=True)


def _logits(network: EncoderDecoder, source: Batch, target: Batch) -> Tensor:
    """(rows, length, outputs), leaving the random generators and the network's statistics as they were."""
    buffers = [(buffer, buffer.clone()) for buffer in network.buffers()]
    with keeping_random_state(source.device):
        logits = target.packing.pad(network.next_logits(source, target)).cpu()
    for buffer, before in buffers:
        buffer.copy_(before)
    return logits


@torch.no_grad()
@without_tf32()
def check_causality(
    network: EncoderDecoder, name: str, lengths: tuple[int, int], *, decodes: bool
) -> None:
    """Refuse a network that sees later tokens, padding or other rows, or that `decodes` other outputs.

    `lengths` are those of a source and a target. They should be a training row's, as a scan in
    chunks may leak only after its first.
    """
    device, symbols = next(network.parameters()).device, network.blueprint.symbols
    random = np.random.default_rng(0)
    cuts = random.permutation(lengths[1])[:_ROWS, None] + 1
    rows, kept = len(cuts), np.arange(lengths[1] + 1) < cuts
    source, target = (
        Batch(random.integers(symbols, size=(rows, length)), np.full(rows, length), device)
        for length in (lengths[0] + 2, lengths[1] + 1)
    )
    source.numbers[:, 0], source.numbers[:, -1], target.numbers[:, 0] = START, END, START
    # All sources but the first are one position shorter, and so end in padding.
    short = replace(source, lengths=source.lengths - (np.arange(rows) > 0))
    other_padding = replace(short, numbers=np.where(short.packing.present, short.numbers, UNKNOWN))
    other_future = replace(target, numbers=(target.numbers + ~kept) % symbols)
    plain, changed = _logits(network, short, target), _logits(network, other_padding, other_future)
    if not _agree(*(logits[torch.from_numpy(kept)] for logits in (plain, changed))):
        raise CompolabError(
            f"{name} is not causal: its outputs change with later positions, with padding or with "
            "other rows, as they do under batch normalisation. Mask those."
        )
    if decodes and network.resumes:
        expected, cache = _logits(network, source, target), network.start(source)
        for position, tokens in enumerate(target.padded.T[:_STEPS]):
            stepped, cache = network.step(tokens, cache)
            if not _agree(stepped.cpu(), expected[:, position]):
                raise CompolabError(
                    f"{name}.resume gives other outputs from its state than forward gives at once"
                )
