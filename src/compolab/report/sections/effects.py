"""The section on the effect of each setting."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from matplotlib.figure import Figure

from compolab.core.spelling import listed, spell
from compolab.report.blocks import Block, Chart, Finding, Row, TableBlock
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import group, score_name
from compolab.report.claims.changes import Effect
from compolab.report.layout import tabulate
from compolab.report.links import Link
from compolab.report.sections.differences import (
    NOTE,
    entries,
    subject,
    what_would_decide,
    with_interval,
)
from compolab.report.style import GREY, look, panels, wrapped
from compolab.studies.run_names import describe, short_key

_MOST_SENTENCES, _MOST_NAMED, _MOST_DRAWN = 3, 3, 24


def _verdict(effect: Effect) -> str:
    return "undecided" if effect.obstacle else "helps" if effect.is_gain else "hurts"


def _change(effect: Effect) -> str:
    old, new = effect.values
    instead = describe({effect.varied: old}) if isinstance(old, bool) else spell(old)
    is_mean = len(effect.contrast.before) > 1
    return f"{describe({effect.varied: new})} in place of {instead}{' over the sweep' * is_mean}"


def _sentence(name: str, effects: Sequence[Effect]) -> str:
    """The sentence on the effects on one learner and task, with the decided ones first."""
    fair = [effect for effect in effects if effect.estimate is not None]
    unfair = group(
        (effect for effect in effects if effect not in fair),
        lambda effect: short_key(effect.varied),
    )
    is_open = not any(effect.decided for effect in fair)
    clauses = [
        f"by {with_interval(effect, is_share=effect.is_share)} with {_change(effect)}"
        + f", which {_verdict(effect) if effect.decided else 'is undecided'}" * (not is_open)
        for effect in sorted(fair, key=lambda effect: not effect.decided)[:_MOST_NAMED]
    ]
    measure = score_name(effect.contrast.before[0] for effect in effects)
    opening = f"For {name}, {'no effect is decided. The' if is_open else 'the'} {measure} changes"
    sentences = [f"{opening} {'; '.join(clauses)}."] if fair else []
    if fair and is_open:
        greatest = max(fair, key=lambda effect: abs(effect.after - effect.before))
        sentences.append(what_would_decide([greatest]).strip())
    if unfair:
        sentences.append(
            f"The test rows change with {listed(unfair)}, so no effect of that can be told."
        )
    return " ".join(sentences)


def _draw(data: Sequence[Row]) -> Figure:
    figure, (axes,) = panels(1, columns=1, height=0.8 + 0.42 * len(data))
    for place, row in enumerate(data):
        colour = (
            GREY if row["verdict"] == "undecided" else look(int(row["verdict"] == "hurts"))["color"]
        )
        if row["low"] is not None:
            axes.hlines(place, row["low"], row["high"], colour, linewidth=4, alpha=0.3)
        axes.plot(row["effect"], place, "o", color=colour)
    has_several = len(group(data, itemgetter("learner"))) > 1
    labels = (f"{row['learner']}: " * has_several + row["change"] for row in data)
    axes.set_yticks(
        range(len(data)), [wrapped(label, 0.35 * figure.get_figwidth()) for label in labels]
    )
    axes.axvline(0, color="black", linewidth=0.6)
    label = wrapped(f"Change in {data[0]['measure']}", 0.6 * figure.get_figwidth())
    axes.set(ylim=(len(data) - 0.5, -0.5), xlabel=label)
    return figure


def _chart(effects: Sequence[Effect]) -> Iterator[Chart]:
    """The effects that are on the first one's scale, if there are several."""
    is_share = effects[0].is_share
    drawn = [
        effect for effect in effects if effect.is_share == is_share and effect.estimate is not None
    ]
    measure = score_name(effect.contrast.before[0] for effect in drawn) + ", points" * is_share
    data: list[Row] = []
    for effect in drawn[:_MOST_DRAWN]:
        figures = {"effect": effect.estimate, "low": effect.low, "high": effect.high}
        data.append(
            {"learner": subject(effect), "change": _change(effect), "measure": measure}
            | {key: value and value * (100 if is_share else 1) for key, value in figures.items()}
            | {"verdict": _verdict(effect)}
        )
    if len(data) > 1:
        has_bars = any(row["low"] is not None for row in data)
        caption = "Bars are intervals that hold together 95% of the time. " * has_bars
        caption += "An undecided effect is grey."
        yield Chart("effects", "The effect of each change", caption, partial(_draw, data), data)


def effects(results: Analysis) -> Iterator[Block]:
    """A table and a figure of every effect, and sentences on those that no other section tells."""
    if not (all_effects := results.effects):
        return
    is_subject = results.stored.study.vary == "one-at-a-time"
    told_elsewhere = (
        results.main_key,
        *(claim.varied for claim in results.undertrained if claim.effect),
    )
    told = (effect for effect in all_effects if is_subject or effect.varied not in told_elsewhere)
    subjects = list(group(told, subject).items())
    for name, of_subject in subjects[:_MOST_SENTENCES]:
        # One of several tasks would be no fair answer.
        yield Finding(_sentence(name, of_subject), is_headline=is_subject or len(subjects) == 1)
    yield from _chart(all_effects)
    rows = (
        (
            [subject(effect), Link.to(effect.contrast.after, _change(effect)), effect.measure],
            entries(effect, _verdict(effect)),
        )
        for effect in all_effects
    )
    yield TableBlock("effects", "Each effect", tabulate(["learner", "change", "score"], rows), NOTE)
