"""The two losses of a network that gives one answer."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.packing import Integers

_ROWS_AT_ONCE = 512


def _device(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


@torch.no_grad()
def run_network(network: nn.Module, inputs: Integers) -> NDArray[np.float32]:
    """The network's outputs for any number of rows."""
    batches = torch.split(torch.from_numpy(inputs), _ROWS_AT_ONCE)
    return torch.cat([network(batch.to(_device(network))).cpu() for batch in batches]).numpy()


class Answers(ABC):
    """Encoded rows with their answers."""

    def __init__(self, network: nn.Module, inputs: Integers, targets: NDArray[Any]) -> None:
        self._network, self._device = network, _device(network)
        self._inputs, self._targets = inputs, targets

    def __len__(self) -> int:
        return len(self._inputs)

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor]:
        """The mean loss on `rows`, and how many of them are exactly right."""
        inputs, targets = (
            torch.from_numpy(array[rows]).to(self._device)
            for array in (self._inputs, self._targets)
        )
        return self._judge(self._network(inputs), targets)

    @abstractmethod
    def _judge(self, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]: ...


class Classification(Answers):
    """Cross-entropy. An answer that training lacks has the class -1: it is wrong, and adds no loss."""

    def _judge(self, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        total = functional.cross_entropy(outputs, targets, ignore_index=-1, reduction="sum")
        return total / len(targets), (outputs.argmax(1) == targets).sum()


class Regression(Answers):
    """Squared error on standardised targets, of which one unit is `spread` integers."""

    def __init__(
        self, network: nn.Module, inputs: Integers, targets: NDArray[Any], spread: float
    ) -> None:
        super().__init__(network, inputs, targets)
        self._spread = spread

    def _judge(self, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        errors = outputs[:, 0] - targets
        return errors.square().mean(), (errors.detach().abs() < 0.5 / self._spread).sum()
