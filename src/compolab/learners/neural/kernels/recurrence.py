"""One direction of an LSTM layer over a packed batch, forwards and backwards.

A packed batch lists every row's first token, then every second token, and so on, with the longest
rows first. `bounds[step]` is where a step's tokens begin. Gates are in PyTorch's order.
"""

import numpy as np

from compolab.learners.neural.kernels.compiled import (
    Floats,
    Integers,
    inner_kernel,
    kernel,
    prefer_wide_vectors,
)
from compolab.learners.neural.kernels.elementwise import sigmoid, tanh
from compolab.learners.neural.kernels.matmul import copy_row, multiply

_ONE = np.float32(1)


@kernel
def _step_rows(bounds: Integers, turn: int, reverse: bool) -> tuple[int, int, int, int]:
    """Where a turn's tokens begin, how many they are, and the same for their predecessors."""
    step = len(bounds) - 2 - turn if reverse else turn
    first, count = bounds[step], bounds[step + 1] - bounds[step]
    if turn == 0:
        return first, count, 0, 0
    before = step + 1 if reverse else step - 1
    return first, count, bounds[before], min(count, bounds[before + 1] - bounds[before])


@inner_kernel
def _cell_forward(gates: Floats, old_cell: Floats, cell: Floats, state: Floats) -> None:
    prefer_wide_vectors()
    size = len(cell)
    admit, keep, candidate, show = gates, gates[size:], gates[2 * size :], gates[3 * size :]
    for unit in range(2 * size):
        gates[unit] = sigmoid(gates[unit])
    for unit in range(size):
        candidate[unit], show[unit] = tanh(candidate[unit]), sigmoid(show[unit])
    for unit in range(size):
        cell[unit] = keep[unit] * old_cell[unit] + admit[unit] * candidate[unit]
    for unit in range(size):
        state[unit] = show[unit] * tanh(cell[unit])


@kernel
def run_forward(
    gates: Floats, panels: Floats, bounds: Integers, reverse: bool, states: Floats
) -> tuple[Floats, Floats]:
    """Run the recurrence from a zero state, and return each token's cell and incoming state.

    `gates`, (tokens, 4 × size), comes in as the inputs' contribution and leaves as the activated
    gates. `panels` holds the recurrent weights. `states` has a column block for each
    direction, and this direction's block is filled in.
    """
    tokens, size = len(gates), gates.shape[1] // 4
    prefer_wide_vectors()
    column = size if reverse else 0
    cells = np.empty((tokens, size), np.float32)
    incoming = np.empty((tokens, size), np.float32)
    zeros = np.zeros(size, np.float32)
    for turn in range(len(bounds) - 1):
        first, count, before, continuing = _step_rows(bounds, turn, reverse)
        for row in range(count):
            state = states[before + row, column:] if row < continuing else zeros
            copy_row(state, incoming[first + row], size)
        block = gates[first : first + continuing]
        multiply(incoming[first : first + continuing], panels, block, block)
        for row in range(count):
            token = first + row
            old_cell = cells[before + row] if row < continuing else zeros
            _cell_forward(gates[token], old_cell, cells[token], states[token, column:])
    return cells, incoming


@inner_kernel
def _cell_backward(
    gates: Floats, old_cell: Floats, cell: Floats, state_gradient: Floats, cell_gradient: Floats
) -> None:
    """Replace the gates by their gradients, and carry `cell_gradient` one step back."""
    prefer_wide_vectors()
    size = len(cell)
    admit, keep, candidate, show = gates, gates[size:], gates[2 * size :], gates[3 * size :]
    for unit in range(size):
        squashed, shown, gradient = tanh(cell[unit]), show[unit], state_gradient[unit]
        cell_gradient[unit] += gradient * shown * (_ONE - squashed * squashed)
        show[unit] = gradient * squashed * shown * (_ONE - shown)
    for unit in range(size):
        admitted, value, gradient = admit[unit], candidate[unit], cell_gradient[unit]
        admit[unit] = gradient * value * admitted * (_ONE - admitted)
        candidate[unit] = gradient * admitted * (_ONE - value * value)
    for unit in range(size):
        kept, gradient = keep[unit], cell_gradient[unit]
        keep[unit] = gradient * old_cell[unit] * kept * (_ONE - kept)
        cell_gradient[unit] = gradient * kept


@kernel
def run_backward(
    gates: Floats, cells: Floats, panels: Floats, bounds: Integers, reverse: bool, gradient: Floats
) -> Floats:
    """Replace the activated `gates` by their gradients, and return the gradient of the bias.

    `panels` holds the transposed recurrent weights, and `gradient` is that of `run_forward`'s `states`.
    """
    size = cells.shape[1]
    prefer_wide_vectors()
    column = size if reverse else 0
    state_gradients = np.zeros((bounds[1], size), np.float32)
    cell_gradients = np.zeros((bounds[1], size), np.float32)
    bias_gradient = np.zeros(4 * size, np.float32)
    zeros = np.zeros((1, size), np.float32)
    for turn in range(len(bounds) - 2, -1, -1):
        first, count, before, continuing = _step_rows(bounds, turn, reverse)
        for row in range(count):
            token_gates, carried = gates[first + row], state_gradients[row]
            from_above = gradient[first + row, column:]
            for unit in range(size):
                carried[unit] += from_above[unit]
            old_cell = cells[before + row] if row < continuing else zeros[0]
            _cell_backward(token_gates, old_cell, cells[first + row], carried, cell_gradients[row])
            for unit in range(4 * size):
                bias_gradient[unit] += token_gates[unit]
        multiply(gates[first : first + continuing], panels, zeros, state_gradients[:continuing])
    return bias_gradient
