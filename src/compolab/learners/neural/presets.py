"""The networks that have a name: each an architecture, a head, and settings with their defaults.

Nothing here imports PyTorch. A preset's first line is what `compolab list` says of it.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from compolab.core.limits import MOST_ROWS
from compolab.learners.neural.mixers import MIXERS
from compolab.learners.neural.mixers.settings import OPTIONS, MixerSettings, option_names
from compolab.learners.neural.settings import SHORT_TRAINING, AnswerSettings, Seq2SeqSettings

WIDEST_CNN = 10_000


class Preset:
    """The attributes from which `learner_of` makes a learner. They may replace any of `Learner`'s."""

    architecture: ClassVar[str | type]
    """A name in `ARCHITECTURES`, or a class."""
    head: ClassVar[str | None] = None
    """A name in `HEADS`. Without one, the setting `head` chooses, or else the kind of answer."""
    abilities: ClassVar[tuple[str, ...]] = ("log_probabilities",)
    """The methods of the head that the learner offers, besides `predict`."""
    stored_under: ClassVar[str | None] = None
    """The first part of the name of every stored weight, if there is one."""

    @classmethod
    def revision(cls, given: Mapping[str, Any]) -> int:
        """`delta` has gained its convolution, and weights are matched more closely."""
        is_convolved = "delta" in given.get("mixer", ()) and given.get("convolution") is None
        return int(is_convolved or bool(given.get("match_weights")))


class Seq2SeqPreset(Preset):
    """A network that writes sequences, and shows all of its inside."""

    head = "seq2seq"
    abilities: ClassVar[tuple[str, ...]] = (
        *("log_probabilities", "alternatives", "output_limit"),
        *("hidden_states", "decoder_states", "attention"),
    )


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


class LstmPreset(Seq2SeqPreset):
    """The attention LSTM of Valvoda et al.: 2 layers of 200, for 100,000 steps."""

    kind, architecture = "lstm", "attention-lstm"
    settings_model = LstmSettings


class LargeLstmPreset(LstmPreset):
    """The paper's larger LSTM: 2 layers of 300."""

    kind = "lstm-large"
    settings_model = LstmSettings.with_defaults(hidden=300)


class SmallLstmPreset(LstmPreset):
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
        if self.hidden % (twice := 2 * self.heads):
            raise ValueError(f"hidden must be a multiple of twice the heads, which is {twice}")
        return self


class TransformerPreset(Seq2SeqPreset):
    """A small encoder-decoder Transformer, which trains in about a minute on one core."""

    kind = architecture = "transformer"
    settings_model = TransformerSettings.with_defaults(
        steps=2000, learning_rate=0.005, **SHORT_TRAINING
    )


class TaggerPreset(Preset):
    """A causal network of any mixer that gives one output for each input, and never sees outputs."""

    kind, architecture, head = "tagger", "backbone", "tagging"
    abilities: ClassVar[tuple[str, ...]] = "log_probabilities", "hidden_states", "attention"
    code_settings = MappingProxyType({"mixer": MIXERS})
    settings_model = MixerSettings.with_defaults(
        steps=600, batch_size=32, learning_rate=0.01, **SHORT_TRAINING
    )

    @classmethod
    def setting_names(cls, given: Mapping[str, Any]) -> list[str]:
        """Of the mixers' options, only those that its own mixers take."""
        ours = (name for name in cls.settings_model.model_fields if name not in OPTIONS)
        return [*ours, *option_names(given)]


class DecoderSettings(MixerSettings, Seq2SeqSettings):
    """The blocks of a tagger, and how they decode."""

    model_config = MixerSettings.model_config


class DecoderPreset(Seq2SeqPreset, TaggerPreset):
    """A decoder-only network of any mixer, which reads the source and then writes the target."""

    kind, stored_under = "decoder", "module"
    settings_model = DecoderSettings.with_defaults(
        steps=2000, batch_size=32, learning_rate=0.005, **SHORT_TRAINING
    )


class CnnSettings(AnswerSettings):
    """The network of Bezema (2019)."""

    batch_size: int | None = Field(None, ge=1, le=MOST_ROWS)
    """Rows per update. Unset, it is 64, or 750 from 5,000 expressions on, as in the thesis."""
    width: int | None = Field(None, ge=1, le=WIDEST_CNN)
    """The most tokens in an input. Unset, the most in the task, or else in the training rows."""
    dense_activation: Literal["none", "relu", "tanh"] = "none"
    """The activation between the dense layers. The thesis names none."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """The share of the last feature maps that is dropped in training."""


class CnnPreset(Preset):
    """The CNN of Bezema: two convolutions and three dense layers give one answer."""

    kind = architecture = "cnn"
    settings_model = CnnSettings.with_defaults(head="classification", learning_rate=0.0001)


class RecurrentSettings(AnswerSettings):
    """The recurrent networks of Hupkes, Veldhoen and Zuidema (2018)."""

    embedding: int = Field(2, ge=1, le=8192)
    """Size of a symbol's vector."""
    hidden: int = Field(15, ge=1, le=8192)
    """Units in the recurrent layer."""


class SrnPreset(Preset):
    """The simple recurrent network of Hupkes et al.: 15 units give one answer."""

    kind = architecture = "srn"
    abilities = "log_probabilities", "hidden_states"
    settings_model = RecurrentSettings.with_defaults(batch_size=24)


class GruPreset(SrnPreset):
    """The GRU of Hupkes et al.: 15 units give one answer."""

    kind = architecture = "gru"


class LstmClassifierPreset(SrnPreset):
    """The LSTM of Paperno: 256 units give one answer."""

    kind, architecture = "lstm-classifier", "lstm"
    settings_model = RecurrentSettings.with_defaults(
        head="classification", embedding=256, hidden=256, batch_size=32, weight_decay=0.01
    )


class TreeSettings(AnswerSettings):
    """The TreeRNN of Hupkes, Veldhoen and Zuidema (2018)."""

    hidden: int = Field(2, ge=1, le=8192)
    """Size of the vector of a symbol, and of a node."""


class TreePreset(Preset):
    """The TreeRNN of Hupkes et al.: follows the brackets to one answer."""

    kind = architecture = "tree-rnn"
    settings_model = TreeSettings.with_defaults(batch_size=24)


class BagSettings(AnswerSettings):
    """A small network over word counts."""

    hidden: int = Field(64, ge=1, le=8192)
    """Units in the hidden layer."""


class BagPreset(Preset):
    """Baseline: one answer from the counts of the words, blind to their order."""

    kind = architecture = "bag-of-words"
    settings_model = BagSettings.with_defaults(epochs=50, learning_rate=0.01, schedule="linear")
    is_baseline = True
