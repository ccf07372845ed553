"""An encoder-decoder Transformer that trains without padding and decodes from a cache."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural import layers
from compolab.learners.neural.attending import Attending, attend_onwards, attend_padded
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.seq2seq import Maps, Seq2SeqNetwork, Side, State
from compolab.learners.neural.transformer import TransformerSettings
from compolab.learners.neural.vocabulary import UNKNOWN

_Attend = Callable[[str, int, Attending, tuple[Tensor, ...]], Tensor]
"""Does the attention of "encoder", "decoder" or "cross" at a level, given its inputs."""

_SIDES: dict[str, tuple[Side, Side]] = {
    "encoder": ("source", "source"),
    "decoder": ("target", "target"),
    "cross": ("target", "source"),
}


def _attend(_name: str, _level: int, attending: Attending, parts: tuple[Tensor, ...]) -> Tensor:
    return attending(*parts)


class _Attention(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(hidden)
        self.to_queries = nn.Linear(hidden, hidden)
        self.to_memory = nn.Linear(hidden, 2 * hidden)
        self.to_output = nn.Linear(hidden, hidden)

    def queries(self, states: Tensor) -> Tensor:
        return layers.linear(self.to_queries, self.norm(states))

    def project(self, states: Tensor) -> Tensor:
        """The queries, keys and values side by side."""
        first, second = self.to_queries, self.to_memory
        weight, bias = (
            torch.cat((first.weight, second.weight)),
            torch.cat((first.bias, second.bias)),
        )
        return layers.dense(self.norm(states), weight, bias)


class _Layer(nn.Module):
    """All its tensors are (tokens, features)."""

    def __init__(self, settings: TransformerSettings, *, reads_source: bool) -> None:
        super().__init__()
        hidden, self.dropout = settings.hidden, settings.dropout
        self.own = _Attention(hidden)
        if reads_source:
            self.cross = _Attention(hidden)
        self.feedforward = layers.FeedForward(hidden, settings.feedforward)

    def _add(self, states: Tensor, layer: nn.Linear, inputs: Tensor) -> Tensor:
        return layers.dropout(layers.linear(layer, inputs), self.dropout, self.training).add_(
            states
        )

    def forward(
        self,
        states: Tensor,
        contexts: Tensor,
        read_source: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """The new states, given the contexts of its own attention."""
        states = self._add(states, self.own.to_output, contexts)
        if read_source:
            states = self._add(
                states, self.cross.to_output, read_source(self.cross.queries(states))
            )
        return self._add(states, self.feedforward.last, self.feedforward.units(states))


class TransformerNetwork(Seq2SeqNetwork):
    """Two thirds of a padded batch would be waste, so all its layers work on packed tokens."""

    def __init__(
        self, source_symbols: int, target_symbols: int, settings: TransformerSettings
    ) -> None:
        super().__init__()
        hidden = settings.hidden
        self.positions = Positions(settings.positions, hidden, settings.heads)
        self.source_embedding = nn.Embedding(source_symbols, hidden, padding_idx=UNKNOWN)
        self.target_embedding = nn.Embedding(target_symbols, hidden, padding_idx=UNKNOWN)
        self.encoder: Any = nn.ModuleList(
            _Layer(settings, reads_source=False) for _ in range(settings.layers)
        )
        self.decoder: Any = nn.ModuleList(
            _Layer(settings, reads_source=True) for _ in range(settings.layers)
        )
        self.encoder_norm = nn.LayerNorm(hidden)
        self.to_logits: Any = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, target_symbols))

    def _embed(
        self, embedding: nn.Embedding, first: _Attention, tokens: Tensor, packing: Packing
    ) -> tuple[Tensor, Tensor]:
        """The tokens' vectors, and the first layer's projections of those."""
        if self.positions.is_absolute or embedding.num_embeddings > len(tokens):
            states = self.positions.add(embedding(tokens), sent(packing.positions, tokens.device))
            return states, first.project(states)
        # Without positions in them, they depend on the symbol alone, and symbols are few.
        table = embedding(torch.arange(embedding.num_embeddings, device=tokens.device))
        return functional.embedding(tokens, table), functional.embedding(
            tokens, first.project(table)
        )

    def _encode(self, source: Tensor, packing: Packing, attend: _Attend = _attend) -> list[Tensor]:
        """The embedding, and the states after each layer."""
        attending = Attending(self.positions, packing, packing)
        states, projected = self._embed(self.source_embedding, self.encoder[0].own, source, packing)
        found = [states]
        for level, layer in enumerate(self.encoder):
            projected = layer.own.project(states) if level else projected
            found.append(states := layer(states, attend("encoder", level, attending, (projected,))))
        return found

    def _memories(
        self, source: Tensor, packing: Packing, attend: _Attend = _attend
    ) -> list[Tensor]:
        """The source's keys and values for each layer of the decoder."""
        states = self.encoder_norm(self._encode(source, packing, attend)[-1])
        return [layers.linear(layer.cross.to_memory, states) for layer in self.decoder]

    def _read_out(self, states: Tensor) -> Tensor:
        return layers.linear(self.to_logits[1], self.to_logits[0](states))

    def _decode(
        self,
        source: Tensor,
        source_packing: Packing,
        target: Tensor,
        target_packing: Packing,
        attend: _Attend = _attend,
    ) -> list[Tensor]:
        """The decoder's states after each layer."""
        memories = self._memories(source, source_packing, attend)
        own = Attending(self.positions, target_packing, target_packing, causal=True)
        across = Attending(self.positions, target_packing, source_packing)

        def read_source(level: int, queries: Tensor) -> Tensor:
            return attend("cross", level, across, (queries, memories[level]))

        first, found = self.decoder[0].own, []
        states, projected = self._embed(self.target_embedding, first, target, target_packing)
        for level, layer in enumerate(self.decoder):
            projected = layer.own.project(states) if level else projected
            contexts = attend("decoder", level, own, (projected,))
            found.append(states := layer(states, contexts, partial(read_source, level)))
        return found

    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, as (target tokens, symbols)."""
        return self._read_out(self._decode(source, source_packing, target, target_packing)[-1])

    def start(self, source: Tensor, packing: Packing) -> State:
        """Which source positions there are, and for each layer its source memory and its own."""
        state, by_head = [sent(packing.present, source.device)], self.positions.by_head
        seen = torch.arange(packing.present.shape[1], device=source.device)
        for memory in self._memories(source, packing):
            keys, values = packing.pad(memory).chunk(2, -1)
            kept = torch.stack((by_head(keys, seen), by_head(values)), 1)
            state += [kept, kept[:, :, :, :0]]
        return tuple(state)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row, at a cost that is linear in the tokens before it."""
        (present, *memories), positions = state, self.positions
        position = tokens.new_full((1,), memories[1].shape[3])
        seen = torch.arange(present.shape[1], device=tokens.device)
        states = positions.add(self.target_embedding(tokens), position)
        bias = positions.bias(position, seen, present[:, None]).to(states.dtype)

        def read_source(memory: Tensor, queries: Tensor) -> Tensor:
            turned = positions.by_head(queries[:, None], position)
            return attend_padded(positions, turned, memory[:, 0], memory[:, 1], bias)[:, 0]

        for level, layer in enumerate(self.decoder):
            contexts, memories[2 * level + 1] = attend_onwards(
                positions, layer.own.project(states)[:, None], memories[2 * level + 1]
            )
            states = layer(states, contexts[:, 0], partial(read_source, memories[2 * level]))
        return self._read_out(states), (present, *memories)

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """The encoder's, each of which has seen the whole source."""
        packing = Packing.of_unpadded(source)
        found = enumerate(self._encode(packing.unpad(source), packing))
        return {str(level or "embedding"): packing.pad(states) for level, states in found}

    def decoder_states(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """The decoder's, each of which has seen the whole source and the target so far."""
        read, written = Packing.of_unpadded(source), Packing.of_unpadded(target)
        found = self._decode(read.unpad(source), read, written.unpad(target), written)
        return {f"decoder {level}": written.pad(states) for level, states in enumerate(found, 1)}

    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """Within the encoder, within the decoder, and across from the decoder to the encoder."""
        read, written, maps = Packing.of_unpadded(source), Packing.of_unpadded(target), Maps()

        def record(
            name: str, level: int, attending: Attending, parts: tuple[Tensor, ...]
        ) -> Tensor:
            maps[f"{name} {level + 1}"] = *_SIDES[name], attending.weights(*parts)
            return attending(*parts)

        self._decode(read.unpad(source), read, written.unpad(target), written, record)
        return maps
