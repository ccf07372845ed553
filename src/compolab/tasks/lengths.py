"""The base class of tasks that can make a source of a given length."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import cycle, islice
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from compolab.core import limits
from compolab.core.errors import CompolabError
from compolab.core.reference import Reference
from compolab.core.seeds import stream
from compolab.core.symbols import Pair
from compolab.data.dataset import Dataset
from compolab.data.splits.plain import random_split
from compolab.data.splits.request import Split, SplitRequest
from compolab.tasks.base import OwnSplit, Task
from compolab.tasks.sizes import require_room
from compolab.tasks.task_data import TaskData

BY_SOURCE_LENGTH = "source-length"
TRAINED_LENGTHS = "trained-lengths"
"""The name of the further test set, whose rows are drawn as the training rows are."""

PairSampler = Callable[[np.random.Generator, int], Pair | None]
"""Gives a random pair whose source has this length, or None if there is no such pair."""

_USUAL_TRAINED, _TIMES_LONGER, _USUAL_TEST_ROWS = range(1, 41), 5, 500
_LONGEST, _MOST_TOKENS = 100_000, 50_000_000


def _as_range(text: str) -> range:
    low, _, high = text.partition("-")
    return range(int(low), int(high or low) + 1)


class LengthTask(Task):
    """Draws its rows by the length of their source, each length equally often."""

    own_splits: ClassVar[Mapping[str, OwnSplit]] = MappingProxyType(
        {
            BY_SOURCE_LENGTH: OwnSplit(
                "Train on train_lengths and test on test_lengths, for tasks that can make any length.",
                lambda _, request: request.given or random_split(request),
            )
        }
    )

    split: str = BY_SOURCE_LENGTH
    """source-length, or else a split such as random, which divides rows of the training lengths."""
    size: int = Field(10_000, ge=2, le=limits.MOST_ROWS)
    """Rows of the training lengths, unless train_rows asks for more. Short ones repeat."""
    train_lengths: str | None = None
    """The lengths of training sources, such as 1-40, with both ends included. Unset, 1-40."""
    test_lengths: str | None = None
    """The lengths of test sources, such as 41-500. Unset, from there on to five times as long."""
    test_rows: int | None = Field(None, ge=1, le=limits.MOST_ROWS)
    """Rows of the test lengths. Unset, 500."""

    @field_validator("train_lengths", "test_lengths", mode="before")
    @classmethod
    def _spelled_as_range(cls, lengths: Any) -> Any:
        if lengths is None:
            return None
        is_listed = isinstance(lengths, list | tuple)
        text = "-".join(map(str, lengths)) if is_listed else str(lengths).replace("–", "-")
        if isinstance(lengths, range) and lengths.step == 1:
            text = f"{lengths.start}-{lengths.stop - 1}"
        is_range = re.fullmatch(r"[0-9]{1,9}(-[0-9]{1,9})?", text)
        if not (is_range and 0 < (span := _as_range(text)).start < span.stop <= _LONGEST + 1):
            raise ValueError(f"it must be a length or a range such as 1-40, within 1-{_LONGEST}")
        return text

    @model_validator(mode="after")
    def _test_belongs_to_the_split(self) -> Self:
        for name in ("test_lengths", "test_rows"):
            if getattr(self, name) and self.split != BY_SOURCE_LENGTH:
                raise ValueError(
                    f"{name} is for the split {BY_SOURCE_LENGTH}, and this is {self.split}"
                )
        is_shared = self.test_share != type(self).model_fields["test_share"].default
        if is_shared and self.split == BY_SOURCE_LENGTH:
            raise ValueError(f"the split {BY_SOURCE_LENGTH} takes test_rows, and not test_share")
        return self

    @abstractmethod
    def pair_sampler(self, reference: Reference | None, seed: int) -> PairSampler:
        """The function that draws its pairs, given what `make_reference` made."""

    def make_reference(self, seed: int) -> Reference | None:
        """The task's reference. By default it has none."""
        return None

    def usual_length(self) -> int | None:
        """For a task that asks about memory and not about length, the length of its rows by default."""
        return None

    def _lengths(self) -> dict[str, range]:
        usual = self.usual_length()
        trained = range(usual, usual + 1) if usual else _USUAL_TRAINED
        trained = _as_range(self.train_lengths) if self.train_lengths else trained
        tested = trained if usual else range(trained.stop, _TIMES_LONGER * trained[-1] + 1)
        tested = _as_range(self.test_lengths) if self.test_lengths else tested
        return {"train": trained} | ({"test": tested} if self.split == BY_SOURCE_LENGTH else {})

    def _restriction(self) -> str:
        """For messages, any other setting that sources must meet, such as " of depth 3"."""
        return ""

    def _pairs(self, draw: PairSampler, side: str, random: np.random.Generator) -> Iterator[Pair]:
        """Pairs without end, of the side's lengths in turn. Those that cannot be made are passed over."""
        lengths, possible = self._lengths()[side], []
        for length in random.permutation(lengths).tolist():
            if pair := draw(random, length):
                possible.append(length)
                yield pair
        if not possible:
            spelled = "-".join(map(str, dict.fromkeys((lengths[0], lengths[-1]))))
            raise CompolabError(
                f"{side}_lengths is {spelled}, and {self.kind.rpartition(':')[2]} has no source"
                f"{self._restriction()} of such a length"
            )
        yield from filter(None, (draw(random, length) for length in cycle(possible)))

    def _require_room(self) -> None:
        sides = {side: (lengths[0] + lengths[-1]) / 2 for side, lengths in self._lengths().items()}
        tested = (self.test_rows or _USUAL_TEST_ROWS) * ("test" in sides)
        counts = {"train": max(self.size, self.train_rows or 0), "test": tested}
        for side, length in sides.items():
            if max(counts[side], tested) * length > _MOST_TOKENS:
                raise CompolabError(
                    f"{max(counts[side], tested):,} rows of these {side}_lengths would pass the limit "
                    f"of {_MOST_TOKENS:,} tokens"
                )
        counts["train"] += tested
        rows, tokens = sum(counts.values()), sum(counts[side] * sides[side] for side in sides)
        require_room(rows, 2 * tokens / rows, "size, test_rows or the lengths")

    def _rows(
        self, draw: PairSampler, side: str, count: int, random: np.random.Generator
    ) -> Dataset:
        return Dataset(tuple(islice(self._pairs(draw, side, random), count)))

    def check(self, seed: int) -> None:
        """Refuse lengths that it cannot make."""
        self._require_room()
        draw = self.pair_sampler(self.make_reference(seed), seed)
        for side in self._lengths():
            self._rows(draw, side, 1, stream(seed, "check"))

    def _generate(self, seed: int) -> TaskData:
        self._require_room()
        reference = self.make_reference(seed)
        draw, count = self.pair_sampler(reference, seed), max(self.size, self.train_rows or 0)
        rows = self._rows(draw, "train", count, stream(seed, "data"))
        request, others = SplitRequest(rows, self, seed, reference), {}
        if self.split == BY_SOURCE_LENGTH:
            test, others[TRAINED_LENGTHS] = (
                self._rows(
                    draw, side, self.test_rows or _USUAL_TEST_ROWS, stream(seed, f"{side} lengths")
                )
                for side in ("test", "train")
            )
            request = replace(request, given=Split(rows, test))
        split = self.divide(request)
        return TaskData(
            self, seed, split.train, split.test, reference, split.facts, other_tests=others
        )


class OptionalLengthTask(LengthTask):
    """Draws sources of any length, unless `train_lengths` or `test_lengths` is given."""

    free_settings: ClassVar[tuple[str, ...]] = ("max_length",)
    """Those that only apply to sources of any length."""

    split: str = "random"
    """How the test rows are chosen. `compolab list` has the splits."""

    @model_validator(mode="before")
    @classmethod
    def _lengths_imply_their_split(cls, values: Any) -> Any:
        names = "train_lengths", "test_lengths"
        has_lengths = isinstance(values, dict) and any(map(values.get, names))
        return {"split": BY_SOURCE_LENGTH, **values} if has_lengths else values

    @property
    def has_lengths(self) -> bool:
        """Whether rows are drawn by their length."""
        return bool(self.train_lengths or self.split == BY_SOURCE_LENGTH)

    @model_validator(mode="after")
    def _some_settings_need_free_lengths(self) -> Self:
        for name in self.free_settings if self.has_lengths else ():
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} cannot be combined with train_lengths or test_lengths")
        return self
