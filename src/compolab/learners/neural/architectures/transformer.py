"""An encoder-decoder Transformer that trains without padding and decodes from a cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from compolab.learners.neural.architectures.base import Blueprint, Cache, EncoderDecoder, States
from compolab.learners.neural.attention import attend_onwards, attend_padded, attending
from compolab.learners.neural.batches import Batch, Integers
from compolab.learners.neural.kernels.dense import NONE
from compolab.learners.neural.layers import (
    SUM,
    Chain,
    Dense,
    FeedForward,
    Norm,
    Step,
    chain,
    dense_step,
    dropping,
    embedding,
    forking,
    looking_up,
    outputs_of,
)
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.presets import TransformerSettings


class _Projections(nn.Module):
    """The weights around one attention."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.norm = Norm(hidden)
        self.to_queries = Dense(hidden, hidden)
        self.to_memory = Dense(hidden, 2 * hidden)
        self.to_output = Dense(hidden, hidden)

    def queries(self) -> list[Step]:
        return [self.norm.step(), self.to_queries.step()]

    def projections(self) -> list[Step]:
        """The steps to the queries, keys and values side by side."""
        parts = *self.to_queries.step().tensors, *self.to_memory.step().tensors
        return [self.norm.step(), dense_step(NONE, *parts)]


def _new_layer(settings: TransformerSettings, *attentions: str) -> nn.ModuleDict:
    parts: dict[str, nn.Module] = {name: _Projections(settings.hidden) for name in attentions}
    parts["feedforward"] = FeedForward(settings.hidden, settings.feedforward)
    return nn.ModuleDict(parts)


