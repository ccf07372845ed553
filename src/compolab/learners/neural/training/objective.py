"""What the training loop needs of a network and its rows."""

from torch import Tensor

from compolab.data.dataset import Dataset
from compolab.learners.neural.batches import Integers, long_rows_apart
from compolab.learners.neural.heads.base import Head


class Objective:
    """Some encoded rows, and the loss of a head on any of them."""

    def __init__(self, head: Head, data: Dataset, *, training: bool = False) -> None:
        sources = head.encode_sources(data.sources, training=training)
        targets = head.encode_targets(data.targets * (head.network.copies if training else 1))
        self._head, self._sides = head, (sources, targets)
        self.lengths: Integers = sources.lengths + (targets.lengths + 1) * head.sees_outputs
        """The positions that each row takes, with its marks."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor | int]:
        """The mean loss on `rows`, and how many of them are exactly right.

        Long rows go apart from the others, so that nothing is ever padded to their length.
        """
        parts = [
            self._head.loss(*(side.batch(rows[part], self._head.device) for side in self._sides))
            for part in long_rows_apart(self.lengths[rows])
        ]
        losses, counts, right = zip(*parts, strict=True)
        return sum(losses[1:], losses[0]) / max(1, sum(counts)), sum(right[1:], right[0])
