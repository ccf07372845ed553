"""The learner `transformer`."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from compolab.learners.neural.footprint import Counts
from compolab.learners.neural.seq2seq_learner import Seq2SeqLearner
from compolab.learners.neural.settings import SHORT_TRAINING, Seq2SeqSettings

if TYPE_CHECKING:
    from compolab.learners.neural.seq2seq import Seq2SeqNetwork


class TransformerSettings(Seq2SeqSettings):
    """The network of Vaswani et al. (2017), with its norms before each block."""

    positions: Literal["rotary", "sinusoidal", "learned", "alibi", "none"] = "rotary"
    """How positions are told apart: rotary, sinusoidal, learned, alibi or none."""
    hidden: int = Field(64, ge=2, le=8192)
    """Size of a token's vector."""
    heads: int = Field(4, ge=1, le=128)
    """Attention heads, which share `hidden` between them."""
    layers: int = Field(2, ge=1, le=64)
    """Layers in the encoder, and in the decoder."""
    feedforward: int = Field(128, ge=1, le=65_536)
    """Units in each layer's feed-forward block."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The share of each block's outputs that is dropped in training."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.hidden % (2 * self.heads):
            raise ValueError(
                f"hidden must be a multiple of twice the heads, which is {2 * self.heads}"
            )
        return self


class Transformer(Seq2SeqLearner[TransformerSettings]):
    """A small encoder-decoder Transformer, which trains in about a minute on one core."""

    kind = "transformer"
    settings_model = TransformerSettings.with_defaults(
        steps=2000,
        learning_rate=0.005,
        **SHORT_TRAINING,
    )

    def _row_sizes(self, sources: Counts, targets: Counts) -> tuple[Counts, Counts | int]:
        pairs = sources**2 + sources * targets + targets**2
        return np.maximum(sources, targets) + 2, self.settings.layers * self.settings.heads * pairs

    def build_network(self, source_symbols: int, target_symbols: int) -> "Seq2SeqNetwork":
        """A new network for vocabularies of these sizes."""
        from compolab.learners.neural.transformer_network import TransformerNetwork

        return TransformerNetwork(source_symbols, target_symbols, self.settings)
