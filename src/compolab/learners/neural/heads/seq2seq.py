"""The head that writes a sequence, token by token."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any, TypeVar

import numpy as np

from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.learners.abilities import Alternatives
from compolab.learners.inspection import END_MARK, HiddenStates, LogProbability
from compolab.learners.neural.architectures.base import EncoderDecoder
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.heads.base import Head, Loss, by_row
from compolab.learners.neural.heads.cross_entropy import cross_entropy
from compolab.learners.neural.heads.search import beam_search, greedy_search, mask_markers
from compolab.learners.neural.settings import LONG_ROW
from compolab.learners.neural.vocabulary import END, MARKERS, START, UNKNOWN

_Output = TypeVar("_Output")


def _next_tokens(target: Batch) -> Integers:
    """The token after each packed one, which after a row's last is an end mark."""
    numbers = np.full(target.numbers.shape, END)
    numbers[:, :-1] = target.numbers[:, 1:]
    return numbers[target.packing.owners, target.packing.positions]


class Seq2SeqHead(Head):
    """Trains by teacher forcing, and decodes freely. Its settings are `Seq2SeqSettings`."""

    needs = EncoderDecoder
    network: EncoderDecoder
    has_start_mark = sees_outputs = True
    positions_at_once = 4096

    @classmethod
    def survey(cls, train: Dataset) -> dict[str, Any]:
        """How long the targets are, from which `output_limit` follows."""
        # One outlier must not let every output grow to its length.
        usual = max(LONG_ROW, 10 * median(map(len, train.targets)))
        lengths = [(len(source), len(target)) for source, target in train if len(target) <= usual]
        return {
            "longest_target": max(target for _, target in lengths),
            "greatest_growth": max(target / max(1, source) for source, target in lengths),
        }

    @staticmethod
    def count_outputs(symbols: int) -> int:
        """The markers are among them, as the network reads what it writes."""
        return MARKERS + symbols

    def encode_target(self, target: Tokens) -> list[int]:
        """The target as the network reads it, after a start mark."""
        return [START, *self.target_vocabulary.number(target)]

    def loss(self, source: Batch, target: Batch) -> Loss:
        """Cross-entropy per target token, given the true tokens before it.

        A row is right here exactly when greedy decoding gets it right, which makes validation cheap.
        """
        logits, wanted = self.network.next_logits(source, target), _next_tokens(target)
        return cross_entropy(logits, wanted, target, target.packing.owners, barred=(START, UNKNOWN))

    def _limit(self, length: int) -> int:
        grown = math.ceil(self.facts["greatest_growth"] * length)
        usual = 3 * int(max(self.facts["longest_target"], grown)) + 10
        limit: int = self.network.settings.max_output_length or usual
        return max(1, min(limit, self.network.longest_output(length)))

    def output_limit(self, source: Tokens) -> int:
        """Well above anything that the training rows suggest for a source of this length."""
        return self._limit(len(source))

    def _search(
        self, search: Callable[..., list[_Output]], sources: Sequence[Tokens], width: int
    ) -> list[_Output]:
        def compute(source: Batch) -> list[_Output]:
            limits = np.array([self._limit(length - 2) for length in source.lengths.tolist()])
            return search(self.network, source, source.on_device(limits))

        size = self.positions_at_once // width
        unpadded = self.network.resumes and self.network.starts_unpadded
        return self.in_batches(compute, sources, positions=size, unpadded=unpadded)

    def predict(self, sources: Sequence[Tokens]) -> list[Tokens]:
        """The best output that the beam finds. A beam of one is greedy."""
        if self.network.settings.beam_size > 1:
            return [ranked[0][0] for ranked in self.alternatives(sources, 1)]
        return list(map(self.target_vocabulary.decode, self._search(greedy_search, sources, 1)))

    def alternatives(self, sources: Sequence[Tokens], count: int) -> list[Alternatives]:
        """The `count` likeliest outputs for each source, from a beam that is at least as wide."""
        width, decode = max(self.network.settings.beam_size, count), self.target_vocabulary.decode
        beams = self._search(partial(beam_search, width=width, count=count), sources, width)
        return [[(decode(numbers), score) for numbers, score in beam] for beam in beams]

    def log_probabilities(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[LogProbability]:
        """The score that a beam gives each output, which includes its end mark."""

        def compute(source: Batch, target: Batch) -> list[Any]:
            scores = mask_markers(self.network.next_logits(source, target)).log_softmax(1)
            wanted = target.on_device(_next_tokens(target))
            return by_row(scores.gather(1, wanted[:, None])[:, 0], target)

        rows = zip(outputs, self.in_batches(compute, sources, outputs), strict=True)
        return [LogProbability.of((*output, END_MARK), scores.tolist()) for output, scores in rows]

    def decoder_states(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens]
    ) -> list[HiddenStates]:
        """The states after each token of each output, were the network to write it."""
        return self._states_at(self.network.decoder_states, sources, outputs)
