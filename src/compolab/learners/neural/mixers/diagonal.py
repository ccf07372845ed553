"""The mixer `diagonal`."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.batches import Packing
from compolab.learners.neural.kernels import operations
from compolab.learners.neural.kernels.diagonal import OVERSHOOT
from compolab.learners.neural.layers import Dense, Step, forking
from compolab.learners.neural.runtime import select_rows


def _gated(states: Tensor, gates: Tensor) -> Tensor:
    return states * functional.silu(gates)


class DiagonalMixer(nn.Module):
    """A selective linear recurrence, h ← a(x) h + b(x), close to minGRU (Feng et al. 2024).

    It has one number of state for each channel, where Mamba has many. The eigenvalues a are in [0, 1],
    or in [−1, 1], which parity needs (Grazzi et al. 2025). With `gating`, the input also scales the
    output. Without the kernels, it takes log(length) passes over the batch.
    """

    def __init__(self, width: int, negative_eigenvalues: bool = True, gating: bool = False) -> None:
        super().__init__()
        self.negative_eigenvalues = negative_eigenvalues
        self.initial_state = nn.Parameter(torch.ones(width))
        self.to_terms = Dense(width, 2 * width)
        self.to_gate = Dense(width, width) if gating else None
        self.to_output = Dense(width, width)

    def terms(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The eigenvalues a and the additions b, each of the inputs' shape."""
        return self._terms_of(self.to_terms(inputs))

    def _terms_of(self, projected: Tensor) -> tuple[Tensor, Tensor]:
        selection, values = projected.chunk(2, -1)
        # Clamped, an eigenvalue can be exactly ±1, so that a state does not fade on long inputs.
        eigenvalues = (OVERSHOOT * selection.tanh()).clamp(-1, 1)
        if not self.negative_eigenvalues:
            eigenvalues = (eigenvalues + 1) / 2
        # A unit takes in only as much as it forgets, so that it stays bounded at any length.
        return eigenvalues, (1 - eigenvalues.abs()) * values

    def _states(self, packing: Packing, projected: Tensor, initial: Tensor) -> Tensor:
        """From the packed outputs of `to_terms`, and the state before their row, to the packed states."""
        products, sums = self._terms_of(projected)
        span = 1
        # Each pass doubles the span of earlier steps that a token's two terms stand for. The tokens
        # that have steps so far back are the last ones in the packed order.
        while span < len(packing.bounds) - 1:
            done = int(packing.bounds[span])
            earlier = packing.places[packing.owners[done:], packing.positions[done:] - span]
            kept_sums, later_sums = torch.split(sums, [done, len(earlier)])
            kept, later = torch.split(products, [done, len(earlier)])
            sums = torch.cat((kept_sums, later_sums.addcmul(later, select_rows(sums, earlier))))
            products = torch.cat((kept, later * select_rows(products, earlier)))
            span *= 2
        return sums.addcmul(products, initial)

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def steps(self, packing: Packing) -> list[Step]:
        """The steps that mix (tokens, width)."""
        kernel = partial(operations.diagonal, packing.bounds, -float(self.negative_eigenvalues))
        scan = Step(kernel, partial(self._states, packing), (self.initial_state,))
        steps = [self.to_terms.step(), scan]
        if self.to_gate:
            steps = [forking(Step(None, _gated), steps, [self.to_gate.step()])]
        return [*steps, self.to_output.step()]

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, width)."""
        packing = Packing.of_unpadded(inputs)
        initial = self.initial_state if state is None else state.repeat(inputs.shape[1], 1)
        states = packing.pad(self._states(packing, self.to_terms(packing.unpad(inputs)), initial))
        gated = _gated(states, self.to_gate(inputs)) if self.to_gate else states
        return self.to_output(gated), states[:, -1]
