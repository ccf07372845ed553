"""Splitting text into words, characters or IPA segments, joining it again, and guessing which."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from compolab.core.symbols import (
    ESCAPED_CHARACTER,
    NO_ANSWER,
    NO_TOKENS,
    Tokens,
    escape,
    format_tokens,
    parse_tokens,
    unescape,
)
from compolab.data.options import Unit

_ACCENTS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"
_TIES = "\u035c\u0361"
_TONES = "\u02e5-\u02e9\u00b9\u00b2\u00b3\u2070\u2074-\u2079"
# Length marks and raised letters, without the stress marks, which belong to a syllable.
_MODIFIERS = "\u02b0-\u02b8\u02bc\u02c0\u02c1\u02d0-\u02d7\u02de\u02e0-\u02e4"
_MODIFIERS += "\u1d2c-\u1d61\u1d9b-\u1dbf\u207f"
_PIECES = {
    "characters": re.compile(rf"{ESCAPED_CHARACTER}| |.[{_ACCENTS}]*"),
    "ipa": re.compile(
        rf"{ESCAPED_CHARACTER}| |[{_TONES}]+|[{_MODIFIERS}]*[^ ](?:[{_TIES}][^ ]|[{_ACCENTS}{_MODIFIERS}])*"
        rf"|[{_MODIFIERS}]+"
    ),
}
_ONLY_IN_IPA = re.compile(
    f"[{_TIES}\u02d0\u02d1\u02e5-\u02e9\u02b0\u02b2\u02b7\u02c8\u02cc\u02e4\u0329\u032a\u032f]"
)
_NUMBER = re.compile(r"[-+\u2212]?\d+([.,]\d+)?")
_NUMBERED_SYMBOL = re.compile(r"[A-Za-z]+_?\d+")
_TAG = re.compile(r"(?:\([^()\s;]*\)|[^\s;,|])+")

_FEW_LABELS, _MOST_LABELS = 20, 100


def _split_word(unit: Unit, text: str) -> Tokens:
    words = unicodedata.normalize("NFC", text).split()
    pieces = _PIECES[unit].findall(" ".join(words))
    # Segments that already have spaces between them need no token for each space.
    if unit == "ipa" and len(pieces) == 2 * len(words) - 1:
        pieces = words
    return () if words == [NO_TOKENS] else tuple(map(unescape, pieces))


def splitter(unit: Unit | None) -> Callable[[str], Tokens]:
    """What splits text into this unit. Between words, characters and segments keep one space.

    >>> splitter("ipa")("t͡ʃaːn kʰi")
    ('t͡ʃ', 'aː', 'n', ' ', 'kʰ', 'i')
    """
    return parse_tokens if unit in (None, "words") else lambda text: _split_word(unit, text)


def spell(tokens: Tokens | None, unit: Unit | None) -> str:
    """One line, written as files in this unit are."""
    if tokens is None or unit in (None, "words"):
        return format_tokens(tokens)
    plain = "".join(tokens)
    if plain.isprintable() and plain != NO_ANSWER and _split_word(unit, plain) == tokens:
        return plain
    # Spell out whatever could be taken for a marker or for stray space.
    return "".join(
        {"<": "@U+003C@", "@": "@U+0040@"}.get(token) or escape(token) for token in tokens
    )


def tags(text: str) -> Tokens:
    """`V;PST` gives `[V]` and `[PST]`, whose brackets keep them apart from a source's letters."""
    return tuple(sys.intern(f"[{unescape(tag)}]") for tag in _TAG.findall(text))


def _are_labels(cells: Sequence[str], other_side: Sequence[str] | None) -> bool:
    """Whether so few values recur, or answer whole sentences, that they must be classes."""
    distinct = len(set(cells))
    if other_side is None:
        return distinct <= _FEW_LABELS and len(cells) >= 3 * distinct
    answer_sentences = 2 * sum(" " in cell for cell in other_side) > len(other_side)
    return (distinct <= _MOST_LABELS and len(cells) >= 3 * distinct) or (
        distinct <= _FEW_LABELS and (answer_sentences or len(cells) >= 1.5 * distinct)
    )


def _is_one_token(cells: Sequence[str]) -> bool:
    # Many leading zeros mean strings of digits, such as the inputs of parity.
    digit_strings = sum(len(cell) > 1 and cell[0] == "0" and cell.isdigit() for cell in cells)
    are_numbers = all(map(_NUMBER.fullmatch, cells)) and digit_strings <= max(5, len(cells) / 10)
    return are_numbers or all(map(_NUMBERED_SYMBOL.fullmatch, cells)) or max(map(len, cells)) == 1


def _is_word_list(rows: Sequence[list[str]]) -> bool:
    """Whether these are entries of a dictionary, which may have spaces, and not sentences."""
    words = Counter(chain.from_iterable(rows))
    total, seen_once = words.total(), sum(count == 1 for count in words.values())
    if sum(map(len, words)) < 2.5 * len(words) or all(map(_NUMBERED_SYMBOL.fullmatch, words)):
        return False
    if 5 * sum(len(row) > 1 for row in rows) < len(rows):
        return len(words) > min(_MOST_LABELS, len(rows) / 3)
    # The share of words seen once estimates how often the next word would be new (Good 1953).
    return len(words) >= 50 and total < 4 * len(rows) and seen_once > total / 20


def _guess_unit(cells: Sequence[str], *, labels: bool) -> Unit:
    """The likeliest unit of a column's cells, none of which is empty."""
    rows = [cell.split() for cell in cells]
    if not rows or any(re.search(f"{ESCAPED_CHARACTER}|{NO_TOKENS}", cell) for cell in cells):
        return "words"
    if all(len(row) == 1 for row in rows):
        if labels or _is_one_token(cells):
            return "words"
    elif not _is_word_list(rows):
        return "words"
    return (
        "ipa"
        if 100 * sum(bool(_ONLY_IN_IPA.search(cell)) for cell in cells) > len(cells)
        else "characters"
    )


def guess_units(
    sources: Sequence[str], targets: Sequence[str], *, is_paradigm: bool
) -> dict[str, Unit]:
    """The likeliest unit of each side, from cells that are not empty."""
    # A few rows such as `jump` and `JUMP` are a toy language, and no word list.
    if (
        len(targets) <= _FEW_LABELS
        and all(map(str.isupper, targets))
        and not any(map(str.isupper, sources))
    ):
        is_spelled = any(len(target.split()) > 2 for target in targets) and not any(
            " " in each for each in sources
        )
        if not is_spelled:
            return {"source": "words", "target": "words"}
    return {
        # The lemmas of a paradigm table recur too, and are no labels.
        "source": _guess_unit(sources, labels=not is_paradigm and _are_labels(sources, None)),
        "target": _guess_unit(targets, labels=_are_labels(targets, sources)),
    }
