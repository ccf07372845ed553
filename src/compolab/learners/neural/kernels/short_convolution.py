"""A causal convolution of each channel by itself, over packed (tokens, channels).

Row `lag` of the weights, (width, channels), multiplies the token that many positions back.
"""

import numpy as np

from compolab.core.compiler import kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers, prefer_wide_vectors


@kernel
def convolve(inputs: Floats, weights: Floats, bounds: Integers) -> Floats:
    """The outputs, in the inputs' shape. `bounds` are those of the packing."""
    prefer_wide_vectors()
    outputs = np.zeros_like(inputs)
    for position in range(len(bounds) - 1):
        for token in range(bounds[position], bounds[position + 1]):
            for lag in range(min(len(weights), position + 1)):
                earlier = inputs[token - bounds[position] + bounds[position - lag]]
                output, weight = outputs[token], weights[lag]
                for channel in range(len(output)):
                    output[channel] += weight[channel] * earlier[channel]
    return outputs


@kernel
def convolve_backward(
    inputs: Floats, weights: Floats, bounds: Integers, gradient: Floats
) -> tuple[Floats, Floats]:
    """The gradients of the inputs and of the weights."""
    prefer_wide_vectors()
    of_inputs, of_weights = np.zeros_like(inputs), np.zeros_like(weights)
    for position in range(len(bounds) - 1):
        for token in range(bounds[position], bounds[position + 1]):
            for lag in range(min(len(weights), position + 1)):
                place, of_output = (
                    token - bounds[position] + bounds[position - lag],
                    gradient[token],
                )
                earlier, of_earlier = inputs[place], of_inputs[place]
                weight, of_weight = weights[lag], of_weights[lag]
                for channel in range(len(weight)):
                    of_earlier[channel] += weight[channel] * of_output[channel]
                    of_weight[channel] += earlier[channel] * of_output[channel]
    return of_inputs, of_weights
