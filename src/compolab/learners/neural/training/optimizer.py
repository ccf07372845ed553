"""AdamW with a limit on the gradient's norm."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from compolab.learners.neural.kernels import adam
from compolab.learners.neural.kernels.threads import in_parts
from compolab.learners.neural.layers import uses_kernels

# The multiplications of a matrix product that take as long as updating one weight.
_WORK_PER_WEIGHT = 64


class Optimizer:
    """PyTorch's own class spends longer on a small network's list of tensors than on their numbers."""

    def __init__(self, weights: list[nn.Parameter], decay: float, clip_norm: float | None) -> None:
        self._weights, self._decay, self._limit = weights, decay, clip_norm or None
        # PyTorch's fused step refuses complex weights, which some state-space models have.
        self._is_fused = all(weight.is_floating_point() for weight in weights)
        # It also walks a weight and its moments through memory, so they need one layout.
        self.state = [
            {
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
                "step": torch.zeros(
                    (), dtype=torch.float32, device=weight.device if self._is_fused else "cpu"
                ),
            }
            for weight in weights
        ]
        """For each weight, what a checkpoint keeps. Change it only in place."""
        self._addresses = [[part.data_ptr() for part in own.values()] for own in self.state]
        self._sizes = [weight.numel() for weight in weights]
        self._suits_kernel = all(
            uses_kernels(weight) and weight.is_contiguous() for weight in weights
        )

    def step(self, rate: float) -> None:
        """Update the weights that have a gradient, and drop that."""
        gradients = {
            number: gradient
            for number, weight in enumerate(self._weights)
            if (gradient := weight.grad) is not None
        }
        if not (self._suits_kernel and self._step_by_kernel(gradients, rate)):
            self._step_by_pytorch(gradients, rate)
        for weight in self._weights:
            weight.grad = None

    def _step_by_kernel(self, gradients: dict[int, Tensor], rate: float) -> bool:
        """Whether it could. A user's module may have given a weight other memory meanwhile."""
        entries = []
        for number, gradient in gradients.items():
            weight, size = self._weights[number], self._sizes[number]
            are_flat = gradient.is_contiguous() and weight.is_contiguous()
            if not (are_flat and gradient.nbytes == weight.nbytes == 4 * size):
                return False
            entries += [size, gradient.data_ptr(), weight.data_ptr(), *self._addresses[number]]
        table, scale = np.array(entries, np.int64).reshape(-1, 6), 1.0
        if self._limit:
            scale = min(self._limit / (adam.gradient_norm(table) + 1e-6), 1.0)
        adam.count_step(table)
        in_parts(_WORK_PER_WEIGHT * sum(self._sizes), adam.update, table, rate, self._decay, scale)
        return True

    @torch.no_grad()
    def _step_by_pytorch(self, gradients: dict[int, Tensor], rate: float) -> None:
        if self._limit:
            nn.utils.clip_grad_norm_(self._weights, self._limit)
        means, squares, steps = (
            [self.state[number][key] for number in gradients] for key in self.state[0]
        )
        adamw(
            [self._weights[number] for number in gradients],
            list(gradients.values()),
            means,
            squares,
            [],
            steps,
            fused=self._is_fused,
            amsgrad=False,
            beta1=adam.BETAS[0],
            beta2=adam.BETAS[1],
            lr=rate,
            weight_decay=self._decay,
            eps=adam.EPSILON,
            maximize=False,
            has_complex=not self._is_fused,
        )
