"""One ranking of the learners, and how much of its order the runs decide."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean

from compolab.core.spelling import MISSING, TextTable, interval, percent_interval, plural
from compolab.report.blocks import Finding, Table
from compolab.report.comparisons import (
    FEWEST_TO_DECIDE,
    MOST_LEARNERS,
    Comparison,
    by_learner_and_task,
    compare,
)
from compolab.report.groups import Cell, GroupedResults, score_name, unit_of
from compolab.report.layout import listed, named, named_list, tabulate

_MOST_NAMED = 7

Pairs = Mapping[tuple[int, int], Comparison]
"""The comparison of each place in a ranking with each later one."""


@dataclass(frozen=True)
class Standing:
    """One learner, with its cells on the tasks that all learners share."""

    name: str
    cells: list[Cell]

    @cached_property
    def score(self) -> float:
        """The mean over its tasks. A failed run scores 0, or is left out where scores have no worst."""
        by_task = ([*filter(math.isfinite, cell.score_by_seed.values())] for cell in self.cells)
        return fmean(fmean(scores) if scores else math.inf for scores in by_task)

    @property
    def spelled(self) -> str:
        """That score as text."""
        has_score = any(cell.runs for cell in self.cells) and math.isfinite(self.score)
        return self.cells[0].criterion.measure.spell(self.score) if has_score else "failed"

    @property
    def solved(self) -> str:
        """Its solved runs, out of all."""
        runs = sum(len(cell.attempts) for cell in self.cells)
        return f"{sum(cell.solved for cell in self.cells):,} of {runs:,}"


def _standings(cells: Sequence[Cell]) -> list[Standing]:
    """The best first. Shares and errors cannot be averaged, so where both occur only shares count."""
    learners = by_learner_and_task([cell for cell in cells if cell.criterion.is_share] or cells)
    shared = [
        task
        for task in next(iter(learners.values()))
        if all(task in own for own in learners.values())
    ]
    found = [
        Standing(name, [own[task] for task in shared]) for name, own in learners.items() if shared
    ]
    return sorted(found, key=lambda each: -each.cells[0].criterion.measure.merit(each.score))


def _scope(results: GroupedResults, standing: Standing) -> str:
    """The tasks that a ranking is about."""
    shared = [cell.task_name for cell in standing.cells]
    if len(shared) < len({cell.task_name for cell in results.cells}):
        return f" on only {named_list(shared, 'task')}"
    if len(shared) == 1:
        return ""
    return f" over the {len(shared)} tasks" if results.has_named_tasks else " over the sweep"


def _order(standings: Sequence[Standing], scope: str) -> str:
    """A mean over several tasks only orders the learners, and is left to the table."""
    cells, tasks = [cell for each in standings for cell in each.cells], len(standings[0].cells)
    places = [
        "the baseline " * each.cells[0].is_baseline
        + named(each.name)
        + f" ({each.spelled})" * (tasks == 1)
        for each in standings
    ]
    if (others := len(places) - _MOST_NAMED) > 1:
        places[_MOST_NAMED:] = [plural(others, "other")]
    name = score_name(cell for cell in cells if cell.runs)
    name = ("score" if tasks > 1 and cells[0].criterion.part else name) + scope
    if cells[0].criterion.is_share and any(len(c.runs) < len(c.attempts) for c in cells):
        name += ", with failed runs as 0"
    order = listed(places) if len(places) > 2 else ", then ".join(places)
    return f"By mean {name}, the ranking is {order}."


def _certainty(standings: Sequence[Standing], pairs: Pairs) -> str:
    unit = unit_of(run for each in standings for cell in each.cells for run in cell.attempts)
    trials = max(len(each.gaps) for each in pairs.values())
    confirmed = [pair for pair, each in pairs.items() if each.winner == 0]
    if reverses := sum(each.winner == 1 for each in pairs.values()):
        return (
            f"A sign test over {plural(trials, unit)} reverses {plural(reverses, 'pair')} of them."
        )
    if not confirmed:
        seeds = "distinct seed" if unit == "seed" else unit
        too_few = f": it takes {FEWEST_TO_DECIDE} {seeds}s to decide, and this study has {trials}"
        return f"That order is undecided{too_few * (trials < FEWEST_TO_DECIDE)}."
    test = f"A sign test over {plural(trials, unit)}"
    if unit == "seed" and len(standings[0].cells) == 1:
        test += " of this one language"
    if len(confirmed) == len(pairs):
        return f"{test} confirms that order."
    if sum(first == 0 for first, _ in confirmed) == len(standings) - 1:
        return f"{test} confirms the first place, but not the whole order."
    return f"{test} confirms {len(confirmed)} of the {len(pairs)} pairs, but not the first place."


def _table(standings: Sequence[Standing], pairs: Pairs) -> TextTable:
    beaten: list[list[int]] = [[] for _ in standings]
    for pair, comparison in pairs.items():
        if (winner := comparison.winner) is not None:
            beaten[pair[winner]].append(pair[1 - winner] + 1)
    name = score_name(cell for each in standings for cell in each.cells if cell.runs)
    rows = (
        (
            [str(place + 1), each.name],
            {
                f"mean {name}": each.spelled,
                "runs solved": each.solved,
                "better than places": ", ".join(map(str, sorted(beaten[place]))) or MISSING,
            },
        )
        for place, each in enumerate(standings)
    )
    return tabulate(["place", "learner"], rows)


def _alone(only: Standing) -> str:
    """With nobody to rank it against, a learner's own scores are the answer."""
    cells = sorted((cell for cell in only.cells if cell.runs), key=lambda cell: cell.score)
    scores = [cell.criterion.measure.spell(cell.score) for cell in cells]
    if len(cells) > 1:
        each = [
            f"{score} on {named(cell.task_name)}" for score, cell in zip(scores, cells, strict=True)
        ]
        text = listed(each) if len(each) <= _MOST_NAMED else f"between {each[0]} and {each[-1]}"
    elif estimate := (criterion := cells[0].criterion).interval(cells[0].scores):
        spell = percent_interval if criterion.is_share else interval
        text = f"{scores[0]} (95% interval {spell(*estimate[1:])})"
    else:
        text = scores[0]
    return f"The mean {score_name(cells)} of {only.name} is {text}. Runs solved: {only.solved}."


def ranking(results: GroupedResults) -> Iterator[Finding | Table]:
    """The learners in order of their mean score on the tasks that they share."""
    standings = _standings(results.cells) if results.fair_cells else []
    if not any(cell.runs for each in standings for cell in each.cells):
        return
    if len(standings) == 1:
        # A sweep has a sentence of its own.
        if results.main_key is None or len(results.fair_cells) == 1:
            yield Finding(_alone(standings[0]), is_headline=True)
        return
    pairs = {
        (first, second): compare(list(zip(ours.cells, theirs.cells, strict=True)))
        for (first, ours), (second, theirs) in combinations(enumerate(standings[:MOST_LEARNERS]), 2)
    }
    text = f"{_order(standings, _scope(results, standings[0]))} {_certainty(standings, pairs)}"
    yield Finding(text, is_headline=results.stored.study.vary != "one-at-a-time")
    note = (
        "Only the tasks that all learners share count. A learner is better than another if the sign "
        f"test over the same data says so at 5%, which takes at least {FEWEST_TO_DECIDE} machines or "
        "seeds."
    )
    yield Table("ranking", "Learners in order", _table(standings, pairs), note)
