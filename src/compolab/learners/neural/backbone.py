"""The causal network of `tagger` and `decoder`: embeddings, blocks around mixers, and a read-out."""

from itertools import cycle, islice
from typing import Any, cast

import torch
from torch import Tensor, nn

from compolab.core.errors import CompolabError
from compolab.core.user_code.calling import users_code
from compolab.learners.neural.mixer_settings import MixerSettings
from compolab.learners.neural.mixers import mixer_class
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

    def _mixed(self, inputs: Tensor) -> Tensor:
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
        return self._fed_forward(states + self._mixed(self.norm(states)))

    def resume(self, states: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """Carry on from `memory`. For a mixer that keeps no state, that is all its inputs so far."""
        inputs = self.norm(states)
        if hasattr(self.mixer, "resume"):
            mixed, kept = self.mixer.resume(inputs, memory)
        else:
            kept = inputs if memory is None else torch.cat((memory, inputs), 1)
            mixed = self._mixed(kept)[:, -inputs.shape[1] :]
        return self._fed_forward(states + mixed), kept

    @torch.no_grad()
    def check_causality(self) -> None:
        """Refuse a mixer that sees later positions or other rows, and so could read off its answers."""
        weight, random = self.norm.weight, torch.Generator().manual_seed(0)
        inputs, others = torch.randn(2, 3, 12, len(weight), generator=random).to(weight)
        outputs = self.eval()._mixed(inputs.clone())
        for kept in range(1, inputs.shape[1]):
            changed = others.clone()
            changed[0, :kept] = inputs[0, :kept]
            before, after = outputs[0, :kept], self._mixed(changed)[0, :kept]
            if not torch.allclose(before, after, rtol=1e-3, atol=1e-4, equal_nan=True):
                raise CompolabError(
                    f"{self.name} is not causal: its outputs change with later positions, or with "
                    "other rows. Mask those."
                )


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

    def check_causality(self) -> None:
        """Check each block's mixer."""
        for block in self.blocks:
            block.check_causality()

    def forward(self, tokens: Tensor) -> Tensor:
        """The logits at every position."""
        states = self.embedding(tokens)
        for block in self.blocks:
            states = block(states)
        return cast(Tensor, self.read_out(states))

    def resume(
        self, tokens: Tensor, memories: tuple[Tensor, ...]
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Carry on from each block's memory, or from none. Return the last logits and the memories."""
        states, kept = self.embedding(tokens), []
        for block, memory in zip(self.blocks, memories or [None] * len(self.blocks), strict=True):
            states, after = block.resume(states, memory)
            kept.append(after)
        return self.read_out(states[:, -1]), tuple(kept)
