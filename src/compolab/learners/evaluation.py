"""Fitting one learner and scoring it, in the same way for `train` and for a study."""

import time
from dataclasses import dataclass
from typing import Any

from compolab.analysis.metrics import exact_match, mean_squared_error, r_squared
from compolab.core.errors import without_notes
from compolab.core.progress import Progress
from compolab.core.seeds import stream
from compolab.core.symbols import Tokens, format_tokens
from compolab.data.dataset import Dataset
from compolab.data.scoring import score_predictions
from compolab.data.splits.plain import folds
from compolab.fst import Transducer
from compolab.fst.comparison import domain_counterexample
from compolab.learners.base import Learner

_FOLDS, _ROWS_TO_HOLD_OUT = 10, 1000


@dataclass(frozen=True)
class Fitted:
    """A fitted learner, with the rows that it really trained on."""

    model: Learner[Any]
    train: Dataset
    dev: Dataset | None
    seconds: float


def get_ready(
    learner: Learner[Any],
    train: Dataset,
    dev: Dataset | None,
    test: Dataset | None,
    progress: Progress,
) -> tuple[Dataset, Dataset | None]:
    """Refuse what cannot be done, import and compile. Return the real training and dev rows."""
    train, dev = learner.hold_out(train, dev)
    learner.check(train, dev, test)
    progress(0, 0, "preparing")
    learner.prepare()
    return train, dev


def timed_fit(
    learner: Learner[Any], train: Dataset, dev: Dataset | None, progress: Progress
) -> Fitted:
    """Fit a learner that is ready."""
    started = time.perf_counter()
    learner.fit(train, dev, progress=progress)
    return Fitted(learner, train, dev, time.perf_counter() - started)


def _settled(model: Learner[Any], data: Dataset) -> tuple[list[Tokens], list[Tokens | None]]:
    return data.targets, data.settle(model.predict(data.sources))


def score(fitted: Fitted, test: Dataset | None) -> tuple[dict[str, Any], list[Tokens | None]]:
    """Every figure about one fit, None where it does not apply, and the test predictions."""
    model, record = fitted.model, fitted.model.record
    order = stream(model.seed, "scored training rows").permutation(len(fitted.train))
    on_train = _settled(model, fitted.train.select(sorted(order[:2000].tolist())))
    figures: dict[str, Any] = {
        "train_rows": len(fitted.train),
        "train_rows_scored": len(on_train[0]),
        "dev_rows": len(fitted.dev or ()),
        "test_rows": len(test or ()),
        "exact_match": None,
        "train_exact_match": exact_match(*on_train),
        "dev_exact_match": exact_match(*_settled(model, fitted.dev)) if fitted.dev else None,
        "token_error_rate": None,
        "mse": None,
        "train_mse": mean_squared_error(*on_train),
        "train_r_squared": r_squared(*on_train),
        "overlap": None,
        "no_answer": None,
        "reached_limit": None,
        "fit_seconds": round(fitted.seconds, 3),
        **{name: value for name, value in vars(record).items() if name != "details"},
        **record.details,
        "by_length": [],
        "by_complexity": [],
        "by_group": [],
    }
    if not test:
        return figures, []
    predictions = model.predict(test.sources)
    figures["reached_limit"] = model.count_cut_off(test.sources, predictions)
    return figures | score_predictions(test, predictions, fitted.train), predictions


def recovery(model: Learner[Any], reference: Transducer | None) -> dict[str, Any]:
    """Whether a learned machine is right on all of the reference's domain, and if not, where."""
    learned = model.as_transducer()
    if reference is None or learned is None:
        return {}
    source = domain_counterexample(reference, learned)
    return {
        "recovered": source is None,
        "counterexample": None if source is None else format_tokens(source),
    }


def cross_validate(learner: Learner[Any], data: Dataset, progress: Progress) -> dict[str, Any]:
    """Hold out a tenth of the sources in turn, until a thousand rows or all of them are scored."""
    targets: list[Tokens] = []
    predictions: list[Tokens | None] = []
    for train, held_out in folds(data, _FOLDS, stream(learner.seed, "folds")):
        progress(len(targets), min(len(data), _ROWS_TO_HOLD_OUT), "scoring held-out rows")
        with without_notes():
            predictions += _settled(learner.fresh().fit(train), held_out)[1]
        targets += held_out.targets
        if len(targets) >= _ROWS_TO_HOLD_OUT:
            break
    return {
        "held_out_rows": len(targets),
        "held_out_exact_match": exact_match(targets, predictions) if targets else None,
        "held_out_no_answer": predictions.count(None),
    }


def rare_lines(fitted: Fitted) -> list[dict[str, Any]]:
    """The training lines that deserve a second look, the most doubtful first."""
    train = fitted.train
    return [
        {
            "line": train.line(row),
            "source": format_tokens(train[row][0]),
            "target": format_tokens(train[row][1]),
            "rare_arcs": arcs,
        }
        for row, arcs in fitted.model.rare_rows(train).items()
    ]
