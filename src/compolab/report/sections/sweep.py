"""The section on the number that a study sweeps: one sentence, and the score against that number."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from compolab.core.spelling import count, listed
from compolab.report.blocks import Block, Chart, Finding, Row, TableBlock
from compolab.report.chance_marks import chance_entry, mark_chance
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import Cell, chance_of, group, on_one_scale, score_name
from compolab.report.claims.changes import Trend
from compolab.report.claims.thresholds import is_varied
from compolab.report.layout import capital, tabulate
from compolab.report.links import Link
from compolab.report.run_dots import CAPTION, dots_and_means, draw_series, hollow_entry
from compolab.report.sections.differences import NOTE, entries, subject, what_would_decide
from compolab.report.style import (
    legend,
    look,
    marks,
    panels_left_out,
    score_axis,
    shown_panels,
    task_panels,
)
from compolab.studies.run_names import short_key

_MOST_NAMED, _MOST_UNDECIDED, _MOST_TICKS, _SLIGHT_TURN = 3, 2, 8, 0.1


def _number(value: float) -> str:
    return f"{value:,.10g}"


def _direction(trend: Trend) -> str:
    return "rises" if trend.after > trend.before else "falls"


def _ends(trend: Trend) -> str:
    return f"from {trend.spell(trend.before)} to {trend.spell(trend.after)}"


def _sentence(trends: Sequence[Trend]) -> str:
    """Of trends between the same two values: the greatest that are decided, or else why none is."""
    first, key = trends[0], short_key(trends[0].varied)
    opening = f"As {key} goes from {_number(first.values[0])} to {_number(first.values[1])}"
    by_size = sorted(trends, key=lambda trend: -abs(trend.after - trend.before))
    fair = [trend for trend in by_size if trend.estimate is not None]
    shown = [trend for trend in fair if trend.decided][:_MOST_NAMED]
    shown = shown or (fair or by_size)[:_MOST_UNDECIDED]
    name = score_name(trend.contrast.before[0] for trend in shown)
    if not shown[0].decided:
        changes = listed(f"{_ends(trend)} for {subject(trend)}" for trend in shown)
        reason = what_would_decide(shown[:1]) if fair else f" The test rows change with {key} too."
        return f"{opening}, no trend is decided. The mean {name} goes {changes}.{reason}"
    clauses = [
        f"{direction} {listed(f'{_ends(trend)} for {subject(trend)}' for trend in members)}"
        for direction, members in group(shown, _direction).items()
    ]
    decided = sum(trend.decided for trend in trends)
    tally = f" Of {len(trends):,} trends, {decided:,} {'is' if decided == 1 else 'are'} decided."
    return (
        f"{opening}, the mean {name} {', and '.join(clauses)}.{tally * (len(trends) > len(shown))}"
    )


def _turn(trend: Trend, series: Sequence[Cell]) -> str:
    """A sentence on the score that lies furthest outside the two ends, which alone would hide it."""
    low, high = sorted((trend.before, trend.after))
    cell = max(series, key=lambda cell: max(low - cell.score, cell.score - high))
    margin = _SLIGHT_TURN * (1 if trend.is_share else high)
    value = cell.values.get(trend.varied)
    if value in trend.values or low - margin <= cell.score <= high + margin:
        return ""
    place = f"{short_key(trend.varied)} {_number(cell.values[trend.varied])}"
    return f" Between the ends, {subject(trend)} has {trend.spell(cell.score)} at {place}."


def _table(trends: Sequence[Trend]) -> TableBlock:
    rows = (
        (
            [Link.to([*trend.contrast.before, *trend.contrast.after], subject(trend))],
            {
                short_key(trend.varied): " to ".join(map(_number, trend.values)),
                "from": trend.spell(trend.before),
                "to": trend.spell(trend.after),
            }
            | entries(trend, _direction(trend)),
        )
        for trend in trends
    )
    return TableBlock("trends", "Each trend", tabulate(["learner"], rows), NOTE)


def _swept_axis(axes: Axes, values: Sequence[float], most_ticks: int) -> None:
    """Linear or logarithmic, whichever sets the closest two values further apart."""
    if values[0] >= 0 and len(values) > 2:
        threshold = values[0] or values[1]
        # At 0, a logarithmic scale takes the step of one decade.
        logarithms = np.log10(np.maximum(values, threshold / 10))
        if min(np.diff(logarithms)) / np.ptp(logarithms) > min(np.diff(values)) / np.ptp(values):
            if values[0]:
                axes.set_xscale("log")
            else:
                axes.set_xscale("symlog", linthresh=threshold)
                axes.set_xlim(-threshold / 8, 1.3 * values[-1])
    ticks = values[:: -(-len(values) // most_ticks)]
    axes.set_xticks(ticks, list(map(_number, ticks)))
    axes.xaxis.set_minor_locator(NullLocator())


def _coverage_axis(axes: Axes, key: str, rows: Sequence[Row], noun: str) -> None:
    """Along the top, what the swept values come to in examples per rule."""
    means = group((row for row in rows if row["seed"] is None), itemgetter(key))
    if any(row["mean_examples"] is None for row in rows):
        return
    ticks = [value for value in axes.get_xticks() if value in means]
    examples = [fmean(row["mean_examples"] for row in means[value]) for value in ticks]
    if not is_varied(examples):
        return
    top = axes.secondary_xaxis("top")
    top.set_xticks(ticks, list(map(count, examples)))
    top.xaxis.set_minor_locator(NullLocator())
    top.set_xlabel(f"Examples per {noun}, mean")
    top.spines["top"].set_visible(False)


def _draw(data: Sequence[Row], key: str, label: str, noun: str, *, is_share: bool) -> Figure:
    learners = list(group(data, itemgetter("learner")))
    figure, tasks = task_panels(data, height=3.3)
    values = sorted({row[key] for row in data} - {None})
    for axes, rows in tasks:
        for learner, points in group(rows, itemgetter("learner")).items():
            draw_series(axes, points, key, look(learners.index(learner)))
        mark_chance(axes, rows, key)
        _swept_axis(axes, values, _MOST_TICKS // min(2, len(tasks)))
        axes.set_xlabel(short_key(key))
        if key.startswith("task."):
            _coverage_axis(axes, key, rows, noun)
    for axes, _ in tasks:
        score_axis(axes, capital(label), is_share=is_share)
    legend(figure, [*marks(learners), *hollow_entry(data), *chance_entry(data)])
    return figure


def sweep(results: Analysis) -> Iterator[Block]:
    """The blocks for a study's main key, unless it changes one thing at a time."""
    key = results.main_key
    if key is None or results.stored.study.vary == "one-at-a-time":
        return
    cells = on_one_scale(results.fair_cells)
    all_series = results.series_of(cells)
    if all(len(series) == 1 for series in all_series.values()):
        return
    if trends := results.trends:
        alike = max(group(trends, lambda trend: trend.values).values(), key=len)
        series = {cell.number: own for own in all_series.values() for cell in own}
        fair = (trend for trend in alike if trend.estimate is not None)
        turns = (_turn(trend, series[trend.contrast.before[0].number]) for trend in fair)
        yield Finding(_sentence(alike) + next(filter(None, turns), ""), is_headline=True)
    tasks = group(all_series.values(), lambda own: own[0].without(key).task_name)
    chance = {task: chance_of(own) for task, own in group(cells, lambda c: c.task_name).items()}
    data = [
        {"task": task, "learner": cell.without(key).learner_name, "chance": chance[cell.task_name]}
        | row
        for task, of_task in shown_panels(tasks).items()
        for series in of_task
        for cell, row in dots_and_means(series, ["mean_examples"], key)
    ]
    name, is_share = score_name(cells), cells[0].criterion.is_share
    draw = partial(_draw, data, key, name, results.rule_noun, is_share=is_share)
    title = f"{capital(name)} against {short_key(key)}"
    yield Chart("sweep", title, CAPTION + panels_left_out(tasks), draw, data)
    yield _table(trends)
