"""What the co-occurrence of words and tokens says about which belong together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import permutations, product

from compolab.learners.grammar_induction.alphabet import TextPair

_FEWEST_ROWS, _NEARLY_ALWAYS, _MOSTLY = 5, 0.9, 0.6


class Occurrences:
    """How many rows have each source word, each target token, and each two of them."""

    def __init__(self, pairs: Sequence[TextPair]) -> None:
        self.rows, self.read, self.written = len(pairs), Counter[str](), Counter[str]()
        self.together, read_together = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for source, target in pairs:
            self.read.update(words := dict.fromkeys(source).keys())
            self.written.update(tokens := dict.fromkeys(target).keys())
            self.together.update(product(words, tokens))
            read_together.update(permutations(words, 2))
        self.companions = {
            (word, other)
            for (word, other), both in read_together.items()
            if self.brings(self.read[word], self.read[other], both)
        }
        """Each word with each other word that it brings."""

    def brings(self, first: int, second: int, both: int) -> bool:
        """Whether one symbol brings another, from the numbers of rows with each and with both.

        Long rows have most symbols, so it must lack the other far more seldom than chance would have it.
        """
        lacking_by_chance = first * (1 - second / self.rows)
        return both >= _FEWEST_ROWS and first - both <= (1 - _NEARLY_ALWAYS) * lacking_by_chance


class Partners:
    """The source words and target tokens that nearly always occur together, and seldom apart.

    A part of a row can be a constituent only if it has both partners or neither. That rules out nearly
    all the ways to cut a row, without assuming anything of a word that has no partner. Where rules may
    leave a child unwritten, no word has one.
    """

    def __init__(self, occurrences: Occurrences, *, allows_dropping: bool = False) -> None:
        least = _MOSTLY if allows_dropping else _NEARLY_ALWAYS
        rows, read, written = occurrences.rows, occurrences.read, occurrences.written
        word_bits, token_bits = defaultdict[str, int](int), dict[str, int]()
        guesses: dict[str, tuple[float, str]] = {}
        for (word, token), both in sorted(occurrences.together.items()):
            if both < least * read[word] or written[token] == rows > read[word]:
                continue
            if (share := both / written[token]) > guesses.get(word, (0,))[0]:
                guesses[word] = share, token
            is_mutual = all(
                occurrences.brings(first, second, both)
                for first, second in permutations((read[word], written[token]))
            )
            if is_mutual and read[word] < _NEARLY_ALWAYS * rows and not allows_dropping:
                word_bits[word] |= token_bits.setdefault(token, 1 << len(token_bits))
        # Without other evidence, a word that is also a target token may be copied.
        for word in sorted(read.keys() & written.keys()):
            guesses.setdefault(word, (0.0, word))
        self.likely_words = {
            (word, token): read[word] / rows for word, (_, token) in guesses.items()
        }
        """Each word with the likeliest token that it nearly always brings, and its share of rows."""
        self.of_source = cache(lambda text: _union(word_bits.get(word, 0) for word in set(text)))
        self.of_target = cache(lambda text: _union(token_bits.get(token, 0) for token in set(text)))
        self.of_token, self.companions = token_bits, occurrences.companions


def _union(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union
