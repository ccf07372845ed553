"""An encoder-decoder Transformer that trains almost without padding and decodes from a cache."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural import layers
from compolab.learners.neural.packing import Integers, Packing
from compolab.learners.neural.positions import Positions, rotate
from compolab.learners.neural.seq2seq import Maps, Seq2SeqNetwork, State
from compolab.learners.neural.transformer import TransformerSettings
from compolab.learners.neural.vocabulary import UNKNOWN

_Turns = tuple[Tensor, Tensor] | None
_Memory = tuple[Tensor, Tensor]
"""Keys and values, each (rows, heads, length, size)."""


class _Shelves(NamedTuple):
    """Several short rows end to end on each shelf. The tensors are (shelves, length)."""

    tokens: Tensor
    positions: Tensor
    owners: Tensor
    """The row that a place belongs to, or -1."""
    places: Tensor
    """Where each packed token lies in the flattened shelves."""


def _first_fit(lengths: Integers) -> Integers:
    """For (rows, 2) lengths, each row's shelf and its two offsets there, the longest rows first."""
    most, taken, spots = lengths.max(0).tolist(), [[0, 0]], np.empty((len(lengths), 3), np.int64)
    for row in np.argsort(-lengths.sum(1), kind="stable").tolist():
        source, target = lengths[row].tolist()
        shelf = next(
            shelf
            for shelf, used in enumerate(taken)
            if used[0] + source <= most[0] and used[1] + target <= most[1]
        )
        spots[row] = shelf, *taken[shelf]
        taken[shelf] = [taken[shelf][0] + source, taken[shelf][1] + target]
        if shelf == len(taken) - 1:
            taken.append([0, 0])
    return spots


def _shelve(packed: Tensor, packing: Packing, shelves: Integers, offsets: Integers) -> _Shelves:
    row, position = np.nonzero(packing.present)
    order, length = packing.places[row, position], packing.present.shape[1]
    places = shelves[row] * length + offsets[row] + position
    grids = np.full((3, (shelves.max() + 1) * length), [[0], [0], [-1]])
    grids[:, places] = order, position, row
    indices, positions, owners = torch.from_numpy(grids).to(packed.device).view(3, -1, length)
    return _Shelves(
        packed[indices],
        positions,
        owners,
        torch.from_numpy(places[order.argsort()]).to(packed.device),
    )


class _Attention(nn.Module):
    def __init__(self, hidden: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(hidden)
        self.to_queries = nn.Linear(hidden, hidden)
        self.to_memory = nn.Linear(hidden, 2 * hidden)
        self.to_output = nn.Linear(hidden, hidden)

    def remember(self, states: Tensor, turns: _Turns) -> _Memory:
        keys, values = self.to_memory(states).unflatten(-1, (2, self.heads, -1)).unbind(2)
        return rotate(keys, turns).transpose(1, 2), values.transpose(1, 2)

    def weights(self, states: Tensor, turns: _Turns, memory: _Memory, bias: Tensor) -> Tensor:
        queries = rotate(self.to_queries(states).unflatten(-1, (self.heads, -1)), turns)
        return layers.attention_weights(queries.transpose(1, 2), memory[0], bias)

    def forward(self, states: Tensor, turns: _Turns, memory: _Memory, bias: Tensor) -> Tensor:
        queries = rotate(self.to_queries(states).unflatten(-1, (self.heads, -1)), turns)
        mixed = functional.scaled_dot_product_attention(queries.transpose(1, 2), *memory, bias)
        return cast(Tensor, self.to_output(mixed.transpose(1, 2).flatten(2)))


class _Layer(nn.Module):
    def __init__(self, settings: TransformerSettings, *, reads_source: bool) -> None:
        super().__init__()
        hidden, self.dropout = settings.hidden, settings.dropout
        self.own = _Attention(hidden, settings.heads)
        if reads_source:
            self.cross = _Attention(hidden, settings.heads)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(hidden),
            nn.Linear(hidden, settings.feedforward),
            nn.ReLU(inplace=True),
            nn.Linear(settings.feedforward, hidden),
        )

    def _add(self, states: Tensor, change: Tensor) -> Tensor:
        dropped = layers.dropout(change.flatten(0, 1), self.dropout, self.training)
        return states + dropped.view_as(states)

    def forward(
        self,
        states: Tensor,
        turns: _Turns,
        bias: Tensor,
        source: tuple[_Memory, Tensor] | None = None,
        earlier: _Memory | None = None,
    ) -> tuple[Tensor, _Memory]:
        """The new states, (rows, length, hidden), and their memory, after any `earlier` one."""
        normed = self.own.norm(states)
        memory = self.own.remember(normed, turns)
        if earlier is not None:
            memory = torch.cat((earlier[0], memory[0]), 2), torch.cat((earlier[1], memory[1]), 2)
        states = self._add(states, self.own(normed, turns, memory, bias))
        if source is not None:
            states = self._add(states, self.cross(self.cross.norm(states), turns, *source))
        return self._add(states, self.feedforward(states)), memory


