"""The test that rules out most of the ways to cut a pair."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache


class Partners:
    """Source words and target tokens that belong together, with a bit for each such token.

    A part of a row can be a constituent only if it has both partners or neither. That rules out nearly
    all the ways to cut a row, without assuming anything of a word that has no partner.
    """

    def __init__(self, inseparable: Iterable[tuple[str, str]] = ()) -> None:
        word_bits, token_bits = defaultdict[str, int](int), dict[str, int]()
        for word, token in inseparable:
            word_bits[word] |= token_bits.setdefault(token, 1 << len(token_bits))
        self.of_source = cache(lambda text: _union(word_bits.get(word, 0) for word in set(text)))
        self.of_target = cache(lambda text: _union(token_bits.get(token, 0) for token in set(text)))
        self.of_token = token_bits


def _union(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union
