"""One direction of an LSTM layer over a packed batch, forwards and backwards.

A packed batch lists every row's first token, then every second token, and so on, with the longest
rows first. `bounds[step]` is where a step's tokens begin. Gates are in PyTorch's order.

Rows never meet, so a call does every `parts`-th of them from `part` on. `room` is for
`multiply_rows`.
"""

import numpy as np

from compolab.core.compiler import inner_kernel
from compolab.learners.neural.kernels.bfloat16 import Pairs, multiply_rows
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import sigmoid, tanh
from compolab.learners.neural.kernels.vectors import LANES, filled, load, store

History = tuple[Floats, Floats, Floats]
"""For each token: its four gates; its cell; and the state that it starts from, beside its input."""


@inner_kernel
def _step_rows(bounds: Integers, turn: int, reverse: bool) -> tuple[int, int, int, int]:
    """Where a turn's tokens begin, how many they are, and the same for their predecessors."""
    step = len(bounds) - 2 - turn if reverse else turn
    first, count = bounds[step], bounds[step + 1] - bounds[step]
    if turn == 0:
        return first, count, 0, 0
    before = step + 1 if reverse else step - 1
    return first, count, bounds[before], min(count, bounds[before + 1] - bounds[before])


@inner_kernel
def _four(gates: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    size = gates.shape[1] // 4
    early, late = gates[:, : 2 * size], gates[:, 2 * size :]
    return early[:, :size], early[:, size:], late[:, :size], late[:, size:]


@inner_kernel
def run_forward(
    history: History,
    panels: Floats,
    room: Pairs | None,
    bounds: Integers,
    reverse: bool,
    inputs: Floats,
    both_states: Floats,
    part: int,
    parts: int,
) -> None:
    """Run the recurrence from a zero state, filling in `history` and this direction's states.

    The gates come in as the inputs' contribution, and `panels` holds the recurrent weights.
    `both_states` has a block of columns for each direction.
    """
    gates, cells, incoming = history
    size, zeros = cells.shape[1], filled(0)
    input_gates, forget_gates, cell_gates, output_gates = _four(gates)
    states = both_states[:, size * reverse : size * reverse + size]
    old_states, kept_inputs = incoming[:, :size], incoming[:, size:]
    for turn in range(len(bounds) - 1):
        first, count, before, continuing = _step_rows(bounds, turn, reverse)
        for row in range(part, count, parts):
            for unit in range(0, size, LANES):
                state = load(states, before + row, unit) if row < continuing else zeros
                store(old_states, first + row, unit, state)
            for unit in range(0, inputs.shape[1], LANES):
                store(kept_inputs, first + row, unit, load(inputs, first + row, unit))
        own = slice(first + part, first + continuing, parts)
        multiply_rows(old_states[own], room, panels, gates[own], gates[own], np.int64(0))
        for row in range(part, count, parts):
            token = first + row
            # In short loops, the processor overlaps the long chains of several vectors.
            for unit in range(0, size, LANES):
                store(input_gates, token, unit, sigmoid(load(input_gates, token, unit)))
                store(forget_gates, token, unit, sigmoid(load(forget_gates, token, unit)))
                store(cell_gates, token, unit, tanh(load(cell_gates, token, unit)))
                store(output_gates, token, unit, sigmoid(load(output_gates, token, unit)))
            for unit in range(0, size, LANES):
                cell = load(input_gates, token, unit) * load(cell_gates, token, unit)
                if row < continuing:
                    cell += load(forget_gates, token, unit) * load(cells, before + row, unit)
                store(cells, token, unit, cell)
                store(states, token, unit, load(output_gates, token, unit) * tanh(cell))


@inner_kernel
def run_backward(
    history: History,
    panels: Floats,
    room: Pairs | None,
    bounds: Integers,
    reverse: bool,
    both_gradients: Floats,
    carried: Floats,
    part: int,
    parts: int,
) -> None:
    """Replace the gates in `history` by their gradients, given that of `run_forward`'s states.

    `panels` holds the transposed recurrent weights. `carried` comes in as zeros, with a row for
    each of the batch's rows and one more, as (2, rows + 1, size).
    """
    gates, cells, _ = history
    size, to_states, to_cells, zeros = cells.shape[1], carried[0], carried[1], carried[0, -1:, :]
    input_gates, forget_gates, cell_gates, output_gates = _four(gates)
    from_above = both_gradients[:, size * reverse : size * reverse + size]
    for turn in range(len(bounds) - 2, -1, -1):
        first, count, before, continuing = _step_rows(bounds, turn, reverse)
        for row in range(part, count, parts):
            token = first + row
            for unit in range(0, size, LANES):
                to_state = load(to_states, row, unit) + load(from_above, token, unit)
                squashed, gate = tanh(load(cells, token, unit)), load(output_gates, token, unit)
                to_cell = load(to_cells, row, unit) + to_state * gate * (1 - squashed * squashed)
                store(output_gates, token, unit, to_state * squashed * gate * (1 - gate))
                gate, value = load(input_gates, token, unit), load(cell_gates, token, unit)
                store(input_gates, token, unit, to_cell * value * gate * (1 - gate))
                store(cell_gates, token, unit, to_cell * gate * (1 - value * value))
                old_cell = load(cells, before + row, unit) if row < continuing else filled(0)
                gate = load(forget_gates, token, unit)
                store(forget_gates, token, unit, to_cell * old_cell * gate * (1 - gate))
                store(to_cells, row, unit, to_cell * gate)
        left = gates[first + part : first + continuing : parts]
        multiply_rows(left, room, panels, zeros, to_states[part:continuing:parts], before - first)
