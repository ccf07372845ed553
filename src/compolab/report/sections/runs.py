"""The list of runs, from which a reader gets to their wrong predictions."""

from collections.abc import Iterator

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import MISSING, count, percent, spell
from compolab.core.symbols import plain_text
from compolab.evaluation.measures import further_measures
from compolab.evaluation.record import Scores
from compolab.report.blocks import RunList, TableBlock
from compolab.report.claims.cells import Cell, GroupedResults
from compolab.report.layout import by_cell
from compolab.report.sections.mistakes import MOST_ROWS, MOST_RUNS, mistakes
from compolab.studies.records import RunRecord


def _outcome(cell: Cell, run: RunRecord) -> str:
    if not run.is_ok:
        return "failed"
    if cell.criterion.is_solved(run):
        return "solved"
    if run.scores.budget_spent:
        return "budget spent"
    return "never fitted" if run.never_fitted else "unsolved"


def _remark(run: RunRecord) -> str:
    """The facts about a run that are too long for a column."""
    if not run.is_ok:
        return f"failed: {run.error}"
    if run.scores.recovered is False:
        return f"What was learned fails on: {run.scores.counterexample or 'the empty input'}"
    return ""


def _of_machine(scores: Scores) -> dict[str, str]:
    return {
        "learned states": count(scores.states),
        "recovered": MISSING if scores.recovered is None else "yes" if scores.recovered else "no",
        "no answer": percent(scores.no_answer / scores.test_rows if scores.no_answer else None),
    }


def _rows(cell: Cell, *, has_score: bool) -> Iterator[dict[str, str]]:
    criterion, measures = cell.criterion, further_measures(cell.answer)
    for run in cell.attempts:
        data, scores = run.data, run.scores
        score = cell.score_by_seed[run.seed] if has_score and run.is_ok else None
        yield {
            "outcome": _outcome(cell, run),
            "seed": str(run.seed),
            "score": criterion.measure.spell(score),
            "test": percent(scores.exact_match),
            "train": percent(scores.train_exact_match),
            **{measure.label: measure.spell(scores.get(key)) for key, measure in measures.items()},
            "transitions": count(data.transitions),
            "rules": count(data.rules),
            "mean examples": count(data.mean_examples),
            "min. examples": count(data.min_examples),
            **_of_machine(scores),
            **{f"chosen {key}": spell(value) for key, value in scores.chosen.items()},
            "fit (s)": count(scores.fit_seconds),
        }


def runs(results: GroupedResults) -> Iterator[RunList]:
    """Every run, cell by cell."""
    has_score = results.needs_score_column
    rows = ((cell, row) for cell in results.cells for row in _rows(cell, has_score=has_score))
    table = by_cell(results, rows)
    attempts = [(cell, run) for cell in results.cells for run in cell.attempts]
    data = {
        "headings": table.headings,
        "keyColumns": table.text_columns,
        "runs": [
            [
                run.run_id,
                cell.number,
                round((1 - run.accuracy) * run.scores.test_rows),
                plain_text(_remark(run)),
                row,
            ]
            for (cell, run), row in zip(attempts, table.rows, strict=True)
        ],
        "mistakes": mistakes(results),
    }
    note = (
        f"Choose a run to see up to {MOST_ROWS} of its shortest wrong predictions, which the page "
        f"holds for at most {MOST_RUNS} runs. Test and train are exact match. “Never fitted” marks "
        f"a run under {SOLVED:.0%} on its own training rows."
    )
    if any(cell.is_baseline for cell in results.cells):
        note += " Baselines are exempt: they are too simple by design, so it shows no fault in training."
    yield RunList(TableBlock("runs", "Each run", table, note), data)
