"""Errors traced to transitions: their rates by coverage, and a few examples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from compolab.core.symbols import format_tokens
from compolab.report.groups import Series
from compolab.studies.naming import name_run
from compolab.studies.store import Result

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


def traced_runs(series: Series) -> list[Result]:
    """The runs with an error that a transition is blamed for."""
    return [run for run in series.runs if run["scores"].get("errors", {}).get("traced")]


def name_of(run: Result) -> str:
    """A stored run in a few words."""
    return name_run(run["label"], run["cell"], run["seed"])


def rates_by_coverage(series: Series) -> dict[int, tuple[int, int]]:
    """For each band's least number of examples, the errors and the crossings of all runs."""
    blamed, reached = Counter[int](), Counter[int]()
    for run in series.runs:
        for band in run["scores"].get("errors", {}).get("by_coverage", ()):
            blamed[band["least_examples"]] += band["blamed"]
            reached[band["least_examples"]] += band["reached"]
    return {least: (blamed[least], reached[least]) for least in sorted(+reached)}


def _examples(series: Series) -> Iterator[dict[str, Any]]:
    for run in traced_runs(series)[:1]:
        for example in run["scores"]["errors"]["examples"]:
            yield example | {
                "run": name_of(run),
                "lines": {
                    "source": Marked.at(example["source"], example["step"]),
                    "target": Marked.at(example["target"], example["departure"]),
                    "prediction": Marked.at(example["prediction"], example["departure"]),
                },
            }


def wrong_examples(all_series: Sequence[Series]) -> list[dict[str, Any]]:
    """The shortest wrong rows of each series' first run that has any, one from each in turn."""
    turns = zip_longest(*map(_examples, all_series))
    return list(islice((each for turn in turns for each in turn if each), _MOST_EXAMPLES))
