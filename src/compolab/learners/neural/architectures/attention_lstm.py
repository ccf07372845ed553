"""The encoder-decoder of Valvoda et al. (2022), with the global attention of Luong et al. (2015)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from compolab.learners.neural.architectures.base import Blueprint, Cache, EncoderDecoder, States
from compolab.learners.neural.attention import attend
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.kernels.dense import TANH
from compolab.learners.neural.layers import Dense, chain, dropping, embedding
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.presets import LstmSettings
from compolab.learners.neural.recurrence import LstmLayer


class AttentionLstm(EncoderDecoder):
    """A bidirectional encoder, and a decoder that starts from zero and has no input feeding.

    Without input feeding the decoder's states do not depend on attention, so training runs each
    layer over all targets at once. A step costs about six operations per weight and token.
    """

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

    def _run(self, embed: nn.Embedding, stack: Any, batch: Batch) -> list[Tensor]:
        """The embedding, and the states of each layer."""
        layers, dropout = (
            [embed.forward(batch.tokens)],
            dropping(self.settings.dropout, self.training),
        )
        for layer in stack:
            layers.append(chain(layers[-1], *dropout, layer.over(batch.packing)))
        return layers

    def _keys_and_values(self, source: Batch) -> tuple[Tensor, Tensor]:
        values = self._run(self.source_embedding, self.encoder, source)[-1]
        return self.to_keys.forward(values), values  # (tokens, hidden), (tokens, 2 × hidden)

    def states(self, source: Batch) -> States:
        """The encoder's states, with each direction as a layer of its own."""
        embedded, *layers = self._run(self.source_embedding, self.encoder, source)
        states = {"embedding": embedded}
        for level, layer in enumerate(layers, 1):
            states[f"{level} forward"], states[f"{level} backward"] = layer.chunk(2, 1)
        return states

    def decoder_states(self, source: Batch, target: Batch) -> States:
        """The decoder's states, which have seen only the target, and the layer that adds the source."""
        memory = self._keys_and_values(source)
        _, *layers = self._run(self.target_embedding, self.decoder, target)
        parts = layers[-1], *memory
        contexts = attend("cross", self.positions, target.packing, source.packing, parts)
        states = {f"decoder {level}": layer for level, layer in enumerate(layers, 1)}
        return states | {"joined": self.combine.forward(torch.cat((contexts, layers[-1]), 1))}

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
