"""Text with a separator between its columns.

The `csv` module would take a lone `"`, which is a token here, for the start of a long cell.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from compolab.core.errors import CompolabError
from compolab.data.formats.table import Row, Table, filled
from compolab.data.header import is_header

_PUNCTUATION = (",", ";", "|")
_ARROWS = (" ||| ", " -> ", " => ", " → ")
_SAMPLE, _MOST_LINES_IN_A_ROW = 200, 100
_DECLARED = re.compile(r"sep=(.)")


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """A cell as a spreadsheet quotes it. Other quotation marks are tokens, or parts of one."""
    mark = re.escape(separator)
    # Between tabs, quotes that stand apart, as in `" a "`, are tokens too.
    apart = r'(?! (?:[^\t]* )?" *(?:\t|$))' if separator == "\t" else ""
    return re.compile(
        rf'{mark}(?: *"{apart}((?:[^"]|"")*+)" *(?={mark}|\Z)|((?:(?!{mark}).)*))', re.DOTALL
    )


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split() or [""]
    cells = line.split(separator)
    if '"' not in line:
        return cells
    found = _cell_pattern(separator).findall(separator + line)
    unquoted = [quoted.replace('""', '"') or plain for quoted, plain in found]
    # Two lone quotes, one in each column, are two tokens and not one quoted separator.
    are_tokens = len(unquoted) == 1 < len(cells) and (
        separator == "\t" or cells[0].split()[:1] == ['"']
    )
    return cells if are_tokens else unquoted


def _multiline_row(
    lines: Sequence[str], first: int, separator: str
) -> tuple[list[str], int] | None:
    """The cells of a row with a line break inside quotes, and how many lines it takes."""
    parts = [_cells(lines[first], separator)]
    if not any(re.match(r' *"\S', cell) and cell.count('"') % 2 for cell in parts[0]):
        return None
    for last in range(first + 1, min(len(lines), first + _MOST_LINES_IN_A_ROW)):
        parts.append(_cells(lines[last], separator))
        if '"' in lines[last]:
            text = "\n".join(lines[first : last + 1])
            found = _cell_pattern(separator).findall(separator + text)
            # Between tabs quoting is rare, so lines that are whole rows by themselves stay so.
            are_rows = separator == "\t" and min(map(len, parts)) >= len(found)
            if not (are_rows or any("\n" in plain for _, plain in found)):
                return _cells(text, separator), last - first + 1
    return None


def _rows(lines: Sequence[str], separator: str, start: int = 0) -> Iterator[Row]:
    taken_until = start
    for index, line in enumerate(lines):
        if index < taken_until:
            continue
        if '"' in line and (row := _multiline_row(lines, index, separator)):
            taken_until = index + row[1]
            yield index + 1, row[0]
        else:
            yield index + 1, _cells(line, separator)


def _fit(lines: Sequence[str], separator: str) -> tuple[bool, float]:
    """Whether this separator gives a header, and the share of rows with the commonest width."""
    rows = list(islice((cells for _, cells in _rows(lines, separator) if filled(cells)), _SAMPLE))
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return any(map(is_header, rows[:10])), max(widths.values(), default=0) / max(1, len(rows))


def find_separator(lines: Sequence[str], name: str, *, needs_header: bool = False) -> str | None:
    """The separator that makes a table of these lines, if one does, and with `needs_header` a header."""
    if lines and (declared := _DECLARED.fullmatch(lines[0].strip())):
        return declared[1]
    sample = list(islice(filter(str.strip, lines), _SAMPLE))
    if not sample or 3 * sum("\t" in line for line in sample) >= len(sample):
        return "\t"
    fits = {mark: _fit(sample, mark) for mark in ("\t", *_ARROWS, *_PUNCTUATION)}
    best = max(fits.values())
    likely = [mark for mark, fit in fits.items() if fit == best]
    if best[0] or (best[1] >= 0.5 and not needs_header):
        if len(likely) > 1 and likely[0] in _PUNCTUATION:
            choices = " and ".join(map(repr, likely))
            raise CompolabError(
                f"{name}, line 1: {choices} would each make a table of this file. "
                "Say which stands between the columns with --separator."
            )
        return likely[0]
    if any("\t" in line for line in sample):
        return "\t"
    return " " if not needs_header and all(len(line.split()) == 2 for line in sample) else None


def delimited_table(lines: Sequence[str], name: str, separator: str) -> Table:
    """The rows of these lines, after any `sep=;` that Excel reads."""
    is_declared = bool(lines and _DECLARED.fullmatch(lines[0].strip()))
    return Table(name, _rows(lines, separator, start=is_declared), separator=separator)
