"""Fixed phrases, such as "it is said that", which count as one word."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

_FEWEST_USES = 5


class Phrases:
    """Two neighbours are bound if either of them never occurs without the other beside it."""

    def __init__(self, sources: Iterable[str]) -> None:
        words, neighbours = Counter[str](), Counter[tuple[str, str]]()
        for source in sources:
            words.update(source)
            neighbours.update(pairwise(source))
        common = {two: uses for two, uses in neighbours.items() if uses >= _FEWEST_USES}
        followed = {two for two, uses in common.items() if uses == words[two[0]]}
        preceded = {two for two, uses in common.items() if uses == words[two[1]]}
        self._bound, self._next = followed | preceded, dict(followed & preceded)
        self._previous = {second: first for first, second in self._next.items()}

    def split(self, source: str) -> list[str]:
        """The source, cut between all neighbours that are not bound."""
        phrases = list(source[:1])
        for first, second in pairwise(source):
            if (first, second) in self._bound:
                phrases[-1] += second
            else:
                phrases.append(second)
        return phrases

    def around(self, word: str) -> str:
        """The word with the neighbours that occur just where it does, and so share its meaning."""
        phrase = word
        while phrase[0] in self._previous:
            phrase = self._previous[phrase[0]] + phrase
        while phrase[-1] in self._next:
            phrase += self._next[phrase[-1]]
        return phrase
