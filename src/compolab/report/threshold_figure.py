"""The figure of the coverage that each learner needs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from compolab.analysis.intervals import SOLVED
from compolab.report.groups import accuracy, machine_of
from compolab.report.style import (
    GREY,
    Chart,
    accuracy_axis,
    count_axis,
    legend,
    look,
    marks,
    panels,
)
from compolab.report.thresholds import STATISTICS, Need

_MOST_DOTS = 500


def _draw(axes: Axes, need: Need, statistic: str, index: int) -> None:
    style, threshold = look(index), need.thresholds[statistic]
    machines = defaultdict(list)
    for run in need.runs[:: len(need.runs) // _MOST_DOTS + 1]:
        machines[machine_of(run)].append((run["data"][statistic], accuracy(run)))
    # NaN lifts the pen between machines.
    points = [point for own in machines.values() for point in (*sorted(own), (math.nan, math.nan))]
    axes.plot(*zip(*points, strict=True), linewidth=0.5, markersize=2.5, alpha=0.6, **style)
    if threshold.value is not None:
        coverages = [run["data"][statistic] for run in need.runs]
        ends = threshold.low or min(coverages), threshold.high or max(coverages)
        axes.axvspan(*ends, color=style["color"], alpha=0.13, linewidth=0)
        axes.axvline(threshold.value, color=style["color"], linewidth=1.2)


def threshold_charts(found: Sequence[Need], *, always: bool) -> Iterator[Chart]:
    """The figure, if a threshold was found or it is `always` wanted."""
    if not found or not (
        always or any(each.value for need in found for each in need.thresholds.values())
    ):
        return
    figure, all_axes = panels(2, columns=2, height=2.9)
    for axes, (statistic, label) in zip(all_axes, STATISTICS.items(), strict=True):
        for index, need in enumerate(found):
            _draw(axes, need, statistic, index)
        axes.axhline(SOLVED, color=GREY, linewidth=0.7, linestyle=":")
        count_axis(
            axes,
            [run["data"][statistic] for need in found for run in need.runs],
            f"Examples per transition, {label}",
        )
        accuracy_axis(axes, "Test exact match")
    legend(figure, marks(need.name for need in found))
    yield Chart(
        "frontier",
        "The coverage that each learner needs",
        f"A vertical line is where half the machines reach {SOLVED:.0%}, and its band is the 95% "
        "interval. Thin lines join the runs on one machine.",
        figure,
    )
