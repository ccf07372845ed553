"""The section on a sweep of widths: the least state that solves a task, and the score against it."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from matplotlib.figure import Figure

from compolab.core.spelling import count
from compolab.report.blocks import Chart, Finding, Row
from compolab.report.chance_marks import chance_entry, mark_chance
from compolab.report.claims.cells import GroupedResults, chance_of, group, on_one_scale, score_name
from compolab.report.claims.state_needed import WIDTH, StateNeeded, state_size, states_needed
from compolab.report.layout import capital, named, named_list
from compolab.report.links import Link, Phrase
from compolab.report.run_dots import CAPTION, dots_and_means, draw_series, hollow_entry
from compolab.report.style import (
    count_axis,
    legend,
    look,
    marks,
    panels_left_out,
    score_axis,
    shown_panels,
    task_panels,
)

_MOST_NAMED = 4


def _sentence(task: str, needs: Sequence[StateNeeded]) -> str:
    solved = sorted(
        ((need, least) for need in needs if (least := need.least)),
        key=lambda pair: state_size(pair[1]),
    )
    what = named(task) or "the task"
    if not solved:
        return f"No state size that was tried solves {what} in most seeds."
    sizes = (
        Phrase.of(
            f"{count(state_size(least))}{' numbers' * (place == 0)} for ",
            Link.to([least], named(need.learner)),
            " (growing with the row)" * need.grows,
        )
        for place, (need, least) in enumerate(solved[:_MOST_NAMED])
    )
    unsolved = [need.learner for need in needs if not need.least]
    return Phrase.of(
        f"Of the state sizes tried, the least that solves {what} in most seeds is ",
        Phrase.listing(sizes),
        f". None does for {named_list(unsolved, 'learner')}." if unsolved else ".",
    )


def _draw(data: Sequence[Row], label: str, *, is_share: bool) -> Figure:
    learners = group(data, itemgetter("learner"))
    figure, tasks = task_panels(data, height=3.3)
    for axes, rows in tasks:
        for learner, points in group(rows, itemgetter("learner")).items():
            draw_series(axes, points, "state_size", look(list(learners).index(learner)))
        mark_chance(axes, rows)
        sizes = [row["state_size"] for row in data if row["state_size"]]
        count_axis(axes, sizes, "State size, in numbers")
    for axes, _ in tasks:
        score_axis(axes, capital(label), is_share=is_share)
    names = (name + " (grows)" * rows[0]["state_grows"] for name, rows in learners.items())
    legend(figure, [*marks(names), *hollow_entry(data), *chance_entry(data)])
    return figure


def state_sizes(results: GroupedResults) -> Iterator[Finding | Chart]:
    """A sentence for each task, and a line for each learner. One without a width is a level line."""
    cells = on_one_scale(results.fair_cells)
    tasks = group(states_needed(cells), lambda need: need.task)
    data: list[Row] = []
    for task, needs in shown_panels(tasks).items():
        yield Finding(_sentence(task, needs), is_headline=True)
        of_task = [cell for cell in cells if cell.task_name == task]
        names = {"task": task, "chance": chance_of(of_task)}
        levels = ([cell] for cell in of_task if WIDTH not in cell.values)
        for series in (*(need.cells for need in needs), *levels):
            data += (
                names
                | {"learner": cell.without(WIDTH).learner_name, "state_grows": cell.state_grows}
                | {"state_size": state_size(cell) or None}
                | row
                for cell, row in dots_and_means(series, (), WIDTH)
            )
    if not data:
        return
    caption = f"A state is what a network carries from one token to the next. {CAPTION}"
    if any(row["state_grows"] for row in data):
        caption += " One that grows is measured after the longest training row."
    name = score_name(cells)
    draw = partial(_draw, data, name, is_share=cells[0].criterion.is_share)
    title = f"{capital(name)} against the state size"
    yield Chart("state-size", title, caption + panels_left_out(tasks), draw, data)
