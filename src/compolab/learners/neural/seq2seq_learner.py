"""The learner around any network that writes sequences."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import TYPE_CHECKING, Any, TypeVar

from compolab.core.progress import Progress
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.learners.abilities import Alternatives
from compolab.learners.base import FitRecord
from compolab.learners.inspection import Attention, HiddenStates, LogProbability
from compolab.learners.neural.learner import NeuralLearner
from compolab.learners.neural.settings import LONG_ROW, Seq2SeqSettings

if TYPE_CHECKING:
    from compolab.learners.neural.seq2seq import Seq2SeqNetwork, TeacherForcing

SettingsType = TypeVar("SettingsType", bound=Seq2SeqSettings)


class Seq2SeqLearner(NeuralLearner[SettingsType]):
    """Trains by teacher forcing and decodes freely. A subclass supplies the network."""

    network: "Seq2SeqNetwork"

    @abstractmethod
    def build_network(self, source_symbols: int, target_symbols: int) -> "Seq2SeqNetwork":
        """A new network for vocabularies of these sizes."""

    def output_limit(self, source: Tokens) -> int:
        """Well above anything that the training rows suggest for a source of this length."""
        grown = math.ceil(self._facts["greatest_growth"] * len(source))
        return (
            self.settings.max_output_length
            or 3 * int(max(self._facts["longest_target"], grown)) + 10
        )

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        record = super()._fit(train, dev, progress)
        return replace(record, details=record.details | {"sees_outputs": True})

    def _survey(self, train: Dataset) -> dict[str, Any]:
        # One outlier must not let every output grow to its length.
        usual = max(LONG_ROW, 10 * median(map(len, train.targets)))
        lengths = [(len(source), len(target)) for source, target in train if len(target) <= usual]
        return {
            "longest_target": max(target for _, target in lengths),
            "greatest_growth": max(target / max(1, source) for source, target in lengths),
        }

    def _build(self) -> "Seq2SeqNetwork":
        return self.build_network(len(self._source_vocabulary), len(self._target_vocabulary))

    def _objective(self, data: Dataset, *, training: bool) -> "TeacherForcing":
        from compolab.learners.neural.seq2seq import TeacherForcing

        sources = list(map(self._source_vocabulary.encode, data.sources))
        return TeacherForcing(
            self.network, sources, list(map(self._target_vocabulary.encode, data.targets))
        )

    def alternatives(self, sources: Sequence[Tokens], count: int) -> list[Alternatives]:
        """The likeliest outputs that a beam finds, with their log-probabilities."""
        from compolab.learners.neural.decoding import rank

        with self._inspecting():
            encoded = list(map(self._source_vocabulary.encode, sources))
            limits = list(map(self.output_limit, sources))
            found = rank(self.network, encoded, limits, self.settings.beam_size, count)
        return [
            [(self._target_vocabulary.decode(each), score) for each, score in own] for own in found
        ]

    def log_probabilities(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[LogProbability]:
        """The score that a beam gives each output, which includes its end mark."""
        from compolab.learners.neural.inspecting import log_probabilities

        with self._inspecting():
            pairs = Dataset(tuple(zip(sources, outputs, strict=True)))
            return log_probabilities(self._objective(pairs, training=False), outputs)

    def hidden_states(self, sources: Sequence[Tokens]) -> list[HiddenStates]:
        """The states while each source is read."""
        from compolab.learners.neural.inspecting import hidden_states

        with self._inspecting():
            encoded = list(map(self._source_vocabulary.encode, sources))
            return hidden_states(self.network, sources, encoded, first=1)

    def decoder_states(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[HiddenStates]:
        """The states after each token of each output, were the network to write it."""
        from compolab.learners.neural.inspecting import decoder_states

        with self._inspecting():
            read = list(map(self._source_vocabulary.encode, sources))
            written = list(map(self._target_vocabulary.encode, outputs))
            return decoder_states(self.network, outputs, (read, written))

    def attention(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[dict[str, Attention]]:
        """For each source, that of every layer by its name, while the network writes this output."""
        from compolab.learners.neural.inspecting import attention

        with self._inspecting():
            read, written = self._source_vocabulary.encode, self._target_vocabulary.encode
            return [
                attention(self.network, source, output, (read(source), written(output)))
                for source, output in zip(sources, outputs, strict=True)
            ]

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        from compolab.learners.neural.decoding import decode

        encoded = list(map(self._source_vocabulary.encode, sources))
        limits = list(map(self.output_limit, sources))
        with self._computing():
            outputs = decode(self.network, encoded, limits, self.settings.beam_size)
        return list(map(self._target_vocabulary.decode, outputs))
