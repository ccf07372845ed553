"""The look of the figures, and saving them so that equal results give equal files."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from compolab.report.blocks import Row
from compolab.report.claims.cells import group

_Content = TypeVar("_Content")

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers serve in grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
_MARKERS = "osD^vP"
LOOKS = len(_COLOURS)
GREY = "#666666"
UNSEEN = "#f1ece0"
"""The ground behind what training never showed."""

TEXT_WIDTH = 6.3
"""Inches across an A4 page with 2.5 cm margins."""
PHONE_WIDTH = 3.4
"""The inches at which a figure's words are still legible across a narrow screen."""
MOST_PANELS = 12

_LETTERS_PER_INCH = 16
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")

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
def paper_style(width: float = TEXT_WIDTH) -> Iterator[None]:
    """Draw and save inside this, whatever the user's own Matplotlib settings are."""
    size = {"figure.figsize": (width, 3)}
    with matplotlib.style.context(["default", _STYLE, size]), warnings.catch_warnings():
        # The PDF shows a box for such a character, and the SVG has it as text.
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


def values_of(rows: Sequence[Row], *columns: str) -> list[list[Any]]:
    """Some columns of a figure's data."""
    return [[row[column] for row in rows] for column in columns]


def shades(rows: Sequence[Row], column: str) -> dict[str, str]:
    """A colour for each value of a column, from dark to light."""
    names = dict.fromkeys(row[column] for row in rows)
    colours = matplotlib.colormaps["viridis"](np.linspace(0.1, 0.85, len(names)))
    return dict(zip(names, map(to_hex, colours), strict=True))


def panels(
    count: int, *, columns: int, height: float = 2.7, row_height: float = 1.9, share: bool = True
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, `columns` across a page and fewer across a phone."""
    width = matplotlib.rcParams["figure.figsize"][0]
    columns = min(count, max(1, int(columns * width / TEXT_WIDTH)))
    rows = -(-count // columns)
    figure = Figure((width, height + (rows - 1) * row_height), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=share, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def task_panels(data: Sequence[Row], **heights: Any) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    """A figure with a titled panel for each task, and each panel with its rows."""
    tasks = group(data, itemgetter("task"))
    figure, all_axes = panels(len(tasks), columns=2 if len(tasks) == 4 else 3, **heights)
    for axes, task in zip(all_axes, tasks, strict=True):
        set_title(axes, task)
    return figure, list(zip(all_axes, tasks.values(), strict=True))


def shown_panels(wanted: Mapping[str, _Content]) -> dict[str, _Content]:
    """As many of the first panels as a figure has room for."""
    return dict(islice(wanted.items(), MOST_PANELS))


def panels_left_out(wanted: Sized) -> str:
    """For a caption, where there are more panels than are drawn."""
    return f" Only the first {MOST_PANELS} of {len(wanted):,} are shown." * (
        len(wanted) > MOST_PANELS
    )


def wrapped(text: str, inches: float) -> str:
    """The text in lines of about that width."""
    letters = max(8, int(inches * _LETTERS_PER_INCH))
    must_break = any(len(word) > letters for word in text.split())
    return textwrap.fill(text, letters, break_on_hyphens=must_break)


def set_title(axes: Axes, title: str) -> None:
    """Name a panel, within its width."""
    axes.set_title(wrapped(title, axes.bbox.width / axes.figure.dpi), loc="left")


def _name_vertical_axis(axes: Axes, label: str) -> None:
    place = axes.get_subplotspec()
    if place is not None and place.is_first_col():
        axes.set_ylabel(wrapped(label, 1.8))


def accuracy_axis(axes: Axes, label: str) -> None:
    """Show 0 to 100% on the vertical axis, and name it on the leftmost panel."""
    axes.set_ylim(-0.03, 1.04)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _name_vertical_axis(axes, label)


def score_axis(axes: Axes, label: str, *, is_share: bool) -> None:
    """The vertical axis for shares or, once all is drawn, for errors such as MSE."""
    if is_share:
        accuracy_axis(axes, label)
        return
    top = max(sibling.dataLim.y1 for sibling in axes.get_shared_y_axes().get_siblings(axes))
    axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.set_ylim(-0.1, max(2, 1.5 * top))
    _name_vertical_axis(axes, label)


def spell_rate(rate: float, _position: float) -> str:
    """A tick for a share that may be tiny."""
    return f"{100 * rate:.3g}%"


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
    letters = int(figure.get_figwidth() * _LETTERS_PER_INCH)
    widths = [len(label) + 7 for label in labels]
    columns = len(labels) if sum(widths) <= letters else max(1, letters // max(widths))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, columnspacing=1.4)
    figure.set_figheight(figure.get_figheight() + 0.17 * (-(-len(labels) // columns) - 1))


def shade_legend(figure: Figure, colours: dict[str, str]) -> None:
    """The legend of `shades`, if there are several."""
    if len(colours) > 1:
        legend(figure, [(Line2D([], [], color=colour), name) for name, colour in colours.items()])


def _lacks_letters(figure: Figure) -> bool:
    letters = "".join(text.get_text().replace("\n", "") for text in figure.findobj(Text))
    return not set(map(ord, letters)) <= get_font(findfont("DejaVu Sans")).get_charmap().keys()


def encode(figure: Figure, *, with_pdf: bool = True) -> dict[str, bytes]:
    """The figure as "svg" and as "pdf", without a date."""
    files = {}
    # Left as text, letters that our font lacks are drawn by the viewer, with its own fonts.
    with matplotlib.rc_context({"svg.fonttype": "none" if _lacks_letters(figure) else "path"}):
        for file_format in ("svg", "pdf") if with_pdf else ("svg",):
            buffer, date = io.BytesIO(), "Date" if file_format == "svg" else "CreationDate"
            figure.savefig(buffer, format=file_format, metadata={date: None}, dpi=300)
            figure.set_layout_engine(None)  # the layout is the slow part, and it is now done
            files[file_format] = buffer.getvalue()
    return files | {"svg": _NOT_IN_XML.sub(b"", files["svg"])}
