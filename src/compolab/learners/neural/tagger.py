"""The learner `tagger`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens
from compolab.data.answers import SEQUENCES, Answer, mismatch
from compolab.data.dataset import Dataset
from compolab.learners.inspection import Attention, HiddenStates, LogProbability
from compolab.learners.neural.mixer_learner import MixerLearner
from compolab.learners.neural.mixer_settings import MixerSettings
from compolab.learners.neural.settings import SHORT_TRAINING
from compolab.learners.neural.vocabulary import MARKERS, START

if TYPE_CHECKING:
    from compolab.learners.neural.backbone import Backbone
    from compolab.learners.neural.tagging import Tagging


class Tagger(MixerLearner[MixerSettings]):
    """A causal network of any mixer that gives one output for each input, and never sees outputs.

    Where a row has one answer, it reads the last position. It starts from a start mark.
    """

    kind = "tagger"
    network: "Backbone"
    settings_model = MixerSettings.with_defaults(
        steps=600, batch_size=32, learning_rate=0.01, **SHORT_TRAINING
    )

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Refuse rows that have neither one output for each input nor, throughout, one answer."""
        # The kind that most rows have, so that the odd row is the one to be named.
        kinds: tuple[Answer, ...] = (
            ("aligned", "label") if train.answer in SEQUENCES else ("label",)
        )
        kind = min(kinds, key=lambda kind: sum(bool(mismatch(kind, pair)) for pair in train))
        for data in filter(None, (train, *others)):
            for row, pair in enumerate(data):
                if reason := mismatch(kind, pair):
                    raise CompolabError(
                        f"{data.place(row)}: tagger gives one output for each input, or one for "
                        f"each row, but {reason}. For other pairs, use the learner decoder."
                    )
        if not any(train.targets):
            raise CompolabError("tagger has nothing to learn: every training target is empty")
        super().check(train, *others)

    def _survey(self, train: Dataset) -> dict[str, Any]:
        is_aligned = all(len(source) == len(target) for source, target in train)
        return {"tags_every_position": is_aligned and train.answer in SEQUENCES}

    def _build(self) -> "Backbone":
        from compolab.learners.neural.backbone import Backbone

        outputs = len(self._target_vocabulary.symbols)
        return Backbone(len(self._source_vocabulary), outputs, self.settings)

    def _encode(self, sources: Sequence[Tokens]) -> list[list[int]]:
        return [[START, *self._source_vocabulary.number(source)] for source in sources]

    def _objective(self, data: Dataset, *, training: bool) -> "Tagging":
        from compolab.learners.neural.tagging import Tagging

        tags = [
            [number - MARKERS for number in self._target_vocabulary.number(target)]
            for target in data.targets
        ]
        return Tagging(self.network, self._encode(data.sources), tags)

    def _scores(self, sources: Sequence[Tokens]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Each source's index, with the log-probabilities at the positions that have an output."""
        from compolab.learners.neural.tagging import tag_scores

        first = 1 if self._facts["tags_every_position"] else -1
        for row, scores in tag_scores(self.network, self._encode(sources)):
            yield row, scores[first:]

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        outputs: list[Tokens | None] = [None] * len(sources)
        with self._computing():
            for row, scores in self._scores(sources):
                outputs[row] = self._target_vocabulary.decode((scores.argmax(1) + MARKERS).tolist())
        return outputs

    def log_probabilities(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[LogProbability]:
        """The sum over the tags, which the network chooses independently."""
        from compolab.learners.neural.inspecting import labelled

        with self._inspecting():
            found = {
                row: labelled(outputs[row], self._target_vocabulary, scores)
                for row, scores in self._scores(sources)
            }
        return [found[row] for row in range(len(sources))]

    def hidden_states(self, sources: Sequence[Tokens]) -> list[HiddenStates]:
        """The embedding, and what each block passes on."""
        from compolab.learners.neural.inspecting import hidden_states

        with self._inspecting():
            return hidden_states(self.network, sources, self._encode(sources), first=1)

    def attention(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[dict[str, Attention]]:
        """That of each block that has any. A tagger never sees its outputs."""
        from compolab.learners.neural.inspecting import self_attention

        with self._inspecting():
            rows = zip(sources, self._encode(sources), strict=True)
            return [self_attention(self.network, source, encoded) for source, encoded in rows]
