"""The breakdowns: scores for each value of a slice. A new one is a line in `BREAKDOWNS`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, compress, count
from operator import ne
from typing import Any

from compolab.data.answers import SEQUENCES
from compolab.evaluation.measures import MEASURES
from compolab.evaluation.predictions import Predictions

Entry = dict[str, Any]
"""A value of the slice, the number of its `rows`, and their measures."""


@dataclass(frozen=True)
class Breakdown:
    """One group-by of a table of predictions."""

    slice: str
    key: str
    """What an entry calls the slice's value."""
    measures: tuple[str, ...]
    constants: tuple[str, ...] = ()
    """Slices that have one value within each group, which its entry repeats."""
    own_entries: Callable[[Predictions], list[Entry]] | None = None
    """What takes the place of the group-by, where the slice is not of whole rows."""

    @property
    def label(self) -> str:
        """The slice in words."""
        return self.slice.replace("_", " ")

    def entries(self, table: Predictions) -> list[Entry]:
        """An entry for each value, in its order."""
        if self.own_entries:
            return self.own_entries(table)
        return [
            {self.key: value, "rows": len(rows)}
            | {key: MEASURES[key].compute(rows) for key in self.measures}
            | {name: rows.slices.get(name, [None])[0] for name in self.constants}
            for value, rows in table.group_by(self.slice).items()
        ]


def _by_position(table: Predictions) -> list[Entry]:
    """Token accuracy at each position of the targets, from 1, among the rows that reach it."""
    lengths, wrong = Counter(map(len, table.targets)), Counter[int]()
    for target, given in table.mistakes:
        wrong.update(compress(count(1), map(ne, target, given or ())))
        wrong.update(range(len(given or ()) + 1, len(target) + 1))
    positions = range(max(lengths) if table.answer in SEQUENCES else 0, 0, -1)
    reaching = accumulate(map(lengths.__getitem__, positions))
    return [
        {"position": position, "rows": rows, "token_accuracy": (rows - wrong[position]) / rows}
        for position, rows in zip(positions, reaching, strict=True)
    ][::-1]


BREAKDOWNS = {
    "by_length": Breakdown("target_length", "length", ("exact_match",)),
    "by_source_length": Breakdown("source_length", "length", ("exact_match", "token_accuracy")),
    "by_position": Breakdown("position", "position", ("token_accuracy",), own_entries=_by_position),
    "by_complexity": Breakdown(
        "complexity", "complexity", ("exact_match", "mse", "overlap"), constants=("trained",)
    ),
    "by_group": Breakdown("group", "group", ("exact_match",)),
}
