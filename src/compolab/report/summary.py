"""The tables that people read: one row per cell, and one per run. All entries are plain text."""

from collections.abc import Callable
from math import ceil, floor
from statistics import fmean
from typing import Any, NamedTuple

from compolab.analysis.intervals import Estimate, share
from compolab.report.groups import Cell, gather_cells, is_underfitted
from compolab.studies.naming import short_key, spell
from compolab.studies.store import Result, StudyResults

MISSING = "–"
_DETAILS = ("rows added", "test rows on uncovered", "exact interval")


class TextTable(NamedTuple):
    """The first `text_columns` columns hold words, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1


def percent(part: float | None) -> str:
    """A share to one decimal, which never rounds up to 100% or down to 0%."""
    if part is None:
        return MISSING
    return f"{min(max(part, 0.001), 0.999):.1%}" if 0 < part < 1 else f"{part:.0%}"


def count(value: float | None) -> str:
    """A count, or a mean of counts, without false precision."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if value >= 10 or value == int(value) else f"{value:.1f}"


def quantity(value: float | None) -> str:
    """A measurement, to three significant digits or else as a whole number."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.3g}"


def duration(seconds: float) -> str:
    """A time, to the precision of an estimate."""
    for unit, size, most in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < most * size:
            return f"{count(max(0.1, round(seconds / size, 1)))} {unit}"
    return f"{count(round(seconds / 86_400, 1))} days"


def plural(number: int, noun: str) -> str:
    """A count with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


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
        interval, runs = MISSING, len(cell.runs) + cell.failed
        if len(cell.runs) > 1:
            interval = _span(cell.accuracy)
        solved, recovered = f"{cell.solved} of {runs}", cell.mean("scores", "recovered")
        entries = {
            "examples per transition": count(cell.mean("data", "mean_examples")),
            "rows added": count(cell.mean("data", "rows_added") or None),
            "test rows on uncovered": count(cell.mean("data", "test_rows_on_uncovered") or None),
            "train": percent(cell.mean("scores", "train_exact_match")),
            "test": percent(cell.mean("scores", "exact_match")),
            "95% interval": interval,
            "MSE": quantity(cell.mean("scores", "mse")),
            "solved": f"{solved} ({cell.failed} failed)" if cell.failed else solved,
            "exact interval": _span(share(cell.solved, runs)),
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
