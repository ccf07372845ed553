"""The papers' own figures, drawn from our runs."""

from collections.abc import Iterator

import bezema
import polars as pl
import tables
import valvoda
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from runs import cells, load

from compolab.report.sections.growth_figure import draw_growth
from compolab.report.style import (
    GREY,
    UNSEEN,
    accuracy_axis,
    count_axis,
    legend,
    look,
    panels,
    score_axis,
    set_title,
)

_DOTS = {"linestyle": "", "markersize": 4, "alpha": 0.75}
_COMPLEXITIES, _UNSEEN_COMPLEXITIES = range(1, 10), (3, 6, 8, 9)


def _with_legend(figure: Figure) -> Figure:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    legend(figure, [(handle, label) for label, handle in entries.items()])
    return figure


def _valvoda() -> Figure:
    learners = cells(load(valvoda.CLIFF), "learner") | valvoda.large_networks()
    figure, (by_coverage, by_states, by_output) = panels(3, columns=3, height=2.8)
    means = [mean for mean, _ in tables.AUTHORS.values()]
    by_states.plot(list(tables.AUTHORS), means, color=GREY, marker="_", label="the authors' mean")
    by_coverage.axvline(400, color=GREY, linewidth=0.7, linestyle=":")
    for index, (name, runs) in enumerate(learners.items()):
        for axes, column in ((by_coverage, "min_examples"), (by_states, "states")):
            axes.plot(runs[column], runs["exact_match"], label=name, **_DOTS, **look(index))
    count_axis(by_coverage, [100, 900], "Examples of the rarest transition")
    for switch, runs in cells(valvoda.network(load(valvoda.EMPTY)), "empty_output").items():
        line = runs.group_by("states").agg(pl.col("exact_match").mean()).sort("states")
        label = "lstm-small with empty outputs" if switch else None
        by_output.plot(
            line["states"], line["exact_match"], label=label, markersize=4, **look(4 * switch)
        )
    for number, axes in enumerate(figure.axes, 1):
        set_title(axes, f"As Figure {number}")
        accuracy_axis(axes, "Test exact match")
        if number > 1:
            count_axis(axes, [20, 39], "States")
    return _with_legend(figure)


def _by_complexity(axes: Axes, study: str, measure: str) -> None:
    runs, columns = load(study), [f"{measure}_at_{level}" for level in _COMPLEXITIES]
    for level in _UNSEEN_COMPLEXITIES:
        axes.axvspan(level - 0.5, level + 0.5, color=UNSEEN, linewidth=0)
    for index, (switch, own) in enumerate(cells(runs.filter(learner="cnn"), "curriculum").items()):
        scores, name = own.select(columns), "with a curriculum" if switch else "cnn"
        best = scores.min() if measure == "mse" else scores.max()
        axes.plot(_COMPLEXITIES, scores.mean().row(0), label=name, markersize=4, **look(index))
        axes.plot(_COMPLEXITIES, best.row(0), "--", linewidth=0.8, color=look(index)["color"])
    constant = runs.filter(learner="most-frequent").select(columns).mean().row(0)
    axes.plot(_COMPLEXITIES, constant, color=GREY, linewidth=0.8, label="most-frequent")
    axes.set(xticks=_COMPLEXITIES, xlabel="Complexity")


def _bezema() -> Figure:
    figure, (arithmetic, relations) = panels(2, columns=2, height=2.8, share=False)
    _by_complexity(arithmetic, bezema.ARITHMETIC, "mse")
    _by_complexity(relations, bezema.RELATIONS, "exact_match")
    score_axis(arithmetic, "MSE", is_share=False)
    accuracy_axis(relations, "")
    relations.set_ylabel("Exact match")
    set_title(arithmetic, "Arithmetic, as Figures 2 and 4")
    set_title(relations, "Relations, as Figure 5")
    return _with_legend(figure)


def _thresholds() -> Figure:
    return draw_growth(
        [
            {"learner": claim["learner"], "size": machine["rules"]}
            | {"examples": machine["threshold"] or machine["unsolved_at"] or machine["solved_at"]}
            | {"is_bound": claim["is_bound"] or not machine["threshold"]}
            for claim in valvoda.every_threshold(load(valvoda.THRESHOLDS), "mean_examples")
            for machine in claim["machines"]
        ],
        "transitions",
        "transition",
    )


def figures() -> Iterator[tuple[str, Figure]]:
    """Each figure with the name of its file."""
    yield "valvoda", _valvoda()
    yield "bezema", _bezema()
    yield "thresholds", _thresholds()
