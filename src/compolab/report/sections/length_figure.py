"""The figure of exact match against the length of the target."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from matplotlib.figure import Figure

from compolab.report.blocks import Chart, Row
from compolab.report.claims.cells import Cell, GroupedResults, group
from compolab.report.claims.criteria import pooled
from compolab.report.sections.breakdowns import entries_by_value
from compolab.report.style import (
    accuracy_axis,
    count_axis,
    look,
    panels,
    panels_left_out,
    set_title,
    shade_legend,
    shades,
    shown_panels,
    values_of,
)

_ENOUGH_ROWS = 20


def _points(cell: Cell) -> list[Row]:
    """The exact match at each length, without the rarest lengths, which would show only noise."""
    lengths = entries_by_value(cell, "by_length")
    rows = {length: sum(entry["rows"] for entry in entries) for length, entries in lengths.items()}
    return [
        {"length": length, "rows": rows[length], "exact_match": pooled(entries, "exact_match")}
        for length, entries in lengths.items()
        if rows[length] >= min(_ENOUGH_ROWS, max(rows.values()) / 4)
    ]


def _draw(data: Sequence[Row], panel: str, line: str) -> Figure:
    shown = group(data, itemgetter(panel))
    colours = shades(data, line)
    if line == "learner":
        colours = {name: look(index)["color"] for index, name in enumerate(colours)}
    figure, all_axes = panels(len(shown), columns=3, height=2.5)
    for axes, (title, rows) in zip(all_axes, shown.items(), strict=True):
        for name, points in group(rows, itemgetter(line)).items():
            curve = values_of(points, "length", "exact_match")
            axes.plot(*curve, color=colours[name], marker=".", markersize=3)
        set_title(axes, title)
        count_axis(axes, [0, 1], "Target length")
        accuracy_axis(axes, "Test exact match")
    shade_legend(figure, colours)
    return figure


def length_chart(results: GroupedResults) -> Iterator[Chart]:
    """Learners share a panel for each task whose targets differ in length. A lone one's tasks share one."""
    rows = [
        {"learner": cell.learner_name, "task": cell.task_name} | point
        for cell in results.drawn_cells
        if len(points := _points(cell)) > 1
        for point in points
    ]
    has_rivals = len({row["learner"] for row in rows}) > 1
    panel, line = ("task", "learner") if has_rivals else ("learner", "task")
    wanted = group(rows, itemgetter(panel))
    if data := [row for own in shown_panels(wanted).values() for row in own]:
        caption = "Test rows pooled over each cell's runs. The rarest lengths are left out."
        caption += panels_left_out(wanted)
        yield Chart(
            "length", "Accuracy by length", caption, partial(_draw, data, panel, line), data
        )
