"""The figure of the coverage that each learner needs."""

import math
from collections import defaultdict
from collections.abc import Iterator

from matplotlib.axes import Axes

from compolab.analysis.intervals import SOLVED
from compolab.report.blocks import Chart
from compolab.report.groups import GroupedResults, machine_of
from compolab.report.style import (
    GREY,
    accuracy_axis,
    count_axis,
    legend,
    look,
    marks,
    panels,
)
from compolab.report.thresholds import STATISTICS, SeriesThreshold, series_thresholds

_MOST_DOTS = 500


def _draw(axes: Axes, series: SeriesThreshold, statistic: str, index: int) -> None:
    style, threshold = look(index), series.thresholds[statistic]
    machines = defaultdict(list)
    for run in series.runs[:: len(series.runs) // _MOST_DOTS + 1]:
        machines[machine_of(run)].append((run.data.get(statistic), run.accuracy))
    # NaN lifts the pen between machines.
    points = [point for own in machines.values() for point in (*sorted(own), (math.nan, math.nan))]
    axes.plot(*zip(*points, strict=True), linewidth=0.5, markersize=2.5, alpha=0.6, **style)
    if threshold.value is not None:
        coverages = [run.data.get(statistic) for run in series.runs]
        ends = threshold.low or min(coverages), threshold.high or max(coverages)
        axes.axvspan(*ends, color=style["color"], alpha=0.13, linewidth=0)
        axes.axvline(threshold.value, color=style["color"], linewidth=1.2)


def threshold_chart(results: GroupedResults) -> Iterator[Chart]:
    """The figure, for a search or wherever a threshold was found."""
    found = series_thresholds(results)
    has_value = any(each.value for series in found for each in series.thresholds.values())
    if not (has_value or (found and results.stored.is_search)):
        return
    figure, all_axes = panels(2, columns=2, height=2.9)
    for axes, (statistic, label) in zip(all_axes, STATISTICS.items(), strict=True):
        for index, series in enumerate(found):
            _draw(axes, series, statistic, index)
        axes.axhline(SOLVED, color=GREY, linewidth=0.7, linestyle=":")
        count_axis(
            axes,
            [run.data.get(statistic) for series in found for run in series.runs],
            f"Examples per transition, {label}",
        )
        accuracy_axis(axes, "Test exact match")
    legend(figure, marks(series.name for series in found))
    yield Chart(
        "frontier",
        "The coverage that each learner needs",
        f"A vertical line is where half the machines reach {SOLVED:.0%}, and its band is the 95% "
        "interval. Thin lines join the runs on one machine.",
        figure,
    )
