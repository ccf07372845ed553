"""Activations and dropout in a form that the compiler turns into vector instructions."""

import numpy as np

from compolab.learners.neural.kernels.compiled import Floats, kernel, prefer_wide_vectors

_HALF = np.float32(0.5)
_SATURATED = np.float32(8.0)


def _tanh_coefficients(terms: int) -> tuple[tuple[np.float32, ...], tuple[np.float32, ...]]:
    """Lambert's continued fraction for tanh(x) / x, as two polynomials in x², highest power first."""
    square = np.polynomial.Polynomial([0, 1])
    upper, lower = np.polynomial.Polynomial([1]), np.polynomial.Polynomial([2 * terms - 1])
    for odd in range(2 * terms - 3, 0, -2):
        upper, lower = lower, odd * lower + square * upper
    above, below = ((part.coef[::-1] / lower.coef[0]).astype(np.float32) for part in (upper, lower))
    return tuple(above), tuple(below)


# Twelve terms are within 3e-7 of tanh, about the rounding error of float32.
_UPPER, _LOWER = _tanh_coefficients(12)


@kernel
def tanh(value: np.float32) -> np.float32:
    """The hyperbolic tangent, without a call into the maths library."""
    value = _SATURATED if value > _SATURATED else value
    value = -_SATURATED if value < -_SATURATED else value
    square = value * value
    upper = lower = np.float32(0)
    for coefficient in _UPPER:
        upper = upper * square + coefficient
    for coefficient in _LOWER:
        lower = lower * square + coefficient
    return value * upper / lower


@kernel
def sigmoid(value: np.float32) -> np.float32:
    """The logistic function."""
    return _HALF + _HALF * tanh(_HALF * value)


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
