"""The figure of the coverage that each learner needs."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from compolab.analysis.intervals import SOLVED
from compolab.report.blocks import Chart, Row
from compolab.report.groups import GroupedResults, group, machine_of
from compolab.report.style import GREY, accuracy_axis, count_axis, legend, look, marks, panels
from compolab.report.thresholds import STATISTICS, SeriesThreshold, series_thresholds

_MOST_DOTS = 500


def _rows(series: SeriesThreshold, statistic: str) -> Iterator[Row]:
    """A row for each run and then, without a machine, one for the threshold."""
    names = {"learner": series.name, "coverage": STATISTICS[statistic]}
    runs = series.runs[:: len(series.runs) // _MOST_DOTS + 1]
    for machine, own in enumerate(group(runs, machine_of).values()):
        for examples, accuracy in sorted((run.data.get(statistic), run.accuracy) for run in own):
            yield names | {"machine": machine, "examples": examples, "exact_match": accuracy}
    if (found := series.thresholds[statistic]).value is not None:
        yield names | {
            "machine": None,
            "examples": found.value,
            "low": found.low,
            "high": found.high,
        }


def _draw_series(axes: Axes, rows: Sequence[Row], index: int) -> None:
    style, machines = look(index), group(rows, itemgetter("machine"))
    examples = [row["examples"] for row in rows]
    for threshold in machines.pop(None, ()):
        ends = threshold["low"] or min(examples), threshold["high"] or max(examples)
        axes.axvspan(*ends, color=style["color"], alpha=0.13, linewidth=0)
        axes.axvline(threshold["examples"], color=style["color"], linewidth=1.2)
    # NaN lifts the pen between machines.
    point_of, gap = itemgetter("examples", "exact_match"), (math.nan, math.nan)
    points = [point for own in machines.values() for point in (*map(point_of, own), gap)]
    axes.plot(*zip(*points, strict=True), linewidth=0.5, markersize=2.5, alpha=0.6, **style)


def _draw(data: Sequence[Row]) -> Figure:
    learners, statistics = (
        list(group(data, itemgetter("learner"))),
        group(data, itemgetter("coverage")),
    )
    figure, all_axes = panels(len(statistics), columns=2, height=2.9)
    for axes, (statistic, rows) in zip(all_axes, statistics.items(), strict=True):
        for learner, own in group(rows, itemgetter("learner")).items():
            _draw_series(axes, own, learners.index(learner))
        axes.axhline(SOLVED, color=GREY, linewidth=0.7, linestyle=":")
        count_axis(axes, [row["examples"] for row in rows], f"Examples per transition, {statistic}")
        accuracy_axis(axes, "Test exact match")
    legend(figure, marks(learners))
    return figure


def threshold_chart(results: GroupedResults) -> Iterator[Chart]:
    """The figure, for a search or wherever a threshold was found."""
    found = series_thresholds(results)
    has_value = any(each.value for series in found for each in series.thresholds.values())
    if not (has_value or (found and results.stored.is_search)):
        return
    varied = (
        name
        for name in STATISTICS
        if len({run.data.get(name) for each in found for run in each.runs}) > 1
    )
    data = [row for statistic in varied for series in found for row in _rows(series, statistic)]
    caption = (
        f"A vertical line is where half the machines reach {SOLVED:.0%}, and its band is the 95% "
        "interval. Thin lines join the runs on one machine."
    )
    yield Chart(
        "frontier", "The coverage that each learner needs", caption, partial(_draw, data), data
    )
