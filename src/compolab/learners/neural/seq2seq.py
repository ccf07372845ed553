"""What a sequence-to-sequence network must offer, and the loss that it is trained on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.objective import Objective, rows_without
from compolab.learners.neural.packing import Integers, Packing, Sequences
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.vocabulary import START, UNKNOWN

State = tuple[Tensor, ...]
Side = Literal["source", "target", "both"]
Maps = dict[str, tuple[Side, Side, Tensor]]
"""For each layer, the sides of its queries and keys, and its weights: (rows, heads, queries, keys)."""


class Seq2SeqNetwork(nn.Module, ABC):
    """Predicts each target token from the source and the target tokens before it."""

    starts_unpadded = False
    """Whether `start` must be given sources of one length."""

    @abstractmethod
    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, as (target tokens, symbols)."""

    @abstractmethod
    def start(self, source: Tensor, packing: Packing) -> State:
        """The state from which `step` decodes. Each tensor in it has the rows first."""

    @abstractmethod
    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row. Return the next token's logits, (rows, symbols), and the state."""

    @abstractmethod
    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """From unpadded (rows, length) to each layer's (rows, length, width)."""

    def decoder_states(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Each layer's (rows, target length, width) while it reads an unpadded target, if it shows any."""
        return {}

    @abstractmethod
    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """The weights of each layer, for unpadded (rows, length) on both sides."""


def writable(logits: Tensor) -> Tensor:
    """The logits, with the markers that no output holds ruled out."""
    return logits.index_fill(-1, sent(np.array([START, UNKNOWN]), logits.device), -torch.inf)


class TeacherForcing(Objective):
    """Cross-entropy per target token, given the true tokens before it.

    A row is right here exactly when greedy decoding gets it right, which makes validation cheap.
    """

    def __init__(
        self, network: Seq2SeqNetwork, sources: Sequence[list[int]], targets: Sequence[list[int]]
    ) -> None:
        self._sources, self._targets = Sequences(sources), Sequences(targets)
        super().__init__(network, self._sources.lengths + self._targets.lengths)

    def logits(self, rows: Integers) -> tuple[Tensor, Tensor, Packing]:
        """The logits for the targets of `rows`, the tokens that are wanted, and their packing."""
        read = Packing.of(self._sources.lengths[rows])
        written = Packing.of(self._targets.lengths[rows] - 1)
        source = self._sources.packed(rows, read, self._device)
        before = self._targets.packed(rows, written, self._device)
        wanted = self._targets.packed(rows, written, self._device, skip=1)
        return self._network(source, read, before, written), wanted, written

    def _judge(self, rows: Integers) -> tuple[Tensor, int, Tensor]:
        logits, wanted, packing = self.logits(rows)
        mistakes = writable(logits.detach()).argmax(1) != wanted
        right = rows_without(mistakes, sent(packing.owners, self._device), len(rows))
        return functional.cross_entropy(logits, wanted, reduction="sum"), len(wanted), right
