"""The base class of tasks."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import ceil
from operator import not_
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field, field_validator

from compolab.core.errors import CompolabError, unknown_name
from compolab.core.reference import Reference
from compolab.core.seeds import stream
from compolab.core.settings import Settings
from compolab.core.symbols import Tokens
from compolab.data.answers import Answer
from compolab.data.splits import SPLITS
from compolab.data.splits.guarantees import ESSENTIAL_ROWS, GUARANTEED, random_order
from compolab.data.splits.request import Split, SplitRequest, SplitSettings
from compolab.tasks.noise import NoiseKind, with_noise
from compolab.tasks.task_data import TaskData

# Beside a few training rows, many dev rows would be a second source of evidence.
_DEV_SHARE, _ENOUGH_DEV_ROWS, _MOST_DEV_ROWS = 0.25, 50, 500


class OwnSplit(NamedTuple):
    """A split that only one task has. Its function is given the task and the request."""

    summary: str
    divide: Callable[[Any, SplitRequest], Split]


class CoverageChoice(Settings):
    """For a task that has both a machine and a grammar."""

    coverage_of: Literal["machine", "grammar"] = Field(
        "machine", exclude_if=lambda name: name == "machine"
    )
    """Whose rules the coverage, the traced errors and the splits that control coverage are about."""


class Task(SplitSettings):
    """A language's settings, which together with a seed fix its data."""

    kind: ClassVar[str]
    own_splits: ClassVar[Mapping[str, OwnSplit]] = {}
    redefinitions: ClassVar[int] = 0
    """How often a release has changed what the task's rows are."""
    file_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that name a file, or a table of files."""

    noise: float = Field(0.0, ge=0, le=1, exclude_if=not_)
    """The share of training rows whose target is spoiled. Dev and test rows stay right."""
    noise_kind: NoiseKind = Field("wrong-token", exclude_if=lambda kind: kind == "wrong-token")
    """What a spoiled row has: a wrong-token, one dropped-or-added, or a wholly wrong-target."""

    @field_validator("split")
    @classmethod
    def _is_known(cls, split: str) -> str:
        if split not in (known := [*cls.own_splits, *SPLITS]):
            raise CompolabError(unknown_name("split", split, known))
        return split

    @abstractmethod
    def _generate(self, seed: int) -> TaskData: ...

    @abstractmethod
    def answer_kind(self) -> Answer | None:
        """The kind of its answers. None leaves that to the rows that it reads or draws."""

    def divide(self, request: SplitRequest) -> Split:
        """The task's split of these rows, which is one of its own or of `SPLITS`."""
        own_split = self.own_splits.get(self.split)
        split = own_split.divide(self, request) if own_split else SPLITS[self.split](request)
        if not (split.train and split.test):
            raise request.refusal("one side would be empty. Raise size.")
        return split

    def generate(self, seed: int) -> TaskData:
        """The training rows, the test rows and, where there is one, the reference machine."""
        data = self._generate(seed)
        data = data.with_answer(self.answer_kind() or data.train.answer)
        return self._spoiled(self._thinned(data, seed), seed)

    def _spoiled(self, data: TaskData, seed: int) -> TaskData:
        if not self.noise:
            return data
        train = with_noise(data.train, self.noise, self.noise_kind, stream(seed, "noise"))
        data = replace(
            data, train=train, facts=data.facts | {"noisy_rows": sum(train.slices["noisy"])}
        )
        return data.with_answer("sequence") if self.noise_kind == "dropped-or-added" else data

    def _thinned(self, data: TaskData, seed: int) -> TaskData:
        """The data with only `train_rows` training rows, and some of the rest as dev rows."""
        if self.train_rows is None:
            return data
        order = random_order(seed, len(data.train), data.facts.get(ESSENTIAL_ROWS, 0))
        train = data.train.select(sorted(order[: self.train_rows]))
        trained, wanted = set(train.sources), min(ceil(_DEV_SHARE * len(train)), _MOST_DEV_ROWS)
        spare = [
            row for row in reversed(order[self.train_rows :]) if data.train[row][0] not in trained
        ]
        dev = (
            data.train.select(spare[:wanted])
            if len(spare) >= min(wanted, _ENOUGH_DEV_ROWS)
            else None
        )
        return replace(data, train=train, dev=data.dev or dev)

    def revision(self) -> int:
        """Tells apart the definitions that these settings' rows have had. It is part of a run's id."""
        return 2 * self.redefinitions + (self.train_rows is not None and self.split in GUARANTEED)

    def files_of(self, setting: str, path: Path) -> list[Path]:
        """A file that one of `file_settings` names, and then those beside it that are read too."""
        return [path]

    def inverse(self) -> Callable[[Tokens], Tokens | None] | None:
        """Where a source has several right targets, what gives the source that an output means."""
        return None

    def check(self, seed: int) -> None:
        """Raise what `generate` would for an impossible request, as far as that is quick to see."""

    def reference_settings(self) -> Settings | None:
        """For a task that draws its reference at random, the settings that the draw depends on."""
        return None

    def make_reference(self, seed: int) -> Reference | None:
        """The reference alone, where there is one."""
        return self.generate(seed).reference
