"""The figures of exact match against facts of the reference machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

from matplotlib.figure import Figure

from compolab.report.blocks import Chart, Row
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import GroupedResults, group
from compolab.report.claims.criteria import Criterion
from compolab.report.claims.thresholds import examples_used, is_varied
from compolab.report.run_dots import CAPTION, dots_and_means, draw_series, hollow_entry
from compolab.report.style import (
    LOOKS,
    accuracy_axis,
    count_axis,
    legend,
    look,
    marks,
    panels,
    panels_left_out,
    shown_panels,
    task_panels,
    values_of,
)

_COVERAGE = {
    "mean_examples": "Examples per {}, mean",
    "min_examples": "Examples for the rarest {}",
}
_MOST_DOTS = 500
_SIZES = {"states": "States", "transitions": "Transitions", "input_symbols": "Input symbols"}


def _draw(data: Sequence[Row], labels: Mapping[str, str]) -> Figure:
    figure, all_axes = panels(len(labels), columns=3, height=2.9 if len(labels) < 3 else 2.5)
    all_series = group(data, itemgetter("series"))
    coloured_by = "series" if len(all_series) <= LOOKS else "learner"
    names = list(group(data, itemgetter(coloured_by)))
    for axes, (fact, label) in zip(all_axes, labels.items(), strict=True):
        for rows in all_series.values():
            draw_series(axes, rows, fact, look(names.index(rows[0][coloured_by])))
        count_axis(axes, [row[fact] for row in data], label)
        accuracy_axis(axes, "Test exact match")
    legend(figure, [*marks(names), *hollow_entry(data)])
    return figure


def _chart(
    results: GroupedResults, name: str, title: str, remark: str, labels: Mapping[str, str]
) -> Iterator[Chart]:
    """A panel for each of these facts that varies."""
    known = (
        cell
        for cell in results.drawn_cells
        if all(run.data.get(fact) is not None for run in cell.runs for fact in labels)
    )
    cells = [replace(cell, criterion=Criterion()) for cell in known]
    runs = [run for cell in cells for run in cell.runs]
    varied = [fact for fact in labels if is_varied([run.data.get(fact) for run in runs])]
    labels = {fact: labels[fact].format(results.rule_noun) for fact in varied}
    data = [
        {"series": series, "learner": members[0].learner} | row
        for series, members in results.series_of(cells).items()
        for _, row in dots_and_means(members, list(labels))
    ]
    if labels:
        yield Chart(name, title, f"{remark} {CAPTION}", partial(_draw, data, labels), data)


def coverage_chart(results: GroupedResults) -> Iterator[Chart]:
    """Accuracy against the examples per rule."""
    remark = f"A {results.rule_noun}'s examples are the training rows that use it."
    return _chart(results, "coverage", "Accuracy against coverage", remark, _COVERAGE)


def _draw_search(data: Sequence[Row], label: str) -> Figure:
    learners = list(group(data, itemgetter("learner")))
    figure, tasks = task_panels(data, height=2.9)
    for axes, rows in tasks:
        for (learner, _), runs in group(rows, itemgetter("learner", "seed")).items():
            curve, style = values_of(runs, "examples", "exact_match"), look(learners.index(learner))
            axes.plot(*curve, linewidth=0.5, markersize=4, fillstyle="none", alpha=0.7, **style)
        count_axis(axes, [row["examples"] for row in rows], label)
        accuracy_axis(axes, "Test exact match")
    legend(figure, marks(learners))
    return figure


def search_chart(results: Analysis) -> Iterator[Chart]:
    """Accuracy against the examples per rule in a search, whose cells are no fair sample for means."""
    tasks = group(results.mean_thresholds if results.stored.is_search else (), lambda c: c.task)
    data = [
        {"task": claim.task, "learner": claim.learner, "seed": seed}
        | {"examples": examples, "exact_match": accuracy}
        for of_task in shown_panels(tasks).values()
        for claim in of_task
        for seed, examples, accuracy in sorted(
            (run.seed, examples_used(run, claim.statistic), run.accuracy) for run in claim.runs
        )[:_MOST_DOTS]
    ]
    if data:
        caption = f"A line joins the runs with one seed.{panels_left_out(tasks)}"
        draw = partial(_draw_search, data, _COVERAGE["mean_examples"].format(results.rule_noun))
        yield Chart("frontier-runs", "Accuracy against coverage", caption, draw, data)


def machine_size_chart(results: GroupedResults) -> Iterator[Chart]:
    """Accuracy against the machine's size, where the study varies that and not just chance."""
    if len({(run.data.states, run.data.input_symbols) for run in results.runs}) > 1:
        remark = "Where several of these grow together, the figure cannot say which matters."
        title = "Accuracy against the size of the machine"
        yield from _chart(results, "machine-size", title, remark, _SIZES)
