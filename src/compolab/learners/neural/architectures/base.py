"""What an architecture offers a head. A head fits any architecture of the kind that it needs."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from compolab.core.errors import CompolabError
from compolab.core.symbols import Pair, Tokens
from compolab.data.dataset import Dataset
from compolab.learners.neural.attention import AttentionMaps, recording_attention
from compolab.learners.neural.batches import Batch, Integers

States = dict[str, Tensor]
"""Each layer's name, from the embedding upwards, with its packed (tokens, width)."""

Cache = tuple[Tensor, ...]
"""What decoding carries from one token to the next. Each tensor has the rows first."""


class Blueprint(NamedTuple):
    """What an architecture is built from, besides its settings."""

    symbols: int
    """The size of the source vocabulary, markers included."""
    outputs: int
    """How many numbers the head wants for each token or row."""
    facts: dict[str, Any]
    """What the training rows showed. A saved model keeps it as JSON."""
    seed: int = 0
    device: str = "cpu"


def check_rows(
    datasets: list[Dataset], fault: Callable[[Pair], str | None], message: str = "{}"
) -> None:
    """Refuse, with its file and line, the first row for which `fault` gives a reason."""
    for data in datasets:
        for row, pair in enumerate(data):
            if reason := fault(pair):
                raise CompolabError(f"{data.place(row)}: {message.format(reason)}")


class Architecture(nn.Module, ABC):
    """The weights of a network, and what they compute. Every method here is optional."""

    copies: ClassVar[int] = 1
    """How many rows `arrange` makes of each training row, as whole copies one after another."""
    shares_vocabulary: ClassVar[bool] = False
    """Whether it reads a target's symbols, if it is given any, with the source's embedding."""

    def __init__(self, settings: Any, blueprint: Blueprint) -> None:
        super().__init__()
        self.settings, self.blueprint = settings, blueprint

    @classmethod
    def check(cls, settings: Any, datasets: list[Dataset]) -> None:
        """Refuse rows that it cannot read. The first data set is the training rows."""

    @classmethod
    def survey(cls, settings: Any, train: Dataset) -> dict[str, Any]:
        """The facts about the training rows that it needs in its blueprint."""
        return {}

    @staticmethod
    def default_batch_size(rows: int) -> int:
        """The size of a batch where the setting is unset."""
        return rows

    def arrange(
        self, sources: Sequence[Tokens], numbers: list[list[int]], *, training: bool
    ) -> list[list[int]]:
        """The rows of its batches, given the sources and the numbers that the head made of them."""
        return numbers

    def count_weights(self) -> int:
        """Tied weights count once."""
        return sum(weight.numel() for weight in self.parameters())

    def sizes(self, length: int) -> dict[str, Any]:
        """Any figures besides its weights that say how large it is, for rows of this length."""
        return {}

    def row_sizes(self, sources: Integers, targets: Integers) -> tuple[Integers, Integers | int]:
        """The positions and the attention weights that rows of these lengths hold in memory."""
        return sources + targets + 2, 0

    def verify(self, source_length: int, target_length: int | None) -> None:
        """Refuse a user's layers if they see what they must not. A target that is not read is None."""

    def states(self, source: Batch) -> States:
        """What each layer holds at each token."""
        raise NotImplementedError

    def decoder_states(self, source: Batch, target: Batch) -> States:
        """What each layer holds at each token of a target, if it reads one."""
        return {}

    def attention(self, source: Batch, target: Batch | None = None) -> AttentionMaps:
        """The weights of each step of `attending`, for unpadded batches."""
        with recording_attention() as maps:
            if target is None:
                self.states(source)
            else:
                self.decoder_states(source, target)
        return maps


class Summariser(Architecture):
    """An architecture that gives one vector for a whole source."""

    @abstractmethod
    def summary(self, source: Batch) -> Tensor:
        """(rows, outputs)."""


class EncoderDecoder(Architecture):
    """An architecture that predicts each target token from the source and the tokens before it."""

    to_logits: Callable[[Tensor], Tensor]
    resumes = False
    """Whether it has `start` and `step`. Otherwise each step of decoding reads the whole prefix."""
    starts_unpadded = True
    """Whether `start` needs sources of one length, as padding would get into its state."""

    def next_logits(self, source: Batch, target: Batch) -> Tensor:
        """The logits of the token after each one in `target`, as packed (tokens, outputs)."""
        *_, top = self.decoder_states(source, target).values()
        return self.to_logits(top)

    def longest_output(self, source_length: int) -> int:
        """How many tokens its positions leave room for."""
        return sys.maxsize

    def start(self, source: Batch) -> Cache:
        """The state from which `step` decodes."""
        raise NotImplementedError

    def step(self, tokens: Tensor, state: Cache) -> tuple[Tensor, Cache]:
        """Read one token per row. Return the next token's logits, (rows, outputs), and the state."""
        logits, state = self.resume(tokens[:, None], state)
        return logits[:, -1], state

    def resume(self, tokens: Tensor, state: Cache | None) -> tuple[Tensor, Cache]:
        """`step` for (rows, length), which gives the logits as (rows, length, outputs)."""
        raise NotImplementedError


class CausalNetwork(Summariser, EncoderDecoder):
    """An architecture whose states depend on no later token. It needs only `states` and `read_out`.

    It summarises a source by its last state. To write a target it reads a start mark, the source,
    another start mark and the target as one row.
    """

    read_out: Callable[[Tensor], Tensor]
    shares_vocabulary = True

    def forward(self, batch: Batch, wanted: Integers) -> Tensor:
        """(wanted, outputs), for the tokens at these places in the packed order."""
        *_, top = self.states(batch).values()
        return self.read_out(top[batch.on_device(wanted)])

    def summary(self, source: Batch) -> Tensor:
        """The outputs at each row's last token."""
        places = source.packing.places[np.arange(len(source)), source.lengths - 1]
        return self.forward(source, places)

    def next_logits(self, source: Batch, target: Batch) -> Tensor:
        """The outputs at the target's tokens, so that a source token bears no loss."""
        return self.forward(*source.followed_by(target))

    def decoder_states(self, source: Batch, target: Batch) -> States:
        """The layers of `states` at the target's tokens, which follow the source in one row."""
        both, places = source.followed_by(target)
        written = both.on_device(places)
        return {f"decoder {name}": layer[written] for name, layer in self.states(both).items()}

    def start(self, source: Batch) -> Cache:
        """The state after the source, without its end mark."""
        return self.resume(source.padded[:, :-1], None)[1]
