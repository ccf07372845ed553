"""What all kernels share: their array types and their compiler options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_Function = TypeVar("_Function", bound=Callable[..., Any])


# These let loops vectorise, while NaN still spreads as it should.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}


def kernel(function: _Function) -> _Function:
    """Compile `function` when it is first called, and keep the result on disk."""
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def inner_kernel(function: _Function) -> _Function:
    """The same for a function that neither makes nor returns arrays, so its slices cost nothing."""
    return cast(_Function, numba.njit(_nrt=False, **_OPTIONS)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefer_wide_vectors(_typing_context: Any) -> Any:
    """Let LLVM use 512-bit vectors in the calling function, which it avoids unless told."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        # llvmlite's own `add` knows only the attributes that take no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return numba.types.none(), generate
