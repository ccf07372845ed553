"""What every head does: encoding sources, running a network in batches, and showing its inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens
from compolab.data.answers import SEQUENCES, Answer, mismatch
from compolab.data.dataset import Dataset
from compolab.learners.inspection import (
    END_MARK,
    START_MARK,
    Attention,
    HiddenStates,
    LogProbability,
)
from compolab.learners.neural.architectures.base import Architecture, States, check_rows
from compolab.learners.neural.batches import Batch, Packing, Sequences, batches_by_length
from compolab.learners.neural.vocabulary import END, START, UNKNOWN, Vocabulary

Floats = NDArray[np.float32]
Loss = tuple[Tensor, int, Tensor | int]
"""The summed loss of a batch, its number of terms, and how many rows are exactly right."""

_Result = TypeVar("_Result")


def as_array(tensor: Tensor) -> Floats:
    """The tensor's values, on the CPU and in single precision."""
    return tensor.float().numpy(force=True)


def by_row(packed: Tensor, batch: Batch) -> list[Floats]:
    """Turn packed (tokens, ...) into an array of (length, ...) for each row."""
    values, places = as_array(packed), batch.packing.places
    return [values[row[:length]] for row, length in zip(places, batch.lengths, strict=True)]


class Head(ABC):
    """A network's task: how rows become numbers, the loss, predictions and their probabilities."""

    needs: ClassVar[type[Architecture]]
    """The kind of architecture that it fits."""
    answers: ClassVar[tuple[Answer, ...]] = ("sequence",)
    """The kinds of answer that it can give, the narrowest last. All rows must have the same one."""
    refusal: ClassVar[str] = "cannot give this target: {}."
    """What is said of any other row, after the learner's name. The reason fills the braces."""
    has_start_mark: ClassVar[bool] = False
    """Whether a start mark stands before each source."""
    sees_outputs: ClassVar[bool] = False
    """Whether the network reads the target too, after an end mark."""
    shares_vocabulary: ClassVar[bool] = False
    """Whether sources and targets have one vocabulary, whatever the architecture."""
    positions_at_once: ClassVar[int] = 16_384
    """The size of a batch outside training."""

    def __init__(self, network: Any) -> None:
        self.network, self.facts = network, network.blueprint.facts
        self.device = next(network.parameters()).device
        self.source_vocabulary = Vocabulary(self.facts["source_symbols"])
        self.target_vocabulary = Vocabulary(self.facts["target_symbols"])

    @classmethod
    def check(cls, kind: str, datasets: list[Dataset]) -> None:
        """Refuse rows that the learner `kind` cannot answer. The first data set is the training rows."""
        train = datasets[0]
        # The kind that most rows have, so that the odd row is the one to be named.
        answers = cls.answers if train.answer in SEQUENCES else cls.answers[-1:]
        answer = min(
            answers, key=lambda option: sum(bool(mismatch(option, pair)) for pair in train)
        )
        check_rows(datasets, partial(mismatch, answer), f"{kind} {cls.refusal}")

    @classmethod
    def survey(cls, train: Dataset) -> dict[str, Any]:
        """What it needs to know of the training rows besides their symbols, for JSON."""
        return {}

    @staticmethod
    def count_outputs(symbols: int) -> int:
        """How many outputs the architecture must have, where the targets have this many symbols."""
        return symbols

    @abstractmethod
    def encode_target(self, target: Tokens) -> Sequence[float]:
        """The row of numbers that `loss` gets for this target: all integers, or all floats."""

    @abstractmethod
    def loss(self, source: Batch, target: Batch) -> Loss:
        """How well the network does on a batch."""

    @abstractmethod
    def predict(self, sources: Sequence[Tokens]) -> Sequence[Tokens | None]:
        """The output for each source, or None for no answer."""

    def log_probabilities(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[LogProbability]:
        """The log-probability of each output given its source, if the head has any."""
        raise CompolabError(
            "this network gives no probabilities. For those, train it with --set head=classification."
        )

    def encode_sources(self, sources: Sequence[Tokens], *, training: bool = False) -> Sequences:
        """The network's input for each source. An empty one without marks reads a vector of zeros."""
        before, after = [START] * self.has_start_mark, [END] * self.sees_outputs
        number = self.source_vocabulary.number
        numbers = [before + number(source) + after or [UNKNOWN] for source in sources]
        return Sequences(self.network.arrange(sources, numbers, training=training))

    def encode_targets(self, targets: Sequence[Tokens]) -> Sequences:
        """The numbers that `encode_target` gives for each target."""
        rows = list(map(self.encode_target, targets))
        are_real = any(
            isinstance(number, float | np.floating) for row in rows for number in row[:1]
        )
        return Sequences(rows, np.float32 if are_real else np.int64)

    @torch.no_grad()
    def in_batches(
        self,
        compute: Callable[..., Iterable[_Result]],
        sources: Sequence[Tokens],
        outputs: Sequence[Tokens] | None = None,
        *,
        positions: int | None = None,
        unpadded: bool = False,
    ) -> list[_Result]:
        """What `compute(source)` or `compute(source, target)` gives for each row of its batches."""
        sides = [self.encode_sources(sources), *([self.encode_targets(outputs)] if outputs else [])]
        lengths = np.sum([side.lengths for side in sides], 0)
        size = positions or self.positions_at_once
        results: dict[int, _Result] = {}
        for rows in batches_by_length(lengths, size, equal=unpadded):
            batches = (side.batch(rows, self.device) for side in sides)
            results.update(zip(rows.tolist(), compute(*batches), strict=True))
        return [results[row] for row in range(len(sources))]

    def hidden_states(self, sources: Sequence[Tokens]) -> list[HiddenStates]:
        """What each layer holds at each token of each source."""
        return self._states_at(self.network.states, sources)

    def _states_at(
        self, states: Callable[..., States], *sides: Sequence[Tokens]
    ) -> list[HiddenStates]:
        """The `states` at the last side's tokens, without those at its marks."""

        def compute(*batches: Batch) -> list[dict[str, Floats]]:
            layers = {name: by_row(layer, batches[-1]) for name, layer in states(*batches).items()}
            rows = range(len(batches[-1]))
            return [{name: layer[row] for name, layer in layers.items()} for row in rows]

        def without_marks(tokens: Tokens, layers: dict[str, Floats]) -> HiddenStates:
            inside = slice(self.has_start_mark, self.has_start_mark + len(tokens))
            return HiddenStates(tokens, {name: layer[inside] for name, layer in layers.items()})

        return list(map(without_marks, sides[-1], self.in_batches(compute, *sides, unpadded=True)))

    def attention(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[dict[str, Attention]]:
        """For each source, the attention of each named layer while the network writes this output."""
        return list(map(self._row_attention, sources, outputs))

    @torch.no_grad()
    def _row_attention(self, source: Tokens, output: Tokens) -> dict[str, Attention]:
        row, opened = np.arange(1), (START_MARK,) * self.has_start_mark + source
        read = self.encode_sources([source]).batch(row, self.device)
        written = (
            self.encode_targets([output]).batch(row, self.device) if self.sees_outputs else None
        )

        def labels(packing: Packing) -> Tokens:
            """The tokens and marks of the source, of the target, or of both in one row."""
            if packing is read.packing:
                return opened + (END_MARK,) * self.sees_outputs
            before = () if written and packing is written.packing else opened
            return (*before, START_MARK, *output)

        return {
            name: Attention(labels(queries), labels(keys), as_array(weights[0]))
            for name, (queries, keys, weights) in self.network.attention(read, written).items()
        }
