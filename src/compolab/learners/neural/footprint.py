"""An estimate of the memory that a network needs, so that too large a job is refused before it starts."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import psutil
from numpy.typing import NDArray

from compolab.core.resources import require_memory
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset

if TYPE_CHECKING:
    from torch import nn

Counts = NDArray[np.float64]
"""A number for each row."""

RowSizes = Callable[[Counts, Counts], tuple[Counts, Counts | int]]
"""From the lengths of sources and targets to the positions and the attention weights that they take."""

# A weight has a gradient, Adam's two moments and a rearranged copy.
_BYTES_A_WEIGHT = 20
# For each input and output of a weight matrix at one position, with and without a backward pass.
_BYTES_TRAINING, _BYTES_PREDICTING = 6, 2
_SIZES = ("hidden", "layers", "embedding", "feedforward", "width", "match_weights")


def _lengths(side: Sequence[Tokens]) -> Counts:
    return np.fromiter(map(len, side), np.float64, len(side))


class Footprint:
    """It counts every attention weight, though PyTorch sometimes avoids holding them all."""

    def __init__(self, kind: str, network: "nn.Module", row_sizes: RowSizes) -> None:
        from torch import nn

        self._kind, self._row_sizes = kind, row_sizes
        self.weights = sum(weight.numel() for weight in network.parameters())
        self._features = sum(
            weight.numel() // max(1, size)
            for module in network.modules()
            for weight in module.parameters(recurse=False)
            if weight.ndim > 1
            for size in (
                weight.shape[:1] if isinstance(module, nn.Embedding) else weight.shape[-2:]
            )
        )
        self._held: float = psutil.Process().memory_info().rss

    def _row_bytes(self, sources: Counts, targets: Counts, per_feature: int) -> Counts:
        positions, attention = self._row_sizes(sources, targets)
        return per_feature * self._features * positions + 4 * attention

    def _require_longest(self, sizes: Counts, describe: Callable[[int], str]) -> None:
        row = int(sizes.argmax())
        advice = "Shorten or remove that row, or make the network smaller."
        require_memory(self._held + sizes[row], f"{describe(row)} in {self._kind}", advice)

    def check_weights(self, settings: dict[str, object], *, trains_here: bool) -> None:
        """Refuse a network that is too large. One that trains on a GPU is still built here."""
        sizes = [f"{name}={settings[name]}" for name in _SIZES if settings.get(name)]
        self._held += self.weights * (_BYTES_A_WEIGHT if trains_here else 4)
        advice = f"Lower {' or '.join(sizes)}." if sizes else "Make it smaller."
        require_memory(self._held, f"{self._kind} has {self.weights:,} weights, which", advice)

    def check_rows(self, data: Dataset, batch_size: int = 1, *, reads_targets: bool) -> None:
        """Refuse a row that is too long, or a batch with that row that is too large."""
        sources, targets = _lengths(data.sources), _lengths(data.targets) * reads_targets
        sizes = self._row_bytes(
            sources, targets, _BYTES_TRAINING if reads_targets else _BYTES_PREDICTING
        )
        self._require_longest(
            sizes,
            lambda row: (
                f"{data.place(row)}: a row of {max(sources[row], targets[row]):,.0f} tokens"
            ),
        )
        rows = min(batch_size, len(data))
        batch = sizes.max() + (rows - 1) * (sizes.sum() - sizes.max()) / max(1, len(data) - 1)
        what = f"a batch of {rows:,} rows in {self._kind}"
        require_memory(self._held + batch, what, "Lower batch_size, or make the network smaller.")

    def check_sources(self, sources: Sequence[Tokens]) -> None:
        """Refuse a source that is too long to predict from."""
        lengths = _lengths(sources)
        self._require_longest(
            self._row_bytes(lengths, 0 * lengths, _BYTES_PREDICTING),
            lambda row: (
                f"the {len(sources[row]):,} tokens that begin {' '.join(sources[row][:8])!r}"
            ),
        )
