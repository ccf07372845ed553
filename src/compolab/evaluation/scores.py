"""From predictions, or from a fitted model and its test rows, to their `Scores`."""

from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

from compolab.analysis.coverage import Coverage
from compolab.core.progress import Progress
from compolab.core.seeds import stream
from compolab.core.symbols import Tokens
from compolab.data.cautions import note_spaced_outputs
from compolab.data.dataset import Dataset
from compolab.evaluation.breakdowns import BREAKDOWNS
from compolab.evaluation.diagnostics import traced_errors
from compolab.evaluation.fit import Fitted
from compolab.evaluation.measures import MEASURES
from compolab.evaluation.predictions import Predictions, predict
from compolab.evaluation.record import Scores
from compolab.learners.prompting.replies import HasReplies, Status

TRAIN_ROWS_SCORED = 2000
"""Enough to give the exact match on all training rows within about two points."""


class Evaluation(NamedTuple):
    """A fit's scores, and the tables of its test sets by name."""

    scores: Scores
    predictions: dict[str, Predictions]


def measure_all(table: Predictions | None) -> dict[str, Any]:
    """Every measure. Without a table, each is None."""
    return {key: MEASURES[key].compute(table) if table else None for key in MEASURES}


def _figures(table: Predictions) -> dict[str, Any]:
    breakdowns = {key: breakdown.entries(table) for key, breakdown in BREAKDOWNS.items()}
    sizes = {"test_rows": len(table)}
    sizes |= {"unscored_tokens": table.unscored_tokens} if table.unscored_tokens else {}
    return {"answer": table.answer, **sizes, **measure_all(table), **breakdowns}


def _with_coverage(table: Predictions, coverage: Coverage | None) -> Predictions:
    if not coverage or "rules_covered" in table.slices:
        return table
    return table.with_slices(
        rules_covered=[not uses for uses in coverage.uses_uncovered(table.sources)]
    )


def _with_replies(table: Predictions, learner: object) -> Predictions:
    if not isinstance(learner, HasReplies):
        return table
    replies = learner.replies(table.sources)
    return table.with_slices(
        reply=[reply.text for reply in replies], reply_status=[reply.status for reply in replies]
    )


def _counts_of_replies(table: Predictions | None) -> dict[str, int]:
    """The test rows with each reason for no answer, where the learner has replies."""
    if not (table and (statuses := table.scored.slices.get("reply_status"))):
        return {}
    reasons = (status for status in get_args(Status) if status != "answered")
    counts = {f"{reason.replace('-', '_')}_replies": statuses.count(reason) for reason in reasons}
    return counts | {"reached_limit": counts["cut_off_replies"]}


def score_tables(tables: Mapping[str, Predictions], coverage: Coverage | None = None) -> Scores:
    """The scores of the first test set, with those of each where there are several."""
    if not tables:
        return Scores.model_validate(
            {"test_rows": 0} | measure_all(None) | {key: [] for key in BREAKDOWNS}
        )
    each = [
        {"test_set": name} | _figures(_with_coverage(table, coverage))
        for name, table in tables.items()
    ]
    figures = {key: value for key, value in each[0].items() if key != "test_set"}
    if coverage:
        figures["errors"] = traced_errors(next(iter(tables.values())), coverage)
    return Scores.model_validate(figures | ({"by_test_set": each} if len(each) > 1 else {}))


def _on_training(table: Predictions, name: str) -> dict[str, Any]:
    return {
        f"{name}_{key}": MEASURES[key].compute(table) if table else None
        for key in MEASURES
        if MEASURES[key].on_training
    }


def _training_sample(fitted: Fitted, rows: int) -> Dataset:
    order = stream(fitted.model.learner.seed, "scored training rows").permutation(len(fitted.train))
    return fitted.train.select(sorted(order[:rows].tolist()))


def scored_sources(
    fitted: Fitted, tests: Mapping[str, Dataset], train_rows_scored: int
) -> list[Tokens]:
    """Every source whose output `evaluate` asks for."""
    scored = _training_sample(fitted, train_rows_scored), fitted.dev or (), *tests.values()
    return [source for rows in scored for source, _ in rows]


def evaluate(
    fitted: Fitted,
    tests: Mapping[str, Dataset],
    progress: Progress,
    *,
    coverage: Coverage | None = None,
    train_rows_scored: int = TRAIN_ROWS_SCORED,
) -> Evaluation:
    """Score a model on its test sets, its dev rows and a seeded sample of its training rows."""
    model, train, record = fitted.model, fitted.train, fitted.model.learner.record
    sample = _training_sample(fitted, train_rows_scored)
    on_train = predict(model, sample, None, progress, "training")
    clean = on_train.group_by("noisy").get(False)
    on_dev = predict(model, fitted.dev, None, progress, "dev") if fitted.dev else None
    tables = {}
    for name, rows in tests.items():
        table = predict(model, rows, train, progress, "test")
        tables[name] = _with_replies(_with_coverage(table, coverage), model.learner)
    main = next(iter(tables.values()), None)
    for name, table in tables.items():
        note_spaced_outputs(table.outputs, tests[name], least=len(table) // 2 + 1)
    figures = score_tables(tables, coverage).as_json() | {
        "answer": train.answer,
        "train_rows": len(train),
        "train_rows_scored": len(sample),
        "dev_rows": len(fitted.dev or ()),
        **_on_training(on_train, "train"),
        **(_on_training(clean, "clean_train") if clean else {}),
        "dev_exact_match": MEASURES["exact_match"].compute(on_dev) if on_dev else None,
        "reached_limit": model.count_cut_off(main.sources, main.outputs) if main else None,
        **_counts_of_replies(main),
        "fit_seconds": round(fitted.seconds, 3),
        **{name: value for name, value in vars(record).items() if name != "details"},
        **record.details,
    }
    return Evaluation(Scores.model_validate(figures), tables)
