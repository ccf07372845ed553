"""The layout that a report's tables share, and the wording that its sentences share."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from compolab.core.spelling import MISSING, TextTable, count, listed, plural, spell
from compolab.report.claims.cells import Cell, GroupedResults
from compolab.report.links import Link
from compolab.studies.run_names import short_key


def tabulate(
    keys: Sequence[str], rows: Iterable[tuple[Sequence[str], Mapping[str, str]]]
) -> TextTable:
    """Rows of words under `keys`, and then entries by heading. An empty column is left out."""
    rows = list(rows)
    # The fullest row sets the order of the columns.
    shapes = sorted({tuple(entries): None for _, entries in rows}, key=len, reverse=True)
    headings = [
        name
        for name in dict.fromkeys(name for shape in shapes for name in shape)
        if any(entries.get(name, MISSING) != MISSING for _, entries in rows)
    ]
    return TextTable(
        [*keys, *headings],
        [[*words, *(entries.get(name, MISSING) for name in headings)] for words, entries in rows],
        text_columns=len(keys),
    )


def by_cell(results: GroupedResults, rows: Iterable[tuple[Cell, dict[str, str]]]) -> TextTable:
    """Rows that start with a learner and its swept values."""
    swept = results.stored.swept
    words = {
        cell.number: [
            Link.to([cell], cell.learner),
            *(spell(cell.values[key]) if key in cell.values else MISSING for key in swept),
        ]
        for cell in results.cells
    }
    keys = ["learner", *map(short_key, swept)]
    return tabulate(keys, ((words[cell.number], row) for cell, row in rows))


def _span(cell: Cell, key: str) -> str:
    """A count that a cell's models have, or its range, since each seed may draw its own vocabulary."""
    counts = sorted({number for run in cell.runs if (number := run.scores.get(key)) is not None})
    return " to ".join(map(count, dict.fromkeys(counts[:1] + counts[-1:]))) or MISSING


def model_sizes(cell: Cell) -> dict[str, str]:
    """A table's entries for the weights and the state of a cell's models."""
    state = _span(cell, "state_size") + ", grows" * cell.state_grows
    is_matched = any(run.scores.weights_wanted for run in cell.runs)
    width = {"matched width": _span(cell, "width")} if is_matched else {}
    return {"weights": _span(cell, "weights"), **width, "state size": state}


def named(name: str) -> str:
    """A name for use in a list, where its own comma would split it, or its “no” would deny it.

    >>> named("delta, 2 reflections"), named("diagonal [0, 1]")
    ('“delta, 2 reflections”', 'diagonal [0, 1]')
    """
    is_split = ", " in name and not name.endswith((")", "]"))
    return f"“{name}”" if is_split or name.startswith("no ") else name


def named_list(names: Collection[str], noun: str) -> str:
    """A few names, or how many there are."""
    return listed(map(named, names)) if len(names) <= 3 else plural(len(names), noun)


def capital(text: str) -> str:
    """The text as the start of a sentence or a title."""
    return text[:1].upper() + text[1:]


def signed(text: str, value: float) -> str:
    """The spelling of a difference's size, with its sign."""
    is_zero = not any(digit in text for digit in "123456789")
    return f"{'−' if value < 0 and not is_zero else '+'}{text}"
