"""The loss of every head that chooses among classes, and how many rows it gets right."""

from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.heads.base import Loss
from compolab.learners.neural.kernels import operations
from compolab.learners.neural.kernels.functions import OperationFunction, as_array
from compolab.learners.neural.kernels.loss import count_right_rows
from compolab.learners.neural.layers import uses_kernels
from compolab.learners.neural.vocabulary import MARKERS, UNKNOWN

UNKNOWN_LABEL = UNKNOWN - MARKERS
"""The number of a label that training lacks. It is always wrong, and adds no loss."""


@lru_cache(maxsize=8)
def _choices(classes: int, barred: tuple[int, ...]) -> Integers:
    return np.delete(np.arange(classes), barred)


def cross_entropy(
    logits: Tensor, wanted: Integers, batch: Batch, rows: Integers, barred: tuple[int, ...] = ()
) -> Loss:
    """The loss of (tokens, classes), given each token's class and its row in the batch.

    A row is right if each of its tokens has the best logit, apart from the `barred` classes.
    """
    scores, choices = logits.detach(), _choices(logits.shape[1], barred)
    if uses_kernels(logits):
        total = OperationFunction.apply(partial(operations.cross_entropy, wanted), logits)
        right = count_right_rows(as_array(scores), wanted, rows, len(batch), choices)
        return total, len(wanted), right
    labels, allowed = batch.on_device(wanted), batch.on_device(choices)
    total = functional.cross_entropy(logits, labels, ignore_index=UNKNOWN_LABEL, reduction="sum")
    mistakes = allowed[scores.index_select(1, allowed).argmax(1)] != labels
    counts = torch.zeros(len(batch), device=batch.device)
    counts.index_add_(0, batch.on_device(rows), mistakes.float())
    return total, len(wanted), (counts == 0).sum()
