"""What the training loop needs of a network and its rows."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from compolab.learners.neural.packing import Integers, long_rows_apart


class Objective(ABC):
    """Some rows, and how well a network does on any of them."""

    def __init__(self, network: nn.Module, lengths: Integers) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self.lengths = lengths
        """The positions that each row takes."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor]:
        """The mean loss on `rows`, and how many of them are exactly right.

        Long rows go apart from the others, so that nothing is ever padded to their length.
        """
        parts = [self._judge(rows[part]) for part in long_rows_apart(self.lengths[rows])]
        losses, counts, right = zip(*parts, strict=True)
        return sum(losses[1:], losses[0]) / max(1, sum(counts)), sum(right[1:], right[0])

    @abstractmethod
    def _judge(self, rows: Integers) -> tuple[Tensor, int, Tensor]:
        """The summed loss on `rows`, its number of terms, and how many rows are exactly right."""


def rows_without(mistakes: Tensor, owners: Tensor, rows: int) -> Tensor:
    """How many rows have no mistake, given for each token whether it is one, and its row."""
    counts = torch.zeros(rows, device=mistakes.device).index_add_(0, owners, mistakes.float())
    return (counts == 0).sum()
