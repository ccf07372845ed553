"""Rules drawn from inside the rows, for which no row needs to be short.

Each row is taken apart in every way that keeps partners together, down to single words. Of all the
rules that this takes, EM keeps those that recur, since a word is likeliest if one rule always reads it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, pairwise

import numpy as np

from compolab.analysis.structure import Floats
from compolab.learners.grammar_induction.alphabet import CHILDREN, MOST_CHILDREN, TextPair
from compolab.learners.grammar_induction.expectation import Derivations
from compolab.learners.grammar_induction.forest import BudgetSpentError, Cuts, Edge
from compolab.learners.grammar_induction.occurrences import Occurrences
from compolab.learners.grammar_induction.search import by_length
from compolab.learners.grammar_induction.templates import MOST_WORDS, ROOT_PLACE, Template

_MOST_ROWS, _LONGEST_TARGET_SIDE, _ROUNDS, _FEWEST_USES = 150, 8, 20, 1.5
_STEPS_OF_AN_EDGE = 2 * _ROUNDS
"""Every round of EM visits it twice. Where words have no partners, the edges are soon too many."""


class _AllDerivations:
    """The derivations of pairs by any rules whose words belong together."""

    def __init__(self, occurrences: Occurrences, cuts: Cuts) -> None:
        self._occurrences, self._spend, self._partners = occurrences, cuts.spend, cuts.partners
        self.known: dict[TextPair, list[Edge]] = {}

    def _word_positions(self, phrases: Sequence[str]) -> Iterator[tuple[int, ...]]:
        """Which words or phrases the top rule may read: one, with some of those that it brings."""
        companions = self._occurrences.companions
        for head, phrase in enumerate(phrases):
            brought = set[str]().union(*(companions.get(word, ()) for word in phrase))
            others = [
                at for at, other in enumerate(phrases) if other != phrase and brought >= set(other)
            ]
            for count in range(min(MOST_WORDS, len(others) + 1)):
                for chosen in combinations(others, count):
                    self._spend(1)
                    if len({phrases[at] for at in chosen}) == count:
                        yield tuple(sorted((head, *chosen)))

    def _source_sides(self, source: str) -> Iterator[tuple[str, list[str]]]:
        """Each source side with the sources of its children, which are all that its words leave."""
        phrases = self._occurrences.phrases.split(source)
        for positions in dict.fromkeys(self._word_positions(phrases)):
            side, parts = "", list[str]()
            for before, at in pairwise((-1, *positions, len(phrases))):
                if part := "".join(phrases[before + 1 : at]):
                    side += chr(len(parts))
                    parts.append(part)
                side += "".join(phrases[at : at + 1])
            if len(parts) <= MOST_CHILDREN:
                yield side, parts

    def _target_sides(
        self, target: str, own_mask: int, masks: Sequence[int]
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """Each target side that has just the partners of the rule's words, with its children's targets."""
        bits = [self._partners.of_token.get(token, 0) for token in target]
        waiting = [(0, "", dict[str, str](), 0)]
        while waiting:
            start, side, pieces, written = waiting.pop()
            self._spend(1)
            if start == len(target):
                if len(pieces) == len(masks) and written == own_mask:
                    yield side, pieces
            elif len(side) < _LONGEST_TARGET_SIDE:
                if not bits[start] & ~own_mask:
                    waiting.append((start + 1, side + target[start], pieces, written | bits[start]))
                for child, mask in zip(CHILDREN, masks, strict=False):
                    if child in pieces:
                        if target.startswith(piece := pieces[child], start):
                            waiting.append((start + len(piece), side + child, pieces, written))
                        continue
                    found = 0
                    for end in range(start + 1, len(target) + 1):
                        if (found := found | bits[end - 1]) & ~mask:
                            break
                        if found == mask:
                            bound = pieces | {child: target[start:end]}
                            waiting.append((end, side + child, bound, written))

    def _tops(self, pair: TextPair) -> Iterator[Edge]:
        of_source = self._partners.of_source
        for read, parts in self._source_sides(pair[0]):
            masks = list(map(of_source, parts))
            for written, pieces in self._target_sides(pair[1], of_source(read), masks):
                children = zip(parts, CHILDREN, strict=False)
                yield Template(read, written), tuple((part, pieces[own]) for part, own in children)

    def edges(self, pair: TextPair) -> list[Edge]:
        """The rules that can be at the top of the pair, each with children that have derivations too."""
        if pair not in self.known:
            self.known[pair] = [edge for edge in self._tops(pair) if all(map(self.edges, edge[1]))]
            self._spend(_STEPS_OF_AN_EDGE * len(self.known[pair]))
        return self.known[pair]


def rules_of_inner_spans(
    pairs: Sequence[TextPair], occurrences: Occurrences, cuts: Cuts
) -> list[Template]:
    """The rules that recur in the shortest rows, or in as many of those as the budget allows."""
    forest, derived = _AllDerivations(occurrences, cuts), list[TextPair]()
    with suppress(BudgetSpentError):
        derived += filter(forest.edges, sorted(pairs, key=by_length)[:_MOST_ROWS])
    if not derived:
        return []
    rules = sorted({rule for edges in forest.known.values() for rule, _ in edges})
    # Nothing is known of places yet, so all count as one.
    derivations = Derivations(derived, forest.edges, rules, lambda *_: ROOT_PLACE)
    uses: Floats = np.ones((1, len(rules)))
    for _ in range(_ROUNDS):
        uses = derivations.expected_uses(np.log(uses / uses.sum() + 1e-12))
    return [rule for rule, count in zip(rules, uses[0], strict=True) if count >= _FEWEST_USES]
