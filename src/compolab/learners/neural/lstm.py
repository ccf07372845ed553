"""The attention LSTM in its three sizes."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from compolab.learners.neural.footprint import Counts
from compolab.learners.neural.seq2seq_learner import Seq2SeqLearner
from compolab.learners.neural.settings import SHORT_TRAINING, Seq2SeqSettings

if TYPE_CHECKING:
    from compolab.learners.neural.seq2seq import Seq2SeqNetwork


class LstmSettings(Seq2SeqSettings):
    """The network of Valvoda et al. (2022)."""

    embedding: int = Field(100, ge=1, le=8192)
    """Size of a symbol's vector."""
    hidden: int = Field(200, ge=1, le=8192)
    """Units in each layer, and in each direction of the encoder."""
    layers: int = Field(2, ge=1, le=32)
    """Layers in the encoder, and in the decoder."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """The share of each layer's inputs that is dropped in training."""


class Lstm(Seq2SeqLearner[LstmSettings]):
    """The attention LSTM of Valvoda et al.: 2 layers of 200, for 100,000 steps."""

    kind = "lstm"
    settings_model = LstmSettings

    def _row_sizes(self, sources: Counts, targets: Counts) -> tuple[Counts, Counts | int]:
        # The scores, their softmax and its gradient.
        return np.maximum(sources, targets) + 2, 3 * sources * targets

    def build_network(self, source_symbols: int, target_symbols: int) -> "Seq2SeqNetwork":
        """A new network for vocabularies of these sizes."""
        from compolab.learners.neural.attention_lstm import AttentionLstm

        return AttentionLstm(
            source_symbols,
            target_symbols,
            embedding=self.settings.embedding,
            hidden=self.settings.hidden,
            depth=self.settings.layers,
            dropout=self.settings.dropout,
        )


class LargeLstm(Lstm):
    """The paper's larger LSTM: 2 layers of 300."""

    kind = "lstm-large"
    settings_model = LstmSettings.with_defaults(hidden=300)


class SmallLstm(Lstm):
    """An attention LSTM with 1 layer of 64, which trains in about a minute on one core."""

    kind = "lstm-small"
    settings_model = LstmSettings.with_defaults(
        embedding=32,
        hidden=64,
        layers=1,
        dropout=0.1,
        steps=4000,
        learning_rate=0.02,
        **SHORT_TRAINING,
    )
