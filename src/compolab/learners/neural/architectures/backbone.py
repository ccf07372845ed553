"""The architecture of `tagger` and `decoder`: an embedding, blocks around mixers, and a read-out."""

import inspect
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from compolab.core.errors import CompolabError
from compolab.core.user_code.calls import users_code
from compolab.data.dataset import Dataset
from compolab.learners.neural.architectures.base import Blueprint, Cache, CausalNetwork, States
from compolab.learners.neural.architectures.checks import (
    check_causality,
    has_rows_first,
    require_shape,
)
from compolab.learners.neural.attention import AttentionMaps
from compolab.learners.neural.batches import Batch, Integers, Packing, cheapest_groups
from compolab.learners.neural.layers import (
    SUM,
    Chain,
    Dense,
    FeedForward,
    Norm,
    Step,
    chain,
    embedding,
    forking,
    looking_up,
    outputs_of,
)
from compolab.learners.neural.mixers import MIXERS, mixer_class
from compolab.learners.neural.mixers.delta import DeltaMixer
from compolab.learners.neural.mixers.settings import MixerSettings
from compolab.learners.neural.mixers.short_convolution import ShortConvolution

# The rows on which a user's mixer is tried: a source that `start` reads at once, and a target.
_CHECKED_SOURCE, _CHECKED_TARGETS = 2, (8, 512)


class ResidualBlock(nn.Module):
    """A mixer and a feed-forward layer, each with a norm before it and added to its input."""

    def __init__(self, name: str, settings: MixerSettings) -> None:
        super().__init__()
        self.name, width = name.rpartition(":")[2], settings.hidden
        with users_code(name):
            self.mixer: Any = mixer_class(name)(width, **settings.options_of(name))
        if not isinstance(self.mixer, nn.Module):
            raise CompolabError(f"{self.name} is no mixer: it must be a torch.nn.Module")
        self.is_users = bool(MIXERS.own_name(name))
        self.norm = Norm(width)
        units = 2 * width if settings.feedforward is None else settings.feedforward
        self.feedforward: Any = FeedForward(width, units) if units else None
        span = settings.convolution_before(name)
        self.convolution = ShortConvolution(width, span) if span else None

    def _checked(self, outputs: Any, inputs: Tensor, method: str = "forward") -> Tensor:
        rows, length, width = inputs.shape
        return require_shape(
            outputs, f"{self.name}.{method}", rows=rows, length=length, width=width
        )

    def _fed_forward(self, states: Tensor) -> Tensor:
        if not self.feedforward:
            return states
        return states.add(self.feedforward(states.flatten(0, -2)).view_as(states))

    def before_mixer(self, packing: Packing) -> list[Step]:
        """The norm. The convolution adds to its outputs, so that it hides no token from the mixer."""
        convolving = [forking(SUM, [self.convolution.over(packing)])] if self.convolution else []
        return [self.norm.step(), *convolving]

    def _mixed_in_groups(self, inputs: Tensor, packing: Packing) -> Tensor:
        # A mixer often loops over its positions in Python.
        groups = cheapest_groups(packing.lengths, extra_rows=24)
        padded = (packing.pad(inputs, rows) for rows in groups)
        return packing.join(groups, [self._checked(self.mixer(group), group) for group in padded])

    def steps(self, packing: Packing, wanted: Tensor | None = None) -> list[Step]:
        """From packed (tokens, width) to the same, for all tokens or for the `wanted` ones."""
        # A user's subclass of one of our mixers may have changed only `forward`.
        if hasattr(self.mixer, "steps") and not self.is_users:
            mixing = self.mixer.steps(packing)
        else:
            mix = self._mixed_in_groups if self.is_users else self.mixer.forward_packed
            mixing = [Step(None, partial(mix, packing=packing))]
        steps = [forking(SUM, [*self.before_mixer(packing), *mixing])]
        steps += [] if wanted is None else [looking_up(wanted, frozen=None)]
        return [*steps, forking(SUM, self.feedforward.steps())] if self.feedforward else steps

    def resume(self, states: Tensor, before: Cache | None) -> tuple[Tensor, Cache]:
        """Carry on from the memories of the mixer and of the convolution.

        For a mixer that keeps no state, its memory is all its inputs so far.
        """
        inputs, (memory, recent) = self.norm(states), before or (None, None)
        if self.convolution:
            convolved, recent = self.convolution.resume(inputs, recent)
            inputs = inputs + convolved
        else:
            recent = inputs[:, :0]
        if not hasattr(self.mixer, "resume"):
            kept = inputs if memory is None else torch.cat((memory, inputs), 1)
            outputs = self.mixer(kept)[:, -inputs.shape[1] :]
            return self._fed_forward(states + outputs), (kept, recent)
        match self.mixer.resume(inputs, memory):
            case outputs, kept if has_rows_first(kept, len(inputs)):
                checked = self._checked(outputs, inputs, "resume")
                return self._fed_forward(states + checked), (kept, recent)
        raise CompolabError(
            f"{self.name}.resume must return its outputs and its state, which is one tensor "
            "with the rows first"
        )


