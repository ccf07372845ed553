"""A table's header, and the role of each of its columns."""

from dataclasses import replace
from itertools import chain, count, islice, pairwise
from statistics import multimode

from compolab.core.errors import CompolabError, notes, unknown_name
from compolab.data.contents import contents_of
from compolab.data.formats.table import Table, cell_at, filled
from compolab.data.header import SIDES, find_column, is_header, is_index, named_sides
from compolab.data.layout import Layout
from compolab.data.options import FIRST_SPACE, ReadOptions

_SAMPLE, _MOST_TITLE_LINES = 200, 20
_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", " ": "space", FIRST_SPACE: "space"}


def _sides_like(names: list[str], like: Layout | None) -> list[int | None]:
    """The columns that have the names of the training file's source and target."""
    if not (like and like.names):
        return [None, None]
    known = (cell_at(like.names, like.roles[side]).strip() for side in SIDES)
    return [find_column(names, name) if name else None for name in known]


def _find_header(
    rows: list[list[str]], options: ReadOptions, like: Layout | None, *, is_generated: bool
) -> int | None:
    """The header: the first row with known names, below at most a title.

    Sure names, which are `source` and `target` or come from a flag or the training file, allow two
    title rows as wide as the table. Names that could be data, such as `word` and `form`, allow none.
    """
    asked = [name for name in options.columns().values() if not name.isdecimal()]
    wide_rows = 0
    for index, (cells, following) in enumerate(pairwise([*rows, []])):
        names_sides = None not in named_sides(cells) or None not in _sides_like(cells, like)
        if wide_rows <= 2 and (names_sides or find_column(cells, *asked) is not None):
            return index
        if wide_rows == 0 and is_header(cells) and not is_generated:
            return index
        wide_rows += _is_full(cells) and 0 < filled(following) <= filled(cells)
    # `--header yes` spoke of the training file, whose header this file would repeat.
    if options.header == "yes" and rows and not (like and like.names):
        return next((index for index, cells in enumerate(rows) if _is_full(cells)), 0)
    return None


def _is_full(cells: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in cells) > 1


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


def _assign_roles(
    table: Table, layout: Layout, wanted: dict[str, str], like: Layout | None
) -> dict[str, int]:
    """Each role's column: as a flag says, else by its name, else the leftmost that is no index.

    Tags and decimal numbers are passed over while there are other columns.
    """
    roles: dict[str, int] = {}
    for role, name in wanted.items():
        # A file without a header has the columns of the training file.
        is_bare = like and like.names and not layout.names and like.width == layout.width
        column = find_named(table, like if like and is_bare else layout, name, f"--{role}-column")
        if role != "group" and column in roles.values():
            raise CompolabError(f"{table.name}: the column {name!r} is given two parts")
        roles[role] = column
    names = layout.names or []
    for named in (_sides_like(names, like), named_sides(names)):
        # Among more columns, one name alone proves little: "source" may say where a row is from.
        if None not in named or len(names) == 2:
            for side, found in zip(SIDES, named, strict=True):
                if found is not None and found not in roles.values():
                    roles.setdefault(side, found)
    indexes = [column for column, name in enumerate(names) if is_index(name)]
    taken = {*roles.values(), *(indexes if len(names) - len(indexes) >= 2 else ())}
    free = [column for column in range(table.margin, layout.width) if column not in taken]
    sides = [side for side in SIDES if side not in roles]
    plain = [column for column in free if column not in table.contents]
    beyond = count(max(layout.width, table.margin))
    return roles | dict(
        zip(sides, plain if len(plain) >= len(sides) else chain(free, beyond), strict=False)
    )


def _blind_roles(table: Table, layout: Layout, like: Layout | None) -> dict[str, int] | None:
    """The roles in a file with fewer columns than training uses, which lacks the target."""
    used = like.roles if like else {}
    if layout.names or not 1 < layout.width - table.margin == len(set(used.values())) - 1:
        return None
    kept = {role: column for role, column in used.items() if role != "target"}
    columns = sorted(set(kept.values()))
    return {role: table.margin + columns.index(column) for role, column in kept.items()}


def _with_features(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    """A spare column of tags gives the features, unless flags chose both sides and not it."""
    if "feature" in layout.roles or options.columns().keys() >= set(SIDES) or options.sentences:
        return layout
    spare = (column for column in table.contents if column not in layout.roles.values())
    tags = [column for column in spare if table.contents[column] == "tags"]
    return replace(layout, roles=layout.roles | {"feature": tags[0]}) if tags else layout


def _take_header(
    table: Table, options: ReadOptions, like: Layout | None, *, is_generated: bool, one_column: bool
) -> Layout:
    """The layout without its roles, once any title and header are taken off the table's rows."""
    sample, names, line = list(islice(table.rows, _SAMPLE)), table.names, 0
    rows, header = [cells for _, cells in sample], None
    if names is None and options.header != "no":
        header = _find_header(rows[:_MOST_TITLE_LINES], options, like, is_generated=is_generated)
    if header and one_column:
        # In a plain list every line must get its answer, so only a real table can have a title.
        below = [len(cells) for cells in rows[header + 1 :] if filled(cells)]
        header = header if len(below) > 1 and min(below) > 1 else None
    if header is not None:
        line, names = sample[header]
        title = ", and what is above it as a title" if any(map(filled, rows[:header])) else ""
        if title or not (options.header or options.columns()):
            notes.warning("%s, line %d was taken as a header%s.", table.name, line, title)
        sample = sample[header + 1 :]
    table.rows = chain(sample, table.rows)
    least = 1 if one_column else 2
    widths = [len(cells) for cells in rows if filled(cells) and len(cells) >= least]
    width = len(names) if names else min(multimode(widths), default=least)
    table.contents = contents_of([cells for _, cells in sample], width)
    return Layout(names, width, {}, table.separator, line)


def find_layout(
    table: Table, options: ReadOptions, like: Layout | None, *, is_generated: bool, one_column: bool
) -> Layout:
    """The table's layout, as asked or else as in the file that it is `like`. Its header is taken off.

    With `one_column`, a narrow table holds just the source and then any features.
    """
    layout = _take_header(table, options, like, is_generated=is_generated, one_column=one_column)
    wanted = options.columns()
    if one_column:
        needed = ["source", "feature"] if "feature" in wanted else ["source"]
        if not layout.names and layout.width - table.margin <= len(needed):
            return replace(layout, roles=dict(zip(needed, count(table.margin))))
        wanted = {role: wanted[role] for role in needed if role in wanted}
    elif roles := _blind_roles(table, layout, like):
        return replace(layout, roles=roles)
    layout = replace(layout, roles=_assign_roles(table, layout, wanted, like))
    return layout if like or one_column else _with_features(table, layout, options)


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
