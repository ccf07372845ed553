"""Examining a split, and scoring predictions that were made elsewhere."""

from collections.abc import Iterable, Mapping
from os import PathLike as OsPath
from typing import Any

from compolab.analysis import audit as figures
from compolab.analysis.coverage import measure_coverage
from compolab.analysis.shifts import find_shifts
from compolab.analysis.shortcuts import lookup_accuracies
from compolab.api.data import Rows, as_dataset, as_options
from compolab.core.errors import CompolabError
from compolab.core.files import PathLike
from compolab.core.reference import Reference
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.data.formats.parallel import partner_like
from compolab.data.options import ReadOptions
from compolab.data.predictions import as_predictions, read_predictions
from compolab.data.words import structure_like
from compolab.evaluation.measures import MEASURES
from compolab.evaluation.predictions import Predictions
from compolab.evaluation.scores import score_tables
from compolab.fst import read_att
from compolab.grammar import Grammar, read_grammar
from compolab.report.terminal.audit import verdict
from compolab.report.terminal.scores import describe_tokens, score_sheet
from compolab.tasks.task_data import MAIN_TEST

__all__ = ["audit", "describe_tokens", "score", "score_sheet"]

GivenPredictions = PathLike | Iterable[str | Iterable[str] | None]
"""A file, or for each row its output or None."""


def _predictions(
    given: GivenPredictions, gold: Dataset, column: str | None, *, ignore_spaces: bool = False
) -> list[Tokens | None]:
    if isinstance(given, str | OsPath):
        return read_predictions(given, gold, column, ignore_spaces=ignore_spaces)
    return as_predictions(given, gold, ignore_spaces=ignore_spaces)


def read_reference(
    machine: PathLike | Reference | None, grammar: PathLike | Grammar | None
) -> Reference | None:
    """The true rules that a caller gave, as a file or as an object."""
    if machine is not None and grammar is not None:
        raise CompolabError("give a machine or a grammar, not both")
    if grammar is not None:
        return read_grammar(grammar) if isinstance(grammar, str | OsPath) else grammar
    return read_att(machine) if isinstance(machine, str | OsPath) else machine


def _for_training(options: ReadOptions, gold: Rows, train: Rows) -> ReadOptions:
    """The options for `score`'s training file. A file of targets is the gold file's."""
    if not (
        options.target_file and isinstance(gold, str | OsPath) and isinstance(train, str | OsPath)
    ):
        return options
    if (partner := partner_like(train, gold, options.target_file)) is None:
        raise CompolabError(
            f"{train} has no file of targets beside it that is named like {options.target_file}"
        )
    return options.model_copy(update={"target_file": partner})


def score(
    gold: Rows,
    predictions: GivenPredictions,
    *,
    train: Rows | None = None,
    machine: PathLike | Reference | None = None,
    grammar: PathLike | Grammar | None = None,
    reading: Mapping[str, Any] | None = None,
    prediction_column: str | None = None,
    ignore_spaces: bool = False,
) -> dict[str, Any]:
    """Score predictions that were made elsewhere, as `train` scores its own.

    Parameters
    ----------
    gold : path or pairs
        The test rows.
    predictions : path or iterable
        A file, or for each row its output or None.
    train : path or pairs, optional
        The training rows. Tokens then follow them, and the overlap with them is known.
    machine, grammar : path or object, optional
        With `train`, a transducer or a grammar to whose rules the errors are traced.
    reading : mapping, optional
        How files are read, with the command line's flags as keys.
    prediction_column : str, optional
        The column of a file that holds the predictions.
    ignore_spaces : bool, default False
        Whether a prediction that differs from its target only in spaces is right.

    Returns
    -------
    dict
        The measures and breakdowns that `compolab score --json` prints.

    Examples
    --------
    >>> score([("a", "x y"), ("b", "z")], ["x y", None])["exact_match"]
    0.5
    """
    options = as_options(reading)
    train_rows = (
        None
        if train is None
        else as_dataset(train, "training", _for_training(options, gold, train))
    )
    test = as_dataset(gold, "test", train_rows or options)
    outputs = _predictions(predictions, test, prediction_column, ignore_spaces=ignore_spaces)
    reference = read_reference(machine, grammar)
    if reference and train_rows is None:
        raise CompolabError(
            "errors are set against the training rows' coverage, so give --train too"
        )
    scores = score_tables(
        {MAIN_TEST: Predictions.of(test, outputs, train_rows)},
        measure_coverage(reference, train_rows.sources) if reference and train_rows else None,
    )
    return scores.as_json() | test.reading.units()