class Backbone(CausalNetwork):
    """A stack of residual blocks, each of which takes any mixer."""

    read_out: Chain
    resumes = True

    def __init__(self, settings: MixerSettings, blueprint: Blueprint) -> None:
        super().__init__(settings, blueprint)
        width = settings.hidden
        self.embedding = embedding(blueprint.symbols, width)
        self.blocks: Any = nn.ModuleList(
            ResidualBlock(name, settings) for name in settings.block_mixers()
        )
        self.read_out = Chain(Norm(width), Dense(width, blueprint.outputs))
        if "knows_convolution" not in blueprint.facts:  # stored before delta had one
            for mixer in self.modules():
                if isinstance(mixer, DeltaMixer):
                    mixer.convolution = None

    @classmethod
    def survey(cls, settings: Any, train: Dataset) -> dict[str, Any]:
        """What tells its models from those of 0.4.0."""
        return {"knows_convolution": True}

    def row_sizes(self, sources: Integers, targets: Integers) -> tuple[Integers, Integers | int]:
        """Only our own attention is counted."""
        positions = sources + targets + 2
        heads = (self.settings.heads or 4) * self.settings.block_mixers().count("attention")
        return positions, heads * positions**2

    def verify(self, source_length: int, target_length: int | None) -> None:
        """Refuse a mixer that is not causal or, if it will decode, that resumes wrongly."""
        name = " or ".join(sorted({block.name for block in self.blocks if block.is_users}))
        lengths = _CHECKED_SOURCE, np.clip(source_length + (target_length or 0), *_CHECKED_TARGETS)
        check_causality(self.train(), name, lengths, decodes=False)
        check_causality(self.eval(), name, lengths, decodes=target_length is not None)

    def states(self, source: Batch) -> States:
        """The embedding, and what each block passes on."""
        embedded = self.embedding(source.tokens)
        layers = outputs_of(embedded, [block.steps(source.packing) for block in self.blocks])
        return {"embedding": embedded} | {str(level): own for level, own in enumerate(layers, 1)}

    def forward(self, batch: Batch, wanted: Integers) -> Tensor:
        """The last feed-forward layer is spared the tokens that are not wanted."""
        (*earlier, last), steps = self.blocks, [looking_up(batch.tokens)]
        steps += [step for block in earlier for step in block.steps(batch.packing)]
        steps += last.steps(batch.packing, batch.on_device(wanted))
        return chain(self.embedding.weight, *steps, *self.read_out.steps())

    def attention(self, source: Batch, target: Batch | None = None) -> AttentionMaps:
        """The weights of those mixers that show them."""
        batch, maps = source.followed_by(target)[0] if target else source, AttentionMaps()
        (rows, length), packing = batch.numbers.shape, batch.packing
        inputs = zip(self.blocks, self.states(batch).values(), strict=False)
        for level, (block, states) in enumerate(inputs, 1):
            if inspect.ismethod(getattr(block.mixer, "attention", None)):
                weights = block.mixer.attention(
                    packing.pad(chain(states, *block.before_mixer(packing)))
                )
                axes = {"rows": rows, "heads": None, "queries": length, "keys": length}
                checked = require_shape(weights, f"{block.name}.attention", **axes)
                maps[str(level)] = packing, packing, checked
        if not maps:
            raise CompolabError("none of this network's mixers has the method attention(inputs)")
        return maps

    def resume(self, tokens: Tensor, state: Cache | None) -> tuple[Tensor, Cache]:
        """Carry on from each block's memory, or from none."""
        states, memories = self.embedding(tokens), list[Tensor]()
        for level, block in enumerate(self.blocks):
            states, after = block.resume(states, state and state[2 * level : 2 * level + 2])
            memories += after
        return self.read_out(states), tuple(memories)

    @torch.no_grad()
    def sizes(self, length: int) -> dict[str, Any]:
        """Its width and, where every mixer can resume, its state after a row of this length."""
        sizes = {"width": self.settings.hidden}
        if not all(hasattr(block.mixer, "resume") for block in self.blocks):
            return sizes
        tokens = torch.zeros(1, length + 1, dtype=torch.long, device=self.blueprint.device)
        now = self.resume(tokens[:, 1:], None)[1]
        later = self.resume(tokens[:, :1], now)[1]
        size, next_size = (sum(map(Tensor.numel, state)) for state in (now, later))
        return sizes | {"state_size": size, "state_grows": next_size > size}
