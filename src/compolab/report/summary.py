"""A study's tables: one row per cell, and one per run."""

from collections.abc import Callable
from math import ceil, floor
from statistics import fmean
from typing import Any

from compolab.analysis.intervals import Estimate, share
from compolab.report.groups import Cell, gather_cells, is_underfitted
from compolab.report.spelling import MISSING, TextTable, count, percent, quantity
from compolab.studies.naming import short_key, spell
from compolab.studies.store import Result, StudyResults

_DETAILS = ("rows added", "test rows on uncovered", "exact interval")


def _table(
    stored: StudyResults, rows: list[tuple[str, dict[str, Any], dict[str, str]]]
) -> TextTable:
    """Rows of a learner, its swept values and more. A column with nothing in it is left out."""
    headings = [
        name
        for name in (rows[0][2] if rows else ())
        if any(row[2][name] != MISSING for row in rows)
    ]
    swept = stored.study.swept
    return TextTable(
        ["learner", *map(short_key, swept), *headings],
        [
            [
                learner,
                *(spell(values[key]) if key in values else MISSING for key in swept),
                *map(entries.__getitem__, headings),
            ]
            for learner, values, entries in rows
        ],
    )


def _span(estimate: Estimate) -> str:
    return f"{floor(100 * estimate.low)}–{ceil(100 * estimate.high)}%"


def summary_table(stored: StudyResults, *, brief: bool = False) -> TextTable:
    """Each cell's coverage, mean scores and solved runs. A failed run counts as not solved."""

    def row(cell: Cell) -> dict[str, str]:
        runs = len(cell.attempts)
        solved, recovered = f"{cell.solved} of {runs}", cell.mean("scores", "recovered")
        entries = {
            "examples per transition": count(cell.mean("data", "mean_examples")),
            "rows added": count(cell.mean("data", "rows_added") or None),
            "test rows on uncovered": count(cell.mean("data", "test_rows_on_uncovered") or None),
            "train": percent(cell.mean("scores", "train_exact_match")),
            "test": percent(cell.mean("scores", "exact_match")),
            "95% interval": _span(cell.accuracy) if cell.has_interval else MISSING,
            "MSE": quantity(cell.mean("scores", "mse")),
            "solved": f"{solved} ({cell.failed} failed)" if cell.failed else solved,
            "exact interval": MISSING if cell.is_one_result else _span(share(cell.solved, runs)),
            "recovered": MISSING
            if recovered is None
            else f"{round(recovered * len(cell.runs))} of {runs}",
        }
        return {name: entry for name, entry in entries.items() if not (brief and name in _DETAILS)}

    return _table(stored, [(cell.learner, cell.values, row(cell)) for cell in gather_cells(stored)])


def _remark(result: Result) -> str:
    if result["status"] != "ok":
        return f"failed: {result['error']}"
    if result["scores"].get("budget_spent"):
        return "budget spent"
    return "never fitted" if is_underfitted(result) else ""


def _run_table(
    stored: StudyResults, results: list[Result], row: Callable[[Result], dict[str, str]]
) -> TextTable:
    order = {
        (cell.learner, str(cell.values)): place for place, cell in enumerate(gather_cells(stored))
    }
    results = sorted(results, key=lambda result: order[result["label"], str(result["cell"])])
    return _table(
        stored,
        [
            (result["label"], result["cell"], {"seed": str(result["seed"]), **row(result)})
            for result in results
        ],
    )


def group_table(stored: StudyResults) -> TextTable:
    """Each cell's mean exact match for each group of its test rows."""
    rows = []
    for cell in gather_cells(stored):
        groups: dict[str, list[float]] = {}
        for entry in (entry for run in cell.runs for entry in run["scores"].get("by_group", ())):
            groups.setdefault(entry["group"], []).append(entry["exact_match"])
        rows += [
            (cell.learner, cell.values, {"group": group, "test": percent(fmean(scores))})
            for group, scores in sorted(groups.items())
        ]
    return _table(stored, rows)


def machine_table(stored: StudyResults) -> TextTable:
    """Each learned machine against the true one, with a shortest input on which it fails."""

    def row(result: Result) -> dict[str, str]:
        scores = result["scores"]
        failure = f"fails on: {scores['counterexample'] or 'the empty input'}"
        return {
            "true states": count(result["data"]["states"]),
            "learned states": count(scores["states"]),
            "no answer": percent(scores["no_answer"] / scores["test_rows"]),
            "": "recovered" if scores["recovered"] else failure,
        }

    return _run_table(
        stored,
        [result for result in stored.results if "recovered" in result.get("scores", {})],
        row,
    )


def detail_table(stored: StudyResults) -> TextTable:
    """Each run, cell by cell. The last column marks those that failed or never fitted."""

    def row(result: Result) -> dict[str, str]:
        data, scores = result.get("data", {}), result.get("scores", {})
        is_sequence = scores and not scores.get("by_complexity")
        return {
            "transitions": count(data.get("transitions")),
            "input symbols": count(data.get("input_symbols")) if is_sequence else MISSING,
            "mean examples": count(data.get("mean_examples")),
            "min. examples": count(data.get("min_examples")),
            "train": percent(scores.get("train_exact_match")),
            "test": percent(scores.get("exact_match")),
            "token errors": percent(scores.get("token_error_rate")) if is_sequence else MISSING,
            "MSE": quantity(scores.get("mse")),
            "chosen": ", ".join(
                f"{short_key(key)} {spell(value)}"
                for key, value in scores.items()
                if key.startswith("chosen.")
            )
            or MISSING,
            "fit (s)": count(scores.get("fit_seconds")),
            "": _remark(result),
        }

    return _run_table(stored, stored.results, row)
