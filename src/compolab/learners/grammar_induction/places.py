"""Which rule may stand in which place. That takes the part of nonterminals, and chooses between parses."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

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


def _count(forest: Forest, pairs: Sequence[TextPair]) -> Floats:
    """The expected uses of each rule in each place, as (places, rules), by EM."""
    firsts = first_places(forest.rules)
    derivations = Derivations(
        pairs, forest.edges, forest.rules, lambda rule, child: firsts[rule] + child
    )
    counts: Floats = np.ones((firsts[-1], len(forest.rules)))
    for _ in range(_ROUNDS):
        counts = derivations.expected_uses(np.log(_smoothed(counts)))
    return counts


def _refuted(decoder: Decoder, counts: Floats, pairs: Sequence[TextPair]) -> list[Cell]:
    """A source has one target. So a wrong reading that needs just one unseen cell rules that cell out."""
    refuted, short = set[Cell](), [pair for pair in pairs if len(pair[0]) <= _LONGEST_REFUTING]
    with suppress(BudgetSpentError):
        for source, target in short[:_MOST_REFUTING]:
            for wrong in (each for each in decoder.readings(source) if each.target != target):
                unseen = {cell for cell in decoder.cells(wrong) if counts[cell] < SEEN}
                refuted.update(unseen if len(unseen) == 1 else ())
    return sorted(refuted)


def learn_places(
    rules: Sequence[Template], pairs: Sequence[TextPair], cuts: Cuts, refuting: Cuts
) -> Places:
    """From the pairs that the rules derive, or from as many of the first as the budget allows."""
    forest, derived = Forest(rules, cuts), list[TextPair]()
    with suppress(BudgetSpentError):
        derived += filter(forest.edges, pairs)
    if not derived:
        return Places(np.zeros((first_places(rules)[-1], len(rules))))
    counts = _count(forest, derived).round(3)
    decoder = Decoder(rules, Places(counts).scores, _RIVALS, refuting.spend)
    return Places(counts, _refuted(decoder, counts, derived))
