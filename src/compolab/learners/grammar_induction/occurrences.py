"""What the co-occurrence of words and tokens says about which belong together."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations, product

from compolab.learners.grammar_induction.alphabet import TextPair
from compolab.learners.grammar_induction.phrases import Phrases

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
        self.companions: dict[str, set[str]] = {}
        """The other words that each word brings."""
        for (word, other), both in read_together.items():
            if self._brings(self.read[word], self.read[other], both):
                self.companions.setdefault(word, set()).add(other)
        self.phrases = Phrases(source for source, _ in pairs)

    def _brings(self, first: int, second: int, both: int) -> bool:
        """Whether one symbol brings another, from the numbers of rows with each and with both.

        Long rows have most symbols, so it must lack the other far more seldom than chance would have it.
        """
        lacking_by_chance = first * (1 - second / self.rows)
        return both >= _FEWEST_ROWS and first - both <= (1 - _NEARLY_ALWAYS) * lacking_by_chance

    def likely_meanings(self, *, allows_dropping: bool) -> dict[TextPair, float]:
        """Each word or phrase with the likeliest token that it usually brings, and its share of rows."""
        least = _MOSTLY if allows_dropping else _NEARLY_ALWAYS
        read, written, guesses = self.read, self.written, dict[str, tuple[float, str]]()
        for (word, token), both in sorted(self.together.items()):
            if both < least * read[word] or written[token] == self.rows > read[word]:
                continue
            if (share := both / written[token]) > guesses.get(word, (0,))[0]:
                guesses[word] = share, token
        # Without other evidence, a word that is also a target token may be copied.
        for word in sorted(read.keys() & written.keys()):
            guesses.setdefault(word, (0.0, word))
        return {
            (self.phrases.around(word), token): read[word] / self.rows
            for word, (_, token) in guesses.items()
        }

    def inseparable(self) -> list[tuple[str, str]]:
        """Each word and token that bring each other, unless nearly all rows have them."""
        return [
            (word, token)
            for (word, token), both in sorted(self.together.items())
            if self.read[word] < _NEARLY_ALWAYS * self.rows
            and self._brings(self.read[word], self.written[token], both)
            and self._brings(self.written[token], self.read[word], both)
        ]
