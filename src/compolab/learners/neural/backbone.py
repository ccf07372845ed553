"""The causal network of `tagger` and `decoder`: embeddings, blocks around mixers, and a read-out."""

import inspect
from itertools import cycle, islice
from typing import Any, cast

import torch
from torch import Tensor, nn

from compolab.core.errors import CompolabError
from compolab.core.user_code.calling import users_code
from compolab.learners.neural.mixer_settings import MixerSettings
from compolab.learners.neural.mixers import mixer_class
from compolab.learners.neural.module_networks import shaped
from compolab.learners.neural.vocabulary import UNKNOWN


class Block(nn.Module):
    """A mixer and a feed-forward layer, each with a norm before it and added to its input."""

    def __init__(self, name: str, settings: MixerSettings) -> None:
        super().__init__()
        self.name, width = name.rpartition(":")[2], settings.hidden
        with users_code(name):
            self.mixer: Any = mixer_class(name)(width, **settings.options_of(name))
        if not isinstance(self.mixer, nn.Module):
            raise CompolabError(f"{self.name} is no mixer: it must be a torch.nn.Module")
        self.norm = nn.LayerNorm(width)
        units = 2 * width if settings.feedforward is None else settings.feedforward
        self.feedforward = (
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, units), nn.ReLU(), nn.Linear(units, width)
            )
            if units
            else None
        )

    def mixed(self, inputs: Tensor) -> Tensor:
        """The mixer's outputs, which must have the shape of its inputs."""
        outputs = self.mixer(inputs)
        if not isinstance(outputs, Tensor) or outputs.shape != inputs.shape:
            given = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
            raise CompolabError(
                f"{self.name}.forward gave {given}, and not a tensor of its input's shape, "
                f"(rows, length, width) = {tuple(inputs.shape)}"
            )
        return outputs

    def _fed_forward(self, states: Tensor) -> Tensor:
        return states + self.feedforward(states) if self.feedforward else states

    def forward(self, states: Tensor) -> Tensor:
        """From (rows, length, width) to the same."""
        return self._fed_forward(states + self.mixed(self.norm(states)))

    def resume(self, states: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """Carry on from `memory`. For a mixer that keeps no state, that is all its inputs so far."""
        inputs = self.norm(states)
        if hasattr(self.mixer, "resume"):
            mixed, kept = self.mixer.resume(inputs, memory)
        else:
            kept = inputs if memory is None else torch.cat((memory, inputs), 1)
            mixed = self.mixed(kept)[:, -inputs.shape[1] :]
        return self._fed_forward(states + mixed), kept


class Backbone(nn.Module):
    """From tokens, (rows, length), to logits, (rows, length, outputs). Padding goes on the right."""

    def __init__(self, symbols: int, outputs: int, settings: MixerSettings) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, settings.hidden, padding_idx=UNKNOWN)
        names = islice(cycle(settings.mixer), settings.layers or len(settings.mixer))
        self.blocks: Any = nn.ModuleList(Block(name, settings) for name in names)
        self.read_out = nn.Sequential(
            nn.LayerNorm(settings.hidden), nn.Linear(settings.hidden, outputs)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """The logits at every position."""
        states = self.embedding(tokens)
        for block in self.blocks:
            states = block(states)
        return cast(Tensor, self.read_out(states))

    def hidden_states(self, tokens: Tensor) -> dict[str, Tensor]:
        """The embedding, and what each block passes on."""
        found = {"embedding": (states := self.embedding(tokens))}
        for level, block in enumerate(self.blocks, 1):
            found[str(level)] = states = block(states)
        return found

    def attention(self, tokens: Tensor) -> dict[str, Tensor]:
        """The weights of those mixers that show them, each (rows, heads, length, length)."""
        inputs = zip(self.blocks, self.hidden_states(tokens).values(), strict=False)
        found = {
            str(level): block.mixer.attention(block.norm(states))
            for level, (block, states) in enumerate(inputs, 1)
            if inspect.ismethod(getattr(block.mixer, "attention", None))
        }
        if not found:
            raise CompolabError("none of this network's mixers has the method attention(inputs)")
        return shaped(found, "a mixer's attention", (len(tokens), "heads", *tokens.shape[1:] * 2))

    def resume(
        self, tokens: Tensor, memories: tuple[Tensor, ...]
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Carry on from each block's memory, or from none. Return the last logits and the memories."""
        states, kept = self.embedding(tokens), []
        for block, memory in zip(self.blocks, memories or [None] * len(self.blocks), strict=True):
            states, after = block.resume(states, memory)
            kept.append(after)
        return self.read_out(states[:, -1]), tuple(kept)
