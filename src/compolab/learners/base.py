"""The interface of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from compolab.core.errors import CompolabError
from compolab.core.files import (
    PathLike,
    file_digest,
    format_json,
    require_unused_folder,
    write_file,
)
from compolab.core.progress import Progress, silent
from compolab.core.settings import Settings
from compolab.core.symbols import Tokens
from compolab.core.versions import library_versions
from compolab.data.dataset import Dataset, Pairs
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions
from compolab.data.tokens import splitter
from compolab.fst import Transducer
from compolab.learners.checkpoint import Checkpoint

MODEL_FILE = "model.json"
WORKER_NUMBER = "COMPOLAB_WORKER"
"""The environment variable that tells a study's workers on one machine apart."""

SettingsType = TypeVar("SettingsType", bound=Settings)


@dataclass(frozen=True)
class FitRecord:
    """What a fit took and made. A learner leaves out what does not apply to it."""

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
    is_baseline: ClassVar[bool] = False
    is_quick: ClassVar[bool] = False
    """Whether it is worth fitting a few more times, to score held-out rows where there is no test."""

    def __init__(
        self, settings: SettingsType, *, seed: int = 0, device: str = "auto", threads: int = 1
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.device = device
        self.threads = threads
        self.reading = ReadOptions()
        """The tokens and columns of the training file, which other files and text follow."""
        self.layout = Layout()
        self.source_symbols: Tokens | None = None
        self.checkpoint: Checkpoint | None = None
        """Where a learner that can be resumed keeps its state while it is fitted."""
        self._record: FitRecord | None = None

    def __repr__(self) -> str:
        return f"<{self.kind}, {'fitted' if self._record else 'not fitted'}>"

    @property
    def record(self) -> FitRecord:
        """What the last fit took and made."""
        return self._require_fitted()

    def _require_fitted(self) -> FitRecord:
        if self._record is None:
            raise CompolabError(f"this {self.kind} has not been fitted")
        return self._record

    def fit(self, train: Pairs, dev: Pairs | None = None, *, progress: Progress = silent) -> Self:
        """Learn from `train`. The `dev` rows may guide the training, but are not trained on."""
        self._record = None
        train, dev = Dataset.of(train), None if dev is None else Dataset.of(dev)
        if not train or (dev is not None and not dev):
            raise CompolabError(f"there are no {'dev' if train else 'training'} rows")
        self.reading = train.reading.for_other_files()
        self.source_symbols = tuple(sorted(set(chain.from_iterable(train.sources))))
        # A mark that also occurs in sources does not show that a line has columns.
        is_text = (train.layout.separator or "\t").strip() in "".join(self.source_symbols)
        self.layout = replace(train.layout, separator=None) if is_text else train.layout
        train, dev = self.hold_out(train, dev)
        self.check(train, dev)
        self._record = self._fit(train, dev, progress)
        return self

    def predict(self, sources: Iterable[str | Iterable[str]]) -> list[Tokens | None]:
        """The output for each source, or None for no answer. Text is split as in training."""
        self._require_fitted()
        if isinstance(sources, str):
            raise CompolabError(f"predict takes a list of sources: try [{sources!r}]")
        split = splitter(self.reading.source_tokens)
        return self._predict(
            [split(each) if isinstance(each, str) else tuple(each) for each in sources]
        )

    def save(self, folder: PathLike) -> None:
        """Store the fitted learner in a new or empty folder, for `load_model`."""
        document = {
            "learner": self.kind,
            "settings": self.settings.model_dump(mode="json"),
            "seed": self.seed,
            "versions": library_versions(),
            "fit": asdict(self.record),
            "reading": self.reading.as_dict(),
            "layout": asdict(self.layout),
            "source_symbols": self.source_symbols,
        }
        if (code := Path(self.kind.rpartition(":")[0])).is_file():
            document["code_sha256"] = file_digest(code)
        self.require_savable()
        require_unused_folder(folder)
        # Written last, so that a folder which has this file is whole.
        write_file(Path(folder) / MODEL_FILE, format_json(document | self._save(Path(folder))))

    def restore(self, folder: Path, document: dict[str, Any]) -> None:
        """Become the fitted learner that `save` described in `document`."""
        self._load(folder, document)
        self.reading = ReadOptions.parse(document.get("reading", {}), str(folder / MODEL_FILE))
        self.layout = Layout(**document.get("layout", {}))
        self.source_symbols = document.get("source_symbols")
        self._record = FitRecord(**document["fit"])

    def device_name(self) -> str:
        """What it computes on: "cpu", or an accelerator and its model."""
        return "cpu"

    def require_savable(self) -> None:
        """Refuse, before any work, a learner that could not be saved."""

    def prepare(self) -> None:
        """Do the imports and compilation that `fit` would, so that `fit` can be timed alone."""

    def check(self, train: Dataset, *others: Dataset | None) -> None:
        """Refuse, before any work, rows that it could not train on or could not be scored on."""

    def hold_out(self, train: Dataset, dev: Dataset | None) -> tuple[Dataset, Dataset | None]:
        """The rows that `fit` really trains on, and its dev rows, which it may carve from `train`."""
        return train, dev

    def output_limit(self, source: Tokens) -> int | None:
        """The length at which the output for `source` is cut off, if there is one."""
        return None

    def as_transducer(self) -> Transducer | None:
        """The learned function as a machine, if it is one."""
        return None

    def rare_rows(self, train: Dataset) -> dict[int, int]:
        """The training rows that deserve a second look, each with its number of rarely used arcs."""
        return {}

    def fresh(self, **changes: Any) -> Self:
        """An unfitted learner like this one, with some settings changed."""
        settings = self.settings.model_copy(update=changes)
        return type(self)(settings, seed=self.seed, device=self.device, threads=self.threads)

    def count_cut_off(self, sources: Iterable[Tokens], outputs: Iterable[Tokens | None]) -> int:
        """How many of these predictions ran into their limit."""
        return sum(
            output is not None and len(output) == self.output_limit(source)
            for source, output in zip(sources, outputs, strict=True)
        )

    @abstractmethod
    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord: ...

    @abstractmethod
    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]: ...

    @abstractmethod
    def _save(self, folder: Path) -> dict[str, Any]:
        """Write the learner's own files, and return what it needs in the model's JSON."""

    @abstractmethod
    def _load(self, folder: Path, document: dict[str, Any]) -> None: ...
