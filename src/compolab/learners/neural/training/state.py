"""All that a fit has to remember in order to carry on exactly, and its bytes."""

import json
import math
from dataclasses import asdict, dataclass, field

import torch
from torch import Tensor, nn

from compolab.learners.neural import storage
from compolab.learners.neural.training.optimizer import Optimizer


@dataclass
class RunningMeans:
    """Loss and exact match over some batches. They stay on the device until they are read."""

    loss: Tensor | float = 0.0
    right: Tensor | float = 0.0
    rows: int = 0

    def add(self, loss: Tensor, right: Tensor | int, rows: int) -> None:
        """Count one more batch."""
        self.loss = self.loss + (loss.item() if loss.is_cpu else loss.detach()) * rows
        self.right = self.right + right
        self.rows += rows

    def read(self) -> tuple[float, float]:
        """The mean loss, and the share of rows that were right."""
        return float(self.loss) / self.rows, float(self.right) / self.rows


@dataclass
class DevRecord:
    """The best that the dev rows have shown, and how long ago."""

    exact_match: float = -math.inf
    loss: float = math.inf
    lowest_loss: float = math.inf
    stale_checks: int = 0
    halvings: int = 0
    """One for every second check in a row without progress."""

    def note(self, loss: float, exact_match: float) -> bool:
        """Count a check, and say whether it has the best exact match, and then the lowest loss."""
        # Exact match stays at zero while a hard task gets going, so a clear fall in loss counts too.
        if exact_match > self.exact_match or (exact_match < 1 and loss < 0.99 * self.lowest_loss):
            self.stale_checks, self.lowest_loss = 0, min(loss, self.lowest_loss)
        else:
            self.stale_checks += 1
            self.halvings += self.stale_checks % 2 == 0
        if is_best := (exact_match, -loss) > (self.exact_match, -self.loss):
            self.exact_match, self.loss = exact_match, loss
        return is_best


def _under(prefix: str, flat: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): flat[name] for name in flat if name.startswith(prefix)}


@dataclass
class TrainingState:
    """How far a fit has come. The batches are not part of it, as their seed draws them again."""

    network: nn.Module
    optimizer: Optimizer
    step: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    means: RunningMeans = field(default_factory=RunningMeans)
    dev: DevRecord = field(default_factory=DevRecord)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    def to_bytes(self) -> bytes:
        """A line of JSON, and safetensors."""
        parts = {
            "network": self.network.state_dict(),
            "best": self.best_weights,
            "random": {"cpu": torch.get_rng_state()},
        }
        for number, moments in enumerate(self.optimizer.state):
            parts[f"adam/{number}"] = moments
        if (device := self._device).type != "cpu":
            parts["random"][device.type] = torch.get_device_module(device).get_rng_state(device)
        means = float(self.means.loss), float(self.means.right), self.means.rows
        head = {"step": self.step, "curve": self.curve, "means": means, "dev": asdict(self.dev)}
        tensors = {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        return json.dumps(head).encode() + b"\n" + storage.to_bytes(tensors)

    def restore(self, content: bytes) -> None:
        """Become what `to_bytes` stored."""
        line, _, rest = content.partition(b"\n")
        head, tensors = json.loads(line), storage.from_bytes(rest)
        self.step, self.curve = head["step"], head["curve"]
        self.means, self.dev = RunningMeans(*head["means"]), DevRecord(**head["dev"])
        self.best_weights = _under("best/", tensors)
        self.network.load_state_dict(_under("network/", tensors))
        for name, value in _under("adam/", tensors).items():
            number, _, key = name.partition("/")
            self.optimizer.state[int(number)][key].copy_(value)
        torch.set_rng_state(tensors["random/cpu"])
        # A run may carry on on another kind of device than it began on.
        if (device := self._device).type != "cpu" and f"random/{device.type}" in tensors:
            torch.get_device_module(device).set_rng_state(tensors[f"random/{device.type}"], device)
