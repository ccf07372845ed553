"""JSON: a record on each line, or one list of them, which may stand inside an object.

A record is an object or an array. A field inside another is a column whose name is its dotted path.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from compolab.core.errors import CompolabError, unknown_name
from compolab.core.symbols import UNSCORED, format_tokens
from compolab.core.text import suffix_of
from compolab.data.formats.table import Row, Table
from compolab.data.names import names_both_sides
from compolab.data.options import ReadOptions

# A number is a token, and keeps its spelling.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_PUNCTUATION = re.compile(r"[\s,:]*")
# OpenAI's keys and ShareGPT's, and the latter's speakers.
_MESSAGE_KEYS = ("role", "content"), ("from", "value")
_SPEAKERS = {"human": "user", "gpt": "assistant"}
_MISSING, _SEVERAL_TURNS = object(), object()
_MOST_DEPTH = 10

_Records = Iterator[tuple[int, Any]]
_Path = tuple[str, ...]


def _value(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def is_json(line: str) -> bool:
    """Whether a file that begins with this line is JSON, and not pairs that have brackets."""
    record = _value(line)
    return (line.strip() in ("[", "{") and "\t" not in line) or bool(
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


def _members(text: str, start: int) -> Iterator[tuple[int, Any]]:
    """The place and value of each item, or each key and value, of the valid container at `start`."""
    place = start + 1
    while text[(place := _PUNCTUATION.match(text, place).end())] not in "]}":  # type: ignore[union-attr]
        value, end = _DECODER.raw_decode(text, place)
        yield place, value
        place = end


def _in_list(text: str, path: _Path) -> _Records:
    """The records of the list at this path, each with the line on which it starts."""
    start = len(text) - len(text.lstrip())
    for key in path:
        members = _members(text, start)
        places = {name: place for (_, name), (place, _) in zip(members, members, strict=True)}
        start = places[key]
    counted, line = 0, 1
    for place, record in _members(text, start):
        line, counted = line + text.count("\n", counted, place), place
        yield line, record


def _turns(value: Any) -> dict[str, Any] | None:
    """What each speaker says, if this is a list of chat messages."""
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return None
    for speaker_key, text_key in _MESSAGE_KEYS:
        if all(
            isinstance(turn, dict) and speaker_key in turn and text_key in turn for turn in value
        ):
            turns: dict[str, Any] = {}
            for turn in value:
                speaker = str(turn[speaker_key]).strip().lower()
                speaker = _SPEAKERS.get(speaker, speaker)
                turns[speaker] = _SEVERAL_TURNS if speaker in turns else turn[text_key]
            return turns
    return None


def _lists_of_records(value: Any, path: _Path = ()) -> Iterator[_Path]:
    if isinstance(value, list):
        if value and all(isinstance(item, dict | list) for item in value) and not _turns(value):
            yield path
    elif isinstance(value, dict) and len(path) < _MOST_DEPTH and not names_both_sides(list(value)):
        for key, inner in value.items():
            yield from _lists_of_records(inner, (*path, key))


def _records(lines: Sequence[str], name: str, wanted: str | None) -> _Records:
    """The records of the list that the file is or holds, or else one from each line."""
    is_one_line = len(list(islice(filter(str.strip, lines), 2))) == 1
    if not is_one_line and _value(next(filter(str.strip, lines), "")) is not None:
        return _by_line(lines, name)
    text = "\n".join(lines)
    try:
        whole = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            return iter(())
        raise CompolabError(
            f"{name}, line {error.lineno}: this is not valid JSON ({error.msg.lower()})"
        ) from None
    except RecursionError:
        return _by_line(lines, name)
    # One line with two lists is one pair whose sides are already split, unless its name says JSON.
    is_pair = isinstance(whole, list) and len(whole) == 2 and isinstance(whole[0], list)
    is_record = suffix_of(name) in (".jsonl", ".ndjson") and isinstance(whole, dict)
    if is_one_line and (is_record or (is_pair and suffix_of(name) != ".json")):
        return _by_line(lines, name)
    is_column = isinstance(whole, list) and not any(isinstance(item, dict | list) for item in whole)
    if is_column and (suffix_of(name) == ".json" or not is_one_line):
        return ((line, [item]) for line, item in _in_list(text, ()))
    paths = {".".join(path): path for path in _lists_of_records(whole)}
    if len(paths) <= 1:
        return _in_list(text, *paths.values()) if paths else _by_line(lines, name)
    if wanted is None:
        raise CompolabError(
            f"{name} has several lists of rows: {', '.join(paths)}. Choose one with --sheet."
        )
    if wanted not in paths:
        raise CompolabError(f"{name}, --sheet: {unknown_name('list', wanted, paths)}")
    return _in_list(text, paths[wanted])


def _paths(value: Any, path: _Path = ()) -> Iterator[_Path]:
    """The path of every field that is no object and no chat."""
    fields = _turns(value) or value
    if isinstance(fields, dict) and fields and len(path) < _MOST_DEPTH:
        for key, inner in fields.items():
            yield from _paths(inner, (*path, key))
    else:
        yield path


def _follow(value: Any, path: _Path) -> Any:
    """The value at a path, in which a number counts a list's items from 0."""
    for key in path:
        if not isinstance(value, list):
            value = value.get(key, _MISSING) if isinstance(value, dict) else _MISSING
        elif key.isdecimal() and len(key) < 9:
            value = value[int(key)] if int(key) < len(value) else _MISSING
        else:
            value = (_turns(value) or {}).get(key, _MISSING)
    return value


