"""Simple and gated recurrent layers with few units, where PyTorch's cost is all in its calls.

Rows are padded, and only each row's last state is wanted. A layer is a GRU if its weights have
three blocks, in PyTorch's order of reset, update and candidate, and otherwise a tanh layer.
"""

import numpy as np

from compolab.core.compiling import kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import sigmoid, tanh

_ONE = np.float32(1)


@kernel
def small_forward(
    drives: Floats, lengths: Integers, weights: Floats, bias: Floats
) -> tuple[Floats, Floats]:
    """Return the states, (rows, steps + 1, size), and what each contributed to the next step.

    `drives`, (rows, steps, gates), is what the inputs contribute. `weights` is (size, gates).
    """
    size, gates = weights.shape
    states = np.zeros((len(drives), drives.shape[1] + 1, size), np.float32)
    echoes = np.empty_like(drives)
    for row in range(len(drives)):
        for step in range(lengths[row]):
            drive = drives[row, step]
            echo = echoes[row, step]
            old = states[row, step]
            new = states[row, step + 1]
            for gate in range(gates):
                echo[gate] = bias[gate]
            for unit in range(size):
                for gate in range(gates):
                    echo[gate] += old[unit] * weights[unit, gate]
            if gates == size:
                for unit in range(size):
                    new[unit] = tanh(drive[unit] + echo[unit])
                continue
            # The gates replace their own echoes, which the backward pass does not need.
            for gate in range(2 * size):
                echo[gate] = sigmoid(drive[gate] + echo[gate])
            for unit in range(size):
                candidate = tanh(drive[2 * size + unit] + echo[unit] * echo[2 * size + unit])
                new[unit] = candidate + echo[size + unit] * (old[unit] - candidate)
    return states, echoes


@kernel
def small_backward(
    drives: Floats,
    lengths: Integers,
    weights: Floats,
    history: tuple[Floats, Floats],
    gradient: Floats,
) -> tuple[Floats, Floats]:
    """From the gradient of the last states, return those of the drives and of the echoes."""
    size, gates = weights.shape
    states, echoes = history
    drive_gradients, echo_gradients = np.zeros_like(drives), np.zeros_like(drives)
    for row in range(len(drives)):
        carried = gradient[row].copy()
        for step in range(lengths[row] - 1, -1, -1):
            echo = echoes[row, step]
            to_drive = drive_gradients[row, step]
            to_echo = echo_gradients[row, step]
            for unit in range(size):
                if gates == size:
                    to_drive[unit] = to_echo[unit] = carried[unit] * (
                        _ONE - states[row, step + 1, unit] ** 2
                    )
                    carried[unit] = 0
                    continue
                second, third = size + unit, 2 * size + unit
                reset, update = echo[unit], echo[second]
                candidate = tanh(drives[row, step, third] + reset * echo[third])
                to_drive[third] = carried[unit] * (_ONE - update) * (_ONE - candidate * candidate)
                to_echo[third] = to_drive[third] * reset
                to_drive[unit] = to_echo[unit] = to_echo[third] * echo[third] * (_ONE - reset)
                change = states[row, step, unit] - candidate
                to_drive[second] = to_echo[second] = (
                    carried[unit] * change * update * (_ONE - update)
                )
                carried[unit] *= update
            for unit in range(size):
                total = carried[unit]
                for gate in range(gates):
                    total += weights[unit, gate] * to_echo[gate]
                carried[unit] = total
    return drive_gradients, echo_gradients
