"""The tables with a row for each run."""

from collections.abc import Callable, Iterator

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import MISSING, TextTable, count, percent, spell
from compolab.evaluation.measures import further_measures
from compolab.report.blocks import Table
from compolab.report.groups import GroupedResults
from compolab.report.summary import by_cell
from compolab.studies.records import RunRecord


def _by_run(results: GroupedResults, row_of: Callable[[RunRecord], dict[str, str]]) -> TextTable:
    rows = (
        (cell, {"seed": str(run.seed), **row})
        for cell in results.cells
        for run in sorted(cell.attempts, key=lambda run: run.seed)
        if (row := row_of(run))
    )
    return by_cell(results, rows)


def _machine_row(run: RunRecord) -> dict[str, str]:
    scores = run.scores
    if scores.recovered is None:
        return {}
    failure = f"fails on: {scores.counterexample or 'the empty input'}"
    return {
        "true states": count(run.data.states),
        "learned states": count(scores.states),
        "no answer": percent((scores.no_answer or 0) / scores.test_rows),
        "": "recovered" if scores.recovered else failure,
    }


def learned_machines(results: GroupedResults) -> Iterator[Table]:
    """Each learned machine against the true one, with a shortest input on which it fails."""
    note = (
        "A machine is recovered if it is right on every input that the true one accepts, of any "
        "length. Otherwise a shortest counterexample is shown. “No answer” is the share of test rows "
        "on which the learner abstained, which count as wrong."
    )
    content = _by_run(results, _machine_row)
    yield Table("machines", "Learned machines", content, note, is_exported=False, has_remarks=True)


def _remark(run: RunRecord) -> str:
    if not run.is_ok:
        return f"failed: {run.error}"
    if run.scores.budget_spent:
        return "budget spent"
    return "never fitted" if run.never_fitted else ""


def runs(results: GroupedResults) -> Iterator[Table]:
    """Each run, cell by cell. The last column marks those that failed or never fitted."""
    measures = {
        key: measure
        for cell in results.cells
        for key, measure in further_measures(cell.answer).items()
    }

    def row(run: RunRecord) -> dict[str, str]:
        data, scores = run.data, run.scores
        chosen = ", ".join(f"{key} {spell(value)}" for key, value in scores.chosen.items())
        return {
            "transitions": count(data.transitions),
            "input symbols": count(data.input_symbols),
            "mean examples": count(data.mean_examples),
            "min. examples": count(data.min_examples),
            "train": percent(scores.train_exact_match),
            "test": percent(scores.exact_match),
            **{measure.label: measure.spell(scores.get(key)) for key, measure in measures.items()},
            "chosen": chosen or MISSING,
            "fit (s)": count(scores.fit_seconds),
            "": _remark(run),
        }

    note = (
        f"“Never fitted” marks a run under {SOLVED:.0%} on its own training rows: in exact match and, "
        "where answers are integers, also in variance explained. results.csv has every run and every "
        "figure."
    )
    yield Table("runs", "Runs", _by_run(results, row), note, is_exported=False, has_remarks=True)
