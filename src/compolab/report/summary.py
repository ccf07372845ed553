"""The tables that people read: one row per cell, and one per run. All entries are plain text."""

from typing import NamedTuple

from compolab.report.groups import Cell, gather_cells, is_fitted, short_key, spell
from compolab.studies.store import Result, StudyResults

MISSING = "–"


class TextTable(NamedTuple):
    """The first `text_columns` columns hold words, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1


def percent(share: float | None) -> str:
    """A share to one decimal, which never rounds up to 100% or down to 0%."""
    if share is None:
        return MISSING
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def count(value: float | None) -> str:
    """A count, or a mean of counts, without false precision."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if value >= 10 or value == int(value) else f"{value:.1f}"


def plural(number: int, noun: str) -> str:
    """A count with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _swept(values: dict[str, object], stored: StudyResults) -> list[str]:
    return [spell(values[key]) if key in values else MISSING for key in stored.study.sweep]


def summary_table(stored: StudyResults) -> TextTable:
    """Each cell's coverage, mean scores and solved runs. A failed run counts as not solved."""
    cells = gather_cells(stored)
    has_machines = any(cell.mean("scores", "recovered") is not None for cell in cells)

    def row(cell: Cell) -> list[str]:
        interval, runs = MISSING, len(cell.runs) + cell.failed
        if len(cell.runs) > 1:
            interval = f"{100 * cell.accuracy.low:.0f}–{cell.accuracy.high:.0%}"
        solved = f"{cell.solved} of {runs}"
        recovered = cell.mean("scores", "recovered")
        return [
            cell.learner,
            *_swept(cell.values, stored),
            count(cell.mean("data", "mean_examples")),
            percent(cell.mean("scores", "train_exact_match")),
            percent(cell.mean("scores", "exact_match")),
            interval,
            f"{solved} ({cell.failed} failed)" if cell.failed else solved,
            MISSING if recovered is None else f"{round(recovered * len(cell.runs))} of {runs}",
        ][: len(headings)]

    scores = ["examples per transition", "train", "test", "95% interval", "solved"]
    headings = [
        "learner",
        *map(short_key, stored.study.sweep),
        *scores,
        *["recovered"] * has_machines,
    ]
    return TextTable(headings, list(map(row, cells)))


def _remark(result: Result) -> str:
    if result["status"] != "ok":
        return f"failed: {result['error']}"
    if result["scores"].get("budget_spent"):
        return "budget spent"
    return "" if is_fitted(result) else "never fitted"


def _in_cell_order(stored: StudyResults) -> list[Result]:
    order = {
        (cell.learner, str(cell.values)): place for place, cell in enumerate(gather_cells(stored))
    }
    return sorted(stored.results, key=lambda result: order[result["label"], str(result["cell"])])


def machine_table(stored: StudyResults) -> TextTable:
    """Each learned machine against the true one, with a shortest input on which it fails."""

    def row(result: Result) -> list[str]:
        scores = result["scores"]
        return [
            result["label"],
            *_swept(result["cell"], stored),
            str(result["seed"]),
            count(result["data"]["states"]),
            count(scores["states"]),
            percent(scores["no_answer"] / scores["test_rows"]),
            "recovered"
            if scores["recovered"]
            else f"fails on: {scores['counterexample'] or 'the empty input'}",
        ]

    results = [
        result for result in _in_cell_order(stored) if "recovered" in result.get("scores", {})
    ]
    headings = [
        "learner",
        *map(short_key, stored.study.sweep),
        "seed",
        "true states",
        "learned states",
        "no answer",
        "",
    ]
    return TextTable(headings, list(map(row, results)))


def detail_table(stored: StudyResults) -> TextTable:
    """Each run, cell by cell. The last column marks those that failed or never fitted."""
    data_columns = {
        "transitions": "transitions",
        "input_symbols": "input symbols",
        "mean_examples": "mean examples",
        "min_examples": "min. examples",
    }
    score_columns = {
        "train_exact_match": "train",
        "exact_match": "test",
        "token_error_rate": "token errors",
    }

    def row(result: Result) -> list[str]:
        data, scores = result.get("data", {}), result.get("scores", {})
        return [
            result["label"],
            *_swept(result["cell"], stored),
            str(result["seed"]),
            *(count(data.get(name)) for name in data_columns),
            *(percent(scores.get(name)) for name in score_columns),
            count(scores.get("fit_seconds")),
            _remark(result),
        ]

    swept = map(short_key, stored.study.sweep)
    headings = ["learner", *swept, "seed", *data_columns.values(), *score_columns.values()]
    return TextTable([*headings, "fit (s)", ""], list(map(row, _in_cell_order(stored))))
