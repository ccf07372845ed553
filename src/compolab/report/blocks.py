"""The blocks that a section of a report is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from compolab.core.spelling import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
"""One row of a figure's data."""


@dataclass(frozen=True)
class Finding:
    """A short paragraph that claims no more than the runs show."""

    text: str
    is_headline: bool = False
    """Whether it may be part of the study's answer. Otherwise it stays in its chapter."""


@dataclass(frozen=True)
class Caveat:
    """A sentence that changes what the answer means, and so stands beside it."""

    text: str


@dataclass(frozen=True)
class TableBlock:
    """A table, the name of its files, and the words around it. One without rows is left out."""

    name: str
    title: str
    content: TextTable
    note: str = ""
    is_shown: bool = True
    """Whether it is on the page."""
    is_exported: bool = True
    """Whether it is in the folder `tables`."""
    has_panels: bool = False
    """Whether its first column holds titles, each for a block of rows."""


@dataclass(frozen=True)
class Chart:
    """A figure, the name of its files, and the words around it."""

    name: str
    title: str
    caption: str
    draw: Callable[[], "Figure"]
    """Called only when the figure is wanted, and once for each width."""
    data: list[Row]
    """The numbers that it shows."""


@dataclass(frozen=True)
class RunList:
    """Every run and some of its wrong predictions, as the data that the page's script browses."""

    table: TableBlock
    data: dict[str, Any]


Block = Finding | Caveat | TableBlock | Chart | RunList
