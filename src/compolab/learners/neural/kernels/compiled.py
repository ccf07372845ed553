"""What the kernels share: their array types, and a request for the widest vectors."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


@intrinsic  # type: ignore[untyped-decorator]
def prefer_wide_vectors(_typing_context: Any) -> Any:
    """Let LLVM use 512-bit vectors in the calling function, which it avoids unless told."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        # llvmlite's own `add` knows only the attributes that take no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return numba.types.none(), generate
