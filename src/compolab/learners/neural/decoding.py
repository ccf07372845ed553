"""Free-running decoding of many sources at once: greedy, or with a beam."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from compolab.learners.neural.packing import Integers, Packing, Sequences
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.seq2seq import Seq2SeqNetwork, State, writable
from compolab.learners.neural.settings import LONG_ROW
from compolab.learners.neural.vocabulary import END, START

# Source positions, over all hypotheses, that are decoded at once.
_POSITIONS_AT_ONCE = 4096

Ranked = list[tuple[list[int], float]]
"""Outputs with their log-probabilities, the likeliest first."""

_Found = TypeVar("_Found")


def _select(state: State, rows: Tensor) -> State:
    return tuple(part[rows] for part in state)


def _greedy(network: Seq2SeqNetwork, state: State, limits: Tensor) -> list[list[int]]:
    outputs: list[list[int]] = [[] for _ in limits]
    rows = torch.arange(len(limits), device=limits.device)
    tokens = torch.full_like(rows, START)
    for length in range(1, int(limits.max()) + 1):
        logits, state = network.step(tokens, state)
        tokens = writable(logits).argmax(1)
        for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
            if token != END:
                outputs[row].append(token)
        going = (tokens != END) & (limits[rows] > length)
        if not going.all():
            rows, tokens, state = rows[going], tokens[going], _select(state, going)
        if not len(rows):
            break
    return outputs


def _beam(
    network: Seq2SeqNetwork, state: State, limits: Tensor, width: int, count: int
) -> list[Ranked]:
    """Search for each row's `count` most probable outputs, with no correction for length.

    A hypothesis that has ended keeps its place in the beam. Scores only fall, so a row is done
    as soon as its best hypotheses have ended.
    """
    outputs: list[Ranked] = [[] for _ in limits]
    rows = torch.arange(len(limits), device=limits.device)
    state = _select(state, rows.repeat_interleave(width))
    written = rows.new_full((len(rows), width, 1), START)  # (rows, width, length + 1)
    scores = torch.full((len(rows), width), -torch.inf, device=rows.device)
    scores[:, 0] = 0
    while len(rows):
        last = written[:, :, -1].flatten()
        logits, state = network.step(last, state)
        added = writable(logits).log_softmax(1)  # (rows × width, symbols)
        added[last == END] = -torch.inf
        added[last == END, END] = 0
        scores, chosen = (scores.reshape(-1, 1) + added).reshape(len(rows), -1).topk(width)
        first_hypotheses = width * torch.arange(len(rows), device=rows.device)[:, None]
        parents, tokens = first_hypotheses + chosen // added.shape[1], chosen % added.shape[1]
        written = torch.cat((written.flatten(0, 1)[parents], tokens[:, :, None]), 2)
        have_ended = ((tokens == END) | scores.isinf())[:, :count].all(1)
        done = have_ended | (limits[rows] < written.shape[2])
        found = (
            each.tolist() for each in (rows[done], written[done, :count, 1:], scores[done, :count])
        )
        for row, hypotheses, totals in zip(*found, strict=True):
            outputs[row] = [
                ([token for token in hypothesis if token != END], total)
                for hypothesis, total in zip(hypotheses, totals, strict=True)
                if total != -torch.inf
            ]
        rows, scores, written = rows[~done], scores[~done], written[~done]
        state = _select(state, parents[~done].flatten())
    return outputs


def batches_by_length(
    lengths: Integers, positions: int, *, equal: bool = False
) -> Iterator[Integers]:
    """Rows of like or of `equal` length. A long row is never joined by far shorter ones."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        fitting = lengths[order[: max(1, positions // longest)]]
        shortest = longest if equal else longest // 4 * (longest > LONG_ROW)
        rows, order = np.split(order, [(fitting >= shortest).sum()])
        yield rows


@torch.no_grad()
def _in_batches(
    network: Seq2SeqNetwork,
    sources: Sequence[list[int]],
    limits: Sequence[int],
    width: int,
    search: Callable[[Seq2SeqNetwork, State, Tensor], list[_Found]],
) -> list[_Found]:
    device = next(network.parameters()).device
    sequences, all_limits = Sequences(sources), np.array(limits)
    outputs: dict[int, _Found] = {}
    for rows in batches_by_length(
        sequences.lengths, _POSITIONS_AT_ONCE // width, equal=network.starts_unpadded
    ):
        packing = Packing.of(sequences.lengths[rows])
        state = network.start(sequences.packed(rows, packing, device), packing)
        found = search(network, state, sent(all_limits[rows], device))
        outputs.update(zip(rows.tolist(), found, strict=True))
    return [outputs[row] for row in range(len(sources))]


def rank(
    network: Seq2SeqNetwork,
    sources: Sequence[list[int]],
    limits: Sequence[int],
    beam_size: int,
    count: int,
) -> list[Ranked]:
    """The `count` likeliest outputs for each source, from a beam that is at least as wide."""
    width = max(beam_size, count)
    return _in_batches(network, sources, limits, width, partial(_beam, width=width, count=count))


def decode(
    network: Seq2SeqNetwork, sources: Sequence[list[int]], limits: Sequence[int], beam_size: int
) -> list[list[int]]:
    """The output for each source, without markers, cut off at that source's limit."""
    if beam_size == 1:
        return _in_batches(network, sources, limits, 1, _greedy)
    return [own[0][0] for own in rank(network, sources, limits, beam_size, 1)]
