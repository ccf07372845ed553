"""The mixer `diagonal`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.batches import Packing
from compolab.learners.neural.runtime import select_rows

_OVERSHOOT = 1.2


class DiagonalMixer(nn.Module):
    """A selective linear recurrence, h ← a(x) h + b(x), close to minGRU (Feng et al. 2024).

    It has one number of state for each channel, where Mamba has many. The eigenvalues a are in [0, 1],
    or in [−1, 1], which parity needs (Grazzi et al. 2025). With `gating`, the input also scales the
    output. It takes log(length) passes over the batch.
    """

    def __init__(self, width: int, negative_eigenvalues: bool = True, gating: bool = False) -> None:
        super().__init__()
        self.negative_eigenvalues = negative_eigenvalues
        self.initial_state = nn.Parameter(torch.ones(width))
        self.to_terms = nn.Linear(width, 2 * width)
        self.to_gate = nn.Linear(width, width) if gating else None
        self.to_output = nn.Linear(width, width)

    def terms(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The eigenvalues a and the additions b, each of the inputs' shape."""
        selection, values = self.to_terms(inputs).chunk(2, -1)
        # Clamped, an eigenvalue can be exactly ±1, so that a state does not fade on long inputs.
        eigenvalues = (_OVERSHOOT * selection.tanh()).clamp(-1, 1)
        if not self.negative_eigenvalues:
            eigenvalues = (eigenvalues + 1) / 2
        # A unit takes in only as much as it forgets, so that it stays bounded at any length.
        return eigenvalues, (1 - eigenvalues.abs()) * values

    def _read_out(self, states: Tensor, inputs: Tensor) -> Tensor:
        gated = states * functional.silu(self.to_gate(inputs)) if self.to_gate else states
        return self.to_output.forward(gated)

    def _states(self, inputs: Tensor, packing: Packing, initial: Tensor) -> Tensor:
        """From packed inputs, and the state before their row, to the packed states."""
        products, sums = self.terms(inputs)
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

    def forward_packed(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Mix (tokens, width)."""
        return self._read_out(self._states(inputs, packing, self.initial_state), inputs)

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, width)."""
        packing = Packing.of_unpadded(inputs)
        initial = self.initial_state if state is None else state.repeat(inputs.shape[1], 1)
        states = packing.pad(self._states(packing.unpad(inputs), packing, initial))
        return self._read_out(states, inputs), states[:, -1]
