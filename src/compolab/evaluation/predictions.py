"""The table of predictions, with a row for each pair, from which every score is computed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from compolab.core.progress import Progress, silent
from compolab.core.symbols import Tokens
from compolab.data.answers import Answer, is_scored, scored_part, scored_positions
from compolab.data.dataset import Dataset
from compolab.evaluation.model import Model

_CHUNKS = 20


def _is_right(rows: Dataset, source: Tokens, target: Tokens, output: Tokens | None) -> bool:
    return output is not None and (
        output == target
        or scored_part(rows.answer, target, output) == scored_part(rows.answer, target, target)
        or bool(rows.inverse and output and rows.inverse(output) == source)
    )


@dataclass(frozen=True)
class Predictions:
    """The sources, targets and outputs of some rows, as columns of equal length."""

    answer: Answer
    sources: Sequence[Tokens]
    targets: Sequence[Tokens]
    outputs: Sequence[Tokens | None]
    """None is no answer, which is always wrong."""
    correct: Sequence[bool]
    slices: Mapping[str, Sequence[Any]]
    """The columns that rows can be grouped by, as far as they are known."""

    @classmethod
    def of(
        cls, rows: Dataset, outputs: Sequence[Tokens | None], train: Dataset | None = None
    ) -> "Predictions":
        """The table for these outputs. With `train`, it also knows what training had."""
        sources, targets = rows.sources, rows.targets
        correct = [
            _is_right(rows, source, target, output)
            for (source, target), output in zip(rows, outputs, strict=True)
        ]
        slices: dict[str, Sequence[Any]] = {
            "source_length": list(map(len, sources)),
            "target_length": list(map(len, targets)),
            **rows.slices,
        }
        if train:
            slices["in_training"] = list(map(set(train.sources).__contains__, sources))
            if (trained := train.slices.get("complexity")) and "complexity" in slices:
                slices["trained"] = list(map(set(trained).__contains__, slices["complexity"]))
        return cls(rows.answer, sources, targets, outputs, correct, slices)

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def scored(self) -> "Predictions":
        """The table without the rows that have no position to score."""
        rows = [row for row, target in enumerate(self.targets) if is_scored(self.answer, target)]
        return self if len(rows) == len(self) else self.select(rows)

    @cached_property
    def scored_tokens(self) -> int:
        """The number of target tokens that are scored."""
        return sum(len(scored_positions(self.answer, target)) for target in self.targets)

    @property
    def unscored_tokens(self) -> int:
        """The number of the other target tokens."""
        return sum(map(len, self.targets)) - self.scored_tokens

    @cached_property
    def mistakes(self) -> list[tuple[Tokens, Tokens | None]]:
        """The target and the output of each wrong row, without the positions that are unscored."""
        table = self.scored
        return [
            (
                scored_part(self.answer, target, target),
                None if output is None else scored_part(self.answer, target, output),
            )
            for target, output, is_right in zip(
                table.targets, table.outputs, table.correct, strict=True
            )
            if not is_right
        ]

    def with_slices(self, **slices: Sequence[Any]) -> "Predictions":
        """The same table with these columns too."""
        return replace(self, slices={**self.slices, **slices})

    def group_by(self, name: str) -> dict[Any, "Predictions"]:
        """The scored rows with each value of a slice, in its order. An unknown slice has none."""
        groups = defaultdict(list)
        for row, value in enumerate(self.scored.slices.get(name, ())):
            groups[value].append(row)
        return {value: self.scored.select(groups[value]) for value in sorted(groups)}

    def select(self, rows: Sequence[int]) -> "Predictions":
        """The table of these rows."""

        def pick(column: Sequence[Any]) -> list[Any]:
            return list(map(column.__getitem__, rows))

        return Predictions(
            self.answer,
            pick(self.sources),
            pick(self.targets),
            pick(self.outputs),
            pick(self.correct),
            {name: pick(column) for name, column in self.slices.items()},
        )


def predict(
    model: Model,
    rows: Dataset,
    train: Dataset | None = None,
    progress: Progress = silent,
    name: str = "",
) -> Predictions:
    """A model's table for the rows called `name`, asked for in chunks so that progress shows."""
    sources = rows.sources
    # Rows of like length go together, which a network decodes with little padding.
    order = sorted(range(len(rows)), key=lambda row: len(sources[row]))
    size = max(model.learner.rows_at_once, len(rows) // _CHUNKS + 1)
    outputs: dict[int, Tokens | None] = {}
    for start in range(0, len(rows), size):
        progress(start, len(rows), f"scoring {name} rows")
        chunk = order[start : start + size]
        outputs.update(
            zip(chunk, model.learner.predict([sources[row] for row in chunk]), strict=True)
        )
    return Predictions.of(rows, [outputs[row] for row in range(len(rows))], train)
