"""The formats without columns: SCAN's `IN: … OUT: …` lines, and two files in parallel."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike
from compolab.core.text import read_lines, suffix_of
from compolab.data.formats.table import Row, Table
from compolab.data.header import SIDES

_SCAN_START = re.compile(r"\s*IN:(?!\S)")
_SCAN_MIDDLE = re.compile(r"\sOUT:(?!\S)")
_PARTNERS = {".src": (".tgt", ".trg"), ".tgt": (".src",), ".trg": (".src",)}


def is_scan(line: str, *, sources_only: bool) -> bool:
    """Whether a file that begins with this line is in SCAN's format."""
    return bool(_SCAN_START.match(line) and (sources_only or _SCAN_MIDDLE.search(line)))


def scan_table(lines: Sequence[str], name: str, *, sources_only: bool) -> Table:
    """The table of SCAN's lines. With `sources_only`, a line needs neither mark."""

    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            if line.strip() and not (sources_only or is_scan(line, sources_only=False)):
                raise table.error(number, "expected 'IN: … OUT: …', as on the first line")
            start = _SCAN_START.match(line)
            yield number, _SCAN_MIDDLE.split(line[start.end() if start else 0 :], maxsplit=1)

    table = Table(name, rows(), list(SIDES))
    return table


def parallel_files(path: PathLike) -> tuple[Path, Path] | None:
    """The files of sources and of targets, if `path` is named as one of the two."""
    path, suffix = Path(path), suffix_of(path)
    if suffix not in _PARTNERS:
        return None
    stem = path.name[: path.name.lower().rindex(suffix)]
    names = [f"{stem}{other}{packed}" for other in _PARTNERS[suffix] for packed in ("", ".gz")]
    found = [path.with_name(name) for name in names if path.with_name(name).exists()]
    if not found:
        return None
    if len({suffix_of(each) for each in found}) > 1:
        raise CompolabError(
            f"{path} has two files of targets, {found[0].name} and {found[-1].name}. Name the one you mean."
        )
    return (path, found[0]) if suffix == ".src" else (found[0], path)


def missing_partner(path: PathLike) -> str:
    """The hint for a file with one column, if it is named as one of two parallel files."""
    partners = _PARTNERS.get(suffix_of(path))
    return f" There is no {' or '.join(partners)} file beside it." if partners else ""


def parallel_table(files: tuple[Path, Path], encoding: str | None) -> Table:
    """The table of two parallel files. Only empty lines may be left over at the end of either."""
    sources, targets = (read_lines(path, encoding) for path in files)
    shared = min(len(sources), len(targets))
    if "".join(sources[shared:] + targets[shared:]).strip():
        raise CompolabError(
            f"{files[0]} has {len(sources):,} lines and {files[1]} has {len(targets):,}, "
            f"so line {shared + 1} has no partner"
        )
    rows = enumerate(map(list, zip_longest(sources, targets, fillvalue="")), 1)
    return Table(str(files[0]), rows, list(SIDES))