def _compare(table: Predictions, uncovered: list[bool]) -> dict[str, Any]:
    return {
        "exact_match": MEASURES["exact_match"].compute(table),
        **figures.compare_like_lengths(table.slices["target_length"], uncovered, table.correct),
    }


def audit(
    train: Rows,
    test: Rows | None = None,
    *,
    machine: PathLike | Reference | None = None,
    grammar: PathLike | Grammar | None = None,
    predictions: GivenPredictions | None = None,
    reading: Mapping[str, Any] | None = None,
    prediction_column: str | None = None,
) -> dict[str, Any]:
    """Say what a split can and cannot show.

    Parameters
    ----------
    train, test : path or pairs
        The two sides. Without `test`, only the training rows are examined.
    machine, grammar : path or object, optional
        A transducer or a grammar for these pairs, whose coverage is measured.
    predictions : path or iterable, optional
        An output for each test row, to compare covered and uncovered rows of like length.
    reading : mapping, optional
        How files are read, with the command line's flags as keys.
    prediction_column : str, optional
        The column of a file that holds the predictions.

    Returns
    -------
    dict
        The figures that `compolab audit --json` prints. `shifts` names what sets the split apart from a
        random one, and `verdict` has the same in plain words.

    Examples
    --------
    >>> short, long = ([("a " * n, "x " * n) for n in lengths] for lengths in (range(1, 41), range(41, 61)))
    >>> audit(short, long)["shifts"]
    ['longer']
    """
    train_rows = as_dataset(train, "training", as_options(reading))
    reference = read_reference(machine, grammar)
    results = figures.audit_training(train_rows, train_rows.target_symbols)
    results |= {"test_rows": 0, "leaked_rows": 0, "columns": [], "comparison": None, "shifts": []}
    results |= train_rows.reading.units()
    test_rows = Dataset(())
    if test is not None:
        test_rows = as_dataset(test, "audited" if predictions is None else "test", train_rows)
        results |= figures.audit_test(train_rows, test_rows)
        if train_rows.answer != "sequence":
            results |= lookup_accuracies(train_rows.pairs, test_rows.pairs)
        # A machine's paths are only as deep as they are long, so they add nothing to n-grams.
        pooled = [*train_rows, *test_rows]
        if not any(test_rows.targets):  # the brackets of one side alone cannot be compared
            pooled = [(source, ()) for source, _ in pooled]
        structure = structure_like(
            pooled, train_rows, reference if isinstance(reference, Grammar) else None
        )
        categories = (rows.slices.get("group", ()) for rows in (train_rows, test_rows))
        results |= find_shifts(train_rows, test_rows, structure, *categories)
        results["columns"] = figures.column_overlap(train_rows.columns, test_rows.columns)
    if reference:
        coverage = measure_coverage(reference, train_rows.sources)
        results |= figures.audit_coverage(coverage, train_rows, test_rows)
    if predictions is not None:
        if not test_rows:
            raise CompolabError("predictions need the test rows that they are for")
        if reference:
            by, uncovered = f"{reference.rule_noun}s", coverage.uses_uncovered(test_rows.sources)
        else:
            unseen = figures.unseen_ngrams(train_rows.sources, test_rows.sources, 2)
            by, uncovered = "bigrams", list(map(bool, unseen))
        outputs = _predictions(predictions, test_rows, prediction_column)
        results["comparison"] = {"by": by} | _compare(Predictions.of(test_rows, outputs), uncovered)
    return results | {"verdict": verdict(results)}
