"""The figure of the coverage that each learner needs, with a lane for each machine."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import count
from compolab.report.blocks import Chart, Row
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import group
from compolab.report.claims.thresholds import Threshold, examples_used
from compolab.report.style import (
    GREY,
    count_axis,
    legend,
    look,
    panels_left_out,
    shown_panels,
    task_panels,
    values_of,
    wrapped,
)

_MOST_LANES = 11
_TOP, _HEIGHT = -0.28, 0.72
"""Where a learner's lanes lie around its place. Its threshold is written above them."""


def _rows(claim: Threshold) -> Iterator[Row]:
    """A row for each run and then, without a seed, one for the threshold.

    Of many machines, those drawn are spread evenly from the least need to the greatest.
    """
    names, by_seed = (
        {"task": claim.task, "learner": claim.learner},
        group(claim.runs, lambda run: run.seed),
    )
    machines = sorted(claim.machines, key=lambda each: (each.solved_at is None, each.nearest))
    lanes = min(_MOST_LANES, len(machines))
    for lane in range(lanes):
        machine = machines[round(lane * (len(machines) - 1) / max(1, lanes - 1))]
        solved_from = machine.threshold or machine.solved_at
        for run in by_seed.get(machine.seed, ()):
            point = {"examples": examples_used(run, claim.statistic), "exact_match": run.accuracy}
            yield names | {"seed": machine.seed} | point | {"solved_from": solved_from}
    if claim.estimate is not None:
        ends = {"low": claim.low, "high": claim.high} if claim.decided else {}
        verdict = {"decided": claim.decided, "is_bound": claim.is_bound}
        yield names | {"seed": None, "examples": claim.estimate} | ends | verdict


def _draw_threshold(axes: Axes, row: Row, place: int, least: float) -> None:
    top, bottom = place + _TOP, place + _TOP + _HEIGHT
    dashes = "-" if row["decided"] else "--"
    axes.plot([row["examples"]] * 2, [top, bottom], dashes, color="black", linewidth=1.1, zorder=4)
    text = "≤ " * row["is_bound"] + count(row["examples"])
    axes.text(row["examples"], top, text, ha="center", va="bottom", size=7.5)
    if row["decided"]:  # an interval that is open below starts at the least that was tried
        ends, colour = (row["low"] or least, row["high"]), look(place)["color"]
        axes.fill_between(
            ends, top, bottom, color=colour, alpha=0.18, linewidth=0, label="interval"
        )


def _draw_learner(axes: Axes, rows: Sequence[Row], place: int) -> None:
    machines, colour = group(rows, itemgetter("seed")), look(place)["color"]
    for threshold in machines.pop(None, ()):
        _draw_threshold(axes, threshold, place, min(row["examples"] for row in rows))
    for lane, runs in enumerate(machines.values()):
        height = place + _TOP + _HEIGHT * (lane + 0.5) / len(machines)
        examples, scores = values_of(runs, "examples", "exact_match")
        if start := runs[0]["solved_from"]:
            axes.plot([start, max(examples)], [height] * 2, color=colour, linewidth=1)
        fills = [colour if score >= SOLVED else "white" for score in scores]
        outline = {"edgecolors": colour, "linewidths": 0.7}
        axes.scatter(examples, [height] * len(runs), 13, facecolors=fills, zorder=3, **outline)


def _legend(data: Sequence[Row], unit: str) -> list[tuple[Artist, str]]:
    dot = partial(Line2D, [], [], color=GREY, marker="o", markersize=4, linestyle="")
    entries: list[tuple[Artist, str]] = [(dot(), "solved"), (dot(fillstyle="none"), "unsolved")]
    verdicts = {row["decided"] for row in data if row["seed"] is None}
    if True in verdicts:
        entries.append((Line2D([], [], color="black", linewidth=1.1), f"half of the {unit}s"))
        entries.append((Patch(color=GREY, alpha=0.25, linewidth=0), "its interval"))
    if False in verdicts:
        dashed = Line2D([], [], color="black", linewidth=1.1, linestyle="--")
        entries.append(
            (dashed, "undecided" if True in verdicts else f"half of the {unit}s, undecided")
        )
    return entries


def _draw(data: Sequence[Row], noun: str, unit: str) -> Figure:
    learners = list(group(data, itemgetter("learner")))
    lanes = min(_MOST_LANES, len({row["seed"] for row in data} - {None}))
    height = 0.7 + len(learners) * (0.25 + 0.1 * lanes)
    figure, tasks = task_panels(data, height=height + 0.4, row_height=height)
    for axes, rows in tasks:
        for learner, learner_rows in group(rows, itemgetter("learner")).items():
            _draw_learner(axes, learner_rows, learners.index(learner))
        # One scale for all panels, so that tasks can be compared too.
        axes.update_datalim([(row["examples"], 0) for row in data])
        count_axis(axes, [row["examples"] for row in data], f"Examples per {noun}, mean")
        axes.grid(visible=False, axis="y")
        axes.grid(visible=True, axis="x")
        axes.tick_params(axis="y", length=0)
    figure.axes[0].set_yticks(range(len(learners)), [wrapped(name, 1) for name in learners])
    figure.axes[0].set_ylim(len(learners) - 0.5, -0.55)
    legend(figure, _legend(data, unit))
    return figure


def threshold_chart(results: Analysis) -> Iterator[Chart]:
    """The runs on each machine, for a search or wherever a threshold was found."""
    claims = results.mean_thresholds
    if not any(claim.estimate or results.stored.is_search for claim in claims):
        return
    tasks, unit = group(claims, lambda claim: claim.task), claims[0].unit
    data = [
        row for of_task in shown_panels(tasks).values() for claim in of_task for row in _rows(claim)
    ]
    caption = f"Each row of dots is the runs on one {unit}, with a line from where it is solved."
    if any(len(claim.machines) > _MOST_LANES for claim in claims):
        caption += f" Of more {unit}s, {_MOST_LANES} are drawn, from the easiest to the hardest."
    draw = partial(_draw, data, results.rule_noun, unit)
    title = "The coverage that each learner needs"
    yield Chart("frontier", title, caption + panels_left_out(tasks), draw, data)
