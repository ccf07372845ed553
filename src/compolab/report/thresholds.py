"""The threshold of each series: the coverage from which its learner solves half the machines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from compolab.analysis.intervals import SOLVED
from compolab.analysis.threshold import Threshold, fit_threshold
from compolab.core.spelling import MISSING, TextTable, count, interval, plural
from compolab.report.blocks import Finding, Table
from compolab.report.groups import GroupedResults, machine_of, unit_of
from compolab.studies.records import RunRecord

STATISTICS = {"mean_examples": "mean", "min_examples": "minimum"}

_MOST_SENTENCES = 8


def never_fitted(runs: Sequence[RunRecord]) -> tuple[int, int]:
    """How many of the unsolved runs never fitted their training rows, and how many are unsolved."""
    unsolved = [run for run in runs if run.accuracy < SOLVED]
    return sum(run.never_fitted for run in unsolved), len(unsolved)


def is_limited_by_training(runs: Sequence[RunRecord]) -> bool:
    """Whether at least half of the unsolved runs never fitted, so that data were not what they lacked."""
    unfitted, unsolved = never_fitted(runs)
    return 2 * unfitted >= unsolved > 0


@dataclass(frozen=True)
class SeriesThreshold:
    """One series' runs, the failed ones too, and its threshold for each of `STATISTICS`."""

    name: str
    runs: list[RunRecord]

    @property
    def solved(self) -> int:
        """How many of the runs count as solved."""
        return sum(run.accuracy >= SOLVED for run in self.runs)

    @cached_property
    def evidence(self) -> list[RunRecord]:
        """The runs that say something about data. One that failed without having fitted does not."""
        if is_limited_by_training(self.runs):
            return []
        return [run for run in self.runs if run.accuracy >= SOLVED or not run.never_fitted]

    @cached_property
    def thresholds(self) -> dict[str, Threshold]:
        """The fits to that evidence."""
        if not (runs := self.evidence):
            none = Threshold(None, None, None, len(set(map(machine_of, self.runs))))
            return dict.fromkeys(STATISTICS, none)
        solved, machines = [run.accuracy >= SOLVED for run in runs], list(map(machine_of, runs))
        return {
            name: fit_threshold([run.data.get(name) for run in runs], solved, machines)
            for name in STATISTICS
        }

    def why_none(self, statistic: str) -> str:
        """How the runs fail to bracket the threshold."""
        if not self.evidence:
            return "training was the limit"
        coverages = [run.data.get(statistic) for run in self.evidence]
        if self.solved == len(coverages):
            return f"solved even at {count(min(coverages))}"
        if not self.solved:
            return f"unsolved even at {count(max(coverages))}"
        return f"no crossing from {count(min(coverages))} to {count(max(coverages))}"


def series_thresholds(results: GroupedResults) -> list[SeriesThreshold]:
    """One for each learner and series along which the coverage varies."""
    found = []
    for series in results.series:
        first = series.cells[0]
        others = {key: value for key, value in first.values.items() if key != series.key}
        # The series lacks the cells in which every run failed.
        own = [
            cell
            for cell in results.cells
            if cell.learner == first.learner and others.items() <= cell.values.items()
        ]
        runs = [run for cell in own for run in cell.attempts if run.data.mean_examples is not None]
        varies_coverage = len(own) > 1 and str(series.key).startswith("task.")
        if runs and varies_coverage and (results.stored.is_search or not first.is_baseline):
            found.append(SeriesThreshold(series.name, runs))
    return found


def threshold_rows(found: Sequence[SeriesThreshold]) -> list[dict[str, Any]]:
    """The figures unrounded. The threshold is None where the runs do not measure it."""
    return [
        {
            "learner": series.name,
            "statistic": statistic,
            "threshold": threshold.value,
            "low": threshold.low,
            "high": threshold.high,
            "machines": threshold.machines,
            "runs": len(series.runs),
            "limited_by_training": is_limited_by_training(series.runs),
        }
        for series in found
        for statistic, threshold in series.thresholds.items()
    ]


def spell_interval(threshold: Threshold) -> str:
    """A threshold's interval, of which either end may be open."""
    if threshold.low is not None and threshold.high is not None:
        return interval(threshold.low, threshold.high)
    if threshold.low is None and threshold.high is None:
        return "undecided"
    return (
        f"from {count(threshold.low)}"
        if threshold.high is None
        else f"up to {count(threshold.high)}"
    )


def threshold_table(found: Sequence[SeriesThreshold]) -> TextTable:
    """A row for each series and statistic."""
    rows = [
        [
            series.name,
            STATISTICS[statistic],
            f"{threshold.machines:,}",
            *(
                (series.why_none(statistic), MISSING)
                if threshold.value is None
                else (count(threshold.value), spell_interval(threshold))
            ),
        ]
        for series in found
        for statistic, threshold in series.thresholds.items()
    ]
    unit = unit_of(run for series in found for run in series.runs)
    headings = ["learner", "coverage", f"{unit}s", "examples per transition", "95% interval"]
    return TextTable(headings, rows, text_columns=2)


def _sentence(series: SeriesThreshold) -> str:
    (mean, least), (unfitted, unsolved) = series.thresholds.values(), never_fitted(series.runs)
    if not series.evidence:
        return (
            f"For {series.name}, training was the limit: {unfitted:,} of its "
            f"{plural(unsolved, 'unsolved run')} never fitted the training rows. So these runs do not "
            "show how many examples it takes. Give it more steps or a larger network."
        )
    if mean.value is None:
        return (
            f"The runs of {series.name} do not bracket its threshold: "
            f"{series.why_none('mean_examples')} examples per transition."
        )
    rarest = "" if least.value is None else f", or {count(least.value)} for the rarest"
    left_out = f" That leaves out {plural(unfitted, 'run')} that never fitted." if unfitted else ""
    return (
        f"{series.name} needs about {count(mean.value)} examples per transition to reach {SOLVED:.0%} "
        f"(95% interval: {spell_interval(mean)}, from {plural(mean.machines, unit_of(series.runs))})"
        f"{rarest}.{left_out}"
    )


def coverage_needed(results: GroupedResults) -> Iterator[Finding | Table]:
    """The section on thresholds."""
    found = series_thresholds(results)
    if results.stored.is_search:
        yield from map(Finding, map(_sentence, found))
    # Elsewhere the trends already say where every run was solved, or none was.
    elif worded := [
        each for each in found if 0 < each.solved < len(each.runs) or not each.evidence
    ]:
        yield Finding(" ".join(map(_sentence, worded[:_MOST_SENTENCES])))
    note = (
        "Where a logistic curve, fitted to the runs, has half the machines solved. The interval comes "
        "from resampling machines, with all their runs. An unsolved run that never fitted its "
        "training rows is left out, and where those are half or more, no threshold is given."
    )
    yield Table("thresholds", "Coverage needed", threshold_table(found), note)
