"""Choosing a learner's settings from a small grid, on dev rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from statistics import fmean
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.progress import Progress
from compolab.data.dataset import Dataset
from compolab.evaluation.fit import Fitted, timed_fit
from compolab.evaluation.measures import MEASURES, main_measure
from compolab.evaluation.model import Model
from compolab.evaluation.predictions import Predictions, predict
from compolab.evaluation.scores import measure_all
from compolab.learners.base import NoReplyError
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.inspection import HasLogProbabilities

Choice = dict[str, Any]
Trial = dict[str, Any]
"""A choice's `settings`, with its scores on the dev rows or its `error`."""

_MOST_PARTS = 500
_STANDARD_ERRORS = 2


def choices_of(grid: Mapping[str, Iterable[Any]]) -> list[Choice]:
    """Every combination of the grid's values. An empty grid has one."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _merits(table: Predictions, key: str) -> list[float | None]:
    """The measure on each row, or on each of some equal parts of many, so that trials can be paired."""
    table, measure = table.scored, MEASURES[key]
    parts = min(len(table), _MOST_PARTS)
    scores = (
        measure.compute(table.select(range(first, len(table), parts))) for first in range(parts)
    )
    return [None if score is None else measure.merit(score) for score in scores]


def _loss(model: Model, dev: Dataset) -> float | None:
    """The cross-entropy per row, where the learner has one. Tokens that it cannot write are left out."""
    if isinstance(model.learner, HasLogProbabilities):
        with suppress(CompolabError):  # a regressor has none
            rows = model.learner.log_probabilities(dev.sources, dev.targets)
            parts = (score for row in rows for _, score in row.by_token or [("", row.total)])
            if finite := list(filter(math.isfinite, parts)):
                return -sum(finite) / len(dev)
    return None


def _is_surely_worse(trial: Trial, best: Trial) -> bool:
    """By a paired test, in which a lead on four rows or fewer never suffices."""
    if None in trial["merits"]:
        return None not in best["merits"] or trial["exact_match"] < best["exact_match"]
    leads = [ahead - behind for ahead, behind in zip(best["merits"], trial["merits"], strict=True)]
    return bool(sum(leads) > _STANDARD_ERRORS * math.hypot(*leads))


def _total(trial: Trial) -> tuple[float, float]:
    """A trial on which the measure is undefined, as MSE is without every answer, comes last."""
    return -math.inf if None in trial["merits"] else sum(trial["merits"]), trial["exact_match"]


def _contenders(trials: Sequence[Trial]) -> list[int]:
    """The best trial, and those that the dev rows cannot tell from it."""
    scored = {number: trial for number, trial in enumerate(trials) if "error" not in trial}
    best = max(scored.values(), key=_total, default={})
    return [number for number, trial in scored.items() if not _is_surely_worse(trial, best)]


def _numeric_values(choices: Sequence[Choice]) -> dict[str, list[float]]:
    """The values of each setting that has several numbers, in order."""
    values = {name: [choice[name] for choice in choices] for name in choices[0]}
    return {
        name: sorted(set(given))
        for name, given in values.items()
        if all(type(value) in (int, float) for value in given) and len(set(given)) > 1
    }


def _winner(trials: Sequence[Trial], contenders: Sequence[int]) -> int:
    """The contender with the least loss or else, so that no order decides, the one amid the others."""
    if all(trials[number]["loss"] is not None for number in contenders):
        return min(contenders, key=lambda number: trials[number]["loss"])
    ordered = _numeric_values([trials[number]["settings"] for number in contenders])

    def rank(number: int) -> tuple[float, list[float], str]:
        choice = trials[number]["settings"]
        offsets = [
            abs(values.index(choice[name]) - (len(values) - 1) / 2)
            for name, values in ordered.items()
        ]
        return fmean(offsets or [0]), [-part for part in _total(trials[number])], repr(choice)

    return min(contenders, key=rank)


def fit_best(
    candidates: Sequence[tuple[Choice, Model]],
    train: Dataset,
    dev: Dataset,
    progress: Progress,
    checkpoint: Checkpoint | None,
    measure: str | None = None,
) -> tuple[Fitted, dict[str, Any]]:
    """The candidate that does best on `dev`, and the figures of the choice.

    One that fails is passed over. A checkpoint keeps only the scores of the finished ones, so after
    an interruption the best may have to be fitted again.
    """
    trials: list[Trial] = list(checkpoint.finished) if checkpoint else []
    kept: dict[int, Fitted] = {}
    key = measure or main_measure(train.answer, has_unscored=train.has_unscored)

    def fit(number: int) -> Fitted:
        def report(done: int, total: int, remark: str) -> None:
            progress(number * total + done, len(candidates) * total, remark)

        model = candidates[number][1].fresh()
        model.learner.checkpoint = checkpoint
        return timed_fit(model, train, dev, report)

    for number in range(len(trials), len(candidates)):
        try:
            kept[number] = fit(number)
            table = predict(model := kept[number].model, dev)
            trial = measure_all(table) | {"loss": _loss(model, dev), "merits": _merits(table, key)}
        except NoReplyError:
            raise
        except CompolabError as error:
            trial = {"error": str(error)}
        trials.append({"settings": candidates[number][0], **trial})
        if contenders := _contenders(trials):
            leader = _winner(trials, contenders)
            kept = {leader: kept[leader]} if leader in kept else {}
        if checkpoint:
            checkpoint.finish_fit(trials[-1])
    if not (contenders := _contenders(trials)):
        raise CompolabError(
            f"every setting of the grid failed, the first because {trials[0]['error']}"
        )
    choice = candidates[winner := _winner(trials, contenders)][0]
    ordered = _numeric_values([choice for choice, _ in candidates])
    figures = {f"chosen.{name}": value for name, value in choice.items()} | {
        "grid": [{key: trial[key] for key in trial if key != "merits"} for trial in trials],
        "grid_ties": len(contenders) - 1,
        "grid_edges": [
            name for name, values in ordered.items() if choice[name] in (values[0], values[-1])
        ],
    }
    return kept.get(winner) or fit(winner), figures
