"""Free-running decoding of many sources at once: greedy, or with a beam."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from compolab.learners.neural.packing import Integers, Packing, Sequences
from compolab.learners.neural.seq2seq import Seq2SeqNetwork, State, writable
from compolab.learners.neural.vocabulary import END, START

# Source positions, over all hypotheses, that are decoded at once.
_POSITIONS_AT_ONCE = 4096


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


def _beam(network: Seq2SeqNetwork, state: State, limits: Tensor, width: int) -> list[list[int]]:
    """Search for each row's most probable output, with no correction for length.

    A hypothesis that has ended keeps its place in the beam. Scores only fall, so a row is done
    as soon as its best hypothesis has ended.
    """
    outputs: list[list[int]] = [[] for _ in limits]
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
        done = (tokens[:, 0] == END) | (limits[rows] < written.shape[2])
        for row, best in zip(rows[done].tolist(), written[done, 0, 1:].tolist(), strict=True):
            outputs[row] = [token for token in best if token != END]
        rows, scores, written = rows[~done], scores[~done], written[~done]
        state = _select(state, parents[~done].flatten())
    return outputs


def batches_by_length(
    lengths: Integers, positions: int, *, equal: bool = False
) -> Iterator[Integers]:
    """Rows of like or of `equal` length, so that little of each batch's attention is padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        fitting = order[: max(1, positions // lengths[order[0]])]
        rows, order = np.split(
            order, [((lengths[fitting] == lengths[order[0]]) | (not equal)).sum()]
        )
        yield rows


@torch.no_grad()
def decode(
    network: Seq2SeqNetwork, sources: Sequence[list[int]], limits: Sequence[int], beam_size: int
) -> list[list[int]]:
    """The output for each source, without markers, cut off at that source's limit."""
    device = next(network.parameters()).device
    sequences, all_limits = Sequences(sources), np.array(limits)
    outputs: list[list[int]] = [[] for _ in sources]
    for rows in batches_by_length(
        sequences.lengths, _POSITIONS_AT_ONCE // beam_size, equal=network.starts_unpadded
    ):
        packing = Packing.of(sequences.lengths[rows])
        state = network.start(sequences.packed(rows, packing, device), packing)
        arguments = network, state, torch.from_numpy(all_limits[rows]).to(device)
        decoded = _greedy(*arguments) if beam_size == 1 else _beam(*arguments, beam_size)
        for row, output in zip(rows.tolist(), decoded, strict=True):
            outputs[row] = output
    return outputs
