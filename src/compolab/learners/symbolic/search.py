"""The two searches: classic OSTIA, and the one that weighs evidence and keeps the smallest machine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compolab.core.progress import Progress
from compolab.core.symbols import Pair
from compolab.fst import Transducer
from compolab.learners.symbolic.folding import Strategy
from compolab.learners.symbolic.merged import Merged
from compolab.learners.symbolic.merging import merge_states
from compolab.learners.symbolic.prefix_tree import UNMERGEABLE, Numbers, Side, build_tree

_CLASSIC = Strategy(by_evidence=False, aligned=False, penalty=0)
_STRATEGIES = {
    "aligned": Strategy(by_evidence=True, aligned=True, penalty=0),
    "evidence": Strategy(by_evidence=True, aligned=False, penalty=2),
    "strict evidence": Strategy(by_evidence=True, aligned=False, penalty=6),
    "classic": _CLASSIC,
}

_LEAST_BUDGET, _BUDGET_PER_SYMBOL = 50_000_000, 300
# The share of examples that have an edge to themselves estimates the error (Good 1953).
_ERROR_TO_ACCEPT = 0.001
_FRUITLESS_VETOES = 80
_SHRINKAGE_TO_ACCEPT = 0.97


class Learned(NamedTuple):
    """A machine that gives every training pair its target, and how it was found."""

    machine: Transducer
    strategy: str
    work: int
    budget_spent: bool
    """Whether the budget ran out before every state of `machine` had been merged or kept."""


class _Search:
    """One sample, and the budget that all attempts on it share."""

    def __init__(self, pairs: Sequence[Pair], budget: int | None, progress: Progress) -> None:
        self.examples = len(pairs)
        self._sources, self._targets = map(Side.of, zip(*pairs, strict=True))
        self._budget = budget or max(_LEAST_BUDGET, _BUDGET_PER_SYMBOL * len(self._sources.text))
        self._progress = progress
        self.left = self._budget

    def tree(self, strategy: Strategy) -> Numbers | None:
        return build_tree(self._sources, self._targets, aligned=strategy.aligned)

    def attempt(self, tree: Numbers, strategy: Strategy, budget: int, most_states: int) -> Merged:
        def report(work: int, states: int) -> None:
            self._progress(
                min(self._budget, self._budget - self.left + work),
                self._budget,
                f"{states:,} states",
            )

        merged = merge_states(tree, self._targets.text, strategy, (budget, most_states), report)
        self.left -= merged.work
        return merged

    def is_good(self, merged: Merged) -> bool:
        return merged.finished and merged.rare_edges <= _ERROR_TO_ACCEPT * self.examples

    def result(self, merged: Merged, strategy: str) -> Learned:
        machine = merged.as_transducer(self._sources, self._targets)
        return Learned(machine, strategy, self._budget - self.left, not merged.finished)


def learn_classically(pairs: Sequence[Pair], budget: int | None, progress: Progress) -> Learned:
    """OSTIA as Oncina, García and Vidal (1993) give it, on pairs with distinct sources."""
    search = _Search(pairs, budget, progress)
    tree = search.tree(_CLASSIC)
    assert tree is not None
    return search.result(search.attempt(tree, _CLASSIC, search.left, len(tree)), "classic")


def _veto_merges(search: _Search, strategy: Strategy, best: Merged) -> Merged:
    """Learn again with one merge forbidden at a time, and keep each veto that shrinks the machine.

    A wrong merge that the data did not yet contradict makes later examples look like exceptions,
    each with states of its own. Merges near the start affect the most, so they are tried first.
    """
    tree, tried, fruitless = search.tree(strategy), np.empty(0, np.int32), 0
    assert tree is not None
    while not search.is_good(best) and fruitless < _FRUITLESS_VETOES and search.left > best.work:
        untried = np.setdiff1d(best.merges, tried)
        if not len(untried):
            break
        tried = np.append(tried, untried[0])
        tree[untried[0], UNMERGEABLE] = 1
        merged = search.attempt(tree.copy(), strategy, search.left, 2 * best.states)
        if merged.finished and merged.size < _SHRINKAGE_TO_ACCEPT * best.size:
            best, fruitless = merged, 0
        else:
            tree[untried[0], UNMERGEABLE] = 0
            fruitless += 1
    return best


def learn_by_evidence(pairs: Sequence[Pair], budget: int | None, progress: Progress) -> Learned:
    """Try the strategies until one leaves hardly any example an edge of its own.

    Failing that, take the smallest of their machines and improve it while the budget lasts.
    """
    search = _Search(pairs, budget, progress)
    found: dict[str, Merged] = {}
    for name, strategy in _STRATEGIES.items():
        tree = search.tree(strategy) if search.left > 0 else None
        if tree is None:
            continue
        most_states = 2 * min((merged.states for merged in found.values()), default=len(tree))
        # A strategy that goes astray must leave something for those after it.
        found[name] = search.attempt(tree, strategy, search.left - search.left // 5, most_states)
        if search.is_good(found[name]):
            break
    name = min(found, key=lambda name: (not found[name].finished, found[name].size))
    best = found[name]
    if best.finished and not search.is_good(best):
        best = _veto_merges(search, _STRATEGIES[name], best)
    return search.result(best, name)
