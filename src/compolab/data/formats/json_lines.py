"""JSON Lines: an object, or an array, on each line."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.symbols import format_tokens
from compolab.data.formats.table import Row, Table

# A number is a token, and keeps its spelling.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def is_json(line: str) -> bool:
    """Whether a file that begins with this line is JSON, and not pairs that have brackets."""
    try:
        record = _parse(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(record, dict | list) and bool(record)


def _record(line: str, number: int, name: str) -> dict[str, Any]:
    try:
        record = _parse(line)
    except (ValueError, RecursionError) as error:
        reason = (
            error.msg.lower() if isinstance(error, json.JSONDecodeError) else "too deeply nested"
        )
        raise CompolabError(
            f"{name}, line {number}: expected one JSON object on each line ({reason})"
        ) from None
    if isinstance(record, list):
        return {str(place): value for place, value in enumerate(record, 1)}
    if not isinstance(record, dict):
        raise CompolabError(f"{name}, line {number}: expected a JSON object, found {line[:40]!r}")
    return record


def json_table(lines: Sequence[str], name: str) -> Table:
    """The first object's keys are the columns. A list of strings is a cell that is already split."""
    records = (
        (number, _record(line, number, name) if line.strip() else None)
        for number, line in enumerate(lines, 1)
    )
    first = next(
        ((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, "{}")
    )
    names = list(_record(first[1], first[0], name))

    def cell(record: dict[str, Any], column: int) -> str | None:
        if isinstance(value := record.get(names[column], {}), str):
            return value
        if isinstance(value, list) and all(isinstance(token, str) and token for token in value):
            table.listed.add(column)
            return format_tokens(value)
        if isinstance(value, bool):
            return json.dumps(value)
        return "" if value is None else None

    def rows() -> Iterator[Row]:
        for number, record in records:
            cells = [cell(record, column) for column in range(len(names))] if record else []
            for column in (
                (column for column, text in enumerate(cells) if text is None)
                if None in cells
                else ()
            ):
                problem = f"{names[column]!r} is missing, or is neither text nor a list of tokens"
                table.unreadable.setdefault(column, (number, problem))
            yield number, [text or "" for text in cells]

    table = Table(name, rows(), names)
    return table
