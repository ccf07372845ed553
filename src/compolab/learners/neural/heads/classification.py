"""The head that chooses one label for a source."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from compolab.core.symbols import Tokens
from compolab.data.answers import Answer
from compolab.learners.inspection import LogProbability
from compolab.learners.neural.architectures.base import Architecture, Summariser
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.heads.base import Floats, Head, Loss, as_array
from compolab.learners.neural.heads.cross_entropy import UNKNOWN_LABEL, cross_entropy
from compolab.learners.neural.vocabulary import MARKERS


class ClassificationHead(Head):
    """Cross-entropy over the labels that training has."""

    needs: ClassVar[type[Architecture]] = Summariser
    answers: ClassVar[tuple[Answer, ...]] = ("label",)
    refusal = "gives one answer, but {}. For sequences, use a learner such as lstm-small."

    def encode_target(self, target: Tokens) -> list[int]:
        """The number of each label's output."""
        return [number - MARKERS for number in self.target_vocabulary.number(target)]

    def loss(self, source: Batch, target: Batch) -> Loss:
        """Cross-entropy per row."""
        logits, labels = self.network.summary(source), target.numbers[:, 0].copy()
        return cross_entropy(logits, labels, target, np.arange(len(target)))

    def _scores(self, source: Batch) -> list[Floats]:
        """Each row's log-probabilities, as (tokens of its output, labels)."""
        return list(as_array(self.network.summary(source).log_softmax(1))[:, None])

    def predict(self, sources: Sequence[Tokens]) -> list[Tokens]:
        """The likeliest labels."""
        label = self.target_vocabulary.symbols.__getitem__

        def compute(source: Batch) -> list[Tokens]:
            return [tuple(map(label, row.argmax(1).tolist())) for row in self._scores(source)]

        return self.in_batches(compute, sources)

    def _label_scores(self, labels: Integers, scores: Floats) -> Floats:
        return np.where(labels == UNKNOWN_LABEL, -np.inf, scores[range(len(labels)), labels])

    def _scored(self, output: Tokens, scores: Floats) -> LogProbability:
        if len(output) != len(scores):
            return LogProbability(-np.inf)
        labels = np.array(self.encode_target(output), np.int64)
        return LogProbability.of(output, self._label_scores(labels, scores).tolist())

    def log_probabilities(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[LogProbability]:
        """The sum over an output's labels, which the network chooses independently."""
        return list(map(self._scored, outputs, self.in_batches(self._scores, sources)))
