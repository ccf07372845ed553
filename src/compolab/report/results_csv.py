"""The table with one row per run, which is `results.csv`."""

import re
from typing import Any

import polars as pl

from compolab.report.groups import is_fitted
from compolab.studies.naming import spell
from compolab.studies.store import Result, StudyResults

_LEADING_SCORES = ("exact_match", "train_exact_match", "token_error_rate", "weights", "steps")
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NUMBER = re.compile(r"-[0-9.]+")


def _scalar(value: Any) -> Any:
    return spell(value) if isinstance(value, list | dict) else value


def _row(result: Result, swept: list[str]) -> dict[str, Any]:
    scores = dict(result.get("scores", {}))
    # `states` is the reference machine's in this table.
    scores["learned_states"] = scores.pop("states", None)
    return {
        "run_id": result["run_id"],
        "learner": result["label"],
        **{key: _scalar(result["cell"].get(key)) for key in swept},
        "seed": result["seed"],
        "status": result["status"],
        **{name: scores.get(name) for name in _LEADING_SCORES},
        "fitted": is_fitted(scores) if result["status"] == "ok" else None,
        **{name: value for name, value in scores.items() if not isinstance(value, list | dict)},
        **{
            f"error_rate_{name}": rate
            for name, rate in scores.get("errors", {}).get("rates", {}).items()
        },
        **result.get("data", {}),
        **{
            f"{name}_at_{entry['complexity']}": entry[name]
            for name in ("exact_match", "mse")
            for entry in scores.get("by_complexity", ())
            if entry[name] is not None
        },
        "task_seed": result["task_seed"],
        "device": result.get("device"),
        "processor": result.get("processor"),
        "error": result["error"],
    }


def inert(text: str) -> str:
    """A spreadsheet takes text that starts with a sign for a formula, but not after an apostrophe."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def format_csv(table: pl.DataFrame) -> str:
    """CSV in which users' words stay text when a spreadsheet opens it."""
    texts = (
        pl.Series(name, [None if cell is None else inert(cell) for cell in table[name]], pl.String)
        for name, kind in table.schema.items()
        if kind == pl.String
    )
    return table.with_columns(texts).rename(inert).write_csv()


def runs_table(stored: StudyResults) -> pl.DataFrame:
    """The finished runs, in the order of the study's plan."""
    rows = [_row(result, list(stored.study.swept)) for result in stored.results]
    # A failed run has fewer keys, so the fullest row sets the order of the columns.
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in columns}, strict=False)
