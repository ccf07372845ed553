"""The training loop of every network."""

import copy
import math
from itertools import islice

import numpy as np
import torch
from torch import nn

from compolab.core.errors import CompolabError
from compolab.core.progress import Progress
from compolab.learners.base import FitRecord
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.neural.kernels.products import using_bfloat16
from compolab.learners.neural.layers import Dense, uses_kernels
from compolab.learners.neural.recurrence import LstmLayer
from compolab.learners.neural.settings import TrainingSettings
from compolab.learners.neural.training.curriculum import Stage, staged_batches
from compolab.learners.neural.training.objective import Objective
from compolab.learners.neural.training.optimizer import Optimizer
from compolab.learners.neural.training.state import RunningMeans, TrainingState

_CURVE_POINTS = 50
_DEV_BATCH = 256


def learning_rate(settings: TrainingSettings, step: int, steps: int, halvings: int = 0) -> float:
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
        "plateau": 0.5**halvings,
    }
    return settings.learning_rate * factors[settings.schedule]


@torch.no_grad()
def _measure(network: nn.Module, objective: Objective) -> tuple[float, float]:
    network.eval()
    means = RunningMeans()
    for rows in np.split(np.arange(len(objective)), range(_DEV_BATCH, len(objective), _DEV_BATCH)):
        means.add(*objective(rows), len(rows))
    network.train()
    return means.read()


def _check(state: TrainingState, dev: Objective | None, *, is_last: bool) -> dict[str, float]:
    """Add a point to the learning curve, and return its figures unrounded."""
    point = dict(zip(("loss", "batch_exact_match"), state.means.read(), strict=True))
    state.means = RunningMeans()
    if dev is not None:
        point["dev_loss"], point["dev_exact_match"] = _measure(state.network, dev)
    weights = state.network.parameters() if is_last else ()
    are_finite = all(weight.isfinite().all() for weight in weights)
    if not (are_finite and all(map(math.isfinite, point.values()))):
        raise CompolabError(f"training diverged by step {state.step:,}. Lower the learning_rate.")
    state.curve.append(
        {"step": state.step} | {name: float(f"{value:.5g}") for name, value in point.items()}
    )
    return point


def _remark(curve: list[dict[str, float]]) -> str:
    dev = f", dev {curve[-1]['dev_exact_match']:.1%}" if curve and "dev_loss" in curve[-1] else ""
    return f"loss {curve[-1]['loss']:.3f}{dev}" if curve else ""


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
    checkpoint: Checkpoint | None = None,
) -> FitRecord:
    """Train `network` in place with Adam, on batches drawn by `random`, and leave it in eval mode."""
    parameters = list(network.parameters())
    optimizer = Optimizer(parameters, settings.weight_decay, settings.clip_norm)
    state = TrainingState(network, optimizer)
    if checkpoint and checkpoint.state:
        state.restore(checkpoint.state)
    steps = sum(stage.steps for stage in stages)
    check_every = settings.check_every or math.ceil(steps / _CURVE_POINTS)
    in_bfloat16 = settings.precision == "bfloat16"
    has_products = any(isinstance(layer, Dense | LstmLayer) for layer in network.modules())
    if in_bfloat16 and not (has_products and all(map(uses_kernels, parameters))):
        raise CompolabError(
            "the precision bfloat16 is for compolab's kernels, which compute its own dense and LSTM "
            "layers on the CPU. Here it would do nothing, so leave precision unset."
        )
    network.train().zero_grad()
    batches = staged_batches(stages, random, train.lengths)
    for rows in islice(batches, state.step, None):
        state.step += 1
        with using_bfloat16(in_bfloat16):
            loss, right = train(rows)
            torch.autograd.backward(loss)
        optimizer.step(learning_rate(settings, state.step, steps, state.dev.halvings))
        state.means.add(loss, right, len(rows))
        if state.step % check_every == 0 or state.step == steps:
            point = _check(state, dev, is_last=state.step == steps)
            # Patience counts only once the curriculum has admitted all rows.
            is_watched = settings.patience and state.step > steps - stages[-1].steps
            if is_watched and state.dev.note(point["dev_loss"], point["dev_exact_match"]):
                state.best_weights = copy.deepcopy(network.state_dict())
        progress(state.step, steps, _remark(state.curve))
        if state.dev.stale_checks == settings.patience:
            break
        if checkpoint:
            checkpoint.offer(state.to_bytes)
    if state.best_weights:
        network.load_state_dict(state.best_weights)
    network.eval()
    weights = sum(weight.numel() for weight in parameters)
    return FitRecord(
        steps=state.step, weights=weights, curve=state.curve, details={"rows_per_epoch": len(train)}
    )
