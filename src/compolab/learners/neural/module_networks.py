"""The two kinds of user's module, each as a `Seq2SeqNetwork`. Modules see right-padded batches."""

import inspect
import sys
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.core.errors import CompolabError
from compolab.learners.neural.packing import Packing, like_lengths
from compolab.learners.neural.seq2seq import Maps, Seq2SeqNetwork, State
from compolab.learners.neural.vocabulary import END, MARKERS, START


def shaped(layers: Any, what: str, shape: tuple[int | str, ...]) -> dict[str, Tensor]:
    """A user's named tensors, if each has this shape, in which a word stands for any size."""
    for name, layer in layers.items() if isinstance(layers, dict) and layers else [(None, None)]:
        sizes = tuple(layer.shape) if isinstance(layer, Tensor) else ()
        if len(sizes) != len(shape) or any(
            size != wanted
            for size, wanted in zip(sizes, shape, strict=True)
            if isinstance(wanted, int)
        ):
            raise CompolabError(
                f"{what} must give a dictionary of tensors of the shape ({', '.join(map(str, shape))})"
                + (f", but {name!r} has {sizes}" if sizes else "")
            )
    return {str(name): layer for name, layer in layers.items()}


class BorrowedNetwork(Seq2SeqNetwork):
    """Decoding runs the module on the whole prefix at each step, as it offers no cache."""

    def __init__(self, module: nn.Module, symbols: int) -> None:
        super().__init__()
        self.module, self._symbols = module, symbols
        if next(module.parameters(), None) is None:
            raise CompolabError(f"{type(module).__name__} has no parameters to train")

    @abstractmethod
    def _logits(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        """(rows, target length, symbols), from padded sources with these lengths."""

    def _call(self, *inputs: Tensor) -> Tensor:
        output: Any = self.module(*inputs)
        output = output.get("logits") if isinstance(output, dict) else output
        logits = getattr(output, "logits", output[0] if isinstance(output, tuple) else output)
        wanted = (*inputs[-1].shape, self._symbols)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise CompolabError(
                f"{type(self.module).__name__}.forward gave {given}, and not logits of the shape "
                f"(rows, length, vocabulary size) = {wanted}"
            )
        return logits

    def _shown(
        self, method: str, shape: tuple[int | str, ...], *inputs: Tensor
    ) -> dict[str, Tensor]:
        """The layers that one of the module's optional methods gives."""
        name = type(self.module).__name__
        if not inspect.ismethod(show := getattr(self.module, method, None)):
            raise CompolabError(f"{name} has no method {method}, so it cannot show that")
        return shaped(show(*inputs), f"{name}.{method}", shape)

    @torch.no_grad()
    def check_causality(self) -> None:
        """A module that sees later tokens would train perfectly, and then decode nonsense."""
        device = next(self.eval().parameters()).device
        tokens = torch.zeros(2, 4, dtype=torch.long, device=device)
        lengths = torch.tensor([3, 3], device=device)
        tokens[1, 3] = min(MARKERS, self._symbols - 1)
        first, second = self._logits(tokens, lengths, tokens)[:, :3]
        if not torch.allclose(first, second, rtol=1e-3, atol=1e-3, equal_nan=True):
            raise CompolabError(
                f"{type(self.module).__name__} is not causal: its logits change with later tokens, "
                "or with padding. Mask those."
            )

    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, so a source token bears no loss."""
        sources, lengths, _ = BorrowedNetwork.start(self, source, source_packing)
        targets = target_packing.pad(target)
        parts, places = [], []
        for rows in like_lengths(source_packing.lengths + target_packing.lengths):
            read, written = source_packing.lengths[rows].max(), target_packing.lengths[rows].max()
            logits = self._logits(sources[rows, :read], lengths[rows], targets[rows, :written])
            present = target_packing.present[rows, :written]
            parts.append(logits[torch.from_numpy(present)])
            places.append(target_packing.places[rows, :written][present])
        return torch.cat(parts)[torch.from_numpy(np.concatenate(places).argsort())]

    def start(self, source: Tensor, packing: Packing) -> State:
        """The padded sources, their lengths, and the targets so far."""
        absent = torch.from_numpy(~packing.present).to(source.device)
        sources = packing.pad(source).masked_fill(absent, END)
        return sources, torch.from_numpy(packing.lengths).to(source.device), sources[:, :0]

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row. Return the next token's logits, (rows, symbols), and the state."""
        sources, lengths, written = state
        written = torch.cat((written, tokens[:, None]), 1)
        logits = self._logits(sources[:, : int(lengths.max())], lengths, written)
        return logits[:, -1], (sources, lengths, written)


class CausalNetwork(BorrowedNetwork):
    """`module(tokens)` reads a start mark, the source, another start mark and the target."""

    @staticmethod
    def room(max_length: int | None, source_length: int) -> int:
        """How many tokens can be written within `max_length` positions."""
        return (max_length or sys.maxsize) - source_length - 1

    def _logits(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        # The target's start mark takes the place of the source's end mark.
        places = lengths[:, None] - 1 + torch.arange(target.shape[1], device=target.device)
        tokens = functional.pad(source, (0, target.shape[1] - 1), value=END).scatter(
            1, places, target
        )
        return self._call(tokens).take_along_dim(places[:, :, None], 1)

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """Those of `module.hidden_states(tokens)`."""
        tokens = functional.pad(source[:, :-1], (0, 1), value=START)
        return self._shown("hidden_states", (*tokens.shape, "width"), tokens)

    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """That of `module.attention(tokens)`."""
        tokens = torch.cat((source[:, :-1], target), 1)
        found = self._shown("attention", (len(tokens), "heads", *tokens.shape[1:] * 2), tokens)
        return {name: ("both", "both", weights) for name, weights in found.items()}


class EncoderDecoderNetwork(BorrowedNetwork):
    """`module(source, source_mask, target)`, where the mask is false only at padding."""

    @staticmethod
    def room(max_length: int | None, source_length: int) -> int:
        """How many tokens can be written within `max_length` positions."""
        return max_length or sys.maxsize

    def _logits(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        mask = torch.arange(source.shape[1], device=source.device) < lengths[:, None]
        return self._call(source, mask, target)

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """Those of `module.hidden_states(source, source_mask)`."""
        return self._shown("hidden_states", (*source.shape, "width"), source, source >= 0)

    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """That of `module.attention(source, source_mask, target)`, from the target to the source."""
        shape = len(source), "heads", target.shape[1], source.shape[1]
        found = self._shown("attention", shape, source, source >= 0, target)
        return {name: ("target", "source", weights) for name, weights in found.items()}
