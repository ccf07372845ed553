"""The mixer `diagonal`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_OVERSHOOT = 1.2


class Diagonal(nn.Module):
    """A selective linear recurrence, h ← a(x) h + b(x), as in Mamba (Gu and Dao 2023).

    The eigenvalues a are in [0, 1], or in [−1, 1], which parity needs (Grazzi et al. 2025). With
    `gating`, the input also scales the output. It takes log(length) passes over the batch.
    """

    def __init__(self, width: int, negative_eigenvalues: bool = True, gating: bool = False) -> None:
        super().__init__()
        self.negative_eigenvalues = negative_eigenvalues
        self.initial_state = nn.Parameter(torch.ones(width))
        self.to_terms = nn.Linear(width, 2 * width)
        self.to_gate = nn.Linear(width, width) if gating else None
        self.to_output = nn.Linear(width, width)

    def terms(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The eigenvalues a and the additions b, each (rows, length, width)."""
        selection, values = self.to_terms(inputs).chunk(2, -1)
        # Clamped, an eigenvalue can be exactly ±1, so that a state does not fade on long inputs.
        eigenvalues = (_OVERSHOOT * selection.tanh()).clamp(-1, 1)
        if not self.negative_eigenvalues:
            eigenvalues = (eigenvalues + 1) / 2
        # A unit takes in only as much as it forgets, so that it stays bounded at any length.
        return eigenvalues, (1 - eigenvalues.abs()) * values

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, width)."""
        products, sums = self.terms(inputs)
        span = 1
        # Each pass doubles the span of earlier steps that a position's two terms stand for.
        while span < inputs.shape[1]:
            shift = (0, 0, span, -span)
            sums = torch.addcmul(sums, products, functional.pad(sums, shift))
            products = products * functional.pad(products, shift, value=1)
            span *= 2
        states = sums + products * (self.initial_state if state is None else state[:, None])
        gated = states * functional.silu(self.to_gate(inputs)) if self.to_gate else states
        return self.to_output(gated), states[:, -1]
