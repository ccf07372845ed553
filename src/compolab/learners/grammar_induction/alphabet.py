"""Tokens as characters."""

from collections.abc import Iterable

from compolab.core.symbols import Tokens

TextPair = tuple[str, str]
"""A source and its target, with a character for each token."""

MOST_CHILDREN = 4
CHILDREN = "".join(map(chr, range(MOST_CHILDREN)))
"""In a rule, the characters that stand for its children."""

ANYTHING = chr(MOST_CHILDREN)
"""The target of a child that its rule does not write."""

_UNKNOWN = chr(MOST_CHILDREN + 1)


class Alphabet:
    """A character for each token."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = sorted(set(tokens))
        self._characters = {
            token: chr(code) for code, token in enumerate(self.tokens, ord(_UNKNOWN) + 1)
        }

    def encode(self, tokens: Tokens) -> str:
        """The text of these tokens. No rule reads one that is unknown."""
        return "".join(self._characters.get(token, _UNKNOWN) for token in tokens)

    def token(self, character: str) -> str:
        """The token that a character stands for."""
        return self.tokens[ord(character) - ord(_UNKNOWN) - 1]

    def decode(self, text: str) -> Tokens:
        """The tokens of a text."""
        return tuple(map(self.token, text))
