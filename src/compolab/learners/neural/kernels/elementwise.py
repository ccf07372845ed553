"""Activations, of a number or of a vector, and dropout."""

import math
from typing import Any

import numpy as np

from compolab.core.compiler import kernel
from compolab.learners.neural.kernels.compiled import Floats, prefer_wide_vectors
from compolab.learners.neural.kernels.vectors import if_above, low_bits_as_exponent

_HALF = np.float32(0.5)
_SATURATED = np.float32(8.0)


# tanh(x) / x as a ratio of polynomials in x², highest power first: a least-squares fit up to
# `_SATURATED`, good to the rounding error of float32.
_DEGREE = 4
_UPPER = tuple(map(np.float32, (1.52518692e-08, 2.19103249e-05, 0.00357256483, 0.134453192, 1)))
_LOWER = tuple(map(np.float32, (8.53126641e-07, 0.000341286132, 0.0261681417, 0.467786476, 1)))

_LOG2_E, _LN_2, _ROUNDING, _VANISHING = map(np.float32, (1 / np.log(2), np.log(2), 3 << 22, -80))
_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))


@kernel
def tanh(value: Any) -> Any:
    """The hyperbolic tangent, without a call into the maths library."""
    value = if_above(value, _SATURATED, _SATURATED, value)
    value = if_above(-_SATURATED, value, -_SATURATED, value)
    square = value * value
    upper, lower = _UPPER[0] * square + _UPPER[1], _LOWER[0] * square + _LOWER[1]
    for power in range(2, _DEGREE + 1):
        upper = upper * square + _UPPER[power]
        lower = lower * square + _LOWER[power]
    return value * upper / lower


@kernel
def sigmoid(value: Any) -> Any:
    """The logistic function."""
    return _HALF + _HALF * tanh(_HALF * value)


@kernel
def exp(value: Any) -> Any:
    """The exponential of a number that is not positive, as a power of two times a short series."""
    # Adding so large a number rounds to a whole one, which then stands in the lowest bits.
    shifted = value * _LOG2_E + _ROUNDING
    rest = value - (shifted - _ROUNDING) * _LN_2
    series = _SERIES[0] * rest + _SERIES[1]
    for power in range(2, len(_SERIES)):
        series = series * rest + _SERIES[power]
    return if_above(_VANISHING, value, 0, series * low_bits_as_exponent(shifted))


@kernel
def drop(values: Floats, rate: float, key: int, out: Floats) -> None:
    """Apply dropout to a flat array. The mask is a hash of `key` and the position.

    So the backward pass needs no stored mask: it calls this again with the same key.
    """
    prefer_wide_vectors()
    threshold = np.uint32(rate * 2.0**32)
    scale = np.float32(1 / (1 - rate))
    offset, salt = np.uint32(key & 0xFFFFFFFF), np.uint32(key >> 32)
    for index in range(len(values)):
        # The mixing steps of MurmurHash3. The casts stop Numba from widening to 64 bits.
        bits = np.uint32(np.uint32(index) + offset)
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32(bits ^ salt)
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        bits = np.uint32(bits ^ (bits >> np.uint32(16)))
        out[index] = values[index] * (scale if bits >= threshold else np.float32(0))
