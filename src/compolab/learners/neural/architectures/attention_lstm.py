"""The encoder-decoder of Valvoda et al. (2022), with the global attention of Luong et al. (2015)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from compolab.learners.neural.architectures.base import Blueprint, Cache, EncoderDecoder, States
from compolab.learners.neural.attention import attending
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.kernels.dense import TANH
from compolab.learners.neural.layers import (
    SIDE_BY_SIDE,
    Dense,
    Step,
    chain,
    dropping,
    embedding,
    forking,
    looking_up,
    outputs_of,
)
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.presets import LstmSettings
from compolab.learners.neural.recurrence import LstmLayer


class AttentionLstm(EncoderDecoder):
    """A bidirectional encoder, and a decoder that starts from zero and has no input feeding.

    Without input feeding the decoder's states do not depend on attention, so training runs each
    layer over all targets at once. A step costs about six operations per weight and token.
    """

    to_logits: Dense
    resumes, starts_unpadded = True, False

    def __init__(self, settings: LstmSettings, blueprint: Blueprint) -> None:
        super().__init__(settings, blueprint)
        hidden = settings.hidden

        def stack(directions: int) -> Any:
            inputs = [settings.embedding] + [directions * hidden] * (settings.layers - 1)
            return nn.ModuleList(LstmLayer(width, hidden, directions) for width in inputs)

        self.source_embedding = embedding(blueprint.symbols, settings.embedding)
        self.target_embedding = embedding(blueprint.outputs, settings.embedding)
        self.encoder, self.decoder = stack(directions=2), stack(directions=1)
        self.positions = Positions("none", hidden, heads=1, scale=1.0)
        self.to_keys = Dense(2 * hidden, hidden)
        self.combine = Dense(3 * hidden, 3 * hidden, TANH)
        self.to_logits = Dense(3 * hidden, blueprint.outputs)

    def row_sizes(self, sources: Integers, targets: Integers) -> tuple[Integers, Integers | int]:
        """Attention holds its scores, their softmax and its gradient."""
        return np.maximum(sources, targets) + 2, 3 * sources * targets

    def _layers(self, stack: Any, batch: Batch) -> list[list[Step]]:
        """The steps of the embedding, from its table, and those of each layer."""
        dropout = dropping(self.settings.dropout, self.training)
        layers = ([*dropout, layer.over(batch.packing)] for layer in stack)
        return [[looking_up(batch.tokens)], *layers]

    def _keys_and_values(self, source: Batch) -> tuple[Tensor, Tensor]:
        steps = (step for layer in self._layers(self.encoder, source) for step in layer)
        values = chain(self.source_embedding.weight, *steps)
        return self.to_keys.forward(values), values  # (tokens, hidden), (tokens, 2 × hidden)

    def states(self, source: Batch) -> States:
        """The encoder's states, with each direction as a layer of its own."""
        table = self.source_embedding.weight
        embedded, *layers = outputs_of(table, self._layers(self.encoder, source))
        states = {"embedding": embedded}
        for level, layer in enumerate(layers, 1):
            states[f"{level} forward"], states[f"{level} backward"] = layer.chunk(2, 1)
        return states

    def _decoding(self, source: Batch, target: Batch) -> list[list[Step]]:
        """The steps of the decoder's layers, and those that add the source."""
        memory = self._keys_and_values(source)
        attention = attending("cross", self.positions, target.packing, source.packing, *memory)
        joining = [forking(SIDE_BY_SIDE, [attention]), self.combine.step()]
        return [*self._layers(self.decoder, target), joining]

    def decoder_states(self, source: Batch, target: Batch) -> States:
        """The decoder's states, which have seen only the target, and the layer that adds the source."""
        table = self.target_embedding.weight
        _, *layers, joined = outputs_of(table, self._decoding(source, target))
        states = {f"decoder {level}": layer for level, layer in enumerate(layers, 1)}
        return states | {"joined": joined}

    def next_logits(self, source: Batch, target: Batch) -> Tensor:
        """The whole decoder is one chain, as no state within it is wanted."""
        steps = (step for layer in self._decoding(source, target) for step in layer)
        return chain(self.target_embedding.weight, *steps, self.to_logits.step())

    def start(self, source: Batch) -> Cache:
        """The keys, the values, which of them are present, and each layer's state and cell."""
        keys, values = map(source.packing.pad, self._keys_and_values(source))
        memory = [keys.new_zeros(len(source), self.settings.hidden)] * (2 * len(self.decoder))
        return keys, values, source.on_device(source.packing.present), *memory

    def step(self, tokens: Tensor, state: Cache) -> tuple[Tensor, Cache]:
        """Read one token per row, at a cost that is linear in the source's length."""
        keys, values, present, *memory = state
        states = self.target_embedding(tokens)
        for level, layer in enumerate(self.decoder):
            pair = slice(2 * level, 2 * level + 2)
            memory[pair] = states, _ = layer.step(states, *memory[pair])
        scores = (states[:, None] @ keys.mT).masked_fill(~present[:, None], -torch.inf)
        joined = self.combine(torch.cat(((scores.softmax(2) @ values)[:, 0], states), 1))
        return self.to_logits(joined), (keys, values, present, *memory)
