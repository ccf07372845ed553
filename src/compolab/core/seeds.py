"""Independent random streams from one seed."""

import hashlib

import numpy as np


def derive_seed(seed: int, purpose: str) -> int:
    """A 48-bit seed for one purpose, unrelated to that of any other seed or purpose."""
    return int.from_bytes(hashlib.sha256(f"{seed}/{purpose}".encode()).digest()[:6], "big")


def stream(seed: int, purpose: str) -> np.random.Generator:
    """The generator for one purpose, such as "machine", "data", "split" or "batches"."""
    return np.random.default_rng(derive_seed(seed, purpose))
