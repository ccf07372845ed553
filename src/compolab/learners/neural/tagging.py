"""The loss of a tagger, and its decoding in one pass."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from compolab.learners.neural.backbone import Backbone
from compolab.learners.neural.decoding import batches_by_length
from compolab.learners.neural.inspecting import as_array
from compolab.learners.neural.objective import Objective, rows_without
from compolab.learners.neural.packing import Integers, Packing, Sequences
from compolab.learners.neural.runtime import sent

_UNKNOWN_TAG = -1
_POSITIONS_AT_ONCE = 8192


class Tagging(Objective):
    """Cross-entropy per tag. A row's tags belong to its last positions, be they all or one.

    A tag that training lacks is wrong, and adds no loss.
    """

    _network: Backbone

    def __init__(
        self, network: Backbone, sources: Sequence[list[int]], tags: Sequence[list[int]]
    ) -> None:
        self._sources, self._tags = Sequences(sources), Sequences(tags)
        super().__init__(network, self._sources.lengths)

    def _judge(self, rows: Integers) -> tuple[Tensor, int, Tensor]:
        read, tagged = Packing.of(self.lengths[rows]), Packing.of(self._tags.lengths[rows])
        firsts = (read.lengths - tagged.lengths)[tagged.owners]
        logits = self._network.forward_packed(
            self._sources.packed(rows, read, self._device),
            read,
            read.places[tagged.owners, firsts + tagged.positions],
        )
        tags = self._tags.packed(rows, tagged, self._device)
        loss = functional.cross_entropy(logits, tags, ignore_index=_UNKNOWN_TAG, reduction="sum")
        right = rows_without(logits.argmax(1) != tags, sent(tagged.owners, self._device), len(rows))
        return loss, len(tags), right


@torch.no_grad()
def tag_scores(
    network: Backbone, sources: Sequence[list[int]]
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Each source's index with its log-probabilities, (length, tags), in no particular order."""
    device, sequences = next(network.parameters()).device, Sequences(sources)
    for rows in batches_by_length(sequences.lengths, _POSITIONS_AT_ONCE):
        packing = Packing.of(sequences.lengths[rows])
        logits = network.forward_packed(sequences.packed(rows, packing, device), packing)
        scores = as_array(logits.log_softmax(1))
        for row, places in zip(rows.tolist(), packing.places, strict=True):
            yield row, scores[places[: len(sources[row])]]
