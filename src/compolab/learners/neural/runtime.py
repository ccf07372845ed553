"""Where and how PyTorch computes: the device, the threads and the random state."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from compolab.core.errors import CompolabError
from compolab.learners.base import WORKER_NUMBER


def choose_device(name: str) -> torch.device:
    """The device with this name. "auto" is CUDA or MPS where present, and otherwise the CPU.

    A study's workers take the GPUs in turn, unless the name picks one.
    """
    counts = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if name == "auto":
        name = next(kind for kind, count in counts.items() if count)
    if name == "cuda" and counts["cuda"] > 1 and WORKER_NUMBER in os.environ:
        name = f"cuda:{int(os.environ[WORKER_NUMBER]) % counts['cuda']}"
    kind, _, index = name.partition(":")
    if int(index or 0) >= counts[kind]:
        raise CompolabError(f"PyTorch finds no device {name!r} here. Use auto or cpu.")
    return torch.device(name)


def describe_device(name: str) -> str:
    """The device that `choose_device` gives, with a GPU's model."""
    device = choose_device(name)
    return f"cuda {torch.cuda.get_device_name(device)}" if device.type == "cuda" else device.type


def count_gpus(name: str) -> int:
    """How many GPUs a study's workers share, given this device."""
    device = choose_device(name)
    is_any = device.type == "cuda" and ":" not in name
    return torch.cuda.device_count() if is_any else int(device.type != "cpu")


@cache
def _warm_the_heap() -> None:
    """Save each step the page faults of fetching its arrays from the system anew.

    Once glibc has freed a block this large, it keeps smaller ones on its heap. NumPy asks for huge
    pages for the next two, and the steps' arrays then reuse those.
    """
    np.empty(31 << 20, np.uint8)
    _ = [np.empty(28 << 20, np.uint8) for _ in range(2)]


@contextmanager
def computing(device: torch.device, threads: int, seed: int = 0) -> Iterator[None]:
    """Compute with these threads and this seed, and leave the caller's settings as they were."""
    threads_before = torch.get_num_threads()
    flushing_before = bool(torch.tensor(1e-30) * 1e-10 == 0)
    _warm_the_heap()
    accelerators = [] if device.type == "cpu" else [device.index or 0]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if accelerators:
            torch.manual_seed(seed)
        torch.set_num_threads(threads)
        # Vanishing gradients become denormal numbers, on which a CPU is many times slower.
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(flushing_before)
            torch.set_num_threads(threads_before)


def separate(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Copies on the CPU that share no memory, as safetensors needs of tied weights."""
    return {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