class Transformer(EncoderDecoder):
    """An encoder and a decoder over packed tokens, since two thirds of a padded batch would be waste."""

    to_logits: Chain
    resumes, starts_unpadded = True, False

    def __init__(self, settings: TransformerSettings, blueprint: Blueprint) -> None:
        super().__init__(settings, blueprint)
        hidden, levels = settings.hidden, range(settings.layers)
        self.positions = Positions(settings.positions, hidden, settings.heads)
        self.source_embedding = embedding(blueprint.symbols, hidden)
        self.target_embedding = embedding(blueprint.outputs, hidden)
        self.encoder: Any = nn.ModuleList(_new_layer(settings, "own") for _ in levels)
        self.decoder: Any = nn.ModuleList(_new_layer(settings, "own", "cross") for _ in levels)
        self.encoder_norm = Norm(hidden)
        self.to_logits = Chain(Norm(hidden), Dense(hidden, blueprint.outputs))

    def row_sizes(self, sources: Integers, targets: Integers) -> tuple[Integers, Integers | int]:
        """Each head looks within the source, within the target and across."""
        pairs = sources**2 + sources * targets + targets**2
        return np.maximum(sources, targets) + 2, self.settings.layers * self.settings.heads * pairs

    def _embedding(self, batch: Batch) -> list[Step]:
        """The steps from the table of an embedding to the first states."""
        steps = [looking_up(batch.tokens)]
        if self.positions.is_absolute:
            vectors = self.positions.vectors(batch.on_device(batch.packing.positions))
            steps.append(SUM._replace(tensors=(vectors,)))
        return steps

    def _layers(
        self, table: Tensor, stack: Any, batch: Batch, crossings: Sequence[Step] = ()
    ) -> list[list[Step]]:
        """The steps of each layer, from the `table` on. A decoder's layers cross to the source."""
        packing, positions, layers = batch.packing, self.positions, []
        dropout = dropping(self.settings.dropout, self.training)
        for level, layer in enumerate(stack, 1):
            own, name = layer["own"], f"{'decoder' if crossings else 'encoder'} {level}"
            attention = attending(name, positions, packing, packing, causal=bool(crossings))
            mixing = [attention, own.to_output.step(), *dropout]
            steps = self._embedding(batch) if level == 1 else []
            if steps and not positions.is_absolute and len(table) <= len(packing.owners):
                # Without positions in them, these depend on the symbol alone, and symbols are few.
                steps = [forking(SUM, [*own.projections(), *steps, *mixing], steps)]
            else:
                steps.append(forking(SUM, [*own.projections(), *mixing]))
            if crossings:
                cross = layer["cross"]
                mixing = [crossings[level - 1], cross.to_output.step(), *dropout]
                steps.append(forking(SUM, [*cross.queries(), *mixing]))
            layers.append([*steps, forking(SUM, [*layer["feedforward"].steps(), *dropout])])
        return layers

    def states(self, source: Batch) -> States:
        """The encoder's states, each of which has seen the whole source."""
        table = self.source_embedding.weight
        layers = outputs_of(table, self._layers(table, self.encoder, source))
        embedded = chain(table, *self._embedding(source))
        return {"embedding": embedded} | {str(level): own for level, own in enumerate(layers, 1)}

    def _memories(self, source: Batch) -> list[Tensor]:
        """The source's keys and values for each layer of the decoder."""
        table = self.source_embedding.weight
        steps = (step for layer in self._layers(table, self.encoder, source) for step in layer)
        states = chain(table, *steps, self.encoder_norm.step())
        return [layer["cross"].to_memory.forward(states) for layer in self.decoder]

    def _decoding(self, source: Batch, target: Batch) -> list[list[Step]]:
        crossings = [
            attending(f"cross {level}", self.positions, target.packing, source.packing, memory)
            for level, memory in enumerate(self._memories(source), 1)
        ]
        return self._layers(self.target_embedding.weight, self.decoder, target, crossings)

    def decoder_states(self, source: Batch, target: Batch) -> States:
        """The decoder's states, each of which has seen the whole source and the target so far."""
        layers = outputs_of(self.target_embedding.weight, self._decoding(source, target))
        return {f"decoder {level}": layer for level, layer in enumerate(layers, 1)}

    def next_logits(self, source: Batch, target: Batch) -> Tensor:
        """The whole decoder is one chain, as no state within it is wanted."""
        steps = (step for layer in self._decoding(source, target) for step in layer)
        return chain(self.target_embedding.weight, *steps, *self.to_logits.steps())

    def start(self, source: Batch) -> Cache:
        """Which source positions there are, and for each layer its source memory and its own."""
        packing, by_head = source.packing, self.positions.by_head
        state = [source.on_device(packing.present)]
        seen = torch.arange(packing.present.shape[1], device=source.device)
        for memory in self._memories(source):
            keys, values = packing.pad(memory).chunk(2, -1)
            kept = torch.stack((by_head(keys, seen), by_head(values)), 1)
            state += [kept, kept[:, :, :, :0]]
        return tuple(state)

    def step(self, tokens: Tensor, state: Cache) -> tuple[Tensor, Cache]:
        """Read one token per row, at a cost that is linear in the tokens before it."""
        (present, *memories), positions = state, self.positions
        position = tokens.new_full((1,), memories[1].shape[3])
        seen = torch.arange(present.shape[1], device=tokens.device)
        states = positions.add(self.target_embedding(tokens), position)
        bias = positions.bias(position, seen, present[:, None]).to(states.dtype)
        for level, layer in enumerate(self.decoder):
            cross, own, projected = (
                2 * level,
                2 * level + 1,
                chain(states, *layer.own.projections())[:, None],
            )
            contexts, memories[own] = attend_onwards(positions, projected, memories[own])
            states = states + layer.own.to_output(contexts[:, 0])
            queries = positions.by_head(chain(states, *layer.cross.queries())[:, None], position)
            keys, values = memories[cross].unbind(1)
            contexts = attend_padded(positions, queries, keys, values, bias)
            states = states + layer.cross.to_output(contexts[:, 0])
            states = states + layer.feedforward(states)
        return self.to_logits(states), (present, *memories)
