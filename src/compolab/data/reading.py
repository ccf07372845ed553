"""Reading pairs from tab-separated files and from SCAN's `IN: … OUT: …` lines."""

import re
from collections.abc import Iterator, Sequence

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import Tokens, parse_tokens
from compolab.core.text import name_of, read_lines
from compolab.data.dataset import Dataset

_SCAN_LINE = re.compile(r"\s*IN:((?:\s.*?)?)\sOUT:((?:\s.*)?)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_HEADERS = {("source", "target"), ("input", "output"), ("src", "tgt"), ("src", "trg")}

_Row = tuple[int, Sequence[str]]


def is_header(cells: Sequence[str]) -> bool:
    """Whether these cells name the two columns."""
    return tuple(cell.strip().lower() for cell in cells) in _HEADERS


def _is_scan(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip()), "")
    return _SCAN_LINE.fullmatch(first) is not None


def _scan_rows(lines: Sequence[str], name: str) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        if match := _SCAN_LINE.fullmatch(line):
            yield number, match.groups()
        elif line.strip():
            raise CompolabError(
                f"{name}, line {number}: expected 'IN: … OUT: …', as on the first line"
            )


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. Any other quotation mark is part of a token."""
    match = _QUOTED.fullmatch(cell.strip()) if '"' in cell else None
    return match[1].replace('""', '"') if match else cell


def _tab_rows(lines: Sequence[str], name: str) -> Iterator[_Row]:
    first = True
    for number, line in enumerate(lines, 1):
        cells = [_unquote(cell) for cell in line.split("\t")]
        if not "".join(cells).strip():
            continue
        if len(cells) == 1:
            raise CompolabError(
                f"{name}, line {number}: expected a source, a tab and a target, "
                f"but there is no tab in {line[:60]!r}"
            )
        if "".join(cells[2:]).strip():
            raise CompolabError(
                f"{name}, line {number}: expected two columns, source and target, but found {len(cells)}"
            )
        if first and is_header(cells[:2]):
            notes.warning("%s, line %d was taken as a header.", name, number)
        else:
            yield number, cells
        first = False


def read_pairs(path: PathLike) -> Dataset:
    """Read a file of pairs whose tokens are separated by spaces. Repeated rows are kept."""
    name, lines = name_of(path), read_lines(path)
    pairs, numbers = [], []
    for number, cells in (_scan_rows if _is_scan(lines) else _tab_rows)(lines, name):
        pairs.append((parse_tokens(cells[0]), parse_tokens(cells[1])))
        numbers.append(number)
    if not pairs:
        raise CompolabError(f"{name} holds no pairs")
    return Dataset(tuple(pairs), name, tuple(numbers))


def read_sources(path: PathLike) -> list[Tokens]:
    """Read one source from every line, empty ones too. A target on the line is ignored."""
    lines = read_lines(path)
    scan = _is_scan(lines)
    sources = []
    for line in lines:
        match = _SCAN_LINE.fullmatch(line) if scan else None
        sources.append(parse_tokens(match[1] if match else _unquote(line.partition("\t")[0])))
    return sources
