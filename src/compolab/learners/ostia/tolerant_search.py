"""The search of `ostia-tolerant`: the alignment and the noise that leave the fewest rows unexplained.

One wrong row would push back the output of a whole onward tree, so this learner folds no rows
together. Each row waits at the first arc on its way that is undecided, and the busiest such arc is
decided next.

1. Its rows vote on its output, token by token. The output ends where the dissent is too large for
   noise, or goes with one next symbol. Where the lengths allow it, each symbol writes one token
   instead, or the end writes the only one.
2. The rows are walked on from each state. A state is refuted when more of them dissent than the
   tolerated noise explains, either overall or among those with the same next one to three symbols.
   The arc leads to the state that foretells the most tokens, or else to a new one.
3. Arcs that errors gather behind are decided again, now on all the rows that cross them.

It starts by tolerating 10% of wrong rows, and stops if the rejected rows fail all over the machine,
as noise does. Otherwise it tries tolerances that follow from the share rejected, then doing without
the least visited states, and last the search of `ostia-evidence`. It keeps the machine with the
fewest rejected rows and single-row arcs, with a price on each state, and minimises it.
"""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from compolab.core.progress import Progress
from compolab.core.symbols import Pair
from compolab.fst import minimize
from compolab.learners.ostia.count_attempt import CountedMachine, CountingSample
from compolab.learners.ostia.merged_machine import MergedMachine
from compolab.learners.ostia.prefix_tree import Numbers
from compolab.learners.ostia.search import LearnedMachine, MergeSearch, merge_by_evidence
from compolab.learners.ostia.votes import ONWARD

_AT_THE_END = "votes at the end"
_WIDTHS = {"aligned votes": 1, _AT_THE_END: 0, "onward votes": ONWARD}
_FIRST_NOISE, _MOST_NOISE = 0.1, 0.6
_NOISE_FACTORS = 1.25, 1 / 4, 1 / 16
"""The tolerances that are tried after the first, in shares of the rows that are rejected so far."""
_REPAIRS = 3
_ROWS_PER_STATE = 2
# Noise spoils a minority of the rows, and a far smaller one if they all fail at the same few arcs.
_MOST_EXCEPTIONS, _MOST_UNEVEN_EXCEPTIONS = 1 / 2, 1 / 4


class Rejections(NamedTuple):
    """The training rows that a machine gets wrong."""

    rows: int
    are_exceptions: bool
    """Whether they can be put down to noise, and not to a pattern that the machine lacks."""


def _cost(merged: MergedMachine, rejected: int) -> int:
    """The rows that a machine rejects or only memorises, and a price for each state.

    That rises with the noise, since a state can then win some rows by chance.
    """
    return rejected + merged.rare_edges + (_ROWS_PER_STATE + isqrt(rejected) // 4) * merged.states


class _Attempt(NamedTuple):
    cost: int
    counted: CountedMachine
    strategy: str
    noise: float


class _TolerantSearch(MergeSearch):
    """A search that may also merge on counts, and remembers its cheapest attempt."""

    def __init__(
        self, pairs: Sequence[Pair], budget: int | None, progress: Progress, most_states: int
    ) -> None:
        super().__init__(pairs, budget, progress)
        self._sample, self._most_states = CountingSample(self.sources, self.targets), most_states
        self.best: _Attempt | None = None

    def rows_of_other_length(self, strategy: str) -> int:
        """The rows whose lengths rule out this strategy. At the end, a single token is written."""
        read, written = np.diff(self.sources.bounds), np.diff(self.targets.bounds)
        width = _WIDTHS[strategy]
        return 0 if width == ONWARD else int((written != (read if width else 1)).sum())

    def most_states(self) -> int:
        """With more, a machine would cost more than one that has been found."""
        useful = self.best.cost // _ROWS_PER_STATE if self.best else self._most_states
        return max(1, min(self._most_states, useful))

    def _count(self, strategy: str, noise: float, states: int, given: Numbers | None) -> _Attempt:
        # An attempt that goes astray must leave something for those after it.
        limits = self.left - self.left // 2, states
        counted = self._sample.count(_WIDTHS[strategy], noise, limits, given)
        self.report(counted.merged.work, counted.merged.states)
        self.left -= counted.merged.work
        attempt = _Attempt(_cost(counted.merged, counted.rejected), counted, strategy, noise)
        if not self.best or attempt.cost < self.best.cost:
            self.best = attempt
        return attempt

    def count(self, strategy: str, noise: float) -> _Attempt:
        """Merge on counts, decide the suspect arcs again, and return the best attempt so far.

        An arc is first decided on the few rows that have reached it, and then on all that cross it.
        """
        states = self.most_states()
        last = self._count(strategy, noise, states, None)
        for _ in range(_REPAIRS):
            if not (last.counted.is_suspect.any() and last.counted.merged.finished):
                break
            repaired = self._count(strategy, noise, states, last.counted.without_suspects())
            if repaired.cost >= last.cost:
                break
            last = repaired
        return self.best or last

    def prune(self, last: _Attempt) -> _Attempt:
        """Do without ever busier states, and return the best attempt so far.

        Errors that a few related rows share earn states, which then answer new rows badly.
        """
        least_visits, allowed = 2, last.cost + last.cost // 10
        while last.cost <= allowed and len(last.counted.arcs) > 1 and self.left > 0:
            least_visits *= 2
            if len(arcs := last.counted.without_states(least_visits)) < len(last.counted.arcs):
                last = self._count(last.strategy, last.noise, len(arcs), arcs)
        return self.best or last


def learn_tolerantly(
    pairs: Sequence[Pair], budget: int | None, progress: Progress, most_states: int | None = None
) -> tuple[LearnedMachine, Rejections]:
    """The cheapest machine that it finds for pairs with distinct sources, and what that rejects.

    It tries each alignment, other tolerances, fewer states, and last rejecting no row at all. It
    stops at a machine whose rejected rows look like noise, and which memorises hardly any.
    """
    rows = len(pairs)
    search = _TolerantSearch(pairs, budget, progress, most_states or rows)
    # A width that a tenth of the rows contradict is a worse first guess than none.
    strategies = sorted(_WIDTHS, key=lambda name: 10 * search.rows_of_other_length(name) > rows)
    first, *others = strategies if search.rows_of_other_length(_AT_THE_END) else [_AT_THE_END]
    best = search.count(first, _FIRST_NOISE)
    for strategy in others:
        if not best.counted.is_settled and search.rows_of_other_length(strategy) < best.cost:
            best = search.count(strategy, _FIRST_NOISE)
    for factor in _NOISE_FACTORS:
        if not best.counted.is_settled and search.left > 0:
            noise = min(factor * best.counted.rejected / rows, _MOST_NOISE)
            best = search.count(best.strategy, noise)
    is_done = best.counted.is_settled and search.is_good(best.counted.merged)
    best = best if is_done else search.prune(best)
    merged, strategy, rejected = best.counted.merged, best.strategy, best.counted.rejected
    if not is_done and search.left > 0:
        exact, name = merge_by_evidence(search, min(search.most_states(), 2 * merged.states + 50))
        if exact.finished and _cost(exact, 0) <= best.cost:
            merged, strategy, rejected = exact, name, 0
    learned = search.result(merged, strategy)
    most = _MOST_EXCEPTIONS if best.counted.errs_evenly else _MOST_UNEVEN_EXCEPTIONS
    rejections = Rejections(rejected, are_exceptions=rejected < most * rows)
    return learned._replace(machine=minimize(learned.machine)), rejections
