"""The file formats. `read_table` tells them apart by their contents, and gives rows of text."""

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.text import name_of, read_bytes, split_lines, suffix_of
from compolab.data.formats import workbook
from compolab.data.formats.delimited import delimited_table, find_separator
from compolab.data.formats.json_lines import is_json, json_table
from compolab.data.formats.lines import (
    is_scan,
    missing_partner,
    parallel_files,
    parallel_table,
    scan_table,
)
from compolab.data.formats.table import Table
from compolab.data.options import ReadOptions


def read_table(
    path: PathLike,
    options: ReadOptions,
    *,
    one_column: bool = False,
    usual_separator: str | None = None,
) -> Table:
    """The rows of a file.

    Where `one_column` will do, a comma is text unless the file's name or its header says otherwise,
    or it is the `usual_separator` and every line has it.
    """
    if not one_column and (files := parallel_files(path)):
        return parallel_table(files, options.encoding)
    name, content = name_of(path), read_bytes(path)
    if content.startswith(workbook.MARK):
        return workbook.workbook_table(content, name, options.sheet, one_column=one_column)
    lines = split_lines(content, name, options.encoding)
    number, first = next(
        ((number, line) for number, line in enumerate(lines, 1) if line.strip()), (0, "")
    )
    suffix = suffix_of(path)
    if options.separator:
        return delimited_table(lines, name, options.separator)
    if is_scan(first, sources_only=one_column):
        return scan_table(lines, name, sources_only=one_column)
    if suffix in (".jsonl", ".ndjson", ".json") or (
        is_json(first) and (not one_column or '"' in first)
    ):
        return json_table(lines, name)
    # Half of a pair of files, or a plain list, has commas and spaces as text.
    needs_header = suffix != ".csv" and (one_column or bool(missing_partner(path)))
    separator = find_separator(lines, name, needs_header=needs_header)
    if one_column and separator in (None, " "):
        is_usual = usual_separator and all(
            usual_separator in line for line in lines if line.strip()
        )
        separator = usual_separator if is_usual else "\t"
    elif separator == " ":
        notes.warning("%s has two words on every line, which were taken as its columns.", name)
    if separator is None:
        advice = (
            " --separator names another. A blind file cannot be scored, but `predict` takes it."
        )
        raise CompolabError(
            f"{name}, line {number}: expected a source and a target, but no tab, comma or "
            f"semicolon divides {first[:60]!r}.{missing_partner(path) or advice}"
        )
    return delimited_table(lines, name, separator)
