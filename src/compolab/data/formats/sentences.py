"""Tagged text as CoNLL writes it: a token on each line, and an empty line after each sentence."""

from dataclasses import replace
from itertools import groupby
from statistics import mode

from compolab.core.symbols import format_tokens
from compolab.data.formats.table import Row, Table, filled


def join_sentences(table: Table) -> Table:
    """The table with a row for each run of lines, whose cells are its tokens. Comments begin with `#`."""
    rows = list(table.rows)
    width = mode([filled(cells) for _, cells in rows if filled(cells)] or [1])
    if width == 1:  # plain text, with a sentence on each line
        return replace(table, rows=iter(rows))
    sentences: list[Row] = []
    for is_written, run in groupby(rows, lambda row: bool(filled(row[1]))):
        tokens = [row for row in run if len(row[1]) == width or not row[1][0].startswith("#")]
        if not (is_written and tokens):
            continue
        for line, cells in tokens:
            if filled(cells) != width or not all(map(str.strip, cells[:width])):
                raise table.error(line, f"expected a token in each of {width} columns")
        columns = zip(*(map(str.strip, cells[:width]) for _, cells in tokens), strict=True)
        sentences.append((tokens[0][0], list(map(format_tokens, columns))))
    return replace(table, rows=iter(sentences), listed=set(range(width)))
