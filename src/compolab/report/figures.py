"""The figures of a report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from compolab.report.blocks import Chart
from compolab.report.groups import Cell, GroupedResults, Series
from compolab.report.style import (
    GREY,
    accuracy_axis,
    count_axis,
    legend,
    look,
    marks,
    panels,
)
from compolab.studies.records import RunRecord

# Beyond these, only a sample of the runs is drawn, to keep files small. Means use them all.
_MOST_DOTS_PER_SERIES = 600
_MOST_LINES_PER_SERIES = 60
_MOST_PANELS = 12


def _scatter(axes: Axes, series: Series, index: int, figure_name: str) -> None:
    """Every run as a dot, hollow if it never fitted, and each cell's mean with its interval."""
    style = look(index)
    runs = [
        run
        for cell in series.cells
        for run in cell.runs[: max(1, _MOST_DOTS_PER_SERIES // len(series.cells))]
    ]
    axes.scatter(
        [run.data.get(figure_name) for run in runs],
        [run.accuracy for run in runs],
        s=15,
        marker=style["marker"],
        edgecolors=style["color"],
        facecolors=["white" if run.never_fitted else style["color"] for run in runs],
        linewidths=0.8,
        alpha=0.8,
        zorder=3,
    )

    def place_of(cell: Cell) -> float:
        return cell.mean(lambda run: run.data.get(figure_name)) or 0

    cells = sorted(series.cells, key=place_of)
    places = list(map(place_of, cells))
    axes.plot(
        places,
        [cell.accuracy for cell in cells],
        color=style["color"],
        marker="_",
        markersize=8,
        markeredgewidth=1.5,
    )
    for place, cell in zip(places, cells, strict=True):
        if cell.interval:
            axes.vlines(
                place, cell.interval.low, cell.interval.high, style["color"], linewidth=4, alpha=0.2
            )


def _against(all_series: Sequence[Series], labels: dict[str, str]) -> Figure:
    figure, all_axes = panels(len(labels), columns=3, height=2.9 if len(labels) < 3 else 2.5)
    runs = [run for series in all_series for run in series.runs]
    for axes, (name, label) in zip(all_axes, labels.items(), strict=True):
        for index, series in enumerate(all_series):
            _scatter(axes, series, index, name)
        count_axis(axes, [run.data.get(name) for run in runs], label)
        accuracy_axis(axes, "Test exact match")
    entries = marks(series.name for series in all_series)
    if any(run.never_fitted for run in runs):
        hollow = Line2D(
            [], [], color=GREY, marker="o", markersize=4, fillstyle="none", linestyle=""
        )
        entries.append((hollow, "never fitted"))
    legend(figure, entries)
    return figure


def _distribution(all_series: Sequence[Series]) -> Figure:
    figure, (axes,) = panels(1, columns=1, height=2.2)
    width = 0.09 / len(all_series)
    for index, series in enumerate(all_series):
        tenths = np.bincount(
            [min(9, int(run.accuracy * 10 + 1e-9)) for run in series.runs], minlength=10
        )
        lefts = np.arange(10) / 10 + 0.005 + index * width
        axes.bar(lefts, tenths, width, align="edge", color=look(index)["color"])
    axes.set(xlim=(0, 1), xticks=np.linspace(0, 1, 11), xlabel="Test exact match", ylabel="Runs")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(
        figure,
        [
            (Patch(color=look(index)["color"]), series.name)
            for index, series in enumerate(all_series)
        ],
    )
    return figure


def _shades(all_series: Sequence[Series]) -> dict[str, str]:
    """A colour for each value of the main swept key, from dark to light."""
    cells = [
        (cell.values.get(str(series.key), 0), series.place(cell))
        for series in all_series
        for cell in series.cells
    ]
    places = list(dict.fromkeys(place for _, place in sorted(cells)))
    return dict(
        zip(
            places,
            map(to_hex, colormaps["viridis"](np.linspace(0.1, 0.85, len(places)))),
            strict=True,
        )
    )


def _shade_legend(figure: Figure, shades: dict[str, str]) -> None:
    if entries := [
        (Line2D([], [], color=shade), place) for place, shade in shades.items() if place
    ]:
        legend(figure, entries)


def _curve(run: RunRecord, name: str) -> dict[float, float]:
    return {point["step"]: point[name] for point in run.scores.curve}


def _draw_curves(axes: Axes, cell: Cell, name: str, shade: str, lines: int) -> None:
    at_step: dict[float, list[float]] = defaultdict(list)
    for number, run in enumerate(cell.runs):
        curve = _curve(run, name)
        if number < lines:
            axes.plot(list(curve), list(curve.values()), color=shade, linewidth=0.5, alpha=0.45)
        for step, value in curve.items():
            at_step[step].append(value)
    # Once a run has stopped early, a mean of the others would jump for no reason.
    means = {
        step: fmean(values) for step, values in at_step.items() if len(values) == len(cell.runs)
    }
    axes.plot(list(means), list(means.values()), color=shade, marker="." if len(means) == 1 else "")


def _curves(all_series: Sequence[Series]) -> Figure:
    figure = Figure((6.3, 0.5 + 2.1 * len(all_series)), layout="constrained")
    shades = _shades(all_series)
    for (left, right), series in zip(
        figure.subplots(len(all_series), 2, squeeze=False), all_series, strict=True
    ):
        has_dev = all("dev_exact_match" in run.scores.curve[0] for run in series.runs)
        for cell in series.cells:
            shade, lines = shades[series.place(cell)], _MOST_LINES_PER_SERIES // len(series.cells)
            _draw_curves(left, cell, "loss", shade, lines)
            _draw_curves(
                right, cell, "dev_exact_match" if has_dev else "batch_exact_match", shade, lines
            )
        left.set(yscale="log", ylabel="Training loss")
        left.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
        left.yaxis.set_minor_formatter(NullFormatter())
        decades = np.ptp(np.log10(left.get_ylim()))
        left.yaxis.set_major_locator(
            LogLocator(subs=(1,) if decades > 2 else (1, 2, 5)) if decades > 1 else MaxNLocator(5)
        )
        left.set_title(series.name, loc="left")
        accuracy_axis(right, "")
        right.set_ylabel("Dev exact match" if has_dev else "Exact match in training")
        for axes in (left, right):
            count_axis(axes, [0, 1], "Step")
    _shade_legend(figure, shades)
    return figure


def _by_length(all_series: Sequence[Series]) -> Figure:
    figure, all_axes = panels(len(all_series), columns=3, height=2.5)
    shades = _shades(all_series)
    for axes, series in zip(all_axes, all_series, strict=True):
        for cell in series.cells:
            rows: Counter[int] = Counter()
            right: dict[int, float] = defaultdict(float)
            for entry in (
                entry for run in cell.runs for entry in run.scores.breakdown("by_length")
            ):
                rows[entry["length"]] += entry["rows"]
                right[entry["length"]] += entry["rows"] * entry["exact_match"]
            # The rarest lengths would show only noise.
            lengths = sorted(
                length for length in rows if rows[length] >= min(20, max(rows.values()) / 4)
            )
            shares = [right[length] / rows[length] for length in lengths]
            axes.plot(lengths, shares, color=shades[series.place(cell)], marker=".", markersize=3)
        axes.set_title(series.name, loc="left")
        count_axis(axes, [0, 1], "Target length")
        accuracy_axis(axes, "Test exact match")
    _shade_legend(figure, shades)
    return figure


def _where(results: GroupedResults, has: Callable[[RunRecord], object]) -> list[Series]:
    """The drawn series whose runs all have something. A search's runs are no fair sample."""
    drawn = [] if results.stored.is_search else results.drawn_series
    return [series for series in drawn if all(map(has, series.runs))]


def _cut(all_series: Sequence[Series]) -> str:
    return f" Only the first {_MOST_PANELS} series are shown." * (len(all_series) > _MOST_PANELS)


def coverage_chart(results: GroupedResults) -> Iterator[Chart]:
    """Accuracy against the examples per transition."""
    if covered := _where(results, lambda run: run.data.mean_examples is not None):
        is_sample = any(len(series.runs) > _MOST_DOTS_PER_SERIES for series in covered)
        coverage = {
            "mean_examples": "Examples per transition, mean",
            "min_examples": "Examples for the rarest transition",
        }
        yield Chart(
            "coverage",
            "Accuracy against coverage",
            "A transition's examples are the training rows that cross it. Each dot is a run"
            f"{', of the first seeds only' * is_sample}. Lines join the cells' means, and bars are "
            "their 95% intervals.",
            _against(covered, coverage),
        )


def machine_size_chart(results: GroupedResults) -> Iterator[Chart]:
    """Accuracy against the machine's size, where that varies."""
    covered = _where(results, lambda run: run.data.states)
    if (
        len({(run.data.states, run.data.input_symbols) for each in covered for run in each.runs})
        > 1
    ):
        sizes = {"states": "States", "transitions": "Transitions", "input_symbols": "Input symbols"}
        yield Chart(
            "machine-size",
            "Accuracy against the size of the machine",
            "The same runs. Where these three grow together, the figure cannot say which matters.",
            _against(covered, sizes),
        )


def distribution_chart(results: GroupedResults) -> Iterator[Chart]:
    """A histogram of the runs' accuracies."""
    if all_series := _where(results, bool):
        yield Chart(
            "distribution",
            "Distribution of accuracies",
            "Runs in each tenth of the range. Where they gather at both ends, a mean says little.",
            _distribution(all_series),
        )


def learning_curves_chart(results: GroupedResults) -> Iterator[Chart]:
    """The networks' loss and accuracy, step by step."""
    if trained := _where(results, lambda run: run.scores.curve):
        yield Chart(
            "learning-curves",
            "Learning curves",
            "Thin lines are runs and thick lines their means. "
            f"Training figures come from the batches themselves, with dropout on.{_cut(trained)}",
            _curves(trained[:_MOST_PANELS]),
        )


def length_chart(results: GroupedResults) -> Iterator[Chart]:
    """Exact match against the length of the target."""
    if varied := _where(results, lambda run: len(run.scores.breakdown("by_length")) > 1):
        yield Chart(
            "length",
            "Accuracy by length",
            f"Test rows pooled over each cell's runs. The rarest lengths are left out.{_cut(varied)}",
            _by_length(varied[:_MOST_PANELS]),
        )
