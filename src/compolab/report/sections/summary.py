"""The table with a row for each cell and a column for each measure."""

from collections.abc import Iterator

from compolab.analysis.intervals import accuracy_interval, share
from compolab.core.spelling import MISSING, count, percent, percent_interval, percents
from compolab.evaluation.measures import further_measures
from compolab.report.blocks import TableBlock
from compolab.report.claims.cells import Cell, GroupedResults, rule_noun
from compolab.report.layout import by_cell, model_sizes


def _spread(cell: Cell) -> dict[str, str]:
    """The interval of the mean exact match or, where that would mislead, the runs themselves."""
    accuracies = [run.accuracy for run in cell.runs]
    interval = accuracy_interval(accuracies)
    return {
        "95% interval": percent_interval(*interval[1:]) if interval else MISSING,
        "runs": percents(accuracies) if len(set(accuracies)) > 1 and not interval else MISSING,
    }


def _row(cell: Cell, *, has_score: bool) -> dict[str, str]:
    runs, recovered = len(cell.attempts), cell.mean_score("recovered")
    failed, criterion = runs - len(cell.runs), cell.criterion
    score = criterion.measure.spell(cell.score) if cell.runs and has_score else MISSING
    return {
        "score": score,
        "test": percent(cell.mean(lambda run: run.accuracy)),
        **_spread(cell),
        "train": percent(cell.mean_score("train_exact_match")),
        **{
            measure.label: measure.spell(cell.mean_score(key))
            for key, measure in further_measures(cell.answer).items()
        },
        "solved": f"{cell.solved} of {runs}{f' ({failed} failed)' if failed else ''}",
        "share solved, 95% interval": MISSING
        if cell.is_one_result or runs == 1
        else percent_interval(*share(cell.solved, runs)[1:]),
        "recovered": MISSING
        if recovered is None
        else f"{round(recovered * len(cell.runs))} of {runs}",
        **model_sizes(cell),
        f"examples per {rule_noun(cell.attempts)}": count(cell.mean_fact("mean_examples")),
        "rows added": count(cell.mean_fact("rows_added") or None),
        "test rows on uncovered": count(cell.mean_fact("test_rows_on_uncovered") or None),
    }


def summary(results: GroupedResults) -> Iterator[TableBlock]:
    """Each cell's coverage, means and solved runs. A search's cells are no fair sample to show."""
    note = (
        "Means over each cell's runs. Train and test are exact match, from free-running decoding. "
        "The interval of test is Student's, and where it would reach past 0 or 100% the runs are "
        "shown instead. That of the share of solved runs is Clopper and Pearson's."
    )
    if any(run.scores.recovered is not None for run in results.runs):
        note += " A machine is recovered if it is right on every input that the true one accepts, "
        note += "and a grammar if it is on up to 200 fresh rows of greater depth."
    rows = ((cell, _row(cell, has_score=results.needs_score_column)) for cell in results.cells)
    content = by_cell(results, rows)
    yield TableBlock("summary", "Each cell", content, note, is_shown=not results.stored.is_search)
