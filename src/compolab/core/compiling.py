"""Compiling hot loops with Numba.

Numba's cache notices only changes to a function's own file. After editing a function that another
file's kernels call, delete the `.nbi` and `.nbc` files, as `make clean` does.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


# These let loops vectorise, while NaN still spreads as it should. Reordering sums is not allowed:
# freshly compiled code and code from the cache would then round differently.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},
}


def kernel(function: _Function) -> _Function:
    """Compile `function` when it is first called, and keep the result on disk."""
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def inner_kernel(function: _Function) -> _Function:
    """The same for a function that neither makes nor returns arrays, so its slices cost nothing."""
    return cast(_Function, numba.njit(_nrt=False, **_OPTIONS)(function))