class TransformerNetwork(Seq2SeqNetwork):
    """Two thirds of a padded batch would be waste, so short rows share a shelf and masks part them."""

    def __init__(
        self, source_symbols: int, target_symbols: int, settings: TransformerSettings
    ) -> None:
        super().__init__()
        hidden = settings.hidden
        self.positions = Positions(settings.positions, hidden, settings.heads)
        self.source_embedding = nn.Embedding(source_symbols, hidden, padding_idx=UNKNOWN)
        self.target_embedding = nn.Embedding(target_symbols, hidden, padding_idx=UNKNOWN)
        self.encoder, self.decoder = (
            nn.ModuleList(_Layer(settings, reads_source=reads) for _ in range(settings.layers))
            for reads in (False, True)
        )
        self.encoder_norm = nn.LayerNorm(hidden)
        self.to_logits = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, target_symbols))

    def _encode(self, tokens: Tensor, positions: Tensor, allowed: Tensor) -> Iterator[_Memory]:
        """What each decoder layer remembers of the source."""
        states = self.positions.add(self.source_embedding(tokens), positions)
        turns = self.positions.turns(positions)
        bias = self.positions.bias(positions, positions, allowed)
        for layer in self.encoder:
            states, _ = layer(states, turns, bias)
        states = self.encoder_norm(states)
        return (cast(_Layer, layer).cross.remember(states, turns) for layer in self.decoder)

    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, as (target tokens, symbols)."""
        shelves, *offsets = _first_fit(
            np.stack((source_packing.lengths, target_packing.lengths), 1)
        ).T
        read = _shelve(source, source_packing, shelves, offsets[0])
        written = _shelve(target, target_packing, shelves, offsets[1])
        memories = self._encode(
            read.tokens, read.positions, read.owners[:, :, None] == read.owners[:, None]
        )
        positions, owners = written.positions, written.owners[:, :, None]
        own_bias = self.positions.bias(
            positions, positions, (owners == written.owners[:, None]).tril()
        )
        cross_bias = self.positions.bias(positions, read.positions, owners == read.owners[:, None])
        states = self.positions.add(self.target_embedding(written.tokens), positions)
        turns = self.positions.turns(positions)
        for layer, memory in zip(self.decoder, memories, strict=True):
            states, _ = layer(states, turns, own_bias, (memory, cross_bias))
        return cast(Tensor, self.to_logits(states.flatten(0, 1).index_select(0, written.places)))

    def start(self, source: Tensor, packing: Packing) -> State:
        """Which source positions there are, and for each layer its source memory and its own."""
        present = torch.from_numpy(packing.present).to(source.device)
        positions = torch.arange(present.shape[1], device=source.device)[None]
        state = [present]
        for keys, values in self._encode(packing.pad(source), positions, present[:, None]):
            state += [keys, values, keys[:, :, :0], values[:, :, :0]]
        return tuple(state)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row, at a cost that is linear in the tokens before it."""
        present, *memories = state
        so_far = torch.arange(memories[2].shape[2] + 1, device=tokens.device)[None]
        position = so_far[:, -1:]
        sources = torch.arange(present.shape[1], device=tokens.device)[None]
        own_bias = self.positions.bias(position, so_far, so_far[:, None] >= 0)
        cross_bias = self.positions.bias(position, sources, present[:, None])
        states = self.positions.add(self.target_embedding(tokens[:, None]), position)
        turns = self.positions.turns(position)
        for level, layer in enumerate(self.decoder):
            source, own = slice(4 * level, 4 * level + 2), slice(4 * level + 2, 4 * level + 4)
            states, memories[own] = layer(
                states, turns, own_bias, (memories[source], cross_bias), memories[own]
            )
        return self.to_logits(states[:, 0]), (present, *memories)

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """The encoder's, each of which has seen the whole source."""
        positions = torch.arange(source.shape[1], device=source.device)[None]
        bias = self.positions.bias(positions, positions, positions[:, None] >= 0)
        found = {
            "embedding": (states := self.positions.add(self.source_embedding(source), positions))
        }
        for level, layer in enumerate(self.encoder, 1):
            found[str(level)] = states = layer(states, self.positions.turns(positions), bias)[0]
        return found

    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """Within the encoder, within the decoder, and across from the decoder to the encoder."""
        read, written = Packing.of_unpadded(source), Packing.of_unpadded(target)
        found: list[Tensor] = []
        with ExitStack() as hooks:
            for part in (each for each in self.modules() if isinstance(each, _Attention)):
                hooks.enter_context(
                    part.register_forward_pre_hook(
                        lambda own, given: found.append(own.weights(*given))
                    )
                )
            self(read.unpad(source), read, written.unpad(target), written)
        levels, maps = range(1, len(self.encoder) + 1), Maps()
        for level in levels:
            maps[f"encoder {level}"] = "source", "source", found.pop(0)
        for level in levels:
            maps[f"decoder {level}"] = "target", "target", found.pop(0)
            maps[f"cross {level}"] = "target", "source", found.pop(0)
        return maps
