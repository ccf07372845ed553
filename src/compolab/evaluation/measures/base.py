"""The type of a measure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, get_args

from compolab.core.spelling import percent
from compolab.data.answers import Answer
from compolab.evaluation.predictions import Predictions

Compute = Callable[[Predictions], float | None]


@dataclass(frozen=True)
class Measure:
    """One number for a table of predictions, or None where it does not apply."""

    compute: Compute
    label: str
    spell: Callable[[float | None], str] = percent
    higher_is_better: bool = True
    shown_for: tuple[Answer, ...] = get_args(Answer)
    """The kinds of answer for which it gets a line or a column. It is stored for all."""
    on_training: bool = False
    """Whether the training rows get it too, as `train_KEY`."""

    def merit(self, value: float) -> float:
        """The value, turned so that more is better."""
        return value if self.higher_is_better else -value

    def best(self, values: Iterable[float]) -> float:
        """The best of some runs' values."""
        return max(values, key=self.merit)


def measure(label: str, **options: Any) -> Callable[[Compute], Measure]:
    """Make a function into a `Measure` with this label and these options."""
    return lambda compute: Measure(compute, label, **options)
