"""Baselines that only count: `most-frequent` and `lookup`."""

from collections import Counter
from pathlib import Path
from typing import Any

from compolab.core.progress import Progress
from compolab.core.settings import Settings
from compolab.core.symbols import UNSCORED, Tokens
from compolab.data.conflicts import keep_most_frequent
from compolab.data.dataset import Dataset
from compolab.learners.base import FitRecord, Learner


class MostFrequent(Learner[Settings]):
    """Baseline: always gives the most frequent training target, or with unscored positions, tag."""

    kind = "most-frequent"
    settings_model = Settings
    is_baseline = True

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        self._is_tag = train.has_unscored
        tags = ((tag,) for target in train.targets for tag in target if tag != UNSCORED)
        self._answer = Counter(tags if self._is_tag else train.targets).most_common(1)[0][0]
        return FitRecord()

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        return [self._answer * (len(source) if self._is_tag else 1) for source in sources]

    def _save(self, folder: Path) -> dict[str, Any]:
        return {"answer": self._answer, "is_tag": self._is_tag}

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        self._answer, self._is_tag = tuple(document["answer"]), document.get("is_tag", False)


class Lookup(Learner[Settings]):
    """Baseline: a table of the training rows, with no answer for any other source."""

    kind = "lookup"
    settings_model = Settings
    is_baseline = True

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        self._table = dict(keep_most_frequent(train))
        return FitRecord()

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        return list(map(self._table.get, sources))

    def _save(self, folder: Path) -> dict[str, Any]:
        return {"table": list(self._table.items())}

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        self._table = {tuple(source): tuple(target) for source, target in document["table"]}
