"""The learners that give one answer, with the settings of the papers that they come from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from compolab.core.errors import CompolabError
from compolab.core.limits import MOST_ROWS
from compolab.core.resources import require_memory
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.learners.inspection import HiddenStates
from compolab.learners.neural.answering.brackets import compose
from compolab.learners.neural.answering.learner import PADDING, AnswerLearner, AnswerSettings
from compolab.learners.neural.footprint import Counts
from compolab.learners.neural.vocabulary import MARKERS, UNKNOWN

if TYPE_CHECKING:
    from torch import nn

# The thesis has batches of 64 for its 3,600 rows, and of 750 for its 33,750.
_CNN_BATCHES, _CNN_MANY_ROWS = (64, 750), 15_000
_CNN_WIDEST = 10_000


class CnnSettings(AnswerSettings):
    """The network of Bezema (2019)."""

    batch_size: int | None = Field(None, ge=1, le=MOST_ROWS)
    """Rows per update. Unset, it is 64, or 750 from 5,000 expressions on, as in the thesis."""
    width: int | None = Field(None, ge=1, le=_CNN_WIDEST)
    """The most tokens in an input. Unset, the most in the task, or else in the training rows."""
    dense_activation: Literal["none", "relu", "tanh"] = "none"
    """The activation between the dense layers. The thesis names none."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """The share of the last feature maps that is dropped in training."""


class Convolutional(AnswerLearner[CnnSettings]):
    """The CNN of Bezema: two convolutions and three dense layers give one answer."""

    kind = "cnn"
    settings_model = CnnSettings.with_defaults(head="classification", learning_rate=0.0001)
    copies = 3

    def build_network(self, source_symbols: int, outputs: int) -> "nn.Module":
        """A new network, with a channel for each symbol and none for the markers."""
        from compolab.learners.neural.answering.cnn import Cnn

        return Cnn(
            max(1, source_symbols - MARKERS),
            outputs,
            width=self._facts["width"],
            dropout=self.settings.dropout,
            activation=self.settings.dense_activation,
        )

    def batch_size(self, rows: int) -> int:
        """The setting, or the thesis's size for about this many rows."""
        return self.settings.batch_size or _CNN_BATCHES[rows >= _CNN_MANY_ROWS]

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Also refuse sources that are wider than the network, and more padding than memory holds."""
        row = max(range(len(train)), key=lambda row: len(train[row][0]))
        if (width := self._width(train)) > _CNN_WIDEST:
            raise CompolabError(
                f"{train.place(row)}: the cnn would pad every row to {width:,} tokens, and its limit "
                f"is {_CNN_WIDEST:,}. Remove the longest rows, or use a learner such as gru."
            )
        what = "width" if self.settings.width else train.place(row)
        require_memory(
            12 * self.copies * len(train) * width,
            f"{what}: padding {len(train):,} rows to {width:,} tokens",
            "Remove the longest rows, or use a learner such as gru.",
        )
        super().check(train, *others)
        for data in filter(None, (train, *others)):
            self._require_room(data.sources, width, data)

    def encode(self, sources: list[Tokens], *, training: bool) -> list[list[int]]:
        """Padded on the right and, for training, also on the left and on both sides."""
        width, number = self._facts["width"], self._source_vocabulary.number
        self._require_room(sources, width, None)
        rows = [
            ([each - MARKERS for each in number(source)], width - len(source)) for source in sources
        ]
        return [
            [PADDING] * (left := room * halves // 2) + channels + [PADDING] * (room - left)
            for halves in ((0, 2, 1) if training else (0,))
            for channels, room in rows
        ]

    def _row_sizes(self, sources: Counts, targets: Counts) -> tuple[Counts, Counts | int]:
        return np.ones_like(sources), 0  # its first dense layer spans all positions

    def _width(self, train: Dataset) -> int:
        return self.settings.width or train.longest_source or max(1, *map(len, train.sources))

    def _survey(self, train: Dataset) -> dict[str, Any]:
        return super()._survey(train) | {"width": self._width(train)}

    @staticmethod
    def _require_room(sources: list[Tokens], width: int, data: Dataset | None) -> None:
        row = max(range(len(sources)), key=lambda row: len(sources[row]))
        if (length := len(sources[row])) > width:
            raise CompolabError(
                f"{data.place(row) if data else f'input {row + 1}'}: the source has {length} tokens, "
                f"and the cnn's width is {width}. Train it with --set width={length} or more."
            )


class RecurrentSettings(AnswerSettings):
    """The recurrent networks of Hupkes, Veldhoen and Zuidema (2018)."""

    embedding: int = Field(2, ge=1, le=8192)
    """Size of a symbol's vector."""
    hidden: int = Field(15, ge=1, le=8192)
    """Units in the recurrent layer."""


