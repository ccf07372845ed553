"""Layers over packed batches: compiled kernels where they are faster, else PyTorch's own.

Both ways compute the same function of the same parameters, so a model moves freely between them.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import groupby
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from compolab.learners.neural.kernels import operations
from compolab.learners.neural.kernels.dense import NONE, RELU
from compolab.learners.neural.kernels.functions import OperationFunction
from compolab.learners.neural.vocabulary import UNKNOWN

_kernels_are_on = ContextVar("kernels", default=not os.environ.get("COMPOLAB_NO_KERNELS"))


@contextmanager
def using_kernels(are_on: bool) -> Iterator[None]:
    """Turn the kernels on or off for a while."""
    before = _kernels_are_on.set(are_on)
    try:
        yield
    finally:
        _kernels_are_on.reset(before)


def uses_kernels(tensor: Tensor) -> bool:
    """Whether the kernels are on, and `tensor` is of the kind that they are written for."""
    return tensor.is_cpu and tensor.dtype == torch.float32 and _kernels_are_on.get()


class Step(NamedTuple):
    """A layer in both of its forms. Each takes the inputs, and then the `tensors`."""

    kernel: operations.Operation | None
    plain: Callable[..., Tensor]
    tensors: tuple[Tensor, ...] = ()


def _kernels(steps: Sequence[Step]) -> operations.Operations | None:
    """The steps' kernels, if they all have one."""
    kernels = [(step.kernel, len(step.tensors)) for step in steps if step.kernel]
    return kernels if len(kernels) == len(steps) else None


def _tensors(steps: Sequence[Step]) -> tuple[Tensor, ...]:
    return tuple([tensor for step in steps for tensor in step.tensors])


def chain(inputs: Tensor, *steps: Step) -> Tensor:
    """The steps one after another. Only packed (tokens, features) can take the kernels."""
    kernels = _kernels(steps)
    if kernels and inputs.ndim == 2 and uses_kernels(inputs):
        operation = partial(operations.in_sequence, kernels)
        return cast(Tensor, OperationFunction.apply(operation, inputs, *_tensors(steps)))
    for has_kernels, run in groupby(steps, lambda step: bool(step.kernel)):
        if has_kernels and not kernels:
            inputs = chain(inputs, *run)
            continue
        for step in run:
            inputs = step.plain(inputs, *step.tensors)
    return inputs


def outputs_of(inputs: Tensor, layers: Sequence[Sequence[Step]]) -> list[Tensor]:
    """The outputs of each of several chains that follow one another."""
    return [inputs := chain(inputs, *steps) for steps in layers]


SUM = Step(operations.add, torch.add)
SIDE_BY_SIDE = Step(operations.concatenate, lambda left, right: torch.cat((left, right), -1))


def forking(join: Step, left: Sequence[Step], right: Sequence[Step] = ()) -> Step:
    """The step that joins two branches. A branch without steps passes the inputs on."""

    def plain(inputs: Tensor, *_: Tensor) -> Tensor:
        return join.plain(chain(inputs, *left), chain(inputs, *right))

    first, second = _kernels(left), _kernels(right)
    if join.kernel is None or first is None or second is None:
        return Step(None, plain)
    kernel = partial(operations.fork, join.kernel, (first, second))
    return Step(kernel, plain, _tensors((*left, *right)))


def _plain_dense(activation: int, inputs: Tensor, *parts: Tensor) -> Tensor:
    weight, bias = parts if len(parts) == 2 else (torch.cat(parts[::2]), torch.cat(parts[1::2]))
    outputs = functional.linear(inputs, weight, bias)
    return outputs.relu_() if activation == RELU else outputs.tanh_() if activation else outputs


def dense_step(activation: int, *parts: Tensor) -> Step:
    """A dense layer over the last axis, from a weight and a bias, or from several side by side."""
    return Step(partial(operations.dense, activation), partial(_plain_dense, activation), parts)


def dense(inputs: Tensor, weight: Tensor, bias: Tensor, activation: int = NONE) -> Tensor:
    """A dense layer over the last axis."""
    return chain(inputs, dense_step(activation, weight, bias))


class Dense(nn.Linear):
    """A linear layer with its activation."""

    def __init__(self, inputs: int, outputs: int, activation: int = NONE) -> None:
        super().__init__(inputs, outputs)
        self.activation = activation

    def step(self) -> Step:
        """The layer as a part of a chain."""
        return dense_step(self.activation, self.weight, self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., inputs) to (..., outputs)."""
        return chain(inputs, self.step())


class Norm(nn.LayerNorm):
    """A layer norm over the last axis."""

    def _plain(self, inputs: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        return functional.layer_norm(inputs, self.normalized_shape, scale, shift, self.eps)

    def step(self) -> Step:
        """The layer as a part of a chain."""
        return Step(partial(operations.norm, self.eps), self._plain, (self.weight, self.bias))

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., width) to the same."""
        return chain(inputs, self.step())


def dropping(rate: float, training: bool) -> list[Step]:
    """The step of `dropout`, or none."""
    if not (training and rate):
        return []
    return [Step(partial(operations.dropout, rate), partial(functional.dropout, p=rate))]


def dropout(inputs: Tensor, rate: float, training: bool) -> Tensor:
    """Zero a share `rate` of the inputs while training, and scale up the rest."""
    return chain(inputs, *dropping(rate, training))


def looking_up(tokens: Tensor, frozen: int | None = UNKNOWN) -> Step:
    """The step from a table to the rows with these numbers. The `frozen` row does not learn."""
    plain = partial(functional.embedding, tokens, padding_idx=frozen)
    is_packed = tokens.is_cpu and tokens.ndim == 1
    return Step(partial(operations.embed, tokens.numpy(), frozen) if is_packed else None, plain)


class _Embedding(nn.Embedding):
    def forward(self, tokens: Tensor) -> Tensor:
        return chain(self.weight, looking_up(tokens))


def embedding(symbols: int, width: int) -> nn.Embedding:
    """An embedding in which a symbol that training never showed is zeros, and not a random vector."""
    return _Embedding(symbols, width, padding_idx=UNKNOWN)


class Chain(nn.Sequential):
    """Norms and dense layers, one after another."""

    def steps(self) -> list[Step]:
        """The layers as parts of a longer chain."""
        return [cast(Dense, layer).step() for layer in self if type(layer) is not nn.Identity]

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., inputs) to (..., outputs)."""
        return chain(inputs, *self.steps())


class FeedForward(Chain):
    """A norm, and two dense layers with a ReLU between them."""

    def __init__(self, width: int, units: int) -> None:
        # Stored weights are named by their layer's place, and the third is the ReLU's.
        super().__init__(Norm(width), Dense(width, units, RELU), nn.Identity(), Dense(units, width))
