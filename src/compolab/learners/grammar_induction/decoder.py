"""The likeliest derivations of a source."""

from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from itertools import product
from math import inf
from typing import NamedTuple

from compolab.analysis.structure import Floats
from compolab.learners.grammar_induction.templates import (
    ROOT_PLACE,
    RuleIndex,
    Template,
    first_places,
    source_cuts,
)

LONGEST_SOURCE, LONGEST_TARGET = 200, 5000

_MOST_REMEMBERED = 100_000

Cell = tuple[int, int]
"""A place, and the rule that stands in it."""


class Reading(NamedTuple):
    """A derivation, with its log-probability."""

    score: float
    rule: int
    source: str
    target: str
    children: tuple["Reading", ...]


class Decoder:
    """Viterbi's search from the top down, over the ways in which each rule's words can cut a source.

    `scores` has the log-probability of each rule in each place, which is minus infinity where it may
    not stand. Up to `count` readings are kept of each part, and sources share those of their parts.
    Its work is told to `spend`, which may end it by raising an error.
    """

    def __init__(
        self,
        rules: Sequence[Template],
        scores: Floats,
        count: int = 1,
        spend: Callable[[int], object] = int,
    ) -> None:
        self._spend = spend
        self._rules, self._firsts = rules, first_places(rules)
        self._scores, self._count = scores.tolist(), count
        self._index = RuleIndex(rules)
        self._of_text: dict[str, list[Reading]] = {}
        self._in_place: dict[tuple[str, int], list[Reading]] = {}

    def readings(self, source: str) -> list[Reading]:
        """Those with different targets, the likeliest first."""
        if len(self._of_text) + len(self._in_place) > _MOST_REMEMBERED:
            self._of_text, self._in_place = {}, {}
        return self._placed(source, ROOT_PLACE) if len(source) <= LONGEST_SOURCE else []

    def cells(self, reading: Reading, place: int = ROOT_PLACE) -> Iterator[Cell]:
        """Each of its rules with its place."""
        yield place, reading.rule
        for own_place, child in enumerate(reading.children, self._firsts[reading.rule]):
            yield from self.cells(child, own_place)

    def _best(self, readings: list[Reading]) -> list[Reading]:
        if len(readings) < 2:
            return readings
        by_target = {reading.target: reading for reading in sorted(readings)}
        return nlargest(self._count, by_target.values())

    def _placed(self, text: str, place: int) -> list[Reading]:
        if (found := self._in_place.get((text, place))) is None:
            scores = self._scores[place]
            found = self._in_place[text, place] = self._best(
                [
                    Reading(each.score + scores[each.rule], *each[1:])
                    for each in self._read(text)
                    if scores[each.rule] > -inf
                ]
            )
        return found

    def _by_rule(self, text: str, number: int) -> list[Reading]:
        rule, found = self._rules[number], []
        for parts in source_cuts(rule.source, text, self._read):
            places = enumerate(parts, self._firsts[number])
            for children in product(*(self._placed(part, place) for place, part in places)):
                self._spend(1)
                target = rule.written(tuple(child.target for child in children))
                if len(target) <= LONGEST_TARGET:
                    score = sum(child.score for child in children)
                    found.append(Reading(score, number, text, target, children))
        return self._best(found)

    def _read(self, text: str) -> list[Reading]:
        if (found := self._of_text.get(text)) is None:
            numbers = self._index(text)
            self._spend(len(numbers))
            found = self._of_text[text] = [
                reading for number in numbers for reading in self._by_rule(text, number)
            ]
        return found
