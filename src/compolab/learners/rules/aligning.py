"""Sharing out a target among the letters and gaps of its source."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple

from compolab.core.symbols import Pair, Tokens
from compolab.learners.alignment import align, align_sounds
from compolab.learners.rules.grammar import EDGE
from compolab.learners.word_lists.words import vowels

Analysis = Literal["sounds", "affixes"]
"""How an edited copy comes about: sound by sound, or around copied runs, with its ends as wholes."""


class Aligned(NamedTuple):
    """What is written for a word's first gap, its first letter, and so on to its last gap."""

    written: list[Tokens]
    replaced: tuple[int, int] = 0, 0
    """How many letters the prefix and the suffix take the place of. Those count as copied."""


def _with_affixes(letters: Tokens, written: list[Tokens]) -> Aligned:
    """All that comes before the first copied letter, or after the last, as an affix."""
    kept = [place for place, letter in enumerate(letters) if written[2 * place + 1] == (letter,)]
    first, end = (kept[0], kept[-1] + 1) if kept else (0, 0)
    prefix, suffix = written[: 2 * first + 1] * bool(kept), written[2 * end :]
    copied: list[Tokens] = [each for letter in letters for each in ((), (letter,))]
    copied[2 * first + 1 : 2 * end] = written[2 * first + 1 : 2 * end]
    ends = tuple(chain(*prefix)), tuple(chain(*suffix))
    return Aligned([ends[0], *copied[1:], ends[1]], (first, len(letters) - end))


def aligned_slots(pairs: Sequence[Pair], analysis: Analysis | None) -> Iterator[Aligned]:
    """Each word's alignment. Without an analysis, targets are no copies, and letters write all."""
    if analysis == "sounds":
        widths = iter(align_sounds(pairs, vowels(list(chain.from_iterable(pairs)))))
    else:
        widths = iter(align(pairs, copying=analysis is not None))
    for letters, target in pairs:
        left, slots = iter(target), list[Tokens]()
        pending: Tokens = ()
        for letter in (*letters, EDGE):
            written = tuple(islice(left, next(widths)))
            start, end = (len(written),) * 2 if letter == EDGE else (0, len(written))
            if analysis and letter in written:
                end = len(written) - written[::-1].index(letter)
                start = end - 1
            added = pending + written[:start]
            # New tokens replace the letter before them, if that is dropped.
            if added and slots and not slots[-1] and analysis != "sounds":
                slots[-1], added = added, ()
            slots += added, written[start:end]
            pending = written[end:]
        has_affixes = analysis == "affixes" and letters
        yield _with_affixes(letters, slots[:-1]) if has_affixes else Aligned(slots[:-1])
