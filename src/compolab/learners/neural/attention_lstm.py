"""The encoder-decoder of Valvoda et al. (2022), with the global attention of Luong et al. (2015)."""

from typing import cast

import torch
from torch import Tensor, nn

from compolab.learners.neural import layers
from compolab.learners.neural.attending import Attending
from compolab.learners.neural.kernels.dense import TANH
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.positions import Positions
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.seq2seq import Maps, Seq2SeqNetwork, State
from compolab.learners.neural.vocabulary import UNKNOWN


class AttentionLstm(Seq2SeqNetwork):
    """A bidirectional encoder, and a decoder that starts from zero and has no input feeding.

    Without input feeding the decoder's states do not depend on attention, so training runs each
    layer over all targets at once. A step costs about six operations per weight and token.
    """

    def __init__(
        self,
        source_symbols: int,
        target_symbols: int,
        *,
        embedding: int,
        hidden: int,
        depth: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.hidden = hidden
        # A symbol that training never showed reads as zeros, not as a random vector.
        self.source_embedding = nn.Embedding(source_symbols, embedding, padding_idx=UNKNOWN)
        self.target_embedding = nn.Embedding(target_symbols, embedding, padding_idx=UNKNOWN)
        self.encoder, self.decoder = (
            nn.ModuleList(
                layers.LstmLayer(directions * hidden if level else embedding, hidden, directions)
                for level in range(depth)
            )
            for directions in (2, 1)
        )
        self.positions = Positions("none", hidden, heads=1, scale=1.0)
        self.to_keys = nn.Linear(2 * hidden, hidden)
        self.combine = nn.Linear(3 * hidden, 3 * hidden)
        self.to_logits = nn.Linear(3 * hidden, target_symbols)

    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, as (target tokens, symbols)."""
        keys, values = self._encode(source, source_packing)
        states = self._run(self.decoder, self.target_embedding(target), target_packing)
        contexts = Attending(self.positions, target_packing, source_packing)(states, keys, values)
        return self._read_out(contexts, states)

    def start(self, source: Tensor, packing: Packing) -> State:
        """The state from which `step` decodes. Each tensor in it has the rows first."""
        keys, values = self._encode(source, packing)
        present = sent(packing.present, keys.device)
        memory = [keys.new_zeros(len(present), self.hidden)] * (2 * len(self.decoder))
        return packing.pad(keys), packing.pad(values), present, *memory

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row. Return the next token's logits, (rows, symbols), and the state."""
        keys, values, present, *memory = state
        states = self.target_embedding(tokens)
        for level, layer in enumerate(self.decoder):
            own = slice(2 * level, 2 * level + 2)
            memory[own] = states, _ = cast(layers.LstmLayer, layer).step(states, *memory[own])
        scores = (states[:, None] @ keys.mT).masked_fill(~present[:, None], -torch.inf)
        contexts = (scores.softmax(2) @ values)[:, 0]
        return self._read_out(contexts, states), (keys, values, present, *memory)

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """The encoder's, with each direction as a layer of its own."""
        packing = Packing.of_unpadded(source)
        states = self.source_embedding(packing.unpad(source))
        found = {"embedding": states}
        for level, layer in enumerate(self.encoder, 1):
            states = layer(states, packing)
            found[f"{level} forward"], found[f"{level} backward"] = states.chunk(2, 1)
        return {name: packing.pad(layer) for name, layer in found.items()}

    def decoder_states(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """The decoder's, which have seen only the target, and the layer that joins the source to them."""
        read, written = Packing.of_unpadded(source), Packing.of_unpadded(target)
        states, found = self.target_embedding(written.unpad(target)), {}
        for level, layer in enumerate(self.decoder, 1):
            found[f"decoder {level}"] = states = layer(states, written)
        memory = self._encode(read.unpad(source), read)
        contexts = Attending(self.positions, written, read)(states, *memory)
        found["joined"] = self._join(contexts, states)
        return {name: written.pad(layer) for name, layer in found.items()}

    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """The one head, from the decoder to the encoder."""
        read, written = Packing.of_unpadded(source), Packing.of_unpadded(target)
        memory = self._encode(read.unpad(source), read)
        states = self._run(self.decoder, self.target_embedding(written.unpad(target)), written)
        weights = Attending(self.positions, written, read).weights(states, *memory)
        return {"cross": ("target", "source", weights)}

    def _run(self, stack: nn.ModuleList, states: Tensor, packing: Packing) -> Tensor:
        for layer in stack:
            states = layer(layers.dropout(states, self.dropout, self.training), packing)
        return states

    def _encode(self, source: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        values = self._run(self.encoder, self.source_embedding(source), packing)
        return layers.linear(self.to_keys, values), values  # (tokens, hidden), (tokens, 2 × hidden)

    def _join(self, contexts: Tensor, states: Tensor) -> Tensor:
        return layers.linear(self.combine, torch.cat((contexts, states), 1), TANH)

    def _read_out(self, contexts: Tensor, states: Tensor) -> Tensor:
        return layers.linear(self.to_logits, self._join(contexts, states))
