"""The two losses of a network that gives one answer."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.answering.learner import PADDING
from compolab.learners.neural.decoding import batches_by_length
from compolab.learners.neural.objective import Objective
from compolab.learners.neural.packing import Integers, Sequences
from compolab.learners.neural.runtime import sent

_POSITIONS_AT_ONCE = 16_384


@torch.no_grad()
def run_network(network: nn.Module, encoded: list[list[int]]) -> NDArray[np.float32]:
    """The network's outputs for any number of rows."""
    inputs = Sequences(encoded)
    batches = list(batches_by_length(inputs.lengths, _POSITIONS_AT_ONCE))
    outputs = [network(torch.from_numpy(inputs.padded(rows, PADDING))).cpu() for rows in batches]
    return torch.cat(outputs).numpy()[np.concatenate(batches).argsort()]


class Answers(Objective):
    """Encoded rows with their answers."""

    def __init__(self, network: nn.Module, encoded: list[list[int]], targets: NDArray[Any]) -> None:
        self._inputs, self._targets = Sequences(encoded), targets
        super().__init__(network, self._inputs.lengths)

    def _outputs_and_targets(self, rows: Integers) -> tuple[Tensor, Tensor]:
        outputs = self._network(torch.from_numpy(self._inputs.padded(rows, PADDING)))
        return outputs, sent(self._targets[rows], self._device)


class Classification(Answers):
    """Cross-entropy. An answer that training lacks has the class -1: it is wrong, and adds no loss."""

    def _judge(self, rows: Integers) -> tuple[Tensor, int, Tensor]:
        outputs, targets = self._outputs_and_targets(rows)
        total = functional.cross_entropy(outputs, targets, ignore_index=-1, reduction="sum")
        return total, len(rows), (outputs.argmax(1) == targets).sum()


class Regression(Answers):
    """Squared error on standardised targets, of which one unit is `spread` integers."""

    def __init__(
        self, network: nn.Module, encoded: list[list[int]], targets: NDArray[Any], spread: float
    ) -> None:
        super().__init__(network, encoded, targets)
        self._spread = spread

    def _judge(self, rows: Integers) -> tuple[Tensor, int, Tensor]:
        outputs, targets = self._outputs_and_targets(rows)
        errors = outputs[:, 0] - targets
        return errors.square().sum(), len(rows), (errors.detach().abs() < 0.5 / self._spread).sum()
