"""The layers' matrix products, on all threads and in the precision that training asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

import numpy as np

from compolab.core.errors import CompolabError
from compolab.learners.neural.kernels.bfloat16 import pair_columns, pair_rows
from compolab.learners.neural.kernels.compiled import Floats
from compolab.learners.neural.kernels.matmul import empty, multiply_part
from compolab.learners.neural.kernels.threads import in_parts
from compolab.learners.neural.kernels.vectors import HAS_BFLOAT16

in_bfloat16 = ContextVar("bfloat16", default=False)


@contextmanager
def using_bfloat16(is_on: bool) -> Iterator[None]:
    """Round the factors of products to bfloat16 for a while, or do not."""
    if is_on and not HAS_BFLOAT16:
        raise CompolabError(
            "the precision bfloat16 needs a processor with AVX-512 BF16, such as AMD's from Zen 4 "
            "or Intel's from Sapphire Rapids, and this one lacks it. Leave precision unset."
        )
    before = in_bfloat16.set(is_on)
    try:
        yield
    finally:
        in_bfloat16.reset(before)


@lru_cache(maxsize=64)
def _zero_row(columns: int) -> Floats:
    return np.zeros((1, columns), np.float32)


def product(
    left: Floats,
    right: Floats,
    start: Floats | None = None,
    out: Floats | None = None,
    *,
    transpose_left: bool = False,
    transpose_right: bool = False,
) -> Floats:
    """Return `start + left @ right` for contiguous matrices. `start` may be one row, or `out`."""
    rows, columns = left.shape[transpose_left], right.shape[not transpose_right]
    start = _zero_row(columns) if start is None else start
    out, work = empty(rows, columns) if out is None else out, rows * right.size
    if not work:
        out[:] = start
        return out
    if in_bfloat16.get():
        left = pair_rows(left) if transpose_left else pair_columns(left)
        right = pair_columns(right) if transpose_right else pair_rows(right)
    in_parts(work, multiply_part, left, right, start, out, transpose_left, transpose_right)
    return out
