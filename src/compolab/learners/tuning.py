"""Choosing a learner's settings from a small grid, on dev rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.progress import Progress
from compolab.data.dataset import Dataset
from compolab.data.scoring import score_predictions
from compolab.learners.base import Learner
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.evaluation import Fitted, timed_fit

Choice = dict[str, Any]


def choices_of(grid: Mapping[str, Iterable[Any]]) -> list[Choice]:
    """Every combination of the grid's values. An empty grid has one."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _merit(trial: dict[str, Any]) -> tuple[float, ...]:
    """Squared error where answers are integers, and otherwise exact match, then token errors."""
    return -(trial["mse"] or 0), trial["exact_match"], -trial["token_error_rate"]


def fit_best(
    candidates: Sequence[tuple[Choice, Learner[Any]]],
    train: Dataset,
    dev: Dataset,
    progress: Progress,
    checkpoint: Checkpoint | None,
) -> tuple[Fitted, dict[str, Any]]:
    """The candidate that does best on `dev`, the earliest in a tie, and the figures of the choice.

    One that fails is passed over. A checkpoint keeps only the scores of the finished ones, so after
    an interruption the best may have to be fitted again.
    """
    trials: list[dict[str, Any]] = list(checkpoint.finished) if checkpoint else []
    kept: dict[int, Fitted] = {}

    def best() -> int | None:
        scored = (number for number, trial in enumerate(trials) if "error" not in trial)
        return max(scored, key=lambda number: _merit(trials[number]), default=None)

    def fit(number: int) -> Fitted:
        def report(done: int, total: int, remark: str) -> None:
            progress(number * total + done, len(candidates) * total, remark)

        learner = candidates[number][1].fresh()
        learner.checkpoint = checkpoint
        return timed_fit(learner, train, dev, report)

    for number in range(len(trials), len(candidates)):
        try:
            kept[number] = fit(number)
            scores = score_predictions(dev, kept[number].model.predict(dev.sources), None)
            trial = {name: scores[name] for name in ("exact_match", "token_error_rate", "mse")}
        except CompolabError as error:
            trial = {"error": str(error)}
        trials.append({"settings": candidates[number][0], **trial})
        kept = {number: fitted for number, fitted in kept.items() if number == best()}
        if checkpoint:
            checkpoint.finish_fit(trials[-1])
    if (winner := best()) is None:
        raise CompolabError(
            f"every setting of the grid failed, the first because {trials[0]['error']}"
        )
    chosen = {f"chosen.{name}": value for name, value in candidates[winner][0].items()}
    return kept.get(winner) or fit(winner), chosen | {"grid": trials}
