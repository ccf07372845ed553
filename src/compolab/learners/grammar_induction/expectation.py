"""How often each rule is expected to be used, over all derivations of some pairs."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from compolab.analysis.structure import Floats
from compolab.learners.grammar_induction.alphabet import TextPair
from compolab.learners.grammar_induction.forest import Edge
from compolab.learners.grammar_induction.templates import ROOT_PLACE, Template


class Derivations:
    """The derivations of pairs that all have one, packed into arrays for the inside-outside algorithm.

    `edges` gives the ways to derive a pair, and `place_of` the place of a rule's child from their numbers.
    """

    def __init__(
        self,
        pairs: Sequence[TextPair],
        edges: Callable[[TextPair], Sequence[Edge]],
        rules: Sequence[Template],
        place_of: Callable[[int, int], int],
    ) -> None:
        numbers = {rule: number for number, rule in enumerate(rules)}
        # An edge is a rule with a slot for each child. A slot is a place with the edges that can fill it.
        edge_rules: list[int] = []
        edges_of: dict[TextPair, list[int]] = {}
        levels: dict[int, tuple[list[int], list[int], list[int], list[int]]] = defaultdict(
            lambda: ([], [], [], [])
        )

        def add_slot(level: int, parent: int, place: int, pair: TextPair) -> None:
            fillers, (parents, places, slots, children) = numbered(pair), levels[level]
            slots += [len(parents)] * len(fillers)
            children += fillers
            parents.append(parent)
            places.append(place)

        def numbered(pair: TextPair) -> list[int]:
            if pair not in edges_of:
                edges_of[pair] = []
                for rule, children in edges(pair):
                    edges_of[pair].append(edge := len(edge_rules))
                    edge_rules.append(numbers[rule])
                    for child, part in enumerate(children):
                        add_slot(len(pair[0]), edge, place_of(numbers[rule], child), part)
            return edges_of[pair]

        top = 1 + max((len(source) for source, _ in pairs), default=0)
        for pair in pairs:
            edge_rules.append(0)
            add_slot(top, len(edge_rules) - 1, ROOT_PLACE, pair)
        self._rule_of, self._roots = np.array(edge_rules, int), levels[top][0]
        # A child's source is shorter than its parent's, so the lengths give an order to work in.
        self._levels = [
            [np.array(column, int) for column in levels[level]] for level in sorted(levels)
        ]

    def expected_uses(self, scores: Floats) -> Floats:
        """Those of each rule in each place, given its log-probability there. Both are (places, rules)."""
        rule_of, shares = self._rule_of, []
        inside, uses = np.zeros(len(rule_of)), np.zeros(len(rule_of))
        for parents, places, slots, children in self._levels:
            weights = scores[places[slots], rule_of[children]] + inside[children]
            totals = np.logaddexp.reduceat(weights, np.flatnonzero(np.diff(slots, prepend=-1)))
            np.add.at(inside, parents, totals)
            shares.append(np.exp(weights - totals[slots]))
        counts = np.zeros_like(scores)
        uses[self._roots] = 1
        for (parents, places, slots, children), share in zip(
            self._levels[::-1], shares[::-1], strict=True
        ):
            expected = uses[parents[slots]] * share
            np.add.at(uses, children, expected)
            np.add.at(counts, (places[slots], rule_of[children]), expected)
        return counts
