"""Which rule may stand in which place. That takes the part of nonterminals, and chooses between parses."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from compolab.analysis.structure import Floats
from compolab.learners.grammar_induction.alphabet import TextPair
from compolab.learners.grammar_induction.decoder import Cell, Decoder
from compolab.learners.grammar_induction.expectation import Derivations
from compolab.learners.grammar_induction.forest import BudgetSpentError, Cuts, Forest
from compolab.learners.grammar_induction.templates import Template, first_places

SEEN = 0.5
"""The expected uses from which a rule counts as seen in a place."""

_ROUNDS, _PRIOR_ROWS, _OF_ANY_PLACE = 20, 0.1, 0.001
_LEAST_PRIOR = 0.1
"""New rows need not be like the training rows, so however many those are, analogy keeps this weight."""
_RIVALS, _MOST_REFUTING, _LONGEST_REFUTING, _IF_REFUTED = 4, 600, 12, 1e-6
_MOST_SUSPECTS, _BARRED_SCORE = 300, -200


def _smoothed(counts: Floats, least_prior: float = 0) -> Floats:
    """The chance of each rule in each place. A new one is likelier if similar places have it."""
    seen = counts + 1e-12
    by_place, by_rule = seen / seen.sum(1, keepdims=True), seen / seen.sum(0)
    alike = (by_place @ by_rule.T) @ by_place
    prior = (1 - _OF_ANY_PLACE) * alike + _OF_ANY_PLACE / max(1, counts.shape[1])
    trust = np.maximum(least_prior, _PRIOR_ROWS / (counts.sum(1, keepdims=True) + _PRIOR_ROWS))
    chances: Floats = (1 - trust) * by_place + trust * prior
    return chances


@dataclass(frozen=True)
class Places:
    """What training showed of each rule in each place."""

    counts: Floats
    """Its expected uses, as (places, rules)."""
    refuted: list[Cell] = field(default_factory=list)
    """Where it would have given a training source a second, wrong target."""

    @cached_property
    def scores(self) -> Floats:
        """Its log-probability."""
        chances = _smoothed(self.counts, _LEAST_PRIOR)
        for cell in self.refuted:
            chances[cell] *= _IF_REFUTED
        return np.log(chances)


class _Misreading(NamedTuple):
    """A reading of a training source that has a wrong target."""

    cells: set[Cell]
    suspects: set[Cell]
    """Those of its cells that the right reading lacks."""


def _misreadings(decoder: Decoder, pairs: Sequence[TextPair]) -> list[_Misreading]:
    """Those of short rows, as far as the budget allows."""
    found, short = [], [pair for pair in pairs if len(pair[0]) <= _LONGEST_REFUTING]
    with suppress(BudgetSpentError):
        for source, target in short[:_MOST_REFUTING]:
            cells = {each.target: set(decoder.cells(each)) for each in decoder.readings(source)}
            right = cells.pop(target, set())
            found += [_Misreading(wrong, wrong - right) for wrong in cells.values()]
    return found


def _expected_uses(derivations: Derivations, counts: Floats, barred: Iterable[Cell]) -> Floats:
    """One round of EM, in which a row has a barred cell only if it has no other derivation."""
    scores = np.log(_smoothed(counts))
    for cell in barred:
        scores[cell] = _BARRED_SCORE
    return derivations.expected_uses(scores)


def _needless(
    derivations: Derivations, counts: Floats, misreadings: Sequence[_Misreading], barred: set[Cell]
) -> set[Cell]:
    """Seen cells that let a source be misread, and that all rows can do without, the rarest first.

    Where two groupings give one target, as "the (cat on X)" and "(the cat) on X" do, EM may keep both.
    Together they can then nest in a way that neither allows alone.
    """
    attested = [each for each in misreadings if all(counts[cell] >= SEEN for cell in each.cells)]
    suspects = {cell for each in attested for cell in each.suspects}
    needless = set[Cell]()
    for cell in sorted(suspects, key=lambda cell: (counts[cell], cell))[:_MOST_SUSPECTS]:
        if any(cell in each.suspects and needless.isdisjoint(each.cells) for each in attested):
            trial = {*barred, *needless, cell}
            uses = _expected_uses(derivations, counts, trial)
            if sum(uses[other] for other in trial) < SEEN:
                needless.add(cell)
    return needless


def learn_places(
    rules: Sequence[Template], pairs: Sequence[TextPair], cuts: Cuts, checks: Sequence[Cuts]
) -> Places:
    """From the pairs that the rules derive, or from as many of the first as the budget allows.

    Each of `checks` is the budget of one search for misreadings. EM is run again between two of them.
    """
    forest, derived, firsts = Forest(rules, cuts), list[TextPair](), first_places(rules)
    with suppress(BudgetSpentError):
        derived += filter(forest.edges, pairs)
    if not derived:
        return Places(np.zeros((firsts[-1], len(rules))))
    derivations = Derivations(
        derived, forest.edges, rules, lambda rule, child: firsts[rule] + child
    )
    barred = set[Cell]()
    for check in checks:
        counts: Floats = np.ones((firsts[-1], len(rules)))
        for _ in range(_ROUNDS):
            counts = _expected_uses(derivations, counts, barred)
        counts = counts.round(3)
        scores = Places(counts, sorted(barred)).scores
        misreadings = _misreadings(Decoder(rules, scores, _RIVALS, check.spend), derived)
        if check is checks[-1] or not (more := _needless(derivations, counts, misreadings, barred)):
            break
        barred |= more
    # A source has one target. So a misreading that needs just one unseen cell rules that cell out.
    unseen = ({cell for cell in each.cells if counts[cell] < SEEN} for each in misreadings)
    return Places(counts, sorted(barred.union(*(cells for cells in unseen if len(cells) == 1))))
