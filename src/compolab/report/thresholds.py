"""The threshold of each series: the coverage from which its learner solves half the machines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from compolab.analysis.intervals import SOLVED
from compolab.analysis.threshold import Threshold, fit_threshold
from compolab.core.spelling import MISSING, TextTable, count, interval
from compolab.report.blocks import Block, Finding, Table
from compolab.report.groups import GroupedResults, machine_of, unit_of
from compolab.report.layout import listed, named, tabulate
from compolab.studies.records import RunRecord

STATISTICS = {"mean_examples": "mean", "min_examples": "minimum"}

_MOST_NAMED, _LEAST_RANGE = 5, 1.2


def is_varied(counts: Sequence[float]) -> bool:
    """Whether some counts differ by more than the luck of a draw."""
    return bool(counts) and max(counts) > _LEAST_RANGE * min(counts)


def is_limited_by_training(runs: Sequence[RunRecord]) -> bool:
    """Whether at least half of the unsolved runs never fitted, so that data were not what they lacked."""
    unsolved = [run for run in runs if run.accuracy < SOLVED]
    return 2 * sum(run.never_fitted for run in unsolved) >= len(unsolved) > 0


@dataclass(frozen=True)
class SeriesThreshold:
    """One series' runs, the failed ones too, and its threshold for each of `STATISTICS`."""

    name: str
    runs: list[RunRecord] = field(compare=False)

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
        least, most = count(min(coverages)), count(max(coverages))
        if least == most:
            return f"all at {most}"
        if self.solved == len(coverages):
            return f"solved even at {least}"
        return f"mixed from {least} to {most}" if self.solved else f"unsolved even at {most}"


def series_thresholds(results: GroupedResults) -> list[SeriesThreshold]:
    """One for each series along which a task's setting changes the coverage."""
    found, is_of_task = [], str(results.main_key).startswith("task.")
    for name, cells in results.series_of(results.cells if is_of_task else ()).items():
        covered = [[run for run in c.attempts if run.data.mean_examples is not None] for c in cells]
        means = [fmean(run.data.mean_examples or 0 for run in runs) for runs in covered if runs]
        is_wanted = results.stored.is_search or not cells[0].is_baseline
        if is_wanted and is_varied(means) and any(cell.runs for cell in cells):
            found.append(SeriesThreshold(name, [run for runs in covered for run in runs]))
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


def _row(series: SeriesThreshold, statistic: str, unit: str) -> dict[str, str]:
    threshold = series.thresholds[statistic]
    is_found = threshold.value is not None
    return {
        f"{unit}s": f"{threshold.machines:,}",
        "examples per transition": count(threshold.value),
        "95% interval": spell_interval(threshold) if is_found else MISSING,
        "why there is none": MISSING if is_found else series.why_none(statistic),
    }


def threshold_table(found: Sequence[SeriesThreshold]) -> TextTable:
    """A row for each series and statistic."""
    unit = unit_of(run for series in found for run in series.runs)
    rows = (
        ([series.name, label], _row(series, statistic, unit))
        for series in found
        for statistic, label in STATISTICS.items()
    )
    return tabulate(["learner", "coverage"], rows)


def _needs(found: Sequence[SeriesThreshold]) -> str:
    """The least threshold first. Of many, only the two ends."""
    means = {series.name: series.thresholds["mean_examples"] for series in found}
    first, *others = sorted(means, key=lambda name: means[name].value or 0)
    opening = f"To reach {SOLVED:.0%} exact match"
    if len(found) > _MOST_NAMED:
        opening, others = f"{opening}, at the two ends of {len(found)} series", others[-1:]
    clauses = [
        f"{named(first)} needs about {count(means[first].value)} examples per transition "
        f"(95% interval: {spell_interval(means[first])})",
        *(
            f"{named(name)} about {count(means[name].value)} ({spell_interval(means[name])})"
            for name in others
        ),
    ]
    return f"{opening}, {listed(clauses)}."


def _unbracketed(found: Sequence[SeriesThreshold]) -> str:
    if len(found) > _MOST_NAMED // 2:
        return f"The runs of {len(found)} series do not bracket their thresholds."
    return " ".join(
        f"The runs of {each.name} do not bracket its threshold: they are "
        f"{each.why_none('mean_examples')} examples per transition."
        for each in found
    )


def coverage_needed(results: GroupedResults) -> Iterator[Block]:
    """The section on thresholds."""
    found, is_search = series_thresholds(results), results.stored.is_search
    measured = [each for each in found if each.thresholds["mean_examples"].value is not None]
    others = [each for each in found if each.evidence and each not in measured]
    # Where a sweep measures none, its own figure already shows that all or no runs were solved.
    if measured or is_search:
        sentences = [_needs(measured)] if measured else []
        sentences += [_unbracketed(others)] if others else []
        yield Finding(" ".join(sentences) or "These runs measure no threshold.", is_headline=True)
    note = (
        "Where a logistic curve, fitted to the runs, has half the machines solved. The interval comes "
        "from resampling machines, with all their runs. An unsolved run that never fitted its "
        "training rows is left out, and where those are half or more, no threshold is given."
    )
    is_shown = is_search or bool(measured)
    yield Table("thresholds", "Coverage needed", threshold_table(found), note, is_shown=is_shown)
