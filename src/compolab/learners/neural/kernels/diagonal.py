"""The recurrence h ← a h + (1 − |a|) b over a packed batch, forwards and backwards.

A token's `terms` are the selections, from which a follows, beside the values b.
"""

from typing import Any

import numpy as np

from compolab.core.compiler import inner_kernel
from compolab.learners.neural.kernels.compiled import Floats, Integers
from compolab.learners.neural.kernels.elementwise import tanh
from compolab.learners.neural.kernels.vectors import LANES, if_above, load, store

OVERSHOOT = 1.2
"""How far a tanh is stretched before it is clamped to ±1."""


@inner_kernel
def _eigenvalue(selection: Any, lowest: float) -> tuple[Any, Any]:
    """The eigenvalue, from `lowest` to 1, and its slope."""
    squashed, half = tanh(selection), np.float32((1 - lowest) / 2)
    stretched, slope = OVERSHOOT * squashed, half * OVERSHOOT * (1 - squashed * squashed)
    clamped = if_above(stretched, 1, 1, if_above(-1, stretched, -1, stretched))
    return half * clamped + (1 - half), if_above(stretched * stretched, 1, 0, slope)


@inner_kernel
def scan(terms: Floats, initial: Floats, bounds: Integers, lowest: float, states: Floats) -> None:
    """Fill in the `states`, given the one row from which they all start."""
    width = states.shape[1]
    selections, values = terms[:, :width], terms[:, width:]
    for step in range(len(bounds) - 1):
        for token in range(bounds[step], bounds[step + 1]):
            before = token - bounds[step] + bounds[max(0, step - 1)]
            for unit in range(0, width, LANES):
                old = load(states, before, unit) if step else load(initial, 0, unit)
                kept, _ = _eigenvalue(load(selections, token, unit), lowest)
                taken = 1 - if_above(kept, 0, kept, 0 - kept)
                store(states, token, unit, kept * old + taken * load(values, token, unit))


@inner_kernel
def scan_backward(
    terms: Floats,
    initial: Floats,
    bounds: Integers,
    lowest: float,
    states: Floats,
    gradient: Floats,
    carried: Floats,
    out: Floats,
) -> None:
    """Write the terms' gradient to `out`. `carried` goes from zeros to each row's gradient of `initial`."""
    width = states.shape[1]
    selections, values = terms[:, :width], terms[:, width:]
    to_selections, to_values = out[:, :width], out[:, width:]
    for step in range(len(bounds) - 2, -1, -1):
        for row in range(bounds[step + 1] - bounds[step]):
            token, before = bounds[step] + row, bounds[max(0, step - 1)] + row
            for unit in range(0, width, LANES):
                old = load(states, before, unit) if step else load(initial, 0, unit)
                kept, slope = _eigenvalue(load(selections, token, unit), lowest)
                sign = if_above(kept, 0, 1, if_above(0, kept, -1, 0))
                to_state = load(carried, row, unit) + load(gradient, token, unit)
                to_kept = to_state * (old - sign * load(values, token, unit))
                store(to_selections, token, unit, to_kept * slope)
                store(to_values, token, unit, to_state * (1 - sign * kept))
                store(carried, row, unit, to_state * kept)
