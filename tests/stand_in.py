"""A stand-in for a GPU. Its tensors claim the device "meta", but compute real values on the CPU.

As on a GPU, they cannot be mixed with the CPU's or be read by NumPy, and their random numbers come
from a generator of their own.
"""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from compolab.learners.neural import runtime

DEVICE, aten = torch.device("meta"), torch.ops.aten
COPIES = aten._to_copy, aten.copy_
# These take their indices from the CPU too, by a copy that waits.
INDEXING = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = held.shape, held.stride(), held.storage_offset()
        tensor = cls._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=DEVICE)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, _types, arguments=(), keywords=None):
        raise AssertionError(f"{operation} was called after the stand-in was removed")

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self, *, force=False):
        assert force, "NumPy cannot read a tensor on the device"
        return self.detach().cpu().numpy()


def mapped(change, value):
    """The value, with each tensor in it changed."""
    if isinstance(value, list | tuple):
        return type(value)(mapped(change, each) for each in value)
    return change(value) if isinstance(value, torch.Tensor) else value


def held_by(tensor):
    return tensor.held if isinstance(tensor, Remote) else tensor


class StandIn(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.random = torch.Generator()
        self.waits = []
        """The operations that would have waited for the device."""

    def __torch_dispatch__(self, operation, _types, arguments=(), keywords=None):
        keywords, family = dict(keywords or {}), operation.overloadpacket
        mapped((tensors := []).append, (*arguments, *keywords.values()))
        reads_remote = any(isinstance(each, Remote) for each in tensors)
        is_remote = keywords["device"] == DEVICE if keywords.get("device") else reads_remote
        if not (reads_remote or is_remote):
            return operation(*arguments, **keywords)
        is_mixed = any(each.ndim and not isinstance(each, Remote) for each in tensors)
        if is_mixed and reads_remote:
            may_mix = family in COPIES or (family in INDEXING and isinstance(tensors[0], Remote))
            assert may_mix, f"{operation} got tensors on two devices"
        by_mask = family is aten.index and any(each.dtype == torch.bool for each in tensors[1:])
        reads_back = not is_remote or by_mask or family in (aten._local_scalar_dense, aten.nonzero)
        if reads_back or (is_mixed and not keywords.get("non_blocking")):
            self.waits.append(operation)
        if torch.Tag.inplace_view in operation.tags:
            # The wrapper's own shape must follow that of what it holds.
            operation(arguments[0].held, *arguments[1:])
            return return_and_correct_aliasing(
                operation, arguments, keywords, Remote(arguments[0].held)
            )
        if keywords.get("device"):
            keywords["device"] = torch.device("cpu")
        given = {id(held_by(each)): each for each in tensors}
        keywords = {name: mapped(held_by, each) for name, each in keywords.items()}
        with self._drawing(torch.Tag.nondeterministic_seeded in operation.tags):
            found = operation(*mapped(held_by, arguments), **keywords)
        wrap = Remote if is_remote else held_by
        return mapped(lambda held: given[id(held)] if id(held) in given else wrap(held), found)

    @contextmanager
    def _drawing(self, is_random):
        before = torch.get_rng_state() if is_random else None
        if is_random:
            torch.set_rng_state(self.random.get_state())
        yield
        if is_random:
            self.random.set_state(torch.get_rng_state())
            torch.set_rng_state(before)


@contextmanager
def as_cuda():
    """Within this, the device "cuda" is the stand-in."""
    stand_in, choose_device = StandIn(), runtime.choose_device
    module = SimpleNamespace(
        get_rng_state=lambda _device: stand_in.random.get_state(),
        set_rng_state=lambda state, _device: stand_in.random.set_state(state),
        manual_seed=stand_in.random.manual_seed,
    )

    def choose(name):
        return DEVICE if name == "cuda" else choose_device(name)

    with pytest.MonkeyPatch.context() as patch, stand_in:
        patch.setattr(runtime, "choose_device", choose)
        patch.setattr(torch, "get_device_module", lambda _device: module)
        patch.setattr(runtime, "_used_gpus", set())
        yield stand_in
