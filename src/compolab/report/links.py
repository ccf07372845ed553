"""Text that is plain in a terminal and in a file, and that on the page leads to runs."""

from collections.abc import Iterable, Sequence
from typing import Self

from compolab.report.claims.cells import Cell


class Link(str):
    """Words that lead to the runs of some cells."""

    cells: Sequence[Cell]
    is_best: bool
    """Whether it is a value that is surely the best, and so is set in bold."""

    @classmethod
    def to(cls, cells: Sequence[Cell], text: str, *, is_best: bool = False) -> Self:
        """The `text`, which leads to the runs of `cells`."""
        link = cls(text)
        link.cells, link.is_best = cells, is_best
        return link


class Phrase(str):
    """Text of which some parts are links."""

    parts: list[str]

    @classmethod
    def of(cls, *parts: str) -> Self:
        """The parts, one after the other."""
        phrase = cls("".join(parts))
        phrase.parts = [piece for part in parts for piece in parts_of(part)]
        return phrase

    @classmethod
    def listing(cls, items: Iterable[str]) -> Self:
        """The items with commas between them, and “and” before the last."""
        *first, last = items
        parts = [part for item in first for part in (item, ", ")]
        return cls.of(*parts[:-1], " and " * bool(first), last)


def parts_of(text: str) -> list[str]:
    """The links of a text, and the plain words between them."""
    return text.parts if isinstance(text, Phrase) else [text]


def is_best(text: str) -> bool:
    """Whether a table's entry is set in bold."""
    return isinstance(text, Link) and text.is_best
