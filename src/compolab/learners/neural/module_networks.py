"""The two kinds of user's module, each as a `Seq2SeqNetwork`. Modules see right-padded batches."""

import inspect
import sys
from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.core.errors import CompolabError
from compolab.learners.neural.packing import Packing, cheapest_groups
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.seq2seq import Maps, Seq2SeqNetwork, State
from compolab.learners.neural.vocabulary import END, START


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
    """A module with `resume` decodes from its state. Any other is run on the whole prefix at each step."""

    def __init__(self, module: nn.Module, symbols: int) -> None:
        super().__init__()
        self.module: Any = module
        self.symbols, self.name = symbols, type(module).__name__
        self.resumes = self.starts_unpadded = self._has("resume")  # padding would get into a state
        if next(module.parameters(), None) is None:
            raise CompolabError(f"{self.name} has no parameters to train")

    @abstractmethod
    def logits(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        """(rows, target length, symbols), from padded sources with these lengths."""

    @abstractmethod
    def _read(self, source: Tensor) -> State:
        """The module's state after unpadded sources."""

    def _has(self, method: str) -> bool:
        return inspect.ismethod(getattr(self.module, method, None))

    def _as_logits(self, output: Any, tokens: Tensor, method: str = "forward") -> Tensor:
        output = output.get("logits") if isinstance(output, dict) else output
        logits = getattr(output, "logits", output[0] if isinstance(output, tuple) else output)
        wanted = (*tokens.shape, self.symbols)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise CompolabError(
                f"{self.name}.{method} gave {given}, and not logits of the shape "
                f"(rows, length, vocabulary size) = {wanted}"
            )
        return logits

    def _as_state(self, state: Any, rows: int, method: str) -> State:
        if not isinstance(state, tuple) or not all(
            isinstance(part, Tensor) and part.shape[:1] == (rows,) for part in state
        ):
            raise CompolabError(
                f"{self.name}.{method} must give its state as a tuple of tensors with the rows first"
            )
        return state

    def _resume(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        output = self.module.resume(tokens, state)
        kept = output[-1] if isinstance(output, tuple) else None
        return self._as_logits(output, tokens, "resume"), self._as_state(
            kept, len(tokens), "resume"
        )

    def _shown(
        self, method: str, shape: tuple[int | str, ...], *inputs: Tensor
    ) -> dict[str, Tensor]:
        """The layers that one of the module's optional methods gives."""
        if not self._has(method):
            raise CompolabError(f"{self.name} has no method {method}, so it cannot show that")
        return shaped(getattr(self.module, method)(*inputs), f"{self.name}.{method}", shape)

    @staticmethod
    def _padded(source: Tensor, packing: Packing) -> Tensor:
        return packing.pad(source).masked_fill(sent(~packing.present, source.device), END)

    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, so a source token bears no loss."""
        sources, parts = self._padded(source, source_packing), []
        groups = cheapest_groups(source_packing.lengths + target_packing.lengths, extra_rows=2)
        for rows in groups:
            lengths = source_packing.lengths[rows]
            own = sources[sent(rows, source.device), : lengths.max()]
            parts.append(
                self.logits(own, sent(lengths, source.device), target_packing.pad(target, rows))
            )
        return target_packing.join(groups, parts)

    def start(self, source: Tensor, packing: Packing) -> State:
        """The module's state, or else the padded sources, their lengths and the targets so far."""
        sources = self._padded(source, packing)
        if self.resumes:
            return self._read(sources)
        return sources, sent(packing.lengths, source.device), sources[:, :0]

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row. Return the next token's logits, (rows, symbols), and the state."""
        if self.resumes:
            logits, state = self._resume(tokens[:, None], state)
            return logits[:, -1], state
        sources, lengths, written = state
        written = torch.cat((written, tokens[:, None]), 1)
        logits = self.logits(sources[:, : int(lengths.max())], lengths, written)
        return logits[:, -1], (sources, lengths, written)


class CausalNetwork(BorrowedNetwork):
    """`module(tokens)` reads a start mark, the source, another start mark and the target."""

    @staticmethod
    def room(max_length: int | None, source_length: int) -> int:
        """How many tokens can be written within `max_length` positions."""
        return (max_length or sys.maxsize) - source_length - 1

    def logits(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        """The target's start mark takes the place of the source's end mark."""
        places = lengths[:, None] - 1 + torch.arange(target.shape[1], device=target.device)
        tokens = functional.pad(source, (0, target.shape[1] - 1), value=END).scatter(
            1, places, target
        )
        return self._as_logits(self.module(tokens), tokens).take_along_dim(places[:, :, None], 1)

    def _read(self, source: Tensor) -> State:
        return self._resume(source[:, :-1], None)[1]

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """Those of `module.hidden_states(tokens)`."""
        tokens = functional.pad(source[:, :-1], (0, 1), value=START)
        return self._shown("hidden_states", (*tokens.shape, "width"), tokens)

    def decoder_states(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """The same layers, at the target's positions."""
        tokens = torch.cat((source[:, :-1], target), 1)
        found = self._shown("hidden_states", (*tokens.shape, "width"), tokens)
        return {f"decoder {name}": each[:, -target.shape[1] :] for name, each in found.items()}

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

    def logits(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        """(rows, target length, symbols), from padded sources with these lengths."""
        mask = torch.arange(source.shape[1], device=source.device) < lengths[:, None]
        return self._as_logits(self.module(source, mask, target), target)

    def _read(self, source: Tensor) -> State:
        if not self._has("start"):
            raise CompolabError(
                f"{self.name} has resume, so it needs start(source, source_mask) too"
            )
        return self._as_state(self.module.start(source, source >= 0), len(source), "start")

    def hidden_states(self, source: Tensor) -> dict[str, Tensor]:
        """Those of `module.hidden_states(source, source_mask)`."""
        return self._shown("hidden_states", (*source.shape, "width"), source, source >= 0)

    def attention(self, source: Tensor, target: Tensor) -> Maps:
        """That of `module.attention(source, source_mask, target)`, from the target to the source."""
        shape = len(source), "heads", target.shape[1], source.shape[1]
        found = self._shown("attention", shape, source, source >= 0, target)
        return {name: ("target", "source", weights) for name, weights in found.items()}
