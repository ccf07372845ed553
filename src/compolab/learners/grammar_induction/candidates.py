"""The rules of which any one would complete the derivation of a pair."""

from collections.abc import Iterator
from typing import NamedTuple

from compolab.learners.grammar_induction.alphabet import ANYTHING, CHILDREN, MOST_CHILDREN, TextPair
from compolab.learners.grammar_induction.forest import Forest
from compolab.learners.grammar_induction.phrases import Phrases
from compolab.learners.grammar_induction.templates import MOST_WORDS, Template

_Part = tuple[int, int, str]
"""The start and the end of a derivable part of a source, and its target."""


class Strategy(NamedTuple):
    """What the rules that a search may add look like."""

    allows_neighbours: bool = False
    """Whether two children may have no word between them, which also lets any word pass for a child."""
    allows_dropping: bool = False
    """Whether a rule may leave a child unwritten."""
    most_common_word: float = 1
    """A word in a greater share of the rows is not guessed to mean anything alone, as "the" does not."""
    starts_from_inner_spans: bool = False
    """Whether it starts from the rules that the rows' inner spans suggest, and not from words alone."""


class Candidates:
    """Finds them for one state of the grammar.

    Known rules are taken off the top of the pair for as long as just one child lacks a derivation.
    At each such gap, a candidate is what is left once some derivable parts become its children.
    """

    def __init__(self, forest: Forest, strategy: Strategy, phrases: Phrases) -> None:
        self._phrases = phrases
        self._forest, self._least_gap = forest, int(not strategy.allows_neighbours)
        self._unwritten = [ANYTHING] * strategy.allows_dropping
        self._found: dict[TextPair, frozenset[Template]] = {}

    def __call__(self, pair: TextPair) -> frozenset[Template]:
        """Those of a pair that has no derivation."""
        if pair[1] == ANYTHING:
            return frozenset()
        if pair not in self._found:
            found = set(self._at_top(pair))
            for _, children in self._forest.tops(pair):
                gaps = {child for child in children if not self._forest.derives(child)}
                found.update(self(gaps.pop()) if len(gaps) == 1 else ())
            self._found[pair] = frozenset(found)
        return self._found[pair]

    def _parts(self, pair: TextPair) -> list[list[_Part]]:
        """By their start."""
        (source, target), partners = pair, self._forest.cuts.partners
        pieces: dict[int, dict[str, None]] = {}
        for start in range(len(target)):
            for end in range(start + 1, len(target) + 1):
                pieces.setdefault(partners.of_target(piece := target[start:end]), {})[piece] = None
        self._forest.cuts.spend(len(target) ** 2 // 8 + len(source))
        return [
            [
                (start, end, piece)
                for end in range(start + 1, len(source) + (start > 0))
                for piece in (
                    *pieces.get(partners.of_source(source[start:end]), ()),
                    *self._unwritten,
                )
                if self._forest.derives((source[start:end], piece))
            ]
            for start in range(len(source))
        ]

    def _at_top(self, pair: TextPair) -> Iterator[Template]:
        source, parts = pair[0], self._parts(pair)
        phrases = self._phrases.split(source)
        phrase_at = [number for number, phrase in enumerate(phrases) for _ in phrase]

        def words_in(start: int, end: int) -> int:
            return phrase_at[end - 1] - phrase_at[start] + 1 if start < end else 0

        def extend(
            place: int, read: str, pieces: tuple[str, ...], words: int
        ) -> Iterator[Template]:
            self._forest.cuts.spend(1)
            if words + words_in(place, len(source)) <= MOST_WORDS:
                for target in _targets(pair[1], pieces):
                    yield Template(read + source[place:], target)
            first = place + (self._least_gap if pieces else 0)
            for start in range(first, len(source)):
                if (more_words := words + words_in(place, start)) > MOST_WORDS:
                    break
                for _, end, piece in parts[start] if len(pieces) < MOST_CHILDREN else ():
                    longer = read + source[place:start] + CHILDREN[len(pieces)]
                    yield from extend(end, longer, (*pieces, piece), more_words)

        return extend(0, "", (), 0)


def _targets(text: str, pieces: tuple[str, ...]) -> Iterator[str]:
    """The target side in which each child stands for all its copies, unless two children are alike."""
    if len(set(pieces)) < len(pieces):
        return
    for child in sorted(range(len(pieces)), key=lambda child: -len(pieces[child])):
        if pieces[child] not in text and pieces[child] != ANYTHING:
            return
        text = text.replace(pieces[child], CHILDREN[child])
    yield text
