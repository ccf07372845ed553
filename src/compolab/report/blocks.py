"""The blocks that a section of a report is made of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from compolab.core.spelling import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    """A short paragraph for the top of the page, and for the terminal."""

    text: str


@dataclass(frozen=True)
class Table:
    """A table, the name of its files, and the words around it. One without rows is left out."""

    name: str
    title: str
    content: TextTable
    note: str = ""
    is_shown: bool = True
    """Whether it is on the page."""
    is_exported: bool = True
    """Whether it is in the folder `tables`."""
    has_remarks: bool = False
    """Whether its last column holds a remark on the row."""


@dataclass(frozen=True)
class Chart:
    """A figure, the name of its files, and the words around it."""

    name: str
    title: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Examples:
    """Some wrong predictions, with the place of the first error marked."""

    examples: list[dict[str, Any]]


Block = Finding | Table | Chart | Examples
