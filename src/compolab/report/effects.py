"""The effect of one setting, from cells that differ in nothing else, seed by seed."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from compolab.analysis.intervals import mean_estimate
from compolab.core.spelling import interval, percent, plural, quantity
from compolab.evaluation.measures import MEASURES, main_measure
from compolab.report.blocks import Finding
from compolab.report.groups import Cell, GroupedResults
from compolab.report.length_generalisation import far_score, is_beyond
from compolab.studies.naming import describe
from compolab.studies.records import RunRecord

_MOST_SENTENCES, _ROUNDING = 8, 1e-9


def _settings(cell: Cell) -> dict[str, Any]:
    run = cell.runs[0]
    tables = {"task": run.task, "learner": run.learner}
    return {f"{owner}.{key}": each for owner, own in tables.items() for key, each in own.items()}


def _contrasts(results: GroupedResults) -> Iterator[tuple[str, Cell, Cell]]:
    """A learner's setting, or in a study of one change at a time any, with the cells that it parts."""
    study = results.stored.study
    cells = [(cell, _settings(cell)) for cell in results.fair_cells if not cell.is_baseline]
    keys = [*study.sweep] if study.vary == "one-at-a-time" else []
    keys += [key for _, own in cells for key in own if key.startswith("learner.")]
    for key in dict.fromkeys(key for key in keys if key != "learner.kind"):
        alike = defaultdict(list)
        for cell, own in cells:
            # Learners with labels of their own are compared as learners.
            alike[cell.learner, json.dumps(own | {key: None}, sort_keys=True)].append(cell)
        for first, *others in alike.values():
            yield from (
                (key, first, other) for other in others if _settings(other) != _settings(first)
            )


def _score(cell: Cell, run: RunRecord, key: str, is_far: bool) -> float:
    """Where there are complexities or longer sources, the question is about the greatest."""
    if is_far:
        return far_score(cell, run)
    hardest = run.scores.breakdown("by_complexity")[-1:]
    return float(hardest[0][key] if hardest else run.scores.get(key))


def _sentence(setting: str, before: Cell, after: Cell) -> str | None:
    measure = MEASURES[key := main_measure(before.answer)]
    is_far = key == "exact_match" and is_beyond(before) and is_beyond(after)
    earlier = {run.seed: _score(before, run, key, is_far) for run in before.runs}
    changes = [
        _score(after, run, key, is_far) - earlier[run.seed]
        for run in after.runs
        if run.seed in earlier
    ]
    if not changes:
        return None
    scale, unit = (100, " points") if measure.spell is percent else (1, "")
    change, low, high = (scale * value for value in mean_estimate(changes))
    low, high = (max(low, -100), min(high, 100)) if unit else (low, high)
    is_measured = len(changes) > 1 and not (before.is_one_result and after.is_one_result)
    verdict = "it helps" if measure.merit(change) > 0 else "it hurts"
    old, new = (describe({setting: _settings(cell).get(setting)}) for cell in (before, after))
    task = describe(
        {
            name: value
            for name, value in before.values.items()
            if name.startswith("task.") and name != setting
        }
    )
    where = " at the greatest complexity" if before.has("by_complexity") else ""
    label = "score at the far end" if is_far else measure.label
    spread = "the same in " if high - low < _ROUNDING else f"95% interval {interval(low, high)}, "
    return (
        f"For {before.learner}{f' ({task})' if task else ''}, {new} in place of {old} changes the "
        f"{label}{where} by {'−' if change < 0 else '+'}{quantity(abs(change))}{unit} "
        f"({spread if is_measured else ''}"
        f"{plural(len(changes), 'pair')} of runs): "
        f"{verdict if is_measured and not low <= 0 <= high else 'undecided'}."
    )


def effects(results: GroupedResults) -> Iterator[Finding]:
    """A sentence for each of the first few contrasts."""
    sentences = filter(None, (_sentence(*contrast) for contrast in _contrasts(results)))
    return map(Finding, islice(sentences, _MOST_SENTENCES))