class Srn(AnswerLearner[RecurrentSettings]):
    """The simple recurrent network of Hupkes et al.: 15 units give one answer."""

    kind = "srn"
    settings_model = RecurrentSettings.with_defaults(batch_size=24)
    cell: ClassVar[str] = "srn"

    def build_network(self, source_symbols: int, outputs: int) -> "nn.Module":
        """A new network for a vocabulary of this size."""
        from compolab.learners.neural.answering.networks import Recurrent

        settings = self.settings
        return Recurrent(
            self.cell, source_symbols, outputs, embedding=settings.embedding, hidden=settings.hidden
        )

    def hidden_states(self, sources: Sequence[Tokens]) -> list[HiddenStates]:
        """The embedding, and the recurrent layer's state after each token."""
        from compolab.learners.neural.inspecting import hidden_states

        with self._inspecting():
            encoded = [self._source_vocabulary.number(source) or [UNKNOWN] for source in sources]
            return hidden_states(self.network, sources, encoded, first=0)


class Gru(Srn):
    """The GRU of Hupkes et al.: 15 units give one answer."""

    kind = cell = "gru"


class LstmClassifier(Srn):
    """The LSTM of Paperno: 256 units give one answer."""

    kind, cell = "lstm-classifier", "lstm"
    settings_model = RecurrentSettings.with_defaults(
        head="classification", embedding=256, hidden=256, batch_size=32, weight_decay=0.01
    )


class TreeSettings(AnswerSettings):
    """The TreeRNN of Hupkes, Veldhoen and Zuidema (2018)."""

    hidden: int = Field(2, ge=1, le=8192)
    """Size of the vector of a symbol, and of a node."""


class Tree(AnswerLearner[TreeSettings]):
    """The TreeRNN of Hupkes et al.: follows the brackets to one answer."""

    kind = "tree-rnn"
    settings_model = TreeSettings.with_defaults(batch_size=24)

    def build_network(self, source_symbols: int, outputs: int) -> "nn.Module":
        """A new network for a vocabulary of this size."""
        from compolab.learners.neural.answering.networks import TreeRnn

        return TreeRnn(source_symbols, outputs, size=self.settings.hidden)

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Also refuse brackets that do not match."""
        super().check(train, *others)
        for data in filter(None, (train, *others)):
            for row, source in enumerate(data.sources):
                try:
                    compose(source, range(len(source)), 0)
                except CompolabError as error:
                    raise CompolabError(f"{data.place(row)}: {error}") from None

    def encode(self, sources: list[Tokens], *, training: bool) -> list[list[int]]:
        """Each source's tree."""
        vocabulary = self._source_vocabulary
        return [compose(source, vocabulary.number(source), len(vocabulary)) for source in sources]


class BagSettings(AnswerSettings):
    """A small network over word counts."""

    hidden: int = Field(64, ge=1, le=8192)
    """Units in the hidden layer."""


class Bag(AnswerLearner[BagSettings]):
    """Baseline: one answer from the counts of the words, blind to their order."""

    kind = "bag-of-words"
    settings_model = BagSettings.with_defaults(epochs=50, learning_rate=0.01, schedule="linear")
    is_baseline = True

    def _row_sizes(self, sources: Counts, targets: Counts) -> tuple[Counts, Counts | int]:
        return np.ones_like(sources), 0

    def build_network(self, source_symbols: int, outputs: int) -> "nn.Module":
        """A new network for a vocabulary of this size."""
        from compolab.learners.neural.answering.networks import BagOfWords

        return BagOfWords(source_symbols, outputs, hidden=self.settings.hidden)
