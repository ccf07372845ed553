"""The look of the figures, and saving them so that equal results give equal files."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers serve in grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
_MARKERS = "osD^vP"
GREY = "#666666"
UNSEEN = "#f1ece0"
"""The ground behind what training never showed."""

TEXT_WIDTH = 6.3
"""Inches across an A4 page with 2.5 cm margins."""

_STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,  # embedded TrueType, which publishers ask for
    "svg.hashsalt": "compolab",
    "text.parse_math": False,  # a `$` in a label is a dollar sign
}


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw and save inside this, whatever the user's own Matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The figure shows a box for such a character, and the page's own text has it.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from|Matplotlib currently does not support"
        )
        yield


def look(index: int) -> dict[str, Any]:
    """The colour and marker of a series."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def marks(names: Iterable[str], **style: Any) -> list[tuple[Artist, str]]:
    """A legend's entries for series that have their `look` in this order."""
    return [
        (Line2D([], [], markersize=4, **look(index), **style), name)
        for index, name in enumerate(names)
    ]


def panels(count: int, *, columns: int, height: float = 2.7) -> tuple[Figure, list[Axes]]:
    """A figure as wide as a page's text, with `count` panels that share their vertical axis."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((TEXT_WIDTH, height + (rows - 1) * 1.9), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def accuracy_axis(axes: Axes, label: str) -> None:
    """Show 0 to 100% on the vertical axis, and name it on the leftmost panel."""
    axes.set_ylim(-0.03, 1.04)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    place = axes.get_subplotspec()
    if place is not None and place.is_first_col():
        axes.set_ylabel(label)


def count_axis(axes: Axes, values: Sequence[float], label: str) -> None:
    """A horizontal axis for counts, logarithmic where they span more than a factor of ten."""
    low, high = min(values), max(values)
    if high > 10 * max(low, 1):
        if low > 0:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 300 * low else (1,)))
        else:
            axes.set_xscale("symlog", linthresh=1, linscale=0.4)
            axes.set_xlim(-0.4, 1.5 * high)
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.set_xlabel(label)


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put a legend above the panels, and make the figure taller by as much as it takes."""
    handles, labels = zip(*entries, strict=True)
    columns = max(1, min(len(labels), 100 // (max(map(len, labels)) + 7)))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, columnspacing=1.4)
    figure.set_figheight(figure.get_figheight() + 0.17 * (-(-len(labels) // columns) - 1))


def encode(figure: Figure) -> dict[str, bytes]:
    """The figure as "svg" and as "pdf", without a date."""
    files = {}
    for file_format, date in (("svg", "Date"), ("pdf", "CreationDate")):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, metadata={date: None}, dpi=300)
        figure.set_layout_engine(None)  # the layout is the slow part, and it is now done
        files[file_format] = buffer.getvalue()
    return files
