"""The table with one row per run, which is `results.csv`."""

import re
from typing import Any

import polars as pl

from compolab.core.spelling import spell
from compolab.evaluation.measures import MEASURES
from compolab.report.claims.cells import Cell, GroupedResults
from compolab.report.claims.criteria import name_of
from compolab.studies.records import RunRecord

_LEADING_SCORES = ("exact_match", "train_exact_match", "token_error_rate", "weights", "steps")
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NUMBER = re.compile(r"-[0-9.]+")


def _scalar(value: Any) -> Any:
    return spell(value) if isinstance(value, list | dict) else value


def _row(run: RunRecord, swept: list[str], cell: Cell) -> dict[str, Any]:
    scores, criterion = run.scores, cell.criterion
    figures = {key: value for key, value in scores if key in scores.model_fields_set}
    # `states` is the reference machine's in this table.
    figures["learned_states"] = figures.pop("states", None)
    if extraction := figures.pop("extraction", None):
        figures |= {"extracted_states": extraction.states, "fidelity": extraction.fidelity}
        figures |= (
            {"rules_learned": extraction.reference.rules_learned} if extraction.reference else {}
        )
    rates = scores.errors.get("rates", {}) if scores.errors and scores.is_of_sequences else {}
    return {
        "run_id": run.run_id,
        "learner": run.label,
        **{key: _scalar(run.cell.get(key)) for key in swept},
        "seed": run.seed,
        "status": run.status,
        **{name: scores.get(name) for name in _LEADING_SCORES},
        "fitted": scores.fitted,
        "score": criterion.score(run) if run.is_ok else None,
        "score_is": name_of([criterion]),
        "solved": criterion.is_solved(run),
        "chance": cell.chance,
        **{name: value for name, value in figures.items() if not isinstance(value, list | dict)},
        **({"grid_edges": " ".join(scores.grid_edges)} if scores.grid_edges else {}),
        **{f"error_rate_{name}": rate for name, rate in rates.items()},
        **run.data.as_json(),
        **{
            f"{key}_at_{entry['complexity']}": entry[key]
            for key in dict.fromkeys(("exact_match", scores.main_measure))
            for entry in scores.breakdown("by_complexity")
        },
        **{
            f"{key}_on_{other.test_set}": other.get(key)
            for other in scores.by_test_set[1:]
            for key in MEASURES
        },
        "task_seed": run.task_seed,
        "device": run.device,
        "processor": run.processor,
        "error": run.error,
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


def runs_table(results: GroupedResults) -> pl.DataFrame:
    """The finished runs, in the order of the study's plan."""
    cells = {id(run): cell for cell in results.cells for run in cell.attempts}
    stored = results.stored
    rows = [_row(run, list(stored.swept), cells[id(run)]) for run in stored.results]
    # A failed run has fewer keys, so the fullest row sets the order of the columns.
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in columns}, strict=False)
