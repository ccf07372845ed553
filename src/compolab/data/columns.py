"""Finding a table's header, and which of its columns plays which part."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice

from compolab.core.errors import CompolabError, notes, unknown_name
from compolab.data.formats.table import Row, Table, filled
from compolab.data.header import find_column, is_header, named_sides
from compolab.data.options import ReadOptions

_ROLES = ("source", "target", "feature", "group")
_SAMPLE, _MOST_TITLE_LINES = 200, 20


@dataclass(frozen=True)
class Layout:
    """A table's columns."""

    names: list[str] | None
    width: int
    roles: dict[str, int]
    """The column of "source", and where there are any, of "target", "feature" and "group"."""

    def name(self, column: int) -> str:
        """What messages call a column."""
        return (self.names and self.names[column].strip()) or f"column {column + 1}"


def wanted_columns(options: ReadOptions) -> dict[str, str]:
    """The columns that the user has named or numbered, by their part."""
    return {role: name for role in _ROLES if (name := getattr(options, f"{role}_column"))}


def _find_header(
    table: Table, sample: list[Row], options: ReadOptions, *, exact: bool
) -> int | None:
    """Which of the first rows is the header. Those above it must look like a title."""
    names = [name for name in wanted_columns(options).values() if not name.isdecimal()]
    if table.names is not None or options.header == "no":
        return None
    is_title = True
    for index, (_, cells) in enumerate(sample[:_MOST_TITLE_LINES]):
        is_full = sum(bool(cell.strip()) for cell in cells) > 1
        is_named = any(find_column(cells, name) is not None for name in names)
        is_known = None not in named_sides(cells) or (is_header(cells) and not exact)
        if is_named or is_known or (options.header == "yes" and is_full):
            return index if is_title else None
        # A title may have a separator in it, but then it is set apart or is narrower than the table.
        following = sample[index + 1][1] if sample[index + 1 :] else cells
        is_title &= not is_full or not filled(following) or len(following) > len(cells)
    return 0 if options.header == "yes" and sample else None


def _roles(
    table: Table, names: list[str] | None, width: int, wanted: dict[str, str]
) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role, name in wanted.items():
        column = find_column(names or (), name)
        if column is None and name.isdecimal() and len(name) < 9 and 0 < int(name) <= width:
            column = int(name) - 1
        if column is None:
            known = (
                unknown_name("column", name, names)
                if names
                else (f"there is no column {name!r}. It has no header, and {width} columns.")
            )
            raise CompolabError(f"{table.name}, --{role}-column: {known}")
        if role != "group" and column in roles.values():
            raise CompolabError(f"{table.name}: the column {name!r} is given two parts")
        roles[role] = column
    for role, column in zip(_ROLES, named_sides(names or ()), strict=False):
        if column is not None and column not in roles.values():
            roles.setdefault(role, column)
    for role in _ROLES[:2]:
        roles.setdefault(role, min(set(range(len(roles) + 1)) - set(roles.values())))
    return roles


def find_layout(table: Table, options: ReadOptions, *, exact: bool, one_column: bool) -> Layout:
    """Take any header off the table's rows, and assign the columns.

    With `exact`, only the plain names of the two sides make a header. With `one_column`, a narrow
    table holds just the source and then any features.
    """
    sample = list(islice(table.rows, _SAMPLE))
    names, header = table.names, _find_header(table, sample, options, exact=exact)
    below = [cells for _, cells in sample[(header or 0) + 1 :] if filled(cells)]
    # In a plain list, every line must get its answer, so only a real table can have a title.
    if one_column and header and (len(below) < 2 or min(map(len, below)) < 2):
        header = None
    if header is not None:
        line, names = sample[header]
        title = ", and what is above it as a title" * any(
            filled(cells) for _, cells in sample[:header]
        )
        if options.header is None and not wanted_columns(options):
            source = names[named_sides(names)[0] or 0].strip()
            notes.warning(
                "%s, line %d was taken as a header%s. The source is %r.",
                table.name,
                line,
                title,
                source,
            )
        sample = sample[header + 1 :]
    table.rows = chain(sample, table.rows)
    widths = Counter(
        len(cells) for _, cells in sample if filled(cells) and (one_column or len(cells) > 1)
    )
    width = len(names) if names else max(widths, key=lambda each: (widths[each], -each), default=2)
    wanted = wanted_columns(options)
    if one_column:
        needed = [role for role in ("source", "feature") if role in ("source", *wanted)]
        if not widths or (not names and width <= len(needed)):
            return Layout(None, width, {role: column for column, role in enumerate(needed)})
        wanted = {role: wanted[role] for role in needed if role in wanted}
    return Layout(names, width, _roles(table, names, width, wanted))
