"""The study's answer: a few findings, the one figure that shows them, and the caveats."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from compolab.report.blocks import Block, Caveat, Chart, Finding
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import GroupedResults
from compolab.report.claims.criteria import EveryComplexity, FarEnd

_MOST_FINDINGS, _MOST_WORDS = 3, 120
_MOST_TASKS_BY_LENGTH = 3


class Opening(NamedTuple):
    """What a report opens with."""

    findings: list[str]
    chart: Chart | None
    caveats: list[str]


def _figures_by_preference(results: GroupedResults) -> list[str]:
    """The names of figures, of which the first that exists best shows what the study varies."""
    if results.stored.is_search:
        return ["growth", "frontier"]
    kinds = {type(cell.criterion) for cell in results.fair_cells}
    tasks = {cell.task_name for cell in results.fair_cells}
    applies = {
        "effects": results.stored.study.vary == "one-at-a-time",
        "state-size": True,
        "sweep": True,
        "longer": kinds == {FarEnd} and len(tasks) <= _MOST_TASKS_BY_LENGTH,
        "complexity": kinds == {EveryComplexity},
    }
    return [*filter(applies.get, applies), "tasks", "longer", "length", "learning-curves"]


def _headlines(blocks: Iterable[Block]) -> list[str]:
    return [block.text for block in blocks if isinstance(block, Finding) and block.is_headline]


def _findings(results: Analysis, chapters: Mapping[str, Sequence[Block]]) -> list[str]:
    """Who won is always told. What a study varies goes before that, and other headlines after it."""
    chosen = _headlines(chapters["Ranking"])[:_MOST_FINDINGS]
    subject = "Coverage" if results.growths else "Along the sweep"
    order = [*_headlines(chapters["State size"] or chapters[subject]), *chosen]
    order += _headlines(chapters["Effects of settings"])
    order += _headlines(block for chapter in chapters.values() for block in chapter)
    for text in order:
        words = sum(len(finding.split()) for finding in (*chosen, text))
        if text not in chosen and len(chosen) < _MOST_FINDINGS and words <= _MOST_WORDS:
            chosen.append(text)
    return sorted(chosen, key=order.index)


def choose_answer(results: Analysis, chapters: Mapping[str, Sequence[Block]]) -> Opening:
    """The findings that fit, the figure that shows them best, and every caveat."""
    blocks = [block for chapter in chapters.values() for block in chapter]
    charts = {block.name: block for block in blocks if isinstance(block, Chart)}
    chart = next((charts[name] for name in _figures_by_preference(results) if name in charts), None)
    # Runs that failed or are missing matter most.
    caveats = (block.text for block in (*chapters["Notes"], *blocks) if isinstance(block, Caveat))
    return Opening(_findings(results, chapters), chart, list(dict.fromkeys(caveats)))
