"""The section on the coverage that each learner needs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from compolab.analysis.intervals import SOLVED
from compolab.analysis.threshold import FEWEST_MACHINES
from compolab.core.spelling import MISSING, TextTable, count, interval, listed, plural
from compolab.report.blocks import Block, Finding, TableBlock
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.growth import FEWEST_KINDS, LEAST_SPAN, Growth
from compolab.report.claims.thresholds import STATISTICS, MachineThreshold, Threshold
from compolab.report.layout import named, named_list, tabulate
from compolab.report.links import Link, Phrase
from compolab.report.sections.differences import subject
from compolab.studies.search import TRAIN_ROWS

_MOST_NAMED, _MOST_MACHINES_LISTED = 3, 8
_NO_SLOPE = {
    "too-few-sizes": f"That takes {FEWEST_KINDS} tasks, the largest {LEAST_SPAN} times the smallest, "
    "on which more training does not lower it.",
    "not-bracketed": "Some machines were solved from every amount of data tried, or from none.",
}
_CONTROLS = {"steps": "twice the steps", "hidden": "twice the width"}


def threshold_rows(claims: Sequence[Threshold]) -> list[dict[str, Any]]:
    """The figures unrounded. The threshold is None where the runs do not measure it."""
    return [
        {
            "learner": claim.name,
            "statistic": claim.statistic,
            "threshold": claim.estimate,
            "low": claim.low,
            "high": claim.high,
            "machines": len(claim.machines),
            "never_solved": len(claim.never_solved),
            "runs": len(claim.runs),
            "decided": claim.decided,
            "is_bound": claim.is_bound,
            "limited_by_training": "steps" in claim.moved_by,
        }
        for claim in claims
    ]


def _interval(claim: Threshold) -> str:
    if claim.low is None or claim.estimate is None:
        return MISSING
    return f"{count(claim.low)} or more" if claim.high is None else interval(claim.low, claim.high)


def _need(machine: MachineThreshold) -> str:
    if machine.solved_at is None and machine.first_solved_at is not None:
        return f"{count(machine.first_solved_at)} but fails with more"
    if machine.solved_at is None:
        return f"over {count(machine.unsolved_at)}"
    if machine.solved_at == 0:
        return "0"
    return count(machine.threshold) if machine.threshold else f"under {count(machine.solved_at)}"


def _needs(claim: Threshold) -> str:
    """What each machine needed, from the least to the most."""
    ordered = sorted(
        claim.machines, key=lambda machine: (machine.solved_at is None, machine.threshold or 0)
    )
    needs = list(map(_need, ordered))
    return ", ".join(needs) if len(needs) <= _MOST_MACHINES_LISTED else f"{needs[0]} … {needs[-1]}"


def _why_a_bound(claim: Threshold) -> str:
    if claim.moved_by:
        return f"{listed(map(_CONTROLS.__getitem__, claim.moved_by))} would lower it"
    return "more training was not tried" if claim.is_bound else ""


def _amount(claim: Threshold, *, is_best: bool) -> str:
    text = "≤ " * bool(claim.is_bound and claim.estimate) + count(claim.estimate)
    return Link.to(claim.cells, text, is_best=is_best and claim.estimate is not None)


def threshold_table(claims: Sequence[Threshold], best: Collection[Threshold] = ()) -> TextTable:
    """A row for each learner, task and statistic. Those of `best` are in bold."""
    rows = (
        (
            [Link.to(claim.cells, claim.name), STATISTICS[claim.statistic]],
            {
                f"examples per {claim.rule_noun}": _amount(claim, is_best=claim in best),
                "interval": _interval(claim),
                f"each {claim.unit}": _needs(claim),
                "only a bound, since": (claim.estimate and _why_a_bound(claim)) or MISSING,
            },
        )
        for claim in claims
    )
    return tabulate(["learner", "coverage"], rows)


def _sentence(claim: Threshold) -> str:
    machines, never = plural(len(claim.machines), claim.unit), claim.never_solved
    name, unit = Link.to(claim.cells, subject(claim)), f"examples per {claim.rule_noun}"
    if len(never) == len(claim.machines):
        most = count(min(machine.unsolved_at or 0 for machine in never))
        return Phrase.of(name, f" solves none of {machines}, even from {most} {unit}.")
    if claim.estimate is None:
        ending = f" is found on {machines}, which need {_needs(claim)}."
        text = Phrase.of("No threshold of ", name, ending)
    else:
        how_sure = f" ({_interval(claim)})" if claim.decided else ""
        reason = f": {_why_a_bound(claim)}" * claim.is_bound
        about = "at most" if claim.is_bound else "about"
        amount = f"{about} {count(claim.estimate)} {unit}{how_sure}{reason}"
        text = Phrase.of(name, f" solves half of the {machines} from {amount}.")
    seeds = [str(machine.seed) for machine in never]
    which = (
        f"seed{'s' * (len(seeds) > 1)} {listed(seeds)}" if 0 < len(seeds) <= 5 else f"{len(seeds)}"
    )
    owner = f"the {claim.unit} of " * (len(seeds) == 1 and claim.unit != "seed")
    unsolved = f" It never solves {owner}{which}."
    return Phrase.of(text, unsolved * bool(never))


def _of_thresholds(claims: Sequence[Threshold]) -> str:
    """The sentences on the first few, and what those without an interval lack."""
    told = claims[:_MOST_NAMED]
    parts = [part for claim in told for part in (" ", _sentence(claim))][1:]
    if lacking := [claim for claim in told if claim.estimate and claim.level is None]:
        parts.append(f" An interval takes {plural(FEWEST_MACHINES, lacking[0].unit)}.")
    if any(claim.estimate and claim.obstacle == "not-bracketed" for claim in told):
        parts.append(" An interval takes more data, to solve the rest.")
    if more := len(claims) - len(told):
        parts.append(f" The table has {more:,} more.")
    return Phrase.of(*parts)


def _of_growths(claims: Sequence[Growth]) -> str:
    sentences = []
    for claim in claims:
        if claim.obstacle in _NO_SLOPE or claim.low is None or claim.high is None:
            continue
        slope = f"{claim.estimate:.2f} ({claim.low:.2f} to {claim.high:.2f})".replace("-", "−")
        verdict = "constant" if claim.is_constant else "no constant"
        start = f"threshold of {named(claim.learner)} is"
        is_told = claim.is_constant or claim.decided
        opening = f"The {start} {verdict}" if is_told else f"Whether the {start} constant is open"
        sentences.append(f"{opening}: it goes as the {claim.size_name} to the power {slope}.")
    for obstacle, reason in _NO_SLOPE.items():
        if unknown := [claim.learner for claim in claims if claim.obstacle == obstacle]:
            names = named_list(unknown, "learner")
            sentences.append(f"Whether the threshold of {names} is constant is open. {reason}")
    return " ".join(sentences)


def coverage_needed(results: Analysis) -> Iterator[Block]:
    """The sentences on the least thresholds, or on their growth, and a table of all."""
    is_search = results.stored.is_search
    means = sorted(
        results.mean_thresholds, key=lambda claim: (claim.estimate is None, claim.estimate or 0)
    )
    # Where a sweep measures none, its own figure already shows that all or no runs were solved.
    told = [claim for claim in means if is_search or claim.estimate]
    if results.growths:
        yield Finding(_of_growths(results.growths), is_headline=True)
    if told:
        is_headline = is_search or (results.main_key == TRAIN_ROWS and len(told) <= _MOST_NAMED)
        # A learner that solves every machine from the fewest rows has none, and yet leads.
        told += [
            claim
            for claim in means
            if claim not in told and all(machine.unsolved_at is None for machine in claim.machines)
        ]
        has_slope = any(claim.estimate is not None for claim in results.growths)
        yield Finding(_of_thresholds(told), is_headline and not has_slope)
    elif is_search:
        yield Finding("These runs measure no threshold.", is_headline=True)
    note = (
        f"The median of the examples from which each machine reaches {SOLVED:.0%} exact match, with any "
        f"dev rows that guided the fit. The interval needs {FEWEST_MACHINES} machines, and holds the "
        "median at least 93% of the time."
    )
    if best := [claim.threshold for claim in results.least_data if claim.decided]:
        note += " Bold marks a threshold that is surely the least on its task."
    content = threshold_table(results.thresholds, best)
    yield TableBlock("thresholds", "Coverage needed", content, note, is_shown=bool(told))
