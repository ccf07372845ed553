"""The figures of errors traced to transitions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from compolab.core.symbols import escape
from compolab.report.blocks import Chart
from compolab.report.errors import rates_by_coverage, traced_runs
from compolab.report.groups import GroupedResults, Series
from compolab.report.style import TEXT_WIDTH, count_axis, legend, look, panels

_FEWEST_CROSSINGS, _MOST_MACHINES, _LABELLED = 20, 2, 5
_STATE_RADIUS = 0.1
_ERRORS = LinearSegmentedColormap.from_list("errors", ["#c8c8c8", "#E69F00", "#D55E00", "#5c1400"])
_EXAMPLES = LinearSegmentedColormap.from_list(
    "examples", ["#00243d", "#0072B2", "#9fd0ee", "#c8c8c8"]
)


def _spell_rate(rate: float, _position: float) -> str:
    return f"{100 * rate:.3g}%"


def _rates(all_series: Sequence[Series]) -> Figure | None:
    figure, (axes,) = panels(1, columns=1, height=2.8)
    entries: list[tuple[Artist, str]] = []
    places: list[float] = []
    for index, series in enumerate(all_series):
        rates = {
            # The middle of the band from `least` to below twice that.
            max(0, 1.5 * least - 0.5): blamed / reached
            for least, (blamed, reached) in rates_by_coverage(series).items()
            if reached >= _FEWEST_CROSSINGS
        }
        if rates:
            axes.plot(list(rates), list(rates.values()), markersize=3.5, **look(index))
            entries.append((Line2D([], [], markersize=3.5, **look(index)), series.name))
            places += rates
    if not entries:
        return None
    count_axis(axes, places, "Training examples of the transition")
    axes.set_yscale("symlog", linthresh=1e-4, linscale=0.5)
    axes.set(ylim=(-2e-5, 1.4), ylabel="First errors per crossing")
    axes.yaxis.set_major_formatter(_spell_rate)
    legend(figure, entries)
    return figure


def _draw_arc(axes: Axes, start: complex, end: complex, rank: int, **style: Any) -> complex:
    """Draw the `rank`-th arc between two places on the unit circle, and return its middle."""
    if start == end:
        radius = 0.07 + 0.03 * rank
        centre = start * (1 + _STATE_RADIUS / 2 + radius)
        axes.add_patch(Circle((centre.real, centre.imag), radius, fill=False, **style))
        return centre + start * (radius + 0.11)
    bend = 0.08 + 0.11 * rank
    axes.add_patch(
        FancyArrowPatch(
            (start.real, start.imag),
            (end.real, end.imag),
            arrowstyle="-|>",
            mutation_scale=6,
            connectionstyle=f"arc3,rad={bend}",
            shrinkA=7,
            shrinkB=7,
            **style,
        )
    )
    return (start + end) / 2 - 0.5j * bend * (end - start)


def _draw_machine(
    axes: Axes, arcs: dict[str, list[Any]], values: Any, concern: Any, colours: ScalarMappable
) -> None:
    """States on a circle, the start at its left. `concern`, from 0 to 1, brings an arc forward."""
    states = max(*arcs["state"], *arcs["next_state"]) + 1
    places = (-np.exp(-2j * np.pi * np.arange(states) / states)).tolist()
    labelled = [arc for arc in np.argsort(-concern)[:_LABELLED] if concern[arc] > 0.3]
    ranks = Counter[tuple[int, int]]()
    for arc, ends in enumerate(zip(arcs["state"], arcs["next_state"], strict=True)):
        middle = _draw_arc(
            axes,
            places[ends[0]],
            places[ends[1]],
            ranks[ends],
            color=colours.to_rgba(values[arc]),
            linewidth=0.5 + concern[arc],
            zorder=1 + concern[arc],
        )
        ranks[ends] += 1
        if arc in labelled:
            box = {"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.85}
            name = f"{ends[0]}:{escape(arcs['symbol'][arc])}"
            axes.text(middle.real, middle.imag, name, size=6.5, ha="center", va="center", bbox=box)
    for state, place in enumerate(places):
        centre = place.real, place.imag
        axes.add_patch(
            Circle(
                centre, _STATE_RADIUS, facecolor="white", edgecolor="black", linewidth=0.6, zorder=4
            )
        )
        axes.text(*centre, str(state), size=7, ha="center", va="center_baseline", zorder=5)
    axes.set(xlim=(-1.45, 1.45), ylim=(-1.4, 1.4), aspect="equal")
    axes.set_axis_off()


def _machine(arcs: dict[str, list[Any]]) -> Figure:
    figure = Figure((TEXT_WIDTH, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    examples = np.array(arcs["examples"])
    rates = np.array(arcs["blamed"]) / np.maximum(arcs["reached"], 1)
    by_examples, by_rate = PowerNorm(0.5, 0, max(1, examples.max())), Normalize(0, rates.max())
    for axes, values, concern, colours, label in (
        (
            left,
            examples,
            (1 - by_examples(examples)) ** 3,
            ScalarMappable(by_examples, _EXAMPLES),
            "Training examples",
        ),
        (
            right,
            rates,
            by_rate(rates),
            ScalarMappable(by_rate, _ERRORS),
            "First errors per crossing",
        ),
    ):
        _draw_machine(axes, arcs, values, np.asarray(concern), colours)
        figure.colorbar(
            colours,
            ax=axes,
            location="bottom",
            shrink=0.75,
            pad=0,
            label=label,
            ticks=MaxNLocator(4, integer=axes is left),
            format=None if axes is left else FuncFormatter(_spell_rate),
        )
    return figure


def error_rates_chart(results: GroupedResults) -> Iterator[Chart]:
    """Error rates against coverage."""
    if any(map(traced_runs, results.drawn_series)) and (figure := _rates(results.drawn_series)):
        yield Chart(
            "errors",
            "Errors against each transition's coverage",
            "A wrong prediction is blamed on the transition at which its output first departs from "
            "the target. Transitions are pooled in bands that double, over all runs of a series. "
            f"Bands with under {_FEWEST_CROSSINGS} test crossings are left out.",
            figure,
        )


def machine_charts(results: GroupedResults) -> Iterator[Chart]:
    """The first few small machines on which a learner erred."""
    drawable = (
        [(run, errors) for run, errors in traced_runs(series) if "transitions" in errors]
        for series in results.drawn_series
    )
    small = sorted((runs[0] for runs in drawable if runs), key=lambda each: -each[1]["traced"])
    for number, (run, errors) in enumerate(small[:_MOST_MACHINES], 1):
        yield Chart(
            f"machine-errors-{number}",
            f"Where it went wrong: {run.name}",
            "The reference machine, with its rarest and its worst transitions named as STATE:SYMBOL.",
            _machine(errors["transitions"]),
        )
