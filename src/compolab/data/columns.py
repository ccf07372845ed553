"""Finding a table's header, and which of its columns plays which part."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, count, islice

from compolab.core.errors import CompolabError, notes, unknown_name
from compolab.data.formats.table import Row, Table, filled
from compolab.data.header import find_column, is_header, named_sides, numbers_rows
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions

_SIDES = ("source", "target")
_SAMPLE, _MOST_TITLE_LINES, _MOST_WIDE_TITLES = 200, 20, 2
_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", " ": "space"}


def wanted_columns(options: ReadOptions) -> dict[str, str]:
    """The columns that the user has named or numbered, by their part."""
    roles = (*_SIDES, "feature", "group")
    return {role: name for role in roles if (name := getattr(options, f"{role}_column"))}


def _holds_all(cells: list[str], names: Collection[str]) -> bool:
    return bool(names) and all(find_column(cells, name) is not None for name in names)


def _is_full(cells: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in cells) > 1


def _find_header(
    sample: list[Row], options: ReadOptions, like: Layout | None, *, exact: bool
) -> int | None:
    """Which of the first rows is the header. Only sure names allow a title as wide as the table."""
    wanted = [name for name in wanted_columns(options).values() if not name.isdecimal()]
    expected = [
        name for role, name in (like.named_roles() if like else {}).items() if role in _SIDES
    ]
    rows = [cells for _, cells in sample[:_MOST_TITLE_LINES]]
    wide_titles = 0
    for cells, following in zip(rows, [*rows[1:], []], strict=False):
        is_named = any(find_column(cells, name) is not None for name in wanted)
        if is_named or _holds_all(cells, expected) or None not in named_sides(cells):
            return rows.index(cells) if wide_titles <= _MOST_WIDE_TITLES else None
        if is_header(cells) and not (exact or wide_titles):
            return rows.index(cells)
        wide_titles += _is_full(cells) and 0 < filled(following) <= filled(cells)
    # `--header yes` spoke of the training file, whose header this file would repeat.
    if options.header == "yes" and rows and not expected:
        return next((index for index, cells in enumerate(rows) if _is_full(cells)), 0)
    return None


def find_named(table: Table, layout: Layout, name: str, flag: str) -> int:
    """The column with this name or number."""
    if (column := find_column(layout.names or (), name)) is not None:
        return column
    if name.isdecimal() and len(name) < 9 and 0 < int(name) <= layout.width:
        return int(name) - 1
    headless = f"there is no column {name!r}. It has no header, and {layout.width} columns."
    raise CompolabError(
        f"{table.name}, {flag}: {unknown_name('column', name, layout.names) if layout.names else headless}"
    )


def _roles(
    table: Table, layout: Layout, wanted: dict[str, str], like: Layout | None
) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role, name in wanted.items():
        column = find_named(table, layout, name, f"--{role}-column")
        if role != "group" and column in roles.values():
            raise CompolabError(f"{table.name}: the column {name!r} is given two parts")
        roles[role] = column
    names, expected = layout.names or [], like.named_roles() if like else {}
    known = [find_column(names, expected[side]) if side in expected else None for side in _SIDES]
    # Among more columns, one name alone proves little: "source" may say where a row is from.
    for guess in (known, named_sides(names)):
        if None not in guess or len(names) == 2:
            for side, found in zip(_SIDES, guess, strict=True):
                if found is not None and found not in roles.values():
                    roles.setdefault(side, found)
    skipped = {column for column, name in enumerate(names) if numbers_rows(name)}
    skipped = skipped if len(names) - len(skipped) >= 2 else set()
    for side in _SIDES:
        taken = {*roles.values(), *skipped}
        roles.setdefault(
            side, next(column for column in count(table.margin) if column not in taken)
        )
    return roles


def take_header(
    table: Table, options: ReadOptions, like: Layout | None, *, exact: bool, one_column: bool
) -> Layout:
    """Take any header off the table's rows. With `exact`, only the two sides' plain names make one."""
    sample, names, line = list(islice(table.rows, _SAMPLE)), table.names, 0
    header = (
        None
        if names is not None or options.header == "no"
        else _find_header(sample, options, like, exact=exact)
    )
    below = [cells for _, cells in sample[(header or 0) + 1 :] if filled(cells)]
    # In a plain list every line must get its answer, so only a real table can have a title.
    if header is not None and not (
        one_column and header and (len(below) < 2 or min(map(len, below)) < 2)
    ):
        line, names = sample[header]
        has_title = any(filled(cells) for _, cells in sample[:header])
        title = ", and what is above it as a title" if has_title else ""
        if title or not (options.header or wanted_columns(options)):
            notes.warning("%s, line %d was taken as a header%s.", table.name, line, title)
        sample = sample[header + 1 :]
    table.rows = chain(sample, table.rows)
    widths = Counter(
        len(cells) for _, cells in sample if filled(cells) and (one_column or len(cells) > 1)
    )
    usual = max(widths, key=lambda each: (widths[each], -each), default=1 if one_column else 2)
    return Layout(names, len(names) if names else usual, {}, table.separator, line)


def find_layout(
    table: Table, options: ReadOptions, like: Layout | None, *, exact: bool, one_column: bool
) -> Layout:
    """Take any header off, and assign the columns as asked, or else as in the file that this is `like`.

    With `one_column`, a narrow table holds just the source and then any features.
    """
    layout = take_header(table, options, like, exact=exact, one_column=one_column)
    wanted = wanted_columns(options)
    if one_column:
        needed = [role for role in ("source", "feature") if role in ("source", *wanted)]
        if not layout.names and layout.width - table.margin <= len(needed):
            return replace(layout, roles=dict(zip(needed, count(table.margin))))
        wanted = {role: wanted[role] for role in needed if role in wanted}
    return replace(layout, roles=_roles(table, layout, wanted, like))


def check_width(table: Table, layout: Layout, line: int, cells: list[str], *, ragged: bool) -> None:
    """Refuse a row whose cells may have slipped into the wrong columns."""
    mark = _SEPARATORS.get(table.separator or "", repr(table.separator))
    is_exact = table.separator not in ("\t", None) and not ragged
    if len(cells) <= max(layout.roles.values()) or (is_exact and len(cells) < layout.width):
        text = (table.separator or " ").join(cells)[:60]
        missing = (
            f"a {mark} is missing in {text!r}" if table.separator else f"there is only {text!r}"
        )
        raise table.error(line, f"expected {max(2, layout.width)} columns, but {missing}")
    if filled(cells) > layout.width and not ragged:
        raise table.error(
            line,
            f"expected {layout.width} columns, but found {filled(cells)}. Quote a cell that holds a "
            f"{mark}, or choose columns with --source-column and --target-column.",
        )
