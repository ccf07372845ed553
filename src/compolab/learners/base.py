"""The interface of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from compolab.core.digests import file_digests
from compolab.core.errors import CompolabError
from compolab.core.progress import Progress, silent
from compolab.core.reference import Reference
from compolab.core.settings import Settings
from compolab.core.symbols import Tokens
from compolab.core.user_code.names import OpenRegistry
from compolab.data.dataset import Dataset
from compolab.learners.checkpoint import Checkpoint

WORKER_NUMBER = "COMPOLAB_WORKER"
"""The environment variable that tells a study's workers on one machine apart."""

SettingsType = TypeVar("SettingsType", bound=Settings)


class NoReplyError(CompolabError):
    """A model could not be asked. That says nothing of what it has learned, so it is never a result."""


@dataclass(frozen=True)
class FitRecord:
    """The cost and the size of a fit. A learner leaves out what does not apply to it."""

    steps: int | None = None
    weights: int | None = None
    states: int | None = None
    curve: list[dict[str, float]] = field(default_factory=list)
    """The learning curve: `step`, `loss`, `batch_exact_match` and maybe `dev_exact_match`."""
    details: dict[str, Any] = field(default_factory=dict)
    """Figures that only this kind of learner has."""


class Learner(ABC, Generic[SettingsType]):
    """Learns a function from token sequences to token sequences.

    The constructor only stores its arguments, and every `fit` starts afresh.
    """

    kind: ClassVar[str]
    settings_model: type[SettingsType]
    uses_device: ClassVar[bool] = False
    """Whether the learner computes on the device that it is given."""
    is_baseline: ClassVar[bool] = False
    code_settings: ClassVar[Mapping[str, OpenRegistry[Any]]] = {}
    """The settings that may name a user's code, each with the registry that it is looked up in."""
    file_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that name a file which `fit` reads."""
    weights_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that may name the folder of a pretrained model."""
    address_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that say where rows are sent, which a saved model cannot choose for its user."""
    is_quick: ClassVar[bool] = False
    """Whether a few more fits are worth their time, to score held-out rows where there is no test."""

    def __init__(
        self, settings: SettingsType, *, seed: int = 0, device: str = "auto", threads: int = 1
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.device = device
        self.threads = threads
        self.checkpoint: Checkpoint | None = None
        """Where a learner that can be resumed keeps its state while it is fitted."""
        self.reference: Reference | None = None
        """The true rules, where they are known. Only `hold_out` may use them, to choose rows."""
        self._record: FitRecord | None = None

    @classmethod
    def setting_names(cls, given: Mapping[str, Any]) -> list[str]:
        """The settings that the learner takes, which may depend on the code that `given` names."""
        return list(cls.settings_model.model_fields)

    @classmethod
    def revision(cls, given: Mapping[str, Any]) -> int:
        """How often a release has changed what these settings mean. It is part of a run's id."""
        return 0

    def __repr__(self) -> str:
        return f"<{self.kind}, {'fitted' if self._record else 'not fitted'}>"

    @property
    def record(self) -> FitRecord:
        """The cost and the size of the last fit."""
        return self._require_fitted()

    def _require_fitted(self) -> FitRecord:
        if self._record is None:
            raise CompolabError(f"this {self.kind} has not been fitted")
        return self._record

    def fit(
        self, train: Dataset, dev: Dataset | None = None, *, progress: Progress = silent
    ) -> Self:
        """Learn from `train`. The `dev` rows may guide the training, but are not trained on."""
        self._record = None
        train, dev = self.hold_out(train, dev)
        self.check(train, dev)
        self._record = self._fit(train, dev, progress)
        return self

    def predict(self, sources: Sequence[Tokens]) -> list[Tokens | None]:
        """The output for each source, or None for no answer."""
        self._require_fitted()
        return self._predict(list(sources))

    def store(self, folder: Path) -> dict[str, Any]:
        """Write the fitted learner's own files, and return the rest of it for JSON, with their digests."""
        return {"fit": vars(self.record)} | self._save(folder) | file_digests(folder)

    def restore(self, folder: Path, document: dict[str, Any]) -> None:
        """Become the fitted learner that `store` wrote and described."""
        self._load(folder, document)
        self._record = FitRecord(**document["fit"])

    @property
    def uses_dev_rows(self) -> bool:
        """Whether dev rows can change what it learns, as they do with early stopping."""
        return bool(getattr(self.settings, "patience", None))

    @property
    def rows_at_once(self) -> int:
        """The fewest sources that `predict` should be given together, where there are as many."""
        return 10

    def device_name(self) -> str:
        """The device that it computes on: "cpu", or an accelerator and its model."""
        return "cpu"

    def require_savable(self) -> None:
        """Refuse, before any work, a learner that could not be saved."""

    def prepare(self) -> None:
        """Do the imports and compilation that `fit` would, so that `fit` can be timed alone."""

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Refuse, before any work, rows that it could not train on or could not be scored on."""

    def hold_out(self, train: Dataset, dev: Dataset | None) -> tuple[Dataset, Dataset | None]:
        """The rows that `fit` really trains on, and its dev rows, which it may carve from `train`."""
        if train.has_unscored and not train.target_symbols:
            raise CompolabError("there is nothing to learn: no position of the targets is scored")
        return train, dev

    def fresh(self, **changes: Any) -> Self:
        """An unfitted learner like this one, with some settings changed."""
        settings = self.settings.model_copy(update=changes)
        return type(self)(settings, seed=self.seed, device=self.device, threads=self.threads)

    @abstractmethod
    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord: ...

    @abstractmethod
    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]: ...

    @abstractmethod
    def _save(self, folder: Path) -> dict[str, Any]:
        """Write the learner's own files, and return what it needs in the model's JSON."""

    @abstractmethod
    def _load(self, folder: Path, document: dict[str, Any]) -> None: ...
