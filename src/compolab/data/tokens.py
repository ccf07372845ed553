"""Tokenisation into words, characters or IPA segments, and the rules that choose among them."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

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
from compolab.data.options import ReadOptions, Unit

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
_SYMBOL = re.compile(r".|[A-Za-z]+_?\d+|[-+\u2212]?\d+([.,]\d+)?")
_ESCAPE = re.compile(f"{ESCAPED_CHARACTER}|{NO_TOKENS}")
_TAG = re.compile(r"(?:\([^()\s;]*\)|[^\s;,|])+")


def _split_word(unit: Unit, text: str) -> Tokens:
    words = unicodedata.normalize("NFC", text).split()
    pieces = _PIECES[unit].findall(" ".join(words))
    # Segments that already have spaces between them need no token for each space.
    if unit == "ipa" and len(pieces) == 2 * len(words) - 1:
        pieces = words
    return () if words == [NO_TOKENS] else tuple(map(unescape, pieces))


def splitter(unit: Unit | None) -> Callable[[str], Tokens]:
    """The tokeniser for this unit. Characters and segments keep one space between words.

    >>> splitter("ipa")("t͡ʃaːn kʰi")
    ('t͡ʃ', 'aː', 'n', ' ', 'kʰ', 'i')
    """
    return parse_tokens if unit in (None, "words") else lambda text: _split_word(unit, text)


def spell(tokens: Tokens | None, unit: Unit | None) -> str:
    """The detokenised line, written as files in this unit are."""
    if tokens is None or unit in (None, "words"):
        return format_tokens(tokens)
    plain = "".join(tokens)
    if plain.isprintable() and plain != NO_ANSWER and _split_word(unit, plain) == tokens:
        return plain
    # Spell out whatever could be taken for a marker or for stray space.
    return "".join(
        {"<": "@U+003C@", "@": "@U+0040@"}.get(token) or escape(token) for token in tokens
    )


def unspaced(tokens: Tokens) -> str:
    """The text of these tokens, however it was split and spaced."""
    return "".join("".join(tokens).split())


def tags(text: str) -> Tokens:
    """A cell's morphological tags, in brackets that tell them from letters: `[V]`, `[PST]`."""
    return tuple(sys.intern(f"[{unescape(tag)}]") for tag in _TAG.findall(text))


def letters_and_tags(source: Tokens) -> tuple[Tokens, Tokens]:
    """A source without the tags at its end, and those tags."""
    length = len(source)
    while length and len(last := source[length - 1]) > 2 and last[0] + last[-1] == "[]":
        length -= 1
    return source[:length], source[length:]


def spell_source(source: Tokens, options: ReadOptions, between: str = "\t") -> str:
    """A source as its file had it, with any tags in a column of their own."""
    if not options.feature_column:
        return spell(source, options.source_tokens)
    letters, own = letters_and_tags(source)
    return (
        spell(letters, options.source_tokens) + between + ";".join(escape(tag[1:-1]) for tag in own)
    )


def spell_example(source: Tokens, target: Tokens | None, options: ReadOptions) -> str:
    """A pair within a line of text: `walk V;PST > walked`."""
    return f"{spell_source(source, options, ' ')} > {spell(target, options.target_tokens)}"


def _share(test: Callable[[str], object], texts: Sequence[str]) -> float:
    """The share of these texts that pass the test."""
    return sum(1 for text in texts if test(text)) / max(1, len(texts))


def _has_space(cell: str) -> bool:
    return len(cell.split()) > 1


def are_unspaced(cells: Sequence[str]) -> bool:
    """Whether most cells are one word of several characters, which could be split further."""
    return _share(lambda cell: len(cell) > 1 and not _has_space(cell), cells) > 0.5


def _are_symbols(cells: Sequence[str]) -> bool:
    """Symbols: over 95% of the words are single characters, numbers, or names such as `q12`."""
    words = " ".join(cells).split()
    # Many leading zeros mark strings of digits, such as the inputs of parity.
    are_digits = _share(re.compile(r"0\d").match, words) > 0.15
    return _share(_SYMBOL.fullmatch, words) > 0.95 and not are_digits


def _are_phrases(cells: Sequence[str]) -> bool:
    """Phrases: a fifth of the cells have a space, or any do and few words recur. And no dictionary."""
    spaced, words = _share(_has_space, cells), " ".join(cells).split()
    are_many = spaced >= 0.2 or (spaced > 0 and _are_labels(words, most=20))
    return are_many and not _is_dictionary(cells)


def _is_dictionary(cells: Sequence[str]) -> bool:
    """A dictionary: under four words a cell, of three letters or so, of which 30 and 5% occur once."""
    words = Counter(" ".join(cells).split())
    # The share of hapaxes estimates how often the next word would be new (Good 1953).
    hapaxes = list(words.values()).count(1)
    are_long = sum(map(len, words)) >= 2.5 * len(words)
    return are_long and words.total() < 4 * len(cells) and hapaxes >= max(30, words.total() / 20)


def _are_labels(cells: Sequence[str], most: int) -> bool:
    """Labels: at most so many different values, with three rows each on average."""
    return len(set(cells)) <= min(most, len(cells) / 3)


def _are_answers(targets: Sequence[str], sources: Sequence[str]) -> bool:
    """Answers: at most 20 different words, which answer phrases or have three rows for every two."""
    answers = set(targets)
    if len(answers) > 20 or any(map(_has_space, answers)):
        return False
    return _share(_has_space, sources) > 0.5 or len(targets) >= 1.5 * len(answers)


def _is_toy_language(sources: Sequence[str], targets: Sequence[str]) -> bool:
    """A toy language: at most 20 rows, whose targets alone are in capitals, and do not spell out words."""
    are_capitals = all(map(str.isupper, targets)) and not any(map(str.isupper, sources))
    has_long = any(len(each.split()) > 2 for each in targets) and not any(map(_has_space, sources))
    are_spelled = has_long or _share(_has_space, targets) > 0.5
    return len(targets) <= 20 and are_capitals and not are_spelled


def _guess_unit(cells: Sequence[str]) -> Unit:
    """Words for symbols, phrases and our own escapes. Else IPA, if 1% of cells have its marks."""
    if _are_symbols(cells) or _are_phrases(cells) or any(map(_ESCAPE.search, cells)):
        return "words"
    return "ipa" if _share(_ONLY_IN_IPA.search, cells) > 0.01 else "characters"


def _without_odd_one(cells: Sequence[str]) -> Sequence[str]:
    """One entry with a space, among five or more others, says nothing about those."""
    spaced = set(filter(_has_space, cells))
    is_odd = len(spaced) == 1 and len(set(cells)) > 5
    return [cell for cell in cells if cell not in spaced] if is_odd else cells


def guess_units(
    sources: Sequence[str], targets: Sequence[str], *, is_paradigm: bool
) -> dict[str, Unit]:
    """The unit of each side, from cells that are not empty: words if any one rule says so."""
    sources, targets = _without_odd_one(sources), _without_odd_one(targets)
    is_toy = _is_toy_language(sources, targets)
    # The lemmas of a paradigm table recur too, and are no labels.
    whole_sources = is_toy or (_are_labels(sources, most=20) and not is_paradigm)
    whole_targets = is_toy or _are_labels(targets, most=100) or _are_answers(targets, sources)
    return {
        "source_tokens": "words" if whole_sources else _guess_unit(sources),
        "target_tokens": "words" if whole_targets else _guess_unit(targets),
    }