def _columns(record: Any, asked: Collection[str]) -> dict[str, _Path]:
    """The name and the path of each column: the record's fields, and any path into its lists."""
    if isinstance(record, list) and not _turns(record):
        return {str(place + 1): (str(place),) for place in range(len(record))}
    columns = {".".join(path): path for path in _paths(record)}
    further = {
        name: tuple(name.split(".")) for name in asked if "." in name and name not in columns
    }
    return columns | {
        name: path for name, path in further.items() if _follow(record, path) is not _MISSING
    }


def _is_token(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""


def _cell(value: Any, column: int, line: int, table: Table) -> str:
    """The text of a value that is no string."""
    if isinstance(value, list) and all(map(_is_token, value)):
        table.listed.add(column)
        return format_tokens(map(str, value))
    if value == [""]:  # an empty answer, among answers that each stand in a list
        return ""
    if not (isinstance(value, dict | list | bytes) or value in (_MISSING, _SEVERAL_TURNS)):
        return json.dumps(value) if isinstance(value, bool) else "" if value is None else str(value)
    problem = (
        "is missing"
        if value is _MISSING
        else "has several turns. A path such as messages.0.content chooses one"
        if value is _SEVERAL_TURNS
        else f"has a null among its tokens. An unscored position is {UNSCORED}"
        if isinstance(value, list) and None in value
        else "is neither text nor a list of tokens. A path such as answers.0.text leads into a list"
    )
    table.unreadable.setdefault(column, (line, f"{(table.names or [])[column]!r} {problem}"))
    return ""


def records_table(records: _Records, name: str, options: ReadOptions) -> Table:
    """The table of these records, with the first one's fields as columns. A list is already tokens."""
    names: list[str] = []

    def rows() -> Iterator[Row]:
        paths: list[_Path] = []
        for line, record in records:
            if not isinstance(record, dict | list):
                raise table.error(line, f"expected a JSON object, found {record!r:.40}")
            if record and not paths:
                columns = _columns(record, options.columns().values())
                names.extend(columns)
                paths.extend(columns.values())
            cells: list[str] = []
            for path in paths if record else ():
                value = _follow(record, path)
                cells.append(value if type(value) is str else _cell(value, len(cells), line, table))
            yield line, cells

    table = Table(name, rows(), names)
    return table


def json_table(lines: Sequence[str], name: str, options: ReadOptions) -> Table:
    """The table of a file of JSON."""
    return records_table(_records(lines, name, options.sheet), name, options)
