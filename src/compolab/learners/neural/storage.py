"""Tensors as safetensors."""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

# The format has no complex numbers in its older versions, and only some in its newer ones.
_COMPLEX = ":complex"


def to_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    """Each is copied, since tied weights must not share their memory."""
    stored: dict[str, Tensor] = {}
    for name, tensor in tensors.items():
        own = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        stored |= {name + _COMPLEX: torch.view_as_real(own)} if own.is_complex() else {name: own}
    return safetensors.torch.save(stored)


def from_bytes(content: bytes) -> dict[str, Tensor]:
    """What `to_bytes` stored, in memory of its own."""
    return {
        name.removesuffix(_COMPLEX): (
            torch.view_as_complex(tensor.clone()) if name.endswith(_COMPLEX) else tensor.clone()
        )
        for name, tensor in safetensors.torch.load(content).items()
    }
