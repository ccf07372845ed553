"""The checks on a user's whole module, which could otherwise train perfectly and decode nonsense."""

import torch
from torch import Tensor
from torch.nn import functional

from compolab.core.errors import CompolabError
from compolab.learners.neural.module_networks import BorrowedNetwork
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.vocabulary import END, START, UNKNOWN

_SHORTEST, _LONGEST, _CUTS, _STEPS = 2, 256, 16, 4


def agree(first: Tensor, second: Tensor) -> bool:
    """Whether they differ by no more than the rounding of their type could explain."""
    tolerance = max(1e-3, 4 * torch.finfo(first.dtype).eps)
    return torch.allclose(first, second, rtol=tolerance, atol=tolerance, equal_nan=True)


def prefixes(length: int, device: torch.device, rows: int = _CUTS) -> Tensor:
    """(rows, length): true before a cut, which differs from row to row. A short length has fewer rows."""
    cuts = torch.randperm(length - 1, generator=torch.Generator().manual_seed(0))[:rows] + 1
    return (torch.arange(length) < cuts[:, None]).to(device)


@torch.no_grad()
def check_module(network: BorrowedNetwork, source_length: int, target_length: int) -> None:
    """Refuse a module that sees later tokens or padding, or whose `resume` gives other logits.

    It is tried at the lengths of a training row, as a scan in chunks may leak only after its first.
    """
    device, random = next(network.eval().parameters()).device, torch.Generator().manual_seed(0)
    kept = prefixes(min(max(target_length, _SHORTEST), _LONGEST) + 1, device, _CUTS // 2)
    rows, written = kept.shape
    # No longer in all than the training row, for which a module's positions may just suffice.
    read = max(0, min(source_length, _LONGEST) - max(0, _SHORTEST - target_length)) + 2
    source, target = (
        torch.randint(network.symbols, (rows, length), generator=random)
        for length in (read, written)
    )
    source[:, 0], source[:, -1], target[:, 0] = START, END, START
    source, target, lengths = (
        each.to(device) for each in (source, target, torch.full((rows,), read))
    )
    logits = network.logits(source, lengths, target)
    changed = network.logits(source, lengths, target.where(kept, (target + 1) % network.symbols))
    # One position shorter, each source ends in padding.
    padded = (functional.pad(source[:, :-1], (0, 1), value=each) for each in (END, UNKNOWN))
    if not (
        agree(logits[kept], changed[kept])
        and agree(*(network.logits(each, lengths - 1, target) for each in padded))
    ):
        raise CompolabError(
            f"{network.name} is not causal: its logits change with later tokens, with padding or "
            "with other rows. Mask those."
        )
    if network.resumes:
        packing = Packing.of_unpadded(source)
        state = network.start(packing.unpad(source), packing)
        for position in range(min(written, _STEPS)):
            stepped, state = network.step(target[:, position], state)
            if not agree(stepped, logits[:, position]):
                raise CompolabError(
                    f"{network.name}.resume gives other logits from its state than forward gives at once"
                )
