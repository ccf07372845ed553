"""The training loop of every network."""

import copy
import math
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from compolab.core.errors import CompolabError
from compolab.core.progress import Progress
from compolab.learners.base import FitRecord
from compolab.learners.neural.curriculum import Stage, staged_batches
from compolab.learners.neural.packing import Integers
from compolab.learners.neural.settings import TrainingSettings

_CURVE_POINTS = 50
_DEV_BATCH = 256


class Objective(Protocol):
    """Some rows, and how well a network does on any of them."""

    def __len__(self) -> int: ...

    def __call__(self, rows: Integers) -> tuple[Tensor, Tensor]:
        """The mean loss on `rows`, and how many of them are exactly right."""


def learning_rate(settings: TrainingSettings, step: int, steps: int) -> float:
    """The rate for a step, counted from 1."""
    warmup = int(settings.warmup_share * steps)
    if step <= warmup:
        return settings.learning_rate * step / warmup
    done = (step - 1 - warmup) / (steps - warmup)
    factors = {
        "constant": 1.0,
        "linear": 1 - done,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "inverse-sqrt": math.sqrt(max(1, warmup) / step),
    }
    return settings.learning_rate * factors[settings.schedule]


class _Means:
    """Loss and exact match over some batches. They stay on the device until they are read."""

    def __init__(self) -> None:
        self._loss: Tensor | float = 0.0
        self._right: Tensor | float = 0.0
        self._rows = 0

    def add(self, loss: Tensor, right: Tensor, rows: int) -> None:
        self._loss = self._loss + loss.detach() * rows
        self._right = self._right + right
        self._rows += rows

    def read(self) -> tuple[float, float]:
        return float(self._loss) / self._rows, float(self._right) / self._rows


@torch.no_grad()
def _measure(network: nn.Module, objective: Objective) -> tuple[float, float]:
    network.eval()
    means = _Means()
    for rows in np.split(np.arange(len(objective)), range(_DEV_BATCH, len(objective), _DEV_BATCH)):
        means.add(*objective(rows), len(rows))
    network.train()
    return means.read()


class _EarlyStopping:
    """Keeps the weights with the best dev exact match, and among those the lowest dev loss."""

    def __init__(self, network: nn.Module, patience: int) -> None:
        self._network, self._patience = network, patience
        self._best, self._lowest_loss, self._checks_left = (
            (-math.inf, -math.inf),
            math.inf,
            patience,
        )
        self._weights = network.state_dict()

    def should_stop(self, loss: float, exact_match: float) -> bool:
        # Exact match stays at zero while a hard task gets going, so a clear fall in loss counts too.
        progressed = exact_match > self._best[0] or (
            exact_match < 1 and loss < 0.99 * self._lowest_loss
        )
        self._checks_left = self._patience if progressed else self._checks_left - 1
        self._lowest_loss = min(loss, self._lowest_loss) if progressed else self._lowest_loss
        if (exact_match, -loss) > self._best:
            self._best = exact_match, -loss
            self._weights = copy.deepcopy(self._network.state_dict())
        return self._checks_left == 0

    def restore_best(self) -> None:
        self._network.load_state_dict(self._weights)


def _clip(parameters: list[nn.Parameter], limit: float) -> None:
    norm = nn.utils.get_total_norm(
        [weight.grad for weight in parameters if weight.grad is not None]
    )
    # On a CPU it pays to skip scaling by one. Elsewhere, looking at the norm would stall the device.
    if not norm.is_cpu or norm > limit:
        nn.utils.clip_grads_with_norm_(parameters, limit, norm)


@torch.enable_grad()
def train_network(
    network: nn.Module,
    train: Objective,
    dev: Objective | None,
    *,
    stages: list[Stage],
    settings: TrainingSettings,
    random: np.random.Generator,
    progress: Progress,
) -> FitRecord:
    """Train `network` in place with Adam, on batches drawn by `random`, and leave it in eval mode."""
    parameters = list(network.parameters())
    optimizer = torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
    stopping = _EarlyStopping(network, settings.patience) if settings.patience else None
    steps = sum(stage.steps for stage in stages)
    check_every = settings.check_every or math.ceil(steps / _CURVE_POINTS)
    curve: list[dict[str, float]] = []
    means, remark = _Means(), ""
    network.train()
    for step, rows in enumerate(staged_batches(stages, random), 1):
        optimizer.param_groups[0]["lr"] = learning_rate(settings, step, steps)
        optimizer.zero_grad()
        loss, right = train(rows)
        torch.autograd.backward(loss)
        if settings.clip_norm:
            _clip(parameters, settings.clip_norm)
        optimizer.step()
        means.add(loss, right, len(rows))
        progress(step, steps, remark)
        if step % check_every and step < steps:
            continue

        point = dict(zip(("loss", "batch_exact_match"), means.read(), strict=True))
        means, remark = _Means(), f"loss {point['loss']:.3f}"
        if dev is not None:
            point["dev_loss"], point["dev_exact_match"] = _measure(network, dev)
            remark += f", dev {point['dev_exact_match']:.1%}"
        if not (
            all(map(math.isfinite, point.values()))
            and all(weight.isfinite().all() for weight in parameters if step == steps)
        ):
            raise CompolabError(f"training diverged by step {step:,}. Lower the learning_rate.")
        curve.append(
            {"step": step} | {name: float(f"{value:.5g}") for name, value in point.items()}
        )
        has_all_rows = step > steps - stages[-1].steps
        if (
            stopping
            and has_all_rows
            and stopping.should_stop(point["dev_loss"], point["dev_exact_match"])
        ):
            break
    if stopping:
        stopping.restore_best()
    optimizer.zero_grad()
    network.eval()
    weights = sum(weight.numel() for weight in parameters)
    return FitRecord(
        steps=step, weights=weights, curve=curve, details={"rows_per_epoch": len(train)}
    )
