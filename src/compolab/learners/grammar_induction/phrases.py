"""Fixed phrases, such as "it is said that", which count as one word."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

_FEWEST_USES = {2: 5, 3: 20, 4: 20}
"""By the length of a run of words. There are many longer runs, so more of them look fixed by chance."""


class Phrases:
    """A word is bound to its neighbour if the few words on that side never occur without it."""

    def __init__(self, sources: Iterable[str]) -> None:
        runs = Counter(
            source[start : start + length]
            for source in sources
            for length in (1, *_FEWEST_USES)
            for start in range(len(source) - length + 1)
        )
        common = [run for run, uses in runs.items() if run[1:] and uses >= _FEWEST_USES[len(run)]]
        self._end_is_bound = {run for run in common if runs[run] == runs[run[:-1]]}
        self._start_is_bound = {run for run in common if runs[run] == runs[run[1:]]}
        mutual = [run for run in self._end_is_bound & self._start_is_bound if len(run) == 2]
        self._next = {run[0]: run[1] for run in mutual}
        self._previous = {run[1]: run[0] for run in mutual}

    def _is_bound(self, before: str, after: str) -> bool:
        return any(
            before[1 - length :] + after[0] in self._end_is_bound
            or before[-1] + after[: length - 1] in self._start_is_bound
            for length in _FEWEST_USES
        )

    def split(self, source: str) -> list[str]:
        """The source, cut between all neighbours that are not bound."""
        cuts = [at for at in range(1, len(source)) if not self._is_bound(source[:at], source[at:])]
        return [source[start:end] for start, end in pairwise((0, *cuts, len(source)))]

    def around(self, word: str) -> str:
        """The word with the neighbours that occur just where it does, and so share its meaning."""
        phrase = word
        while phrase[0] in self._previous:
            phrase = self._previous[phrase[0]] + phrase
        while phrase[-1] in self._next:
            phrase += self._next[phrase[-1]]
        return phrase
