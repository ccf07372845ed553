"""The learner `decoder`."""

from typing import TYPE_CHECKING

from compolab.learners.neural.mixer_learner import MixerLearner
from compolab.learners.neural.mixer_settings import MixerSettings
from compolab.learners.neural.seq2seq_learner import Seq2SeqLearner
from compolab.learners.neural.settings import SHORT_TRAINING, Seq2SeqSettings

if TYPE_CHECKING:
    from compolab.learners.neural.seq2seq import Seq2SeqNetwork


class DecoderSettings(MixerSettings, Seq2SeqSettings):
    """The blocks of a tagger, and how they decode."""

    model_config = MixerSettings.model_config


class Decoder(MixerLearner[DecoderSettings], Seq2SeqLearner[DecoderSettings]):
    """A decoder-only network of any mixer, which reads the source and then writes the target."""

    kind = "decoder"
    shares_vocabulary = True
    resumes = True
    settings_model = DecoderSettings.with_defaults(
        steps=2000, batch_size=32, learning_rate=0.005, **SHORT_TRAINING
    )

    def build_network(self, source_symbols: int, target_symbols: int) -> "Seq2SeqNetwork":
        """A new network for the vocabulary that both sides share."""
        from compolab.learners.neural.backbone import Backbone
        from compolab.learners.neural.decoder_network import DecoderNetwork

        return DecoderNetwork(
            Backbone(source_symbols, target_symbols, self.settings), source_symbols
        )
