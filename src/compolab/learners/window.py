"""The baseline `window`, whose score is the share of a task that needs no memory."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from compolab.core.progress import Progress
from compolab.core.settings import Settings
from compolab.core.symbols import UNSCORED, Tokens
from compolab.data.dataset import Dataset
from compolab.learners.base import FitRecord, Learner

# None marks both ends of a source.
_Context = tuple[str | None, ...]


class WindowSettings(Settings):
    """How far the baseline looks back."""

    window: int = Field(3, ge=1, le=20)
    """How many symbols it sees, the current one included."""


class Window(Learner[WindowSettings]):
    """Baseline: writes for each symbol what most often went with the last few symbols.

    Where training never had that window, it takes the longest ending of it that training had.
    """

    kind = "window"
    settings_model = WindowSettings
    is_baseline = True

    def prepare(self) -> None:
        """Learn from a few pairs, which compiles both kinds of alignment."""
        for pairs in ([("a", "b b")], [("a b", "a b a"), ("b b", "b b")]):
            self.fresh().fit(Dataset.of(pairs))

    def _windows(self, source: Tokens) -> Iterator[_Context]:
        marked, width = (None, *source, None), self.settings.window
        return (marked[max(0, end - width) : end] for end in range(2, len(marked) + 1))

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        from compolab.learners.word_lists.alignment import align, is_copying

        has_unscored = train.has_unscored
        widths = iter(
            [width for source in train.sources for width in (*[1] * len(source), 0)]
            if has_unscored
            else align(train, copying=is_copying(train.pairs))
        )
        whole = Counter[tuple[_Context, Tokens]]()
        for source, target in train:
            written = 0
            for window, width in zip(self._windows(source), widths, strict=False):
                whole[window, target[written : written + width]] += 1
                written += width
        counts = Counter[tuple[_Context, Tokens]]()
        for (window, output), count in whole.items():
            # With unscored positions, a symbol may never have had an answer, so the empty window has one.
            is_learned = not has_unscored or output != (UNSCORED,)
            for start in range(len(window) + (has_unscored and bool(output))) if is_learned else ():
                counts[window[start:], output] += count
        # The most frequent output comes last, and so stays.
        self._table = dict(entry for entry, _ in reversed(counts.most_common()))
        return FitRecord(details={"windows": len(self._table)})

    def _output(self, source: Tokens) -> Tokens | None:
        written: list[str] = []
        for window in self._windows(source):
            for start in range(len(window) + 1):
                if (output := self._table.get(window[start:])) is not None:
                    written += output
                    break
            else:
                return None
        return tuple(written)

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        return list(map(self._output, sources))

    def _save(self, folder: Path) -> dict[str, Any]:
        return {"table": list(self._table.items())}

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        self._table = {tuple(window): tuple(output) for window, output in document["table"]}
