"""Untyped rules, and the ways in which one can be the top of a source or of a pair."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import NamedTuple

from compolab.learners.grammar_induction.alphabet import ANYTHING, CHILDREN, TextPair
from compolab.learners.grammar_induction.partners import Partners

MOST_WORDS = 4
"""The most words that a rule reads, where a fixed phrase counts as one."""

ROOT_PLACE = 0
"""A place is where a rule can stand: at the root, or as one child of one rule."""


class Template(NamedTuple):
    """A rule whose children may be anything. They are numbered from the left of its source."""

    source: str
    target: str

    @property
    def arity(self) -> int:
        """How many children it has."""
        return sum(item in CHILDREN for item in self.source)

    @property
    def size(self) -> int:
        """Its length in symbols."""
        return 1 + len(self.source) + len(self.target)

    @property
    def anchor(self) -> str:
        """The first word that it reads, if it reads any."""
        return self.source.lstrip(CHILDREN)[:1]

    def written(self, children: tuple[str, ...]) -> str:
        """Its target, given those of its children."""
        return self.target.translate(dict(enumerate(children)))


class RuleIndex:
    """Finds the rules that a source could have at its top, without trying them all."""

    def __init__(self, rules: Sequence[Template]) -> None:
        self._words: dict[str, list[int]] = defaultdict(list)
        self._by_anchor: dict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            alike = self._by_anchor[rule.anchor] if rule.arity else self._words[rule.source]
            alike.append(number)

    def __call__(self, source: str) -> list[int]:
        """Their numbers, with those of the rules that have no children first."""
        numbers = list(self._words.get(source, ()))
        for anchor in (*dict.fromkeys(source), ""):
            numbers += self._by_anchor.get(anchor, ())
        return numbers


def first_places(rules: Sequence[Template]) -> list[int]:
    """The number of each rule's first place for a child, and at the end the number of all places."""
    return list(accumulate((rule.arity for rule in rules), initial=ROOT_PLACE + 1))


@lru_cache(10_000)
def _leading_words(pattern: str) -> str:
    return "".join(takewhile(lambda item: item not in CHILDREN, pattern))


def source_cuts(
    pattern: str, text: str, is_part: Callable[[str], object] = bool
) -> Iterator[tuple[str, ...]]:
    """Each way in which the children of a source side can read the text, as parts that pass the test."""
    words = _leading_words(pattern)
    if not text.startswith(words) or not (pattern[-1:] in CHILDREN or text.endswith(pattern[-1])):
        return
    pattern, text = pattern[len(words) :], text[len(words) :]
    if len(pattern) <= 1:
        if bool(pattern) == bool(text) and (not text or is_part(text)):
            yield (text,) if pattern else ()
        return
    following = pattern[1]
    for end in range(1, len(text) - len(pattern) + 2):
        if (text[end] == following or following in CHILDREN) and is_part(first := text[:end]):
            yield from ((first, *rest) for rest in source_cuts(pattern[1:], text[end:], is_part))


def pair_cuts(
    pattern: str, text: str, sources: tuple[str, ...], partners: Partners
) -> Iterator[tuple[TextPair, ...]]:
    """Each way in which a target side can write the text, as the pairs of children with these sources."""
    masks = list(map(partners.of_source, sources))

    def match(place: int, start: int, bound: dict[str, str]) -> Iterator[dict[str, str]]:
        while place < len(pattern) and ((item := pattern[place]) not in CHILDREN or item in bound):
            if not text.startswith(known := bound.get(item, item), start):
                return
            place, start = place + 1, start + len(known)
        if place == len(pattern):
            yield from [bound] if start == len(text) else ()
            return
        wanted, found = masks[ord(item)], 0
        for end in range(start + 1, len(text) - (len(pattern) - place) + 2):
            if (found := found | partners.of_token.get(text[end - 1], 0)) & ~wanted:
                return
            if found == wanted:
                yield from match(place + 1, end, bound | {item: text[start:end]})

    for bound in match(0, 0, {}) if text != ANYTHING else [{}]:
        yield tuple(
            (source, bound.get(child, ANYTHING))
            for child, source in zip(CHILDREN, sources, strict=False)
        )
