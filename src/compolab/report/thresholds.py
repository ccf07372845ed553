"""The coverage that each learner needs, fitted to a study's runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from compolab.analysis.intervals import SOLVED
from compolab.analysis.threshold import Threshold, fit_threshold
from compolab.report.groups import accuracy, gather_cells, gather_series, machine_of, unit_of
from compolab.report.spelling import TextTable, count, plural
from compolab.studies.store import Result, StudyResults

STATISTICS = {"mean_examples": "mean", "min_examples": "minimum"}


@dataclass(frozen=True)
class Need:
    """One series' runs, the failed ones too, and its threshold for each of `STATISTICS`."""

    name: str
    runs: list[Result]
    thresholds: dict[str, Threshold]

    @property
    def solved(self) -> int:
        """How many of the runs count as solved."""
        return sum(accuracy(run) >= SOLVED for run in self.runs)

    def why_none(self, statistic: str) -> str:
        """How the runs fail to bracket the threshold."""
        coverages = [run["data"][statistic] for run in self.runs]
        if self.solved == len(self.runs):
            return f"solved even at {count(min(coverages))}"
        if not self.solved:
            return f"unsolved even at {count(max(coverages))}"
        return f"no crossing from {count(min(coverages))} to {count(max(coverages))}"


def needs(stored: StudyResults) -> list[Need]:
    """A need for each learner and series along which the coverage varies."""
    found, cells = [], gather_cells(stored)
    for series in gather_series(stored):
        first = series.cells[0]
        others = {key: value for key, value in first.values.items() if key != series.key}
        # The series lacks the cells in which every run failed.
        own = [
            cell
            for cell in cells
            if cell.learner == first.learner and others.items() <= cell.values.items()
        ]
        runs = [
            run for cell in own for run in cell.attempts if "mean_examples" in run.get("data", {})
        ]
        varies_coverage = len(own) > 1 and str(series.key).startswith("task.")
        if runs and varies_coverage and (stored.is_search or not first.is_baseline):
            solved = [accuracy(run) >= SOLVED for run in runs]
            machines = list(map(machine_of, runs))
            thresholds = {
                name: fit_threshold([run["data"][name] for run in runs], solved, machines)
                for name in STATISTICS
            }
            found.append(Need(series.name, runs, thresholds))
    return found


def threshold_rows(found: Sequence[Need]) -> list[dict[str, Any]]:
    """The figures unrounded. The threshold is None where the runs do not bracket it."""
    return [
        {
            "learner": need.name,
            "statistic": statistic,
            "threshold": threshold.value,
            "low": threshold.low,
            "high": threshold.high,
            "machines": threshold.machines,
            "runs": len(need.runs),
        }
        for need in found
        for statistic, threshold in need.thresholds.items()
    ]


def _interval(threshold: Threshold) -> str:
    if threshold.low is None and threshold.high is None:
        return "undecided"
    if threshold.low is None or threshold.high is None:
        return (
            f"up to {count(threshold.high)}"
            if threshold.low is None
            else f"from {count(threshold.low)}"
        )
    return f"{count(threshold.low)} to {count(threshold.high)}"


def threshold_table(found: Sequence[Need]) -> TextTable:
    """A row for each series and statistic."""
    rows = [
        [
            need.name,
            STATISTICS[statistic],
            f"{threshold.machines:,}",
            *(
                ("not bracketed", need.why_none(statistic))
                if threshold.value is None
                else (count(threshold.value), _interval(threshold))
            ),
        ]
        for need in found
        for statistic, threshold in need.thresholds.items()
    ]
    headings = [
        "learner",
        "coverage",
        f"{unit_of(run for need in found for run in need.runs)}s",
        "examples per transition",
        "95% interval",
    ]
    return TextTable(headings, rows, text_columns=2)


def threshold_findings(found: Sequence[Need]) -> Iterator[str]:
    """A sentence for each series."""
    for need in found:
        mean, least = need.thresholds.values()
        if mean.value is None:
            yield (
                f"The runs of {need.name} do not bracket the coverage that it needs: "
                f"{need.why_none('mean_examples')} examples per transition."
            )
            continue
        rarest = "" if least.value is None else f", or {count(least.value)} for the rarest"
        yield (
            f"{need.name} needs about {count(mean.value)} examples per transition to reach {SOLVED:.0%} "
            f"(95% interval: {_interval(mean)}, from {plural(mean.machines, unit_of(need.runs))}){rarest}."
        )
