"""Symbols are arbitrary non-empty strings. This is how they are spelled in text files.

A character that a line of space-separated symbols cannot hold is written `@U+000A@`, and a space
and a tab as HFST writes them, `@_SPACE_@` and `@_TAB_@`. Everything else stands for itself.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from typing import Any, TypeGuard

Tokens = tuple[str, ...]
Pair = tuple[Tokens, Tokens]

NO_ANSWER = "<no-answer>"
NO_TOKENS = "@_EMPTY_@"
EPSILONS = ("@0@", "<eps>", "<epsilon>", "@_EPSILON_SYMBOL_@")

ESCAPED_CHARACTER = r"@_SPACE_@|@_TAB_@|@U\+(?:10|[0-9A-F])?[0-9A-F]{4}@"

_NAMES = {" ": "@_SPACE_@", "\t": "@_TAB_@"}
_CHARACTERS = {name: character for character, name in _NAMES.items()}
_ESCAPE = re.compile(ESCAPED_CHARACTER)
_RESERVED = frozenset((NO_ANSWER, NO_TOKENS, "IN:", *EPSILONS))


@lru_cache(maxsize=1 << 16)
def escape(symbol: str) -> str:
    """Spell `symbol` so that `unescape` gives it back and no reader takes it for a marker."""
    # Readers compose accents, and take a leading quote for a spreadsheet's quoting.
    composed = unicodedata.is_normalized("NFC", symbol)
    misleading = symbol in _RESERVED or symbol.startswith('"')
    has_escape_shape = "@_" in symbol or "@U+" in symbol or symbol[0] == symbol[-1] == "@" != symbol

    def spell(position: int, character: str) -> str:
        if character in _NAMES:
            return _NAMES[character]
        if (
            not character.isprintable()
            or (position == 0 and misleading)
            or (character == "@" and has_escape_shape)
            or not (composed or character.isascii())
        ):
            return f"@U+{ord(character):04X}@"
        return character

    spelled = "".join(spell(*item) for item in enumerate(symbol))
    if unescape(spelled) != symbol:
        # Plain text happened to complete an escape next to it.
        return "".join(f"@U+{ord(character):04X}@" for character in symbol)
    return spelled


@lru_cache(maxsize=1 << 16)
def unescape(text: str) -> str:
    """The symbol that `text` spells. Equal symbols share one string, which saves memory."""
    composed = unicodedata.normalize("NFC", text)
    return sys.intern(
        _ESCAPE.sub(
            lambda match: _CHARACTERS.get(match[0]) or chr(int(match[0][3:-1], 16)), composed
        )
    )


def plain_text(text: str) -> str:
    """A user's own words, such as a label, with nothing that a terminal would act on."""
    return "".join(each if each.isprintable() else escape(each) for each in text)


def format_tokens(tokens: Iterable[str] | None) -> str:
    """One line of symbols with spaces between them, or the mark for no answer."""
    return NO_ANSWER if tokens is None else " ".join(map(escape, tokens))


def parse_tokens(text: str) -> Tokens:
    """The symbols on a line that `format_tokens`, or a person, wrote."""
    words = text.split()
    return () if words == [NO_TOKENS] else tuple(map(unescape, words))


def is_ordered(value: object) -> TypeGuard[Iterable[Any]]:
    """Whether iterating gives a value's contents in order. A dictionary would give only its keys."""
    return isinstance(value, Iterable) and not isinstance(value, Mapping | Set | bytes)


def as_tokens(sequence: str | Iterable[str]) -> Tokens:
    """Accept a sequence of symbols, or one string with spaces between them."""
    return parse_tokens(sequence) if isinstance(sequence, str) else tuple(sequence)
