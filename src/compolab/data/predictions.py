"""Reading predictions that another toolkit made."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import NO_ANSWER, Tokens, format_tokens
from compolab.core.text import suffix_of
from compolab.data.columns import find_layout, find_named
from compolab.data.dataset import Dataset
from compolab.data.formats import read_table
from compolab.data.formats.table import Row, Table, filled
from compolab.data.header import PREDICTIONS, find_column, named_sides
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions, Unit
from compolab.data.tokens import splitter


def _unit(texts: Sequence[str], unit: Unit | None) -> Unit | None:
    """Toolkits often put spaces between the characters that they predict."""
    rows = [text.split() for text in texts if text.strip() != NO_ANSWER]
    pieces = {piece for row in rows for piece in row}
    is_spaced = 2 * sum(len(row) > 1 for row in rows) > len(rows)
    if (
        unit not in (None, "words")
        and is_spaced
        and all(len(splitter(unit)(piece)) == 1 for piece in pieces)
    ):
        notes.warning("The predictions have spaces between their tokens, and were split at those.")
        return "words"
    return unit


def as_predictions(given: Iterable[Any], gold: Dataset) -> list[Tokens | None]:
    """One prediction for each gold row, from text, tokens, integers or None."""
    entries = [str(each) if isinstance(each, Integral) else each for each in given]
    if len(entries) != len(gold):
        raise CompolabError(f"there are {len(entries):,} predictions for {len(gold):,} rows")
    split = splitter(
        _unit([each for each in entries if isinstance(each, str)], gold.reading.target_tokens)
    )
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
    """The column of the sources, if it is known, and that of the predictions."""
    width, names = layout.width - table.margin, layout.names or []
    source = layout.roles["source"] if width > 1 else None
    chosen = (
        find_named(table, layout, wanted, "--prediction-column")
        if wanted
        else find_column(names, *PREDICTIONS)
    )
    if chosen is not None:
        return named_sides(names)[0], chosen
    if width <= 2:
        return source, layout.roles.get("target", table.margin) if width == 2 else table.margin
    if layout.width != gold.layout.width:
        raise CompolabError(
            f"{table.name} has {width} columns. Say which holds the predictions with --prediction-column."
        )
    roles = layout.roles if names else gold.layout.roles
    return roles["source"], roles["target"]


def _rows_for(gold: Dataset, rows: list[Row], name: str) -> list[Row]:
    """The rows that answer the gold rows: one each, or one for every line of the gold file."""
    by_line = sorted({line - gold.layout.header_line - 1 for line in gold.lines or ()})
    last = max(
        (place for place, (_, cells) in enumerate(rows) if filled(cells) and cells != [NO_ANSWER]),
        default=0,
    )
    fitting = [
        places
        for places in (list(range(len(gold))), by_line)
        if len(places) == len(gold) and last <= places[-1] < len(rows)
    ]
    if not fitting:
        raise CompolabError(
            f"{name} has {len(rows):,} lines of predictions, and {gold.origin or 'the test set'} has "
            f"{len(gold):,} rows. Give one line for each row, with {NO_ANSWER} where there is none."
        )
    # An empty last line is a stray one, unless the last target is empty too.
    is_stray = gold[-1][1] and not filled(rows[-1][1])
    exact = [places for places in fitting if places[-1] == len(rows) - 1 and not is_stray]
    return [rows[place] for place in (exact or fitting)[0]]


def _require_same_sources(table: Table, rows: list[Row], column: int, gold: Dataset) -> None:
    split = splitter("words")
    for place, (line, cells) in enumerate(rows):
        text = "".join(cells[column:][:1])
        given, wanted = (
            "".join("".join(tokens).split()) for tokens in (split(text), gold[place][0])
        )
        if given != wanted and not (
            "feature" in gold.layout.roles and wanted.startswith(f"{given}[")
        ):
            raise table.error(
                line,
                f"{text[:60]!r} is not the source of {gold.place(place)}. Give predictions alone, "
                "or beside the same sources in order, or name them with --prediction-column.",
            )


def read_predictions(
    path: PathLike, gold: Dataset, column: str | None = None
) -> list[Tokens | None]:
    """One prediction for each gold row: a line each, or a column of a table."""
    # Where the targets themselves look like JSON, so do right predictions.
    is_text = format_tokens(gold[0][1]).startswith(("{", "[")) and "json" not in suffix_of(path)
    options = ReadOptions(encoding=gold.reading.encoding, separator="\t" if is_text else None)
    table = read_table(path, options, one_column=True)
    named = options.model_copy(
        update={"source_column": column if column and not column.isdecimal() else None}
    )
    layout = find_layout(table, named, gold.layout, exact=False, one_column=True)
    rows = list(table.rows)
    if (
        not layout.names
        and len(rows) > len(gold)
        and find_column(rows[0][1], *PREDICTIONS) is not None
    ):
        layout, rows = replace(layout, names=rows[0][1]), rows[1:]
    source, chosen = _columns(table, layout, gold, column)
    table.require_readable([chosen])
    rows = _rows_for(gold, rows, table.name)
    if source is not None:
        _require_same_sources(table, rows, source, gold)
    texts = ["".join(cells[chosen:][:1]) for _, cells in rows]
    return as_predictions(map(splitter("words"), texts) if chosen in table.listed else texts, gold)
