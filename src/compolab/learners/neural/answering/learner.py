"""The learner around any network that gives one answer."""

from abc import abstractmethod
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from pydantic import Field

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens, format_tokens
from compolab.data.answers import as_integer
from compolab.data.dataset import Dataset
from compolab.learners.inspection import LogProbability
from compolab.learners.neural.learner import NeuralLearner
from compolab.learners.neural.settings import GREATEST_FACTOR, MOST_STEPS, TrainingSettings
from compolab.learners.neural.vocabulary import MARKERS

if TYPE_CHECKING:
    from torch import nn

    from compolab.learners.neural.answering.objective import Answers

PADDING = -1


class AnswerSettings(TrainingSettings):
    """How a network that gives one answer is trained."""

    steps: int | None = Field(None, ge=1, le=MOST_STEPS)
    """Updates of the weights, in place of `epochs`."""
    epochs: int | None = Field(100, ge=1, le=MOST_STEPS)
    """Passes over the training rows."""
    clip_norm: float | None = Field(None, ge=0, le=GREATEST_FACTOR)
    """A gradient with a greater norm is scaled down to this one."""
    head: Literal["classification", "regression"] | None = None
    """One unit per answer seen, or one number. Unset, it regresses if the answers are integers."""


SettingsType = TypeVar("SettingsType", bound=AnswerSettings)


class AnswerLearner(NeuralLearner[SettingsType]):
    """A subclass supplies a network from encoded sources, padded and on the CPU, to (rows, outputs).

    Regression predicts standardised targets, and its answers are rounded to integers.
    """

    @abstractmethod
    def build_network(self, source_symbols: int, outputs: int) -> "nn.Module":
        """A new network for a vocabulary of this size, markers included."""

    def encode(self, sources: list[Tokens], *, training: bool) -> list[list[int]]:
        """The network's input for each row, which is never empty. By default, token numbers."""
        return [self._source_vocabulary.number(source) or [PADDING] for source in sources]

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Refuse targets that are not one token, or for regression not an integer."""
        regresses = self._regresses(train)
        for data in filter(None, (train, *others)):
            for row, target in enumerate(data.targets):
                if len(target) != 1:
                    raise CompolabError(
                        f"{data.place(row)}: {self.kind} gives one answer, but the target "
                        f"{format_tokens(target)!r} has {len(target)} tokens. "
                        "For sequences, use a learner such as lstm-small."
                    )
                if regresses and as_integer(target) is None:
                    raise CompolabError(
                        f"{data.place(row)}: regression needs integers, and the target {target[0]!r} "
                        "is not one. Pass --set head=classification."
                    )
        super().check(train, *others)

    def _regresses(self, train: Dataset) -> bool:
        if self.settings.head is None:
            return train.answer == "integer"
        return bool(self.settings.head == "regression")

    def _survey(self, train: Dataset) -> dict[str, Any]:
        if not self._regresses(train):
            return {"head": "classification"}
        values = [int(target[0]) for target in train.targets]
        return {"head": "regression", "mean": fmean(values), "spread": pstdev(values) or 1.0}

    @property
    def _is_regression(self) -> bool:
        return bool(self._facts["head"] == "regression")

    def _build(self) -> "nn.Module":
        outputs = 1 if self._is_regression else len(self._target_vocabulary.symbols)
        return self.build_network(len(self._source_vocabulary), outputs)

    def _objective(self, data: Dataset, *, training: bool) -> "Answers":
        from compolab.learners.neural.answering.objective import Classification, Regression

        inputs = self.encode(data.sources, training=training)
        targets = [target[0] for target in data.targets] * (self.copies if training else 1)
        if self._is_regression:
            values = (np.array(list(map(float, targets))) - self._facts["mean"]) / self._facts[
                "spread"
            ]
            return Regression(
                self.network, inputs, values.astype(np.float32), self._facts["spread"]
            )
        return Classification(
            self.network, inputs, np.array(self._target_vocabulary.number(targets)) - MARKERS
        )

    def log_probabilities(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[LogProbability]:
        """That of each answer, among those that training had."""
        from scipy.special import log_softmax

        from compolab.learners.neural.answering.objective import run_network
        from compolab.learners.neural.inspecting import labelled

        with self._inspecting():
            if self._is_regression:
                raise CompolabError(
                    f"this {self.kind} gives a number, and no probabilities. For those, train it "
                    "with --set head=classification."
                )
            if not sources:
                return []
            logits = run_network(self.network, self.encode(list(sources), training=False))
        return [
            labelled(output, self._target_vocabulary, scores[None])
            for output, scores in zip(outputs, log_softmax(logits, 1), strict=True)
        ]

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        from compolab.learners.neural.answering.objective import run_network

        if not sources:
            return []
        with self._computing():
            outputs = run_network(self.network, self.encode(sources, training=False))
        if not self._is_regression:
            return [(self._target_vocabulary.symbols[number],) for number in outputs.argmax(1)]
        values = outputs[:, 0].astype(float) * self._facts["spread"] + self._facts["mean"]
        return [(str(round(value)),) if np.isfinite(value) else None for value in values.tolist()]
