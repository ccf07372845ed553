"""What a sequence-to-sequence network must offer, and the loss that it is trained on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.packing import Integers, Packing, Sequences
from compolab.learners.neural.vocabulary import START, UNKNOWN

State = tuple[Tensor, ...]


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

    def __len__(self) -> int:
        return len(self._sources.lengths)

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor]:
        """The mean loss on `rows`, and how many of them are exactly right."""
        source_packing = Packing.of(self._sources.lengths[rows])
        target_packing = Packing.of(self._targets.lengths[rows] - 1)
        source = self._sources.packed(rows, source_packing, self._device)
        before = self._targets.packed(rows, target_packing, self._device)
        wanted = self._targets.packed(rows, target_packing, self._device, skip=1)
        logits = self._network(source, source_packing, before, target_packing)
        best = writable(logits.detach()).argmax(1)
        wrong = target_packing.pad(best != wanted)  # (rows, longest)
        present = torch.from_numpy(target_packing.present).to(self._device)
        return functional.cross_entropy(logits, wanted), (~(wrong & present).any(1)).sum()
