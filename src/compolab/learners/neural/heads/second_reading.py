"""The head that stands in for `seq2seq` where some positions of the targets are unscored."""

from typing import Any, NoReturn

from torch import Tensor

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens
from compolab.learners.neural.architectures.base import EncoderDecoder
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.heads.tagging import TaggingHead
from compolab.learners.neural.vocabulary import MARKERS


class SecondReadingHead(TaggingHead):
    """The decoder reads the source again, in place of the target, and tags each of its tokens.

    An unscored position has no token to feed back, and a decoder cannot know which positions those are.
    """

    needs = EncoderDecoder
    network: EncoderDecoder
    answers = ("aligned",)
    refusal = "tags each token where positions are unscored, but {}."
    sees_outputs = shares_vocabulary = True

    @staticmethod
    def count_outputs(symbols: int) -> int:
        """The markers are among them, as the decoder's inputs and outputs have one vocabulary."""
        return MARKERS + symbols

    def _logits(self, source: Batch, rows: Integers, positions: Integers) -> Tensor:
        again = Batch(source.numbers[:, :-1], source.lengths - 1, source.device)
        places = again.on_device(again.packing.places[rows, positions])
        return self.network.next_logits(source, again)[places, MARKERS:]

    def output_limit(self, source: Tokens) -> None:
        """Nothing is cut off."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise CompolabError(
            "this network was trained with unscored positions, so it tags each token and writes "
            "no sequence whose alternatives, decoder states or attention could be shown"
        )

    alternatives = decoder_states = attention = _refuse
