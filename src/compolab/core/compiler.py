"""Compiling hot loops with Numba.

Numba's cache notices only changes to a function's own file. After editing a function that another
file's kernels call, delete the `.nbi` and `.nbc` files, as `make clean` does.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import cpu_target

from compolab.core.errors import notes

_Function = TypeVar("_Function", bound=Callable[..., Any])


# These let loops vectorise, while NaN still spreads as it should. Reordering sums is not allowed:
# freshly compiled code and code from the cache would then round differently.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "nogil": True}


@cache
def _processor_mark() -> str:
    """A short name for the processor and the features that Numba compiles for."""
    target = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr(target).encode()).hexdigest()[:8]


@cache
def _note_lack_of_cache() -> None:
    notes.warning(
        "There is nowhere to keep compiled code, so each process compiles it anew. "
        "Set NUMBA_CACHE_DIR to a folder that you can write to."
    )


def _compiled(function: _Function, **options: Any) -> _Function:
    # Numba's index tells processors apart, but it numbers its files without a lock, so two nodes that
    # compile at once write the same one. The files are named after the function.
    function.__qualname__ += f"_{_processor_mark()}"
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # neither the installation nor the home folder is writable
        _note_lack_of_cache()
        return cast(_Function, numba.njit(**_OPTIONS, **options)(function))


def kernel(function: _Function) -> _Function:
    """Compile `function` when it is first called, and keep the result on disk."""
    return _compiled(function)


def inner_kernel(function: _Function) -> _Function:
    """The same for a function that neither makes nor returns arrays, so its slices cost nothing."""
    return _compiled(function, _nrt=False)
