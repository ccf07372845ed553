"""What a sequence-to-sequence network must offer, and the loss that it is trained on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.packing import Integers, Packing, Sequences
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

    @abstractmethod
    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """The weights of each layer, for unpadded (rows, length) on both sides."""


def writable(logits: Tensor) -> Tensor:
    """The logits, with the markers that no output holds ruled out."""
    return logits.index_fill(-1, torch.tensor([START, UNKNOWN], device=logits.device), -torch.inf)


class TeacherForcing:
    """Cross-entropy per target token, given the true tokens before it.

    A row is right here exactly when greedy decoding gets it right, which makes validation cheap.
    """

    def __init__(
        self, network: Seq2SeqNetwork, sources: Sequence[list[int]], targets: Sequence[list[int]]
    ) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._sources, self._targets = Sequences(sources), Sequences(targets)
        self.lengths = self._sources.lengths + self._targets.lengths

    def __len__(self) -> int:
        return len(self._sources.lengths)

    def logits(self, rows: Integers) -> tuple[Tensor, Tensor, Packing]:
        """The logits for the targets of `rows`, the tokens that are wanted, and their packing."""
        source_packing = Packing.of(self._sources.lengths[rows])
        target_packing = Packing.of(self._targets.lengths[rows] - 1)
        source = self._sources.packed(rows, source_packing, self._device)
        before = self._targets.packed(rows, target_packing, self._device)
        wanted = self._targets.packed(rows, target_packing, self._device, skip=1)
        return self._network(source, source_packing, before, target_packing), wanted, target_packing

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor]:
        """The mean loss on `rows`, and how many of them are exactly right."""
        logits, wanted, target_packing = self.logits(rows)
        best = writable(logits.detach()).argmax(1)
        wrong = target_packing.pad(best != wanted)  # (rows, longest)
        present = torch.from_numpy(target_packing.present).to(self._device)
        return functional.cross_entropy(logits, wanted), (~(wrong & present).any(1)).sum()
