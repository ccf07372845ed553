"""Every breakdown as a table of the study, and the scores on each of several test sets."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from compolab.core.spelling import count, percent
from compolab.evaluation.breakdowns import BREAKDOWNS, Entry
from compolab.evaluation.measures import MEASURES, further_measures
from compolab.evaluation.record import Scores
from compolab.report.blocks import Table
from compolab.report.groups import Cell, GroupedResults
from compolab.report.layout import by_cell

TABLE_NAMES = {key: key.replace("_", "-") for key in BREAKDOWNS} | {"by_group": "groups"}


def entries_by_value(cell: Cell, key: str) -> dict[Any, list[Entry]]:
    """For each value of a breakdown's slice, in its order, the entries of the cell's runs."""
    found, name = defaultdict(list), BREAKDOWNS[key].key
    for run in cell.runs:
        for entry in run.scores.breakdown(key):
            found[entry[name]].append(entry)
    return dict(sorted(found.items()))


def _mean(values: list[float | None]) -> float | None:
    return None if None in values else fmean(value or 0 for value in values)


def _rows(cell: Cell, key: str) -> Iterator[dict[str, str]]:
    breakdown = BREAKDOWNS[key]
    for value, entries in entries_by_value(cell, key).items():
        means = {name: _mean([entry[name] for entry in entries]) for name in breakdown.measures}
        yield {
            breakdown.label: str(value),
            "test rows": count(fmean(entry["rows"] for entry in entries)),
            **{
                "test" if name == "exact_match" else MEASURES[name].label: MEASURES[name].spell(
                    mean
                )
                for name, mean in means.items()
            },
        }


def breakdowns(results: GroupedResults) -> Iterator[Table]:
    """Each cell's means for each value. The page shows the groups, and has figures for the rest."""
    for key, name in TABLE_NAMES.items():
        rows = ((cell, row) for cell in results.cells for row in _rows(cell, key))
        title = f"Accuracy by {BREAKDOWNS[key].label}"
        yield Table(name, title, by_cell(results, rows), is_shown=key == "by_group")


def test_sets(results: GroupedResults) -> Iterator[Table]:
    """Each cell's means on each test set, where its task has several."""
    rows = []
    for cell in results.cells:
        sets: dict[str, list[Scores]] = defaultdict(list)
        for scores in (each for run in cell.runs for each in run.scores.by_test_set):
            sets[str(scores.test_set)].append(scores)
        for name, own in sets.items():
            row = {
                "test set": name,
                "test rows": count(fmean(scores.test_rows for scores in own)),
                "test": percent(_mean([scores.exact_match for scores in own])),
            }
            for key, measure in further_measures(cell.answer).items():
                row[measure.label] = measure.spell(_mean([scores.get(key) for scores in own]))
            rows.append((cell, row))
    note = "All come from the same fit. The scores elsewhere are those of the first."
    yield Table("test-sets", "Each test set", by_cell(results, rows), note)
