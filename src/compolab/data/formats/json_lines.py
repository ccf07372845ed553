"""JSON: a record on each line, or one array of them. A record is an object or an array."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.symbols import format_tokens
from compolab.core.text import suffix_of
from compolab.data.formats.table import Row, Table

# A number is a token, and keeps its spelling.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_BETWEEN_RECORDS = re.compile(r"[\s,]*")

_Records = Iterator[tuple[int, Any]]


def _value(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def is_json(line: str) -> bool:
    """Whether a file that begins with this line is JSON, and not pairs that have brackets."""
    record = _value(line)
    return line.strip() == "[" or bool(
        record and (isinstance(record, dict) or (isinstance(record, list) and "\t" not in line))
    )


def _by_line(lines: Sequence[str], name: str) -> _Records:
    for number, line in enumerate(lines, 1):
        try:
            yield number, _DECODER.decode(line) if line.strip() else []
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too deeply nested").lower()
            raise CompolabError(
                f"{name}, line {number}: expected one JSON object on each line ({reason})"
            ) from None


def _in_array(text: str) -> _Records:
    """The records of a valid array, each with the line on which it starts."""
    place, counted, line = text.index("[") + 1, 0, 1
    while text[(place := _BETWEEN_RECORDS.match(text, place).end())] != "]":  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, place), place
        record, place = _DECODER.raw_decode(text, place)
        yield line, record


def _records(lines: Sequence[str], name: str) -> _Records:
    """The records of the one array that the file is, or else one from each line."""
    text = "\n".join(lines)
    whole = _value(text) if text.lstrip().startswith("[") else None
    if not (whole and all(isinstance(each, dict | list) for each in whole)):
        return _by_line(lines, name)
    # One line with two lists is one pair whose sides are already split, unless its name says JSON.
    is_pair = len(whole) == 2 and isinstance(whole[0], list) and "\n" not in text.strip()
    return _by_line(lines, name) if is_pair and suffix_of(name) != ".json" else _in_array(text)


def _fields(record: Any, line: int, table: Table) -> dict[str, Any]:
    """A record's fields, or those of the one object in it, as in {"translation": {"en": …}}."""
    if isinstance(record, list):
        return {str(place): value for place, value in enumerate(record, 1)}
    if not isinstance(record, dict):
        raise table.error(line, f"expected a JSON object, found {record!r:.40}")
    if len(record) == 1 and isinstance(inner := next(iter(record.values())), dict):
        return inner
    return record


def _is_token(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""


def _cell(value: Any, column: int, line: int, table: Table) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(map(_is_token, value)):
        table.listed.add(column)
        return format_tokens(map(str, value))
    if isinstance(value, dict | list | bytes):
        key = (table.names or [])[column]
        problem = f"{key!r} is missing, or is neither text nor a list of tokens"
        table.unreadable.setdefault(column, (line, problem))
        return ""
    return json.dumps(value) if isinstance(value, bool) else "" if value is None else str(value)


def records_table(records: _Records, name: str) -> Table:
    """The table of these records, with the first one's keys as columns. A list is already tokens."""
    names: list[str] = []

    def rows() -> Iterator[Row]:
        for line, record in records:
            fields = _fields(record, line, table)
            names.extend(() if names else fields)
            values = (fields.get(key, {}) for key in (names if fields else ()))
            yield line, [_cell(value, column, line, table) for column, value in enumerate(values)]

    table = Table(name, rows(), names)
    return table


def json_table(lines: Sequence[str], name: str) -> Table:
    """The table of a file of JSON."""
    return records_table(_records(lines, name), name)
