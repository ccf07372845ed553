"""The table with a row for each cell, and the layout that a study's other tables share."""

from collections.abc import Iterable, Iterator

from compolab.analysis.intervals import SOLVED, share
from compolab.core.spelling import (
    MISSING,
    TextTable,
    count,
    percent,
    percent_interval,
    percents,
    spell,
)
from compolab.evaluation.measures import further_measures, main_measure
from compolab.report.blocks import Table
from compolab.report.groups import Cell, GroupedResults
from compolab.studies.naming import short_key


def by_cell(results: GroupedResults, rows: Iterable[tuple[Cell, dict[str, str]]]) -> TextTable:
    """Rows of a learner, its swept values and more. A column with nothing in it is left out."""
    rows, swept = list(rows), results.stored.study.swept
    names = dict.fromkeys(
        name for _, row in sorted(rows, key=lambda row: -len(row[1])) for name in row
    )
    headings = [name for name in names if any(row.get(name, MISSING) != MISSING for _, row in rows)]
    return TextTable(
        ["learner", *map(short_key, swept), *headings],
        [
            [
                cell.learner,
                *(spell(cell.values[key]) if key in cell.values else MISSING for key in swept),
                *(row.get(name, MISSING) for name in headings),
            ]
            for cell, row in rows
        ],
    )


def _spread(cell: Cell) -> dict[str, str]:
    """The mean's interval or, where that would mislead, the runs themselves."""
    differ = len(set(cell.accuracies)) > 1
    return {
        "95% interval": percent_interval(*cell.interval[1:]) if cell.interval else MISSING,
        "runs": percents(cell.accuracies) if differ and not cell.interval else MISSING,
    }


def _row(cell: Cell, *, brief: bool) -> dict[str, str]:
    runs, recovered = len(cell.attempts), cell.mean(lambda run: run.scores.recovered)
    failed = f" ({len(cell.failures)} failed)" if cell.failures else ""
    details = {
        "rows added": count(cell.mean(lambda run: run.data.rows_added) or None),
        "test rows on uncovered": count(
            cell.mean(lambda run: run.data.test_rows_on_uncovered) or None
        ),
    }
    measures = {
        measure.label: measure.spell(cell.mean_score(key))
        for key, measure in further_measures(cell.answer).items()
        if not brief or key == main_measure(cell.answer)
    }
    has_share = not (brief or cell.is_one_result)
    return {
        "weights": count(cell.mean(lambda run: run.scores.weights)),
        "examples per transition": count(cell.mean(lambda run: run.data.mean_examples)),
        **({} if brief else details),
        "train": percent(cell.mean(lambda run: run.scores.train_exact_match)),
        "test": percent(cell.mean(lambda run: run.accuracy)),
        **({} if brief else _spread(cell)),
        **measures,
        "solved": f"{cell.solved} of {runs}{failed}",
        "exact interval": percent_interval(*share(cell.solved, runs)[1:]) if has_share else MISSING,
        "recovered": MISSING
        if recovered is None
        else f"{round(recovered * len(cell.runs))} of {runs}",
    }


def summary_table(results: GroupedResults, *, brief: bool = False) -> TextTable:
    """Each cell's coverage, mean scores and solved runs. A failed run counts as not solved."""
    return by_cell(results, ((cell, _row(cell, brief=brief)) for cell in results.cells))


def summary(results: GroupedResults) -> Iterator[Table]:
    """The section with that table. A search's cells are no fair sample, so its page leaves it out."""
    note = (
        "Means over each cell's runs. Train and test are exact match, from free-running decoding. The "
        "interval is Student's, and where it would reach past 0 or 100% the runs are shown instead. "
        f"A run is solved from {SOLVED:.0%} on its test rows, and the share of solved runs has Clopper "
        "and Pearson's exact interval."
    )
    yield Table(
        "summary", "Summary", summary_table(results), note, is_shown=not results.stored.is_search
    )
