"""The checks on a mixer, without which a mistake in one would show only as a wrong score."""

import torch
from torch import Tensor

from compolab.core.errors import CompolabError
from compolab.learners.neural.backbone import Block
from compolab.learners.neural.module_checks import agree, prefixes

_ROWS, _SHORTEST, _LONGEST = 3, 12, 512


def _inputs(block: Block, rows: int, length: int) -> Tensor:
    """Two batches of random vectors."""
    weight, random = block.norm.weight, torch.Generator().manual_seed(0)
    return torch.randn(2, rows, length, len(weight), generator=random).to(weight)


def _with_fixed_dropout(block: Block, inputs: Tensor) -> Tensor:
    """The mixer's outputs, leaving the random generators and its own statistics as they were."""
    device, buffers = inputs.device, [(each, each.clone()) for each in block.buffers()]
    accelerators = [] if device.type == "cpu" else [device.index or 0]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        outputs = block.mixed(inputs.clone())
    for buffer, before in buffers:
        buffer.copy_(before)
    return outputs


@torch.no_grad()
def check_causality(block: Block, length: int) -> None:
    """Refuse a mixer that sees later positions or other rows, and so could read off its answers.

    It is tried at the training rows' length, as a scan in chunks may leak only after its first.
    """
    kept = prefixes(min(max(length, _SHORTEST), _LONGEST), block.norm.weight.device)
    inputs, others = _inputs(block, *kept.shape)
    batches = inputs, inputs.where(kept[:, :, None], others)
    for is_training in (True, False):
        if not agree(
            *(_with_fixed_dropout(block.train(is_training), each)[kept] for each in batches)
        ):
            raise CompolabError(
                f"{block.name} is not causal: its outputs change with later positions, or with "
                "other rows, as they do under batch normalisation. Mask those."
            )


@torch.no_grad()
def check_resuming(block: Block) -> None:
    """Refuse a `resume` that does not give in pieces what `forward` gives at once."""
    if not hasattr(block.mixer, "resume"):
        return
    inputs, pieces = _inputs(block.eval(), _ROWS, _SHORTEST)[0], []
    state: Tensor | None = None
    for piece in torch.split(inputs, [_SHORTEST - 2, 1, 1], 1):
        match block.mixer.resume(piece, state):
            case Tensor() as outputs, Tensor() as state if (
                outputs.shape == piece.shape and state.shape[:1] == (_ROWS,)
            ):
                pieces.append(outputs)
            case _:
                raise CompolabError(
                    f"{block.name}.resume must return its outputs and its state, which is one tensor "
                    "with the rows first"
                )
    if not agree(torch.cat(pieces, 1), block.mixed(inputs)):
        raise CompolabError(
            f"{block.name}.resume gives other outputs from its state than forward gives at once"
        )
