"""Where and how PyTorch computes: the device, the threads and the random state."""

import gc
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from compolab.core.errors import CompolabError, notes
from compolab.learners.base import WORKER_NUMBER
from compolab.learners.neural.kernels.threads import flushing_denormals

# Only CUDA's own allocator has a class for this. The CPU's, C++, CUDA's runtime, MPS, cuBLAS, cuFFT
# and cuDNN each raise a RuntimeError.
_NO_MEMORY = re.compile("DefaultCPUAllocator|bad_alloc|out of memory|_ALLOC(ATION)?_FAILED")

_used_gpus: set[torch.device] = set()


@cache
def _fault_of(name: str) -> str | None:
    """Why nothing can be computed on a device that PyTorch counts, as with too old a driver."""
    try:
        torch.ones(1, device=name).add(1).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0]
    return None


@cache
def _works_or_note(name: str) -> bool:
    if fault := _fault_of(name):
        notes.warning("The CPU is used, since PyTorch cannot compute on %s: %s", name, fault)
    return not fault


def choose_device(name: str) -> torch.device:
    """The device with this name. "auto" is CUDA where that works, and otherwise the CPU.

    A study's workers take the GPUs in turn, unless the name picks one.
    """
    gpus = 0 if name == "cpu" else torch.cuda.device_count()
    if name in ("auto", "cuda"):
        takes_turns = gpus > 1 and WORKER_NUMBER in os.environ
        gpu = f"cuda:{int(os.environ[WORKER_NUMBER]) % gpus}" if takes_turns else "cuda"
        name = gpu if name == "cuda" or (gpus and _works_or_note(gpu)) else "cpu"
    kind, _, index = name.partition(":")
    if int(index or 0) >= {"cuda": gpus, "mps": torch.backends.mps.is_available(), "cpu": 1}[kind]:
        raise CompolabError(f"PyTorch finds no device {name!r} here. Use auto or cpu.")
    if fault := _fault_of(name):
        raise CompolabError(f"PyTorch cannot compute on {name}: {fault}. Use auto or cpu.")
    return torch.device(name)


def to_device(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """The array on `device`. CUDA copies it at once and need not be waited for, but MPS reads it later."""
    tensor, kind = torch.from_numpy(array), device.type
    return tensor if kind == "cpu" else tensor.to(device, non_blocking=kind != "mps")


def select_rows(tensor: torch.Tensor, rows: NDArray[np.int64]) -> torch.Tensor:
    """`tensor[rows]` for an array of any shape, with a faster gradient than indexing has."""
    selected = tensor.index_select(0, to_device(rows.ravel(), tensor.device))
    return selected if rows.ndim == 1 else torch.unflatten(selected, 0, rows.shape)


def describe_device(name: str) -> str:
    """The device that `choose_device` gives, with a GPU's model."""
    device = choose_device(name)
    return f"cuda {torch.cuda.get_device_name(device)}" if device.type == "cuda" else device.type


def count_gpus(name: str) -> int:
    """How many GPUs a study's workers share. Trying one would take some of its memory for good."""
    if name == "mps":
        return int(torch.backends.mps.is_available())
    if name == "cpu" or not torch.cuda.is_available():
        return 0
    return 1 if ":" in name else torch.cuda.device_count()


def _selecting(device: torch.device) -> AbstractContextManager[None]:
    """Make this the GPU that a plain "cuda" means, in a user's code and in CUDA's libraries."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def release_gpus() -> bool:
    """Give back the memory of what has ended, and say whether this process can still use its GPUs.

    After a fault in a kernel, such as a bad index, every call of CUDA fails until the process ends.
    """
    unnamed = [torch.device("cuda")] * torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    try:
        for device in _used_gpus or unnamed:
            gc.collect()  # a learner and its network may refer to each other
            with _selecting(device):
                torch.get_device_module(device).synchronize()
                torch.get_device_module(device).empty_cache()
    except RuntimeError:
        return False
    return True


@cache
def _warm_the_heap() -> None:
    """Save each step the page faults of fetching its arrays from the system anew.

    Once glibc has freed a block this large, it keeps smaller ones on its heap. NumPy asks for huge
    pages for the next two, and the steps' arrays then reuse those.
    """
    np.empty(31 << 20, np.uint8)
    _ = [np.empty(28 << 20, np.uint8) for _ in range(2)]


def keeping_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Put back the generators of the CPU and of this device afterwards."""
    return torch.random.fork_rng([device] * (device.type != "cpu"), device_type=device.type)


@contextmanager
def computing(device: torch.device, threads: int, seed: int = 0) -> Iterator[None]:
    """Compute with these threads and this seed, and leave the caller's settings as they were."""
    threads_before = torch.get_num_threads()
    _warm_the_heap()
    try:
        with _selecting(device), keeping_random_state(device), flushing_denormals():
            torch.default_generator.manual_seed(seed)
            if device.type != "cpu":
                _used_gpus.add(device)
                torch.get_device_module(device).manual_seed(seed)
            torch.set_num_threads(threads)
            yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or _NO_MEMORY.search(str(error)):
            raise CompolabError(
                f"the network ran out of memory on the device {device}. Lower batch_size, "
                "beam_size or the network's size, or shorten the longest rows."
            ) from error
        raise
    finally:
        torch.set_num_threads(threads_before)


@contextmanager
def without_tf32() -> Iterator[None]:
    """Multiply in full single precision. By default, cuDNN keeps only ten bits of each factor."""
    cudnn: Any = torch.backends.cudnn
    # Once the switches of PyTorch 2.9 have been used, reading the older ones fails.
    if hasattr(cudnn, "conv"):
        owners, switch, off = [cudnn.conv, cudnn.rnn], "fp32_precision", cast(Any, "ieee")
    else:
        owners, switch, off = [cudnn], "allow_tf32", False
    with ExitStack() as stack:
        for owner in (*owners, torch.backends.cuda.matmul):
            stack.callback(setattr, owner, switch, getattr(owner, switch))
            setattr(owner, switch, off)
        yield


@contextmanager
def deterministic() -> Iterator[None]:
    """Use only algorithms that repeat exactly, which on a GPU the fastest ones do not."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    # A user's module may need an operation that has no such algorithm. Fused attention takes that
    # leniency as leave to stay as it is.
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)
