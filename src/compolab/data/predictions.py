"""Reading predictions that another toolkit made."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import NO_ANSWER, Tokens, format_tokens, parse_tokens
from compolab.core.text import suffix_of
from compolab.data.columns import find_layout, find_named
from compolab.data.dataset import Dataset
from compolab.data.formats import read_table
from compolab.data.formats.table import Row, Table, cell_at, filled
from compolab.data.header import PREDICTIONS, find_column, named_sides
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions, Unit
from compolab.data.tokens import splitter


def _unit(texts: Sequence[str], unit: Unit | None) -> Unit | None:
    """The targets' unit, or words if most predictions have a space between every two tokens."""
    rows = [text.split() for text in texts if text.strip() != NO_ANSWER]
    if unit in (None, "words") or 2 * sum(len(row) > 1 for row in rows) <= len(rows):
        return unit
    if any(len(splitter(unit)(piece)) != 1 for piece in set().union(*rows)):
        return unit
    notes.warning("The predictions have spaces between their tokens, and were split at those.")
    return "words"


def as_predictions(given: Iterable[Any], gold: Dataset) -> list[Tokens | None]:
    """One prediction for each gold row, from text, tokens, integers or None."""
    entries = [str(each) if isinstance(each, Integral) else each for each in given]
    if len(entries) != len(gold):
        raise CompolabError(f"there are {len(entries):,} predictions for {len(gold):,} rows")
    texts = [each for each in entries if isinstance(each, str)]
    split = splitter(_unit(texts, gold.reading.target_tokens))
    predictions: list[Tokens | None] = []
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, str):
            predictions.append(None if entry.strip() == NO_ANSWER else split(entry))
            continue
        tokens = tuple(entry) if isinstance(entry, Iterable) else (entry,)
        if entry is not None and not all(isinstance(token, str) for token in tokens):
            raise CompolabError(
                f"prediction {number} is {entry!r:.60}, and not text, tokens or None"
            )
        predictions.append(None if entry is None else tokens)
    spaces_only = sum(
        each is not None and each != target and "".join(each) == "".join(target)
        for each, target in zip(predictions, gold.targets, strict=True)
    )
    if spaces_only:
        notes.warning(
            "%d predictions differ from their targets only in spaces, and count as wrong.",
            spaces_only,
        )
    return predictions


def _columns(
    table: Table, layout: Layout, gold: Dataset, wanted: str | None
) -> tuple[int | None, int]:
    """The column of the sources, if it is known, and that of the predictions.

    The predictions are the column so named, else the only one, else the one that would be the target.
    """
    names, width = layout.names or [], layout.width - table.margin
    if wanted:
        return named_sides(names)[0], find_named(table, layout, wanted, "--prediction-column")
    if (named := find_column(names, *PREDICTIONS)) is not None:
        return named_sides(names)[0], named
    if width <= 1:
        return None, table.margin
    if width > 2 and layout.width != gold.layout.width:
        raise CompolabError(
            f"{table.name} has {width} columns. Say which holds the predictions with --prediction-column."
        )
    roles = layout.roles if names or width == 2 else gold.layout.roles
    return roles["source"], roles["target"]


def _align(gold: Dataset, rows: list[Row], name: str) -> list[Row]:
    """The row that answers each gold row: the one in its place, or the one on its line.

    A reading fits if it leaves no answer over at the end. If both do, the lines are followed only
    where the two files end together.
    """
    answered = [filled(cells) and cells != [NO_ANSWER] for _, cells in rows]
    by_line = sorted({line - gold.layout.header_line - 1 for line in gold.lines or ()})
    readings = [
        [rows[place] for place in places]
        for places in (range(len(gold)), by_line)
        if len(places) == len(gold)
        and places[-1] < len(rows)
        and not any(answered[places[-1] + 1 :])
    ]
    if not readings:
        raise CompolabError(
            f"{name} has {len(rows):,} lines of predictions, and {gold.origin or 'the test set'} has "
            f"{len(gold):,} rows. Give one line for each row, with {NO_ANSWER} where there is none."
        )
    # An empty last line is a stray one, unless the last target is empty too.
    end_together = readings[-1][-1] is rows[-1] and (filled(rows[-1][1]) or not gold[-1][1])
    if readings[0] != readings[-1]:
        notes.warning(
            "%s was taken to %s the empty lines of %s. Remove those from both files to be sure.",
            name,
            "keep" if end_together else "skip",
            gold.origin,
        )
    return readings[-1] if end_together else readings[0]


def _require_same_sources(table: Table, rows: list[Row], column: int, gold: Dataset) -> None:
    """Refuse a row whose source is not its gold row's, apart from spaces and any tags."""
    has_tags = "feature" in gold.layout.roles
    for place, (line, cells) in enumerate(rows):
        text = cell_at(cells, column)
        given, wanted = _unspaced(parse_tokens(text)), _unspaced(gold[place][0])
        if given != wanted and not (has_tags and wanted.startswith(f"{given}[")):
            raise table.error(
                line,
                f"{text[:60]!r} is not the source of {gold.place(place)}. Give predictions alone, "
                "or beside the same sources in order, or name them with --prediction-column.",
            )


def _unspaced(tokens: Tokens) -> str:
    return "".join("".join(tokens).split())


def read_predictions(
    path: PathLike, gold: Dataset, column: str | None = None
) -> list[Tokens | None]:
    """One prediction for each gold row: a line each, or a column of a table."""
    # Where the targets themselves look like JSON, so do right predictions.
    is_text = format_tokens(gold[0][1]).startswith(("{", "[")) and "json" not in suffix_of(path)
    options = ReadOptions(encoding=gold.reading.encoding, separator="\t" if is_text else None)
    table = read_table(path, options, one_column=True)
    # A header is known by any column that is asked for by name.
    asked = ReadOptions(source_column=column if column and not column.isdecimal() else None)
    layout = find_layout(table, asked, gold.layout, is_generated=False, one_column=True)
    rows = list(table.rows)
    has_spare_row = len(rows) > len(gold) and not layout.names
    if has_spare_row and find_column(rows[0][1], *PREDICTIONS) is not None:
        layout, rows = replace(layout, names=rows[0][1]), rows[1:]
    source, chosen = _columns(table, layout, gold, column)
    table.require_readable([chosen])
    # Beside their sources, predictions need no empty line to keep their places.
    written = [row for row in rows if filled(row[1])]
    is_complete = source is not None and len(written) == len(gold)
    rows = written if is_complete else _align(gold, rows, table.name)
    if source is not None:
        _require_same_sources(table, rows, source, gold)
    texts = [cell_at(cells, chosen) for _, cells in rows]
    return as_predictions(map(parse_tokens, texts) if chosen in table.listed else texts, gold)
