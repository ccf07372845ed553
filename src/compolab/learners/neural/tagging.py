"""The loss of a tagger, and its decoding in one pass."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.decoding import batches_by_length
from compolab.learners.neural.inspecting import as_array
from compolab.learners.neural.packing import Integers, Sequences, like_lengths
from compolab.learners.neural.vocabulary import END

_NO_TAG, _UNKNOWN_TAG = -100, -1
_POSITIONS_AT_ONCE = 8192
# Up to this length, a second call of the network costs more than the padding that it saves.
_FEW_POSITIONS = 64


class Tagging:
    """Cross-entropy per tag. A row's tags belong to its last positions, be they all or one."""

    def __init__(
        self, network: nn.Module, sources: Sequence[list[int]], tags: Sequence[list[int]]
    ) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._sources = Sequences(sources)
        self._tags = Sequences(
            [
                [_NO_TAG] * (len(source) - len(own)) + own
                for source, own in zip(sources, tags, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self._sources.lengths)

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor]:
        """The mean loss on `rows`, and how many of them are exactly right."""
        losses, right, count = [], [], 0
        for part in like_lengths(self._sources.lengths[rows], _FEW_POSITIONS):
            tags = self._tags.padded(rows[part], _NO_TAG)
            wanted = torch.from_numpy(tags).to(self._device)
            logits = self._network(
                torch.from_numpy(self._sources.padded(rows[part], END)).to(self._device)
            )
            # A tag that training lacks is wrong, and adds no loss.
            known = wanted.masked_fill(wanted == _UNKNOWN_TAG, _NO_TAG).flatten()
            losses.append(functional.cross_entropy(logits.flatten(0, 1), known, reduction="sum"))
            right.append(((logits.argmax(2) == wanted) | (wanted == _NO_TAG)).all(1).sum())
            count += int(np.count_nonzero(tags != _NO_TAG))
        return torch.stack(losses).sum() / max(1, count), torch.stack(right).sum()


@torch.no_grad()
def tag_scores(
    network: nn.Module, sources: Sequence[list[int]]
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Each source's index with its log-probabilities, (length, tags), in no particular order."""
    device, sequences = next(network.parameters()).device, Sequences(sources)
    for rows in batches_by_length(sequences.lengths, _POSITIONS_AT_ONCE):
        logits = network(torch.from_numpy(sequences.padded(rows, END)).to(device))
        for row, scores in zip(rows.tolist(), as_array(logits.log_softmax(2)), strict=True):
            yield row, scores[: len(sources[row])]
