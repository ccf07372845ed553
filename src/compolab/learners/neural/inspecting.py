"""From a network's tensors to the forms in `learners.inspection`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from compolab.core.symbols import Tokens
from compolab.learners.inspection import (
    END_MARK,
    START_MARK,
    Attention,
    HiddenStates,
    LogProbability,
)
from compolab.learners.neural.decoding import batches_by_length
from compolab.learners.neural.packing import Sequences
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.seq2seq import Seq2SeqNetwork, TeacherForcing, writable
from compolab.learners.neural.vocabulary import END, MARKERS, Vocabulary

_POSITIONS_AT_ONCE = 4096


def as_array(tensor: Tensor) -> NDArray[np.float32]:
    """The tensor's values, on the CPU and in single precision."""
    return tensor.float().numpy(force=True)


def _scored(tokens: Sequence[str], scores: Sequence[float]) -> LogProbability:
    """The log-probability of tokens that have these scores."""
    return LogProbability(sum(scores, 0.0), tuple(zip(tokens, scores, strict=True)))


def labelled(output: Tokens, vocabulary: Vocabulary, scores: NDArray[np.float32]) -> LogProbability:
    """The log-probability of an output that is chosen token by token from (tokens, symbols)."""
    if len(output) != len(scores):
        return LogProbability(-np.inf)
    with_markers = np.pad(scores, ((0, 0), (MARKERS, 0)), constant_values=-np.inf)
    return _scored(output, with_markers[range(len(output)), vocabulary.number(output)].tolist())


@torch.no_grad()
def hidden_states(
    network: Any, sources: Sequence[Tokens], encoded: Sequence[list[int]], first: int
) -> list[HiddenStates]:
    """The states of each source, whose tokens stand in `encoded` from the position `first` on.

    `network.hidden_states` maps (rows, length) to layers of (rows, length, width), without padding.
    """
    device, sequences = next(network.parameters()).device, Sequences(encoded)
    found = {}
    for rows in batches_by_length(sequences.lengths, _POSITIONS_AT_ONCE, equal=True):
        states = network.hidden_states(sent(sequences.padded(rows, END), device))
        layers = {name: as_array(layer) for name, layer in states.items()}
        for place, row in enumerate(rows.tolist()):
            own = slice(first, first + len(sources[row]))
            found[row] = HiddenStates(
                sources[row], {name: layer[place, own] for name, layer in layers.items()}
            )
    return [found[row] for row in range(len(sources))]


@torch.no_grad()
def decoder_states(
    network: Seq2SeqNetwork, outputs: Sequence[Tokens], encoded: Sequence[Sequence[list[int]]]
) -> list[HiddenStates]:
    """The states at each token of each output. `encoded` has the sources and the outputs."""
    device, (read, written) = next(network.parameters()).device, map(Sequences, encoded)
    found = {}
    for length in np.unique(read.lengths):
        (alike,) = np.nonzero(read.lengths == length)
        for places in batches_by_length(
            length + written.lengths[alike], _POSITIONS_AT_ONCE, equal=True
        ):
            rows = alike[places]
            source, target = (sent(side.padded(rows, END), device) for side in (read, written))
            states = network.decoder_states(source, target[:, :-1])
            layers = {name: as_array(layer) for name, layer in states.items()}
            for place, row in enumerate(rows.tolist()):
                found[row] = HiddenStates(
                    outputs[row], {name: layer[place, 1:] for name, layer in layers.items()}
                )
    return [found[row] for row in range(len(outputs))]


@torch.no_grad()
def log_probabilities(objective: TeacherForcing, outputs: Sequence[Tokens]) -> list[LogProbability]:
    """Those of the objective's targets, each with its end mark, as the beam would score them."""
    found = {}
    for rows in batches_by_length(objective.lengths, _POSITIONS_AT_ONCE):
        logits, wanted, packing = objective.logits(rows)
        scores = writable(logits).log_softmax(1).gather(1, wanted[:, None])[:, 0]
        for row, own in zip(rows.tolist(), packing.pad(scores).tolist(), strict=True):
            found[row] = _scored((*outputs[row], END_MARK), own[: len(outputs[row]) + 1])
    return [found[row] for row in range(len(outputs))]


@torch.no_grad()
def attention(
    network: Seq2SeqNetwork, source: Tokens, output: Tokens, encoded: Sequence[list[int]]
) -> dict[str, Attention]:
    """That of each layer, for one source and its output, which are `encoded` between marks."""
    device = next(network.parameters()).device
    read, written = (sent(np.array([side]), device) for side in encoded)
    labels = {
        "source": (START_MARK, *source, END_MARK),
        "target": (START_MARK, *output),
        "both": (START_MARK, *source, START_MARK, *output),
    }
    return {
        name: Attention(labels[queries], labels[keys], as_array(weights[0]))
        for name, (queries, keys, weights) in network.attention(read, written[:, :-1]).items()
    }


@torch.no_grad()
def self_attention(network: Any, source: Tokens, encoded: list[int]) -> dict[str, Attention]:
    """That of each layer of a network that reads a start mark and the source."""
    tokens = sent(np.array([encoded]), next(network.parameters()).device)
    labels = START_MARK, *source
    return {
        name: Attention(labels, labels, as_array(weights[0]))
        for name, weights in network.attention(tokens).items()
    }
