"""The two searches: classic OSTIA, and the one that weighs evidence and keeps the smallest machine.

Both learners build the prefix tree of the pairs and merge its states in place, with a log to undo a
merge that fails. Output may be pushed back along any edge into a state that is not yet kept. A
final output that no example fixes stays unknown.

`ostia` makes the tree onward, takes states in order of length and then of symbols, and accepts the
first merge that contradicts no pair. One wrong merge on thin evidence can send it astray for good.

`ostia-evidence` takes the state that most examples pass through, and tries it against every kept
state.

1. A merge scores the output symbols on which both sides agree. It loses points for each edge that
   it contradicts from the first symbol, and for each push into a state where examples part ways.
2. The edge into the state may also hand output back to it, which finds the alignment as merging
   goes on.
3. The best merge must score about the square root of the state's examples. Otherwise the state is
   kept.

It tries four strategies in turn: one output symbol per input symbol, if the pairs allow that; the
onward tree with mild penalties; with strict ones; and the classic order. It stops at the first
machine with at most one single-example edge per 1,000 pairs. Each strategy may use four fifths of
the budget that is left. If none is that good, it takes the smallest machine and learns again with
one merge forbidden at a time, keeping each ban that shrinks the machine. All of this sees the
training pairs alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compolab.core.progress import Progress
from compolab.core.symbols import Pair
from compolab.fst import Transducer
from compolab.learners.ostia.fold import MergeStrategy
from compolab.learners.ostia.merged_machine import MergedMachine
from compolab.learners.ostia.merges import merge_states
from compolab.learners.ostia.prefix_tree import UNMERGEABLE, NumberedSequences, Numbers, build_tree

_CLASSIC = MergeStrategy(by_evidence=False, aligned=False, penalty=0)
_STRATEGIES = {
    "aligned": MergeStrategy(by_evidence=True, aligned=True, penalty=0),
    "evidence": MergeStrategy(by_evidence=True, aligned=False, penalty=2),
    "strict evidence": MergeStrategy(by_evidence=True, aligned=False, penalty=6),
    "classic": _CLASSIC,
}

_LEAST_BUDGET, _BUDGET_PER_SYMBOL = 50_000_000, 300
# The share of examples that have an edge to themselves estimates the error (Good 1953).
_ERROR_TO_ACCEPT = 0.001
_FRUITLESS_BANS = 80
_SHRINKAGE_TO_ACCEPT = 0.97


class LearnedMachine(NamedTuple):
    """A machine, and how it was found."""

    machine: Transducer
    strategy: str
    work: int
    budget_spent: bool
    """Whether the budget ran out before every state of `machine` had been merged or kept."""


class MergeSearch:
    """One sample, and the budget that all attempts on it share."""

    def __init__(self, pairs: Sequence[Pair], budget: int | None, progress: Progress) -> None:
        self.examples = len(pairs)
        self.sources, self.targets = map(NumberedSequences.of, zip(*pairs, strict=True))
        self._budget = budget or max(_LEAST_BUDGET, _BUDGET_PER_SYMBOL * len(self.sources.text))
        self._progress = progress
        self.left = self._budget

    def tree(self, strategy: MergeStrategy) -> Numbers | None:
        """The prefix tree, if the pairs have one of the kind that `strategy` needs."""
        return build_tree(self.sources, self.targets, aligned=strategy.aligned)

    def report(self, work: int, states: int) -> None:
        """Tell how far the attempt under way has come."""
        done = min(self._budget, self._budget - self.left + work)
        self._progress(done, self._budget, f"{states:,} states")

    def attempt(
        self, tree: Numbers, strategy: MergeStrategy, budget: int, most_states: int
    ) -> MergedMachine:
        """Merge the tree's states, within these limits."""
        limits = budget, most_states
        merged = merge_states(tree, self.targets.text, strategy, limits, self.report)
        self.left -= merged.work
        return merged

    def is_good(self, merged: MergedMachine) -> bool:
        """Whether hardly any example has an edge to itself."""
        return merged.finished and merged.rare_edges <= _ERROR_TO_ACCEPT * self.examples

    def result(self, merged: MergedMachine, strategy: str) -> LearnedMachine:
        """The machine with its symbols spelled out, and the work of all attempts."""
        machine = merged.as_transducer(self.sources, self.targets)
        return LearnedMachine(machine, strategy, self._budget - self.left, not merged.finished)


def learn_classically(
    pairs: Sequence[Pair], budget: int | None, progress: Progress
) -> LearnedMachine:
    """OSTIA as Oncina, García and Vidal (1993) give it, on pairs with distinct sources."""
    search = MergeSearch(pairs, budget, progress)
    tree = search.tree(_CLASSIC)
    assert tree is not None
    return search.result(search.attempt(tree, _CLASSIC, search.left, len(tree)), "classic")


def _forbid_merges(
    search: MergeSearch, strategy: MergeStrategy, best: MergedMachine
) -> MergedMachine:
    """Learn again with one merge forbidden at a time, and keep each ban that shrinks the machine.

    A wrong merge that the data did not yet contradict makes later examples look like exceptions,
    each with states of its own. Merges near the start affect the most, so they are tried first.
    """
    tree, tried, fruitless = search.tree(strategy), np.empty(0, np.int32), 0
    assert tree is not None
    while not search.is_good(best) and fruitless < _FRUITLESS_BANS and search.left > best.work:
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


def merge_by_evidence(
    search: MergeSearch, most_states: int | None = None
) -> tuple[MergedMachine, str]:
    """Try the strategies until one leaves hardly any example an edge of its own.

    Failing that, take the smallest of their machines and improve it while the budget lasts.
    """
    attempts: dict[str, MergedMachine] = {}
    for name, strategy in _STRATEGIES.items():
        tree = search.tree(strategy) if search.left > 0 else None
        if tree is None:
            continue
        limit = min(
            [most_states or len(tree), *(2 * merged.states for merged in attempts.values())]
        )
        # A strategy that goes astray must leave something for those after it.
        attempts[name] = search.attempt(tree, strategy, search.left - search.left // 5, limit)
        if search.is_good(attempts[name]):
            break
    name = min(attempts, key=lambda name: (not attempts[name].finished, attempts[name].size))
    best = attempts[name]
    if best.finished and not search.is_good(best):
        best = _forbid_merges(search, _STRATEGIES[name], best)
    return best, name


def learn_by_evidence(
    pairs: Sequence[Pair], budget: int | None, progress: Progress
) -> LearnedMachine:
    """The smallest machine that the strategies find, on pairs with distinct sources."""
    search = MergeSearch(pairs, budget, progress)
    return search.result(*merge_by_evidence(search))
