"""The mixers' kernels as autograd functions of float32 tensors on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from compolab.learners.neural.kernels.compiled import Integers
from compolab.learners.neural.kernels.delta_rule import delta_backward, delta_forward
from compolab.learners.neural.kernels.functions import as_array


class DeltaRuleFunction(Function):
    """`delta_forward`."""

    @staticmethod
    def forward(ctx: Any, places: Integers, lengths: Integers, *terms: Tensor) -> Tensor:
        ctx.given = tuple(map(as_array, terms)), places, lengths
        return torch.from_numpy(delta_forward(*ctx.given))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        terms, places, lengths = ctx.given
        sums: Any = tuple(map(np.zeros_like, terms))
        delta_backward(terms, places, lengths, as_array(gradient), sums)
        return None, None, *map(torch.from_numpy, sums)
