"""Fitting one learner, and predicting with it."""

import tempfile
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compolab.analysis.coverage import measure_coverage
from compolab.api.audits import read_reference
from compolab.api.data import Rows, as_dataset, as_options
from compolab.api.predictions import UnseenSymbols
from compolab.api.progress import fitting_progress
from compolab.core.errors import CompolabError, notes
from compolab.core.files import ExistingFileError, PathLike
from compolab.core.folders import require_unused_folder
from compolab.core.progress import Progress
from compolab.core.reference import Reference
from compolab.data.dataset import Dataset
from compolab.data.gaps import without_gaps
from compolab.evaluation.conformance import check_learner
from compolab.evaluation.diagnostics import rare_lines
from compolab.evaluation.explanations import rules_and_exceptions
from compolab.evaluation.fit import get_ready, timed_fit
from compolab.evaluation.grammar_recovery import grammar_recovery
from compolab.evaluation.held_out import cross_validate
from compolab.evaluation.model import Model, load_model, make_learner, write_model
from compolab.evaluation.record import Scores
from compolab.evaluation.scores import TRAIN_ROWS_SCORED, evaluate, scored_sources
from compolab.grammar import Grammar
from compolab.learners.prompting.replies import Cost, HasReplies
from compolab.report.terminal.scores import has_memorised
from compolab.tasks.task_data import MAIN_TEST

__all__ = [
    "TRAIN_ROWS_SCORED",
    "check_learner",
    "load_model",
    "make_learner",
    "train",
]


@dataclass(frozen=True)
class Trained:
    """A fitted model, and the figures that `compolab train --json` prints."""

    model: Model
    scores: dict[str, Any]


def _note_oddities(train: Dataset, test: Dataset | None) -> None:
    known = {symbol for source in train.sources for symbol in source}
    if not any(train.targets):
        notes.warning("Every training target is empty, so there is nothing to learn.")
    if len(known) > 20 and max(map(len, train.sources)) == 1:
        notes.warning(
            "Every source is a single symbol. To learn from their parts, pass --source-tokens characters."
        )
    elif test:
        UnseenSymbols(known).count(test.sources).note("test sources")


def _save_finished(model: Model, out: Path) -> None:
    """Save the model beside any files that have come to `out`, or failing that, wherever it can be."""
    try:
        write_model(model, out, "refuse")
    except CompolabError as error:
        out = out.resolve()
        for parent in (out.parent, Path(tempfile.gettempdir())):
            try:
                write_model(model, spare := parent / f"{out.name}-{uuid.uuid4().hex[:6]}", "refuse")
            except CompolabError:
                continue
            is_taken = isinstance(error, ExistingFileError)
            cause = f"other files of a model came to {out} during training" if is_taken else error
            raise CompolabError(f"{cause}. The model was saved in {spare} instead.") from error
        raise


def train(
    rows: Rows,
    learner: str | type,
    *,
    test: Rows | Mapping[str, Rows] | None = None,
    dev: Rows | None = None,
    settings: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    machine: PathLike | Reference | None = None,
    grammar: PathLike | Grammar | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    threads: int = 1,
    device: str = "auto",
    train_rows_scored: int = TRAIN_ROWS_SCORED,
    dry_run: bool = False,
    progress: Progress | bool = True,
) -> Trained:
    """Fit one learner on `rows`, score it, and save it in `out` if that is given.

    Parameters
    ----------
    rows
        The training pairs: a file, or pairs of token sequences.
    learner
        The name of a learner, your own `file.py:Class`, or that class itself.
    test
        Pairs that are used for scoring alone, or several such sets by name, of which the first gives
        the main scores. Without any, a symbolic learner is scored by cross-validation.
    dev
        Pairs for the learning curve and for early stopping.
    settings
        Values in place of the learner's defaults.
    reading
        The options of `read_pairs`. The other files follow the training file's tokens.
    machine
        The true machine or its file, by which coverage is measured and errors are traced.
    grammar
        In place of that, the true grammar or its file.
    out
        A new or empty folder for the model. If the finished model cannot be written there, it is
        saved in another folder, which the error names.
    seed
        The seed of all the learner's randomness.
    threads
        The number of PyTorch's threads.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    train_rows_scored
        The most training rows to score, which are drawn at random.
    dry_run
        Only check the request. The `scores` then have the `calls` that a language model would get,
        and an estimate of their `prompt_tokens`.
    progress
        Whether to show progress, or a function that takes the steps done, all steps and a remark.

    Returns
    -------
    Trained
        The fitted `model`, and its `scores` as `compolab train --json` prints them.

    Examples
    --------
    >>> pairs = [("a", "x"), ("b", "y")]
    >>> trained = train(pairs, "lookup", test=[("a", "x"), ("c", "z")], progress=False)
    >>> trained.scores["exact_match"]
    0.5
    """
    model = make_learner(learner, settings, seed=seed, device=device, threads=threads)
    train_rows = without_gaps(as_dataset(rows, "training", as_options(reading)))
    named = test if isinstance(test, Mapping) else {} if test is None else {MAIN_TEST: test}
    tests = {str(name): as_dataset(each, "test", train_rows) for name, each in named.items()}
    dev_rows = None if dev is None else as_dataset(dev, "dev", train_rows)
    if train_rows_scored < 0:
        raise CompolabError(f"train_rows_scored must be 0 or more, not {train_rows_scored}")
    if out is not None:
        model.learner.require_savable()
        require_unused_folder(out)
    reference = read_reference(machine, grammar)
    model.learner.reference = reference
    _note_oddities(train_rows, next(iter(tests.values()), None))
    with fitting_progress(progress, model.learner.kind.rpartition(":")[2]) as report_progress:
        ready = get_ready(model, train_rows, dev_rows, tests.values(), report_progress)
        if dry_run:
            cost = Cost()
            if isinstance(model.learner, HasReplies):
                fitted = timed_fit(model, *ready, report_progress)
                cost = model.learner.cost(scored_sources(fitted, tests, train_rows_scored))
            return Trained(model, cost._asdict())
        fitted = timed_fit(model, *ready, report_progress)
        if out is not None:
            _save_finished(model, Path(out))
        coverage = measure_coverage(reference, fitted.train.sources) if reference else None
        scores = evaluate(
            fitted, tests, report_progress, coverage=coverage, train_rows_scored=train_rows_scored
        ).scores
        details: dict[str, Any] = {"rare_lines": rare_lines(fitted), **model.codec.reading.units()}
        details |= coverage.summary() if coverage else {}
        details |= rules_and_exceptions(model.learner, fitted.train)
        details |= grammar_recovery(fitted, reference)
        if not tests and model.learner.is_quick:
            details |= cross_validate(model, train_rows, report_progress)
    if scores.steps and scores.fitted is False:
        notes.warning("The model never fitted its training rows. It may need more steps.")
    figures: dict[str, Any] = scores.as_json() | details
    if has_memorised(Scores(**figures)):
        notes.warning(
            "The machine fits the training rows, but has partly memorised them. Merging states needs "
            "many rows and no exceptions. For a real word list, use --learner rules, or edits for accuracy."
        )
    return Trained(model, figures)
