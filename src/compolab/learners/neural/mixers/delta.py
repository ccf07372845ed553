"""The mixer `delta`."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.batches import Packing
from compolab.learners.neural.kernels.mixer_functions import DeltaRuleFunction
from compolab.learners.neural.layers import Dense, uses_kernels
from compolab.learners.neural.mixers.settings import USUAL_CONVOLUTION
from compolab.learners.neural.mixers.short_convolution import ShortConvolution

_CHUNK = 32
_OVERSHOOT = 1.2
# In a larger head, the matrix products of chunks are faster than single steps.
_LARGEST_STEPPED = 64


def _unit(vectors: Tensor, slack: float) -> Tensor:
    """The vectors at unit length, where `slack` adds to each one's square."""
    return vectors * (vectors.square().sum(-1, keepdim=True) + slack).rsqrt()


def _delta_rule(
    state: Tensor, queries: Tensor, keys: Tensor, values: Tensor, rates: Tensor, log_decays: Tensor
) -> tuple[Tensor, Tensor]:
    """The readings and the last state of a chunk of steps, which are on the third axis.

    A step adds k uᵀ to the state, where u depends only on the earlier steps' u. So one triangular
    system gives them all (Yang et al. 2024).
    """
    totals = log_decays.cumsum(2)
    between = (totals - totals.mT).tril().exp().tril()
    weighted = rates * keys
    known = rates * values - totals.exp() * weighted @ state
    updates = torch.linalg.solve_triangular(
        weighted @ keys.mT * between, known, upper=False, unitriangular=True
    )
    readings = totals.exp() * queries @ state + (queries @ keys.mT * between) @ updates
    return readings, totals[:, :, -1:].exp() * state + (keys.mT * between[:, :, -1:]) @ updates


def in_chunks(state: Tensor, *terms: Tensor) -> tuple[Tensor, Tensor]:
    """The readings, (rows, length, heads, size), and the last state, for the terms of whole rows."""
    queries, keys, values, rates, log_decays = terms
    reflections = keys.shape[2]
    # A token has a step for each reflection. Its first step decays, and its last is read.
    log_decays = functional.pad(log_decays[:, :, None], (0, 0, 0, reflections - 1))
    steps = (
        queries[:, :, None].expand_as(keys),
        keys,
        values,
        rates[..., None],
        log_decays[..., None],
    )
    chunks = (torch.split(term.flatten(1, 2).transpose(1, 2), _CHUNK, 2) for term in steps)
    readings = []
    for chunk in zip(*chunks, strict=True):
        reading, state = _delta_rule(state, *chunk)
        readings.append(reading)
    return torch.cat(readings, 2)[:, :, reflections - 1 :: reflections].transpose(1, 2), state


class DeltaMixer(nn.Module):
    """DeltaNet: S ← (I − β k kᵀ) S + β k vᵀ with unit k, read as Sᵀ q (Schlag et al. 2021).

    Queries, keys and values first pass a short `convolution` and a SiLU (Yang et al. 2024). β is in
    [0, 1], or in [0, 2], which allows negative eigenvalues (Grazzi et al. 2025). Several `reflections`
    a token make it DeltaProduct (Siems et al. 2025). With `gating`, each token first scales the state
    down, as in Gated DeltaNet.
    """

    def __init__(
        self,
        width: int,
        heads: int = 4,
        reflections: int = 1,
        negative_eigenvalues: bool = True,
        gating: bool = False,
        convolution: int = USUAL_CONVOLUTION,
    ) -> None:
        super().__init__()
        self.heads, self.reflections, self.size = heads, reflections, -(-width // heads)
        self.most_rate = 2 if negative_eigenvalues else 1
        self.to_queries = Dense(width, heads * self.size)
        self.to_steps = Dense(width, reflections * heads * (2 * self.size + 1))
        self.to_decays = Dense(width, heads) if gating else None
        self.to_output = Dense(heads * self.size, width)
        self.channels = (1 + 2 * reflections) * heads * self.size
        span = USUAL_CONVOLUTION if convolution is True else convolution
        self.convolution = ShortConvolution(self.channels, span) if span else None

    def project(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For (..., width): queries, keys and values side by side, rates β, and log decays."""
        steps = self.to_steps(inputs).unflatten(-1, (self.reflections * self.heads, -1))
        keys, values, selection = torch.split(steps, [self.size, self.size, 1], -1)
        queries = self.to_queries(inputs).unflatten(-1, (self.heads, -1))
        # Clamped, a step can be an exact reflection, so that a state does not fade on long inputs.
        rates = self.most_rate / 2 * ((_OVERSHOOT * selection.tanh()).clamp(-1, 1) + 1)
        log_decays = inputs.new_zeros(*inputs.shape[:-1], self.heads)
        if self.to_decays:
            log_decays = functional.logsigmoid(self.to_decays(inputs) + 4)
        rates = rates.view(*inputs.shape[:-1], self.reflections, self.heads)
        return torch.cat((queries, keys, values), -2).flatten(-2), rates, log_decays

    def vectors(self, channels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Unit queries, (..., heads, size), and unit keys and values, (..., reflections, heads, size)."""
        parts = torch.unflatten(channels, -1, (-1, self.heads, self.size))
        directions, values = torch.split(parts, [1 + self.reflections, self.reflections], -3)
        queries, keys = torch.split(_unit(directions, 1e-24), [1, self.reflections], -3)
        return queries.squeeze(-3), keys, values

    def read_out(self, readings: Tensor) -> Tensor:
        """From (..., heads, size) to (..., width), through a norm of each head."""
        normed = _unit(readings, 1e-5 * self.size) * self.size**0.5
        return self.to_output.forward(normed.flatten(-2))

    def forward(self, inputs: Tensor) -> Tensor:
        """Mix (rows, length, width)."""
        return self.resume(inputs, None)[0]

    def forward_packed(self, inputs: Tensor, packing: Packing) -> Tensor:
        """Mix (tokens, width)."""
        if not uses_kernels(inputs) or self.size > _LARGEST_STEPPED:
            return packing.unpad(self.forward(packing.pad(inputs)))
        channels, rates, log_decays = self.project(inputs)
        if self.convolution:
            channels = functional.silu(self.convolution(channels, packing))
        terms = *self.vectors(channels), rates, log_decays.exp()
        readings = DeltaRuleFunction.apply(packing.places, packing.lengths, *terms)
        return self.read_out(cast(Tensor, readings))

    def resume(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The state is (rows, numbers): each head's matrix, and then the convolution's last inputs."""
        rows, shape = len(inputs), (self.heads, self.size, self.size)
        matrices, recent = inputs.new_zeros(rows, *shape), None
        if state is not None:
            kept, recent = state.tensor_split([matrices[0].numel()], 1)
            matrices = torch.unflatten(kept, 1, shape)
            recent = recent.view(rows, recent.shape[1] // self.channels, self.channels)
        channels, rates, log_decays = self.project(inputs)
        if self.convolution:
            convolved, recent = self.convolution.resume(channels, recent)
            channels = functional.silu(convolved)
        else:
            recent = channels[:, :0]
        readings, matrices = in_chunks(matrices, *self.vectors(channels), rates, log_decays)
        return self.read_out(readings), torch.cat((matrices.flatten(1), recent.flatten(1)), 1)
