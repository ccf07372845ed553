"""The head that gives one label for each token of a source, in one pass."""

from typing import Any, ClassVar, cast

import numpy as np
from torch import Tensor

from compolab.core.errors import CompolabError
from compolab.core.symbols import UNSCORED, Tokens
from compolab.data.answers import SEQUENCES, Answer
from compolab.data.dataset import Dataset
from compolab.learners.neural.architectures.base import Architecture, CausalNetwork
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.heads.base import Floats, Loss, as_array
from compolab.learners.neural.heads.classification import ClassificationHead
from compolab.learners.neural.heads.cross_entropy import UNKNOWN_LABEL, cross_entropy

_NO_TAG = UNKNOWN_LABEL - 1


class TaggingHead(ClassificationHead):
    """Classification at every position or, where each row has one answer, at the last."""

    needs: ClassVar[type[Architecture]] = CausalNetwork
    answers: ClassVar[tuple[Answer, ...]] = "aligned", "label"
    refusal = (
        "gives one output for each input, or one for each row, but {}. "
        "For other pairs, use the learner decoder."
    )
    has_start_mark = True
    positions_at_once = 8192

    @classmethod
    def survey(cls, train: Dataset) -> dict[str, Any]:
        """Whether every position has a tag, or only the last."""
        if not any(train.targets):
            raise CompolabError("a tagger has nothing to learn: every training target is empty")
        is_aligned = all(len(source) == len(target) for source, target in train)
        facts = {"tags_every_position": is_aligned and train.answer in SEQUENCES}
        return facts | ({"has_unscored": True} if train.has_unscored else {})

    def encode_target(self, target: Tokens) -> list[int]:
        """The number of each tag's output, or of no tag where a position is unscored."""
        numbers = super().encode_target(target)
        if not self.facts.get("has_unscored"):
            return numbers
        pairs = zip(target, numbers, strict=True)
        return [_NO_TAG if tag == UNSCORED else number for tag, number in pairs]

    def _logits(self, source: Batch, rows: Integers, positions: Integers) -> Tensor:
        """(tags, labels) at these positions of these rows, where the start mark is position 0."""
        return cast(Tensor, self.network(source, source.packing.places[rows, positions]))

    def loss(self, source: Batch, target: Batch) -> Loss:
        """Cross-entropy per scored tag. A row's tags belong to its last tokens, be they all or one."""
        rows, places = target.packing.owners, target.packing.positions
        is_scored = target.numbers[rows, places] != _NO_TAG
        rows, places = rows[is_scored], places[is_scored]
        ends = source.lengths - self.sees_outputs
        logits = self._logits(source, rows, (ends - target.lengths)[rows] + places)
        return cross_entropy(logits, target.numbers[rows, places], target, rows)

    def _scores(self, source: Batch) -> list[Floats]:
        ends = source.lengths - self.sees_outputs
        rows, positions = (np.arange(ends.max()) < ends[:, None]).nonzero()
        scores = as_array(self._logits(source, rows, positions).log_softmax(1))
        first = 1 if self.facts["tags_every_position"] else -1
        return [row[first:] for row in np.split(scores, ends.cumsum()[:-1])]

    def _label_scores(self, labels: Integers, scores: Floats) -> Floats:
        """An unscored position adds nothing."""
        is_scored = labels != _NO_TAG
        return np.where(is_scored, super()._label_scores(labels * is_scored, scores), 0)
