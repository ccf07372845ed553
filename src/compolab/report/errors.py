"""Errors traced to transitions: their rates by coverage, and a few examples."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from compolab.analysis.tracing import ErrorSummary
from compolab.core.symbols import format_tokens
from compolab.report.blocks import Examples
from compolab.report.groups import GroupedResults, Series
from compolab.studies.records import RunRecord

_MOST_EXAMPLES = 8


class Marked(NamedTuple):
    """A line of tokens with one of them picked out."""

    before: str
    marked: str
    after: str

    @classmethod
    def at(cls, tokens: list[str], place: int) -> "Marked":
        """Past the last token, it is the end that is marked."""
        before, marked, after = tokens[:place], tokens[place : place + 1], tokens[place + 1 :]
        return cls(format_tokens(before), format_tokens(marked) or "(ends)", format_tokens(after))


def traced_runs(series: Series) -> list[tuple[RunRecord, ErrorSummary]]:
    """The runs with an error that a transition is blamed for, each with its trace."""
    return [
        (run, errors) for run in series.runs if (errors := run.scores.errors) and errors["traced"]
    ]


def rates_by_coverage(series: Series) -> dict[int, tuple[int, int]]:
    """For each band's least number of examples, the errors and the crossings of all runs."""
    blamed, reached = Counter[int](), Counter[int]()
    for run in series.runs:
        for band in run.scores.errors["by_coverage"] if run.scores.errors else ():
            blamed[band["least_examples"]] += band["blamed"]
            reached[band["least_examples"]] += band["reached"]
    return {least: (blamed[least], reached[least]) for least in sorted(+reached)}


def _examples(series: Series) -> Iterator[dict[str, Any]]:
    for run, errors in traced_runs(series)[:1]:
        for example in errors["examples"]:
            yield example | {
                "run": run.name,
                "lines": {
                    "source": Marked.at(example["source"], example["step"]),
                    "target": Marked.at(example["target"], example["departure"]),
                    "prediction": Marked.at(example["prediction"], example["departure"]),
                },
            }


def wrong_examples(results: GroupedResults) -> Iterator[Examples]:
    """The shortest wrong rows of each series' first run that has any, one from each in turn."""
    turns = zip_longest(*map(_examples, results.drawn_series))
    if examples := list(islice((each for turn in turns for each in turn if each), _MOST_EXAMPLES)):
        yield Examples(examples)
