"""Reading pairs from tab-separated files and from SCAN's `IN: … OUT: …` lines."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import Tokens, parse_tokens
from compolab.core.text import name_of, read_lines
from compolab.data.dataset import Dataset
from compolab.data.sidecar import with_sidecar

_SCAN_LINE = re.compile(r"\s*IN:((?:\s.*?)?)\sOUT:((?:\s.*)?)")
_SCAN_SOURCE = re.compile(r"\s*IN:((?:\s.*?)?)(?:\sOUT:(?:\s|$)|$)")
# A cell as a spreadsheet quotes it. Other quotation marks are tokens, as in `" a "`, or parts of one.
_CELL = re.compile(r'\t(?: *"(?! (?:[^\t]* )?" *(?:\t|$))((?:[^"]|"")+)" *(?=\t|$)|([^\t]*))')
_COLUMN_NAMES = (("source", "target"), ("input", "output"), ("src", "tgt"), ("src", "trg"))
_MOST_TITLE_LINES = 10

_Row = tuple[int, str, str]


def named_columns(cells: Sequence[str]) -> tuple[int, int] | None:
    """Where the source and the target are, if these cells are a header."""
    names = [cell.strip().lower() for cell in cells]
    for source, target in _COLUMN_NAMES:
        if source in names and target in names:
            return names.index(source), names.index(target)
    return None


def _is_scan(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip()), "")
    return _SCAN_LINE.fullmatch(first) is not None


def _scan_rows(lines: Sequence[str], name: str) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        if match := _SCAN_LINE.fullmatch(line):
            yield number, match[1], match[2]
        elif line.strip():
            raise CompolabError(
                f"{name}, line {number}: expected 'IN: … OUT: …', as on the first line"
            )


def _cells(line: str) -> list[str]:
    # Two lone quotes, one in each column, are two tokens and not one quoted tab.
    cells = line.split("\t")
    if '"' in line:
        unquoted = [
            quoted.replace('""', '"') or plain for quoted, plain in _CELL.findall("\t" + line)
        ]
        if len(unquoted) >= min(2, len(cells)):
            return unquoted
    return cells


def _filled(cells: Sequence[str]) -> int:
    """How many cells there are up to the last that holds anything."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _header(lines: Sequence[str], name: str) -> tuple[int, tuple[int, int], int]:
    """How many lines precede the pairs, which columns hold them, and how many columns there are."""
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        cells = _cells(line)
        if columns := named_columns(cells):
            above = ", what is above it as a title" if "".join(lines[: number - 1]).strip() else ""
            others = ", and its other columns were left out" if _filled(cells) > 2 else ""
            notes.warning("%s, line %d was taken as a header%s%s.", name, number, above, others)
            return number, columns, _filled(cells)
        if sum(bool(cell.strip()) for cell in cells) > 1:
            break
    return 0, (0, 1), 2


def _tab_rows(lines: Sequence[str], name: str) -> Iterator[_Row]:
    skipped, (source, target), width = _header(lines, name)
    for number, line in enumerate(lines[skipped:], skipped + 1):
        if not line.strip():
            continue
        cells = _cells(line)
        if len(cells) <= max(source, target):
            raise CompolabError(
                f"{name}, line {number}: expected a source, a tab and a target, "
                f"but a tab is missing in {line[:60]!r}"
            )
        if len(cells) > width and _filled(cells) > width:
            raise CompolabError(
                f"{name}, line {number}: expected {width} columns, but found {_filled(cells)}. "
                "With more than two, a header must name the source and the target."
            )
        yield number, cells[source], cells[target]


def read_pairs(path: PathLike) -> Dataset:
    """Read a file of pairs whose tokens are separated by spaces. Repeated rows are kept."""
    name, lines = name_of(path), read_lines(path)
    pairs, numbers = [], []
    for number, source, target in (_scan_rows if _is_scan(lines) else _tab_rows)(lines, name):
        pairs.append((parse_tokens(source), parse_tokens(target)))
        numbers.append(number)
    if not pairs:
        raise CompolabError(f"{name} holds no pairs")
    if not pairs[0][1] and len(pairs) > 1 and all(target for _, target in pairs[1:]):
        notes.warning(
            "%s, line %d alone has no target. If it is a title, remove it.", name, numbers[0]
        )
    return with_sidecar(Dataset(tuple(pairs), name, tuple(numbers)), Path(path))


def read_sources(path: PathLike) -> list[Tokens]:
    """Read one source from every line, empty ones too. A target on the line is ignored."""
    lines = read_lines(path)
    rows = list(map(_cells, lines))
    column = 0
    if rows and (columns := named_columns(rows[0])):
        notes.warning("%s, line 1 was taken as a header.", name_of(path))
        column, lines, rows = columns[0], lines[1:], rows[1:]
    return [
        parse_tokens(
            match[1] if (match := _SCAN_SOURCE.match(line)) else "".join(cells[column : column + 1])
        )
        for line, cells in zip(lines, rows, strict=True)
    ]
