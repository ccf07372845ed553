"""A user's class with `fit` and `predict`."""

import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from compolab.core.errors import CompolabError
from compolab.core.progress import Progress
from compolab.core.settings import Settings
from compolab.core.symbols import Tokens, as_tokens
from compolab.data.dataset import Dataset
from compolab.learners.base import FitRecord, Learner
from compolab.learners.own.calling import construct, parameters_of, settings_of, users_code

_FOLDER = "own"


class PlainLearner(Learner[Settings]):
    """Makes a new instance for each fit, and checks what it returns."""

    own: ClassVar[type]

    def _new(self) -> Any:
        offered: dict[str, Any] = {"seed": self.seed}
        if any(parameter.name == "device" for parameter in parameters_of(self.own)):
            from compolab.learners.neural.runtime import choose_device

            offered["device"] = str(choose_device(self.device))
        return construct(self.own, self.settings, offered=offered)

    def require_savable(self) -> None:
        """Without its own two methods, a class could be stored only as a pickle."""
        if not (hasattr(self.own, "save") and hasattr(self.own, "load")):
            raise CompolabError(
                f"{self.own.__name__} cannot be saved: give it the methods save(folder) and load(folder)"
            )

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        progress(0, 0, "fitting")
        with users_code(self.kind):
            self.model = self._new()
            takes_dev = dev is not None and len(inspect.signature(self.model.fit).parameters) > 1
            self.model.fit(list(train), *([list(dev or ())] if takes_dev else []))
        return FitRecord()

    def _as_output(self, output: Any) -> Tokens | None:
        tokens = as_tokens(output) if isinstance(output, Iterable) else (output,)
        if output is not None and not all(isinstance(token, str) and token for token in tokens):
            raise CompolabError(
                f"{self.own.__name__}.predict gave {output!r:.60} for a source. "
                "An output is a sequence of strings, or None."
            )
        return None if output is None else tuple(map(str, tokens))

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        with users_code(self.kind):
            given = self.model.predict(list(sources)) if sources else []
            outputs = list(map(self._as_output, given)) if isinstance(given, Iterable) else []
        if len(outputs) != len(sources):
            raise CompolabError(
                f"{self.own.__name__}.predict gave {len(outputs):,} outputs for {len(sources):,} sources"
            )
        return outputs

    def _save(self, folder: Path) -> dict[str, Any]:
        with users_code(self.kind):
            (folder / _FOLDER).mkdir(parents=True)
            self.model.save(folder / _FOLDER)
        return {}

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        with users_code(self.kind):
            model = self._new()
            loaded = model.load(folder / _FOLDER)
        self.model = (
            loaded if isinstance(loaded, self.own) else model
        )  # `load` may be a class method


def plain_learner(own: type, kind: str) -> type[PlainLearner]:
    """The learner for this class."""
    members = {
        "own": own,
        "kind": kind,
        "settings_model": settings_of(own, Settings, supplied=("seed", "device")),
        "is_baseline": bool(getattr(own, "is_baseline", False)),
    }
    return type(own.__name__, (PlainLearner,), members)
