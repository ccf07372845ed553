"""Fitting one learner and scoring it, in the same way for `train` and for a study."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from compolab.analysis.metrics import accuracy_by_length, exact_match, token_error_rate
from compolab.core.progress import Progress
from compolab.data.dataset import Dataset
from compolab.learners.base import Learner


@dataclass(frozen=True)
class Fitted:
    """A fitted learner, with the rows that it really trained on."""

    model: Learner[Any]
    train: Dataset
    dev: Dataset | None
    seconds: float


def timed_fit(
    learner: Learner[Any], train: Dataset, dev: Dataset | None, progress: Progress
) -> Fitted:
    """Fit `learner`, timing neither imports nor compilation."""
    train, dev = learner.hold_out(train, dev)
    progress(0, 0, "preparing")
    learner.prepare()
    started = time.perf_counter()
    learner.fit(train, dev, progress=progress)
    return Fitted(learner, train, dev, time.perf_counter() - started)


def _exact_match(model: Learner[Any], data: Dataset | None) -> float | None:
    return None if data is None else exact_match(data.targets, model.predict(data.sources))


def score(fitted: Fitted, test: Dataset | None) -> dict[str, Any]:
    """Every figure about one fit, from free-running predictions. One that does not apply is None."""
    model, record = fitted.model, fitted.model.record
    figures: dict[str, Any] = {
        "train_rows": len(fitted.train),
        "dev_rows": len(fitted.dev or ()),
        "test_rows": len(test or ()),
        "exact_match": None,
        "train_exact_match": _exact_match(model, fitted.train),
        "dev_exact_match": _exact_match(model, fitted.dev),
        "token_error_rate": None,
        "mse": None,
        "no_answer": None,
        "reached_limit": None,
        "fit_seconds": round(fitted.seconds, 3),
        **asdict(record),
        "by_length": [],
    }
    if test:
        targets, predictions = test.targets, model.predict(test.sources)
        figures |= {
            "exact_match": exact_match(targets, predictions),
            "token_error_rate": token_error_rate(targets, predictions),
            "no_answer": predictions.count(None),
            "reached_limit": model.count_cut_off(test.sources, predictions),
            "by_length": list(map(asdict, accuracy_by_length(targets, predictions))),
        }
    return figures
