"""All derivations of some pairs under a set of untyped rules."""

from collections.abc import Iterable, Iterator
from copy import copy

from compolab.learners.grammar_induction.alphabet import ANYTHING, TextPair
from compolab.learners.grammar_induction.partners import Partners
from compolab.learners.grammar_induction.templates import (
    RuleIndex,
    Template,
    pair_cuts,
    source_cuts,
)

Edge = tuple[Template, tuple[TextPair, ...]]
"""A rule, with the pairs of its children."""


class BudgetSpentError(Exception):
    """The search has taken all the steps that it may."""


class Cuts:
    """Remembers how each rule cuts each pair, which no change of the grammar alters, and counts steps."""

    def __init__(self, partners: Partners, budget: int) -> None:
        self.partners, self.budget, self.steps = partners, budget, 0
        self._known: dict[tuple[Template, TextPair], tuple[tuple[TextPair, ...], ...]] = {}

    def share(self, share: float) -> "Cuts":
        """One with that share of the budget. Both remember what either finds."""
        other = copy(self)
        other.budget, other.steps = int(share * self.budget), 0
        return other

    def spend(self, steps: int) -> None:
        """Count some work."""
        self.steps += steps
        if self.steps > self.budget:
            raise BudgetSpentError

    def __call__(self, template: Template, pair: TextPair) -> tuple[tuple[TextPair, ...], ...]:
        """The children's pairs, for each way in which the rule can be the top of the pair."""
        if (cuts := self._known.get((template, pair))) is None:
            found: list[tuple[TextPair, ...]] = []
            for sources in source_cuts(template.source, pair[0]):
                found += pair_cuts(template.target, pair[1], sources, self.partners)
                self.spend(1)
            self.spend(len(pair[0]) + len(found))
            cuts = self._known[template, pair] = tuple(found)
        return cuts


class Forest:
    """The derivations that one set of rules allows, found from the top down as they are asked for."""

    def __init__(self, rules: Iterable[Template], cuts: Cuts) -> None:
        self.rules, self.cuts = list(rules), cuts
        self._index = RuleIndex(self.rules)
        self._first: dict[TextPair, Edge | None] = {}
        self._all: dict[TextPair, list[Edge]] = {}

    def tops(self, pair: TextPair) -> Iterator[Edge]:
        """Each way to put a rule at the top of the pair, whether or not its children can be derived."""
        self.cuts.spend(1)
        for rule in map(self.rules.__getitem__, self._index(pair[0])):
            if rule.arity:
                for children in self.cuts(rule, pair):
                    yield rule, children
            elif pair[1] in (rule.target, ANYTHING):
                yield rule, ()

    def _derivable_tops(self, pair: TextPair) -> Iterator[Edge]:
        return (edge for edge in self.tops(pair) if all(map(self.derives, edge[1])))

    def edges(self, pair: TextPair) -> list[Edge]:
        """Those whose children can be. After this, the edges of its parts take no more steps."""
        if pair not in self._all:
            found = list(self._derivable_tops(pair))
            for _, children in found:
                for child in children:
                    self.edges(child)
            self._all[pair] = found
        return self._all[pair]

    def derives(self, pair: TextPair) -> bool:
        """Whether the pair has a derivation."""
        if pair not in self._first:
            self._first[pair] = next(self._derivable_tops(pair), None)
        return self._first[pair] is not None

    def rules_used(self, pair: TextPair) -> set[Template]:
        """Those of one derivation of a pair that has one."""
        edge = self._first[pair] if self.derives(pair) else None
        return {edge[0]}.union(*map(self.rules_used, edge[1])) if edge else set()
